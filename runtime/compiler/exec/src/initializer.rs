//! A program's global constructors, which run as a kernel of one work-item before the first launch of any other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::Kernel;
use crate::launch::{Launch, LaunchError, NdRange, ThisThread};

pub struct Initializer {
    kernel: Kernel,
    /// Held while they run. Once they have failed, so does every launch.
    failure: Mutex<Option<String>>,
    is_done: AtomicBool,
}

impl Initializer {
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, failure: Mutex::new(None), is_done: AtomicBool::new(false) }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_done.load(Ordering::Acquire)
    }

    /// Runs the constructors, unless they have run.
    ///
    /// # Safety
    /// They must keep within the program's variables.
    pub(crate) unsafe fn run(&self) -> Result<(), LaunchError> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_done() && failure.is_none() {
            let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
            // SAFETY: the caller's promise.
            *failure =
                unsafe { Launch::new(&self.kernel, &range, []).run(&ThisThread) }.err().map(|error| error.message);
            self.is_done.store(failure.is_none(), Ordering::Release);
        }
        failure.clone().map_or(Ok(()), |message| Err(LaunchError { message }))
    }
}
