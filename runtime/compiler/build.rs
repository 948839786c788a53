//! Gives this build of the compiler two identities, so that nothing cached by another build is mistaken for its own.
//!
//! One covers what decides a translation, and the other all of the compiler. A change to a later stage thus runs no clang.
//! A published crate lacks the folders of its stages, and pins their version instead.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const TRANSLATION: &[&str] = &["frontend/src"];
const LATER_STAGES: &[&str] =
    &["abi/src", "ir/src", "builtins/src", "opt/src", "vectorize/src", "codegen/src", "exec/src", "src"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for (variable, folders) in [("CLFORGE_FRONT_END_ID", TRANSLATION), ("CLFORGE_BUILD_ID", LATER_STAGES)] {
        for folder in folders.iter().map(Path::new).filter(|folder| folder.exists()) {
            hash_tree(folder, &mut hasher)?;
            println!("cargo::rerun-if-changed={}", folder.display());
        }
        println!("cargo::rustc-env={variable}={:016x}", hasher.finish());
    }
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if !path.is_dir() {
        return fs::read(path).map(|contents| contents.hash(hasher));
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
