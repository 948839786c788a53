//! Turns one kernel into LLVM's text for a function that runs work-groups.

use serde::{Deserialize, Serialize};

use crate::ir::Module;
use crate::target::Target;

/// The one symbol that lowered code exports.
pub const ENTRY: &str = "clforge_entry";

/// What a version of a kernel's code may assume of the launches that it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub small: bool,
}

impl Variant {
    /// The version that runs any launch.
    pub fn general() -> Self {
        Self::default()
    }
}

/// What a launch must know of the code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub group_bytes: u64,
}

pub struct Lowered {
    pub text: String,
    pub layout: Layout,
    pub report: String,
}

/// Fails, with a message for the build log, if the kernel is past a limit.
pub fn lower(_module: &Module, kernel: &str, _variant: &Variant, _target: &Target) -> Result<Lowered, String> {
    Err(format!("kernel {kernel}: the backend has no passes yet"))
}
