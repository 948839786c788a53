//! Events.

use std::ffi::c_void;
use std::sync::Arc;

use clforge_generated::sys::{cl_event, cl_int};
use clforge_generated::{CommandExecutionStatus as Status, Error, EventInfo, ProfilingInfo};
use clforge_macros::{answer, entry_point};

use super::context::require_same;
use super::ffi::{Answer, Callback, Handled, Query, Released, handle_or_null, release, retain};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::event::Event;
use crate::object::{Counted, Object};

#[entry_point(clCreateUserEvent)]
fn create(context: &Context) -> Result<Arc<Event>> {
    Ok(Event::user(context))
}

#[entry_point(clSetUserEventStatus)]
fn set_status(event: &Event, status: Status) -> Result<()> {
    require(event.queue().is_none(), Error::INVALID_EVENT)?;
    require(status.0 <= Status::COMPLETE.0, Error::INVALID_VALUE)?;
    // A waiter or a callback may release the event as soon as it has ended.
    event.share().set(Error::check(status.0))
}

#[entry_point(clWaitForEvents)]
fn wait(events: Vec<&Event>) -> Result<()> {
    let first = events.first().ok_or(Error::INVALID_VALUE)?;
    events.iter().try_for_each(|event| require_same(first.context(), event.context()))?;
    // Callbacks run during the wait, and may release their events.
    let events: Vec<Arc<Event>> = events.into_iter().map(Event::share).collect();
    events.iter().try_for_each(|event| event.wait())?;
    // Every event is asked, since this one error stands for all that they would report.
    let reported = events.iter().map(|event| event.report()).fold(Ok(()), Result::and);
    require(events.iter().all(|event| event.has_succeeded()), Error::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
    reported
}

#[entry_point(clSetEventCallback)]
fn set_callback(
    event: &Event,
    trigger: Status,
    Callback { function, data }: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
) -> Result<()> {
    require([Status::SUBMITTED, Status::RUNNING, Status::COMPLETE].contains(&trigger), Error::INVALID_VALUE)?;
    // SAFETY: the host has given us this function to call so.
    let call = move |event: &Event, status: Status| unsafe { function(event.handle(), status.0, data.pointer()) };
    // The callback may release the event on another thread before this call has returned.
    event.share().on_status(trigger, call);
    Ok(())
}

#[entry_point(clRetainEvent)]
fn retain_event(event: &Event) -> Result<()> {
    retain(event)
}

#[entry_point(clReleaseEvent)]
fn release_event(event: &Event) -> Result<Released<Event>> {
    release(event)
}

#[entry_point(clGetEventInfo)]
fn info(event: &Event, query: Query<EventInfo>) -> Result<Answer> {
    answer!(query {
        CL_EVENT_COMMAND_QUEUE => handle_or_null(event.queue()),
        CL_EVENT_CONTEXT => event.context().handle(),
        CL_EVENT_COMMAND_TYPE => event.command_type,
        CL_EVENT_COMMAND_EXECUTION_STATUS => event.poll(),
        CL_EVENT_REFERENCE_COUNT => event.header().references(),
    })
}

#[entry_point(clGetEventProfilingInfo)]
fn profiling_info(event: &Event, query: Query<ProfilingInfo>) -> Result<Answer> {
    let times = event.times().ok_or(Error::PROFILING_INFO_NOT_AVAILABLE)?;
    answer!(query {
        CL_PROFILING_COMMAND_QUEUED => times.queued,
        // Some hosts time a kernel from its submission if its start looks late, and would then count the wait for its code.
        CL_PROFILING_COMMAND_SUBMIT | CL_PROFILING_COMMAND_START => times.started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => times.ended,
    })
}
