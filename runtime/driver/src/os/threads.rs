//! Starting the driver's threads, and putting threads to sleep.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use std::{io, ptr, thread};

use super::machine;

/// As much as a main thread usually has: callbacks and native kernels run on these stacks.
const STACK_BYTES: usize = 8 << 20;

/// Starts a detached thread that takes none of the host's asynchronous signals, and may run on all the device's CPUs
/// even if the caller is pinned to one.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let cpus = machine::cpus();
    let builder = thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    with_signals_blocked(|| {
        builder.spawn(move || {
            if let Some(cpus) = cpus {
                // SAFETY: the set is initialised and its size is passed along.
                unsafe { libc::sched_setaffinity(0, size_of_val(cpus), cpus) };
            }
            body();
        })
    })
    .map(drop)
}

/// The CPU that this thread runs on, or a number past all CPUs if that is unknown.
pub fn current_cpu() -> usize {
    // SAFETY: it takes no argument.
    unsafe { libc::sched_getcpu() as usize }
}

/// Keeps this thread off one of the device's CPUs from now on, if there is another.
pub fn leave_cpu(cpu: usize) {
    let Some(mut others) = machine::cpus().copied().filter(|_| cpu < libc::CPU_SETSIZE as usize) else { return };
    // SAFETY: the CPU's number fits the set, whose size is passed along. An empty set is refused.
    unsafe {
        libc::CPU_CLR(cpu, &mut others);
        libc::sched_setaffinity(0, size_of_val(&others), &others);
    }
}

/// A new thread inherits the mask, so there is no moment at which it could take a signal. Faults stay unblocked:
/// blocked, they would end the process without calling the host's handler.
fn with_signals_blocked<T>(action: impl FnOnce() -> T) -> T {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises `blocked`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = action();
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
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
