//! The threads that share one command's work.
//!
//! The thread that runs a command leads, and a device of `n` compute units adds `n - 1` workers. The leader cuts the
//! work into a `job`, posts that on the `board`, and works on it like the others. `crew` starts and ends the workers.

mod board;
mod crew;
mod job;
#[cfg(test)]
mod tests;

pub use crew::Team;
