//! Joins modules into one, and checks that the result can run.

mod calls;
mod check;
mod constructors;
mod merge;
mod sub_groups;
#[cfg(test)]
mod tests;

pub use calls::signatures;
pub use check::check;
pub use merge::link;
