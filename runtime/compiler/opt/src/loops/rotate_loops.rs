//! Moves a loop's test from its top to its bottom, with a copy of it before the loop.
//!
//! The body then runs at least once whenever the loop is entered, so loads and stores can move out of it.

use clforge_ir::{Block, Builder, Function, Op, Rewriter, Set, Terminator};

use super::form::{add_preheaders, preheader};
use crate::ssa::{demote_uses, mem2reg};

/// The most instructions that are copied.
const HEADER_SIZE: usize = 24;

pub fn rotate_loops(f: &mut Function) {
    add_preheaders(f);
    let cfg = f.cfg();
    let loops = f.loops();
    let rotates = |&id: &usize| {
        let header = loops.all[id].header;
        let leaves = |block: Block| f[block].terminator.edges().iter().any(|edge| !loops.contains(id, edge.target));
        // What the test leads to becomes the header, so it must not be one already.
        let mut next = f[header].terminator.edges().iter().filter(|edge| loops.contains(id, edge.target));
        leaves(header)
            && f[header].insts.len() <= HEADER_SIZE
            && !f[header].insts.iter().any(|&inst| matches!(f[inst].op, Op::Barrier | Op::SubGroup(_)))
            && !cfg.latches(header).any(leaves)
            && next.all(|edge| loops.headed_by(edge.target).is_none())
    };
    let chosen: Vec<usize> = (0..loops.all.len()).filter(rotates).collect();
    if chosen.is_empty() {
        return;
    }
    let headers: Set<Block> = chosen.iter().map(|&id| loops.all[id].header).collect();
    demote_uses(f, |_, home, _| headers.contains(&home));
    let old = f.clone();
    let mut copier = Rewriter::in_place(&old);
    for id in chosen {
        let (header, before) = (loops.all[id].header, preheader(&cfg, &loops, id));
        let Terminator::Jump(entry) = &old[before].terminator else { continue };
        old[header].params.iter().zip(&entry.args).for_each(|(&param, &arg)| copier.define(param, arg));
        let mut b = Builder::new(f, before);
        copier.copy_insts(&mut b, header, &mut |_, _, _| None);
        copier.copy_terminator(&mut b, header, None, |copier, b, edge| {
            copier.enter(b, edge, false, &mut Some(edge.target))
        });
    }
    mem2reg(f);
}
