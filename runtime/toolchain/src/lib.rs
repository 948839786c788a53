//! Finds clang and LLVM's tools and runs them as capped child processes.
//!
//! The caller lives inside someone else's program, so nothing here installs a signal handler, needs a writable
//! folder, or depends on what the host does with `SIGCHLD` and `SIGPIPE`.

mod child;
mod discovery;
mod memory_file;
mod standby;

pub use child::{Caps, Child, Invocation, Output, RunError};
pub use discovery::{NotFound, RELEASES, Toolchain, Translator};
pub use memory_file::MemoryFile;
pub use standby::Standby;
