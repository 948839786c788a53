//! Moves a barrier that ends a loop's body to the loop's start and to its exit.
//!
//! ```c
//! before(); do { copy(); barrier(); compute(); barrier(); } while (more); after();
//! before(); do { barrier(); copy(); barrier(); compute(); } while (more); barrier(); after();
//! ```
//!
//! `copy` is then compiled once and not twice, in a region that `before` and `after` have no part in.

use clforge_ir::{Block, Function, Op, Terminator, Type};

pub fn sink_barriers(f: &mut Function) {
    let (cfg, loops) = (f.cfg(), f.loops());
    for (id, body) in loops.all.iter().enumerate() {
        let (&latch, others) = body.blocks.split_last().expect("a loop has a header");
        let stays = |&block: &Block| f[block].terminator.edges().iter().all(|edge| body.blocks.contains(&edge.target));
        let is_plain =
            cfg.predecessors(body.header).len() == 2 && loops.of(latch) == Some(id) && others.iter().all(stays);
        let last = f[latch].insts.iter().rposition(|&inst| !f[inst].op.can_speculate());
        let Some(last) = last.filter(|&last| is_plain && f[f[latch].insts[last]].op == Op::Barrier) else { continue };
        let Terminator::Branch(_, edges) = &f[latch].terminator else { continue };
        let Some(back) = edges.iter().position(|edge| edge.target == body.header) else { continue };
        let barrier = f[latch].insts.remove(last);
        f[body.header].insts.insert(0, barrier);
        let (after, second) = (f.add_block(), f.create(Op::Barrier, Type::VOID, &[]));
        let exit = std::mem::replace(&mut f[latch].terminator.edges_mut()[1 - back], after.into());
        f[after].insts.push(second);
        f[after].terminator = Terminator::Jump(exit);
    }
}
