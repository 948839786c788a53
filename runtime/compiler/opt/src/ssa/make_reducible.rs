//! Gives every loop one way in.
//!
//! A cycle that `goto` can enter at several blocks gets a new header. Each edge to one of those blocks goes to the header
//! with the block's number, and the header branches on it. No code is copied.

use clforge_ir::{Block, Builder, Cfg, Function, Map, Op, Set, Sorting, Type, Variable};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::mem2reg::{demote_uses, mem2reg};
use super::remove_dead::clear_unreachable;

/// Returns whether there was any such cycle.
pub fn make_reducible(f: &mut Function) -> bool {
    let cfg = f.cfg();
    let enters_sideways = |&from: &Block| {
        f[from]
            .terminator
            .edges()
            .iter()
            .any(|edge| cfg.retreats(from, edge.target) && !cfg.dominates(edge.target, from))
    };
    if !cfg.order.iter().any(enters_sideways) {
        return false;
    }
    clear_unreachable(f);
    for entries in cycle_entries(f, &cfg).iter().filter(|entries| entries.len() > 1) {
        add_header(f, &cfg, entries);
    }
    let cfg = f.cfg();
    demote_uses(f, |_, home, user| !cfg.dominates(home, user));
    mem2reg(f);
    true
}

/// The entries of each cycle. The cycles within one are those that remain without its entries.
fn cycle_entries(f: &Function, cfg: &Cfg) -> Vec<Vec<Block>> {
    let (mut found, mut regions) = (Vec::new(), vec![cfg.order.clone()]);
    while let Some(region) = regions.pop() {
        let mut graph = DiGraph::<Block, ()>::default();
        let nodes: Map<Block, NodeIndex> = region.iter().map(|&block| (block, graph.add_node(block))).collect();
        for block in &region {
            let targets = f[*block].terminator.edges().iter().filter_map(|edge| nodes.get(&edge.target));
            for &target in targets {
                graph.add_edge(nodes[block], target, ());
            }
        }
        for cycle in kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
            let mut blocks: Vec<Block> = cycle.into_iter().map(|node| graph[node]).collect();
            blocks.order_by_key(|&block| cfg.position(block));
            let members: Set<Block> = blocks.iter().copied().collect();
            let is_entry = |block: &Block| cfg.predecessors(*block).iter().any(|from| !members.contains(from));
            let (entries, inside) = blocks.into_iter().partition(is_entry);
            found.push(entries);
            regions.push(inside);
        }
    }
    found
}

fn add_header(f: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = f.add_block();
    let number = f.add_param(header, Type::I32);
    for (n, &entry) in entries.iter().enumerate() {
        let variables = parameters_to_variables(f, entry);
        for &from in cfg.predecessors(entry) {
            let detour = f.add_block();
            let Some(edge) = f[from].terminator.edges_mut().iter_mut().find(|edge| edge.target == entry) else {
                continue;
            };
            let args = std::mem::replace(edge, detour.into()).args;
            let mut b = Builder::new(f, detour);
            variables.iter().zip(args).for_each(|(&variable, arg)| b.set(variable, arg));
            let n = b.int(Type::I32, n as i64);
            b.jump(header, &[n]);
        }
    }
    Builder::new(f, header).dispatch(number, 0, entries);
}

fn parameters_to_variables(f: &mut Function, block: Block) -> Vec<Variable> {
    let params = std::mem::take(&mut f[block].params);
    let variables: Vec<Variable> = params.iter().map(|&param| f.add_variable(f[param].ty)).collect();
    params.iter().zip(&variables).for_each(|(&param, &variable)| f[param].op = Op::Get(variable));
    f[block].insts.splice(0..0, params);
    variables
}
