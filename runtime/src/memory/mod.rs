//! Device memory, and the commands that move it.
//!
//! Commands cannot outlive the host memory that they use: a borrowed slice is used by a blocking command or within a
//! loan (`host`), and the others own their memory (`transfer`). Each command follows the earlier ones on the same
//! device memory, on whichever queue they are (`usage`).

#[cfg(feature = "ndarray")]
mod array;
mod buffer;
mod commands;
mod host;
mod image;
mod map;
mod mapping;
mod pod;
mod rect;
mod sampler;
mod slice;
mod storage;
mod svm;
mod transfer;
mod usage;
mod view;

pub use buffer::{Buffer, SubBuffer, SubBufferMut};
pub use image::{Channel, Image, ImageFormat, ImageMap, ImageMapMut, ImageShape, Region};
pub use map::{Map, MapMut};
pub use rect::Corner;
pub use sampler::Sampler;
pub use slice::DeviceSlice;
pub(crate) use storage::{Form, Memory, Storage};
pub use svm::Svm;
pub use transfer::Transfer;
pub(crate) use usage::{Access, Accesses};
pub use view::{View, ViewMut};
