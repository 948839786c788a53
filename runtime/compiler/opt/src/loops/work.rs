//! Guesses how long a loop runs, before any pass has brought it into a counted form.

use clforge_ir::{Block, Compare, Function, Loop, Op, Terminator};

/// A guess at the instructions that a loop runs, from the constant with which an exit compares something.
pub fn likely_work(f: &Function, body: &Loop) -> u64 {
    let bound = |&block: &Block| {
        let Terminator::Branch(condition, edges) = &f[block].terminator else { return None };
        let leaves = edges.iter().any(|edge| !body.blocks.contains(&edge.target));
        let counts = leaves && matches!(f[*condition].op, Op::Compare(Compare::SLt | Compare::ULt));
        f.constant(*f[*condition].args.get(1).filter(|_| counts)?)
    };
    let size: usize = body.blocks.iter().map(|&block| f[block].insts.len()).sum();
    body.blocks.iter().filter_map(bound).min().unwrap_or(1).saturating_mul(size as u64)
}
