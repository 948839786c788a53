//! Asks early for global memory that a CPU would not foresee in time.
//!
//! A CPU follows a few long streams, a short way ahead. That fails a work-group of 16 by 16, with its many short rows, and a
//! tile that reads much at once and then computes for long.

use clforge_abi::{Tile, Walk};
use clforge_ir::{Binary, Block, Cast, Id, Op, Space, Type, Value};

use super::backlog::Backlog;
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
/// The bytes that a line of tiles asks for ahead of its loads, in all. That hides main memory, and fits the nearest cache.
const IN_FLIGHT: i64 = 12 << 10;
/// The bytes between a tile's rows, or from one iteration's tile to the next, that show a matrix too large for the near caches.
const LARGE_ROW: u64 = 4 << 10;
const LARGE_STEP: u64 = 32 << 10;
/// How many instructions back an address is followed.
const DEPTH: u32 = 10;

/// What a region's accesses ask for.
#[derive(Clone, Copy)]
pub enum Ahead {
    /// Their place in a later work-group, whose many rows have this many work-items each.
    Group(i64),
    /// Their place in the next tile, or for a load this many bytes on, if that is further.
    Tile(i64),
    /// Their place in the next iteration of a loop around barriers, which they only note.
    Iteration(Backlog),
    /// Nothing of their own. The region's loops ask for what has been noted.
    Noted(Backlog),
}

impl Ahead {
    /// `None` for a region with a loop. There an access moves on by itself, and the CPU foresees that as well as we could.
    pub fn of(region: &Structured, tile: Tile, local_size: Option<[u64; 3]>) -> Option<Self> {
        (region.loops.all.is_empty() && matches!(tile.walk, Walk::Along(0) | Walk::WholeGroup)).then_some(())?;
        match local_size {
            Some([row, rows, _]) if rows >= MANY_ROWS => Some(Self::Group(row as i64)),
            _ if region.f.size() * tile.parts() < LONG_TILE => None,
            _ if tile.rows > 1 || local_size.is_some_and(|[_, rows, depth]| rows * depth > 1) => Some(Self::Tile(0)),
            _ => {
                let is_read =
                    |&inst: &Value| matches!(region.f[inst].op, Op::Load(load) if load.space == Space::Global);
                Some(Self::Tile(IN_FLIGHT / region.f.insts().filter(is_read).count().max(1) as i64))
            }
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
    let Some(Ahead::Iteration(backlog)) = t.around.ahead else { return t.memory().prefetch(ahead, bytes) };
    backlog.note(t.b, ahead, bytes);
    t.around.has_noted = true;
}

/// Starts an iteration of a loop.
pub fn prefetch_in_loop(t: &mut TileValues, header: Block) {
    let (code, Some(Ahead::Noted(backlog))) = (t.code, t.around.ahead) else { return };
    let body = &code.loops.all[code.loops.headed_by(header).expect("it heads a loop")];
    let insts = body.blocks.iter().flat_map(|&block| &code.f[block].insts);
    let size =
        insts.filter(|&&inst| t.shape(inst).stride.is_none()).map(|&inst| usize::from(t.shape(inst).copies(t.tile)));
    let size: usize = size.sum();
    backlog.ask(t.b, size);
}

/// The bytes from an access to what it should ask for.
fn lead(t: &mut TileValues, group: &AccessGroup, stride: i64) -> Option<Value> {
    let row = match t.around.ahead? {
        Ahead::Noted(_) => return None,
        Ahead::Iteration(_) => {
            let [found, row] = [Move::Iteration, Move::Row].map(|by| growth(t, group.base, by, DEPTH));
            let is_at_least =
                |bytes: Value, least: u64| t.b.f.signed_constant(bytes).is_some_and(|n| n.unsigned_abs() >= least);
            let is_large = is_at_least(row, LARGE_ROW) || is_at_least(found, LARGE_STEP);
            return (is_large && t.b.f.constant(found) != Some(0)).then_some(found);
        }
        Ahead::Tile(least) => {
            let next_tile = stride * t.tile.width() as i64;
            return Some(t.b.int(Type::I64, if group.stores { next_tile } else { next_tile.max(least) }));
        }
        Ahead::Group(items) => Some(items * stride).filter(|&row| row <= SHORT_ROW)?,
    };
    // The next groups mostly carry on along the row, but those of a transposition write down a column.
    let found = growth(t, group.base, Move::Groups((LEAD / row).max(1)), DEPTH);
    Some(if t.b.f.constant(found) == Some(0) { t.b.int(Type::I64, LEAD.max(row)) } else { found })
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    Groups(i64),
    Iteration,
    Row,
}

/// What an address or an integer gains by a move. All that cannot be followed counts as still, which at worst asks for
/// the wrong line.
fn growth(t: &mut TileValues, value: Value, by: Move, depth: u32) -> Value {
    let inst = &t.code.f[value];
    let of = |t: &mut TileValues, n: usize| growth(t, inst.args[n], by, depth - 1);
    match inst.op {
        Op::Id(Id::Group(0)) if let Move::Groups(count) = by => t.b.int(Type::I64, count),
        Op::Id(Id::Position(1)) if by == Move::Row => t.b.int(Type::I64, 1),
        Op::Restore(slot) if by == Move::Iteration => t.b.int(Type::I64, *t.around.steps.get(&slot).unwrap_or(&0)),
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
