//! The tidying that follows most other passes.

use clforge_ir::{Function, rewrite};

use super::{
    flatten_addresses, forward_memory, licm_pure, mem2reg, merge_blocks, number_values, pack_narrow, prune_params,
    remove_dead,
};

/// Promotes variables, folds constants and branches, and removes what is repeated or dead.
pub fn simplify(f: &mut Function) {
    mem2reg(f);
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

/// Brings addresses into one form, and uses that to drop and to merge accesses. The flags are a launch's facts.
pub fn tidy_memory(f: &mut Function, small: bool, disjoint: bool) {
    licm_pure(f);
    flatten_addresses(f, small);
    simplify(f);
    forward_memory(f, disjoint);
    pack_narrow(f, disjoint);
    simplify(f);
}
