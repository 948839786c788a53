//! The system's clocks, read through the C library.
//!
//! rustix would find the vDSO from the kernel's own record of the process, which under Valgrind leads to a crash.

/// A clock that counts from an unspecified start.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Clock {
    /// Elapsed time, the same in all processes.
    Monotonic = libc::CLOCK_MONOTONIC,
    /// The same to within a few milliseconds, and quicker to read.
    Coarse = libc::CLOCK_MONOTONIC_COARSE,
    /// The processor time of this process.
    Process = libc::CLOCK_PROCESS_CPUTIME_ID,
    /// The processor time of the calling thread.
    Thread = libc::CLOCK_THREAD_CPUTIME_ID,
}

impl Clock {
    /// The time now.
    #[inline]
    pub fn nanoseconds(self) -> u64 {
        self.ask(libc::clock_gettime)
    }

    /// The time now.
    #[inline]
    pub fn seconds(self) -> f64 {
        self.nanoseconds() as f64 * 1e-9
    }

    /// The nanoseconds from one tick to the next.
    pub fn resolution(self) -> u64 {
        self.ask(libc::clock_getres).max(1)
    }

    #[inline]
    fn ask(self, function: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both clock functions only write to `time`.
        unsafe { function(self as libc::clockid_t, &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleep_counts_as_elapsed_time_but_not_as_processor_time() {
        let read = || [Clock::Monotonic, Clock::Coarse, Clock::Thread].map(Clock::seconds);
        let before = read();
        std::thread::sleep(std::time::Duration::from_millis(100));
        let after = read();
        let [elapsed, coarse, busy] = std::array::from_fn(|n| after[n] - before[n]);
        assert!(elapsed >= 0.099 && coarse >= 0.05 && busy < 0.05, "{elapsed} {coarse} {busy}");
    }
}
