//! A team's workers: who leads them, and when they start and end.

use std::sync::{Arc, TryLockError, Weak};
use std::time::{Duration, Instant};

use clforge_guest::PerProcess;

use super::board::{Board, PATIENCE, Posting};
use super::job::{Body, Job};
use crate::os::{self, Role};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicUsize};
use crate::sync::{Mutex, MutexGuard, lock, spin_until};

/// How long the workers of a spare crew stay without work.
const RETIREMENT: Duration = Duration::from_secs(2);

/// The threads of one device.
pub struct Team {
    size: usize,
    crew: Arc<Crew>,
    /// Further crews, for jobs that need every member while another leader has the first.
    spares: Mutex<Vec<Arc<Crew>>>,
}

/// Workers, and the board that they watch.
struct Crew {
    board: Board,
    /// Whoever holds this lock leads the crew. Nobody ever waits for it.
    roster: Mutex<Roster>,
    leader_cpu: AtomicUsize,
    /// Whether the team has no more members than CPUs.
    fits_cpus: bool,
    retirement: Option<Duration>,
}

#[derive(Default)]
struct Roster {
    /// For each worker, the flag that dismisses it.
    workers: Vec<Arc<AtomicBool>>,
    /// Whether the system has refused the last worker that was asked for.
    refused: bool,
}

/// A crew at work on a leader's job.
struct Lead<'a> {
    /// Dropped first, so that the crew is held until the workers have left the job.
    _posting: Posting<'a>,
    _roster: MutexGuard<'a, Roster>,
}

impl Team {
    pub fn new(size: usize) -> Self {
        Self { size, crew: Crew::new(size, None), spares: Mutex::default() }
    }

    /// Calls `body` on ranges that cover `0..units` once, each starting at a multiple of `grain`. They may run in any
    /// order, and all on the caller's thread.
    pub fn for_each(&self, units: u64, grain: u64, body: Body) {
        if units == 0 {
            return;
        }
        if self.size == 1 || units <= grain.max(1) {
            return body(0..units);
        }
        let job = Job::in_shares(units, grain.max(1), self.size, body);
        let try_to_lead = || {
            let mut roster = self.crew.hold()?;
            if !roster.refused && !self.crew.hire(&mut roster, self.size - 1) {
                // The host and the compiler need threads and processes too. The shares of the missing get stolen.
                let kept = roster.workers.len() / 2;
                self.crew.dismiss_after(&mut roster, kept);
            }
            Some(self.crew.lead(roster, &job))
        };
        // While another leader holds the crew we work alone, and ask again after each piece.
        let mut lead = try_to_lead();
        job.work(0, || {
            if lead.is_none() {
                lead = try_to_lead();
            }
        });
        drop(lead);
        job.conclude();
    }

    /// Calls `body` on each of `0..units`, which start in that order. As many run side by side as the team has members,
    /// whatever other leaders do, so one may wait for another.
    pub fn in_order(&self, units: u64, body: Body) {
        let (job, members) = (Job::in_order(units, body), units.min(self.size as u64) as usize);
        if members <= 1 {
            return job.work(0, || ());
        }
        let try_with = |crew: &Arc<Crew>| {
            let Some(mut roster) = crew.hold() else { return false };
            if !crew.hire(&mut roster, members - 1) {
                os::make_room_and_wait();
                crew.hire(&mut roster, members - 1);
            }
            let _lead = crew.lead(roster, &job);
            job.work(0, || ());
            true
        };
        if !try_with(&self.crew) && !spin_until(PATIENCE, || try_with(&self.crew)) {
            // The other leader's job is no short one, and may be waiting for ours.
            (0..).any(|index| try_with(&self.spare(index)));
        }
        job.conclude();
    }

    /// `index` is at most the number of spare crews so far.
    fn spare(&self, index: usize) -> Arc<Crew> {
        let mut spares = lock(&self.spares);
        if index == spares.len() {
            spares.push(Crew::new(self.size, Some(RETIREMENT)));
        }
        Arc::clone(&spares[index])
    }
}

