//! Starting the driver's threads, and putting threads to sleep.

use std::sync::atomic::AtomicU32;
use std::time::Duration;
use std::{io, ptr, thread};

use clforge_guest::{Cpus, Thread};

/// As much as a main thread usually has: callbacks and native kernels run on these stacks.
const STACK_BYTES: usize = 8 << 20;
/// Under a tight limit on memory. Launches and builds move to a larger stack if they need one.
const LEAST_STACK_BYTES: usize = 1 << 20;

/// What a thread is for.
#[derive(Clone, Copy)]
pub enum Role {
    /// Shares a command's work with the thread that runs the command.
    Worker,
    /// Runs the commands that no host thread waits for.
    Executor,
    /// Runs a build that has a callback.
    Build,
}

/// Starts a detached thread.
pub fn spawn(role: Role, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let name = match role {
        Role::Worker => "clforge-worker",
        Role::Executor => "clforge-exec",
        Role::Build => "clforge-build",
    };
    Thread::new(name, STACK_BYTES).shrinking_to(LEAST_STACK_BYTES).spawn(body).map(drop)
}

/// After the system has refused a thread: dismisses idle workers, and gives them a moment to end.
pub fn make_room_and_wait() {
    clforge_guest::make_room();
    thread::sleep(Duration::from_millis(2));
}

/// The number of CPUs that the device's threads may run on.
pub fn cpu_count() -> usize {
    Cpus::of_device().map_or(1, Cpus::count)
}

/// The CPU that this thread runs on, or a number past all CPUs if that is unknown.
pub fn current_cpu() -> usize {
    // SAFETY: it takes no argument.
    unsafe { libc::sched_getcpu() as usize }
}

/// Keeps this thread off one of the device's CPUs from now on, if there is another.
pub fn leave_cpu(cpu: usize) {
    if let Some(cpus) = Cpus::of_device() {
        cpus.without(cpu).confine_this_thread();
    }
}

/// Sleeps if `word` holds `value`, until it is woken or `limit` has passed. May also return for no reason.
pub fn sleep_while(word: &AtomicU32, value: u32, limit: Option<Duration>) {
    let limit =
        limit.map(|limit| libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos().into() });
    let limit = limit.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both pointers are valid for the length of the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, value, limit) };
}

/// Wakes every thread in [`sleep_while`] on `word`.
pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the pointer is valid for the length of the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX) };
}
