//! Shared virtual memory. Kernels run in the host's address space, so every pointer of the host's is shared already.

use std::ffi::c_void;

use clforge_generated::sys::{CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER, clEnqueueSVMFree_pfn_free_func};
use clforge_generated::{CommandType, DeviceSvmCapabilities, Error, MapFlags, MemFlags, MemMigrationFlags};
use clforge_macros::entry_point;

use super::buffer::pattern_for;
use super::device_info::svm_capabilities;
use super::enqueue::Events;
use super::ffi::{Array, Handled, HostPointer, UserData};
use super::{Result, memory, require};
use crate::core::command::DONE;
use crate::core::context::Context;
use crate::core::device::Device;
use crate::core::queue::{Queue, Weight};
use crate::core::region::Region;
use crate::core::shared::{Kind, Shared, Uses};
use crate::core::storage;
use crate::object::Counted;
use crate::os::PAGE;

#[entry_point(clSVMAlloc)]
fn allocate(context: &Context, flags: MemFlags, size: usize, alignment: u32) -> Result<*mut c_void> {
    let (fine, atomics) = (MemFlags(CL_MEM_SVM_FINE_GRAIN_BUFFER), MemFlags(CL_MEM_SVM_ATOMICS));
    require((memory::KERNEL_ACCESS | fine | atomics).contains(flags), Error::INVALID_VALUE)?;
    memory::check_flags(flags & memory::KERNEL_ACCESS)?;
    let may_have_atomics = flags.contains(fine) && svm_capabilities().contains(DeviceSvmCapabilities::ATOMICS);
    require(may_have_atomics || !flags.contains(atomics), Error::INVALID_VALUE)?;
    let alignment = alignment.max(1) as usize;
    require(storage::is_allowed(size) && alignment.is_power_of_two() && alignment <= PAGE, Error::INVALID_VALUE)?;
    let storage = context.spares.take(size, alignment).ok_or(Error::OUT_OF_HOST_MEMORY)?;
    Ok(context.shared.add(storage, !flags.contains(MemFlags::READ_ONLY), Kind::Virtual).start as *mut c_void)
}

#[entry_point(clSVMFree)]
fn free(context: &Context, pointer: *mut c_void) -> Result<()> {
    context.shared.remove(pointer as usize, Shared::is_virtual);
    Ok(())
}

#[entry_point(clEnqueueSVMFree)]
fn free_later(
    queue: &Queue,
    count: u32,
    pointers: *mut *mut c_void,
    function: clEnqueueSVMFree_pfn_free_func,
    data: UserData,
    events: Events,
) -> Result<()> {
    // SAFETY: the host has given the count.
    let mut addresses = unsafe { Array::new(pointers.cast::<usize>()).exactly(count as usize) }?.to_vec();
    let owner = queue.share();
    events.submit(queue, CommandType::SVM_FREE, Weight::Small, move |_: &Device| {
        match function {
            // SAFETY: the host has given us this function to call so.
            Some(function) => unsafe { function(owner.handle(), count, addresses.as_mut_ptr().cast(), data.pointer()) },
            None => addresses.iter().for_each(|&address| _ = owner.context.shared.remove(address, Shared::is_virtual)),
        }
        DONE
    })
}

/// `size` bytes at `address`, unless they run past the end of an allocation of ours. That one is added to `uses`.
fn range(queue: &Queue, address: usize, size: usize, uses: &mut Uses) -> Result<Region> {
    let room =
        uses.add(&queue.context.shared, address).map_or(usize::MAX - address, |shared| shared.bytes_from(address));
    require(size <= room, Error::INVALID_VALUE).map(|()| Region::linear(address, size))
}

#[entry_point(clEnqueueSVMMemcpy)]
fn copy(
    queue: &Queue,
    blocking: bool,
    to: HostPointer<*mut c_void>,
    from: HostPointer<*const c_void>,
    size: usize,
    events: Events,
) -> Result<()> {
    copy_as(queue, CommandType::SVM_MEMCPY, to, from, size, events.blocking(blocking))
}

pub fn copy_as(
    queue: &Queue,
    command_type: CommandType,
    to: HostPointer<*mut c_void>,
    from: HostPointer<*const c_void>,
    size: usize,
    mut events: Events,
) -> Result<()> {
    require(from.address().abs_diff(to.address()) >= size, Error::MEM_COPY_OVERLAP)?;
    let from = range(queue, from.address(), size, &mut events.uses)?;
    let to = range(queue, to.address(), size, &mut events.uses)?;
    // SAFETY: the host has passed both regions, and they do not overlap.
    unsafe { events.copy(queue, command_type, (from, to), ()) }
}

#[entry_point(clEnqueueSVMMemFill)]
fn fill(
    queue: &Queue,
    to: HostPointer<*mut c_void>,
    pattern: Array<c_void>,
    pattern_size: usize,
    size: usize,
    events: Events,
) -> Result<()> {
    fill_as(queue, CommandType::SVM_MEMFILL, to, pattern, pattern_size, size, events)
}

pub fn fill_as(
    queue: &Queue,
    command_type: CommandType,
    to: HostPointer<*mut c_void>,
    pattern: Array<c_void>,
    pattern_size: usize,
    size: usize,
    mut events: Events,
) -> Result<()> {
    let region = range(queue, to.address(), size, &mut events.uses)?;
    let pattern = pattern_for(pattern, pattern_size, to.address(), size)?;
    // SAFETY: the host has passed the region, and the pattern fits it.
    unsafe { events.fill(queue, command_type, (region, pattern), ()) }
}

#[entry_point(clEnqueueSVMMap)]
fn map(
    queue: &Queue,
    blocking: bool,
    flags: MapFlags,
    _: HostPointer<*mut c_void>,
    size: usize,
    events: Events,
) -> Result<()> {
    require(size > 0, Error::INVALID_VALUE)?;
    memory::check_map_flags(flags)?;
    events.blocking(blocking).mark(queue, CommandType::SVM_MAP, ())
}

#[entry_point(clEnqueueSVMUnmap)]
fn unmap(queue: &Queue, _: HostPointer<*mut c_void>, events: Events) -> Result<()> {
    events.mark(queue, CommandType::SVM_UNMAP, ())
}

#[entry_point(clEnqueueSVMMigrateMem)]
fn migrate(
    queue: &Queue,
    count: u32,
    pointers: *mut *const c_void,
    sizes: Array<usize>,
    flags: MemMigrationFlags,
    events: Events,
) -> Result<()> {
    require(count > 0, Error::INVALID_VALUE)?;
    memory::check_migration_flags(flags)?;
    // SAFETY: the host has given the count of both.
    let (pointers, sizes) = unsafe { (Array::new(pointers).exactly(count as usize)?, sizes.get(count as usize)) };
    for (&pointer, &size) in pointers.iter().zip(sizes.unwrap_or_default()) {
        let room = queue.context.shared.find(pointer as usize).map_or(0, |shared| shared.bytes_from(pointer as usize));
        require(size <= room, Error::INVALID_VALUE)?;
    }
    events.mark(queue, CommandType::SVM_MIGRATE_MEM, ())
}
