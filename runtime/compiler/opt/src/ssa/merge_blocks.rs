//! Joins a block to its only predecessor, and lets edges pass over blocks that do nothing but jump.

use clforge_ir::{Block, Cfg, Edge, Function, Map, Terminator};

pub fn merge_blocks(f: &mut Function) {
    let cfg = f.cfg();
    for &block in cfg.order.iter().rev() {
        let mut terminator = std::mem::take(&mut f[block].terminator);
        for edge in terminator.edges_mut() {
            if let Some(onward) = forwards(f, &cfg, edge.target) {
                *edge = onward.clone();
            }
        }
        f[block].terminator = match terminator {
            Terminator::Branch(_, [a, b]) if a == b => Terminator::Jump(a),
            other => other,
        };
    }

    let cfg = f.cfg();
    let mut replacements = Map::default();
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = f[block].terminator.clone()
            && cfg.predecessors(edge.target).len() == 1
        {
            let next = std::mem::take(&mut f[edge.target]);
            replacements.extend(next.params.into_iter().zip(edge.args));
            f[block].insts.extend(next.insts);
            f[block].terminator = next.terminator;
        }
    }
    f.block_ids().filter(|&block| !cfg.is_reachable(block)).for_each(|block| f[block] = Default::default());
    f.replace_uses(&replacements);
}

/// The jump that is all there is to a block. One that gathers several edges into a loop stays: lanes meet there.
fn forwards<'f>(f: &'f Function, cfg: &Cfg, block: Block) -> Option<&'f Edge> {
    let Terminator::Jump(edge) = &f[block].terminator else { return None };
    let gathers = cfg.predecessors(block).len() > 1 && !f[edge.target].params.is_empty();
    (f[block].params.is_empty() && f[block].insts.is_empty() && !gathers).then_some(edge)
}
