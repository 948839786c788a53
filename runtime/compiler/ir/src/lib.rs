//! Our SSA form: one work-item's code, on scalars, until the widener gives its values lanes.
//!
//! OpenCL's vector types never appear in it: a `float4` is four values. Blocks take parameters in place of phi nodes.
//! No operation has an undefined result that could trap, so whatever is pure may be computed early or in vain.

#![forbid(unsafe_code)]

mod builder;
mod cfg;
mod display;
mod environment;
pub mod evaluate;
mod failure;
mod fold;
mod function;
pub mod limits;
mod loops;
pub mod mangling;
mod module;
mod op;
mod pieces;
mod range;
mod rewrite;
pub mod shuffles;
mod target;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use clforge_abi::support::Space;
pub use environment::is_switched_on;
pub use failure::{Error, ErrorKind, Result};
pub use function::{Block, BlockData, Edge, Function, Inst, Location, Terminator, Value, Variable};
pub use loops::{Loop, LoopId, Loops};
pub use module::{Global, GlobalId, KernelDefinition, Module, Relocation};
pub use op::{Access, Atomic, Binary, Cast, Compare, Id, Op, SubGroup, Unary};
pub use pieces::Piece;
pub use range::Range;
pub use rewrite::{Rewriter, rewrite};
pub use target::Target;
pub use types::{Scalar, Type};

/// A map with a fast hash and the same order on every run, which keeps our output reproducible.
pub type Map<K, V> = rustc_hash::FxHashMap<K, V>;
/// The set that goes with [`Map`].
pub type Set<K> = rustc_hash::FxHashSet<K>;
