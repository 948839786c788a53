//! Compiles OpenCL C to vectorised machine code.

pub mod backend;
pub mod image;
pub mod ir;
pub mod launch;
pub mod passes;
pub mod signature;
pub mod target;
