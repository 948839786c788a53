//! How values, jumps and addresses differ among the work-items that run together. Nothing here changes code.

mod access_groups;
mod busy;
mod butterflies;
mod candidate;
mod context;
mod counters;
mod divergence;
mod guards;
mod independence;
mod nearby;
mod retries;
mod row_loops;
mod searches;
mod shape;
mod shared_registers;
mod structure;
mod unordered_reads;
mod waiting;

pub use access_groups::{AccessGroup, Method, REACH};
pub use busy::{Limit, limits};
use clforge_abi::Facts;
use clforge_ir::{Map, Value};
pub use context::{ContextSlots, NEXT, Owner};
pub use divergence::{Among, Divergence, Wait};
pub use guards::Guard;
pub use independence::{Independent, Recurrence, ordered_steps, states};
pub use nearby::nearby_accesses;
pub use row_loops::{row_accesses, row_loops};
pub use shape::{Shape, unwrapped};
pub use shared_registers::SharedRegisters;
pub use structure::{Node, Structured};
pub use unordered_reads::has_unordered_read;
pub use waiting::{Waiting, waiting_loops, watches_memory};

/// A region, analysed for a tile.
pub struct Analysed<'r> {
    pub code: &'r Structured,
    pub divergence: Divergence,
    /// The access groups that happen in place of each load or store.
    pub groups: Map<Value, Vec<AccessGroup>>,
}

impl<'r> Analysed<'r> {
    pub fn new(code: &'r Structured, among: Among, slots: &ContextSlots, facts: &Facts) -> Self {
        let divergence = Divergence::new(code, among, slots);
        Self { code, groups: access_groups::access_groups(code, &divergence, facts), divergence }
    }
}
