//! Passes that remove loads and stores, or bring them into a form that vectorises well.

mod expand_copies;
mod flatten_addresses;
mod forward_memory;
mod join_stores;
mod lone_work_item;
mod private_uses;
mod privatize_locals;
mod promote_objects;
mod read_in_place;
mod split_records;
mod sroa;

use clforge_abi::Facts;
use clforge_ir::{Function, run};
pub use expand_copies::expand_copies;
pub use flatten_addresses::flatten_addresses;
pub use forward_memory::forward_memory;
pub use join_stores::join_stores;
pub use lone_work_item::lone_work_item;
pub use privatize_locals::privatize_locals;
pub use promote_objects::promote_objects;
pub use read_in_place::{Originals, read_in_place};
pub use split_records::split_records;
pub(crate) use sroa::split_within_bounds;
pub use sroa::{Indices, sroa};

use crate::loops::licm_pure;
use crate::ssa::simplify;

/// Brings addresses into one form, and uses that to drop accesses.
pub fn tidy_memory(f: &mut Function, facts: &Facts) {
    run!(licm_pure(f));
    run!(flatten_addresses(f, facts));
    run!(simplify(f));
    run!(forward_memory(f, facts));
    run!(simplify(f));
}
