//! The environment variables that a tool gets.
//!
//! Those that change how programs are loaded were set for the host, and often break other programs: a bundled
//! application points `LD_LIBRARY_PATH` at an old C++ library of its own. So tools run without them. But an LLVM that
//! comes from an environment module may need that very variable, and gets it if it cannot be loaded without.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clforge_guest::PerProcess;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// The starts of the names that steer the dynamic loader, the C library or LLVM.
const WITHHELD: [&str; 7] = ["LD_", "GLIBC_", "MALLOC_", "GCONV_", "LLVM_", "CLANG_", "CCC_"];
/// The variables that can change what a tool writes: both bear on `__DATE__` and `__TIME__`.
pub(crate) const AFFECTING_OUTPUT: [&str; 2] = ["TZ", "SOURCE_DATE_EPOCH"];

/// The host's library path, if it has one.
pub(crate) fn library_path() -> Option<OsString> {
    clforge_guest::variable(LIBRARY_PATH)
}

/// The same, if `tool` needs it.
pub(crate) fn library_path_for(tool: &Path) -> Option<OsString> {
    library_path().filter(|_| needing_library_path().iter().any(|needy| needy == tool))
}

/// The tools that have been seen to load only with the host's library path.
pub(crate) fn needing_library_path() -> MutexGuard<'static, Vec<PathBuf>> {
    static TOOLS: PerProcess<Mutex<Vec<PathBuf>>> = PerProcess::new();
    TOOLS.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn for_tool(library_path: Option<&OsString>) -> Vec<(OsString, OsString)> {
    let is_withheld =
        |name: &OsString| WITHHELD.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
    let mut variables: Vec<_> =
        clforge_guest::variables().iter().filter(|(name, _)| !is_withheld(name)).cloned().collect();
    variables.push(("LLVM_DISABLE_SYMBOLIZATION".into(), "1".into()));
    variables.extend(library_path.map(|path| (LIBRARY_PATH.into(), path.clone())));
    variables
}

/// Whether these are the dynamic loader's words for a library that is missing or too old.
pub(crate) fn is_loader_error(messages: &str) -> bool {
    let signs = ["error while loading shared libraries", "symbol lookup error", "not found (required by"];
    signs.iter().any(|sign| messages.contains(sign))
}
