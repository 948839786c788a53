//! Removes unreachable blocks, and the instructions and block parameters that nothing with an effect needs.

use clforge_ir::{Function, Table, Value};

pub fn remove_dead(f: &mut Function) {
    let cfg = f.cfg();
    clear_unreachable(f);
    let live = find_live(f);
    for &block in &cfg.order {
        f[block].insts.retain(|&inst| live[inst]);
    }
    retain_params(f, |param| live[param]);
}

/// Empties the blocks that nothing leads to, so that they use and define nothing.
pub(super) fn clear_unreachable(f: &mut Function) {
    let cfg = f.cfg();
    f.block_ids().filter(|&block| !cfg.is_reachable(block)).for_each(|block| f[block] = Default::default());
}

/// Drops the block parameters that fail the test, and what edges pass to them. The function's own stay.
pub(super) fn retain_params(f: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in f.block_ids() {
        let mut terminator = std::mem::take(&mut f[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = f[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        f[block].terminator = terminator;
    }
    f.blocks_mut().skip(1).for_each(|block| block.params.retain(|&param| keep(param)));
}

fn find_live(f: &Function) -> Table<Value, bool> {
    let incoming = f.incoming();
    let mut pending: Vec<Value> = f.insts().filter(|&inst| f[inst].op.has_effect()).collect();
    pending.extend(f.blocks().flat_map(|block| block.terminator.operands()));
    let mut live = f.per_value(false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            pending.extend(f[value].args.iter().chain(&incoming[value]));
        }
    }
    live
}
