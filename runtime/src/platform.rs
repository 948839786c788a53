//! Platforms: one for each driver.

use crate::dispatch::{self, call};
use crate::handle::{Owned, RawHandle};
use crate::{Device, Error, ErrorCode, Result, sys};

/// One driver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Platform(Owned<sys::cl_platform_id>);

impl Platform {
    /// The installed platforms of OpenCL 1.2 or later, then the built-in one unless it is installed too.
    pub fn all() -> Result<Vec<Self>> {
        #[cfg_attr(not(all(feature = "cpu", target_os = "linux")), expect(unused_mut))]
        let mut platforms = Self::installed()?;
        #[cfg(all(feature = "cpu", target_os = "linux"))]
        {
            let name = Self::built_in().name()?;
            if !platforms.iter().any(|platform| platform.name().is_ok_and(|other| other == name)) {
                platforms.push(Self::built_in());
            }
        }
        Ok(platforms)
    }

    /// The platform that is compiled into this program. It needs no loader.
    #[cfg(all(feature = "cpu", target_os = "linux"))]
    pub fn built_in() -> Self {
        // SAFETY: a platform lives as long as the process.
        Self(unsafe { Owned::adopt(dispatch::built_in_platform()) })
    }

    fn installed() -> Result<Vec<Self>> {
        // Some drivers fail when two threads are the first to ask for their devices.
        static FIRST_USE: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = crate::lock(&FIRST_USE);
        let Some(function) = dispatch::loader().clGetPlatformIDs else { return Ok(Vec::new()) };
        let handles = dispatch::list(|capacity, items, count| {
            // SAFETY: `list` passes room for `capacity` items.
            Error::check("clGetPlatformIDs", unsafe { function(capacity, items, count) })
        });
        // SAFETY: a platform lives as long as the process.
        let platforms = none_if(ErrorCode::PLATFORM_NOT_FOUND_KHR, handles)?
            .into_iter()
            .map(|raw| Self(unsafe { Owned::adopt(raw) }));
        Ok(platforms.filter(|platform| platform.is_usable()).inspect(|platform| drop(platform.devices())).collect())
    }

    /// Older drivers lack entry points that every object here relies on.
    fn is_usable(&self) -> bool {
        self.version().is_ok_and(|version| !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1"))
    }

    /// The platform's devices.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let handles = dispatch::list(|capacity, items, count| {
            // SAFETY: `list` passes room for `capacity` items.
            unsafe { call!(clGetDeviceIDs(self.as_raw(), sys::CL_DEVICE_TYPE_ALL, capacity, items, count)) }
        });
        // SAFETY: the driver has just listed these devices.
        none_if(ErrorCode::DEVICE_NOT_FOUND, handles)?
            .into_iter()
            .map(|raw| unsafe { Device::from_borrowed(raw) })
            .collect()
    }

    /// Lets the driver free its compiler's memory. A later build loads it again.
    pub fn unload_compiler(&self) -> Result<()> {
        // SAFETY: the platform is alive.
        unsafe { call!(clUnloadPlatformCompiler(self.as_raw())) }
    }
}

/// OpenCL reports an empty list as an error.
fn none_if<T>(empty: ErrorCode, result: Result<Vec<T>>) -> Result<Vec<T>> {
    result.or_else(|error| if error.code() == Some(empty) { Ok(Vec::new()) } else { Err(error) })
}

impl RawHandle for Platform {
    type Raw = sys::cl_platform_id;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.0.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { Owned::retain(raw) }))
    }
}
