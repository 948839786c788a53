//! The threads that compile.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use clforge_ir::{Error, Result, limits};

use crate::float_mode;

/// Only the pages that a pass touches take memory.
const STACK_BYTES: usize = 256 << 20;

/// Each `llc` takes some 60 MB, so a machine with many cores does not start one on each.
const MOST_COMPILERS: usize = 8;

/// Runs our passes on a thread of their own, where the caller's stack size and float mode do not matter and a panic
/// becomes an error.
pub fn isolated<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("clforge-compile".into()).stack_size(STACK_BYTES);
        let started = builder.spawn_scoped(scope, || {
            limits::limit_this_thread();
            // A new thread inherits its parent's rounding and flushing, which would change the constants that we fold.
            float_mode::with_default(false, work)
        });
        let thread = started.map_err(|error| Error::internal(format_args!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| {
            if let Some(limit) = panic.downcast_ref::<Error>() {
                return Err(limit.clone());
            }
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::internal(format_args!("a fault in clforge's compiler: {}", message.unwrap_or("unknown"))))
        })
    })
}

/// Runs `job` on the items, several at a time, until all are done or one has failed on each thread.
pub fn side_by_side<T: Sync>(items: &[T], job: impl Fn(&T) -> bool + Sync) {
    let next = AtomicUsize::new(0);
    let work = || while items.get(next.fetch_add(1, Ordering::Relaxed)).is_some_and(&job) {};
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..cores.min(items.len()).min(MOST_COMPILERS) {
            // A helper that cannot start leaves its share to the others.
            let _ = thread::Builder::new().name("clforge-compile".into()).spawn_scoped(scope, work);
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
    }
}
