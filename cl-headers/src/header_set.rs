//! The text of a folder of headers.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Reads a source file. A byte-order mark and Windows line ends do not survive.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("{}: cannot read the file", path.display()))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The `.h` and `.hpp` files of one release.
#[derive(Clone, Debug)]
pub struct HeaderSet {
    /// The folder that the files were read from.
    pub dir: PathBuf,
    /// The text of each file, by name.
    pub files: BTreeMap<String, String>,
}

impl HeaderSet {
    /// Reads the headers in `dir/CL`, or else in `dir`.
    pub fn read(dir: &Path) -> Result<Self> {
        ensure!(dir.is_dir(), "{}: no such folder", dir.display());
        let nested = dir.join("CL");
        let dir = if nested.is_dir() { nested } else { dir.to_owned() };
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(&dir).with_context(|| format!("{}: cannot list the folder", dir.display()))? {
            let path = entry?.path();
            let Some(name) = path.file_name().and_then(|name| name.to_str()) else { continue };
            if !name.starts_with('.') && (name.ends_with(".h") || name.ends_with(".hpp")) && !path.is_dir() {
                files.insert(name.to_owned(), read_text(&path)?);
            }
        }
        ensure!(files.contains_key("cl.h"), "{}: the folder holds neither cl.h nor CL/cl.h", dir.display());
        Ok(Self { dir, files })
    }

    /// Writes the headers to `dir/CL`.
    pub fn write(&self, dir: &Path) -> Result<()> {
        let dir = dir.join("CL");
        fs::create_dir_all(&dir).with_context(|| format!("{}: cannot create the folder", dir.display()))?;
        self.files.iter().try_for_each(|(name, text)| {
            let path = dir.join(name);
            fs::write(&path, text).with_context(|| format!("{}: cannot write the file", path.display()))
        })
    }
}
