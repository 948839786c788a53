//! Finds the reads that could keep a loop going for ever.
//!
//! A read that fails its test yields 0, so `while (a[n] != 5) n++;` would never end once it has left `a`. Such a read gets
//! a way to end its work-item. That way out makes the loop run under masks, so a loop that only counts has none.

use clforge_ir::{Block, Function, LoopId, Loops, Op, Set, Value};

use super::touch::touches;

/// The instructions in loops whose results decide a branch there, unless all the loops around that branch only count.
pub fn steering_loads(f: &Function) -> Set<Value> {
    let (cfg, loops) = (f.cfg(), f.loops());
    let counts: Vec<bool> = (0..loops.all.len()).map(|id| only_counts(f, &loops, id)).collect();
    let steered = cfg.order.iter().filter(|&&block| loops.around(block).any(|id| !counts[id]));
    let conditions = steered.flat_map(|&block| f[block].terminator.operands()).copied().collect();
    computed_from(f, conditions, |block| loops.of(block).is_some())
}

/// Whether a loop ends only at its header, by a test that nothing in it but pure operations and its counters go into.
fn only_counts(f: &Function, loops: &Loops, id: LoopId) -> bool {
    let (header, is_inside) = (loops.all[id].header, |block: Block| loops.contains(id, block));
    let leaves = |block: &&Block| f[**block].terminator.edges().iter().any(|edge| !is_inside(edge.target));
    let latches = f.cfg().predecessors(header).iter().filter(|&&block| is_inside(block)).count();
    let is_plain = |value: &Value| match &f[*value].op {
        Op::Param => f[header].params.contains(value),
        op => op.is_pure() && touches(f, *value).is_empty(),
    };
    latches == 1
        && loops.all[id].blocks.iter().filter(leaves).eq([&header])
        && computed_from(f, f[header].terminator.operands().to_vec(), is_inside).iter().all(is_plain)
}

/// The values, and all that they are computed from, as far as those are defined in blocks that pass the test.
fn computed_from(f: &Function, mut pending: Vec<Value>, test: impl Fn(Block) -> bool) -> Set<Value> {
    let (incoming, defining, mut found) = (f.incoming(), f.defining_blocks(), Set::default());
    while let Some(value) = pending.pop() {
        if test(defining[value]) && found.insert(value) {
            pending.extend(f[value].args.iter().chain(&incoming[value]));
        }
    }
    found
}
