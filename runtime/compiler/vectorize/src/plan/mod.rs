//! Chooses the tile for a kernel: lists the candidates, prices each with the cost model, and says why one won.

mod choose;
mod cost;
mod cycles;
mod lean;
mod loose;
mod pressure;
mod prices;
mod report;
mod vector_loops;

pub use choose::{Choice, Chooser};
pub use report::report;
pub use vector_loops::VectorLoop;
