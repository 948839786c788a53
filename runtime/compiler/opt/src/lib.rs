//! Transformations of a function, one to a file. The pipeline decides their order.

#![forbid(unsafe_code)]

pub mod alias;
pub mod check;
mod expand_copies;
mod flatten_addresses;
mod forward_memory;
mod fuse_atomics;
mod inline;
mod join_stores;
mod licm;
mod loop_form;
mod make_reducible;
pub mod mem2reg;
mod merge_blocks;
pub mod neighbours;
mod number_values;
mod pack_narrow;
#[cfg(test)]
mod private_tests;
mod private_uses;
mod prune_params;
mod read_in_place;
mod remove_dead;
mod rotate_loops;
mod simplify;
mod split_inductions;
mod sroa;
#[cfg(test)]
mod tests;
mod unroll;
mod unroll_partly;

pub use expand_copies::expand_copies;
pub use flatten_addresses::flatten_addresses;
pub use forward_memory::forward_memory;
pub use fuse_atomics::fuse_atomics;
pub use inline::{check_inlined_size, inline};
pub use join_stores::join_stores;
pub use licm::{licm, licm_pure};
pub use loop_form::{add_preheaders, lcssa};
pub use make_reducible::make_reducible;
pub use mem2reg::mem2reg;
pub use merge_blocks::merge_blocks;
pub use number_values::number_values;
pub use pack_narrow::pack_narrow;
pub use prune_params::prune_params;
pub use read_in_place::read_in_place;
pub use remove_dead::remove_dead;
pub use rotate_loops::rotate_loops;
pub use simplify::{simplify, tidy_memory};
pub use split_inductions::split_inductions;
pub use sroa::sroa;
pub use unroll::{Budget as UnrollBudget, unroll};
pub use unroll_partly::{Counted, unroll_partly};

#[cfg(test)]
fn test_function(text: &str) -> clforge_ir::Function {
    let mut f = clforge_frontend::reader::read(text).unwrap().functions.remove("f").unwrap();
    remove_dead(&mut f);
    f
}
