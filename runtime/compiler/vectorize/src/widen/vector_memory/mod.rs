//! Moves single vectors to and from memory, in the best way that the target has. It knows nothing of tiles or shapes.
//!
//! No lane that is off may fault, or change memory. Where there is no masked instruction for the job, such lanes are
//! pointed at spare stack space.

mod gather;
mod masked;
mod pixels;
mod tables;
mod windows;

use clforge_abi::entry::ALIGNMENT;
use clforge_ir::shuffles::{concatenate, deinterleave, interleave, slice};
use clforge_ir::{Access, Builder, Op, Space, Target, Type, Value};

pub use pixels::Pixels;
pub use tables::Table;
pub use windows::Spread;

use crate::analysis::REACH;

/// The bytes in a cache line.
pub const LINE: usize = 64;
/// No system protects memory in smaller pieces.
const PAGE: i64 = 4096;

/// `base + index * scale` in each lane.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
}

pub struct VectorMemory<'m, 'f> {
    pub b: &'m mut Builder<'f>,
    pub target: &'m Target,
    pub lanes: u16,
    pub temporaries: &'m mut Vec<Value>,
}

impl VectorMemory<'_, '_> {
    fn if_else(&mut self, condition: Value, arm: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        Builder::if_else_in(self, |this, step| step(this.b), condition, arm)
    }

    /// Stack space for one vector of any type, or for near neighbours. Number 0 is where idle lanes point.
    pub fn temporary(&mut self, number: usize) -> Value {
        while self.temporaries.len() <= number {
            self.temporaries.push(self.b.alloca(
                Space::Private,
                8 * u64::from(self.lanes) + REACH as u64,
                ALIGNMENT / 2,
            ));
        }
        let (place, needed) = (self.temporaries[number], 8 * u64::from(self.lanes));
        assert!(matches!(self.b.f[place].op, Op::Alloca { size, .. } if size > needed), "it was made for fewer lanes");
        place
    }

    /// Asks for the cache lines of so many bytes.
    pub fn prefetch(&mut self, address: Value, bytes: i64) {
        for line in (0..bytes).step_by(LINE) {
            let address = self.b.offset(address, line);
            self.b.push(Op::Prefetch, Type::VOID, &[address]);
        }
    }

    /// An address that is safe to use even if the mask is empty.
    pub fn unless_idle(&mut self, address: Value, mask: Option<Value>) -> Value {
        let Some(mask) = mask else { return address };
        let (any, spare) = (self.b.any(&[mask]), self.temporary(0));
        self.b.select(any, address, spare)
    }

    /// Reads a short vector at each lane's address, and gives a vector for each of its elements.
    pub fn load_runs(&mut self, access: Access, addresses: &[Value], run: Type) -> Vec<Value> {
        let (length, run) = (run.lanes, run.with_lanes(run.lanes.next_power_of_two()));
        let wanted = (length < run.lanes).then(|| {
            let wanted: Vec<u64> = (0..run.lanes).map(|element| (element < length).into()).collect();
            self.b.lanes(Type::BOOL.with_lanes(run.lanes), &wanted)
        });
        let load = |&address: &Value| match wanted {
            Some(wanted) => self.b.push(Op::MaskedLoad, run, &[address, wanted]),
            None => self.b.load(access, run, address),
        };
        let runs: Vec<Value> = addresses.iter().map(load).collect();
        let vectors: Vec<Value> =
            runs.chunks(runs.len() / usize::from(run.lanes)).map(|runs| concatenate(self.b, runs)).collect();
        deinterleave(self.b, &vectors)
    }

    pub fn store_runs(&mut self, access: Access, addresses: &[Value], values: &[Value]) {
        let (vectors, run, lanes) = (interleave(self.b, values), values.len(), addresses.len());
        for (lane, &address) in addresses.iter().enumerate() {
            let start = lane * run % lanes;
            let value = slice(self.b, vectors[lane * run / lanes], start..start + run);
            self.b.store(access, address, value);
        }
    }
}
