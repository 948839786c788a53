//! Launches that run the version of a kernel which a debugger can step through.

use std::time::Duration;

use super::{Launch, LaunchError, ThisThread, Workers};
use crate::{Code, debugger};

impl Launch {
    /// Whether a debugger watches this launch, and it waits for no other thread. If the thread that enqueues it also runs
    /// it, a backtrace leads to the host's call.
    pub fn is_debugged(&self) -> bool {
        self.stepped.as_ref().is_some_and(|code| !code.layout.may_wait && debugger::is_attached())
    }

    /// # Safety
    /// As for [`run`](Self::run).
    pub(super) unsafe fn run_stepped(&self, code: &Code, workers: &dyn Workers) -> Result<Duration, LaunchError> {
        // On one thread, work-items reach a breakpoint in order, and none interrupts another's step.
        let workers = if self.is_debugged() { &ThisThread } else { workers };
        // SAFETY: the caller's promise. This version assumes nothing.
        unsafe { self.run_code(code, workers) }.map(|()| Duration::ZERO)
    }
}
