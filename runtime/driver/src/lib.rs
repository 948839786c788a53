//! An OpenCL driver for the CPU.
//!
//! The crate exports no C symbol. Every function is reached through the dispatch table that [`platform`]'s handle
//! points to, as with any installed driver. `clforge-icd` adds the symbols that an ICD loader looks for.

mod api;
mod core;
mod object;
mod os;
mod sync;
mod team;

use clforge_generated::sys::{cl_icd_dispatch, cl_platform_id};

/// The driver's one platform. Nothing is started or read until it is needed.
pub fn platform() -> cl_platform_id {
    api::platform_handle()
}

/// The driver's functions: the table that the first word of each of its objects points to.
pub fn dispatch() -> &'static cl_icd_dispatch {
    &api::DISPATCH
}
