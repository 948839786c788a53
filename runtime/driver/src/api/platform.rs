//! The platform.

use std::ffi::{CStr, c_void};

use clforge_generated::sys::cl_platform_id;
use clforge_generated::{Error, PlatformInfo};
use clforge_macros::{answer, entry_point};

use super::extensions::{self, NAME, PROFILE};
use super::ffi::{Answer, DISPATCH, Handled, Listing, Query};
use super::{Result, require};
use crate::core::platform::Platform;
use crate::os;

/// Never dropped, so that the driver works in the host's exit handlers.
pub static PLATFORM: Platform = Platform::new(&DISPATCH);

pub fn platform_handle() -> cl_platform_id {
    PLATFORM.handle()
}

#[entry_point(clGetPlatformIDs)]
fn platforms(listing: Listing<cl_platform_id>) -> Result<()> {
    listing.require_room(1)?;
    require(listing.wants_anything(), Error::INVALID_VALUE)?;
    listing.fill(1, [platform_handle()]);
    Ok(())
}

/// A null platform means ours, here and wherever else the specification leaves it open.
#[entry_point(clGetPlatformInfo)]
fn info(_: Option<&Platform>, query: Query<PlatformInfo>) -> Result<Answer> {
    answer!(query {
        CL_PLATFORM_PROFILE => PROFILE,
        CL_PLATFORM_VERSION => extensions::version_text(),
        CL_PLATFORM_NUMERIC_VERSION => extensions::version(),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME,
        CL_PLATFORM_EXTENSIONS => extensions::names(extensions::of_platform()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extensions::with_versions(extensions::of_platform()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => os::clock_resolution(),
        CL_PLATFORM_ICD_SUFFIX_KHR => NAME.to_uppercase(),
    })
}

#[entry_point(clGetExtensionFunctionAddress)]
fn function_address(name: Option<&CStr>) -> Result<*mut c_void> {
    name.and_then(extensions::function).ok_or(Error::INVALID_VALUE)
}

#[entry_point(clGetExtensionFunctionAddressForPlatform)]
fn function_address_for(_: &Platform, name: Option<&CStr>) -> Result<*mut c_void> {
    function_address(name)
}

/// The compiler runs in child processes, so none is ever loaded.
#[entry_point(clUnloadCompiler)]
fn unload_compiler() -> Result<()> {
    Ok(())
}

#[entry_point(clUnloadPlatformCompiler)]
fn unload_compiler_for(_: &Platform) -> Result<()> {
    unload_compiler()
}
