//! Locks that survive a panic, and waits that spin before they sleep.

use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::os;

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

/// Lets threads sleep until a condition on atomics holds. Notifying makes no system call while nobody sleeps.
#[derive(Default)]
pub struct Signal {
    sleepers: AtomicU32,
    notifications: AtomicU32,
}

impl Signal {
    /// Spins for `patience`, then sleeps, until `ready`.
    pub fn wait(&self, patience: Duration, ready: impl Fn() -> bool) {
        if !spin_until(patience, &ready) {
            while !ready() {
                self.sleep(None, &ready);
            }
        }
    }

    /// Unless `ready`, sleeps once: until notified, or for `limit`.
    pub fn sleep(&self, limit: Option<Duration>, ready: impl Fn() -> bool) {
        let seen = self.notifications.load(Ordering::Acquire);
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        // Pairs with the fence in `notify`: either we see the change, or the notifier sees us.
        fence(Ordering::SeqCst);
        if !ready() {
            os::sleep_while(&self.notifications, seen, limit);
        }
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    /// To be called after the change that sleepers wait for.
    pub fn notify(&self) {
        fence(Ordering::SeqCst);
        if self.sleepers.load(Ordering::Relaxed) > 0 {
            self.notifications.fetch_add(1, Ordering::Release);
            os::wake_all(&self.notifications);
        }
    }
}
