//! Finds OpenCL's functions at run time, so that a program starts where no driver is installed.
//!
//! You give it a way to look symbols up, such as `dlsym` or the libloading crate:
//!
//! ```
//! use clforge_generated::loader::{CallError, Functions};
//! use core::ptr::{null, null_mut};
//!
//! // This look-up finds nothing, as on a machine without OpenCL.
//! let library = unsafe { Functions::load(|_name| null()) };
//! let mut count = 0;
//! let outcome = unsafe { library.clGetPlatformIDs(0, null_mut(), &mut count) };
//! assert_eq!(outcome, Err(CallError::Missing("clGetPlatformIDs")));
//! ```
//!
//! `for_platform` then gives the table of one platform, with the functions of its extensions.
//!
//! # Safety
//!
//! Each method that is named after a function asks of its arguments what the OpenCL specification does.

#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

/// Calls a field of [`Functions`]. `status` checks the result, and a name checks what is stored in that argument.
macro_rules! call {
    (status $table:ident.$name:ident $arguments:tt) => {
        CallError::check(stringify!($name), call!($table.$name $arguments)?)
    };
    ($place:ident, $table:ident.$name:ident $arguments:tt) => {{
        let mut stored = CL_SUCCESS;
        let $place = &raw mut stored;
        let result = call!($table.$name $arguments)?;
        CallError::check(stringify!($name), stored)?;
        Ok(result)
    }};
    ($table:ident.$name:ident $arguments:tt) => {
        match $table.$name {
            // SAFETY: the pointer has the function's own type, and the method's caller vouches for the arguments.
            Some(function) => Ok(unsafe { function $arguments }),
            None => Err(CallError::Missing(stringify!($name))),
        }
    };
}

mod core_calls;
mod extension_calls;
mod table;

use crate::Error;
use crate::sys::cl_int;
use core::ffi::{CStr, c_void};
use core::fmt;
use table::COUNT;
pub use table::{FUNCTIONS, Functions};

/// Why a call gave no result. Each case has the function's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallError {
    /// The library or the platform lacks the function.
    Missing(&'static str),
    /// The function gave an error code.
    Failed(&'static str, Error),
}

/// What is known of one function.
#[derive(Debug)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// The C name.
    pub name: &'static CStr,
    /// The major and minor number of the oldest version of OpenCL that can have it.
    pub since: (u8, u8),
    /// Whether it needs no extension.
    pub is_core: bool,
    /// The extensions that provide it.
    pub extensions: &'static [&'static str],
    /// Whether an ICD loader exports it.
    pub is_exported: bool,
    /// Its index in the ICD dispatch table.
    pub slot: Option<usize>,
    /// The error codes that it can give. For a vendor's function they are inferred, and some may be missing.
    pub errors: &'static [cl_int],
    /// Whether an ICD loader has an answer of its own for it, whatever the driver has.
    #[allow(dead_code)]
    needs_listing: bool,
}

impl Functions {
    /// A table in which every function is missing.
    // SAFETY: each field is an optional function, for which zero is `None`.
    pub const EMPTY: Self = unsafe { core::mem::zeroed() };

    /// Looks up each function that an OpenCL library may export.
    ///
    /// # Safety
    /// `look_up` returns null, or the address of the OpenCL function of that name, which stays loaded while the table
    /// is used.
    pub unsafe fn load(mut look_up: impl FnMut(&CStr) -> *const c_void) -> Self {
        let mut table = Self::EMPTY;
        for (address, function) in table.addresses().iter_mut().zip(&FUNCTIONS) {
            if function.is_exported {
                *address = look_up(function.name);
            }
        }
        table
    }

    /// The fields, in the order of [`FUNCTIONS`]. Whoever writes one vouches for its type.
    fn addresses(&mut self) -> &mut [*const c_void; COUNT] {
        const { assert!(size_of::<Self>() == size_of::<[*const c_void; COUNT]>()) };
        // SAFETY: the struct is `repr(C)` and has only optional functions, each of which is a pointer that may be null.
        unsafe { &mut *(&raw mut *self).cast() }
    }
}

impl CallError {
    #[inline]
    fn check(function: &'static str, code: cl_int) -> Result<(), Self> {
        Error::check(code).map_err(|error| Self::Failed(function, error))
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(function) => write!(f, "{function} is missing from this OpenCL library or platform"),
            Self::Failed(function, error) => {
                write!(f, "{function} failed with {error}.")?;
                [error.meaning(), error.usual_causes()].into_iter().flatten().try_for_each(|text| write!(f, " {text}"))
            }
        }
    }
}

impl core::error::Error for CallError {}
