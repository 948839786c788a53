//! What the host and a helper say to one another. Both sides compile this file.
//!
//! They share a *control socket*, which keeps messages apart:
//!
//! 1. The host sends one byte once it has capped the tool's process.
//! 2. The tool becomes the helper, and answers with a [`Greeting`].
//! 3. For each job, and perhaps before that answer, the host sends a [`Request`] followed by the arguments, each
//!    ending in a NUL. Attached are the job's current folder, and then one descriptor for each of [`Request::numbers`].
//!
//! A job's standard input is a socket, on which the helper answers with the job's wait status as an `i32`. If it closes
//! that socket without an answer, the job was lost. If the host shuts the socket down, the job is killed.

use core::ffi::CStr;

/// The variable that holds the number of the control socket.
pub const CONTROL_VARIABLE: &CStr = c"CLFORGE_HELPER_SOCKET";
/// The variable that holds the id of the host's process.
pub const HOST_VARIABLE: &CStr = c"CLFORGE_HELPER_HOST";
/// The most descriptors that a job can be given. The system passes 253 in one message.
pub const MAX_FILES: usize = 250;
/// The most bytes in all of a job's arguments.
pub const MAX_ARGUMENT_BYTES: usize = 32 << 10;

/// A helper's one message.
#[repr(C)]
pub struct Greeting {
    /// 1 if it takes jobs of [`Kind::Passes`], or else 0.
    pub runs_passes: i32,
}

/// How a job is run.
#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// By the tool's `main`, in a new process.
    Fresh = 0,
    /// By the tool's `main`, in a process that may have run other jobs.
    #[allow(dead_code, reason = "only the host makes it")]
    Shared,
    /// The same, but the job is `opt`'s, and is done by the LLVM library that the tool has loaded.
    Passes,
}

/// One job.
#[repr(C)]
pub struct Request {
    pub kind: Kind,
    /// The CPUs that it may run on, as a `cpu_set_t`.
    pub cpus: [u64; 16],
    /// The number that each attached descriptor is to have in the job. The first is 0, for standard input.
    pub numbers: [i32; MAX_FILES],
}
