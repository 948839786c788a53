//! Command-queues.

use std::ptr;
use std::sync::Arc;

use clforge_generated::sys::{self, cl_command_queue_properties, cl_queue_properties};
use clforge_generated::{CommandQueueInfo, CommandQueueProperties as Flags, Error};
use clforge_macros::{answer, entry_point};

use super::ffi::{Answer, Handled, Out, Properties, Query, Released, release, retain};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::device::Device;
use crate::core::queue::Queue;
use crate::object::Object;

pub const HOST_QUEUE_PROPERTIES: Flags = Flags::OUT_OF_ORDER_EXEC_MODE_ENABLE.union(Flags::PROFILING_ENABLE);

fn check_flags(flags: Flags) -> Result<()> {
    let known = HOST_QUEUE_PROPERTIES | Flags::ON_DEVICE | Flags::ON_DEVICE_DEFAULT;
    require(known.contains(flags), Error::INVALID_VALUE)?;
    require(HOST_QUEUE_PROPERTIES.contains(flags) || flags.contains(Flags::ON_DEVICE), Error::INVALID_VALUE)?;
    require(HOST_QUEUE_PROPERTIES.contains(flags), Error::INVALID_QUEUE_PROPERTIES)
}

fn new_queue(context: &Context, device: &Device, flags: Flags, list: &[cl_queue_properties]) -> Result<Arc<Queue>> {
    require(context.has(device), Error::INVALID_DEVICE)?;
    check_flags(flags)?;
    Ok(Queue::new(context, device, flags, list.to_vec()))
}

#[entry_point(clCreateCommandQueue)]
fn create(context: &Context, device: &Device, flags: Flags) -> Result<Arc<Queue>> {
    new_queue(context, device, flags, &[])
}

#[entry_point(clCreateCommandQueueWithProperties)]
fn create_with(context: &Context, device: &Device, properties: Properties<cl_queue_properties>) -> Result<Arc<Queue>> {
    let names = [sys::CL_QUEUE_PROPERTIES.into(), sys::CL_QUEUE_SIZE.into()];
    let [flags, size] = properties.values(names, Error::INVALID_VALUE)?;
    let flags = Flags(flags.unwrap_or(0));
    require(size.is_none() || flags.contains(Flags::ON_DEVICE), Error::INVALID_VALUE)?;
    new_queue(context, device, flags, properties.0)
}

#[entry_point(clSetCommandQueueProperty)]
fn set_property(queue: &Queue, flags: Flags, enable: bool, old: Out<cl_command_queue_properties>) -> Result<()> {
    check_flags(flags)?;
    let before = queue.properties();
    old.set(before.0);
    queue.set_properties(if enable { before | flags } else { before & !flags })
}

#[entry_point(clRetainCommandQueue)]
fn retain_queue(queue: &Queue) -> Result<()> {
    retain(queue)
}

#[entry_point(clReleaseCommandQueue)]
fn release_queue(queue: &Queue) -> Result<Released<Queue>> {
    queue.flush();
    release(queue)
}

#[entry_point(clGetCommandQueueInfo)]
fn info(queue: &Queue, query: Query<CommandQueueInfo>) -> Result<Answer> {
    answer!(query {
        CL_QUEUE_CONTEXT => queue.context.handle(),
        CL_QUEUE_DEVICE => queue.device.handle(),
        CL_QUEUE_REFERENCE_COUNT => queue.header().references(),
        CL_QUEUE_PROPERTIES => queue.properties(),
        CL_QUEUE_PROPERTIES_ARRAY => queue.property_list,
        CL_QUEUE_DEVICE_DEFAULT => ptr::null_mut(),
        // Only queues on the device have a size.
        CL_QUEUE_SIZE => |_| Err(Error::INVALID_COMMAND_QUEUE),
    })
}

#[entry_point(clFlush)]
fn flush(queue: &Queue) -> Result<()> {
    queue.flush();
    Ok(())
}

#[entry_point(clFinish)]
fn finish(queue: &Queue) -> Result<()> {
    queue.finish()
}
