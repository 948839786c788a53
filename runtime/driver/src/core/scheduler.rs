//! Runs the commands that no host thread is waiting for.
//!
//! A host thread that waits runs its commands itself, so enqueueing only lists the stream here. While the host is
//! active one deputy thread looks at the list every [`TICK`], which costs the host no system call. When there is a
//! sign that the host will not come, such as polling or a callback, a deputy is woken at once.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::stream::Stream;
use crate::os::{self, PerProcess};
use crate::sync::lock;

/// The longest that a listed stream goes unnoticed.
const TICK: Duration = Duration::from_millis(1);
/// How long the ticks go on after the last listing.
const LINGER: Duration = Duration::from_millis(20);
/// With a deputy for each compute unit at work, another stream is started only after this long without a start.
/// The time doubles with each further deputy, up to about a second.
const STARVATION: Duration = Duration::from_millis(5);
/// Deputies beyond one for each compute unit, for when commands are long or callbacks block.
const SPARE_DEPUTIES: usize = 32;
/// How long a deputy that is not the last one stays without work.
const RETIREMENT: Duration = Duration::from_secs(2);

pub struct Scheduler {
    state: Mutex<State>,
    summons: Condvar,
    /// Threads asleep in a wait, which therefore run nothing themselves.
    sleeping_waiters: AtomicUsize,
}

struct State {
    listed: VecDeque<Arc<Stream>>,
    deputies: usize,
    busy: usize,
    /// Whether a deputy will look at the list within a tick.
    watched: bool,
    /// Whether a deputy is on its way.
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
            deputies: 0,
            busy: 0,
            watched: false,
            summoned: false,
            last_listing: now,
            last_start: now,
        };
        Scheduler { state: Mutex::new(state), summons: Condvar::new(), sleeping_waiters: AtomicUsize::new(0) }
    })
}

impl Scheduler {
    /// Has a deputy run `stream` within a tick, unless a waiting thread gets there first.
    pub fn list(&'static self, stream: Arc<Stream>) {
        let mut state = lock(&self.state);
        state.listed.push_back(stream);
        state.last_listing = Instant::now();
        if !state.watched {
            self.summon(state);
        }
    }

    /// Has a deputy look at the listed streams now.
    pub fn hurry(&'static self) {
        let state = lock(&self.state);
        if state.listed.iter().any(|stream| stream.is_runnable()) {
            self.summon(state);
        }
    }

    /// Hurries if a waiter sleeps, since it may be waiting for a stream that has just become runnable.
    pub fn hurry_for_sleepers(&'static self) {
        if self.sleeping_waiters.load(Ordering::SeqCst) > 0 {
            self.hurry();
        }
    }

    /// Leaves the caller's work to the deputies while it is in `sleep`.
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
        if state.deputies > state.busy {
            state.summoned = true;
            drop(state);
            self.summons.notify_one();
        } else if state.deputies < os::compute_units() + SPARE_DEPUTIES
            // Without a deputy, commands still run when they are waited for.
            && os::spawn("clforge-deputy", || self.serve()).is_ok()
        {
            state.summoned = true;
            state.deputies += 1;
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
                stream.run_all();
                drop(stream);
                state = lock(&self.state);
                state.busy -= 1;
            } else if !state.watched && (!state.listed.is_empty() || state.last_listing.elapsed() < LINGER) {
                state.watched = true;
                state = self.summons.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
                state.watched = false;
            } else if state.deputies == 1 {
                state = self.summons.wait(state).unwrap_or_else(PoisonError::into_inner);
            } else {
                let wait;
                (state, wait) = self.summons.wait_timeout(state, RETIREMENT).unwrap_or_else(PoisonError::into_inner);
                if wait.timed_out() && !state.summoned && state.deputies > 1 {
                    state.deputies -= 1;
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
        while let Some(stream) = self.listed.pop_front() {
            if stream.unlist() {
                self.last_start = Instant::now();
                return Some(stream);
            }
        }
        None
    }
}
