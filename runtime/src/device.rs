//! Devices: listing, choosing and splitting them.

use std::fmt;

use crate::dispatch::{self, call};
use crate::handle::{Owned, RawHandle};
use crate::{DeviceAffinityDomain, DeviceType, Error, ErrorCode, Platform, Result, sys};

/// The name of clforge's own platform.
pub(crate) const OWN_DRIVER: &str = "clforge";

/// A device or a sub-device. It displays as its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device(Owned<sys::cl_device_id>);

/// How to split a device into sub-devices.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'a> {
    /// As many as fit, each with this many compute units.
    Equally(u32),
    /// One for each count of compute units.
    ByCounts(&'a [u32]),
    /// One for each group of compute units that share a cache or a NUMA node.
    ByAffinity(DeviceAffinityDomain),
}

impl Device {
    /// The devices of [`Platform::all`], in order. A driver that fails to list its devices hides no others.
    pub fn all() -> Result<Vec<Self>> {
        Ok(Platform::all()?.iter().flat_map(|platform| platform.devices().unwrap_or_default()).collect())
    }

    /// The device that `CLFORGE_DEVICE` [selects](Self::find), else the first GPU, else the first device.
    ///
    /// If that first device is a CPU, clforge's own device takes its place, provided that it has a compiler.
    pub fn pick() -> Result<Self> {
        if let Some(selector) = std::env::var_os("CLFORGE_DEVICE").filter(|selector| !selector.is_empty()) {
            return Self::find(&selector.to_string_lossy()).map_err(|error| error.noting("see CLFORGE_DEVICE"));
        }
        let devices = Self::all()?;
        let chosen =
            preferred(&devices, Self::is, |device| device.is_clforge() && device.compiler_available().unwrap_or(false));
        let cause = "no OpenCL driver is installed; install one, or on Linux enable clforge's `cpu` feature";
        chosen.cloned().ok_or_else(|| Error::new("Device::pick", ErrorCode::DEVICE_NOT_FOUND, cause))
    }

    /// The first device that `selector` matches: an index into [`all`](Self::all); `gpu`, `cpu` or `accelerator`;
    /// `built-in`; or a part of the device's or platform's name, in any case. A device's whole name goes before a part
    /// of another's.
    pub fn find(selector: &str) -> Result<Self> {
        let wanted = selector.trim().to_lowercase();
        #[cfg(all(feature = "cpu", target_os = "linux"))]
        if wanted == "built-in" {
            return Self::built_in();
        }
        let devices = Self::all()?;
        let by_index = wanted.parse().ok().and_then(|index: usize| devices.get(index));
        // A small number is only ever an index, but a large one may be part of a name, such as "4090".
        let is_index = wanted.parse::<u8>().is_ok_and(|index| index < 100);
        let matching = devices.iter().filter(|device| !is_index && device.matches(&wanted));
        let found = by_index.or_else(|| best_named(matching, &wanted));
        found.cloned().ok_or_else(|| {
            let listed: String =
                devices.iter().enumerate().map(|(index, device)| format!("\n  {index}: {device}")).collect();
            let listed = if listed.is_empty() { " none" } else { &listed };
            let cause = format_args!("no device matches `{selector}`; the devices are:{listed}");
            Error::new("Device::find", ErrorCode::DEVICE_NOT_FOUND, cause)
        })
    }

    /// The CPU device that is compiled into this program.
    #[cfg(all(feature = "cpu", target_os = "linux"))]
    pub fn built_in() -> Result<Self> {
        Platform::built_in()
            .devices()?
            .pop()
            .ok_or_else(|| Error::from_code("clGetDeviceIDs", ErrorCode::DEVICE_NOT_FOUND))
    }

    fn matches(&self, wanted: &str) -> bool {
        let has = |name: Result<String>| name.is_ok_and(|name| name.to_lowercase().contains(wanted));
        match wanted {
            "gpu" => self.is(DeviceType::GPU),
            "cpu" => self.is(DeviceType::CPU),
            "accelerator" => self.is(DeviceType::ACCELERATOR),
            _ => has(self.name()) || has(self.platform().and_then(|platform| platform.name())),
        }
    }

