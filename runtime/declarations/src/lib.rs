//! The C types of a source's kernels, down to each field of each struct. `kernels!` and `clforge run` use them.
//!
//! OpenCL tells only the name of a parameter's type. So [`describe`] has clang write debug information, and [`kernels`]
//! reads it. This is apart from the CPU device's front end because it serves any device on any system: every extension
//! that clang knows is on, and nothing needs Linux. What the two share is in `clforge-text`.

#![forbid(unsafe_code)]

mod clang;
mod process;
mod signature;
mod types;

pub use clang::{Description, Request, describe};
pub use signature::{Kernel, Parameter, Passing, kernels};
pub use types::{Field, Scalar, Type};
