//! Launching kernels.

use std::ffi::c_void;

use clforge_compiler::launch::{NdRange, max_work_group_size, suggested_local_size};
use clforge_compiler::signature::KernelSignature;
use clforge_generated::sys::clEnqueueNativeKernel_user_func;
use clforge_generated::{CommandType, Error};
use clforge_macros::entry_point;

use super::buffer::range_of;
use super::context::require_same;
use super::device_info::MAX_DIMENSIONS;
use super::enqueue::Events;
use super::ffi::{Array, Out};
use super::{Result, require};
use crate::core::command::DONE;
use crate::core::device::Device;
use crate::core::kernel::Kernel;
use crate::core::memory::Memory;
use crate::core::queue::{Queue, Weight};
use crate::core::storage::{ALIGNMENT, Storage};
use crate::object::Counted;

fn compiled_for<'a>(queue: &Queue, kernel: &'a Kernel) -> Result<&'a clforge_compiler::Kernel> {
    require_same(&queue.context, &kernel.program().context)?;
    kernel.compiled_for(&queue.device).ok_or(Error::INVALID_PROGRAM_EXECUTABLE)
}

/// A null global size gives an empty range.
fn read_range(dimensions: u32, offset: Array<usize>, global: Array<usize>, local: Array<usize>) -> Result<NdRange> {
    require((1..=MAX_DIMENSIONS).contains(&(dimensions as usize)), Error::INVALID_WORK_DIMENSION)?;
    let read = |sizes: Array<usize>, unused: u64| {
        // SAFETY: each array has an entry for every dimension.
        let sizes = unsafe { sizes.get(dimensions as usize) }?;
        Some(std::array::from_fn(|axis| sizes.get(axis).map_or(unused, |&size| size as u64)))
    };
    let (offset, global) = (read(offset, 0).unwrap_or([0; 3]), read(global, 1).unwrap_or([0; 3]));
    let fits = (0..MAX_DIMENSIONS).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    require(fits, Error::INVALID_GLOBAL_OFFSET)?;
    Ok(NdRange { dimensions, offset, global, local: read(local, 1) })
}

fn check_local_size(signature: &KernelSignature, range: &NdRange) -> Result<()> {
    let Some(local) = range.local.or(signature.required_work_group_size) else { return Ok(()) };
    let invalid = Error::INVALID_WORK_GROUP_SIZE;
    require(signature.required_work_group_size.is_none_or(|required| required == local), invalid)?;
    require(local.iter().all(|&size| size <= signature.device.max_work_group_size()), Error::INVALID_WORK_ITEM_SIZE)?;
    require((1..=max_work_group_size(signature)).contains(&local.iter().product()), invalid)?;
    let divides = || (0..MAX_DIMENSIONS).all(|axis| range.global[axis].is_multiple_of(local[axis]));
    require(!signature.uniform_work_groups || divides(), invalid)
}

fn submit(
    queue: &Queue,
    command_type: CommandType,
    kernel: &Kernel,
    range: &NdRange,
    mut events: Events,
) -> Result<()> {
    let compiled = compiled_for(queue, kernel)?;
    if range.global.contains(&0) {
        require(kernel.is_fully_bound(), Error::INVALID_KERNEL_ARGS)?;
        return events.mark(queue, command_type, ());
    }
    range.global.into_iter().try_fold(1, u64::checked_mul).ok_or(Error::INVALID_GLOBAL_WORK_SIZE)?;
    check_local_size(compiled.signature(), range)?;
    let (weight, work) = kernel.launch(compiled, queue, range, &mut events.uses)?;
    events.submit(queue, command_type, weight, work)
}

#[entry_point(clEnqueueNDRangeKernel)]
fn launch(
    queue: &Queue,
    kernel: &Kernel,
    dimensions: u32,
    offset: Array<usize>,
    global: Array<usize>,
    local: Array<usize>,
    events: Events,
) -> Result<()> {
    submit(queue, CommandType::NDRANGE_KERNEL, kernel, &read_range(dimensions, offset, global, local)?, events)
}

#[entry_point(clEnqueueTask)]
fn task(queue: &Queue, kernel: &Kernel, events: Events) -> Result<()> {
    let one = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    submit(queue, CommandType::TASK, kernel, &one, events)
}

#[entry_point(clGetKernelSuggestedLocalWorkSize)]
fn suggest(
    queue: &Queue,
    kernel: &Kernel,
    dimensions: u32,
    offset: Array<usize>,
    global: Array<usize>,
    suggestion: Out<usize>,
) -> Result<()> {
    let signature = compiled_for(queue, kernel)?.signature();
    require(kernel.is_fully_bound(), Error::INVALID_KERNEL_ARGS)?;
    let range = read_range(dimensions, offset, global, Array::new(std::ptr::null_mut()))?;
    require(!range.global.contains(&0), Error::INVALID_GLOBAL_WORK_SIZE)?;
    require(suggestion.is_wanted(), Error::INVALID_VALUE)?;
    for (axis, size) in suggested_local_size(signature, range.global).into_iter().enumerate().take(dimensions as usize)
    {
        // SAFETY: the array has an entry for every dimension.
        unsafe { suggestion.set_at(axis, size as usize) };
    }
    Ok(())
}

#[entry_point(clEnqueueNativeKernel)]
fn launch_native(
    queue: &Queue,
    function: clEnqueueNativeKernel_user_func,
    arguments: *mut c_void,
    size: usize,
    buffers: Vec<&Memory>,
    places: *mut *const c_void,
    events: Events,
) -> Result<()> {
    let function = function.ok_or(Error::INVALID_VALUE)?;
    // SAFETY: the host has given the size, and a place for every buffer.
    let (given, places) =
        unsafe { (Array::new(arguments.cast::<u8>()).exactly(size)?, Array::new(places).exactly(buffers.len())?) };
    let storage = Storage::new(size, ALIGNMENT).ok_or(Error::OUT_OF_HOST_MEMORY)?;
    // SAFETY: the storage is new, and this large.
    let copy = unsafe { std::slice::from_raw_parts_mut(storage.address() as *mut u8, size) };
    copy.copy_from_slice(given);
    for (buffer, &place) in buffers.iter().zip(places) {
        let address = range_of(queue, buffer, 0, 0)?.start.to_ne_bytes();
        let from_place = copy.get_mut((place as usize).wrapping_sub(arguments as usize)..);
        *from_place.and_then(|bytes| bytes.first_chunk_mut()).ok_or(Error::INVALID_VALUE)? = address;
    }
    let buffers: Vec<_> = buffers.into_iter().map(Memory::share).collect();
    events.submit(queue, CommandType::NATIVE_KERNEL, Weight::Large, move |_: &Device| {
        let arguments = if size == 0 { 0 } else { storage.address() };
        // SAFETY: the host has given us this function to call so.
        unsafe { function(arguments as *mut c_void) };
        buffers.iter().for_each(|buffer| clforge_compiler::marks::written(buffer.address, buffer.size));
        drop(buffers);
        DONE
    })
}
