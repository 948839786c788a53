//! Makes sure that the host hears of a queue's failed commands, once.
//!
//! A host need not look at an event, and would then read stale data after a failed launch with `CL_SUCCESS` from every
//! call. So the next call that waits for the queue fails in its place.
//!
//! A blocking transfer must not say `CL_OUT_OF_RESOURCES` then. Hosts such as pyopencl take that for a shortage of memory
//! and try again, which would succeed.

use std::sync::atomic::{AtomicU64, Ordering};

use clforge_generated::Error;

/// How a command or a user event went wrong.
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    /// The command ran, and failed.
    Own,
    /// It did not run, because of a command that failed.
    Inherited,
    /// The host has ended a user event with this error. The host knows, so its queues do not remind it.
    Chosen(Error),
    /// It did not run, because of such an event.
    Cancelled,
}

impl Failure {
    pub fn code(self) -> Error {
        match self {
            Self::Own => Error::OUT_OF_RESOURCES,
            Self::Chosen(error) => error,
            Self::Inherited | Self::Cancelled => Error::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        }
    }

    /// Whether the host has not asked for it.
    pub fn is_unexpected(self) -> bool {
        matches!(self, Self::Own | Self::Inherited)
    }
}

/// What a blocking transfer or map returns, given what a wait for it would.
///
/// The specification's code for one that follows a failed command is that of a failed wait list.
#[inline]
pub fn as_blocking_call(reported: Result<(), Error>) -> Result<(), Error> {
    reported.map_err(|_| Failure::Inherited.code())
}

/// Counts a queue's unexpected failures. What orders these accesses is the end of a command, which the host waits for.
#[derive(Default)]
pub struct Failures {
    happened: AtomicU64,
    reported: AtomicU64,
}

impl Failures {
    pub fn add(&self) {
        self.happened.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.happened.load(Ordering::Relaxed)
    }

    /// Fails if any of the first `count` has not been reported. From then on they all have been.
    #[inline]
    pub fn report(&self, count: u64) -> Result<(), Error> {
        let is_news =
            self.reported.load(Ordering::Relaxed) < count && self.reported.fetch_max(count, Ordering::Relaxed) < count;
        if is_news { Err(Failure::Own.code()) } else { Ok(()) }
    }

    /// What a call returns that has waited for a command, which ended so, after `count` of the queue's failures.
    #[inline]
    pub fn report_with(&self, outcome: Result<(), Failure>, count: u64) -> Result<(), Error> {
        match outcome {
            Ok(()) => self.report(count),
            Err(failure) => {
                if failure.is_unexpected() {
                    _ = self.report(count);
                }
                Err(failure.code())
            }
        }
    }
}
