//! Runs compiled kernels: the loader, the cache, the launch with its tiers, and the functions that kernels call.
//!
//! This is the one part of the compiler that has `unsafe` code or starts threads.

pub mod cache;
mod code;
mod float_mode;
pub mod globals;
mod initializer;
mod kernel;
pub mod launch;
mod loader;
pub mod stored;
pub mod support;
pub mod threads;

pub use code::{Code, Compiled};
pub use initializer::Initializer;
pub use kernel::{Compiler, Kernel, Mode, Outline};
