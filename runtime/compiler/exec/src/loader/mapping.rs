//! Anonymous memory that is first written and then, in part, made executable. It is never both.

use std::{io, ptr, slice};

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
pub(super) use rustix::param::page_size;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    Execute,
    Read,
    Write,
}

#[derive(Debug)]
pub(super) struct Mapping {
    /// All that was mapped, which has room to align the part in use.
    start: usize,
    mapped: usize,
    address: usize,
    size: usize,
}

impl Mapping {
    /// `size` bytes of zeros.
    pub fn new(size: usize, align: usize) -> io::Result<Self> {
        let mapped = size + align.saturating_sub(page_size());
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), mapped, access, MapFlags::PRIVATE) }? as usize;
        Ok(Self { start, mapped, address: start.next_multiple_of(align.max(1)), size })
    }

    /// The same, within memory that `reserve` gives for good.
    pub fn within(size: usize, align: usize, reserve: impl FnOnce(usize) -> io::Result<usize>) -> io::Result<Self> {
        let start = reserve(size + align.saturating_sub(page_size()))?;
        Ok(Self { start, mapped: 0, address: start.next_multiple_of(align.max(1)), size })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// For use before [`protect`](Self::protect).
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, initialised and borrowed from `self`.
        unsafe { slice::from_raw_parts_mut(self.address as *mut u8, self.size) }
    }

    /// Protects consecutive parts, each given by its end, which is a whole number of pages.
    pub fn protect(&mut self, parts: &[(Protection, usize)]) -> io::Result<()> {
        super::host::publish(self.bytes_mut());
        let mut start = 0;
        for &(protection, end) in parts {
            let part = &mut self.bytes_mut()[start..end];
            start = end;
            let access = match protection {
                Protection::Execute => MprotectFlags::READ | MprotectFlags::EXEC,
                Protection::Read => MprotectFlags::READ,
                Protection::Write => continue,
            };
            // SAFETY: the part lies in our own mapping, and nothing writes to it from here on.
            unsafe { mprotect(part.as_mut_ptr().cast(), part.len(), access) }?;
        }
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.mapped > 0 {
            // SAFETY: `new` mapped this range, and whoever runs the code in it keeps its owner alive.
            let _ = unsafe { munmap(self.start as *mut _, self.mapped) };
        }
    }
}
