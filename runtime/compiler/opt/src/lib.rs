//! Passes over the code of one work-item. Each is a function in a file of its own, and the pipeline decides their order.

#![forbid(unsafe_code)]

pub mod check;
mod debug;
mod inline;
mod loops;
mod memory;
mod ssa;

pub use debug::number_steps;
pub use inline::{check_inlined_size, inline};
pub use loops::*;
pub use memory::*;
pub use ssa::*;
