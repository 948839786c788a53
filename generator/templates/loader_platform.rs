//! The table of one platform.

use super::{COUNT, CallError, FUNCTIONS, Functions};
use crate::Error;
use crate::sys::*;
use core::ffi::CStr;
use core::ptr::{null, null_mut};

/// There is no allocator here. This is several times the longest list of extensions that a driver is known to have.
const MAX_TEXT: usize = 32 << 10;
/// Extensions that only a later device has are not seen.
const MAX_DEVICES: usize = 256;

impl Functions {
    /// The table of one platform: the core functions of its version, and the functions of its extensions.
    ///
    /// An ICD loader exports functions that a given driver may lack, and calling one of those can crash. Here they are
    /// missing: those of a later version, and those of an extension that neither the platform nor a device of it lists.
    ///
    /// # Safety
    /// `self` comes from [`Functions::load`], and `platform` from its `clGetPlatformIDs`.
    pub unsafe fn for_platform(&self, platform: cl_platform_id) -> Result<Self, CallError> {
        let mut text = [0; MAX_TEXT];
        // SAFETY: the caller vouches for the platform, and the size is that of the buffer.
        unsafe { self.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, MAX_TEXT, text.as_mut_ptr().cast(), null_mut()) }?;
        // The text is "OpenCL 3.0", and then the vendor's own.
        let version = match text[b"OpenCL ".len()..] {
            [major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9', ..] => (major - b'0', minor - b'0'),
            _ => (1, 0),
        };
        // SAFETY: the caller's promise.
        let is_listed = unsafe { self.listed(platform, &mut text) }?;
        let find = self.clGetExtensionFunctionAddressForPlatform.filter(|_| version >= (1, 2));
        let mut table = *self;
        for ((address, function), is_listed) in table.addresses().iter_mut().zip(&FUNCTIONS).zip(is_listed) {
            if function.since > version || function.needs_listing && !is_listed {
                *address = null();
            } else if let Some(find) = find.filter(|_| !function.is_core && address.is_null()) {
                // SAFETY: the platform has this function, and the name ends with NUL.
                *address = unsafe { find(platform, function.name.as_ptr()) };
            }
        }
        Ok(table)
    }

    /// For each function, whether the platform or one of its devices lists an extension that has it.
    unsafe fn listed(&self, platform: cl_platform_id, text: &mut [u8; MAX_TEXT]) -> Result<[bool; COUNT], CallError> {
        let mut is_listed = [false; COUNT];
        let (mut devices, mut count) = ([null_mut(); MAX_DEVICES], 0);
        // SAFETY: the caller vouches for the platform, the devices are its own, and each size is that of its buffer.
        unsafe {
            self.clGetPlatformInfo(platform, CL_PLATFORM_EXTENSIONS, MAX_TEXT, text.as_mut_ptr().cast(), null_mut())?;
            mark(&mut is_listed, text);
            match self.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES as _, devices.as_mut_ptr(), &mut count) {
                Err(CallError::Failed(_, Error::DEVICE_NOT_FOUND)) => count = 0,
                other => other?,
            }
            for &device in devices.iter().take(count as usize) {
                self.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, MAX_TEXT, text.as_mut_ptr().cast(), null_mut())?;
                mark(&mut is_listed, text);
            }
        }
        Ok(is_listed)
    }
}

fn mark(is_listed: &mut [bool; COUNT], text: &[u8]) {
    let names = CStr::from_bytes_until_nul(text).map_or(text, CStr::to_bytes);
    for name in names.split(u8::is_ascii_whitespace) {
        for (is_listed, function) in is_listed.iter_mut().zip(&FUNCTIONS) {
            *is_listed |= function.extensions.iter().any(|extension| extension.as_bytes() == name);
        }
    }
}
