//! Passes that keep a function in good SSA form, with nothing in it that is repeated or dead.

mod make_reducible;
mod mem2reg;
mod merge_blocks;
mod number_values;
mod prune_params;
mod remove_dead;
mod simplify;
mod sink_canonical;
mod unify_exits;

pub use make_reducible::make_reducible;
pub use mem2reg::{demote_uses, mem2reg};
pub use merge_blocks::merge_blocks;
pub use number_values::number_values;
pub use prune_params::prune_params;
pub use remove_dead::remove_dead;
pub use simplify::{fold, simplify};
pub use sink_canonical::sink_canonical;
pub use unify_exits::unify_exits;
