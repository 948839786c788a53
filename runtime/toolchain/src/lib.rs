//! Finds clang and LLVM's tools and runs them as capped processes.
//!
//! The caller lives inside someone else's program, so nothing here installs a signal handler, needs a writable
//! folder, or depends on what the host does with `SIGCHLD`, `SIGPIPE`, its standard streams or its environment.
//!
//! Each tool is loaded once, by a helper process that forks the workers which run its jobs. That changes nothing but
//! speed. `helper/lib.rs`, beside this crate's `src`, says how it works.

mod attempt;
mod carried;
mod child;
mod descriptor;
mod discovery;
mod environment;
mod helper;
mod invocation;
mod memory_file;
mod process;
#[path = "../helper/protocol.rs"]
mod protocol;
#[cfg(test)]
mod tests;

pub use carried::CARRIED_LLVM;
pub use child::Child;
pub use discovery::{NotFound, RELEASES, Toolchain, Translator};
pub use invocation::{Caps, Invocation, Output, RunError, Sharing, TO_STANDARD_OUTPUT};
pub use memory_file::MemoryFile;
