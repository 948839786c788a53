//! Buffers, and the commands on them.

use std::ffi::c_void;
use std::sync::Arc;

use clforge_generated::sys::{cl_buffer_region, cl_mem_properties};
use clforge_generated::{BufferCreateType, CommandType, Error, MapFlags, MemFlags};
use clforge_macros::entry_point;

use super::context::require_same;
use super::enqueue::Events;
use super::ffi::{Address, Array, HostPointer, Properties, Triple};
use super::memory::{self, require_host_can_read, require_host_can_write};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::memory::{Backing, Memory};
use crate::core::queue::Queue;
use crate::core::region::Region;
use crate::core::shared::Kind;
use crate::core::storage::{self, ALIGNMENT};
use crate::core::transfer::{MAX_PATTERN, Pattern};
use crate::object::{Counted, Object};

#[entry_point(clCreateBuffer)]
fn create(context: &Context, flags: MemFlags, size: usize, host: *mut c_void) -> Result<Arc<Memory>> {
    create_with(context, Properties(&[]), flags, size, host)
}

#[entry_point(clCreateBufferWithProperties)]
fn create_with(
    context: &Context,
    properties: Properties<cl_mem_properties>,
    flags: MemFlags,
    size: usize,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    let has_address = memory::has_device_address(&properties)?;
    memory::check_flags(flags)?;
    require(storage::is_allowed(size), Error::INVALID_BUFFER_SIZE)?;
    memory::check_host_pointer(flags, host)?;
    let shared = context.shared.find(host as usize);
    require(shared.is_none_or(|shared| size <= shared.bytes_from(host as usize)), Error::INVALID_BUFFER_SIZE)?;
    let backing = match memory::place(context, flags, Region::linear(host as usize, size))? {
        // The host's memory is not listed, as it may overlap another buffer's. Pointers into it count as unknown.
        Backing::Owned(storage) if has_address => {
            Backing::Addressed(context.shared.add(storage, !flags.contains(MemFlags::READ_ONLY), Kind::Buffer))
        }
        Backing::Owned(storage) if !flags.contains(MemFlags::COPY_HOST_PTR) => {
            clforge_compiler::marks::allocated(storage.address(), size);
            Backing::Owned(storage)
        }
        backing => backing,
    };
    Ok(Memory::new(context, flags, properties.0.to_vec(), backing, size, None))
}

#[entry_point(clCreateSubBuffer)]
fn create_sub_buffer(
    parent: &Memory,
    flags: MemFlags,
    create_type: BufferCreateType,
    info: Array<c_void>,
) -> Result<Arc<Memory>> {
    require(parent.image.is_none() && parent.parent().is_none(), Error::INVALID_MEM_OBJECT)?;
    let flags = memory::inherit_flags(flags, parent)?;
    require(create_type == BufferCreateType::REGION, Error::INVALID_VALUE)?;
    // SAFETY: this type of sub-buffer is described by a region.
    let cl_buffer_region { origin, size } = unsafe { info.read() }.ok_or(Error::INVALID_VALUE)?;
    require(origin.checked_add(size).is_some_and(|end| end <= parent.size), Error::INVALID_VALUE)?;
    require(size > 0, Error::INVALID_BUFFER_SIZE)?;
    require(origin.is_multiple_of(ALIGNMENT), Error::MISALIGNED_SUB_BUFFER_OFFSET)?;
    let backing = Backing::Parent { parent: parent.share(), offset: origin };
    Ok(Memory::new(&parent.context, flags, Vec::new(), backing, size, None))
}

#[inline]
fn check_buffer(queue: &Queue, buffer: &Memory) -> Result<()> {
    require(buffer.image.is_none(), Error::INVALID_MEM_OBJECT)?;
    require_same(&queue.context, &buffer.context)
}

/// The addresses of a range of `buffer`, for a command on `queue`.
#[inline]
pub fn range_of(queue: &Queue, buffer: &Memory, offset: usize, size: usize) -> Result<Region> {
    check_buffer(queue, buffer)?;
    require(offset.checked_add(size).is_some_and(|end| end <= buffer.size), Error::INVALID_VALUE)?;
    Ok(Region::linear(buffer.address + offset, size))
}

/// The offsets of a box. A pitch of 0 means no gaps.
fn rectangle(origin: Triple, extent: Triple, (row_pitch, slice_pitch): (usize, usize)) -> Result<Region> {
    require(!extent.contains(&0), Error::INVALID_VALUE)?;
    let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
    let least = row_pitch.checked_mul(extent[1]).ok_or(Error::INVALID_VALUE)?;
    let slice_pitch = if slice_pitch == 0 { least } else { slice_pitch };
    let valid = row_pitch >= extent[0] && slice_pitch >= least && slice_pitch.is_multiple_of(row_pitch);
    require(valid, Error::INVALID_VALUE)?;
    Region::new(origin, extent, row_pitch, slice_pitch).ok_or(Error::INVALID_VALUE)
}

fn rectangle_of(
    queue: &Queue,
    buffer: &Memory,
    origin: Triple,
    extent: Triple,
    pitches: (usize, usize),
) -> Result<Region> {
    check_buffer(queue, buffer)?;
    buffer.locate(rectangle(origin, extent, pitches)?).ok_or(Error::INVALID_VALUE)
}

