//! The threads that share one command's work.
//!
//! The thread that runs a command leads; a device of `n` compute units adds `n - 1` workers. The work is cut into one
//! contiguous share for each member, so that repeated launches find their data in the same core's cache. A member
//! takes pieces from the front of its own share, then steals from the back of the others'.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Once};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::os;
use crate::sync::Signal;

/// How long an idle member spins: longer than the gap between a host's back-to-back launches, and than a wake-up.
const PATIENCE: Duration = Duration::from_micros(200);
/// A member takes at most this fraction of a share at once, which bounds the imbalance that one piece can cause.
const PIECES_PER_SHARE: u64 = 16;

/// The parts of [`Board::state`]: the number of workers inside the job, whether more may enter, and the job's number.
const INSIDE: u64 = OPEN - 1;
const OPEN: u64 = 1 << 16;
const NEXT_JOB: u64 = OPEN << 1;

type Body<'a> = &'a (dyn Fn(Range<u64>) + Sync);

pub struct Team {
    size: usize,
    board: Arc<Board>,
    hired: Once,
}

/// Where a leader posts its job.
#[derive(Default)]
struct Board {
    state: CachePadded<AtomicU64>,
    /// Null while no leader holds the team.
    job: AtomicPtr<Job<'static>>,
    leader_cpu: AtomicUsize,
    dismissed: AtomicBool,
    posted: Signal,
    left: Signal,
}

impl Team {
    pub fn new(size: usize) -> Self {
        Self { size, board: Arc::default(), hired: Once::new() }
    }

    /// Calls `body` on ranges that cover `0..units` once, each starting at a multiple of `grain`.
    pub fn for_each(&self, units: u64, grain: u64, body: Body) {
        if units == 0 {
            return;
        }
        if self.size == 1 || units <= grain.max(1) {
            return body(0..units);
        }
        self.hired.call_once(|| self.hire());
        let job = Job::new(units, grain, self.size, body);
        // While another leader holds the team we work alone, and ask again before each piece.
        let mut posting = self.board.post(&job);
        job.work(0, || {
            if posting.is_none() {
                posting = self.board.post(&job);
            }
        });
        drop(posting);
        assert!(!job.panicked.load(Relaxed), "a worker panicked");
    }

    fn hire(&self) {
        for member in 1..self.size {
            let board = Arc::clone(&self.board);
            // The shares of workers that the system refuses us get stolen.
            if os::spawn("clforge-worker", move || board.serve(member)).is_err() {
                break;
            }
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.board.dismissed.store(true, Release);
        self.board.posted.notify();
    }
}

impl Board {
    fn post<'a>(&'a self, job: &'a Job) -> Option<Posting<'a>> {
        self.job.compare_exchange(ptr::null_mut(), ptr::from_ref(job).cast_mut().cast(), AcqRel, Relaxed).ok()?;
        self.leader_cpu.store(os::current_cpu(), Relaxed);
        self.state.fetch_add(NEXT_JOB | OPEN, Release);
        self.posted.notify();
        Some(Posting(self))
    }

    fn serve(&self, member: usize) {
        let (mut served, mut avoided) = (0, None);
        loop {
            self.posted
                .wait(PATIENCE, || self.state.load(Relaxed) / NEXT_JOB != served || self.dismissed.load(Acquire));
            if self.dismissed.load(Acquire) {
                return;
            }
            // The system tends to wake a thread on its waker's CPU, and may leave the two sharing it for many launches.
            let cpu = os::current_cpu();
            if cpu == self.leader_cpu.load(Relaxed) && avoided.replace(cpu) != Some(cpu) {
                os::leave_cpu(cpu);
            }
            // Counting ourselves in without looking first needs no retries, however many workers arrive together.
            let state = self.state.fetch_add(1, Acquire);
            served = state / NEXT_JOB;
            if state & OPEN != 0 {
                // SAFETY: the job was open when we entered, and its `Posting` keeps it alive until we have left.
                let job = unsafe { &*self.job.load(Relaxed) };
                if panic::catch_unwind(AssertUnwindSafe(|| job.work(member, || ()))).is_err() {
                    job.panicked.store(true, Relaxed);
                }
            }
            if self.state.fetch_sub(1, Release) & INSIDE == 1 {
                self.left.notify();
            }
        }
    }
}

/// A job on the board. Dropping it waits for the workers that have entered, and for no others.
struct Posting<'a>(&'a Board);

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        let board = self.0;
        board.state.fetch_sub(OPEN, AcqRel);
        board.left.wait(PATIENCE, || board.state.load(Acquire) & INSIDE == 0);
        board.job.store(ptr::null_mut(), Release);
    }
}

