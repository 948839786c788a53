//! Transformations of a function, one to a file. [`backend`](crate::backend) decides their order.

pub mod alias;
pub mod check;
mod expand_copies;
mod flatten_addresses;
mod forward_memory;
mod fuse_atomics;
mod hoist;
mod inline;
mod join_stores;
mod loop_form;
mod make_reducible;
mod merge_blocks;
pub mod neighbours;
mod number_values;
mod pack_narrow;
#[cfg(test)]
mod private_tests;
mod private_uses;
pub mod promote;
mod prune_params;
mod read_in_place;
mod remove_dead;
mod rotate_loops;
mod simplify;
mod split_inductions;
mod split_private;
#[cfg(test)]
mod tests;
mod unroll;
mod unroll_partly;

pub use expand_copies::expand_copies;
pub use flatten_addresses::{SMALL_BYTES, flatten_addresses};
pub use forward_memory::forward_memory;
pub use fuse_atomics::fuse_atomics;
pub use hoist::{hoist, hoist_pure};
pub use inline::{check_inlined_size, inline};
pub use join_stores::join_stores;
pub use loop_form::{add_preheaders, close_loops};
pub use make_reducible::make_reducible;
pub use merge_blocks::merge_blocks;
pub use number_values::number_values;
pub use pack_narrow::pack_narrow;
pub use promote::promote;
pub use prune_params::prune_params;
pub use read_in_place::read_in_place;
pub use remove_dead::remove_dead;
pub use rotate_loops::rotate_loops;
pub use simplify::{simplify, tidy_memory};
pub use split_inductions::split_inductions;
pub use split_private::split_private;
pub use unroll::{Budget as UnrollBudget, unroll};
pub use unroll_partly::{Counted, unroll_partly};
