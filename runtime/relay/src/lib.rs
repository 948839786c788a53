//! `libclforge_relay.so`: lets `clforge exec` name one driver, once, to a loader of either kind.
//!
//! ocl-icd loads only the library that `OCL_ICD_VENDORS` names. Khronos' loader takes no library there, and needs it in
//! `OCL_ICD_FILENAMES`. But ocl-icd 2.3.5, which pyopencl bundles, reads both, and would list the platform twice.
//!
//! So `OCL_ICD_FILENAMES` names this library, which passes on the platforms of the one in `OCL_ICD_VENDORS`. Khronos'
//! loader needs no more. ocl-icd skips it, as it does any library that offers no `clGetPlatformInfo`.

#![cfg(target_os = "linux")]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

/// The driver's `clIcdGetPlatformIDsKHR`, or null for any other name.
///
/// # Safety
///
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's contract. The variable names an OpenCL driver, which is never unloaded.
    unsafe {
        let path = libc::getenv(c"OCL_ICD_VENDORS".as_ptr());
        if name.is_null() || CStr::from_ptr(name) != c"clIcdGetPlatformIDsKHR" || path.is_null() || *path == 0 {
            return null_mut();
        }
        let driver = libc::dlopen(path, libc::RTLD_NOW);
        if driver.is_null() { null_mut() } else { libc::dlsym(driver, name) }
    }
}
