//! Speculation: a value is taken to be simpler than it can be shown to be, and a guard checks that as the tile runs.
//!
//! Kernels test their ids against borders, clamp them, and divide them into rows and columns. For nearly every tile
//! each test comes out the same in all lanes. Until a tile has changed memory it can start again in general code, so
//! up to there a check on its first and last lanes can stand in for masks and gathers.

use clforge_abi::Tile;
use clforge_ir::{Binary, Block, BlockData, Compare, Function, Id, Map, Op, Table, Terminator, Unary, Value};

use super::shape::Shape;
use super::structure::Structured;

/// What the widener must check for an instruction to have the shape that the guard gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// A comparison has one result for the whole tile.
    Agreed,
    /// A minimum or a maximum always picks this argument.
    Picks(usize),
    /// An absolute value is that of a number which is not negative.
    Natural,
    /// A selection always picks this argument.
    Selects(usize),
    /// A division or a remainder by a constant or uniform number has one quotient along each row.
    OneQuotient,
    /// A condition that leads to a library call, which built-ins keep for rare arguments, never has this value.
    Never(bool),
}

/// `agreed` tells whether a condition is uniform only under a guard.
pub fn guard(
    f: &Function,
    value: Value,
    tile: Tile,
    of: impl Fn(Value) -> Shape,
    agreed: impl Fn(Value) -> bool,
) -> Option<(Guard, Shape)> {
    use Binary::*;
    let inst = &f[value];
    let arg = |n: usize| of(inst.args[n]);
    let from = f[*inst.args.last()?].ty;
    if !from.is_integer()
        || from.bits() < 32
        || inst.args.iter().any(|&arg| of(arg).loaded || of(arg).span(tile).is_none())
    {
        return None;
    }
    let moves = |n: usize| arg(n).stride != Some(0);
    // Of an id and its mirror image at a border, it is the id that most tiles need.
    let rank = |n: usize| (moves(n), arg(n).stride > Some(0));
    let likelier = |x: usize, y: usize| (rank(x) != rank(y)).then_some(if rank(x) > rank(y) { x } else { y });
    let pitch = Shape::mix(inst.args.iter().map(|&arg| of(arg))).pitch;
    match inst.op {
        // Two ids that move together are equal on a diagonal, which many tiles touch.
        Op::Compare(Compare::Eq | Compare::Ne) if moves(0) && moves(1) => None,
        Op::Compare(_) => Some((Guard::Agreed, Shape::UNIFORM)),
        Op::Binary(SMin | SMax | UMin | UMax) => likelier(0, 1).map(|n| (Guard::Picks(n), arg(n))),
        Op::Unary(Unary::Abs) if arg(0).stride > Some(0) => Some((Guard::Natural, arg(0))),
        Op::Select if agreed(inst.args[0]) => likelier(1, 2).map(|n| (Guard::Selects(n), arg(n))),
        Op::Binary(operation @ (SDiv | UDiv | SRem | URem | LShr | AShr | And)) if !moves(1) => {
            let span = arg(0).span(tile).filter(|&span| span > 0)?;
            let period = match (operation, f.signed_constant(inst.args[1])) {
                (LShr | AShr, by) => 1i64.checked_shl(u32::try_from(by?).ok()?)?,
                (And, mask) => mask?.checked_add(1).filter(|period| period.count_ones() == 1)?,
                (_, divisor) => divisor.unwrap_or(i64::MAX),
            };
            let shape = if matches!(operation, SRem | URem | And) { arg(0).with_zeros(0) } else { Shape::UNIFORM };
            (period >= 3 * span).then_some((Guard::OneQuotient, Shape { pitch, ..shape }))
        }
        _ => None,
    }
}

/// For each value, whether a whole work-group's guard on it is likely to hold. What it makes of its local ids alone is the
/// same in every group, and is there to tell the work-items apart.
pub fn guardable(code: &Structured) -> Table<Value, bool> {
    let f = &code.f;
    let mut guardable: Table<Value, bool> =
        f.value_ids().map(|value| matches!(f[value].op, Op::Id(Id::Group(_)))).collect();
    for &inst in code.cfg.order.iter().flat_map(|&block| &f[block].insts) {
        guardable[inst] = f[inst].args.iter().any(|&arg| guardable[arg]);
    }
    guardable
}

/// The conditions that [`Guard::Never`] is for. Without the call, no register has to be saved around it.
pub fn rare_conditions(f: &Function) -> Map<Value, bool> {
    let calls = |block: Block| f[block].insts.iter().any(|&inst| matches!(f[inst].op, Op::Support { pure: true, .. }));
    let rare = |block: &BlockData| match &block.terminator {
        Terminator::Branch(condition, [a, b]) if calls(a.target) != calls(b.target) => {
            let (truth, arm) = if calls(a.target) { (true, a.target) } else { (false, b.target) };
            (f[arm].params.is_empty() && f[arm].insts.len() <= 8).then_some((*condition, truth))
        }
        _ => None,
    };
    f.blocks().filter_map(rare).collect()
}
