//! A safe API for any OpenCL driver, with a CPU device built in.
//!
//! ```
//! use clforge::{Buffer, Context, Device, Program, Queue};
//!
//! let device = Device::pick()?;
//! let context = Context::new(&device)?;
//! let queue = Queue::new(&context, &device)?;
//!
//! let source = "kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
//! // SAFETY: the kernel is launched with one work-item for each number.
//! let program = unsafe { Program::build(&context, source)?.trust() };
//!
//! let mut numbers = Buffer::from_slice(&context, &[1, 2, 3])?;
//! program.kernel("square")?.with((&mut numbers,)).run(&queue, 3)?;
//! assert_eq!(queue.to_vec(&numbers)?, [1, 4, 9]);
//! # Ok::<(), clforge::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Choose and question a device | [`Device`], [`get_info!`] |
//! | Build a program | [`Program`], [`BuildConfig`], and with its feature `kernels!` |
//! | Hold data | [`Buffer`], [`Svm`], [`Image`], [`Element`] |
//! | Move data and launch kernels | [`Queue`], [`Kernel`], [`Event`] |
//! | Work with a C library | [`RawHandle`], [`sys`] |
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `cpu` | yes | The built-in device, on Linux |
//! | `save` | yes | Saving and loading build configurations |
//! | `kernels` | no | The `kernels!` macro, which needs clang at compile time |
//! | `embed` | no | `kernels!` with machine code in the executable, which then needs no LLVM |
//! | `ndarray` | no | Buffers from and to the arrays of `ndarray` |

#![warn(missing_docs)]

mod context;
mod device;
mod dispatch;
mod element;
mod error;
mod event;
mod handle;
pub mod info;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;

pub use clforge_generated::{Error as ErrorCode, *};
#[cfg(feature = "kernels")]
pub use clforge_launchers::kernels;
pub use clforge_macros::{Element, get_info};
pub use context::Context;
pub use device::{Device, Partition};
pub use element::{Element, Field, SvmAddress, Type, TypeKind, vector};
pub use error::{BuildLog, Error, Result};
pub use event::{Event, EventFuture, UserEvent};
pub use half::f16;
pub use handle::RawHandle;
pub use kernel::*;
pub use memory::*;
pub use platform::Platform;
pub use program::*;
pub use queue::Queue;

/// Locks a mutex. Our data stays consistent at every point where a panic can arise, so poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Runs the examples of the README and the guide.
#[cfg(all(doctest, feature = "cpu", target_os = "linux", feature = "embed", feature = "save"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/loaders.md")]
#[doc = include_str!("../../docs/rust-api.md")]
struct Guides;
