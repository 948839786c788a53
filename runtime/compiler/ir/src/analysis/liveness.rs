//! Which values are still needed at a place.

use crate::code::{Block, Function, Map, Value};

/// For each of these blocks, the values that are defined before it and used in or after it, in order.
///
/// The function's parameters and unplaced values are available everywhere, and are left out. Each use is followed
/// backwards until it meets its definition.
pub fn live_in(f: &Function, blocks: &[Block]) -> Vec<Vec<Value>> {
    let (cfg, defining) = (f.cfg(), f.defining_blocks());
    let numbers: Map<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let travels = |&(block, value): &(Block, Value)| {
        block != defining[value] && !f[value].op.is_unplaced() && !f.params().contains(&value)
    };
    let mut uses: Vec<(Block, Value)> = f.uses().filter(travels).collect();
    uses.sort_unstable_by_key(|&(_, value)| value);
    let (mut live, mut visited) = (vec![Vec::new(); blocks.len()], f.per_block(None));
    for (block, value) in uses {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if block != defining[value] && visited[block].replace(value) != Some(value) {
                numbers.get(&block).into_iter().for_each(|&n| live[n].push(value));
                pending.extend(cfg.predecessors(block));
            }
        }
    }
    live
}
