//! What buffers and images share: flags, queries, mapping and migration.

use std::ffi::c_void;
use std::ptr;

use clforge_generated::sys::{CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE, cl_mem, cl_mem_properties};
use clforge_generated::{CommandType, Error, MapFlags, MemFlags, MemInfo, MemMigrationFlags, MemObjectType};
use clforge_macros::{answer, entry_point};

use super::context::require_same;
use super::enqueue::Events;
use super::ffi::{Address, Answer, Callback, Handled, Properties, Query, Released, handle_or_null, release, retain};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::memory::{Backing, Memory};
use crate::core::queue::Queue;
use crate::core::region::Region;
use crate::core::storage::ALIGNMENT;
use crate::core::transfer;
use crate::object::{Counted, Object};

pub const KERNEL_ACCESS: MemFlags = MemFlags::READ_WRITE.union(MemFlags::READ_ONLY).union(MemFlags::WRITE_ONLY);
const HOST_ACCESS: MemFlags = MemFlags::HOST_READ_ONLY.union(MemFlags::HOST_WRITE_ONLY).union(MemFlags::HOST_NO_ACCESS);
const TAKES_POINTER: MemFlags = MemFlags::USE_HOST_PTR.union(MemFlags::COPY_HOST_PTR);
const PLACEMENT: MemFlags = TAKES_POINTER.union(MemFlags::ALLOC_HOST_PTR);

pub fn check_flags(flags: MemFlags) -> Result<()> {
    let exclusive = [KERNEL_ACCESS, HOST_ACCESS, TAKES_POINTER, MemFlags::USE_HOST_PTR | MemFlags::ALLOC_HOST_PTR];
    require((KERNEL_ACCESS | HOST_ACCESS | PLACEMENT).contains(flags), Error::INVALID_VALUE)?;
    require(exclusive.iter().all(|&group| (flags & group).0.count_ones() <= 1), Error::INVALID_VALUE)
}

pub fn check_host_pointer(flags: MemFlags, host: *mut c_void) -> Result<()> {
    require(flags.intersects(TAKES_POINTER) != host.is_null(), Error::INVALID_HOST_PTR)
}

/// Whether an object with these properties has a device address. Only buffers may have one.
pub fn has_device_address(properties: &Properties<cl_mem_properties>) -> Result<bool> {
    let [wanted] = properties.values([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], Error::INVALID_PROPERTY)?;
    require(wanted.is_none_or(|wanted| wanted <= CL_TRUE.into()), Error::INVALID_PROPERTY)?;
    Ok(wanted == Some(CL_TRUE.into()))
}

/// The flags of an object made from `parent`. They may take access away, but not add any.
pub fn inherit_flags(flags: MemFlags, parent: &Memory) -> Result<MemFlags> {
    check_flags(flags)?;
    require(!flags.intersects(PLACEMENT), Error::INVALID_VALUE)?;
    let inherit = |group: MemFlags, all: MemFlags, nothing: MemFlags| {
        let (asked, given) = (flags & group, parent.flags & group);
        require(
            asked.is_empty() || given.is_empty() || [asked, all].contains(&given) || asked == nothing,
            Error::INVALID_VALUE,
        )?;
        Ok(if asked.is_empty() { given } else { asked })
    };
    Ok(parent.flags & PLACEMENT
        | inherit(KERNEL_ACCESS, MemFlags::READ_WRITE, MemFlags::empty())?
        | inherit(HOST_ACCESS, MemFlags::empty(), MemFlags::HOST_NO_ACCESS)?)
}

/// Where a new object's bytes live. `host` is the host's data, at address 0 if there is none; it must have passed
/// [`check_host_pointer`]. Memory of our own has no gaps.
pub fn place(context: &Context, flags: MemFlags, host: Region) -> Result<Backing> {
    if flags.contains(MemFlags::USE_HOST_PTR) {
        return Ok(Backing::Host(host.start));
    }
    let storage = context.spares.take(host.bytes(), ALIGNMENT).ok_or(Error::MEM_OBJECT_ALLOCATION_FAILURE)?;
    if flags.contains(MemFlags::COPY_HOST_PTR) {
        // SAFETY: the host has passed this much data, and nothing else uses the storage.
        let copy =
            || unsafe { transfer::copy(&*context.devices[0], host, Region::packed(storage.address(), host.extent)) };
        crate::core::profile::copy_at_creation(host.bytes(), copy);
    }
    Ok(Backing::Owned(storage))
}

#[inline]
pub fn require_host_can_read(memory: &Memory) -> Result<()> {
    require(!memory.flags.intersects(MemFlags::HOST_WRITE_ONLY | MemFlags::HOST_NO_ACCESS), Error::INVALID_OPERATION)
}

