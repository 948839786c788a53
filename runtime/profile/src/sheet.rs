//! The layout of the shared memory. All of it starts as zeros, and pages that nothing writes cost nothing.

use std::io;
use std::os::fd::AsFd;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use clforge_guest::Clock;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// Ends in the number of the layout, as the command and the driver may be of different releases.
pub const MAGIC: u64 = u64::from_le_bytes(*b"CLFPROF2");
pub const ROWS: usize = 1 << 15;
pub const SPANS: usize = 400_000;
const TEXT_BYTES: usize = 16 << 20;
/// Stands between the parts of a label.
pub const SEPARATOR: &str = "\0";

#[repr(C)]
pub struct Sheet {
    pub magic: AtomicU64,
    /// These count on past the room that there is.
    pub spans_used: AtomicU64,
    pub text_used: AtomicU64,
    /// A hash table. The first row for each kind is no part of it, and takes what finds no room there.
    pub rows: [RowCells; ROWS],
    pub spans: [SpanCells; SPANS],
    pub text: [AtomicU8; TEXT_BYTES],
}

/// Times are in nanoseconds. A row shares no cache line with another.
#[repr(C, align(64))]
pub struct RowCells {
    /// 0 while the row is free.
    pub key: AtomicU64,
    pub kind: AtomicU32,
    pub label_start: AtomicU32,
    pub label_bytes: AtomicU32,
    /// The id of the first thread that added to the row.
    pub owner: AtomicU32,
    /// Only that thread writes this, so it needs no atomic addition, which takes a twentieth of the smallest transfer.
    pub by_owner: Tally,
    pub by_others: Tally,
    pub time: AtomicU64,
    pub longest: AtomicU64,
    pub last_start: AtomicU64,
}

#[repr(C)]
pub struct Tally {
    pub count: AtomicU64,
    pub amount: AtomicU64,
}

impl RowCells {
    #[inline]
    pub fn count(&self) -> u64 {
        self.by_owner.count.load(Relaxed).wrapping_add(self.by_others.count.load(Relaxed))
    }

    pub fn amount(&self) -> u64 {
        self.by_owner.amount.load(Relaxed).wrapping_add(self.by_others.amount.load(Relaxed))
    }

    /// Counts one thing that the thread with this id has done.
    #[inline]
    pub fn add(&self, thread: u32, amount: u64) {
        let owner = self.owner.load(Relaxed);
        if owner == thread || (owner == 0 && self.owner.compare_exchange(0, thread, Relaxed, Relaxed).is_ok()) {
            let add = |cell: &AtomicU64, more: u64| cell.store(cell.load(Relaxed).wrapping_add(more), Relaxed);
            add(&self.by_owner.count, 1);
            add(&self.by_owner.amount, amount);
        } else {
            self.by_others.count.fetch_add(1, Relaxed);
            self.by_others.amount.fetch_add(amount, Relaxed);
        }
    }
}

#[repr(C)]
pub struct SpanCells {
    pub start: AtomicU64,
    pub time: AtomicU64,
    pub amount: AtomicU64,
    pub process: AtomicU32,
    pub thread: AtomicU32,
    /// One more than the row's number. It is written last.
    pub row: AtomicU32,
}

/// Nanoseconds of a clock that all processes share.
#[inline]
pub fn now() -> u64 {
    Clock::Monotonic.nanoseconds()
}

pub struct Mapped(NonNull<Sheet>);

// SAFETY: it owns its mapping, which holds nothing but atomics.
unsafe impl Send for Mapped {}
// SAFETY: the same.
unsafe impl Sync for Mapped {}

impl Mapped {
    pub fn new(file: impl AsFd) -> io::Result<Self> {
        if rustix::fs::fstat(&file)?.st_size as u64 != size_of::<Sheet>() as u64 {
            return Err(io::Error::other("it is no session of this release"));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { mmap(ptr::null_mut(), size_of::<Sheet>(), access, MapFlags::SHARED, file, 0) }?;
        NonNull::new(start.cast()).map(Self).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
    }
}

impl std::ops::Deref for Mapped {
    type Target = Sheet;

    #[inline]
    fn deref(&self) -> &Sheet {
        // SAFETY: the mapping starts at a page and has a sheet's size. Any bytes are valid atomics, and others may change them.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: `new` mapped this range, and no borrow of it is left.
        let _ = unsafe { munmap(self.0.as_ptr().cast(), size_of::<Sheet>()) };
    }
}
