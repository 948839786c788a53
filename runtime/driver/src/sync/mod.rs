//! Locks that survive a panic, and waits that spin before they sleep.
//!
//! `signal.rs` and `team/` take their atomics and locks from here, so that `tests/team_model.rs` can give them loom's.

mod signal;

use std::sync::PoisonError;
pub use std::sync::{Mutex, MutexGuard, atomic};
use std::time::{Duration, Instant};
use std::{hint, thread};

pub use signal::Signal;

/// A panic fails one call, not every later call on the same object.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls `ready` for about `patience`, and returns whether it came true.
pub fn spin_until(patience: Duration, ready: impl Fn() -> bool) -> bool {
    /// A few microseconds' worth. After that, the thread that we wait for may be in need of this core.
    const POLLS_BETWEEN_YIELDS: u32 = 128;
    let mut start = None;
    loop {
        for _ in 0..POLLS_BETWEEN_YIELDS {
            if ready() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() >= patience {
            return false;
        }
        thread::yield_now();
    }
}
