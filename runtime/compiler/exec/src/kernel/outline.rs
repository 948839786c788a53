//! What the source says of a kernel and of all that it calls.

use serde::{Deserialize, Serialize};

/// It holds for every version, and is known without compiling any.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The kernel's instructions, with each function counted once.
    pub size: u64,
    pub has_loops: bool,
    /// Whether the way that any branch goes may depend on what is in memory.
    pub branches_on_memory: bool,
    pub prints: bool,
    /// Whether it may ask for an id along another dimension than the first.
    pub has_rows: bool,
    /// Whether it calls a built-in that has to do with its work-group, such as `get_local_id`.
    pub minds_groups: bool,
}
