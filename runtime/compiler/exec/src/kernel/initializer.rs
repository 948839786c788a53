//! A program's global constructors, which run as a kernel of one work-item before the first launch of any other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::Kernel;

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

    /// Has `launch` run the constructors' kernel, unless that has been done.
    pub(crate) fn run(&self, launch: impl FnOnce(&Kernel) -> Result<(), String>) -> Result<(), String> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_done() && failure.is_none() {
            *failure = launch(&self.kernel).err();
            self.is_done.store(failure.is_none(), Ordering::Release);
        }
        failure.clone().map_or(Ok(()), Err)
    }
}
