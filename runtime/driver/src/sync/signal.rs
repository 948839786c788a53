//! Sleeping until a condition on atomics holds.

use std::time::Duration;

use super::atomic::{AtomicU32, Ordering, fence};
use super::spin_until;
use crate::os;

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
