//! Turns the code of one work-item into a function that runs whole work-groups, many work-items at a time.

#![forbid(unsafe_code)]

mod access;
mod arrange;
pub mod barriers;
mod busy;
pub mod choose;
mod cost;
mod divergence;
mod place;
pub mod pool;
pub mod report;
mod row_loops;
mod shape;
pub mod specialize;
mod speculate;
mod structure;
pub mod walk;
mod widen;
