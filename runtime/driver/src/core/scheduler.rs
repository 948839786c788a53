//! Runs the commands that no host thread is waiting for.
//!
//! A host thread that waits runs its commands itself, so enqueueing only lists the stream here. While the host is
//! active one executor thread looks at the list every [`TICK`], which costs the host no system call. When there is a
//! sign that the host will not come, such as polling or a callback, an executor is woken at once.

use std::collections::VecDeque;
use std::iter;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use clforge_guest::{PerProcess, holding_forks};

use super::stream::Stream;
use crate::os::{self, Role};
use crate::sync::lock;

/// The longest that a listed stream goes unnoticed.
const TICK: Duration = Duration::from_millis(1);
/// How long the ticks go on after the last listing.
const LINGER: Duration = Duration::from_millis(20);
/// With an executor for each compute unit at work, another stream is started only after this long without a start.
/// The time doubles with each further executor, up to about a second.
const STARVATION: Duration = Duration::from_millis(5);
/// Executors beyond one for each compute unit, for when commands are long or callbacks block.
const SPARE_EXECUTORS: usize = 32;
/// How long an executor that is not the last one stays without work.
const RETIREMENT: Duration = Duration::from_secs(2);
/// How often a sleeping waiter looks for work to do itself, in case the system has refused us an executor thread.
pub const NAP: Duration = Duration::from_millis(250);
/// Room for this many streams is kept when the list runs dry.
const KEPT_CAPACITY: usize = 256;

pub struct Scheduler {
    state: Mutex<State>,
    summons: Condvar,
    /// Threads asleep in a wait, which therefore run nothing themselves.
    sleeping_waiters: AtomicUsize,
    /// Whether the system has refused the last executor that was asked for.
    refused: AtomicBool,
}

struct State {
    listed: VecDeque<Arc<Stream>>,
    executors: usize,
    busy: usize,
    /// Whether an executor will look at the list within a tick.
    watched: bool,
    /// Whether an executor is on its way.
    summoned: bool,
    last_listing: Instant,
    last_start: Instant,
}

pub fn scheduler() -> &'static Scheduler {
    static SCHEDULER: PerProcess<Scheduler> = PerProcess::new();
    SCHEDULER.get(|| {
        let now = Instant::now();
        let state = State {
            listed: VecDeque::new(),
            executors: 0,
            busy: 0,
            watched: false,
            summoned: false,
            last_listing: now,
            last_start: now,
        };
        let (summons, sleeping_waiters, refused) = Default::default();
        Scheduler { state: Mutex::new(state), summons, sleeping_waiters, refused }
    })
}

impl Scheduler {
    /// Has an executor run `stream` within a tick, unless a waiting thread gets there first.
    pub fn list(&'static self, stream: Arc<Stream>) {
        let mut state = lock(&self.state);
        state.listed.push_back(stream);
        state.last_listing = Instant::now();
        if !state.watched {
            self.summon(state);
        }
    }

    /// Has an executor look at the listed streams now.
    pub fn hurry(&'static self) {
        let mut state = lock(&self.state);
        // Streams that waiters have run are dropped, so that the next call need not look at them again.
        while let Some(stream) = state.listed.pop_front() {
            // One that becomes runnable just as it is unlisted may get a second entry, which does no harm.
            if stream.is_runnable() || stream.unlist() {
                state.listed.push_front(stream);
                return self.summon(state);
            }
        }
    }

    /// If the system has refused an executor, makes room and asks once more. Returns whether there is still none.
    pub fn recover(&'static self) -> bool {
        if !self.refused.load(Ordering::Relaxed) {
            return false;
        }
        os::make_room_and_wait();
        self.refused.store(false, Ordering::Relaxed);
        self.hurry();
        self.refused.load(Ordering::Relaxed) && lock(&self.state).executors == 0
    }

    /// For a host that polls or has set a callback, and so may never wait: runs the commands on its thread if no other
    /// can be had.
    pub fn recover_or_stand_in(&'static self) {
        if self.recover() {
            let next = || lock(&self.state).take_runnable();
            while let Some(stream) = next() {
                stream.run_all();
            }
        }
    }

    /// Hurries if a waiter sleeps, since it may be waiting for a stream that has just become runnable.
    pub fn hurry_for_sleepers(&'static self) {
        if self.sleeping_waiters.load(Ordering::SeqCst) > 0 {
            self.hurry();
        }
    }

    /// Leaves the caller's work to the executors while it is in `sleep`.
    pub fn while_asleep(&'static self, sleep: impl FnOnce()) {
        self.sleeping_waiters.fetch_add(1, Ordering::SeqCst);
        self.hurry();
        sleep();
        self.sleeping_waiters.fetch_sub(1, Ordering::SeqCst);
    }

    fn summon(&'static self, mut state: MutexGuard<State>) {
        if state.summoned {
            return;
        }
        if state.executors > state.busy {
            state.summoned = true;
            drop(state);
            self.summons.notify_one();
        } else if state.executors < os::compute_units() + SPARE_EXECUTORS {
            state.summoned = os::spawn(Role::Executor, || self.serve()).is_ok();
            state.executors += usize::from(state.summoned);
            self.refused.store(!state.summoned, Ordering::Relaxed);
        }
    }

    fn serve(&'static self) {
        let mut state = lock(&self.state);
        loop {
            state.summoned = false;
            if let Some(stream) = state.next() {
                state.busy += 1;
                if state.listed.is_empty() {
                    drop(state);
                } else {
                    self.summon(state);
                }
                holding_forks(move || stream.run_all());
                state = lock(&self.state);
                state.busy -= 1;
            } else if !state.watched && (!state.listed.is_empty() || state.last_listing.elapsed() < LINGER) {
                state.watched = true;
                state = self.summons.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
                state.watched = false;
            } else if state.executors == 1 {
                state = self.summons.wait(state).unwrap_or_else(PoisonError::into_inner);
            } else {
                let wait;
                (state, wait) = self.summons.wait_timeout(state, RETIREMENT).unwrap_or_else(PoisonError::into_inner);
                if wait.timed_out() && !state.summoned && state.executors > 1 {
                    state.executors -= 1;
                    return;
                }
            }
        }
    }
}

impl State {
    fn next(&mut self) -> Option<Arc<Stream>> {
        let excess = (self.busy > 0).then(|| self.busy.checked_sub(os::compute_units())).flatten();
        if excess.is_some_and(|excess| self.last_start.elapsed() < STARVATION * (1 << excess.min(8))) {
            return None;
        }
        self.take_runnable().inspect(|_| self.last_start = Instant::now())
    }

    /// Takes streams off the list until one is runnable.
    fn take_runnable(&mut self) -> Option<Arc<Stream>> {
        let runnable = iter::from_fn(|| self.listed.pop_front()).find(|stream| stream.unlist());
        if self.listed.is_empty() {
            self.listed.shrink_to(KEPT_CAPACITY);
        }
        runnable
    }
}
