//! Lets the arithmetic of a tiled product prefetch the tiles that its next iteration will copy to local memory.
//!
//! ```c
//! for (k = 0; k < n; k += 32) { copy(k); barrier(); compute(); barrier(); }
//! ```
//!
//! While `copy` runs, the CPU has nothing to do but wait for memory, so a prefetch there gains nothing. It notes the
//! addresses instead, and each iteration of the loop in `compute` asks for a few.

use clforge_ir::{Access, Binary, Builder, Linear, Map, Op, Space, Type, Value, Variable};

use super::vector_memory::LINE;
use crate::analysis::Structured;
use crate::regions::Arrangement;

/// The most cache lines that are noted.
const LINES: i64 = 512;
/// The fewest vector instructions in a loop's iteration that hide one prefetch, and the most prefetches in one.
const PER_PREFETCH: usize = 16;
const MOST_AT_ONCE: usize = 4;

/// The addresses that are still to be asked for.
#[derive(Clone, Copy)]
pub struct Backlog {
    list: Value,
    /// The numbers of the last address that was noted, and of the last that was asked for.
    noted: Variable,
    asked: Variable,
}

/// Whether a region is in a loop around barriers, and reads global memory.
pub fn copies(arranged: &Arrangement, number: usize) -> bool {
    let loads = |op: &Op| matches!(op, Op::Load(Access { space: Space::Global, .. }));
    arranged.depths[number] > 0 && arranged.regions[number].f.contains(loads)
}

/// Whether a region is in such a loop, and has a loop of its own that reads none.
pub fn computes(arranged: &Arrangement, number: usize) -> bool {
    arranged.depths[number] > 0 && !copies(arranged, number) && !arranged.regions[number].loops.all.is_empty()
}

/// For each of the work-group's context slots that counts iterations, what one adds.
pub fn steps(regions: &[Structured]) -> Map<u32, i64> {
    let step = |(region, inst): (&Structured, Value)| {
        let f = &region.f;
        let (&Op::Save(slot), &[saved]) = (&f[inst].op, &f[inst].args[..]) else { return None };
        let sum = f[saved].ty.is_integer().then(|| Linear::of(f, saved, f[saved].ty))?;
        let counts = matches!(sum.terms[..], [(before, 1)] if f[before].op == Op::Restore(slot));
        counts.then_some((slot, sum.constant))
    };
    regions.iter().flat_map(|region| region.f.insts().map(move |inst| (region, inst))).filter_map(step).collect()
}

impl Backlog {
    /// `None` unless the kernel has regions of both kinds.
    pub fn new(b: &mut Builder<'_>, arranged: &Arrangement) -> Option<Self> {
        let has = |test: fn(&Arrangement, usize) -> bool| (0..arranged.regions.len()).any(|n| test(arranged, n));
        (has(copies) && has(computes)).then_some(())?;
        let [noted, asked] = [(); 2].map(|()| b.f.add_variable(Type::I64));
        let this = Self { list: b.alloca(Space::Private, 8 * LINES as u64, 8), noted, asked };
        // The first entry stands for none.
        b.store(Space::Private, this.list, this.list);
        this.clear(b);
        Some(this)
    }

    pub fn clear(self, b: &mut Builder<'_>) {
        let zero = b.int(Type::I64, 0);
        [self.noted, self.asked].into_iter().for_each(|number| b.set(number, zero));
    }

    /// Notes some lines from an address on. A full list starts again.
    pub fn note(self, b: &mut Builder<'_>, first: Value, bytes: i64) {
        for line in (0..bytes).step_by(LINE) {
            let (address, next) = (b.offset(first, line), Self::after(b, self.noted));
            let number = b.with(Binary::URem, next, LINES);
            b.set(self.noted, number);
            let entry = b.index(self.list, number, 8);
            b.store(Space::Private, entry, address);
        }
    }

    /// Asks for as many as so many instructions hide. When none is left, that is the last one again.
    pub fn ask(self, b: &mut Builder<'_>, instructions: usize) {
        for _ in 0..(instructions / PER_PREFETCH).min(MOST_AT_ONCE) {
            let (next, last) = (Self::after(b, self.asked), b.get(self.noted));
            let number = b.binary(Binary::UMin, next, last);
            b.set(self.asked, number);
            let entry = b.index(self.list, number, 8);
            let address = b.load(Space::Private, Type::PTR, entry);
            b.push(Op::FarPrefetch, Type::VOID, &[address]);
        }
    }

    fn after(b: &mut Builder<'_>, counter: Variable) -> Value {
        let before = b.get(counter);
        b.with(Binary::Add, before, 1)
    }
}
