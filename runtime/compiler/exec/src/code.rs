//! The machine code of one variant of a kernel.

use std::fmt;
use std::sync::{Arc, OnceLock};

use clforge_abi::{ENTRY, Layout};
use clforge_ir::Result;
use serde::{Deserialize, Serialize};

use crate::cache::Entry;
use crate::debugger::Exposure;
use crate::loader::Loaded;

/// One variant of a kernel, ready to run.
pub struct Code {
    /// What a launch must know of the code.
    pub layout: Layout,
    loaded: Loaded,
    /// What it was loaded from.
    pub compiled: Arc<Compiled>,
    /// Where `clforge profile` counts its launches.
    pub(crate) row: OnceLock<clforge_profile::Row>,
}

/// One variant of a kernel as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Compiled {
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    pub layout: Layout,
    /// Its [name](clforge_abi::Variant::name) among the kernel's versions.
    pub version: String,
    /// How it was vectorised.
    pub report: String,
}

impl Entry for Compiled {}

impl Code {
    /// Maps the code into memory. With an `exposure`, tools know it by the `kernel`'s name and its own.
    pub(crate) fn load(compiled: Arc<Compiled>, kernel: &str, exposure: Option<Exposure>) -> Result<Self> {
        let name = format!("{kernel} [{}]", compiled.version);
        let loaded = Loaded::new(&compiled.object, ENTRY, exposure.map(|exposure| (&*name, exposure)))?;
        Ok(Self { layout: compiled.layout.clone(), loaded, compiled, row: OnceLock::new() })
    }

    /// The function that runs work-groups. It may be called for as long as `self` lives.
    pub fn entry(&self) -> *const () {
        self.loaded.entry()
    }

    /// The most stack that the code takes, apart from the functions of ours that it calls.
    pub fn stack_bytes(&self) -> usize {
        self.loaded.stack_bytes
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Code").field("entry", &self.entry()).field("layout", &self.layout).finish()
    }
}
