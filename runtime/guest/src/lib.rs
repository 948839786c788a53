//! Threads, stacks, clocks, per-process state and output for a library that lives in someone else's program.
//!
//! The host program may fork, change its environment, handle signals, hold locks on its streams, or run under `ulimit`. What is here keeps
//! working when it does, and stays out of its way.

mod clock;
mod cpus;
mod environment;
mod fork;
mod fork_gate;
mod go_between;
mod lazy;
mod limits;
mod signals;
mod stack;
mod stream;
mod thread;

pub use clock::Clock;
pub use cpus::Cpus;
pub use environment::{variable, variables};
pub use fork::{PerProcess, generation};
pub use fork_gate::{allowing_forks, holding_forks};
pub use go_between::through_go_between;
pub use lazy::{Lazy, get_or_make};
pub use limits::{check_file_size, make_room, memory_limit, on_shortage, page_size};
pub use stack::{on_new_stack, with_stack};
pub use stream::write_stream;
pub use thread::Thread;
