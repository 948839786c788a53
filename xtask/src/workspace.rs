//! Where the workspace is, and how tasks run commands in it.

use std::env;
use std::path::PathBuf;

/// The root of the workspace.
pub fn root() -> PathBuf {
    // Cargo sets this at run time too, which stays right when a checkout is moved along with its build folder.
    let mut dir = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()));
    dir.pop();
    dir
}
