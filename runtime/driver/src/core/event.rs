//! Events: a command's status, and what follows from its changes.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use clforge_generated::{CommandExecutionStatus as Status, CommandType, Error};

use super::callbacks::Callbacks;
use super::context::Context;
use super::queue::Queue;
use super::scheduler::scheduler;
use super::stream::{Stop, Stream};
use crate::object::{Counted, Header, Kind, counted_object};
use crate::os;
use crate::sync::{Signal, lock, spin_until};

/// How long a waiter spins while another thread runs its command. All cores may be busy with that very command.
const PATIENCE: Duration = Duration::from_micros(50);
/// How often a sleeping waiter looks for work to do itself, in case the system has refused us a deputy.
const NAP: Duration = Duration::from_millis(250);

#[repr(C)]
pub struct Event {
    header: Header,
    origin: Origin,
    pub command_type: CommandType,
    /// Only ever falls: queued, submitted, running, then complete (0) or an error.
    status: AtomicI32,
    profile: Option<Profile>,
    /// The command's stream, and its number there.
    place: OnceLock<(Arc<Stream>, u64)>,
    watchers: Mutex<Watchers>,
    finished: Signal,
}
counted_object!(Event);

enum Origin {
    Command(Arc<Queue>),
    User { context: Arc<Context>, is_set: AtomicBool },
}

struct Profile {
    queued: u64,
    started: AtomicU64,
    ended: AtomicU64,
}

/// In nanoseconds of [`os::clock`].
pub struct Times {
    pub queued: u64,
    pub started: u64,
    pub ended: u64,
}

type Callback = Box<dyn FnOnce(&Event, Status) + Send>;

#[derive(Default)]
struct Watchers {
    callbacks: Vec<(Status, Callback)>,
    parked: Vec<Arc<Stream>>,
}

impl Event {
    pub fn for_command(queue: &Queue, command_type: CommandType) -> Arc<Self> {
        let profile = queue.profiles().then(|| Profile { queued: os::clock(), started: 0.into(), ended: 0.into() });
        Self::new(Origin::Command(queue.share()), command_type, Status::QUEUED, profile)
    }

    pub fn user(context: &Context) -> Arc<Self> {
        let origin = Origin::User { context: context.share(), is_set: false.into() };
        Self::new(origin, CommandType::USER, Status::SUBMITTED, None)
    }

    fn new(origin: Origin, command_type: CommandType, status: Status, profile: Option<Profile>) -> Arc<Self> {
        let (header, status) = (Header::new(Kind::Event), status.0.into());
        let (place, watchers, finished) = Default::default();
        Arc::new(Self { header, origin, command_type, status, profile, place, watchers, finished })
    }

    pub fn queue(&self) -> Option<&Queue> {
        match &self.origin {
            Origin::Command(queue) => Some(queue),
            Origin::User { .. } => None,
        }
    }

    pub fn context(&self) -> &Context {
        match &self.origin {
            Origin::Command(queue) => &queue.context,
            Origin::User { context, .. } => context,
        }
    }

    fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    /// The status, for a host that may go on asking instead of waiting.
    pub fn poll(&self) -> Status {
        self.hurry();
        self.status()
    }

    fn hurry(&self) {
        if self.status() == Status::QUEUED {
            // A child of `fork` has not inherited the list.
            self.place.get().filter(|(stream, _)| stream.is_runnable()).inspect(|(stream, _)| stream.list());
            scheduler().hurry();
        }
    }

    pub fn is_finished(&self) -> bool {
        self.status().0 <= Status::COMPLETE.0
    }

    pub fn has_failed(&self) -> bool {
        self.status().0 < Status::COMPLETE.0
    }

    /// The error that the event has ended with, if any.
    pub fn outcome(&self) -> Result<(), Error> {
        if self.has_failed() { Err(Error(self.status().0)) } else { Ok(()) }
    }

