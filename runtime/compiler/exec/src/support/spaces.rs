//! Tells which address space a generic pointer points into.

use std::cell::RefCell;
use std::ops::Range;

use clforge_ir::Space;

thread_local! {
    static MEMORY: RefCell<[Range<usize>; 2]> = const { RefCell::new([0..0, 0..0]) };
}

/// Records where the work-groups that this thread is about to run keep their memory: what is not private is local.
pub fn record(local: Range<usize>, private: Range<usize>) {
    MEMORY.set([local, private]);
}

pub(super) extern "C" fn address_space(address: usize) -> i32 {
    let space = MEMORY.with_borrow(|memory| match memory.each_ref().map(|range| range.contains(&address)) {
        [_, true] => Space::Private,
        [true, _] => Space::Local,
        _ => Space::Global,
    });
    space as i32
}
