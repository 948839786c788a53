//! Commands on images. Each is a copy or a fill of a box of bytes.

use std::ffi::c_void;

use clforge_generated::{CommandType, Error, MapFlags};
use clforge_macros::entry_point;

use super::buffer::{copy_between, range_of};
use super::context::require_same;
use super::enqueue::Events;
use super::ffi::{Address, Array, HostPointer, Out, Triple};
use super::memory::{self, require_host_can_read, require_host_can_write};
use super::{Result, require};
use crate::core::image::Image;
use crate::core::memory::Memory;
use crate::core::queue::Queue;
use crate::core::region::Region;
use crate::core::transfer::Pattern;
use crate::object::{Counted, Object};

fn image_of<'a>(queue: &Queue, memory: &'a Memory) -> Result<&'a Image> {
    let image = memory.image.as_ref().ok_or(Error::INVALID_MEM_OBJECT)?;
    require_same(&queue.context, &memory.context).map(|()| image)
}

/// The addresses of a box of pixels, for a command on `queue`.
fn box_of(queue: &Queue, memory: &Memory, origin: Triple, size: Triple) -> Result<Region> {
    Ok(image_of(queue, memory)?.region(origin, size).ok_or(Error::INVALID_VALUE)?.at(memory.address))
}

/// The host's side of a transfer of `pixels`. A pitch of 0 means no gaps.
fn host_box(
    image: &Image,
    pixels: &Region,
    address: usize,
    (row_pitch, slice_pitch): (usize, usize),
) -> Result<Region> {
    let pitch = |given: usize, least: Option<usize>| {
        least.filter(|&least| given == 0 || given >= least).map(|least| given.max(least)).ok_or(Error::INVALID_VALUE)
    };
    require(slice_pitch == 0 || image.image_type.has_slices(), Error::INVALID_VALUE)?;
    let row_pitch = pitch(row_pitch, Some(pixels.extent[0]))?;
    let slice_pitch = pitch(slice_pitch, row_pitch.checked_mul(pixels.extent[1]))?;
    Region::new([address, 0, 0], pixels.extent, row_pitch, slice_pitch).ok_or(Error::INVALID_VALUE)
}

/// The buffer's side of a copy between `pixels` of `image` and `buffer`.
fn buffer_box(queue: &Queue, buffer: &Memory, offset: usize, image: &Memory, pixels: &Region) -> Result<Region> {
    let is_view = image.parent().is_some_and(|(parent, _)| parent.is(buffer));
    let is_one_row = image_of(queue, image)?.image_type.dimensions == 1;
    require(!(is_view && is_one_row), Error::INVALID_MEM_OBJECT)?;
    Ok(Region::packed(range_of(queue, buffer, offset, pixels.bytes())?.start, pixels.extent))
}

#[entry_point(clEnqueueReadImage)]
fn read(
    queue: &Queue,
    image: &Memory,
    blocking: bool,
    origin: Triple,
    size: Triple,
    pitches: (usize, usize),
    host: HostPointer<*mut c_void>,
    events: Events,
) -> Result<()> {
    let from = box_of(queue, image, origin, size)?;
    let to = host_box(image_of(queue, image)?, &from, host.address(), pitches)?;
    require_host_can_read(image)?;
    // SAFETY: one region lies in the image, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::READ_IMAGE, (from, to), image.share()) }
}

#[entry_point(clEnqueueWriteImage)]
fn write(
    queue: &Queue,
    image: &Memory,
    blocking: bool,
    origin: Triple,
    size: Triple,
    pitches: (usize, usize),
    host: HostPointer<*const c_void>,
    events: Events,
) -> Result<()> {
    let to = box_of(queue, image, origin, size)?;
    let from = host_box(image_of(queue, image)?, &to, host.address(), pitches)?;
    require_host_can_write(image)?;
    // SAFETY: one region lies in the image, and the host has passed the other.
    unsafe { events.blocking(blocking).copy(queue, CommandType::WRITE_IMAGE, (from, to), image.share()) }
}

#[entry_point(clEnqueueCopyImage)]
fn copy(
    queue: &Queue,
    source: &Memory,
    target: &Memory,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    events: Events,
) -> Result<()> {
    require(image_of(queue, source)?.format == image_of(queue, target)?.format, Error::IMAGE_FORMAT_MISMATCH)?;
    let (from, to) = (box_of(queue, source, source_origin, size)?, box_of(queue, target, target_origin, size)?);
    copy_between(queue, CommandType::COPY_IMAGE, (source, from), (target, to), events)
}

#[entry_point(clEnqueueCopyImageToBuffer)]
fn copy_to_buffer(
    queue: &Queue,
    image: &Memory,
    buffer: &Memory,
    origin: Triple,
    size: Triple,
    offset: usize,
    events: Events,
) -> Result<()> {
    let from = box_of(queue, image, origin, size)?;
    let to = buffer_box(queue, buffer, offset, image, &from)?;
    copy_between(queue, CommandType::COPY_IMAGE_TO_BUFFER, (image, from), (buffer, to), events)
}

#[entry_point(clEnqueueCopyBufferToImage)]
fn copy_from_buffer(
    queue: &Queue,
    buffer: &Memory,
    image: &Memory,
    offset: usize,
    origin: Triple,
    size: Triple,
    events: Events,
) -> Result<()> {
    let to = box_of(queue, image, origin, size)?;
    let from = buffer_box(queue, buffer, offset, image, &to)?;
    copy_between(queue, CommandType::COPY_BUFFER_TO_IMAGE, (buffer, from), (image, to), events)
}

#[entry_point(clEnqueueFillImage)]
fn fill(
    queue: &Queue,
    image: &Memory,
    color: Array<c_void>,
    origin: Triple,
    size: Triple,
    events: Events,
) -> Result<()> {
    let (to, format) = (box_of(queue, image, origin, size)?, image_of(queue, image)?.format);
    // SAFETY: a colour is one value for a depth image, and four for any other.
    let color = unsafe { if format.is_depth() { color.read().map(|depth| [depth, 0, 0, 0]) } else { color.read() } };
    let pixel = format.encode(color.ok_or(Error::INVALID_VALUE)?);
    let pattern = Pattern::new(&pixel[..format.element_size()]).ok_or(Error::IMAGE_FORMAT_NOT_SUPPORTED)?;
    // SAFETY: the region is whole pixels of the image.
    unsafe { events.fill(queue, CommandType::FILL_IMAGE, (to, pattern), image.share()) }
}

#[entry_point(clEnqueueMapImage)]
fn map(
    queue: &Queue,
    image: &Memory,
    blocking: bool,
    flags: MapFlags,
    origin: Triple,
    size: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    events: Events,
) -> Result<Address> {
    let region = box_of(queue, image, origin, size)?;
    let has_slices = image_of(queue, image)?.image_type.has_slices();
    require(row_pitch.is_wanted() && (slice_pitch.is_wanted() || !has_slices), Error::INVALID_VALUE)?;
    row_pitch.set(region.row_pitch);
    slice_pitch.set(if has_slices { region.slice_pitch } else { 0 });
    memory::map(queue, CommandType::MAP_IMAGE, (image, region), flags, events.blocking(blocking))
}
