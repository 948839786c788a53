//! Emits the entry function: each region's code for a tile of work-items, inside the loops that walk a work-group.
//!
//! `walk` builds the loops, and `control` follows a region's tree and keeps its masks. `instruction` hands each
//! instruction to the file for its kind. All of those work on the region's `TileValues`.

mod along_loop;
mod backlog;
mod butterflies;
mod calls;
mod context;
mod control;
mod cross_lane;
mod guards;
mod in_order;
mod instruction;
mod memory;
mod pool;
mod prefetch;
mod serial;
mod values;
mod vector_memory;
mod walk;
mod words;

pub use calls::widen_callee;
pub use pool::{pool_atomics, poolable};
pub use walk::entry_function;
