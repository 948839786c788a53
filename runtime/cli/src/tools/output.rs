//! A file that is written once the program has ended.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// It is opened first, so that a bad path wastes no run, but keeps its contents until there are new ones.
pub struct Output {
    path: PathBuf,
    file: File,
    /// Whether this has made the file, and written nothing to it yet.
    is_blank: bool,
}

impl Output {
    pub fn open(path: &Path) -> Result<Self> {
        let is_blank = path.symlink_metadata().is_err();
        let file = File::options().append(true).create(true).open(path).with_context(|| failure(path))?;
        Ok(Self { path: path.to_owned(), file, is_blank })
    }

    pub fn replace(&mut self, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        self.is_blank = false;
        let replace = || {
            if self.file.metadata()?.is_file() {
                self.file.set_len(0)?;
            }
            let mut writer = BufWriter::new(&self.file);
            write(&mut writer).and_then(|()| writer.flush())
        };
        replace().with_context(|| failure(&self.path))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.is_blank {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
