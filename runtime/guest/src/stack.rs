//! Stacks of our own, for work that may need more than the host gave its thread.

use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;

use corosensei::stack::{DefaultStack, Stack};

/// The size of a stack that [`with_stack`] makes. Only the pages that are touched take memory.
const SPARE_BYTES: usize = 8 << 20;

thread_local! {
    /// The lowest and the highest address of the stack that this thread is on, once they have been asked for.
    static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Calls `work` on this thread, but on a new stack. A panic passes through to the caller.
pub fn on_new_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> io::Result<T> {
    let (mut work, mut result) = (Some(work), None);
    switch(bytes, &mut || result = work.take().map(|work| work()))?;
    Ok(result.expect("the work has run"))
}

/// Calls `work` with at least `needed` bytes of stack: on the present one if it has them, and else on a new one.
#[inline]
pub fn with_stack<T>(needed: usize, work: impl FnOnce() -> T) -> io::Result<T> {
    if remaining() >= needed { Ok(work()) } else { on_new_stack(SPARE_BYTES.max(needed), work) }
}

fn switch(bytes: usize, work: &mut dyn FnMut()) -> io::Result<()> {
    struct Restore(Option<(usize, usize)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            BOUNDS.set(self.0);
        }
    }

    let stack = DefaultStack::new(bytes)?;
    let top = stack.base().get();
    let _outer = Restore(BOUNDS.replace(Some((top - bytes, top))));
    corosensei::on_stack(stack, work);
    Ok(())
}

/// The bytes left below the caller. None are counted on a stack of unknown size, such as a host's coroutine has.
fn remaining() -> usize {
    let (bottom, top) = BOUNDS.get().unwrap_or_else(|| {
        let bounds = bounds_of_thread().unwrap_or_default();
        BOUNDS.set(Some(bounds));
        bounds
    });
    let here = std::ptr::from_ref(&top).addr();
    if (bottom..top).contains(&here) { here - bottom } else { 0 }
}

#[cold]
fn bounds_of_thread() -> Option<(usize, usize)> {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after the first call has initialised them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let failure = libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (failure == 0).then(|| (bottom.addr(), bottom.addr() + size))
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    const SMALL: usize = 128 << 10;

    fn on_small_thread(test: fn()) {
        std::thread::Builder::new().stack_size(SMALL).spawn(test).unwrap().join().unwrap();
    }

    #[test]
    fn a_new_stack_is_made_only_when_the_present_one_is_too_small() {
        #[inline(never)]
        fn fill_a_mebibyte() -> usize {
            black_box(&mut [1_u8; 1 << 20]).len()
        }
        on_small_thread(|| {
            assert!((1 << 10..=SMALL).contains(&with_stack(1 << 10, remaining).unwrap()));
            assert_eq!(with_stack(4 << 20, fill_a_mebibyte).unwrap(), 1 << 20);
            assert!(on_new_stack(64 << 20, || with_stack(1 << 20, remaining)).unwrap().unwrap() > SPARE_BYTES);
        });
    }

    #[test]
    fn a_panic_comes_back_to_the_first_stack() {
        on_small_thread(|| {
            assert!(std::panic::catch_unwind(|| on_new_stack(SPARE_BYTES, || panic!("expected"))).is_err());
            assert!((1..=SMALL).contains(&remaining()));
        });
    }

    #[test]
    fn a_coroutine_of_the_hosts_counts_as_full() {
        assert_eq!(corosensei::on_stack(DefaultStack::default(), remaining), 0);
    }

    #[test]
    fn a_stack_that_cannot_be_had_is_an_error() {
        assert_eq!(on_new_stack(1 << 60, || ()).unwrap_err().kind(), io::ErrorKind::OutOfMemory);
    }
}
