//! Memory that is first written and then, in part, made executable. It is never both.
//!
//! systemd's `MemoryDenyWriteExecute` and the kernel's `PR_SET_MDWE` refuse to make any memory executable that was not so
//! from the start. They allow mapping a file, so there the code is mapped again, from a file with the same bytes.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::{io, ptr, slice};

pub(super) use clforge_guest::page_size;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap, mmap_anonymous, mprotect, munmap};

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
    /// The file and the offset that it is a copy of, until it is protected.
    origin: Option<(File, usize)>,
}

impl Mapping {
    /// `size` bytes of zeros.
    pub fn new(size: usize, align: usize) -> io::Result<Self> {
        let mapped = size + align.saturating_sub(page_size());
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), mapped, access, MapFlags::PRIVATE) }? as usize;
        Ok(Self { start, mapped, address: start.next_multiple_of(align.max(1)), size, origin: None })
    }

    /// A private copy of a part of a file. `offset` is a whole number of pages.
    pub fn of_file(path: &Path, offset: usize, size: usize) -> io::Result<Self> {
        let (file, access) = (File::open(path)?, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the system chooses the address. The cache replaces and removes its files, but never changes one.
        let start = unsafe { mmap(ptr::null_mut(), size, access, MapFlags::PRIVATE, &file, offset as u64) }? as usize;
        Ok(Self { start, mapped: size, address: start, size, origin: Some((file, offset)) })
    }

    /// Memory that another has mapped, and will unmap.
    ///
    /// # Safety
    /// The range is whole readable pages that outlive this. Each byte that is [completed](Self::complete) is writable or
    /// has its value already.
    pub unsafe fn borrowed(address: usize, size: usize) -> Self {
        Self { start: address, mapped: 0, address, size, origin: None }
    }

    /// Gives a byte its value, without writing to it if it has that.
    pub fn complete(&mut self, offset: usize, value: u8) {
        assert!(offset < self.size);
        let place = (self.address + offset) as *mut u8;
        // SAFETY: the byte is mapped. Until it has its value, it is writable and no code that could read it has run.
        unsafe {
            if place.read() != value {
                place.write(value);
            }
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// For a [new](Self::new) mapping, before [`protect`](Self::protect).
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, initialised and borrowed from `self`.
        unsafe { slice::from_raw_parts_mut(self.address as *mut u8, self.size) }
    }

    /// Protects consecutive parts, each given by its end, which is a whole number of pages.
    pub fn protect(&mut self, parts: &[(Protection, usize)]) -> io::Result<()> {
        let code = parts.first().map_or(0, |&(_, end)| end);
        assert!(parts.iter().all(|&(_, end)| end <= self.size));
        // SAFETY: the range is mapped, and the program writes to it no more.
        let code = unsafe { slice::from_raw_parts(self.address as *const u8, code) };
        super::host::publish(code);
        let (mut start, mut origin) = (0, self.origin.take());
        for &(protection, end) in parts {
            let (part, bytes) = (self.address + start, end - start);
            start = end;
            let access = match protection {
                Protection::Execute => MprotectFlags::READ | MprotectFlags::EXEC,
                Protection::Read => MprotectFlags::READ,
                Protection::Write => continue,
            };
            // SAFETY: the part lies in this mapping, and nothing writes to it from here on.
            match unsafe { mprotect(part as *mut _, bytes, access) } {
                Err(Errno::ACCESS | Errno::PERM) if protection == Protection::Execute => {
                    assert_eq!((part, bytes), (self.address, code.len()), "the code is the first part");
                    let (file, offset) = origin.take().map_or_else(|| in_memory_file(code), Ok)?;
                    let (access, flags) = (ProtFlags::READ | ProtFlags::EXEC, MapFlags::PRIVATE | MapFlags::FIXED);
                    // SAFETY: the part lies in this mapping, and is replaced by the same bytes.
                    unsafe { mmap(part as *mut _, bytes, access, flags, file, offset as u64) }?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// An unnamed file that holds `code`, and its offset there.
fn in_memory_file(code: &[u8]) -> io::Result<(File, usize)> {
    clforge_guest::check_file_size(code.len())?;
    let mut file = File::from(memfd_create("clforge-kernel", MemfdFlags::CLOEXEC)?);
    file.write_all(code)?;
    Ok((file, 0))
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.mapped > 0 {
            // SAFETY: `new` mapped this range, and whoever runs the code in it keeps its owner alive.
            let _ = unsafe { munmap(self.start as *mut _, self.mapped) };
        }
    }
}
