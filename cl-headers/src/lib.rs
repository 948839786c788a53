//! Pins Khronos' OpenCL headers, obtains them and keeps them in the user's cache.
//!
//! The [`Pin`] names a release and holds the SHA-256 of each file, so it does not matter where the files come from.
//!
//! ```no_run
//! let include_dir = clforge_headers::Pin::built_in().obtain()?;
//! assert!(include_dir.join("CL/cl.h").is_file());
//! # Ok::<(), anyhow::Error>(())
//! ```

mod cache;
mod header_set;
mod pin;
mod sources;

pub use header_set::{HeaderSet, read_text};
pub use pin::Pin;
pub use sources::download_release;
