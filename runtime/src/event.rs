//! Events: waiting for commands by blocking, with a callback or with `.await`.

use std::ffi::c_void;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use crate::dispatch::{call, callback, create};
use crate::handle::{Owned, RawHandle};
use crate::{Context, Error, ErrorCode, Result, lock, query, sys};

/// The progress of one command. Dropping it neither waits nor cancels.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) handle: Owned<sys::cl_event>,
    pub(crate) origin: Origin,
}

/// Keeps alive the objects that an event's queries name, which OpenCL does not promise to do.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Queue(Arc<crate::queue::Shared>),
    Context(Context),
    Unknown,
}

type Callback = Box<dyn FnOnce(sys::cl_int) + Send>;

impl Event {
    /// Blocks until the command ends. A failed command gives its own code.
    #[inline]
    pub fn wait(&self) -> Result<()> {
        let waited = self.wait_in_driver();
        // NVIDIA's driver reports success for a user event that has failed.
        if waited.is_ok() && matches!(self.origin, Origin::Queue(_)) {
            return Ok(());
        }
        self.status().map_or(Ok(()), |status| self.outcome(status)).and(waited.map_err(|error| self.explain(error)))
    }

    /// Blocks until all the commands end, then gives the first failure.
    pub fn wait_all<'a>(events: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        events.into_iter().map(Self::wait).collect::<Vec<_>>().into_iter().collect()
    }

    /// Whether the command has ended, or its error if it failed.
    pub fn is_complete(&self) -> Result<bool> {
        self.flush()?;
        let status = self.status()?;
        self.outcome(status).map(|()| status == sys::CL_COMPLETE)
    }

    /// Calls `callback`, on any thread, when the command ends or fails.
    ///
    /// The callback must not block on other commands. A panic in it ends the callback and nothing else.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        // Releasing the last reference to a queue may block, which a callback must not.
        let event = Self { handle: self.handle.clone(), origin: Origin::Unknown };
        // PoCL tells callbacks that a failed command is complete.
        self.notify(Box::new(move |status| callback(event.outcome(status.min(event.status().unwrap_or(status))))))
    }

    /// How long the command ran on the device. Waits for it. The queue must [profile](crate::Queue::profiling).
    pub fn duration(&self) -> Result<Duration> {
        self.wait()?;
        let (start, end) = (self.info(query::CL_PROFILING_COMMAND_START)?, self.info(query::CL_PROFILING_COMMAND_END)?);
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }

    /// Waits, and asks for the status too, before memory that the command was to set is taken for set.
    pub(crate) fn confirm(&self) -> Result<()> {
        self.wait().and_then(|()| self.outcome(self.status()?))
    }

    /// `CL_COMPLETE`, a positive state on the way there, or a negative error.
    pub(crate) fn status(&self) -> Result<sys::cl_int> {
        const CANCELLED: sys::cl_int = sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let status = self.info(query::CL_EVENT_COMMAND_EXECUTION_STATUS)?.0;
        // Intel's runtime calls a cancelled command complete, and only a wait tells the truth.
        let is_doubtful = status == sys::CL_COMPLETE
            && matches!(&self.origin, Origin::Queue(queue) if queue.has_waited() && !queue.context.is_clforge());
        let is_cancelled =
            is_doubtful && self.wait_in_driver().is_err_and(|error| error.code() == Some(ErrorCode(CANCELLED)));
        Ok(if is_cancelled { CANCELLED } else { status })
    }

    /// If registering fails, `callback` is leaked, with all that it owns: the command may still be using that.
    pub(crate) fn notify(&self, callback: Callback) -> Result<()> {
        callback! {
            fn run(_: sys::cl_event, status: sys::cl_int, callback: *mut c_void) {
                // SAFETY: this is the box from below, and the driver calls us once.
                let callback = unsafe { Box::from_raw(callback.cast::<Callback>()) };
                callback(status);
            }
        }
        let callback = Box::into_raw(Box::new(callback)).cast();
        // SAFETY: the event is alive, and `run` may have the box on any thread.
        unsafe { call!(clSetEventCallback(self.as_raw(), sys::CL_COMPLETE, Some(run), callback)) }?;
        self.flush()
    }

    #[inline]
    fn wait_in_driver(&self) -> Result<()> {
        let raw = self.as_raw();
        // SAFETY: the list is one live event.
        unsafe { call!(on raw, clWaitForEvents(1, &raw const raw)) }
    }

    pub(crate) fn is_of(&self, queue: &Arc<crate::queue::Shared>) -> bool {
        matches!(&self.origin, Origin::Queue(own) if Arc::ptr_eq(own, queue))
    }

    /// A driver may hold a command back until its queue is flushed.
    pub(crate) fn flush(&self) -> Result<()> {
        let queue = match &self.origin {
            Origin::Queue(queue) => queue.handle.get(),
            _ => crate::info::handle(self, query::CL_EVENT_COMMAND_QUEUE)?,
        };
        // SAFETY: we keep the queue alive, or whoever wrapped this event promised to.
        if queue.is_null() { Ok(()) } else { unsafe { call!(clFlush(queue)) } }
    }

    /// The event's context, if this crate has it.
    pub(crate) fn home(&self) -> Option<Context> {
        match &self.origin {
            Origin::Queue(queue) => Some(queue.context.clone()),
            Origin::Context(context) => Some(context.clone()),
            Origin::Unknown => Context::known(crate::info::handle(self, query::CL_EVENT_CONTEXT).ok()?),
        }
    }

    fn outcome(&self, status: sys::cl_int) -> Result<()> {
        if status < 0 { Err(self.failure(status)) } else { Ok(()) }
    }

    #[cold]
    fn failure(&self, status: sys::cl_int) -> Error {
        if let Origin::Queue(queue) = &self.origin {
            queue.note_reported(&self.handle);
        }
        let command = self.info(query::CL_EVENT_COMMAND_TYPE).ok().and_then(|command| command.name());
        self.explain(Error::from_code(command.unwrap_or("a command"), ErrorCode(status)))
    }

    #[cold]
    fn explain(&self, error: Error) -> Error {
        match self.home() {
            Some(context) => context.explain(error),
            None => error,
        }
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Eq for Event {}

impl RawHandle for Event {
    type Raw = sys::cl_event;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { handle: unsafe { Owned::retain(raw) }, origin: Origin::Unknown })
    }
}

