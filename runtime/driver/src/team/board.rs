//! Where a leader posts a job, and workers come to help, without a lock.
//!
//! One word holds the job's number, whether it is open, and how many workers are inside. A worker counts itself in, and
//! touches the job only if that same step found it open. The leader closes the job and waits for the count to reach
//! zero. So the job can live on the leader's stack, and a worker that is late or asleep holds nobody up.

use std::ptr;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::job::Job;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicPtr, AtomicU64};
use crate::sync::{Signal, spin_until};

/// How long an idle member spins: longer than the gap between a host's back-to-back launches, and than a wake-up.
pub const PATIENCE: Duration = Duration::from_micros(200);

/// The parts of [`Board::state`]: the number of workers inside the job, whether more may enter, and the job's number.
const INSIDE: u64 = OPEN - 1;
const OPEN: u64 = 1 << 16;
const NEXT_JOB: u64 = OPEN << 1;

#[derive(Default)]
pub struct Board {
    state: CachePadded<AtomicU64>,
    /// Valid while the job is open, and until those inside it have left.
    job: AtomicPtr<Job<'static>>,
    posted: Signal,
    left: Signal,
}

/// A job on the board. Dropping it waits for the workers that have entered, and for no others.
pub struct Posting<'a>(&'a Board);

impl Board {
    /// # Safety
    ///
    /// No other posting of this board exists, and this one will be dropped.
    pub unsafe fn post<'a>(&'a self, job: &'a Job) -> Posting<'a> {
        self.job.store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        let before = self.state.fetch_add(NEXT_JOB | OPEN, Release);
        debug_assert!(before & OPEN == 0, "two jobs are posted");
        self.posted.notify();
        Posting(self)
    }

    /// Whether there is a later job than the one with this number.
    pub fn has_news(&self, served: u64) -> bool {
        self.state.load(Relaxed) / NEXT_JOB != served
    }

    /// Waits for `ready`, which a posting or [`Board::wake`] follows. May also return sooner, and does after `limit`.
    pub fn wait(&self, limit: Option<Duration>, ready: impl Fn() -> bool) {
        if !spin_until(PATIENCE, &ready) {
            self.posted.sleep(limit, &ready);
        }
    }

    pub fn wake(&self) {
        self.posted.notify();
    }

    /// Helps with the latest job if it is still open, and returns its number.
    pub fn join(&self, member: usize) -> u64 {
        // Counting ourselves in without looking first needs no retries, however many workers arrive together.
        let state = self.state.fetch_add(1, Acquire);
        if state & OPEN != 0 {
            // SAFETY: the job was open when we entered, and its `Posting` keeps it alive until we have left.
            unsafe { &*self.job.load(Relaxed) }.help(member);
        }
        if self.state.fetch_sub(1, Release) & INSIDE == 1 {
            self.left.notify();
        }
        state / NEXT_JOB
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        let board = self.0;
        board.state.fetch_sub(OPEN, AcqRel);
        board.left.wait(PATIENCE, || board.state.load(Acquire) & INSIDE == 0);
    }
}
