//! Decides which commands need an event, though the caller asked for none.
//!
//! Ordering by memory needs each command's event, and an event costs as much as a small launch. But while a context has
//! one in-order queue that waits for nothing, that queue orders everything by itself, so its commands go without. When
//! this ends, one marker stands for all the commands so far, and the queue *tracks*: each later command has an event.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::Slot;
use crate::handle::Owned;
use crate::{Context, Device, Result, lock, sys};

/// How many failures a queue remembers having reported.
const KEPT_FAILURES: usize = 64;

/// What the clones of a queue, and its events, share.
#[derive(Debug)]
pub(crate) struct Shared {
    pub handle: Owned<sys::cl_command_queue>,
    pub context: Context,
    pub device: Device,
    pub in_order: bool,
    is_tracking: AtomicBool,
    /// The marker after the last command that has no event.
    baseline: Mutex<Option<Owned<sys::cl_event>>>,
    /// Whether a command has had a wait list. From then on, commands can be cancelled.
    has_waited: AtomicBool,
    reported: Mutex<Vec<Owned<sys::cl_event>>>,
}

/// The queues that the user has made in one context.
#[derive(Default)]
pub(crate) struct Queues(Mutex<Vec<Weak<Shared>>>);

impl Queues {
    pub fn add(&self, queue: &Arc<Shared>) -> Result<()> {
        let mut queues = lock(&self.0);
        queues.retain(|queue| queue.strong_count() > 0);
        // Only the oldest can have been alone.
        let oldest = queues.iter().find_map(Weak::upgrade);
        queue.is_tracking.store(oldest.is_some() || !queue.in_order, Ordering::SeqCst);
        queues.push(Arc::downgrade(queue));
        drop(queues);
        oldest.map_or(Ok(()), |oldest| oldest.begin_tracking())
    }

    pub fn find(&self, raw: sys::cl_command_queue) -> Option<Arc<Shared>> {
        let queues: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        queues.into_iter().find(|queue| queue.handle.get() == raw)
    }
}

impl Shared {
    /// The queue tracks, unless [`Queues::add`] finds it alone.
    pub fn new(handle: Owned<sys::cl_command_queue>, context: Context, device: Device, in_order: bool) -> Arc<Self> {
        let (baseline, has_waited, reported) = Default::default();
        Arc::new(Self { handle, context, device, in_order, is_tracking: true.into(), baseline, has_waited, reported })
    }

    #[inline]
    pub fn is_tracking(&self) -> bool {
        self.is_tracking.load(Ordering::SeqCst)
    }

    #[inline]
    pub fn has_waited(&self) -> bool {
        self.has_waited.load(Ordering::Relaxed)
    }

    /// Whether a new command here follows those of `earlier` with no wait list, and none of them can be cancelled.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.handle == earlier.handle && self.in_order && !self.has_waited()
    }

    /// To be called before a command with a wait list is sent, so that the baseline cannot be held up by it.
    pub fn begin_waiting(&self) -> Result<()> {
        if !self.has_waited() {
            self.begin_tracking()?;
            self.has_waited.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn begin_tracking(&self) -> Result<()> {
        let mut baseline = lock(&self.baseline);
        if !self.is_tracking.swap(true, Ordering::SeqCst) {
            *baseline = Some(self.marker()?);
        }
        Ok(())
    }

    /// An event that follows every command that was sent without one.
    pub fn baseline(&self) -> Result<Owned<sys::cl_event>> {
        lock(&self.baseline).clone().map_or_else(|| self.marker(), Ok)
    }

    pub fn marker(&self) -> Result<Owned<sys::cl_event>> {
        Slot::bare(self.handle.get()).for_event(Slot::nothing)
    }

    /// Notes that the user has been told of this command's failure.
    pub fn note_reported(&self, event: &Owned<sys::cl_event>) {
        let mut reported = lock(&self.reported);
        if reported.len() == KEPT_FAILURES {
            reported.remove(0);
        }
        reported.push(event.clone());
    }

    pub fn has_reported(&self, event: &Owned<sys::cl_event>) -> bool {
        lock(&self.reported).contains(event)
    }
}
