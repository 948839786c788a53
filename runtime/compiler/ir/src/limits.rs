//! The sizes and times past which a build is refused.

use std::cell::Cell;

use clforge_guest::Clock;
use clforge_text::command::Caps;

use crate::{Error, ErrorKind, Result};

/// A program's source together with its embedded headers, or a SPIR-V module.
pub const SOURCE_BYTES: usize = 64 << 20;
/// One string of build options.
pub const OPTION_BYTES: usize = 4 << 20;
/// All the program-scope variables of one executable.
pub const GLOBAL_VARIABLE_BYTES: usize = 256 << 20;

/// What any one tool may use. Our own passes get the same time.
pub fn tool_caps() -> Caps {
    Caps::of_builds(crate::setting)
}

/// Refuses `what` if it is past its limit.
pub fn check_size(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        let message = format_args!("the size of {what}, {bytes} bytes, is past the limit of {} MiB", limit >> 20);
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

/// The most values in one function while our passes work on it, which holds their memory to about 2 GiB.
const VALUES: usize = 8 << 20;

thread_local! {
    /// While this thread runs our passes, the seconds that they may take and its processor time when they have.
    static ALLOWANCE: Cell<Option<(u32, f64)>> = const { Cell::new(None) };
}

/// Gives `passes` the time that a tool has. The caller must catch what unwinds.
pub fn limited<T>(passes: impl FnOnce() -> T) -> T {
    struct Restore(Option<(u32, f64)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            ALLOWANCE.set(self.0);
        }
    }

    let seconds = tool_caps().seconds;
    let _outer = Restore(ALLOWANCE.replace(Some((seconds, Clock::Thread.seconds() + f64::from(seconds)))));
    passes()
}

/// Unwinds with an [`Error`] if our passes are past a limit. Every pass comes by here, as it makes its function's graph.
pub fn check_passes(values: usize) {
    let Some((seconds, deadline)) = ALLOWANCE.get().filter(|_| cfg!(panic = "unwind") && values > 1_000) else {
        return;
    };
    let message = if values > VALUES {
        format!("a function grew past the limit of {VALUES} values")
    } else if Clock::Thread.seconds() >= deadline {
        format!("the compiler's passes took more than the limit of {seconds} s")
    } else {
        return;
    };
    std::panic::resume_unwind(Box::new(Error::new(ErrorKind::Limit, message)));
}
