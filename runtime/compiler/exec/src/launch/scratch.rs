//! Each thread's memory for the local and private variables of the work-group that it runs.

use std::cell::Cell;
use std::mem::MaybeUninit;

use clforge_abi::entry::ALIGNMENT;

/// The most that a thread keeps from one launch to the next.
const KEPT_BYTES: usize = 4 << 20;

#[repr(C, align(128))]
struct Line(MaybeUninit<[u8; ALIGNMENT as usize]>);

thread_local! {
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Calls `work` with this many aligned bytes, unless they cannot be had. A vector may overhang either end.
pub(super) fn with_scratch<T>(bytes: u64, alignment: u64, work: impl FnOnce(*mut u8) -> T) -> Option<T> {
    // A launch from an exit handler finds the thread's variables gone.
    let mut lines = KEPT.try_with(Cell::take).unwrap_or_default();
    lines.try_reserve_exact(usize::try_from(bytes / ALIGNMENT + alignment / ALIGNMENT + 3).ok()?).ok()?;
    let after_overhang = lines.as_mut_ptr().wrapping_add(1).cast::<u8>();
    let result = work(after_overhang.map_addr(|address| address.next_multiple_of(alignment as usize)));
    if lines.capacity() * size_of::<Line>() <= KEPT_BYTES {
        KEPT.try_with(|kept| kept.set(lines)).ok();
    }
    Some(result)
}
