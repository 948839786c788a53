//! Starting threads that the host does not notice.

use std::io;
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};

use crate::signals::Signals;
use crate::{Cpus, environment, fork_gate, limits};

/// Under a limit on memory, a stack that may be smaller takes this fraction of the limit.
const STACKS_IN_LIMIT: u64 = 512;

/// A thread that is about to be started.
///
/// It takes none of the host's asynchronous signals, and may run on all the device's CPUs even if the caller is pinned
/// to one. The system may refuse it, so the caller needs another way to get its work done.
///
/// ```
/// let thread = clforge_guest::Thread::new("clforge-example", 1 << 20).spawn(|| 6 * 7);
/// assert_eq!(thread.unwrap().join().unwrap(), 42);
/// ```
pub struct Thread<'a> {
    name: &'a str,
    stack_bytes: usize,
}

impl<'a> Thread<'a> {
    /// The system shows the first 15 bytes of `name`.
    pub fn new(name: &'a str, stack_bytes: usize) -> Self {
        Self { name, stack_bytes }
    }

    /// Lets the stack be as small as `least_bytes` where the process has a tight [limit](crate::memory_limit).
    pub fn shrinking_to(self, least_bytes: usize) -> Self {
        let affordable = limits::memory_limit().map_or(usize::MAX, |limit| (limit / STACKS_IN_LIMIT) as usize);
        Self { stack_bytes: self.stack_bytes.min(affordable.max(least_bytes)), ..self }
    }

    /// Starts the thread.
    pub fn spawn<T: Send + 'static>(self, body: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
        // Boxed, so that the standard library's code is compiled once for each `T` and not for each body.
        self.spawn_boxed(Box::new(body))
    }

    fn spawn_boxed<T: Send + 'static>(self, body: Box<dyn FnOnce() -> T + Send>) -> io::Result<JoinHandle<T>> {
        self.start(|builder| builder.spawn(as_our_own(body)))
    }

    /// Starts the thread in a scope.
    pub fn spawn_scoped<'scope, T: Send + 'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        body: impl FnOnce() -> T + Send + 'scope,
    ) -> io::Result<ScopedJoinHandle<'scope, T>> {
        self.start(|builder| builder.spawn_scoped(scope, as_our_own(body)))
    }

    fn start<T>(self, spawn: impl FnOnce(Builder) -> T) -> T {
        limits::restrain_arenas();
        fork_gate::install();
        let builder = Builder::new().name(self.name.to_owned()).stack_size(self.stack_bytes);
        // A new thread inherits the mask, so there is no moment at which it could take a signal.
        Signals::asynchronous().blocked_during(|| spawn(builder))
    }
}

fn as_our_own<T>(body: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let cpus = Cpus::of_device();
    // Brings the copy up to date that the new thread will read.
    environment::variables();
    move || {
        environment::IS_OURS.set(true);
        cpus.inspect(|cpus| cpus.confine_this_thread());
        body()
    }
}
