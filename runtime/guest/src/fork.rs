//! State that a child must not inherit from `fork`, which copies no thread but the caller.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

static GENERATION: AtomicU32 = AtomicU32::new(1);

/// A number, never 0, that differs from that of every ancestor which has asked for its own.
#[inline]
pub fn generation() -> u32 {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        // SAFETY: the handler only touches an atomic, which is allowed in a freshly forked child.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
    GENERATION.load(Ordering::Relaxed)
}

/// A value made on first use in each process. A child abandons its parent's, whose locks may be held for ever.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<T>,
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> PerProcess<T> {
    /// One that has no value yet.
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// Threads that race for the first use may each call `make`; one value is kept.
    pub fn get(&self, make: impl Fn() -> T) -> &T {
        let generation = generation();
        loop {
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: a published value is freed only when `self` is dropped.
            if let Some((_, value)) = unsafe { seen.as_ref() }.filter(|(made_in, _)| *made_in == generation) {
                return value;
            }
            let fresh = Box::into_raw(Box::new((generation, make())));
            if self.current.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: `fresh` was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: the pointer is null or came from `Box::into_raw`, and no borrow of it outlives `self`.
        unsafe {
            if current.as_ref().is_some_and(|(made_in, _)| *made_in == generation()) {
                drop(Box::from_raw(current));
            }
        }
    }
}
