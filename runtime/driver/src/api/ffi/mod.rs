//! The border with C: the dispatch table, and the types that `#[entry_point]` and `answer!` expand to.
//!
//! Pointers from the host program are trusted to be null or valid, as OpenCL requires. The parameter types here can
//! only be made from an entry point's arguments, which is what makes their safe methods sound.

mod dispatch;
mod extension;
mod handle;
mod parameter;
mod query;
mod reply;

pub use dispatch::{DISPATCH, EntryPoint, Split};
pub use extension::extension_function;
pub use handle::{Handled, Released, from_handle, handle_or_null, handles, release, retain};
pub use parameter::{Array, Callback, HostPointer, Listing, Out, Parameter, Properties, Triple, UserData};
pub use query::{Answer, Query};
pub use reply::{Address, Linked, Refusal, Reply, guard};

/// A marker type for each C function.
pub mod slot {
    pub use super::dispatch::slot::*;
    pub use super::extension::slot::*;
}

pub type Result<T, E = clforge_generated::Error> = std::result::Result<T, E>;

/// Fails with `error` unless `holds`.
#[inline]
pub fn require(holds: bool, error: clforge_generated::Error) -> Result<()> {
    if holds { Ok(()) } else { Err(error) }
}
