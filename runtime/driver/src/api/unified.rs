//! `cl_intel_unified_shared_memory`. Its three kinds of allocation are all the host's ordinary memory here, and differ
//! only in what their queries say.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use clforge_generated::UnifiedSharedMemoryTypeIntel as Placement;
use clforge_generated::sys::{CL_MEM_ALLOC_FLAGS_INTEL, cl_mem_advice_intel, cl_mem_properties_intel};
use clforge_generated::{CommandType, Error, MemInfoIntel, MemMigrationFlags};
use clforge_generated::{DeviceUnifiedSharedMemoryCapabilitiesIntel as Capabilities, MemAllocFlagsIntel as Flags};
use clforge_macros::{answer, entry_point};

use super::enqueue::Events;
use super::ffi::{Address, Answer, Array, HostPointer, Properties, Query, handle_or_null};
use super::{Result, memory, require, svm};
use crate::core::context::Context;
use crate::core::device::Device;
use crate::core::queue::Queue;
use crate::core::shared::{Kind, Shared, Unified};
use crate::core::storage::{self, ALIGNMENT};
use crate::object::Counted;

/// Those of every kind of allocation, the system allocator's included.
pub const CAPABILITIES: Capabilities = Capabilities::ACCESS_INTEL
    .union(Capabilities::ATOMIC_ACCESS_INTEL)
    .union(Capabilities::CONCURRENT_ACCESS_INTEL)
    .union(Capabilities::CONCURRENT_ATOMIC_ACCESS_INTEL);

type List<'a> = Properties<'a, cl_mem_properties_intel>;

#[entry_point(clHostMemAllocINTEL)]
fn allocate_on_host(context: &Context, properties: List, size: usize, alignment: u32) -> Result<Address> {
    allocate(context, Placement::MEM_TYPE_HOST_INTEL, None, properties, size, alignment)
}

#[entry_point(clDeviceMemAllocINTEL)]
fn allocate_on_device(
    context: &Context,
    device: &Device,
    properties: List,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    allocate(context, Placement::MEM_TYPE_DEVICE_INTEL, Some(device), properties, size, alignment)
}

#[entry_point(clSharedMemAllocINTEL)]
fn allocate_shared(
    context: &Context,
    device: Option<&Device>,
    properties: List,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    allocate(context, Placement::MEM_TYPE_SHARED_INTEL, device, properties, size, alignment)
}

fn allocate(
    context: &Context,
    placement: Placement,
    device: Option<&Device>,
    properties: List,
    size: usize,
    alignment: u32,
) -> Result<Address> {
    require(device.is_none_or(|device| device.lineage().any(|device| context.has(device))), Error::INVALID_DEVICE)?;
    // Every allocation is aligned for the largest type, which is the most that may be asked.
    require(alignment == 0 || alignment.is_power_of_two() && alignment as usize <= ALIGNMENT, Error::INVALID_VALUE)?;
    let [flags] = properties.values([CL_MEM_ALLOC_FLAGS_INTEL], Error::INVALID_PROPERTY)?;
    let flags = Flags(flags.unwrap_or(0));
    // Only a shared allocation may say where it starts out, and it may name one place.
    let initial = flags & !Flags::WRITE_COMBINED_INTEL;
    let is_one_place = [Flags::INITIAL_PLACEMENT_DEVICE_INTEL, Flags::INITIAL_PLACEMENT_HOST_INTEL].contains(&initial);
    require(
        initial.is_empty() || is_one_place && placement == Placement::MEM_TYPE_SHARED_INTEL,
        Error::INVALID_PROPERTY,
    )?;
    require(storage::is_allowed(size), Error::INVALID_BUFFER_SIZE)?;
    let storage = context.spares.take(size, ALIGNMENT).ok_or(Error::OUT_OF_HOST_MEMORY)?;
    let kind = Kind::Unified(Unified { placement, device: device.map(Device::share), flags });
    Ok(Address(context.shared.add(storage, true, kind).start))
}

/// `None` for a null pointer, which may be freed to no effect.
fn remove(context: &Context, pointer: *mut c_void) -> Result<Option<Arc<Shared>>> {
    let removed = || context.shared.remove(pointer as usize, |shared| shared.unified().is_some());
    (!pointer.is_null()).then(|| removed().ok_or(Error::INVALID_VALUE)).transpose()
}

#[entry_point(clMemFreeINTEL)]
fn free(context: &Context, pointer: *mut c_void) -> Result<()> {
    remove(context, pointer).map(drop)
}

#[entry_point(clMemBlockingFreeINTEL)]
fn free_after_use(context: &Context, pointer: *mut c_void) -> Result<()> {
    if let Some(shared) = remove(context, pointer)? {
        context.shared.free_after_use(shared);
    }
    Ok(())
}

#[entry_point(clGetMemAllocInfoINTEL)]
fn info(context: &Context, pointer: *const c_void, query: Query<MemInfoIntel>) -> Result<Answer> {
    const UNKNOWN: &Unified =
        &Unified { placement: Placement::MEM_TYPE_UNKNOWN_INTEL, device: None, flags: Flags::empty() };
    let found = context.shared.find(pointer as usize);
    let (start, size, unified) =
        found.as_ref().and_then(|found| Some((found.start, found.size, found.unified()?))).unwrap_or((0, 0, UNKNOWN));
    answer!(query {
        CL_MEM_ALLOC_TYPE_INTEL => unified.placement,
        CL_MEM_ALLOC_BASE_PTR_INTEL => start as *mut c_void,
        CL_MEM_ALLOC_SIZE_INTEL => size,
        CL_MEM_ALLOC_DEVICE_INTEL => handle_or_null(unified.device.as_deref()),
        CL_MEM_ALLOC_FLAGS_INTEL => unified.flags,
    })
}

#[entry_point(clEnqueueMemcpyINTEL)]
fn copy(
    queue: &Queue,
    blocking: bool,
    to: HostPointer<*mut c_void>,
    from: HostPointer<*const c_void>,
    size: usize,
    events: Events,
) -> Result<()> {
    svm::copy_as(queue, CommandType::MEMCPY_INTEL, to, from, size, events.blocking(blocking))
}

#[entry_point(clEnqueueMemFillINTEL)]
fn fill(
    queue: &Queue,
    to: HostPointer<*mut c_void>,
    pattern: Array<c_void>,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    svm::fill_as(queue, CommandType::MEMFILL_INTEL, to, pattern, pattern_size, size, events)
}

/// From a draft of the extension, and still in its header. Like `memset`, it takes the value's lowest byte.
#[entry_point(clEnqueueMemsetINTEL)]
fn set(queue: &Queue, to: HostPointer<*mut c_void>, value: i32, size: usize, events: Events) -> Result<()> {
    fill(queue, to, Array::new(ptr::from_mut(&mut (value as u8)).cast()), 1, size, events)
}

#[entry_point(clEnqueueMigrateMemINTEL)]
fn migrate(queue: &Queue, _: *const c_void, _size: usize, flags: MemMigrationFlags, events: Events) -> Result<()> {
    memory::check_migration_flags(flags)?;
    events.mark(queue, CommandType::MIGRATEMEM_INTEL, ())
}

/// Advice is a hint, and memory that never moves has no use for any.
#[entry_point(clEnqueueMemAdviseINTEL)]
fn advise(queue: &Queue, _: *const c_void, _size: usize, _: cl_mem_advice_intel, events: Events) -> Result<()> {
    events.mark(queue, CommandType::MEMADVISE_INTEL, ())
}
