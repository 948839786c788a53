//! Reads the OpenCL headers into one [`Model`], and writes binding tables from it.
//!
//! ```text
//! headers ─read─▶ Declarations ─classify, with Facts─▶ Model ─emit─▶ Files ─▶ Changes
//! ```
//!
//! ```no_run
//! use clforge_generator::{Changes, Model, Output};
//!
//! let model = Model::read("/usr/include".as_ref())?;
//! let mut changes = Changes::default();
//! changes.plan_folder("bindings".as_ref(), Output::Rust.emit(&model))?;
//! changes.apply()?;
//! # Ok::<(), anyhow::Error>(())
//! ```

pub mod audit;
pub mod call;
mod classify;
pub mod ctype;
pub mod diff;
pub mod document;
mod emit;
mod explain;
mod facts;
pub mod lookup;
pub mod model;
mod names;
mod output;
mod read;
mod supplement;

pub use document::Document;
pub use emit::Output;
pub use facts::Facts;
pub use model::Model;
pub use output::{Changes, Files};
pub use read::{Declarations, has_libclang};
pub use supplement::Supplement;

use anyhow::Result;
use clforge_headers::{HeaderSet, Pin};
use std::path::Path;

impl Declarations {
    /// Reads the headers in `dir/CL` or `dir`.
    pub fn read_folder(dir: &Path) -> Result<Self> {
        Self::read(&HeaderSet::read(dir)?)
    }

    /// Reads the pinned headers, obtaining them if need be, and adds what newer OpenCL versions have.
    pub fn pinned() -> Result<Self> {
        let mut declarations = Self::read_folder(&Pin::built_in().obtain()?)?;
        Supplement::built_in().merge_into(&mut declarations);
        Ok(declarations)
    }
}

impl Model {
    /// The model of the headers in `dir/CL` or `dir`, with the built-in data file.
    pub fn read(dir: &Path) -> Result<Self> {
        Ok(Self::new(Declarations::read_folder(dir)?, &Facts::built_in()))
    }
}
