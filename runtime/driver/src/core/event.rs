//! Events: a command's status, and what follows from its changes.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use clforge_generated::{CommandExecutionStatus as Status, CommandType, Error};

use super::callbacks::Callbacks;
use super::context::Context;
use super::failures::Failure;
use super::queue::Queue;
use super::scheduler::{NAP, scheduler};
use super::stream::{Stop, Stream};
use crate::object::{Counted, Header, Kind, counted_object};
use crate::os;
use crate::sync::{Signal, lock, spin_until};

/// How long a waiter spins while another thread runs its command. All cores may be busy with that very command.
const PATIENCE: Duration = Duration::from_micros(50);

#[repr(C)]
pub struct Event {
    header: Header,
    origin: Origin,
    pub command_type: CommandType,
    /// Only ever falls: queued, submitted, running, then complete (0) or an error.
    status: AtomicI32,
    /// Set before the status shows that the event has finished.
    is_unexpected_failure: AtomicBool,
    /// How many of the queue's commands had failed by then, this one included.
    failures_before: AtomicU64,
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

#[derive(Default)]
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
        let profile = queue.profiles().then(|| Profile { queued: os::clock(), ..Profile::default() });
        Self::new(
            Header::under(queue, Kind::Event),
            Origin::Command(queue.share()),
            command_type,
            Status::QUEUED,
            profile,
        )
    }

    pub fn user(context: &Context) -> Arc<Self> {
        let origin = Origin::User { context: context.share(), is_set: false.into() };
        Self::new(Header::under(context, Kind::Event), origin, CommandType::USER, Status::SUBMITTED, None)
    }

    fn new(
        header: Header,
        origin: Origin,
        command_type: CommandType,
        status: Status,
        profile: Option<Profile>,
    ) -> Arc<Self> {
        let (is_unexpected_failure, failures_before, place, watchers, finished) = Default::default();
        Arc::new(Self {
            header,
            origin,
            command_type,
            status: status.0.into(),
            is_unexpected_failure,
            failures_before,
            profile,
            place,
            watchers,
            finished,
        })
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
            scheduler().recover_or_stand_in();
        }
    }

    pub fn is_finished(&self) -> bool {
        self.status().0 <= Status::COMPLETE.0
    }

    pub fn has_succeeded(&self) -> bool {
        self.status() == Status::COMPLETE
    }

    /// How a finished event has ended.
    pub(super) fn outcome(&self) -> Result<(), Failure> {
        debug_assert!(self.is_finished());
        Error::check(self.status().0).map_err(|error| match self.is_unexpected_failure.load(Ordering::Relaxed) {
            true if error == Failure::Own.code() => Failure::Own,
            true => Failure::Inherited,
            false if self.queue().is_some() => Failure::Cancelled,
            false => Failure::Chosen(error),
        })
    }

    /// What a call returns that has waited for this event: its own error, or else one for any command of its queue
    /// that failed before it ended and has not been reported.
    pub fn report(&self) -> Result<(), Error> {
        match self.queue() {
            Some(queue) => queue.failures.report_with(self.outcome(), self.failures_before.load(Ordering::Relaxed)),
            None => self.outcome().map_err(Failure::code),
        }
    }

    pub fn times(&self) -> Option<Times> {
        self.hurry();
        let Profile { queued, started, ended } = self.profile.as_ref().filter(|_| self.has_succeeded())?;
        let [started, ended] = [started, ended].map(|time| time.load(Ordering::Relaxed));
        Some(Times { queued: *queued, started, ended })
    }

    /// Has `callback` called once the status has reached `trigger`, which may be now.
    pub fn on_status(&self, trigger: Status, callback: impl FnOnce(&Event, Status) + Send + 'static) {
        let mut watchers = lock(&self.watchers);
        watchers.callbacks.push((trigger, Box::new(callback)));
        let newest = watchers.callbacks.len() - 1;
        let due = self.take_due(&mut watchers, newest);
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
        let callbacks = self.finish(outcome.map_err(Failure::Chosen));
        scheduler().hurry();
        callbacks.call();
        scheduler().recover();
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
        self.take_due(&mut watchers, 0)
    }

    /// Counts time that the running command has spent on something else as time before its start.
    pub(super) fn postpone_start(&self, time: Duration) {
        if let Some(profile) = self.profile.as_ref().filter(|_| !time.is_zero()) {
            let later = profile.started.load(Ordering::Relaxed) + time.as_nanos() as u64;
            profile.started.store(later.min(os::clock()), Ordering::Relaxed);
        }
    }

    pub(super) fn finish(&self, outcome: Result<(), Failure>) -> Callbacks {
        self.is_unexpected_failure.store(outcome.is_err_and(Failure::is_unexpected), Ordering::Relaxed);
        self.failures_before.store(self.queue().map_or(0, |queue| queue.failures.count()), Ordering::Relaxed);
        if let Some(profile) = &self.profile {
            profile.ended.store(os::clock(), Ordering::Relaxed);
        }
        let mut watchers = lock(&self.watchers);
        self.status.store(outcome.map_or_else(|failure| failure.code().0, |()| Status::COMPLETE.0), Ordering::Release);
        let (due, parked) = (self.take_due(&mut watchers, 0), mem::take(&mut watchers.parked));
        drop(watchers);
        self.finished.notify();
        parked.iter().for_each(Stream::unpark);
        due
    }

    /// Those of the callbacks from the index `first` on whose status has been reached.
    fn take_due(&self, watchers: &mut Watchers, first: usize) -> Callbacks {
        let (status, mut due) = (self.status(), Callbacks::default());
        for (trigger, callback) in watchers.callbacks.extract_if(first.., |(trigger, _)| status.0 <= trigger.0) {
            let (event, told) = (self.share(), if status.0 < Status::COMPLETE.0 { status } else { trigger });
            self.queue().inspect(|queue| queue.callbacks.begin());
            due.push(move || {
                callback(&event, told);
                event.queue().inspect(|queue| queue.callbacks.end());
            });
        }
        due
    }
}
