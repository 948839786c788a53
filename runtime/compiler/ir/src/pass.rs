//! Runs a pass, and on request verifies, prints or times it.
//!
//! `CLFORGE_PASSES` is a list of `verify`, `time`, `print` and `print=PASS`, with commas between. Times and code go to
//! standard error. A debug build always verifies.

use std::cell::RefCell;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clforge_guest::Lazy;

use crate::Sorting;
use crate::code::Function;

/// Calls a pass whose first parameter is a `&mut Function`, through [`run`](crate::pass::run).
#[macro_export]
macro_rules! run {
    ($pass:ident($f:expr $(, $argument:expr)* $(,)?)) => {
        $crate::pass::run(stringify!($pass), $f, |f| $pass(f $(, $argument)*))
    };
}

static REQUESTS: Lazy<Vec<String>> = Lazy::new(|| {
    crate::setting("CLFORGE_PASSES").iter().flat_map(|list| list.split(',')).map(|word| word.trim().into()).collect()
});
static VERIFIES: AtomicBool = AtomicBool::new(cfg!(debug_assertions));

thread_local! {
    /// The runs of each pass, and the time that they took apart from the passes that they ran.
    static TIMES: RefCell<Vec<(&'static str, u32, Duration)>> = const { RefCell::new(Vec::new()) };
}

fn is_requested(word: &str) -> bool {
    REQUESTS.iter().any(|request| request == word)
}

/// From now on, verifies after every pass, as a debug build does.
pub fn always_verify() {
    VERIFIES.store(true, Ordering::Relaxed);
}

/// # Panics
/// If it verifies, and the pass has broken a rule.
pub fn run<T>(name: &'static str, f: &mut Function, pass: impl FnOnce(&mut Function) -> T) -> T {
    let result = timed(name, || pass(f));
    inspect(name, f);
    result
}

// This and `Stopwatch` are apart from the generic functions, so that they are compiled once and not for each pass.
fn inspect(name: &'static str, f: &Function) {
    if (VERIFIES.load(Ordering::Relaxed) || is_requested("verify"))
        && let Err(fault) = timed("verify", || f.verify())
    {
        panic!("after {name}: {fault}");
    }
    if REQUESTS.iter().any(|request| request == "print" || request.strip_prefix("print=") == Some(name)) {
        _ = writeln!(io::stderr(), "; after {name}\n{f}");
    }
}

/// Counts some work as a pass of this name, if times are asked for.
pub fn timed<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let stopwatch = Stopwatch::start();
    let result = work();
    if let Some(stopwatch) = stopwatch {
        stopwatch.stop(name);
    }
    result
}

struct Stopwatch {
    counted_before: Duration,
    start: Instant,
}

impl Stopwatch {
    fn start() -> Option<Self> {
        is_requested("time").then(|| Self { counted_before: Self::counted(), start: Instant::now() })
    }

    fn stop(self, name: &'static str) {
        let own = self.start.elapsed().saturating_sub(Self::counted() - self.counted_before);
        TIMES.with_borrow_mut(|times| match times.iter_mut().find(|entry| entry.0 == name) {
            Some((_, runs, time)) => (*runs, *time) = (*runs + 1, *time + own),
            None => times.push((name, 1, own)),
        });
    }

    fn counted() -> Duration {
        TIMES.with_borrow(|times| times.iter().map(|&(.., time)| time).sum())
    }
}

/// Prints what this thread's passes have taken since it last did, the longest first.
pub fn print_times(kernel: &str) {
    let mut times = TIMES.take();
    times.order_by_key(|&(.., time)| std::cmp::Reverse(time));
    for (name, runs, time) in times {
        _ = writeln!(io::stderr(), "clforge: kernel {kernel}: {:9.3} ms {runs:5} x {name}", time.as_secs_f64() * 1e3);
    }
}
