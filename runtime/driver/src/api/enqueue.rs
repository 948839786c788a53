//! What every `clEnqueue*` call has in common, and the commands that only order others.

use std::sync::Arc;

use clforge_generated::sys::{cl_event, cl_uint};
use clforge_generated::{CommandType, Error};
use clforge_macros::entry_point;

use super::context::require_same;
use super::ffi::{Out, Parameter};
use super::{Result, require};
use crate::core::command::{DONE, Work};
use crate::core::device::Device;
use crate::core::event::Event;
use crate::core::profile;
use crate::core::queue::{Queue, Request, Weight};
use crate::core::region::Region;
use crate::core::shared::Uses;
use crate::core::transfer::{self, Pattern};
use crate::object::Counted;

/// The events that a command waits for, and where its own goes.
pub struct Events {
    waits: Vec<Arc<Event>>,
    own: Out<cl_event>,
    blocking: bool,
    /// What the command reaches by address.
    pub uses: Uses,
}

impl Parameter for Events {
    type Raw = (cl_uint, *const cl_event, *mut cl_event);

    #[inline]
    unsafe fn convert((count, list, own): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe {
            let waits = match count == 0 && list.is_null() {
                true => Vec::new(),
                false => shared(Vec::convert((count, list)).or(Err(Error::INVALID_EVENT_WAIT_LIST))?),
            };
            Ok(Self { waits, own: Out::convert((own,))?, blocking: false, uses: Uses::default() })
        }
    }
}

fn shared(events: Vec<&Event>) -> Vec<Arc<Event>> {
    events.into_iter().map(Event::share).collect()
}

impl Events {
    fn new(waits: Vec<&Event>, own: Out<cl_event>) -> Self {
        Self { waits: shared(waits), own, blocking: false, uses: Uses::default() }
    }

    /// Makes the call return only when the command has finished, if `blocking`.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// The one way in which a command that does not block can still be refused.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        self.waits.iter().try_for_each(|event| require_same(&queue.context, event.context()))
    }

    #[inline]
    pub fn submit(self, queue: &Queue, command_type: CommandType, weight: Weight, work: impl Work) -> Result<()> {
        self.check(queue)?;
        let Self { waits, own, blocking, uses } = self;
        let request = Request { command_type, weight, waits, wants_event: own.is_wanted(), blocking, uses };
        if let Some(event) = queue.submit(request, work)? {
            own.set(Event::hand_out(event).cast_mut().cast());
        }
        Ok(())
    }

    /// A command with no work, which keeps `alive` until it has finished.
    pub fn mark(self, queue: &Queue, command_type: CommandType, alive: impl Send + 'static) -> Result<()> {
        self.submit(queue, command_type, Weight::Trivial, move |_: &Device| {
            drop(alive);
            DONE
        })
    }

    /// # Safety
    ///
    /// Each region is host memory that the host has passed for this, or lies in an object that `alive` holds. They have
    /// one extent, and do not overlap.
    #[inline]
    pub unsafe fn copy(
        self,
        queue: &Queue,
        command_type: CommandType,
        (from, to): (Region, Region),
        alive: impl Send + 'static,
    ) -> Result<()> {
        self.submit(queue, command_type, Weight::of_transfer(to.bytes()), move |device: &Device| {
            // SAFETY: the caller's contract.
            profile::transfer(command_type, to.bytes(), || unsafe { transfer::copy(device, from, to) });
            drop(alive);
            DONE
        })
    }

    /// # Safety
    ///
    /// As for [`Events::copy`], and each row holds a whole number of patterns.
    pub unsafe fn fill(
        self,
        queue: &Queue,
        command_type: CommandType,
        (to, pattern): (Region, Pattern),
        alive: impl Send + 'static,
    ) -> Result<()> {
        self.submit(queue, command_type, Weight::of_transfer(to.bytes()), move |device: &Device| {
            // SAFETY: the caller's contract.
            profile::transfer(command_type, to.bytes(), || unsafe { transfer::fill(device, to, &pattern) });
            drop(alive);
            DONE
        })
    }
}

#[entry_point(clEnqueueMarkerWithWaitList)]
fn marker(queue: &Queue, events: Events) -> Result<()> {
    events.mark(queue, CommandType::MARKER, ())
}

#[entry_point(clEnqueueBarrierWithWaitList)]
fn barrier(queue: &Queue, events: Events) -> Result<()> {
    events.mark(queue, CommandType::BARRIER, ())
}

#[entry_point(clEnqueueMarker)]
fn marker_after_all(queue: &Queue, event: Out<cl_event>) -> Result<()> {
    require(event.is_wanted(), Error::INVALID_VALUE)?;
    marker(queue, Events::new(Vec::new(), event))
}

#[entry_point(clEnqueueBarrier)]
fn barrier_after_all(queue: &Queue) -> Result<()> {
    barrier(queue, Events::new(Vec::new(), Out::nowhere()))
}

#[entry_point(clEnqueueWaitForEvents)]
fn barrier_after(queue: &Queue, events: Vec<&Event>) -> Result<()> {
    require(!events.is_empty(), Error::INVALID_VALUE)?;
    barrier(queue, Events::new(events, Out::nowhere()))
}
