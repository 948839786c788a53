//! Sends commands, each after the earlier commands on the memory that it uses.
//!
//! Every command goes through one of the `send` functions here. They differ in how the command's end is known later:
//! by its event, by a marker after it (see `tracking`), or not at all, because the call waits for it.

use std::ptr;

use super::Queue;
use crate::event::Origin;
use crate::handle::{Owned, RawHandle};
use crate::memory::{Access, Accesses};
use crate::{Event, Result, sys};

/// The parameters that every enqueueing call begins and ends with.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub queue: sys::cl_command_queue,
    pub count: u32,
    pub waits: *const sys::cl_event,
    /// Null for a command that needs no event.
    pub event: *mut sys::cl_event,
    /// For the commands that can block.
    pub blocking: sys::cl_bool,
}

impl Slot {
    /// For a command that waits for nothing, makes no event and does not block.
    #[inline]
    pub fn bare(queue: sys::cl_command_queue) -> Self {
        Self { queue, count: 0, waits: ptr::null(), event: ptr::null_mut(), blocking: sys::CL_FALSE }
    }

    /// Stands in for a command on zero items, which OpenCL refuses.
    pub fn nothing(self) -> Result<()> {
        // SAFETY: a `Queue` filled the slot.
        unsafe { enqueue!(self, clEnqueueMarkerWithWaitList()) }
    }

    /// Sends a command, which must fill the slot's event if it succeeds.
    #[inline(always)]
    pub fn for_event(self, command: impl FnOnce(Self) -> Result<()>) -> Result<Owned<sys::cl_event>> {
        let mut event = ptr::null_mut();
        command(Self { event: &raw mut event, ..self })?;
        // SAFETY: the driver made this event for us.
        Ok(unsafe { Owned::adopt(event) })
    }
}

/// Calls an enqueueing entry point with the parameters of a [`Slot`] around its own.
macro_rules! enqueue {
    ($slot:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::dispatch::call!($name($slot.queue, $($argument,)* $slot.count, $slot.waits, $slot.event))
    };
}
pub(crate) use enqueue;

impl Queue {
    /// Sends a command and gives its event.
    #[inline(always)]
    pub(crate) fn send_for_event(
        &self,
        call: &'static str,
        accesses: &impl Accesses,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<Event> {
        let event = self.send_unrecorded(call, accesses, command)?;
        self.record(accesses, &event);
        Ok(event)
    }

    /// Sends a command whose event the caller does not need.
    #[inline(always)]
    pub(crate) fn send(
        &self,
        call: &'static str,
        accesses: &impl Accesses,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        let (makes_event, mut event) = (self.shared.is_tracking(), ptr::null_mut());
        let place = if makes_event { &raw mut event } else { ptr::null_mut() };
        self.send_in_order(call, accesses, |slot| command(Slot { event: place, ..slot }))?;
        // Another thread may have begun the tracking since, and placed its marker ahead of this command.
        if !self.shared.is_tracking() {
            accesses.each(|access| access.memory.usage.record_without_event(&self.shared));
            return Ok(());
        }
        // SAFETY: the driver made this event for us.
        self.record_or_mark(accesses, makes_event.then(|| unsafe { Owned::adopt(event) }))
    }

    /// Sends a command and waits for it. The caller's borrows keep other commands away until then.
    #[inline(always)]
    pub(crate) fn send_and_wait(
        &self,
        call: &'static str,
        accesses: &impl Accesses,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        let event = self.send_unrecorded(call, accesses, command)?;
        // It may be the wait that failed, and not the command.
        event.wait().inspect_err(|_| self.record(accesses, &event))
    }

    /// Sends a command that blocks, and makes sure that it ran: Intel's runtime reports success for one that was
    /// cancelled by an earlier failure.
    #[inline(never)]
    pub(crate) fn send_confirmed(
        &self,
        call: &'static str,
        access: Access<'_>,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        if !self.needs_no_waits(&[access]) {
            // So that an earlier command's failure is reported as its own, and once.
            self.home().check_same(call, &access.memory.context, "the memory")?;
            access.memory.usage.settle(access, Some(self))?;
        }
        self.send_unrecorded(call, &[access], |slot| command(Slot { blocking: sys::CL_TRUE, ..slot }))?.confirm()
    }