struct Job<'a> {
    body: Body<'a>,
    units: u64,
    /// Units to a block. Shares count blocks, so that both ends of one fit a single atomic.
    block: u64,
    largest_piece: u64,
    /// The blocks that are left of each share: the first in the low half, the end in the high half.
    shares: Vec<CachePadded<AtomicU64>>,
    panicked: AtomicBool,
}

impl<'a> Job<'a> {
    fn new(units: u64, grain: u64, members: usize, body: Body<'a>) -> Self {
        let grain = grain.max(1);
        let block = grain * units.div_ceil(grain).div_ceil(u32::MAX.into());
        let blocks = units.div_ceil(block);
        let members = blocks.min(members as u64);
        let share = |member| CachePadded::new(pack(blocks * member / members..blocks * (member + 1) / members).into());
        let largest_piece = (blocks / members).div_ceil(PIECES_PER_SHARE);
        Self { body, units, block, largest_piece, shares: (0..members).map(share).collect(), panicked: false.into() }
    }

    fn work(&self, member: usize, mut after_piece: impl FnMut()) {
        let members = self.shares.len();
        if member >= members {
            return;
        }
        for owner in (member..members).chain(0..member) {
            while let Some(piece) = self.take(&self.shares[owner], owner == member) {
                (self.body)(piece.start * self.block..piece.end.saturating_mul(self.block).min(self.units));
                after_piece();
            }
        }
    }

    /// Pieces shrink towards the end of a share, so that the members finish together.
    fn take(&self, share: &AtomicU64, from_front: bool) -> Option<Range<u64>> {
        let mut piece = 0..0;
        let split = |packed| {
            let Range { start, end } = unpack(packed);
            let length = (end - start).div_ceil(2).min(self.largest_piece);
            let rest;
            (piece, rest) = match from_front {
                true => (start..start + length, start + length..end),
                false => (end - length..end, start..end - length),
            };
            (length > 0).then(|| pack(rest))
        };
        share.fetch_update(Relaxed, Relaxed, split).ok().map(|_| piece)
    }
}

fn pack(blocks: Range<u64>) -> u64 {
    blocks.end << 32 | blocks.start
}

fn unpack(packed: u64) -> Range<u64> {
    packed & u64::from(u32::MAX)..packed >> 32
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};
    use std::thread;

    use super::*;

    fn assert_covers(team: &Team, units: u64, grain: u64) {
        let pieces = Mutex::new(Vec::new());
        team.for_each(units, grain, &|piece| pieces.lock().unwrap().push(piece));
        let mut pieces = pieces.into_inner().unwrap();
        pieces.sort_by_key(|piece| piece.start);
        let end = pieces.iter().fold(0, |next, piece| {
            assert!(
                piece.start == next && piece.end > next && next % grain.max(1) == 0,
                "{piece:?} of {units}/{grain}"
            );
            piece.end
        });
        assert_eq!(end, units);
    }

    #[test]
    fn every_unit_is_run_once() {
        for size in [1, 2, 7] {
            let team = Team::new(size);
            for units in [0, 1, 2, 3, 64, 1009, 1 << 40, u64::MAX] {
                for grain in [0, 1, 3, 64, 5000] {
                    assert_covers(&team, units, grain);
                }
            }
        }
    }

    #[test]
    fn leaders_can_share_a_team() {
        let team = Team::new(3);
        thread::scope(|scope| {
            for leader in 0..4 {
                let team = &team;
                scope.spawn(move || (0..300).for_each(|units| assert_covers(team, units + leader, 1)));
            }
        });
    }

    #[test]
    fn all_members_take_part_even_after_sleeping() {
        let team = Team::new(128);
        for _ in 0..2 {
            let all = Barrier::new(128);
            let threads = Mutex::new(std::collections::HashSet::new());
            team.for_each(128, 1, &|_| {
                threads.lock().unwrap().insert(thread::current().id());
                all.wait();
            });
            assert_eq!(threads.into_inner().unwrap().len(), 128);
            thread::sleep(PATIENCE * 50);
        }
    }

    #[test]
    fn a_stuck_member_loses_the_rest_of_its_share() {
        let done = AtomicU64::new(0);
        Team::new(2).for_each(32, 1, &|piece| {
            // Ends only if the other member runs all 31 other units.
            while piece.start == 0 && done.load(Relaxed) < 31 {
                thread::yield_now();
            }
            done.fetch_add(piece.end - piece.start, Relaxed);
        });
        assert_eq!(done.into_inner(), 32);
    }

    #[test]
    fn a_workers_panic_reaches_the_leader_and_spares_the_team() {
        let (team, both) = (Team::new(2), Barrier::new(2));
        let body = |piece: Range<u64>| {
            both.wait();
            assert_eq!(piece.start, 0);
        };
        assert!(panic::catch_unwind(AssertUnwindSafe(|| team.for_each(2, 1, &body))).is_err());
        assert_covers(&team, 100, 1);
    }
}