/// A pattern to fill `size` bytes at `start` with.
pub fn pattern_for(pattern: Array<c_void>, pattern_size: usize, start: usize, size: usize) -> Result<Pattern> {
    require(pattern_size <= MAX_PATTERN, Error::INVALID_VALUE)?;
    // SAFETY: the host has given the pattern's size.
    let pattern = unsafe { pattern.bytes().get(pattern_size) }.and_then(Pattern::new).ok_or(Error::INVALID_VALUE)?;
    require((start | size).is_multiple_of(pattern_size), Error::INVALID_VALUE)?;
    Ok(pattern)
}

#[entry_point(clEnqueueReadBuffer)]
fn read(
    queue: &Queue,
    buffer: &Memory,
    blocking: bool,
    offset: usize,
    size: usize,
    host: HostPointer<*mut c_void>,
    events: Events,
) -> Result<()> {
    let regions = (range_of(queue, buffer, offset, size)?, Region::linear(host.address(), size));
    require_host_can_read(buffer)?;
    // SAFETY: one region lies in the buffer, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::READ_BUFFER, regions, buffer.share()) }
}

#[entry_point(clEnqueueWriteBuffer)]
fn write(
    queue: &Queue,
    buffer: &Memory,
    blocking: bool,
    offset: usize,
    size: usize,
    host: HostPointer<*const c_void>,
    events: Events,
) -> Result<()> {
    let regions = (Region::linear(host.address(), size), range_of(queue, buffer, offset, size)?);
    require_host_can_write(buffer)?;
    // SAFETY: one region lies in the buffer, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::WRITE_BUFFER, regions, buffer.share()) }
}

#[entry_point(clEnqueueReadBufferRect)]
fn read_rectangle(
    queue: &Queue,
    buffer: &Memory,
    blocking: bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    pitches: (usize, usize),
    host_pitches: (usize, usize),
    host: HostPointer<*mut c_void>,
    events: Events,
) -> Result<()> {
    let from = rectangle_of(queue, buffer, origin, extent, pitches)?;
    let to = rectangle(host_origin, extent, host_pitches)?.at(host.address());
    require_host_can_read(buffer)?;
    // SAFETY: one region lies in the buffer, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::READ_BUFFER_RECT, (from, to), buffer.share()) }
}

#[entry_point(clEnqueueWriteBufferRect)]
fn write_rectangle(
    queue: &Queue,
    buffer: &Memory,
    blocking: bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    pitches: (usize, usize),
    host_pitches: (usize, usize),
    host: HostPointer<*const c_void>,
    events: Events,
) -> Result<()> {
    let to = rectangle_of(queue, buffer, origin, extent, pitches)?;
    let from = rectangle(host_origin, extent, host_pitches)?.at(host.address());
    require_host_can_write(buffer)?;
    // SAFETY: one region lies in the buffer, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::WRITE_BUFFER_RECT, (from, to), buffer.share()) }
}

/// Copies between regions of one extent, which lie in the objects beside them.
pub fn copy_between(
    queue: &Queue,
    command_type: CommandType,
    (source, from): (&Memory, Region),
    (target, to): (&Memory, Region),
    events: Events,
) -> Result<()> {
    require(!from.overlaps(&to), Error::MEM_COPY_OVERLAP)?;
    // SAFETY: the regions lie in the two objects, and do not overlap.
    unsafe { events.copy(queue, command_type, (from, to), (source.share(), target.share())) }
}

#[entry_point(clEnqueueCopyBuffer)]
fn copy(
    queue: &Queue,
    source: &Memory,
    target: &Memory,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let (from, to) = (range_of(queue, source, source_offset, size)?, range_of(queue, target, target_offset, size)?);
    copy_between(queue, CommandType::COPY_BUFFER, (source, from), (target, to), events)
}

#[entry_point(clEnqueueCopyBufferRect)]
fn copy_rectangle(
    queue: &Queue,
    source: &Memory,
    target: &Memory,
    source_origin: Triple,
    target_origin: Triple,
    extent: Triple,
    source_pitches: (usize, usize),
    target_pitches: (usize, usize),
    events: Events,
) -> Result<()> {
    let from = rectangle_of(queue, source, source_origin, extent, source_pitches)?;
    let to = rectangle_of(queue, target, target_origin, extent, target_pitches)?;
    let same_pitches = from.row_pitch == to.row_pitch && from.slice_pitch == to.slice_pitch;
    require(same_pitches || !source.is(target), Error::INVALID_VALUE)?;
    copy_between(queue, CommandType::COPY_BUFFER_RECT, (source, from), (target, to), events)
}

#[entry_point(clEnqueueFillBuffer)]
fn fill(
    queue: &Queue,
    buffer: &Memory,
    pattern: Array<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    let filling = (range_of(queue, buffer, offset, size)?, pattern_for(pattern, pattern_size, offset, size)?);
    // SAFETY: the region lies in the buffer, and the pattern fits it.
    unsafe { events.fill(queue, CommandType::FILL_BUFFER, filling, buffer.share()) }
}

#[entry_point(clEnqueueMapBuffer)]
fn map(
    queue: &Queue,
    buffer: &Memory,
    blocking: bool,
    flags: MapFlags,
    offset: usize,
    size: usize,
    events: Events,
) -> Result<Address> {
    let region = range_of(queue, buffer, offset, size)?;
    require(size > 0, Error::INVALID_VALUE)?;
    memory::map(queue, CommandType::MAP_BUFFER, (buffer, region), flags, events.blocking(blocking))
}
