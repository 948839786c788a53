//! Lays out the files of a package.

use crate::stage::place;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The files under `folder`, in order and relative to it.
pub fn under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            files.push(path.strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    under(from)?.iter().try_for_each(|file| crate::stage::copy(&from.join(file), to, file).map(drop))
}

pub fn write(tree: &Path, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = place(tree, relative)?;
    fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))
}
