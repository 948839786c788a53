//! The objects, and the running of commands. Arguments arrive here already checked, as Rust types.

pub mod callbacks;
pub mod command;
pub mod context;
pub mod device;
pub mod event;
pub mod failures;
mod history;
pub mod image;
pub mod kernel;
pub mod memory;
mod outstanding;
pub mod platform;
pub mod profile;
pub mod program;
pub mod queue;
pub mod region;
pub mod sampler;
mod scheduler;
pub mod shared;
pub mod storage;
mod stream;
pub mod transfer;

/// Calls `action` on a stack of our own if the caller's is nearly used up: the host's threads may have small ones.
fn with_stack<T>(needed: usize, action: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(needed, 8 << 20, action)
}
