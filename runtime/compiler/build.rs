//! Gives each stage of this build of the compiler an identity, so that nothing cached by another is mistaken for its own.
//!
//! A stage's identity covers its source and that of the stages before it. A change to a later stage thus runs no clang,
//! and a change to the launch runs no `llc`. A published crate lacks the folders of its stages, and pins their version.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Each identity, with the sources that it adds. A path counts where it is named, not with a folder that holds it.
const STAGES: [(&str, &[&str]); 4] = [
    ("CLFORGE_TRANSLATION_ID", &["../text/src", "frontend/src"]),
    (
        "CLFORGE_INTERFACE_ID",
        &[
            "frontend/src/reader",
            "frontend/src/link",
            "abi/src",
            "ir/src",
            "builtins/src",
            "opt/src",
            "exec/src/globals.rs",
            "exec/src/kernel/outline.rs",
            "src",
        ],
    ),
    ("CLFORGE_CODE_ID", &["vectorize/src", "codegen/src", "src/llc.rs", "exec/src/code.rs"]),
    ("CLFORGE_PROFILE_ID", &["exec/src/tiers"]),
];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    let is_published = !Path::new("abi").exists();
    for (variable, paths) in STAGES {
        for path in paths.iter().map(Path::new).filter(|path| path.exists() || !is_published) {
            hash_tree(path, &mut hasher)?;
            println!("cargo::rerun-if-changed={}", path.display());
        }
        println!("cargo::rustc-env={variable}={:016x}", hasher.finish());
    }
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if !path.is_dir() {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        return fs::read(path).map(|contents| contents.hash(hasher)).map_err(named);
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !STAGES.iter().flat_map(|(_, paths)| *paths).any(|named| entry == Path::new(named)));
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