#[inline]
pub fn require_host_can_write(memory: &Memory) -> Result<()> {
    require(!memory.flags.intersects(MemFlags::HOST_READ_ONLY | MemFlags::HOST_NO_ACCESS), Error::INVALID_OPERATION)
}

pub fn check_map_flags(flags: MapFlags) -> Result<()> {
    let valid = (MapFlags::READ | MapFlags::WRITE).contains(flags) || flags == MapFlags::WRITE_INVALIDATE_REGION;
    require(valid, Error::INVALID_VALUE)
}

/// Maps `region`, which lies in `memory`.
pub fn map(
    queue: &Queue,
    command_type: CommandType,
    (memory, region): (&Memory, Region),
    flags: MapFlags,
    events: Events,
) -> Result<Address> {
    check_map_flags(flags)?;
    let for_writing = flags.intersects(MapFlags::WRITE | MapFlags::WRITE_INVALIDATE_REGION);
    if flags.contains(MapFlags::READ) {
        require_host_can_read(memory)?;
    }
    if for_writing {
        require_host_can_write(memory)?;
    }
    events.check(queue)?;
    require(memory.map(region, for_writing), Error::INVALID_OPERATION)?;
    let submitted = events.mark(queue, command_type, memory.share());
    submitted.map(|()| Address(region.start)).inspect_err(|_| _ = memory.unmap(region.start))
}

#[entry_point(clEnqueueUnmapMemObject)]
fn unmap(queue: &Queue, memory: &Memory, mapped: *mut c_void, events: Events) -> Result<()> {
    require_same(&queue.context, &memory.context)?;
    events.check(queue)?;
    require(memory.unmap(mapped as usize), Error::INVALID_VALUE)?;
    events.mark(queue, CommandType::UNMAP_MEM_OBJECT, memory.share())
}

pub fn check_migration_flags(flags: MemMigrationFlags) -> Result<()> {
    let known = MemMigrationFlags::MIGRATE_MEM_OBJECT_HOST | MemMigrationFlags::MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(known.contains(flags), Error::INVALID_VALUE)
}

#[entry_point(clEnqueueMigrateMemObjects)]
fn migrate(queue: &Queue, objects: Vec<&Memory>, flags: MemMigrationFlags, events: Events) -> Result<()> {
    require(!objects.is_empty(), Error::INVALID_VALUE)?;
    objects.iter().try_for_each(|memory| require_same(&queue.context, &memory.context))?;
    check_migration_flags(flags)?;
    events.mark(queue, CommandType::MIGRATE_MEM_OBJECTS, ())
}

#[entry_point(clRetainMemObject)]
fn retain_memory(memory: &Memory) -> Result<()> {
    retain(memory)
}

#[entry_point(clReleaseMemObject)]
fn release_memory(memory: &Memory) -> Result<Released<Memory>> {
    release(memory)
}

#[entry_point(clSetMemObjectDestructorCallback)]
fn on_destruction(memory: &Memory, callback: Callback<unsafe extern "C" fn(cl_mem, *mut c_void)>) -> Result<()> {
    memory.destructors.push(callback.with_handle(memory.handle()));
    Ok(())
}

#[entry_point(clGetMemObjectInfo)]
fn info(memory: &Memory, query: Query<MemInfo>) -> Result<Answer> {
    let is_lent = memory.flags.contains(MemFlags::USE_HOST_PTR);
    answer!(query {
        CL_MEM_TYPE => memory.image.as_ref().map_or(MemObjectType::BUFFER, |image| image.image_type.object_type),
        CL_MEM_FLAGS => memory.flags,
        CL_MEM_PROPERTIES => memory.properties,
        CL_MEM_SIZE => memory.size,
        CL_MEM_HOST_PTR => if is_lent { memory.address as *mut c_void } else { ptr::null_mut() },
        CL_MEM_USES_SVM_POINTER => is_lent && memory.context.shared.find(memory.address).is_some_and(|shared| shared.is_virtual()),
        CL_MEM_DEVICE_ADDRESS_EXT => |reply| {
            let buffer = memory.parent().filter(|_| memory.image.is_none()).map_or(memory, |(parent, _)| parent);
            require(has_device_address(&Properties(&buffer.properties))?, Error::INVALID_OPERATION)?;
            reply.with(&vec![memory.address as u64; memory.context.devices.len()])
        },
        CL_MEM_MAP_COUNT => memory.map_count() as u32,
        CL_MEM_REFERENCE_COUNT => memory.header().references(),
        CL_MEM_CONTEXT => memory.context.handle(),
        CL_MEM_ASSOCIATED_MEMOBJECT => handle_or_null(memory.parent().map(|(parent, _)| parent)),
        CL_MEM_OFFSET => memory.parent().map_or(0, |(_, offset)| offset),
    })
}
