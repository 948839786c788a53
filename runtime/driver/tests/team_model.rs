//! Model-checks the team. Its source is compiled here once more, on loom's atomics, locks and threads, and loom runs each
//! case in every order that has a few pre-emptions.
//!
//! A case fails on a deadlock, such as from a lost wake-up, and on a write of a worker's that the leader might not see.

#[path = "../src/team"]
mod team {
    mod board;
    pub mod crew;
    mod job;
}

#[path = "../src/sync"]
mod sync {
    mod signal;

    pub use loom::sync::{Mutex, MutexGuard, atomic};
    pub use signal::Signal;

    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    /// Sleeping is the harder case, so nobody spins.
    pub fn spin_until(_: std::time::Duration, _: impl Fn() -> bool) -> bool {
        false
    }
}

mod os {
    use std::cell::Cell;
    use std::time::Duration;
    use std::{io, ptr};

    use loom::sync::atomic::{AtomicU32, Ordering};
    use loom::thread::{self, Thread};

    pub enum Role {
        Worker,
    }

    // Loom runs all the threads of a model on one of the system's, and sees none of this.
    thread_local! {
        pub static THREADS_ALLOWED: Cell<usize> = const { Cell::new(usize::MAX) };
        static SLEEPERS: std::cell::RefCell<Vec<(*const AtomicU32, Thread)>> = const { std::cell::RefCell::new(Vec::new()) };
    }

    pub fn spawn(_: Role, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
        THREADS_ALLOWED.set(THREADS_ALLOWED.get().checked_sub(1).ok_or(io::ErrorKind::WouldBlock)?);
        thread::spawn(body);
        Ok(())
    }

    /// A futex, which reads the word's latest value and starts to sleep in one step.
    pub fn sleep_while(word: &AtomicU32, value: u32, _: Option<Duration>) {
        if word.fetch_add(0, Ordering::Relaxed) == value {
            SLEEPERS.with_borrow_mut(|sleepers| sleepers.push((word, thread::current())));
            thread::park();
        }
    }

    pub fn wake_all(word: &AtomicU32) {
        let woken: Vec<_> = SLEEPERS.with_borrow_mut(|all| all.extract_if(.., |(on, _)| ptr::eq(*on, word)).collect());
        woken.iter().for_each(|(_, thread)| thread.unpark());
    }

    pub fn cpu_count() -> usize {
        0
    }

    pub fn current_cpu() -> usize {
        0
    }

    pub fn leave_cpu(_: usize) {}

    pub fn make_room_and_wait() {}
}

use std::ops::Range;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};
use loom::thread;
use team::crew::Team;

fn check(preemptions: usize, threads_allowed: usize, case: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        os::THREADS_ALLOWED.set(threads_allowed);
        case();
    });
}

/// Plain memory, as a kernel's is: loom fails any two accesses of which neither happens before the other.
struct Counts(Vec<UnsafeCell<u32>>);

// SAFETY: loom panics before it lets two threads race.
unsafe impl Sync for Counts {}

impl Counts {
    fn new(units: usize) -> Self {
        Self((0..units).map(|_| UnsafeCell::new(0)).collect())
    }

    fn add(&self, units: Range<u64>) {
        // SAFETY: as above.
        units.for_each(|unit| self.0[unit as usize].with_mut(|count| unsafe { *count += 1 }));
    }

    fn assert_all(&self, expected: u32) {
        // SAFETY: as above.
        self.0.iter().for_each(|count| assert_eq!(count.with(|count| unsafe { *count }), expected));
    }
}

fn run_jobs(team: &Team, jobs: u32, units: usize) {
    let counts = Counts::new(units);
    for job in 1..=jobs {
        team.for_each(units as u64, 1, &|piece| counts.add(piece));
        counts.assert_all(job);
    }
}

/// Runs a job whose two units end only if they run side by side.
fn meet(team: &Team) {
    let (arrived, change) = (Mutex::new(0), Condvar::new());
    team.in_order(2, &|_| {
        let mut arrived = arrived.lock().unwrap();
        *arrived += 1;
        change.notify_all();
        while *arrived < 2 {
            arrived = change.wait(arrived).unwrap();
        }
    });
}

#[test]
fn each_unit_runs_once_and_the_leader_sees_it_job_after_job() {
    check(2, 1, || run_jobs(&Team::new(2), 2, 2));
}

#[test]
fn two_workers_steal_from_one_another() {
    check(1, 2, || run_jobs(&Team::new(3), 1, 3));
}

#[test]
fn two_leaders_share_a_worker() {
    check(1, 1, || {
        let team = Arc::new(Team::new(2));
        let shared = Arc::clone(&team);
        let other = thread::spawn(move || run_jobs(&shared, 1, 2));
        run_jobs(&team, 1, 2);
        other.join().unwrap();
    });
}

#[test]
fn a_sleeping_worker_always_wakes_for_units_that_wait() {
    check(2, 1, || {
        let team = Team::new(2);
        meet(&team);
        meet(&team);
    });
}

#[test]
fn units_that_wait_get_a_worker_while_another_leader_has_the_crew() {
    check(1, 2, || {
        let team = Arc::new(Team::new(2));
        let shared = Arc::clone(&team);
        let other = thread::spawn(move || meet(&shared));
        meet(&team);
        other.join().unwrap();
    });
}

#[test]
fn the_shares_of_workers_that_the_system_refuses_are_stolen() {
    check(2, 1, || run_jobs(&Team::new(3), 2, 3));
}
