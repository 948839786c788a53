//! One piece of work on a queue, and the steps from its start to its event's end.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use clforge_guest::allowing_forks;

use super::callbacks::Callbacks;
use super::device::Device;
use super::event::Event;
use super::failures::Failure;
use super::queue::Queue;
use super::shared::Uses;

/// What a command does. It owns the objects that it uses. An error is a message for the user.
pub trait Work: FnOnce(&Device) -> Result<Done, String> + Send + 'static {}
impl<F: FnOnce(&Device) -> Result<Done, String> + Send + 'static> Work for F {}

/// What work that succeeded has to tell.
#[derive(Clone, Copy)]
pub struct Done {
    /// The part of its time that went on getting code, which profiling leaves out.
    pub compiling: Duration,
}

/// The end of work that needed no compiler.
pub const DONE: Result<Done, String> = Ok(Done { compiling: Duration::ZERO });

/// A command that waits its turn in a stream.
pub struct Command {
    queue: Arc<Queue>,
    work: Box<dyn Work>,
    event: Option<Arc<Event>>,
    /// Its number in an out-of-order queue.
    number: Option<NonZero<u64>>,
    waits: Vec<Arc<Event>>,
    /// Why it is not to run, going by the events that have been taken off `waits`.
    stopped_by: Option<Failure>,
    /// Kept until the event has ended, which a blocking free waits for.
    _uses: Uses,
}

impl Command {
    pub fn new(
        queue: Arc<Queue>,
        work: Box<dyn Work>,
        event: Option<Arc<Event>>,
        number: Option<NonZero<u64>>,
        waits: Vec<Arc<Event>>,
        uses: Uses,
    ) -> Self {
        Self { queue, work, event, number, waits, stopped_by: None, _uses: uses }
    }

    pub fn event(&self) -> Option<&Event> {
        self.event.as_deref()
    }

    /// An unfinished event that the command waits for.
    pub fn awaited(&mut self) -> Option<Arc<Event>> {
        while let Some(finished) = self.waits.pop_if(|event| event.is_finished()) {
            match finished.outcome() {
                Ok(()) => {}
                Err(failure) if failure.is_unexpected() => self.stopped_by = Some(Failure::Inherited),
                Err(_) => _ = self.stopped_by.get_or_insert(Failure::Cancelled),
            }
        }
        self.waits.last().cloned()
    }

    pub fn run(self) -> Callbacks {
        let Self { queue, work, event, number, stopped_by, .. } = self;
        let callbacks = match stopped_by {
            None => execute(&queue, event.as_deref(), work).1,
            Some(failure) => {
                drop(work);
                end(&queue, event.as_deref(), Err(failure))
            }
        };
        number.inspect(|&number| queue.forget(number));
        callbacks
    }
}

/// Runs `work` and ends `event`. By then `work` has let go of its objects, so a host that has seen the event end holds
/// the last reference to them.
pub fn execute(queue: &Queue, event: Option<&Event>, work: impl Work) -> (Result<(), Failure>, Callbacks) {
    if let Some(event) = event {
        event.start().call();
    }
    let result = panic::catch_unwind(AssertUnwindSafe(|| allowing_forks(|| work(&queue.device))));
    conclude(queue, event, result)
}

/// Apart from [`execute`], so that it is compiled once and not for each kind of work.
fn conclude(
    queue: &Queue,
    event: Option<&Event>,
    result: std::thread::Result<Result<Done, String>>,
) -> (Result<(), Failure>, Callbacks) {
    let outcome = match result.unwrap_or_else(|_| Err("a command failed because of a fault in the driver".into())) {
        Ok(Done { compiling }) => {
            event.inspect(|event| event.postpone_start(compiling));
            Ok(())
        }
        Err(message) => {
            allowing_forks(|| queue.context.report(&message));
            Err(Failure::Own)
        }
    };
    (outcome, end(queue, event, outcome))
}

fn end(queue: &Queue, event: Option<&Event>, outcome: Result<(), Failure>) -> Callbacks {
    if outcome.is_err_and(Failure::is_unexpected) {
        queue.failures.add();
    }
    event.map(|event| event.finish(outcome)).unwrap_or_default()
}
