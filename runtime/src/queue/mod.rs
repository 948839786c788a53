//! Command queues and the order of their commands. The commands themselves are in `memory` and `kernel`.

mod send;
mod tracking;

use std::sync::Arc;

pub(crate) use send::{Slot, enqueue};
pub(crate) use tracking::{Queues, Shared};

use crate::dispatch::{call, create};
use crate::handle::{Owned, RawHandle};
use crate::memory::Access;
use crate::{CommandQueueProperties, Context, Device, Event, Result, info, query, sys};

/// Sends commands to one device. Clones refer to the same queue.
///
/// A command waits for the earlier commands that write the memory it uses, on any queue. If it writes, it waits for
/// those that read too.
#[derive(Clone, Debug)]
pub struct Queue {
    shared: Arc<Shared>,
    /// What every command sent through this value waits for.
    after: Vec<Event>,
}

const NO_MEMORY: &[Access<'_>; 0] = &[];

impl Queue {
    /// A queue that runs its commands in order.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        Self::with_properties(context, device, CommandQueueProperties(0))
    }

    /// An in-order queue whose events know their [duration](Event::duration).
    pub fn profiling(context: &Context, device: &Device) -> Result<Self> {
        Self::with_properties(context, device, CommandQueueProperties::PROFILING_ENABLE)
    }

    /// A queue with any properties. Out of order, commands are ordered only by the memory that they use, by
    /// [`after`](Self::after) and by [`barrier`](Self::barrier).
    pub fn with_properties(context: &Context, device: &Device, properties: CommandQueueProperties) -> Result<Self> {
        let queue = Self::unlisted(context, device, properties)?;
        context.queues().add(&queue.shared).map(|()| queue)
    }

    /// A queue for this crate's own commands, which leaves the user's only queue as fast as it was.
    pub(crate) fn unlisted(context: &Context, device: &Device, properties: CommandQueueProperties) -> Result<Self> {
        context.check_device("Queue::new", device)?;
        // SAFETY: the device is the context's, and the new queue comes with one reference.
        let handle =
            unsafe { Owned::adopt(create!(clCreateCommandQueue(context.as_raw(), device.as_raw(), properties.0))?) };
        Ok(Self::from_shared(Shared::new(handle, context.clone(), device.clone(), is_in_order(properties))))
    }

    pub(crate) fn from_shared(shared: Arc<Shared>) -> Self {
        Self { shared, after: Vec::new() }
    }

    /// The same queue, but each command sent through the result first waits for `events`.
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Self> {
        let mut queue = self.clone();
        for event in events {
            let context = event.home().map_or_else(|| event.context(), Ok)?;
            self.home().check_same("Queue::after", &context, "an event")?;
            self.shared.begin_waiting()?;
            if !event.is_of(&self.shared) {
                event.flush()?;
            }
            queue.after.push(event.clone());
        }
        Ok(queue)
    }

    /// An event that completes when all earlier commands have, or else the events given to [`after`](Self::after).
    pub fn marker(&self) -> Result<Event> {
        self.send_for_event("Queue::marker", NO_MEMORY, Slot::nothing)
    }

    /// A [`marker`](Self::marker) that also holds back all later commands.
    pub fn barrier(&self) -> Result<Event> {
        // SAFETY: the slot's parameters are the only ones.
        self.send_for_event("Queue::barrier", NO_MEMORY, |slot| unsafe {
            enqueue!(slot, clEnqueueBarrierWithWaitList())
        })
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

    #[inline]
    pub(crate) fn home(&self) -> &Context {
        &self.shared.context
    }

    pub(crate) fn target(&self) -> &Device {
        &self.shared.device
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.shared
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
        if let Some(known) = context.queues().find(raw) {
            return Ok(Self::from_shared(known));
        }
        let in_order = is_in_order(get(&handle, query::CL_QUEUE_PROPERTIES)?);
        let shared = Shared::new(handle, context, device, in_order);
        shared.context.queues().add(&shared)?;
        // Its maker may have given commands wait lists.
        shared.begin_waiting().map(|()| Self::from_shared(shared))
    }
}
