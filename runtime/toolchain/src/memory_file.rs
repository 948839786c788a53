//! Files that live in memory, so that a build needs no writable folder.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::descriptor::off_standard_streams;

/// An unnamed file that a child can open by [`path`](Self::path).
#[derive(Debug)]
pub struct MemoryFile(Arc<File>);

impl MemoryFile {
    /// Makes a file that holds `contents`.
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        clforge_guest::check_file_size(contents.len())?;
        let mut file = File::from(off_standard_streams(memfd_create("clforge", MemfdFlags::CLOEXEC)?)?);
        file.write_all(contents)?;
        Ok(Self(Arc::new(file)))
    }

    /// The file's name inside a child that was started with it.
    pub fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }

    /// Everything that the file holds now.
    pub fn contents(&self) -> io::Result<Vec<u8>> {
        let mut contents = vec![0; self.size()? as usize];
        self.0.read_exact_at(&mut contents, 0)?;
        Ok(contents)
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    /// Takes back what a tool has added since the file had this size.
    pub(crate) fn cut_to(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    /// The same file, under the same path.
    pub(crate) fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    pub(crate) fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
