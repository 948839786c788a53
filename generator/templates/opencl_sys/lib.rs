//! OpenCL's C API with the interface of opencl-sys 0.6, generated from Khronos' headers by clforge.
//!
//! | Feature | Does |
//! |---|---|
//! | `static` | Declares the functions, and links to the system's OpenCL library |
//! | `CL_VERSION_1_1` and so on | Declares the core functions up to that version |
//! | `CL_HAS_ANON_UNION` | Gives `cl_image_desc` and `cl_icd_dispatch` the members of their unions |

#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, unused)]

/// Makes all zeros the default of a C struct.
macro_rules! zero_by_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: each field is a number, a raw pointer or an optional function, for which zero is valid.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}

#[macro_use]
mod convention;
mod unlisted;

pub use unlisted::*;
