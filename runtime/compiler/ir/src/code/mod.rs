//! The data structures: types, operations, functions and modules.

mod cache;
pub mod evaluate;
mod function;
mod module;
mod op;
mod patterns;
mod range;
mod types;

pub use cache::{Analysis, Input};
pub use clforge_abi::support::Space;
pub use function::{Block, BlockData, Edge, Function, Inst, Location, Terminator, Value, Variable};
pub use module::{Global, GlobalId, KernelDefinition, Module, Relocation};
pub use op::{Access, Atomic, Binary, Cast, Compare, Id, Op, SubGroup, Unary};
pub use range::Range;
pub use types::{Scalar, Type};

/// Something for each value or each block of a function. Asking for one that was made later is a panic.
pub type Table<K, V> = cranelift_entity::PrimaryMap<K, V>;
/// A map with a fast hash and the same order on every run, which keeps our output reproducible.
pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
/// The set that goes with [`Map`].
pub type Set<K> = rustc_hash::FxHashSet<K>;