impl Drop for Team {
    /// No job is running, so a crew that is held is being dismissed already.
    fn drop(&mut self) {
        lock(&self.spares).iter().chain([&self.crew]).for_each(|crew| crew.dismiss_if_idle());
    }
}

/// Every crew of this process.
fn crews() -> &'static std::sync::Mutex<Vec<Weak<Crew>>> {
    static CREWS: PerProcess<std::sync::Mutex<Vec<Weak<Crew>>>> = PerProcess::new();
    CREWS.get(Default::default)
}

/// Frees threads for a compiler or an executor that the system has refused. The next job starts them again.
fn dismiss_idle_crews() {
    if let Ok(crews) = crews().try_lock() {
        crews.iter().filter_map(Weak::upgrade).for_each(|crew| crew.dismiss_if_idle());
    }
}

impl Crew {
    fn new(size: usize, retirement: Option<Duration>) -> Arc<Self> {
        let (board, roster, leader_cpu) = Default::default();
        let crew = Arc::new(Self { board, roster, leader_cpu, fits_cpus: size <= os::cpu_count(), retirement });
        if let Ok(mut crews) = crews().lock() {
            crews.retain(|crew| crew.strong_count() > 0);
            crews.push(Arc::downgrade(&crew));
        }
        clforge_guest::on_shortage(dismiss_idle_crews);
        crew
    }

    fn hold(&self) -> Option<MutexGuard<'_, Roster>> {
        match self.roster.try_lock() {
            Ok(roster) => Some(roster),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    fn lead<'a>(&'a self, roster: MutexGuard<'a, Roster>, job: &'a Job) -> Lead<'a> {
        self.leader_cpu.store(os::current_cpu(), Relaxed);
        // SAFETY: every posting is made here, and is dropped before the roster's lock, which we hold.
        Lead { _posting: unsafe { self.board.post(job) }, _roster: roster }
    }

    /// Starts workers until there are `count`. Returns false if the system refuses one.
    fn hire(self: &Arc<Self>, roster: &mut Roster, count: usize) -> bool {
        while roster.workers.len() < count {
            let (crew, member, dismissed) = (Arc::clone(self), roster.workers.len() + 1, Arc::<AtomicBool>::default());
            let own_flag = Arc::clone(&dismissed);
            roster.refused = os::spawn(Role::Worker, move || crew.serve(member, &own_flag)).is_err();
            if roster.refused {
                return false;
            }
            roster.workers.push(dismissed);
        }
        true
    }

    fn dismiss_after(&self, roster: &mut Roster, kept: usize) {
        roster.workers.drain(kept..).for_each(|dismissed| dismissed.store(true, Release));
        self.board.wake();
    }

    fn dismiss_if_idle(&self) {
        if let Some(mut roster) = self.hold() {
            roster.refused = false;
            self.dismiss_after(&mut roster, 0);
        }
    }

    fn serve(&self, member: usize, dismissed: &AtomicBool) {
        let (mut served, mut avoided) = (0, None);
        loop {
            let retires_at = self.retirement.map(|limit| Instant::now() + limit);
            self.board.wait(self.retirement, || self.board.has_news(served) || dismissed.load(Acquire));
            if dismissed.load(Acquire) {
                return;
            }
            if self.board.has_news(served) {
                // The system tends to wake a thread on its waker's CPU, and may leave the two there for many launches.
                let cpu = os::current_cpu();
                if self.fits_cpus && cpu == self.leader_cpu.load(Relaxed) && avoided.replace(cpu) != Some(cpu) {
                    os::leave_cpu(cpu);
                }
                served = self.board.join(member);
            } else if retires_at.is_some_and(|time| Instant::now() >= time) {
                self.dismiss_if_idle();
            }
        }
    }
}
