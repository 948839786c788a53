//! Finds the loops in which each work-item reads along a row of its own, one gather for each element.
//!
//! Unrolled, such a loop reads a run of elements for each lane and transposes them, at a fraction of the cost.

use super::access::Method;
use super::widen::Analysed;
use crate::ir::{Binary, Block, Cast, Function, Map, Op, Value};
use crate::passes::Counted;

/// The most instructions that such a loop may grow to.
const UNROLLED: i64 = 400;

/// For each such loop, the turns to do at once.
pub fn row_loops(region: &Analysed<'_>) -> Map<Block, i64> {
    let f = &region.code.f;
    let turns = |block: Block| {
        let counted = Counted::of(f, block)?;
        let run = if region.divergence.labels[block.index()].leaks { 16 } else { 32 };
        let transfers = f[block].insts.iter().filter_map(|inst| region.transfers.get(inst)).flatten();
        let along_rows =
            transfers.filter(|transfer| matches!(transfer.method, Method::Scattered)).filter_map(|transfer| {
                let size = transfer.size as i64;
                let advance = slope(f, block, transfer.base, counted.counter, 8)?.checked_mul(counted.step)?;
                (advance.abs() == size).then_some((run / size).clamp(2, 16))
            });
        let affordable = UNROLLED / f[block].insts.len() as i64;
        (affordable >= 2).then_some(along_rows.max()?.min(1 << affordable.max(1).ilog2()))
    };
    region.code.loops.all.iter().filter_map(|body| Some((body.header, turns(body.header)?))).collect()
}

/// How much a value of the loop grows when the counter grows by one.
fn slope(f: &Function, block: Block, value: Value, counter: Value, depth: u32) -> Option<i64> {
    if !f[block].insts.contains(&value) {
        return if value == counter { Some(1) } else { (!f[block].params.contains(&value)).then_some(0) };
    }
    let of = |n: usize| slope(f, block, f[value].args[n], counter, depth.checked_sub(1)?);
    match f[value].op {
        Op::Index(scale) => of(0)?.checked_add(of(1)?.checked_mul(scale)?),
        Op::Binary(Binary::Add) => of(0)?.checked_add(of(1)?),
        Op::Binary(Binary::Mul) => of(0)?.checked_mul(f.signed_constant(f[value].args[1])?),
        Op::Cast(Cast::Truncate) => of(0),
        _ => None,
    }
}
