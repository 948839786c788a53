//! Command queues and the order of their commands. The commands themselves are in `memory` and `kernel`.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::dispatch::{call, create};
use crate::event::Origin;
use crate::handle::{Owned, RawHandle};
use crate::{CommandQueueProperties, Context, Device, Event, Result, info, query, sys};

/// Sends commands to one device. Clones refer to the same queue.
#[derive(Clone, Debug)]
pub struct Queue {
    shared: Arc<Shared>,
    /// What every command sent through this value waits for.
    after: Vec<Owned<sys::cl_event>>,
}

#[derive(Debug)]
pub(crate) struct Shared {
    pub handle: Owned<sys::cl_command_queue>,
    pub context: Context,
    device: Device,
    in_order: bool,
    has_waited: AtomicBool,
}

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
    /// Stands in for a command on zero items, which OpenCL refuses.
    pub fn nothing(self) -> Result<()> {
        // SAFETY: a `Queue` filled the slot.
        unsafe { enqueue!(self, clEnqueueMarkerWithWaitList()) }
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
    /// A queue that runs its commands in order.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        Self::with_properties(context, device, CommandQueueProperties(0))
    }

    /// An in-order queue whose events know their [duration](Event::duration).
    pub fn profiling(context: &Context, device: &Device) -> Result<Self> {
        Self::with_properties(context, device, CommandQueueProperties::PROFILING_ENABLE)
    }

    /// A queue with any properties. Out of order, commands are ordered only by [`after`](Self::after) and
    /// [`barrier`](Self::barrier).
    pub fn with_properties(context: &Context, device: &Device, properties: CommandQueueProperties) -> Result<Self> {
        context.check_device("Queue::new", device)?;
        // SAFETY: the device is the context's, and the new queue comes with one reference.
        let handle =
            unsafe { Owned::adopt(create!(clCreateCommandQueue(context.as_raw(), device.as_raw(), properties.0))?) };
        Ok(Self::wrap(handle, context.clone(), device.clone(), is_in_order(properties)))
    }

    pub(crate) fn wrap(handle: Owned<sys::cl_command_queue>, context: Context, device: Device, in_order: bool) -> Self {
        Self {
            shared: Arc::new(Shared { handle, context, device, in_order, has_waited: AtomicBool::new(false) }),
            after: Vec::new(),
        }
    }

    /// The same queue, but each command sent through the result first waits for `events`.
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Self> {
        let mut queue = self.clone();
        for event in events {
            let context = event.home().map_or_else(|| event.context(), Ok)?;
            self.home().check_same("Queue::after", &context, "an event")?;
            self.shared.has_waited.store(true, Ordering::Relaxed);
            queue.after.push(event.handle.clone());
        }
        Ok(queue)
    }

    /// An event that completes when all earlier commands have, or else the events given to [`after`](Self::after).
    pub fn marker(&self) -> Result<Event> {
        self.send_for_event(Slot::nothing)
    }

    /// A [`marker`](Self::marker) that also holds back all later commands.
    pub fn barrier(&self) -> Result<Event> {
        // SAFETY: the slot's parameters are the only ones.
        self.send_for_event(|slot| unsafe { enqueue!(slot, clEnqueueBarrierWithWaitList()) })
    }

    /// Starts the commands sent so far, without waiting for them.
    #[inline]
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(clFlush(self.as_raw())) }
    }

    /// Blocks until all commands sent so far have ended.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(clFinish(self.as_raw())) }.map_err(|error| self.home().explain(error))
    }

    /// Sends a command that makes no event.
    #[inline(always)]
    pub(crate) fn send<R>(&self, command: impl FnOnce(Slot) -> Result<R>) -> Result<R> {
        if !self.after.is_empty() {
            self.check_waits()?;
        }
        // `Owned` is a transparent handle, and OpenCL wants null for an empty list.
        let waits = if self.after.is_empty() { ptr::null() } else { self.after.as_ptr().cast() };
        let (queue, count) = (self.as_raw(), self.after.len() as u32);
        let slot = Slot { queue, count, waits, event: ptr::null_mut(), blocking: sys::CL_FALSE };
        command(slot).map_err(|error| self.home().explain(error))
    }

    /// PoCL runs a command if what it waits for has failed already.
    fn check_waits(&self) -> Result<()> {
        let has_failed =
            |event| info::get(event, query::CL_EVENT_COMMAND_EXECUTION_STATUS).is_ok_and(|status| status.0 < 0);
        match self.after.iter().find(|event| has_failed(*event)) {
            Some(failed) => Event { handle: failed.clone(), origin: Origin::Unknown }.wait(),
            None => Ok(()),
        }
    }

    /// Sends a command that blocks, and makes sure that it ran: Intel's runtime reports success for one that was
    /// cancelled by an earlier failure.
    #[inline(never)]
    pub(crate) fn send_confirmed(&self, command: impl FnOnce(Slot) -> Result<()>) -> Result<()> {
        self.send_for_event(|slot| command(Slot { blocking: sys::CL_TRUE, ..slot }))?.confirm()
    }

    /// Sends a command that blocks. It needs no event until the queue has waited for something that can fail.
    #[inline(always)]
    pub(crate) fn send_blocking(&self, command: impl FnOnce(Slot) -> Result<()>) -> Result<()> {
        if self.shared.has_waited.load(Ordering::Relaxed) {
            return self.send_confirmed(command);
        }
        let slot =
            Slot { queue: self.as_raw(), count: 0, waits: ptr::null(), event: ptr::null_mut(), blocking: sys::CL_TRUE };
        command(slot).map_err(|error| self.home().explain(error))
    }

    /// Sends a command, which must fill the slot's event if it succeeds.
    #[inline]
    pub(crate) fn send_for_event(&self, command: impl FnOnce(Slot) -> Result<()>) -> Result<Event> {
        let mut event = ptr::null_mut();
        self.send(|slot| command(Slot { event: &raw mut event, ..slot }))?;
        // SAFETY: the driver made this event for us.
        Ok(Event { handle: unsafe { Owned::adopt(event) }, origin: Origin::Queue(Arc::clone(&self.shared)) })
    }

    /// The same queue without a wait list.
    pub(crate) fn plain(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), after: Vec::new() }
    }

    #[inline]
    pub(crate) fn home(&self) -> &Context {
        &self.shared.context
    }

    pub(crate) fn target(&self) -> &Device {
        &self.shared.device
    }

    pub(crate) fn handle(&self) -> &Owned<sys::cl_command_queue> {
        &self.shared.handle
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.shared.in_order
    }
}

fn is_in_order(properties: CommandQueueProperties) -> bool {
    !properties.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE)
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Eq for Queue {}

impl RawHandle for Queue {
    type Raw = sys::cl_command_queue;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.shared.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        use info::get;
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        let (context, device) = (get(&handle, query::CL_QUEUE_CONTEXT)?, get(&handle, query::CL_QUEUE_DEVICE)?);
        let in_order = is_in_order(get(&handle, query::CL_QUEUE_PROPERTIES)?);
        let queue = Self::wrap(handle, context, device, in_order);
        queue.shared.has_waited.store(true, Ordering::Relaxed);
        Ok(queue)
    }
}
