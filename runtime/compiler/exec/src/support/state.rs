//! What the work-items of one launch share: the text that they print, and the faults that they meet.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, PoisonError};

use clforge_abi::check::Place;

use super::check::Checker;
use super::output::Output;

#[repr(C)]
#[derive(Debug, Default)]
pub struct State {
    /// The part that compiled code reads, which must come first.
    visible: clforge_abi::support::State,
    pub(super) output: Output,
    pub(super) checker: Option<Checker>,
    /// Stays empty if there is a checker.
    trap: Mutex<Option<Trap>>,
}

/// The first work-item, in the order of ids, that trapped.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Trap {
    /// From the last dimension to the first.
    ids: [u64; 3],
    message: String,
}

impl State {
    pub(crate) fn new(checker: Option<Checker>) -> Self {
        Self { visible: checker.as_ref().map(Checker::visible).unwrap_or_default(), checker, ..Self::default() }
    }

    /// Prints what is left to print. Fails with a line for each fault that the work-items met.
    pub(crate) fn finish(self, kernel: &str, dimensions: usize) -> Result<(), String> {
        self.output.finish();
        let trap = self.trap.into_inner().unwrap_or_else(PoisonError::into_inner).map(|Trap { ids, message }| {
            let ids: Vec<String> = ids.iter().rev().take(dimensions).map(u64::to_string).collect();
            format!("in kernel `{kernel}`, work-item ({}) stopped: {message}", ids.join(", "))
        });
        self.checker.map_or(trap.map_or(Ok(()), Err), Checker::finish)
    }
}

/// Fails the launch. The other work-items run on, so the report does not depend on the order in which they do.
///
/// # Safety
/// `message` is null or a C string.
pub(super) unsafe extern "C" fn trap(state: &State, message: *const c_char, x: u64, y: u64, z: u64) {
    // SAFETY: the caller's promise.
    let message = if message.is_null() { c"it trapped" } else { unsafe { CStr::from_ptr(message) } };
    if let Some(checker) = &state.checker {
        return checker.stop(None, format!("stopped: {}", message.to_string_lossy()), [x, y, z]);
    }
    let mut first = state.trap.lock().unwrap_or_else(PoisonError::into_inner);
    if first.as_ref().is_none_or(|first| [z, y, x] < first.ids) {
        *first = Some(Trap { ids: [z, y, x], message: message.to_string_lossy().into_owned() });
    }
}

/// Fails the launch for an `assert`.
///
/// # Safety
/// `expression` and `file` are null or C strings.
pub(super) unsafe extern "C" fn fail_assertion(
    state: &State,
    expression: *const c_char,
    file: *const c_char,
    line: i32,
    x: u64,
    y: u64,
    z: u64,
) {
    let text = |text: *const c_char| {
        // SAFETY: the caller's promise.
        let text = if text.is_null() { c"?" } else { unsafe { CStr::from_ptr(text) } };
        text.to_string_lossy()
    };
    if let Some(checker) = &state.checker {
        let place = Place { file: text(file).into_owned(), line: line as u32 };
        return checker.stop(Some(place), format!("fails the assertion `{}`", text(expression)), [x, y, z]);
    }
    let message = format!("{}:{line}: the assertion `{}` failed\0", text(file), text(expression));
    // SAFETY: the message ends with a NUL.
    unsafe { trap(state, message.as_ptr().cast(), x, y, z) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_names_the_first_work_item_that_trapped() {
        let state = State::default();
        for (message, x, y) in [(c"late", 0, 2), (c"first", 7, 1), (c"second", 8, 1)] {
            // SAFETY: the message is a C string.
            unsafe { trap(&state, message.as_ptr(), x, y, 0) };
        }
        assert_eq!(state.finish("k", 2).unwrap_err(), "in kernel `k`, work-item (7, 1) stopped: first");
    }
}
