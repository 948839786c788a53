//! Readies a kernel for widening: writes in the facts of a launch, cuts it at its barriers, and places its memory.

mod add_pauses;
mod arrange;
mod barriers;
mod fuse_updates;
mod lock_step;
mod ordered_operands;
mod outline;
mod pack_narrow;
mod positions;
mod scratch;
mod sink_barriers;
mod specialize;
mod whole_group;

pub use add_pauses::add_pauses;
pub use arrange::{Arrangement, Effort};
pub use barriers::{Cut, always_agree, cut_at_barriers};
use clforge_ir::{Function, run};
use clforge_opt::{add_preheaders, lcssa, unify_exits};
pub use fuse_updates::{fuse_updates, private_updates};
pub use lock_step::lock_step;
pub use ordered_operands::{Replay, ordered_operands};
pub use outline::outline;
pub use pack_narrow::pack_narrow;
pub use positions::{change_walk, place_ids};
pub use scratch::{Scratch, from_stored, place_memory, stored_type, to_stored};
pub use sink_barriers::sink_barriers;
pub use specialize::{Grouping, bound_ids, grouping, groups_as_items, known_formats, recover_global_ids, specialize};
pub use whole_group::{arrange_whole_group, whole_group_tile};

use crate::analysis::Structured;

/// Gives a reducible kernel the form that the analyses need.
pub fn structure(mut f: Function) -> Structured {
    let end = unify_exits(&mut f);
    add_preheaders(&mut f);
    run!(lcssa(&mut f));
    Structured::new(f, end)
}
