//! The memory behind buffers, images and shared virtual memory.

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::os::{self, HUGE_PAGE, PAGE, Pages};
use crate::sync::lock;

/// Every allocation is aligned for the largest type, `long16`.
pub const ALIGNMENT: usize = 128;
/// From this size on, allocations start on a page.
const PAGE_ALIGNED_FROM: usize = 64 << 10;
/// The least that the specification lets a device allow.
const ALWAYS_ALLOWED: usize = 32 << 20;

/// The size of the largest allocation.
pub fn max_size() -> u64 {
    (os::memory_size() / 2).max(ALWAYS_ALLOWED as u64) & !(PAGE as u64 - 1)
}

pub fn is_allowed(size: usize) -> bool {
    size > 0 && (size <= ALWAYS_ALLOWED || size as u64 <= max_size())
}

/// Zeroed when it is new.
pub struct Storage {
    address: usize,
    size: usize,
    source: Source,
}

enum Source {
    Heap(Layout),
    Pages { _owner: Pages },
}

impl Storage {
    /// `alignment` is a power of two, at most a page.
    pub fn new(size: usize, alignment: usize) -> Option<Self> {
        if size >= HUGE_PAGE {
            let offset = stagger();
            let pages = Pages::new(size.checked_add(offset)?)?;
            return Some(Self { address: pages.address() + offset, size, source: Source::Pages { _owner: pages } });
        }
        let alignment = alignment.max(if size >= PAGE_ALIGNED_FROM { PAGE } else { ALIGNMENT });
        let layout = Layout::from_size_align(size.max(1).next_multiple_of(ALIGNMENT), alignment).ok()?;
        // SAFETY: the layout's size is not zero.
        let address = unsafe { alloc::alloc_zeroed(layout) } as usize;
        (address != 0).then(|| Self { address, size, source: Source::Heap(layout) })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: allocated in `new` with this layout.
            unsafe { alloc::dealloc(self.address as *mut u8, layout) };
        }
    }
}

/// Where in its first huge page the next allocation starts. If all started at 0, the same index in several buffers
/// would fall into the same set of the second-level cache.
fn stagger() -> usize {
    static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
    ALLOCATIONS.fetch_add(1, Ordering::Relaxed) % 32 * 5 % 32 * PAGE
}

/// The storage of a few released objects. Array code makes and drops temporaries of one size, and new pages cost more
/// to fault in than most kernels take to fill them.
#[derive(Default)]
pub struct Spares(Mutex<VecDeque<Storage>>);

impl Spares {
    const SIZES: RangeInclusive<usize> = PAGE_ALIGNED_FROM..=32 << 20;
    const MAX_COUNT: usize = 8;
    const MAX_BYTES: usize = 64 << 20;

    /// A spare of this size, which starts on a page, or else new storage. `alignment` is a power of two, at most a page.
    pub fn take(&self, size: usize, alignment: usize) -> Option<Storage> {
        let spare = Self::SIZES.contains(&size).then(|| {
            let mut spares = lock(&self.0);
            spares.iter().rposition(|spare| spare.size == size).and_then(|newest| spares.remove(newest))
        });
        spare.flatten().or_else(|| Storage::new(size, alignment)).or_else(|| {
            // Under `ulimit -v`, the other spares may be all that is in the way.
            lock(&self.0).clear();
            Storage::new(size, alignment)
        })
    }

    pub fn keep(&self, storage: Storage) {
        if Self::SIZES.contains(&storage.size) {
            let mut spares = lock(&self.0);
            spares.push_back(storage);
            while spares.len() > Self::MAX_COUNT || spares.iter().map(Storage::size).sum::<usize>() > Self::MAX_BYTES {
                spares.pop_front();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spares_are_reused_and_bounded() {
        let spares = Spares::default();
        let first = spares.take(HUGE_PAGE, ALIGNMENT).unwrap();
        let address = first.address();
        spares.keep(first);
        assert_ne!(spares.take(HUGE_PAGE + 1, ALIGNMENT).unwrap().address(), address);
        assert_eq!(spares.take(HUGE_PAGE, ALIGNMENT).unwrap().address(), address);
        for (size, kept) in [(PAGE, 0), (40 << 20, 0), (HUGE_PAGE, Spares::MAX_COUNT), (30 << 20, 2)] {
            (0..20).for_each(|_| spares.keep(Storage::new(size, ALIGNMENT).unwrap()));
            assert_eq!(lock(&spares.0).len(), kept);
        }
    }
}
