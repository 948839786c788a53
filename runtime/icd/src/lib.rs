//! `libclforge_icd.so`: the symbols by which an ICD loader finds the clforge CPU driver.
//!
//! Every other function is reached through the dispatch table, so none can clash with the loader's own.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};

use clforge_driver::dispatch;
use clforge_generated::sys::*;

macro_rules! export {
    ($($name:ident = $slot:ident($($argument:ident: $type:ty),*) -> $return:ty, else $missing:expr;)*) => {
        $(
            #[doc = concat!("The driver's `", stringify!($slot), "`.")]
            ///
            /// # Safety
            ///
            /// The arguments are as the OpenCL specification requires.
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name($($argument: $type),*) -> $return {
                // SAFETY: the caller's contract.
                dispatch().$slot.map_or($missing, |function| unsafe { function($($argument),*) })
            }
        )*
    };
}

export! {
    clIcdGetPlatformIDsKHR = clGetPlatformIDs(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint)
        -> cl_int, else CL_PLATFORM_NOT_FOUND_KHR;
    clGetExtensionFunctionAddress = clGetExtensionFunctionAddress(name: *const c_char)
        -> *mut c_void, else std::ptr::null_mut();
    clGetPlatformInfo = clGetPlatformInfo(
        platform: cl_platform_id, name: cl_platform_info, room: usize, value: *mut c_void, size: *mut usize
    ) -> cl_int, else CL_INVALID_PLATFORM;
}