    /// Whether it belongs to clforge's own driver, built in or installed.
    pub fn is_clforge(&self) -> bool {
        self.platform().and_then(|platform| platform.name()).is_ok_and(|name| name == OWN_DRIVER)
    }

    pub(crate) fn is(&self, kind: DeviceType) -> bool {
        self.info(crate::query::CL_DEVICE_TYPE).is_ok_and(|found| found.contains(kind))
    }

    /// Whether the device lists an extension, such as `cl_khr_fp64`.
    pub fn has_extension(&self, name: &str) -> Result<bool> {
        Ok(self.extensions()?.split_whitespace().any(|listed| listed == name))
    }

    /// Splits the device.
    pub fn partition(&self, partition: Partition<'_>) -> Result<Vec<Self>> {
        let properties = match partition {
            Partition::Equally(units) => vec![sys::CL_DEVICE_PARTITION_EQUALLY, units as isize, 0],
            Partition::ByAffinity(domain) => vec![sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain.0 as isize, 0],
            Partition::ByCounts(counts) if counts.contains(&0) => {
                let code = ErrorCode::INVALID_DEVICE_PARTITION_COUNT;
                return Err(Error::new("Device::partition", code, "a sub-device needs at least one compute unit"));
            }
            Partition::ByCounts(counts) => {
                let counts = counts.iter().map(|&count| count as isize);
                let end = [sys::CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
                [sys::CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain(end).collect()
            }
        };
        let handles = dispatch::list(|capacity, items, count| {
            // SAFETY: the properties end in zero, and `list` passes room for `capacity` items.
            unsafe { call!(clCreateSubDevices(self.as_raw(), properties.as_ptr(), capacity, items, count)) }
        });
        let handles = handles.map_err(|error| error.noting(format_args!("{self} was to be split {partition:?}")))?;
        // SAFETY: each new sub-device comes with one reference.
        Ok(handles.into_iter().map(|raw| Self(unsafe { Owned::adopt(raw) })).collect())
    }

    /// Whether this is `other` or a part of it.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self == other || self.parent_device().is_ok_and(|parent| parent.is_some_and(|parent| parent.is_within(other)))
    }
}

/// The rule of [`Device::pick`].
fn preferred<D>(
    devices: &[D],
    is: impl Fn(&D, DeviceType) -> bool,
    is_ours_and_ready: impl Fn(&D) -> bool,
) -> Option<&D> {
    let first = devices.first()?;
    let ours = || devices.iter().find(|device| is(first, DeviceType::CPU) && is_ours_and_ready(device));
    devices.iter().find(|device| is(device, DeviceType::GPU)).or_else(ours).or(Some(first))
}

/// The device whose whole name is `wanted`, in lower case, or else the first. One driver's name for a CPU can be a part of
/// another driver's name for it.
fn best_named<D: fmt::Display>(matching: impl Iterator<Item = D>, wanted: &str) -> Option<D> {
    matching.min_by_key(|device| device.to_string().to_lowercase() != wanted)
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name().as_deref().map_or("a device without a name", str::trim))
    }
}

impl RawHandle for Device {
    type Raw = sys::cl_device_id;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.0.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { Owned::retain(raw) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_comes_first_and_our_device_replaces_only_another_cpu() {
        let (gpu, accelerator) = ((DeviceType::GPU, false), (DeviceType::ACCELERATOR, false));
        let (other, ours) = ((DeviceType::CPU, false), (DeviceType::CPU, true));
        let pick = |devices: &[_]| preferred(devices, |&(own, _), kind| own == kind, |&(_, is_ours)| is_ours).copied();
        assert_eq!([pick(&[other, ours, gpu]), pick(&[other, ours])], [Some(gpu), Some(ours)]);
        assert_eq!([pick(&[accelerator, ours]), pick(&[other]), pick(&[])], [Some(accelerator), Some(other), None]);
    }

    #[test]
    fn a_whole_name_goes_before_a_part_of_another() {
        let find = |wanted| best_named(["cpu-AMD EPYC", "AMD EPYC"].into_iter(), wanted);
        assert_eq!([find("amd epyc"), find("epyc")], [Some("AMD EPYC"), Some("cpu-AMD EPYC")]);
    }
}
