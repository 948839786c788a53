//! Shapes that passes want loops to have: one way in, and values that leave through the exits' parameters.

use clforge_ir::{Block, Cfg, Edge, Function, LoopId, Loops, Map, Op, Terminator, Type, Value, sorted_set};

use crate::ssa::{demote_uses, mem2reg};

/// Gives each loop a block that is the only one to enter it, and goes nowhere else.
pub fn add_preheaders(f: &mut Function) {
    let cfg = f.cfg();
    for &header in &cfg.order {
        let (back, entries): (Vec<Block>, Vec<Block>) =
            cfg.predecessors(header).iter().partition(|&&from| cfg.retreats(from, header));
        if back.is_empty() || matches!(entries[..], [only] if matches!(f[only].terminator, Terminator::Jump(_))) {
            continue;
        }
        let preheader = f.add_block();
        let args = match entries[..] {
            [only] => {
                let edge = f[only].terminator.edges_mut().iter_mut().find(|edge| edge.target == header);
                edge.map(|edge| std::mem::take(&mut edge.args)).unwrap_or_default()
            }
            _ => f[header].params.clone().into_iter().map(|param| f.add_param(preheader, f[param].ty)).collect(),
        };
        f[preheader].terminator = Terminator::Jump(Edge { target: header, args });
        entries.into_iter().for_each(|from| retarget(f, from, header, preheader));
    }
}

/// The block that [`add_preheaders`] made sure of.
pub fn preheader(cfg: &Cfg, loops: &Loops, id: LoopId) -> Block {
    cfg.dominator(loops.all[id].header)
}

pub fn retarget(f: &mut Function, from: Block, old: Block, new: Block) {
    f[from].terminator.edges_mut().iter_mut().filter(|edge| edge.target == old).for_each(|edge| edge.target = new);
}

/// The edges that leave a loop, as their sources and targets.
pub fn exits(f: &Function, loops: &Loops, id: LoopId) -> Vec<(Block, Block)> {
    let edges = loops.all[id]
        .blocks
        .iter()
        .flat_map(|&block| f[block].terminator.edges().iter().map(move |edge| (block, edge.target)));
    edges.filter(|&(_, to)| !loops.contains(id, to)).collect()
}

/// Makes each value that is used after its loop pass through a parameter of the exit. Work-items may leave a loop at
/// different times, and that parameter is where each keeps the value from its last iteration.
pub fn lcssa(f: &mut Function) {
    let cfg = f.cfg();
    let loops = f.loops();
    for depth in (1..=loops.all.iter().map(|l| l.depth).max().unwrap_or(0)).rev() {
        let loop_at = |block: Block| loops.around(block).find(|&id| loops.all[id].depth == depth);
        let defining = f.defining_blocks();
        let escaping = demote_uses(f, |_, home, user| loop_at(home).is_some_and(|id| !loops.contains(id, user)));
        let variables = escaping.values().copied().collect::<clforge_ir::Set<_>>();
        for block in f.block_ids() {
            let mut insts = std::mem::take(&mut f[block].insts);
            insts.retain(|&inst| !matches!(f[inst].op, Op::Set(variable) if variables.contains(&variable)));
            f[block].insts = insts;
        }
        let mut targets: Map<LoopId, Vec<Block>> = Map::default();
        for (&value, &variable) in &escaping {
            let home = defining[value];
            let Some(id) = loop_at(home) else { continue };
            let targets = targets
                .entry(id)
                .or_insert_with(|| sorted_set(exits(f, &loops, id).into_iter().map(|(_, to)| to).collect()));
            for &target in targets.iter().filter(|&&target| cfg.dominates(home, target)) {
                let param = f.add_param(target, f[value].ty);
                let set = f.create(Op::Set(variable), Type::VOID, &[param]);
                f[target].insts.insert(0, set);
                let mut sources = cfg.predecessors(target).to_vec();
                sources.dedup();
                for from in sources {
                    let passed: Value = if loops.contains(id, from) {
                        value
                    } else {
                        let get = f.create(Op::Get(variable), f[value].ty, &[]);
                        f[from].insts.push(get);
                        get
                    };
                    f[from]
                        .terminator
                        .edges_mut()
                        .iter_mut()
                        .filter(|edge| edge.target == target)
                        .for_each(|edge| edge.args.push(passed));
                }
            }
        }
        mem2reg(f);
    }
}
