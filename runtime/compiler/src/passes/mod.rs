//! Transformations of a function, one to a file. [`backend`](crate::backend) decides their order.

mod make_reducible;
mod merge_blocks;
mod number_values;
#[cfg(test)]
mod private_tests;
mod private_uses;
pub mod promote;
mod prune_params;
mod read_in_place;
mod remove_dead;
mod simplify;
mod split_private;

pub use make_reducible::make_reducible;
pub use merge_blocks::merge_blocks;
pub use number_values::number_values;
pub use promote::promote;
pub use prune_params::prune_params;
pub use read_in_place::read_in_place;
pub use remove_dead::remove_dead;
pub use simplify::simplify;
pub use split_private::split_private;
