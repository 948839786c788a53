//! Memory taken straight from the kernel.

use std::ptr;

pub const PAGE: usize = 4 << 10;
pub const HUGE_PAGE: usize = 2 << 20;

/// Zeroed memory that starts on a huge page, and is backed by huge pages where the system allows.
pub struct Pages {
    mapping: usize,
    length: usize,
}

impl Pages {
    pub fn new(size: usize) -> Option<Self> {
        let length = size.checked_add(HUGE_PAGE)?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), length, access, kind, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return None;
        }
        let pages = Self { mapping: mapping as usize, length };
        // SAFETY: the range lies in the mapping. A refusal only costs speed.
        unsafe { libc::madvise(pages.address() as *mut _, size, libc::MADV_HUGEPAGE) };
        Some(pages)
    }

    pub fn address(&self) -> usize {
        self.mapping.next_multiple_of(HUGE_PAGE)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `new`, and its users keep `self` alive.
        unsafe { libc::munmap(self.mapping as *mut _, self.length) };
    }
}
