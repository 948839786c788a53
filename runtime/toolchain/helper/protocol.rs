//! What the host and a helper say to one another. Both sides compile this file.
//!
//! They share a *control socket*, which keeps messages apart:
//!
//! 1. The host sends one byte once it has capped the tool's process: 1 if that process has a job of its own, or else 0.
//! 2. The tool forks the helper, and answers with the helper's process id as an `i32`.
//! 3. For each further job the host sends a [`Request`] followed by the arguments, each ending in a NUL. Attached are the
//!    job's current folder, and then one descriptor for each of [`Request::numbers`].
//!
//! A job's standard input is a socket, on which the helper answers with the job's wait status as an `i32`. If it closes
//! that socket without an answer, the job was lost. If the host shuts the socket down, the job is killed.

use core::ffi::CStr;

/// The variable that holds the number of the control socket.
pub const CONTROL_VARIABLE: &CStr = c"CLFORGE_HELPER_SOCKET";
/// The most descriptors that a job can be given. The system passes 253 in one message.
pub const MAX_FILES: usize = 250;
/// The most bytes in all of a job's arguments.
pub const MAX_ARGUMENT_BYTES: usize = 32 << 10;

/// One job.
#[repr(C)]
pub struct Request {
    /// The CPUs that it may run on, as a `cpu_set_t`.
    pub cpus: [u64; 16],
    /// The number that each attached descriptor is to have in the job. The first is 0, for standard input.
    pub numbers: [i32; MAX_FILES],
}
