//! Our SSA form: one work-item's code, on scalars, until the widener gives its values lanes.
//!
//! OpenCL's vector types never appear in it: a `float4` is four values. Blocks take parameters in place of phi nodes.
//! Every pure operation has a result for all arguments and never traps, so it may be computed early or in vain.
//!
//! ```text
//! function clamp_to_zero -> i32
//! b0(v0: i32):
//!     v1: i1 = SLt v0, i32 0
//!     branch v1, b1(i32 0), b1(v0)
//! b1(v2: i32):
//!     return v2
//! ```

#![forbid(unsafe_code)]

mod analysis;
mod build;
mod code;
mod costs;
pub mod debug;
mod environment;
mod failure;
pub mod limits;
pub mod mangling;
pub mod pass;
mod sorting;
mod target;
pub mod text;
mod verify;

pub use analysis::{Address, Cfg, Linear, Loop, LoopId, Loops, alias, live_in};
pub use build::{Builder, Piece, Rewriter, rewrite, shuffles};
pub use code::*;
pub use costs::{Costs, Timing};
pub use cranelift_entity::EntityRef;
pub use environment::{device_kind, is_switched_on, setting};
pub use failure::{Error, ErrorKind, Result};
pub use sorting::{Sorting, sorted_set};
pub use target::Target;
