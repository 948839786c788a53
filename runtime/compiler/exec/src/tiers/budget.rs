//! The time that a process may spend on better versions. Its kernels earn that by running.

use std::sync::atomic::{AtomicI64, Ordering};

/// The seconds of compiling that one thread's second in a kernel earns.
const SHARE: f64 = 0.25;
/// The seconds that a process starts with, and the most that it can save up. It is less than most compilations take, so
/// launches have all the cores for a while after each.
const RESERVE: f64 = 0.03;

/// A token bucket. It counts the nanoseconds by which it is short of its reserve.
#[derive(Debug, Default)]
pub struct Budget(AtomicI64);

impl Budget {
    /// The seconds that are left. They may be negative.
    pub fn left(&self) -> f64 {
        RESERVE - self.0.load(Ordering::Relaxed) as f64 * 1e-9
    }

    /// Credits the time that threads have spent in a kernel.
    pub fn earn(&self, seconds: f64) {
        self.spend(-SHARE * seconds);
    }

    /// Negative seconds are a refund.
    pub fn spend(&self, seconds: f64) {
        // A full bucket is only read, so launches on many threads do not fight over it.
        let spend = |short: i64| Some(short.saturating_add((seconds * 1e9) as i64).max(0)).filter(|&new| new != short);
        _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend);
    }
}
