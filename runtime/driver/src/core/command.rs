//! One piece of work on a queue, and the steps from its start to its event's end.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use clforge_generated::Error;

use super::callbacks::Callbacks;
use super::device::Device;
use super::event::Event;
use super::queue::Queue;

/// What a command does. It owns the objects that it uses. An error is a message for the user.
pub trait Work: FnOnce(&Device) -> Result<(), String> + Send + 'static {}
impl<F: FnOnce(&Device) -> Result<(), String> + Send + 'static> Work for F {}

/// The work of commands that only order others.
pub fn nothing(_: &Device) -> Result<(), String> {
    Ok(())
}

/// A command that waits its turn in a stream.
pub struct Command {
    queue: Arc<Queue>,
    work: Box<dyn Work>,
    event: Option<Arc<Event>>,
    /// Whether the host program will learn how the command ended.
    observed: bool,
    waits: Vec<Arc<Event>>,
    wait_failed: bool,
}

impl Command {
    pub fn new(
        queue: Arc<Queue>,
        work: Box<dyn Work>,
        event: Option<Arc<Event>>,
        observed: bool,
        waits: Vec<Arc<Event>>,
    ) -> Self {
        Self { queue, work, event, observed, waits, wait_failed: false }
    }

    pub fn event(&self) -> Option<&Event> {
        self.event.as_deref()
    }

    /// An unfinished event that the command waits for.
    pub fn awaited(&mut self) -> Option<Arc<Event>> {
        while let Some(finished) = self.waits.pop_if(|event| event.is_finished()) {
            self.wait_failed |= finished.has_failed();
        }
        self.waits.last().cloned()
    }

    pub fn run(self) -> Callbacks {
        let Self { queue, work, event, observed, wait_failed, .. } = self;
        execute(&queue, event.as_deref(), observed, wait_failed, work).1
    }
}

/// Runs `work`, unless an event that it waited for has failed, and ends `event`. By then `work` has let go of its
/// objects, so a host that has seen the event end holds the last reference to them.
pub fn execute(
    queue: &Queue,
    event: Option<&Event>,
    observed: bool,
    wait_failed: bool,
    work: impl Work,
) -> (Result<(), Error>, Callbacks) {
    let outcome = if wait_failed {
        drop(work);
        Err(Error::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    } else {
        if let Some(event) = event {
            event.start().call();
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&queue.device)));
        outcome.unwrap_or_else(|_| Err("a command failed because of a fault in the driver".into())).map_err(|message| {
            queue.context.report(&message);
            if !observed {
                queue.remember_failure(Error::OUT_OF_RESOURCES);
            }
            Error::OUT_OF_RESOURCES
        })
    };
    (outcome, event.map(|event| event.finish(outcome)).unwrap_or_default())
}
