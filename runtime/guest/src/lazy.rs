//! Values made on first use, by a thread that the host's `fork` may interrupt.
//!
//! `LazyLock` and `OnceLock::get_or_init` hold a lock while they make a value. A child that is forked then has the lock
//! but not the thread, and waits for ever. Here the value is made first, so threads that race may each make one.

use std::ops::Deref;
use std::sync::OnceLock;

/// The value in `cell`, which is made outside the cell's lock if there is none.
#[inline]
pub fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    #[cold]
    fn fill<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        let value = make();
        cell.get_or_init(|| value)
    }
    cell.get().unwrap_or_else(|| fill(cell, make))
}

/// Stands in for `LazyLock` in a `static` that one of the driver's own threads may be the first to read.
pub struct Lazy<T> {
    cell: OnceLock<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    /// One that has no value yet.
    pub const fn new(make: fn() -> T) -> Self {
        Self { cell: OnceLock::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        get_or_make(&self.cell, self.make)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_locked_while_a_value_is_made_and_the_first_is_kept() {
        let cell = OnceLock::new();
        assert_eq!(*get_or_make(&cell, || get_or_make(&cell, || 1) + 1), 1);
    }
}
