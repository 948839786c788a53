//! Compiles OpenCL C to vectorised machine code.
//!
//! Each stage is a crate of its own. This one has [`Program`] and [`Kernel`], and the [`pipeline`] that joins the stages.

#![forbid(unsafe_code)]

mod llc;
pub mod pipeline;
mod program;

pub use clforge_abi::{self as abi, image, signature};
pub use clforge_codegen::Isa;
pub use clforge_exec::cache::cache_folder;
pub use clforge_exec::shadow::marks;
pub use clforge_exec::{Code, launch, runtime};
pub use clforge_frontend::{Header, Options, Source, SpecializeError, Spirv, Stage, features, toolchain};
pub use clforge_ir::{Error, ErrorKind, Result, device_kind, is_switched_on, limits};
pub use clforge_toolchain::Toolchain;
pub use program::{BinaryType, Kernel, Program, binary_notes, expect_build, with_binary_notes};
