//! Compiles OpenCL C to vectorised machine code.

pub mod backend;
pub mod builtins;
pub mod image;
pub mod ir;
pub mod launch;
pub mod link;
pub mod passes;
pub mod reader;
pub mod signature;
pub mod support;
pub mod target;

mod cache;
mod failure;
pub mod features;
mod frontend;
pub mod limits;
mod llc;
mod loader;
mod options;
mod program;
mod stored;
mod tool;

pub use cache::cache_folder;
pub use clforge_toolchain::Toolchain;
pub use failure::{Error, ErrorKind, Result};
pub use frontend::{Header, Source, SpecializeError, Spirv};
pub use options::{Options, Stage};
pub use program::{BinaryType, Code, Kernel, Program};

/// The tools that builds will run. None is started, and the error says what to install.
pub fn toolchain() -> Result<&'static Toolchain> {
    Ok(Toolchain::installed()?)
}
