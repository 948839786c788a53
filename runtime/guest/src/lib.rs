//! Threads, per-process state and output for a library that lives in someone else's program.
//!
//! The host program may fork, handle signals, hold locks on its streams, or run under `ulimit`. What is here keeps
//! working when it does, and stays out of its way.

mod cpus;
mod fork;
mod limits;
mod signals;
mod stream;
mod thread;

pub use cpus::Cpus;
pub use fork::{PerProcess, generation};
pub use limits::{make_room, memory_limit, on_shortage};
pub use stream::write_stream;
pub use thread::Thread;
