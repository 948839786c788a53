//! Finding and partitioning devices, and their clocks.

use std::slice;

use clforge_compiler::abi::DeviceKind;
use clforge_compiler::device_kind;
use clforge_generated::sys::{self, cl_device_id, cl_device_partition_property};
use clforge_generated::{DevicePartitionProperty, DeviceType, Error};
use clforge_macros::entry_point;

use super::ffi::{Handled, Listing, Out, Released, release, retain};
use super::platform::PLATFORM;
use super::{Result, require};
use crate::core::device::Device;
use crate::core::platform::Platform;
use crate::object::Counted;
use crate::os;

pub fn own_type() -> DeviceType {
    match device_kind() {
        DeviceKind::Cpu => DeviceType::CPU,
        DeviceKind::Gpu => DeviceType::GPU,
    }
}

pub fn device_of_type(wanted: DeviceType) -> Result<&'static Device> {
    let ours = own_type() | DeviceType::DEFAULT;
    let known = ours | DeviceType::CPU | DeviceType::GPU | DeviceType::ACCELERATOR | DeviceType::CUSTOM;
    require(wanted == DeviceType::ALL || !wanted.is_empty() && known.contains(wanted), Error::INVALID_DEVICE_TYPE)?;
    require(wanted.intersects(ours), Error::DEVICE_NOT_FOUND)?;
    Ok(PLATFORM.device())
}

#[entry_point(clGetDeviceIDs)]
fn devices(_: Option<&Platform>, wanted: DeviceType, listing: Listing<cl_device_id>) -> Result<()> {
    listing.require_room(1)?;
    require(listing.wants_anything(), Error::INVALID_VALUE)?;
    // Hosts that ignore the error go on to read the count.
    let device = device_of_type(wanted).inspect_err(|_| listing.fill(0, []))?;
    listing.fill(1, [device.handle()]);
    Ok(())
}

#[entry_point(clRetainDevice)]
fn retain_device(device: &Device) -> Result<()> {
    if device.partition.is_some() { retain(device) } else { Ok(()) }
}

/// The root device has no count.
#[entry_point(clReleaseDevice)]
fn release_device(device: &Device) -> Result<Released<Device>> {
    if device.partition.is_none() {
        retain(device)?;
    }
    release(device)
}

/// The ways in which `device` can be partitioned.
pub fn partition_schemes(device: &Device) -> &'static [cl_device_partition_property] {
    if device.compute_units() > 1 {
        &[DevicePartitionProperty::EQUALLY.0, DevicePartitionProperty::BY_COUNTS.0]
    } else {
        &[0]
    }
}

#[entry_point(clCreateSubDevices)]
fn create_sub_devices(
    device: &Device,
    properties: *const cl_device_partition_property,
    listing: Listing<cl_device_id>,
) -> Result<()> {
    require(!properties.is_null(), Error::INVALID_VALUE)?;
    // SAFETY: the list goes on until its terminator, and no entry is read unless those before it say that it is there.
    let entry = |index| unsafe { *properties.add(index) };
    require(entry(0) != 0 && partition_schemes(device).contains(&entry(0)), Error::INVALID_VALUE)?;
    let units = device.compute_units();
    let (sizes, length) = if entry(0) == DevicePartitionProperty::EQUALLY.0 {
        let size = usize::try_from(entry(1)).ok().filter(|&size| size > 0).ok_or(Error::INVALID_VALUE)?;
        require(entry(2) == 0, Error::INVALID_VALUE)?;
        require(size <= units, Error::INVALID_DEVICE_PARTITION_COUNT)?;
        require(size < units, Error::DEVICE_PARTITION_FAILED)?;
        (vec![size; units / size], 3)
    } else {
        let counts =
            (1..=units + 1).map(entry).take_while(|&count| count != sys::CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
        let sizes: Vec<usize> = counts.map(|count| usize::try_from(count).unwrap_or(usize::MAX)).collect();
        let total = sizes.iter().copied().fold(0, usize::saturating_add);
        require(total <= units, Error::INVALID_DEVICE_PARTITION_COUNT)?;
        require(total > 0, Error::INVALID_VALUE)?;
        let length = sizes.len() + 2;
        (sizes, length)
    };
    listing.require_room(sizes.len())?;
    // SAFETY: these entries have all been read above.
    let mut recorded = unsafe { slice::from_raw_parts(properties, length) }.to_vec();
    // Hosts often leave out the terminator that follows the counts' own.
    if entry(0) == DevicePartitionProperty::BY_COUNTS.0 {
        recorded.push(0);
    }
    let sub_device = |&size| Device::hand_out(device.sub_device(size, &recorded)).cast_mut().cast();
    listing.fill(sizes.len(), sizes.iter().map(sub_device));
    Ok(())
}

#[entry_point(clGetHostTimer)]
fn host_timer(_: &Device, host: Out<u64>) -> Result<()> {
    require(host.is_wanted(), Error::INVALID_VALUE)?;
    host.set(os::clock());
    Ok(())
}

#[entry_point(clGetDeviceAndHostTimer)]
fn device_and_host_timer(_: &Device, device: Out<u64>, host: Out<u64>) -> Result<()> {
    require(device.is_wanted() && host.is_wanted(), Error::INVALID_VALUE)?;
    let now = os::clock();
    device.set(now);
    host.set(now);
    Ok(())
}
