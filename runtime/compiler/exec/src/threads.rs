//! The stacks and threads on which a caller's own compiling is done.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{ptr, thread};

use clforge_guest::{Lazy, Thread, on_new_stack};
use clforge_ir::{Error, Result, limits};
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use crate::float_mode;

/// The stack for our passes. Only the pages that they touch take memory.
const STACK_BYTES: usize = 256 << 20;
/// Under `ulimit -v` or `-d` it takes this fraction of the limit, but never less than [`LEAST_STACK_BYTES`].
const STACKS_IN_LIMIT: u64 = 32;
const LEAST_STACK_BYTES: usize = 8 << 20;
/// The stack of a thread that compiles, for what it does around our passes.
pub(crate) const THREAD_STACK_BYTES: usize = 512 << 10;

/// Each `llc` takes some 60 MB, so a machine with many cores does not start one on each.
const MOST_COMPILERS: usize = 8;

/// The cores that this process may use.
pub fn cores() -> usize {
    static CORES: Lazy<usize> = Lazy::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// Runs our passes on a stack of their own and in the default float mode, with a time limit. A panic becomes an error.
///
/// It starts no thread, so it works where the system allows no more.
pub fn isolated<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let no_stack = || Error::internal("there is no memory for the compiler's stack");
    let stack_bytes = affordable_stack().ok_or_else(no_stack)?;
    // The host's rounding and flushing would change the constants that we fold.
    let work = || limits::limited(|| float_mode::with_default(false, work));
    let work = || on_new_stack(stack_bytes, work).map_err(|_| no_stack())?;
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        if let Some(limit) = panic.downcast_ref::<Error>() {
            return Err(limit.clone());
        }
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(format_args!("a fault in clforge's compiler: {}", message.unwrap_or("unknown"))))
    })
}

/// The largest stack that leaves as much again for the passes' other memory.
fn affordable_stack() -> Option<usize> {
    let share = clforge_guest::memory_limit().map_or(usize::MAX, |limit| (limit / STACKS_IN_LIMIT) as usize);
    let halvings = std::iter::successors(Some(share.clamp(LEAST_STACK_BYTES, STACK_BYTES)), |bytes| Some(bytes / 2));
    halvings.take_while(|&bytes| bytes >= LEAST_STACK_BYTES).find(|&bytes| {
        // SAFETY: the system chooses the address, and the mapping is removed before anything knows of it.
        unsafe {
            let mapped =
                mmap_anonymous(ptr::null_mut(), 2 * bytes, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE);
            mapped.and_then(|start| munmap(start, 2 * bytes)).is_ok()
        }
    })
}

/// Runs `job` on the items, several at a time, until all are done or one has failed on each thread.
pub fn side_by_side<T: Sync>(items: &[T], job: impl Fn(&T) -> bool + Sync) {
    let next = AtomicUsize::new(0);
    let work = || while items.get(next.fetch_add(1, Ordering::Relaxed)).is_some_and(&job) {};
    thread::scope(|scope| {
        for _ in 1..cores().min(items.len()).min(MOST_COMPILERS) {
            // A helper that cannot start leaves its share to the others.
            let _ = Thread::new("clforge-compile", THREAD_STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
}

#[cfg(test)]
mod tests {
    use clforge_ir::ErrorKind;

    use super::*;

    #[test]
    fn passes_that_outgrow_their_limit_give_an_error() {
        let outgrow = || {
            limits::check_passes(usize::MAX);
            Ok(())
        };
        let error = isolated(outgrow).unwrap_err();
        assert!(error.kind == ErrorKind::Limit && error.log.contains("grew past the limit"), "{error}");
        // The limits end with the work.
        limits::check_passes(usize::MAX);
    }
}
