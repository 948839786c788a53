//! All that a compiled kernel reads or promises: the contract between the compiler and the launch.
//!
//! Whatever machine code reads from memory is `repr(C)`. The rest describes a piece of code, and is stored beside it.

#![forbid(unsafe_code)]

pub mod check;
mod device;
pub mod entry;
pub mod image;
mod layout;
pub mod signature;
pub mod support;
mod tile;
mod variant;

pub use device::DeviceKind;
pub use entry::{ENTRY, MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE, SUB_GROUP_SIZES};
pub use layout::Layout;
pub use tile::{Tile, Walk};
pub use variant::{Facts, KnownArgument, Plan, SMALL_BYTES, SMALL_RANGE, Variant};
