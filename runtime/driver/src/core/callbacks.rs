//! Calls into the host program. None is made under a lock.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use clforge_guest::allowing_forks;

use crate::sync::{Signal, lock};

type Call = Box<dyn FnOnce() + Send>;

thread_local! {
    // Neither has a destructor, so both can be used while the thread exits.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static INNERMOST: Cell<*const RefCell<VecDeque<Call>>> = const { Cell::new(ptr::null()) };
}

/// Event callbacks that have fallen due.
#[derive(Default)]
#[must_use]
pub struct Callbacks(VecDeque<Call>);

impl Callbacks {
    pub fn push(&mut self, call: impl FnOnce() + Send + 'static) {
        self.0.push_back(Box::new(call));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Deep inside other callbacks, these are put off until the innermost returns: a chain in which each callback
    /// causes the next would otherwise overflow the stack.
    pub fn call(mut self) {
        const MAX_DEPTH: u32 = 8;
        if self.is_empty() {
            return;
        }
        let depth = DEPTH.get();
        if depth == MAX_DEPTH {
            // SAFETY: at this depth, the pointer is to `due` in a frame further up this thread's stack.
            return unsafe { &*INNERMOST.get() }.borrow_mut().append(&mut self.0);
        }
        let due = RefCell::new(self.0);
        let outer = INNERMOST.replace(&due);
        DEPTH.set(depth + 1);
        let next = || due.borrow_mut().pop_front();
        while let Some(call) = next() {
            allowing_forks(call);
        }
        DEPTH.set(depth);
        INNERMOST.set(outer);
    }
}

/// Counts the callbacks of a queue's events that have fallen due and have not returned.
///
/// Libraries such as OpenCV give their temporary buffers back in callbacks. A host that overtook those would make new
/// buffers, whose pages can take ten times as long to fault in as its kernels take to run.
#[derive(Default)]
pub struct UnderWay {
    count: AtomicUsize,
    /// Whether one has outlasted a wait. Nobody waits again until all have returned.
    is_stuck: AtomicBool,
    returned: Signal,
}

impl UnderWay {
    /// The longest wait. A callback may need a lock that the waiting thread holds.
    const GRACE: Duration = Duration::from_millis(2);

    pub fn begin(&self) {
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    pub fn end(&self) {
        if self.count.fetch_sub(1, Ordering::Release) == 1 {
            self.is_stuck.store(false, Ordering::Relaxed);
            self.returned.notify();
        }
    }

    /// Gives them a moment to return, unless this thread is in one.
    pub fn wait_briefly(&self) {
        let have_returned = || self.count.load(Ordering::Acquire) == 0;
        if have_returned() || DEPTH.get() > 0 || self.is_stuck.load(Ordering::Relaxed) {
            return;
        }
        let start = Instant::now();
        while !have_returned() {
            let Some(left) = Self::GRACE.checked_sub(start.elapsed()) else {
                return self.is_stuck.store(true, Ordering::Relaxed);
            };
            self.returned.sleep(Some(left), have_returned);
        }
    }
}

/// Called when their object is destroyed, the newest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Call>>);

impl Destructors {
    pub fn push(&self, call: impl FnOnce() + Send + 'static) {
        lock(&self.0).push(Box::new(call));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let calls = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        calls.drain(..).rev().for_each(allowing_forks);
    }
}