    /// Sends a command that blocks. It needs no event if it waits for nothing that can fail.
    #[inline(always)]
    pub(crate) fn send_blocking(
        &self,
        call: &'static str,
        access: Access<'_>,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        // A write may return as soon as the driver has a copy of the data, so others must still wait for its end.
        if !self.needs_no_waits(&[access]) || access.writes && self.shared.is_tracking() {
            return self.send_confirmed(call, access, command);
        }
        let slot = Slot { blocking: sys::CL_TRUE, ..Slot::bare(self.as_raw()) };
        command(slot).map_err(|error| self.home().explain(error))?;
        match access.writes {
            true if self.shared.is_tracking() => return self.record_or_mark(&[access], None),
            true => access.memory.usage.record_without_event(&self.shared),
            false => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn send_unrecorded(
        &self,
        call: &'static str,
        accesses: &impl Accesses,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<Event> {
        let handle = self.send_in_order(call, accesses, |slot| slot.for_event(command))?;
        Ok(Event { handle, origin: Origin::Queue(self.shared.clone()) })
    }

    #[inline(always)]
    fn send_in_order<R>(
        &self,
        call: &'static str,
        accesses: &impl Accesses,
        command: impl FnOnce(Slot) -> Result<R>,
    ) -> Result<R> {
        let mut slot = Slot::bare(self.as_raw());
        let waits;
        if !self.needs_no_waits(accesses) {
            waits = self.wait_list(call, accesses)?;
            // `Owned` is a transparent handle, and OpenCL wants null for an empty list.
            if !waits.is_empty() {
                (slot.count, slot.waits) = (waits.len() as u32, waits.as_ptr().cast());
            }
        }
        command(slot).map_err(|error| self.home().explain(error))
    }

    /// The common case: the memory is of this context, and only this queue has commands on it.
    #[inline(always)]
    fn needs_no_waits(&self, accesses: &impl Accesses) -> bool {
        let mut is_simple = !self.shared.has_waited();
        accesses.each(|Access { memory, .. }| {
            is_simple &= memory.context.is_clone_of(self.home()) & memory.usage.is_only_on(&self.shared);
        });
        is_simple
    }

    #[cold]
    fn wait_list<A: Accesses>(&self, call: &'static str, accesses: &A) -> Result<Vec<Owned<sys::cl_event>>> {
        // PoCL runs a command if what it waits for has failed already.
        if let Some(failed) = self.after.iter().find(|event| event.status().is_ok_and(|status| status < 0)) {
            failed.confirm()?;
        }
        let mut waits: Vec<_> = self.after.iter().map(|event| event.handle.clone()).collect();
        let mut listed = Ok(());
        accesses.each(|access| {
            if listed.is_ok() {
                listed = (self.home().check_same(call, &access.memory.context, A::NOUN))
                    .and_then(|()| access.memory.usage.add_waits(&self.shared, access, &mut waits));
            }
        });
        listed?;
        if !waits.is_empty() {
            self.shared.begin_waiting()?;
        }
        Ok(waits)
    }

    #[inline(always)]
    fn record(&self, accesses: &impl Accesses, event: &Event) {
        accesses.each(|access| access.memory.usage.record(&self.shared, access, &event.handle));
    }

    /// Records a command by its event, or else by a marker after it.
    #[inline(never)]
    fn record_or_mark(&self, accesses: &impl Accesses, event: Option<Owned<sys::cl_event>>) -> Result<()> {
        let event = event.map_or_else(|| self.shared.marker(), Ok)?;
        accesses.each(|access| access.memory.usage.record(&self.shared, access, &event));
        Ok(())
    }
}