    pub fn times(&self) -> Option<Times> {
        self.hurry();
        let Profile { queued, started, ended } = self.profile.as_ref().filter(|_| self.status() == Status::COMPLETE)?;
        Some(Times { queued: *queued, started: started.load(Ordering::Relaxed), ended: ended.load(Ordering::Relaxed) })
    }

    /// Has `callback` called once the status has reached `trigger`, which may be now.
    pub fn on_status(&self, trigger: Status, callback: impl FnOnce(&Event, Status) + Send + 'static) {
        let mut watchers = lock(&self.watchers);
        watchers.callbacks.push((trigger, Box::new(callback)));
        let due = self.take_due(&mut watchers);
        drop(watchers);
        self.hurry();
        due.call();
    }

    /// Ends a user event.
    pub fn set(&self, outcome: Result<(), Error>) -> Result<(), Error> {
        let Origin::User { is_set, .. } = &self.origin else { return Err(Error::INVALID_EVENT) };
        if is_set.swap(true, Ordering::Relaxed) {
            return Err(Error::INVALID_OPERATION);
        }
        let callbacks = self.finish(outcome);
        scheduler().hurry();
        callbacks.call();
        Ok(())
    }

    /// Returns when the event has finished, having run on this thread whatever it depends on and nobody else runs.
    pub fn wait(&self) -> Result<(), Error> {
        // Each event here is one that the event before it waits for.
        let mut chain: Vec<Arc<Event>> = Vec::new();
        while !self.is_finished() {
            let goal = chain.last().map_or(self, |event| event);
            if goal.is_finished() {
                chain.pop();
                continue;
            }
            let place = goal.place.get();
            match place.map_or(Stop::Busy, |(stream, number)| stream.run(Some(*number))) {
                Stop::Reached => {}
                Stop::Blocked(awaited) => chain.push(awaited),
                Stop::Lost => return Err(Error::OUT_OF_RESOURCES),
                Stop::Busy => {
                    let can_go_on = || goal.is_finished() || place.is_some_and(|(stream, _)| stream.is_runnable());
                    if !spin_until(PATIENCE, can_go_on) {
                        scheduler().while_asleep(|| self.finished.sleep(Some(NAP), || self.is_finished()));
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn place(&self, stream: &Arc<Stream>, number: u64) {
        self.place.get_or_init(|| (Arc::clone(stream), number));
    }

    /// Has `stream` unparked when the event finishes. Returns false if it already has.
    pub(super) fn park(&self, stream: &Arc<Stream>) -> bool {
        let mut watchers = lock(&self.watchers);
        let pending = !self.is_finished();
        if pending {
            watchers.parked.push(Arc::clone(stream));
        }
        pending
    }

    pub(super) fn start(&self) -> Callbacks {
        let mut watchers = lock(&self.watchers);
        if let Some(profile) = &self.profile {
            profile.started.store(os::clock(), Ordering::Relaxed);
        }
        self.status.store(Status::RUNNING.0, Ordering::Release);
        self.take_due(&mut watchers)
    }

    pub(super) fn finish(&self, outcome: Result<(), Error>) -> Callbacks {
        if let Some(profile) = &self.profile {
            profile.ended.store(os::clock(), Ordering::Relaxed);
        }
        let mut watchers = lock(&self.watchers);
        self.status.store(outcome.map_or_else(|error| error.0, |()| Status::COMPLETE.0), Ordering::Release);
        let (due, parked) = (self.take_due(&mut watchers), mem::take(&mut watchers.parked));
        drop(watchers);
        self.finished.notify();
        parked.iter().for_each(Stream::unpark);
        due
    }

    fn take_due(&self, watchers: &mut Watchers) -> Callbacks {
        let (status, mut due) = (self.status(), Callbacks::default());
        for (trigger, callback) in watchers.callbacks.extract_if(.., |(trigger, _)| status.0 <= trigger.0) {
            let (event, told) = (self.share(), if self.has_failed() { status } else { trigger });
            due.push(move || callback(&event, told));
        }
        due
    }
}
