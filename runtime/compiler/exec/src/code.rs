//! The machine code of one variant of a kernel.

use std::fmt;
use std::sync::Arc;

use clforge_abi::{ENTRY, Layout};
use clforge_ir::Result;
use serde::{Deserialize, Serialize};

use crate::cache::Entry;
use crate::loader::Loaded;

/// One variant of a kernel, ready to run.
pub struct Code {
    /// What a launch must know of the code.
    pub layout: Layout,
    loaded: Loaded,
    /// What it was loaded from.
    pub compiled: Arc<Compiled>,
}

/// One variant of a kernel as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Compiled {
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    pub layout: Layout,
}

impl Entry for Compiled {}

impl Code {
    /// Maps the code into memory. Debuggers and profilers know it by the `kernel`'s name.
    pub(crate) fn load(compiled: Arc<Compiled>, kernel: &str) -> Result<Self> {
        Ok(Self { layout: compiled.layout.clone(), loaded: Loaded::new(&compiled.object, ENTRY, kernel)?, compiled })
    }

    /// The function that runs work-groups. It may be called for as long as `self` lives.
    pub fn entry(&self) -> *const () {
        self.loaded.entry()
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Code").field("entry", &self.entry()).field("layout", &self.layout).finish()
    }
}
