//! Keeps `fork` from copying the process while one of our threads is half-way through its bookkeeping.
//!
//! The host cannot know of such a moment: its wait for a command returns while the thread that ran the command is still
//! tidying up. A child forked then would find a queue claimed, or a lock held, for ever.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

/// Past this, a fork goes ahead anyway. It may have come from a signal handler, under a lock that a holder waits for.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_micros(50);

/// The threads that hold forks back, and those that are forking. Each side counts itself in and then looks at the other.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static FORKERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOLDS: Cell<bool> = const { Cell::new(false) };
}

/// Has every later `fork` pass the gate. Call it before starting a thread: the host could fork while that thread did it.
pub(crate) fn install() {
    static WATCH: Once = Once::new();
    // SAFETY: the child's handler only touches atomics and a constant thread-local, which a fresh child may do.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
}

/// Runs `action`, which must not take long but in [`allowing_forks`], while any `fork` of the host's waits.
///
/// The caller is a [`Thread`](crate::Thread).
pub fn holding_forks<T>(action: impl FnOnce() -> T) -> T {
    let _restore = Restore(set_holding(true));
    action()
}

/// Lets the host fork during `action`, such as a kernel or a callback.
#[inline]
pub fn allowing_forks<T>(action: impl FnOnce() -> T) -> T {
    let _restore = HOLDS.get().then(|| Restore(set_holding(false)));
    action()
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        set_holding(self.0);
    }
}

/// Returns whether this thread held forks back before.
fn set_holding(holds: bool) -> bool {
    let held = HOLDS.replace(holds);
    if held && !holds {
        HOLDERS.fetch_sub(1, SeqCst);
    } else if holds && !held {
        HOLDERS.fetch_add(1, SeqCst);
        while FORKERS.load(SeqCst) > 0 {
            HOLDERS.fetch_sub(1, SeqCst);
            thread::sleep(PAUSE);
            HOLDERS.fetch_add(1, SeqCst);
        }
    }
    held
}

extern "C" fn before_fork() {
    FORKERS.fetch_add(1, SeqCst);
    let start = Instant::now();
    while HOLDERS.load(SeqCst) > HOLDS.get().into() && start.elapsed() < PATIENCE {
        thread::sleep(PAUSE);
    }
}

extern "C" fn in_parent() {
    FORKERS.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKERS.store(0, SeqCst);
    HOLDERS.store(HOLDS.get().into(), SeqCst);
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    fn a_fork_never_sees_the_middle_of_what_holds_it_back() {
        static HALF_DONE: AtomicBool = AtomicBool::new(false);
        static STOP: AtomicBool = AtomicBool::new(false);
        let busy = crate::Thread::new("busy", 1 << 20).spawn(|| {
            holding_forks(|| {
                while !STOP.load(SeqCst) {
                    HALF_DONE.store(true, SeqCst);
                    thread::sleep(Duration::from_millis(1));
                    HALF_DONE.store(false, SeqCst);
                    allowing_forks(|| ());
                }
            });
        });
        for _ in 0..20 {
            let mut status = -1;
            // SAFETY: the child only reads an atomic and exits.
            unsafe {
                match libc::fork() {
                    0 => libc::_exit(HALF_DONE.load(SeqCst).into()),
                    child => libc::waitpid(child, &mut status, 0),
                };
            }
            assert_eq!(status, 0);
        }
        STOP.store(true, SeqCst);
        busy.unwrap().join().unwrap();
    }
}
