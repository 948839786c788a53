//! Asks early for global memory that a CPU would not foresee in time.
//!
//! A CPU follows a few long streams, a short way ahead. That fails a work-group of 16 by 16, with its many short rows, and a
//! tile that reads much at once and then computes for long.

use clforge_abi::{Tile, Walk};
use clforge_ir::{Binary, Cast, Id, Op, Space, Type, Value};

use super::memory::start;
use super::values::TileValues;
use crate::analysis::{AccessGroup, Method, Structured};

/// The fewest rows in a work-group that are too many streams, and the longest row that is too short for one.
const MANY_ROWS: u64 = 8;
const SHORT_ROW: i64 = 512;
/// The least distance along a row at which a line arrives in time.
const LEAD: i64 = 256;
/// The instructions of a tile that are too many for the CPU to reach the next tile's loads by itself.
const LONG_TILE: usize = 400;
/// How many instructions back an address is followed.
const DEPTH: u32 = 10;

/// What a region's accesses ask for.
#[derive(Clone, Copy)]
pub enum Ahead {
    /// Their place in a later work-group, whose many rows have this many work-items each.
    Group(i64),
    /// Their place in the next tile.
    Tile,
}

impl Ahead {
    /// `None` for a region with a loop. There an access moves on by itself, and the CPU foresees that as well as we could.
    pub fn of(region: &Structured, tile: Tile, local_size: Option<[u64; 3]>) -> Option<Self> {
        (region.loops.all.is_empty() && matches!(tile.walk, Walk::Along(0) | Walk::WholeGroup)).then_some(())?;
        match local_size {
            Some([row, rows, _]) if rows >= MANY_ROWS => Some(Self::Group(row as i64)),
            _ => (region.f.size() * tile.parts() >= LONG_TILE).then_some(Self::Tile),
        }
    }
}

pub fn prefetch(t: &mut TileValues, group: &AccessGroup, part: usize) {
    let Some(stride) = t.shape(group.base).stride.filter(|_| group.access.space == Space::Global) else { return };
    let is_dense = match group.method {
        Method::Transposed => group.bytes() as i64 == stride,
        method => matches!(method, Method::Contiguous | Method::Interleaved(_)),
    };
    let Some(lead) = is_dense.then(|| lead(t, group, stride)).flatten() else { return };
    let (first, bytes) = (start(t, group, part), stride * i64::from(t.tile.lanes));
    let ahead = t.b.index(first, lead, 1);
    t.memory().prefetch(ahead, bytes);
}

/// The bytes from an access to what it should ask for.
fn lead(t: &mut TileValues, group: &AccessGroup, stride: i64) -> Option<Value> {
    let row = match t.around.ahead? {
        Ahead::Tile => return Some(t.b.int(Type::I64, stride * t.tile.width() as i64)),
        Ahead::Group(items) => Some(items * stride).filter(|&row| row <= SHORT_ROW)?,
    };
    // The next groups mostly carry on along the row, but those of a transposition write down a column.
    let found = growth(t, group.base, (LEAD / row).max(1), DEPTH);
    Some(if t.b.f.constant(found) == Some(0) { t.b.int(Type::I64, LEAD.max(row)) } else { found })
}

/// What an address or an integer gains so many work-groups further on. All that cannot be followed counts as
/// still, which at worst asks for the wrong line.
fn growth(t: &mut TileValues, value: Value, groups: i64, depth: u32) -> Value {
    let inst = &t.code.f[value];
    let of = |t: &mut TileValues, n: usize| growth(t, inst.args[n], groups, depth - 1);
    match inst.op {
        Op::Id(Id::Group(0)) => t.b.int(Type::I64, groups),
        _ if depth == 0 => t.b.int(Type::I64, 0),
        Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend) => of(t, 0),
        Op::Binary(operation @ (Binary::Add | Binary::Sub)) => {
            let [x, y] = [0, 1].map(|n| of(t, n));
            t.b.binary(operation, x, y)
        }
        Op::Index(scale) => {
            let [base, index] = [0, 1].map(|n| of(t, n));
            let bytes = t.b.with(Binary::Mul, index, scale);
            t.b.binary(Binary::Add, base, bytes)
        }
        Op::Binary(Binary::Mul) if inst.args.iter().all(|&arg| t.shape(arg).stride.is_some()) => {
            let [x, y] = [0, 1].map(|n| {
                let (own, other) = (of(t, n), t.first(inst.args[1 - n], 0));
                let other = t.b.resize(other, Type::I64, true);
                t.b.binary(Binary::Mul, own, other)
            });
            t.b.binary(Binary::Add, x, y)
        }
        _ => t.b.int(Type::I64, 0),
    }
}
