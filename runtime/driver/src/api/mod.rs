//! The entry points. Each checks its arguments against the specification's rules, then calls `core`.

#![allow(clippy::too_many_arguments, reason = "the specification fixes the signatures")]

mod absent;
mod buffer;
mod build;
mod context;
mod device;
mod device_info;
mod enqueue;
mod event;
mod extensions;
mod ffi;
mod image;
mod image_commands;
mod kernel;
mod launch;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
mod unified;

pub use ffi::DISPATCH;
use ffi::{Result, require};
pub use platform::platform_handle;
