//! Transformations of a function, one to a file. [`backend`](crate::backend) decides their order.

mod merge_blocks;
mod number_values;
pub mod promote;
mod prune_params;
mod remove_dead;
mod simplify;

pub use merge_blocks::merge_blocks;
pub use number_values::number_values;
pub use promote::promote;
pub use prune_params::prune_params;
pub use remove_dead::remove_dead;
pub use simplify::simplify;
