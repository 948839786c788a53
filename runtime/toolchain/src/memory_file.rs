//! Files that live in memory, so that a build needs no writable folder.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

/// The first descriptor that a child's standard streams do not replace. A host may have closed its own.
const FIRST_FREE_DESCRIPTOR: i32 = 3;

/// An unnamed file that a child can open by [`path`](Self::path).
#[derive(Debug)]
pub struct MemoryFile(File);

impl MemoryFile {
    /// Makes a file that holds `contents`.
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        let descriptor = memfd_create("clforge", MemfdFlags::CLOEXEC)?;
        let mut file = File::from(fcntl_dupfd_cloexec(descriptor, FIRST_FREE_DESCRIPTOR)?);
        file.write_all(contents)?;
        Ok(Self(file))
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

    pub(crate) fn stream(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    pub(crate) fn set_inherited(&self, inherited: bool) -> io::Result<()> {
        Ok(fcntl_setfd(&self.0, if inherited { FdFlags::empty() } else { FdFlags::CLOEXEC })?)
    }
}
