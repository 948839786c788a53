//! OpenCL's constants, types and signatures, generated from Khronos' headers.
//!
//! - [`sys`] is the C API under its C names.
//! - [`Error`] and a newtype for each enum and set of flags give values their names.
//! - [`query`] has a marker type for each info query, which knows the type of its result.
//! - [`loader`] finds the functions at run time, [`properties`] builds property lists, and [`extension`] names extensions.
//!
//! ```
//! use clforge_generated::query::{CL_DEVICE_NAME, Query};
//! use clforge_generated::{BuildStatus, Error, MemFlags, sys};
//!
//! assert_eq!(Error(-1).to_string(), "CL_DEVICE_NOT_FOUND");
//! assert_eq!(BuildStatus(-1).to_string(), "CL_BUILD_NONE");
//! assert_eq!("CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR".parse(), Ok(MemFlags::READ_ONLY | MemFlags::USE_HOST_PTR));
//! assert_eq!(CL_DEVICE_NAME::VALUE, sys::CL_DEVICE_NAME);
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `CL_VERSION_1_1` and so on | The constants, queries and functions up to that version. The newest is the default |
//! | `beta` | Those of extensions that may still change |
//! | `link` | `extern` declarations in [`sys`] of the functions that the system's OpenCL library exports |

#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports, unused_macros)]
#![allow(clippy::approx_constant, clippy::excessive_precision, clippy::upper_case_acronyms)]

#[macro_use]
mod macros;
mod error;
pub mod extension;
mod groups;
pub mod loader;
mod names;
pub mod properties;
pub mod query;
pub mod sys;

pub use error::Error;
pub use names::{Names, UnknownName};
