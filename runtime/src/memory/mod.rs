//! Device memory, and the commands that move it.
//!
//! Commands cannot outlive the host memory that they use: a borrowed slice is used by a blocking command only, and
//! the others own their memory (`transfer`). Mapping borrows the device's memory exclusively, after its earlier
//! commands on every queue have ended (`usage`).

mod buffer;
mod commands;
mod image;
mod map;
mod mapping;
mod rect;
mod sampler;
mod slice;
mod svm;
mod transfer;
mod usage;

pub use buffer::{Buffer, SubBuffer, SubBufferMut};
pub use image::{Image, ImageFormat, ImageMap, ImageMapMut, ImageShape, Region};
pub use map::{Map, MapMut};
pub use rect::Corner;
pub use sampler::Sampler;
pub use slice::DeviceSlice;
pub(crate) use slice::{Memory, Storage};
pub use svm::Svm;
pub use transfer::Transfer;
