//! A sequence of commands that run in order, on whichever thread claims it.
//!
//! An in-order queue is one stream; an out-of-order queue makes a stream for each command. A stream that has commands
//! is always in one of three states: claimed by a thread, parked on an unfinished event, or runnable and listed with
//! the scheduler.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use clforge_guest::generation;

use super::command::Command;
use super::event::Event;
use super::scheduler::scheduler;
use crate::sync::lock;

/// Room for this many commands is kept when a stream runs dry.
const KEPT_CAPACITY: usize = 1 << 10;

#[derive(Default)]
pub struct Stream {
    state: Mutex<State>,
    /// Whether there are commands, and the stream is neither claimed nor parked. Written under the lock.
    runnable: AtomicBool,
    /// The process whose scheduler lists this stream, or 0.
    listed_in: AtomicU32,
}

#[derive(Default)]
struct State {
    /// Older than `incoming`. A claim takes these away, so that running commands seldom contends with enqueueing them.
    backlog: VecDeque<Command>,
    incoming: VecDeque<Command>,
    /// The number of commands ever pushed, and of those that were finished when the last claim ended.
    pushed: u64,
    finished: u64,
    /// The process in which a thread holds the claim, or 0.
    claimed_in: u32,
    parked_on: Option<Arc<Event>>,
}

/// Why [`Stream::run`] returned.
pub enum Stop {
    Reached,
    /// The next command waits for this event.
    Blocked(Arc<Event>),
    /// Another thread is running the stream.
    Busy,
    /// A thread of the parent process was running the stream when this one was forked.
    Lost,
}

impl Stream {
    pub fn push(self: &Arc<Self>, command: Command) {
        let mut state = lock(&self.state);
        state.pushed += 1;
        if let Some(event) = command.event() {
            event.place(self, state.pushed);
        }
        state.incoming.push_back(command);
        self.publish(state);
    }

    /// Claims the stream if it has nothing else to do, for a command that the caller runs in place.
    pub fn claim_if_idle<'a>(self: &'a Arc<Self>) -> Option<Claim<'a>> {
        let state = lock(&self.state);
        (state.claimed_in == 0 && state.finished == state.pushed).then(|| self.claim(state))
    }

    /// Runs commands on this thread until the first `count` have finished; `None` means all those pushed so far.
    pub fn run(self: &Arc<Self>, mut count: Option<u64>) -> Stop {
        loop {
            let state = lock(&self.state);
            let count = *count.get_or_insert(state.pushed);
            match state.claimed_in {
                0 if state.finished >= count => return Stop::Reached,
                0 => {}
                process if process == generation() => return Stop::Busy,
                _ => return Stop::Lost,
            }
            if let Some(event) = state.parked_on.as_ref().filter(|event| !event.is_finished()) {
                return Stop::Blocked(Arc::clone(event));
            }
            let mut claim = self.claim(state);
            loop {
                if claim.finished == count {
                    return Stop::Reached;
                }
                let command = match claim.next() {
                    Ok(command) => command,
                    Err(awaited) => return Stop::Blocked(awaited),
                };
                let callbacks = command.run();
                claim.finished += 1;
                if !callbacks.is_empty() {
                    // A callback may take its time, or wait on this very stream.
                    drop(claim);
                    callbacks.call();
                    break;
                }
            }
        }
    }

    /// Runs commands until none can be.
    pub fn run_all(self: &Arc<Self>) {
        while self.is_runnable() && matches!(self.run(None), Stop::Reached) {}
    }

    pub fn is_runnable(&self) -> bool {
        self.runnable.load(Ordering::SeqCst)
    }

    /// Has this process's scheduler list the stream, unless it does.
    pub fn list(self: &Arc<Self>) {
        let process = generation();
        if self.listed_in.load(Ordering::SeqCst) != process && self.listed_in.swap(process, Ordering::SeqCst) != process
        {
            scheduler().list(Arc::clone(self));
        }
    }

    /// Notes that the scheduler has dropped the stream from its list, and returns whether it is runnable.
    pub fn unlist(&self) -> bool {
        self.listed_in.store(0, Ordering::SeqCst);
        self.is_runnable()
    }

    /// Called when the event that the stream was parked on has finished.
    pub fn unpark(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        state.parked_on.take_if(|event| event.is_finished());
        self.publish(state);
    }

    fn claim<'a>(self: &'a Arc<Self>, mut state: MutexGuard<State>) -> Claim<'a> {
        state.claimed_in = generation();
        state.parked_on = None;
        self.runnable.store(false, Ordering::Release);
        let state = &mut *state;
        if state.backlog.is_empty() {
            mem::swap(&mut state.backlog, &mut state.incoming);
        }
        Claim { stream: self, backlog: mem::take(&mut state.backlog), finished: state.finished, awaited: None }
    }

    /// Unlocks the stream, and lists it if it has become runnable.
    fn publish(self: &Arc<Self>, state: MutexGuard<State>) {
        if state.claimed_in != 0 || state.parked_on.is_some() || state.finished == state.pushed {
            return;
        }
        // Pairs with `unlist`: either the scheduler sees this store, or we see that it has dropped us.
        let was_runnable = self.is_runnable() || self.runnable.swap(true, Ordering::SeqCst);
        drop(state);
        self.list();
        if !was_runnable {
            scheduler().hurry_for_sleepers();
        }
    }
}

/// The right to run a stream's commands.
pub struct Claim<'a> {
    stream: &'a Arc<Stream>,
    backlog: VecDeque<Command>,
    finished: u64,
    awaited: Option<Arc<Event>>,
}

impl Claim<'_> {
    /// The next command, which must exist, or an event that it waits for.
    fn next(&mut self) -> Result<Command, Arc<Event>> {
        if self.backlog.is_empty() {
            mem::swap(&mut self.backlog, &mut lock(&self.stream.state).incoming);
        }
        let mut command = self.backlog.pop_front().expect("fewer commands have finished than were pushed");
        match command.awaited() {
            None => Ok(command),
            Some(event) => {
                self.backlog.push_front(command);
                Err(Arc::clone(self.awaited.insert(event)))
            }
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if self.backlog.is_empty() {
            self.backlog.shrink_to(KEPT_CAPACITY);
        }
        let mut state = lock(&self.stream.state);
        if state.incoming.is_empty() {
            state.incoming.shrink_to(KEPT_CAPACITY);
        }
        state.backlog = mem::take(&mut self.backlog);
        state.finished = self.finished;
        state.claimed_in = 0;
        // An event that finishes from here on calls `unpark`, which waits for our lock.
        state.parked_on = self.awaited.take().filter(|event| event.park(self.stream));
        self.stream.publish(state);
    }
}
