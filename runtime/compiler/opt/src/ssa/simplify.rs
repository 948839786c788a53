//! The tidying that follows most other passes.

use clforge_ir::pass::timed;
use clforge_ir::{Function, rewrite};

use super::{mem2reg, merge_blocks, number_values, prune_params, remove_dead};

/// A pruned parameter can let more fold, and that can prune more. Few functions gain from more rounds than this.
const ROUNDS: usize = 4;

/// Promotes variables, folds constants and branches, and removes what is repeated or dead.
pub fn simplify(f: &mut Function) {
    timed("mem2reg", || mem2reg(f));
    timed("prune_params", || prune_params(f));
    for _ in 0..ROUNDS {
        timed("fold", || fold(f));
        timed("number_values", || number_values(f));
        let pruned = timed("prune_params", || prune_params(f));
        timed("remove_dead", || remove_dead(f));
        timed("merge_blocks", || merge_blocks(f));
        if !pruned {
            break;
        }
    }
}

/// Copies the function through the builder, which folds each instruction and branch that it can.
pub fn fold(f: &mut Function) {
    *f = rewrite(f, |_, _, _| None);
}
