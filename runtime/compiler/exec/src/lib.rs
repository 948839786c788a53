//! Runs compiled kernels: the loader, the cache, the launch with its tiers, and the functions that kernels call.
//!
//! This is the one part of the compiler that has `unsafe` code or starts threads.

pub mod cache;
mod code;
pub mod debugger;
mod float_mode;
pub mod globals;
mod kernel;
pub mod launch;
mod loader;
pub mod runtime;
pub mod shadow;
pub mod stored;
pub mod support;
pub mod threads;
mod tiers;

pub use code::{Code, Compiled};
pub use kernel::{Compiler, Initializer, Kernel, Mode, Outline};
pub use tiers::Profile;
