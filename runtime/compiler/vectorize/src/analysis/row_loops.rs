//! Finds the loops in which each work-item reads along a row of its own, one gather for each element.
//!
//! Unrolled, such a loop reads a run of elements for each lane and transposes them, at a fraction of the cost.

use clforge_ir::{Address, Block, Function, Linear, Loop, Map, Value};
use clforge_opt::Counted;

use super::{AccessGroup, Analysed, Method};

/// The most instructions that such a loop may grow to.
const UNROLLED: i64 = 400;

/// For each such loop, the iterations to do at once.
pub fn row_loops(region: &Analysed<'_>) -> Map<Block, i64> {
    let mut iterations: Map<Block, i64> = Map::default();
    for (block, group) in row_accesses(region) {
        let run = if region.divergence.labels[block].divergent_exit { 16 } else { 32 };
        let affordable = 1 << (UNROLLED / region.code.f[block].insts.len() as i64).ilog2();
        let most = iterations.entry(block).or_default();
        *most = (run / group.size as i64).clamp(2, 16).min(affordable).max(*most);
    }
    iterations
}

/// The gathers and scatters that move on by one element in each iteration, with the blocks of their loops.
pub fn row_accesses<'r>(region: &'r Analysed<'_>) -> impl Iterator<Item = (Block, &'r AccessGroup)> {
    let f = &region.code.f;
    let is_short = |body: &&Loop| matches!(body.blocks[..], [block] if 2 * f[block].insts.len() as i64 <= UNROLLED);
    let short = region.code.loops.all.iter().filter(is_short);
    short.filter_map(|body| Some((body.header, Counted::of(f, body)?))).flat_map(move |(block, counted)| {
        let along_row = move |group: &&AccessGroup| {
            let advance =
                slope(f, block, group.base, counted.counter).and_then(|slope| slope.checked_mul(counted.step));
            group.method == Method::Scattered && advance.map(i64::unsigned_abs) == Some(group.size)
        };
        let groups = f[block].insts.iter().filter_map(|inst| region.groups.get(inst)).flatten();
        groups.filter(along_row).map(move |group| (block, group))
    })
}

/// How much an address of the loop grows when the counter grows by one, if nothing else in it changes.
fn slope(f: &Function, block: Block, address: Value, counter: Value) -> Option<i64> {
    let index_type = f[Address::of(f, address).indices.last()?.0].ty;
    let mut sum = Linear::of(f, address, index_type);
    let slope = sum.remove(counter)?;
    sum.terms.iter().all(|(term, _)| !f[block].insts.contains(term) && !f[block].params.contains(term)).then_some(slope)
}