/// The end of a command, as a future for any executor.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture(Arc<Mutex<Progress>>);

#[derive(Debug, Default)]
struct Progress {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        let progress = Arc::<Mutex<Progress>>::default();
        let shared = Arc::clone(&progress);
        let registered = self.on_complete(move |outcome| {
            let mut progress = lock(&shared);
            progress.outcome = Some(outcome);
            let waker = progress.waker.take();
            drop(progress);
            if let Some(waker) = waker {
                waker.wake();
            }
        });
        if let Err(error) = registered {
            lock(&progress).outcome = Some(Err(error));
        }
        EventFuture(progress)
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        let mut progress = lock(&self.0);
        progress.waker = Some(context.waker().clone());
        progress.outcome.clone().map_or(Poll::Pending, Poll::Ready)
    }
}

/// An event that the host completes, to hold commands back.
///
/// Dropping it unfinished fails it, so that an early return or a panic leaves nobody waiting for ever.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    /// An event that is not yet complete.
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the context is alive, and the new event comes with one reference.
        let handle = unsafe { Owned::adopt(create!(clCreateUserEvent(context.as_raw()))?) };
        Ok(Self(Event { handle, origin: Origin::Context(context.clone()) }))
    }

    /// The event to wait for.
    pub fn event(&self) -> &Event {
        &self.0
    }

    /// Lets the commands that wait for it run.
    pub fn complete(self) -> Result<()> {
        self.set(sys::CL_COMPLETE)
    }

    /// Fails it, and with it the commands that wait for it. `code` must be negative.
    pub fn fail(self, code: ErrorCode) -> Result<()> {
        if code.0 >= 0 {
            return Err(Error::new("UserEvent::fail", ErrorCode::INVALID_VALUE, "an error's code is negative"));
        }
        self.set(code.0)
    }

    fn set(&self, status: sys::cl_int) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(clSetUserEventStatus(self.0.as_raw(), status)) }
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if self.0.status().is_ok_and(|status| status > sys::CL_COMPLETE) {
            let _ = self.set(sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    }
}
