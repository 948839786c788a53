//! The tidying that follows most other passes.

use super::{merge_blocks, number_values, promote, prune_params, remove_dead};
use crate::ir::{Function, rewrite};

/// Promotes variables, folds constants and branches, and removes what is repeated or dead.
pub fn simplify(f: &mut Function) {
    promote(f);
    prune_params(f);
    for _ in 0..4 {
        *f = rewrite(f, |_, _, _| None);
        number_values(f);
        let pruned = prune_params(f);
        remove_dead(f);
        merge_blocks(f);
        if !pruned {
            break;
        }
    }
    debug_assert_eq!(f.verify(), Ok(()));
}
