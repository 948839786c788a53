//! Removes unreachable blocks, and the instructions and block parameters that nothing with an effect needs.

use clforge_ir::{Block, Cfg, Function, Value};

pub fn remove_dead(f: &mut Function) {
    let cfg = Cfg::new(f);
    f.block_ids().filter(|&block| !cfg.is_reachable(block)).for_each(|block| f[block] = Default::default());
    let live = find_live(f, &cfg);
    for &block in &cfg.order {
        f[block].insts.retain(|inst| live[inst.index()]);
    }
    retain_params(f, |param| live[param.index()]);
}

/// Drops the block parameters that fail the test, and what edges pass to them. The function's own stay.
pub fn retain_params(f: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in f.block_ids() {
        let mut terminator = std::mem::take(&mut f[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = f[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        f[block].terminator = terminator;
    }
    f.blocks[1..].iter_mut().for_each(|block| block.params.retain(|&param| keep(param)));
}

/// For each value, all that edges pass to it.
pub fn incoming(f: &Function, blocks: &[Block]) -> Vec<Vec<Value>> {
    let mut incoming = vec![Vec::new(); f.values.len()];
    for edge in blocks.iter().flat_map(|&block| f[block].terminator.edges()) {
        f[edge.target].params.iter().zip(&edge.args).for_each(|(param, &arg)| incoming[param.index()].push(arg));
    }
    incoming
}

fn find_live(f: &Function, cfg: &Cfg) -> Vec<bool> {
    let incoming = incoming(f, &cfg.order);
    let mut pending: Vec<Value> = f.insts().filter(|&inst| f[inst].op.has_effect()).collect();
    pending.extend(f.blocks.iter().flat_map(|block| block.terminator.operands()));
    let mut live = vec![false; f.values.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend(f[value].args.iter().chain(&incoming[value.index()]));
        }
    }
    live
}
