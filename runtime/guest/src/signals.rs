//! Blocking signals on the calling thread for a while.

use std::mem::MaybeUninit;
use std::ptr;

/// A set of signals.
pub(crate) struct Signals(libc::sigset_t);

impl Signals {
    /// All but those of faults. Blocked, a fault would end the process without calling the host's handler.
    pub fn asynchronous() -> Self {
        let mut set = MaybeUninit::uninit();
        // SAFETY: `sigfillset` initialises the set.
        unsafe {
            libc::sigfillset(set.as_mut_ptr());
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS] {
                libc::sigdelset(set.as_mut_ptr(), fault);
            }
            Self(set.assume_init())
        }
    }

    pub fn only(signal: libc::c_int) -> Self {
        let mut set = MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            libc::sigaddset(set.as_mut_ptr(), signal);
            Self(set.assume_init())
        }
    }

    pub fn blocked_during<T>(&self, action: impl FnOnce() -> T) -> T {
        let mut before = MaybeUninit::uninit();
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &self.0, before.as_mut_ptr()) };
        let result = action();
        // SAFETY: the call above initialised `before`.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
        result
    }

    /// Discards one of these signals, if it is blocked and pending.
    pub fn discard_one(&self) {
        let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both pointers are valid, and no details of the signal are asked for.
        unsafe { libc::sigtimedwait(&self.0, ptr::null_mut(), &now) };
    }
}
