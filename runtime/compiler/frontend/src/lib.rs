//! The first stage: OpenCL C or SPIR-V to our IR.
//!
//! [`translate`] runs clang or the SPIR-V translator and gives LLVM's text, [`reader`] turns that into a module, and
//! [`link`] joins modules.

#![forbid(unsafe_code)]

mod fault;
pub mod features;
pub mod link;
mod options;
pub mod reader;
mod text;
pub mod tool;
mod translate;

use clforge_text::llvm as llvm_text;
pub use options::{FrontEnd, Options, Stage};
pub use tool::toolchain;
pub use translate::{Header, Source, SpecializeError, Spirv, Unit, check_source_size, translate};
