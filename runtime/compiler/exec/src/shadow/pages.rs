//! Zeroed memory, of which only the pages that are touched take up room.

use std::ptr;

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

#[derive(Debug)]
pub struct Pages {
    address: usize,
    size: usize,
}

impl Pages {
    /// `size` is not zero.
    pub fn new(size: usize) -> Option<Self> {
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), size, access, flags) }.ok()?;
        // SAFETY: the mapping is ours, and this advice leaves its contents alone. Without it, all is only slower.
        _ = unsafe { madvise(start, size, Advice::LinuxHugepage) };
        Some(Self { address: start.expose_provenance(), size })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range, and whoever uses it keeps its owner alive.
        _ = unsafe { munmap(ptr::with_exposed_provenance_mut(self.address), self.size) };
    }
}
