//! The first stage: OpenCL C or SPIR-V to our IR.
//!
//! [`translate`] runs clang or the SPIR-V translator and gives LLVM's text, [`reader`] turns that into a module, and
//! [`link`] joins modules.

#![forbid(unsafe_code)]

mod appendix;
mod fault;
pub mod features;
pub mod link;
mod options;
pub mod reader;
mod text;
pub mod tool;
mod translate;

pub use appendix::Appendix;
use clforge_text::llvm as llvm_text;
pub use options::{FrontEnd, Options, Stage, wants_symbols_everywhere};
pub use tool::toolchain;
pub use translate::{
    Header, SOURCE, Source, SpecializeError, Spirv, Unit, check_source_size, preload, suits_lock_step, translate,
};
