//! Finds the loops in which each work-item reads along a row of its own, one gather for each element.
//!
//! Unrolled, such a loop reads a run of elements for each lane and transposes them, at a fraction of the cost.

use clforge_ir::{Binary, Block, Cast, Function, Map, Op, Value};
use clforge_opt::Counted;

use super::access::{Method, Transfer};
use super::widen::Analysed;

/// The most instructions that such a loop may grow to.
const UNROLLED: i64 = 400;

/// For each such loop, the turns to do at once.
pub fn row_loops(region: &Analysed<'_>) -> Map<Block, i64> {
    let mut turns: Map<Block, i64> = Map::default();
    for (block, transfer) in row_transfers(region) {
        let run = if region.divergence.labels[block.index()].leaks { 16 } else { 32 };
        let affordable = 1 << (UNROLLED / region.code.f[block].insts.len() as i64).ilog2();
        let most = turns.entry(block).or_default();
        *most = (run / transfer.size as i64).clamp(2, 16).min(affordable).max(*most);
    }
    turns
}

/// The gathers and scatters that move on by one element in each turn, with the blocks of their loops.
pub fn row_transfers<'r>(region: &'r Analysed<'_>) -> impl Iterator<Item = (Block, &'r Transfer)> {
    let f = &region.code.f;
    let short = region
        .code
        .loops
        .all
        .iter()
        .map(|body| body.header)
        .filter(|&block| 2 * f[block].insts.len() as i64 <= UNROLLED);
    short.filter_map(|block| Some((block, Counted::of(f, block)?))).flat_map(move |(block, counted)| {
        let along_row = move |transfer: &&Transfer| {
            let advance =
                slope(f, block, transfer.base, counted.counter, 8).and_then(|slope| slope.checked_mul(counted.step));
            transfer.method == Method::Scattered && advance.map(i64::unsigned_abs) == Some(transfer.size)
        };
        let transfers = f[block].insts.iter().filter_map(|inst| region.transfers.get(inst)).flatten();
        transfers.filter(along_row).map(move |transfer| (block, transfer))
    })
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
