//! Carries what kernels print to the host's standard output.
//!
//! The text goes straight to the file descriptor, so no stream of the host's is locked for it.

use std::sync::{Mutex, PoisonError};

/// The bytes that a launch gathers before it writes them. Any amount may be printed.
pub const PRINTF_BUFFER_BYTES: usize = 1 << 20;

/// The text of one launch that is not yet written.
#[derive(Debug, Default)]
pub(super) struct Output(Mutex<Vec<u8>>);

impl Output {
    /// Adds the text of one call, which stays in one piece.
    pub fn print(&self, text: &[u8]) {
        let mut gathered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        gathered.extend_from_slice(text);
        if gathered.len() >= PRINTF_BUFFER_BYTES {
            write(&gathered);
            gathered.clear();
        }
    }

    pub fn finish(self) {
        let gathered = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !gathered.is_empty() {
            write(&gathered);
        }
    }
}

fn write(text: &[u8]) {
    flush_host();
    clforge_guest::write_stream(libc::STDOUT_FILENO, text);
}

/// Writes what the host has printed through C, unless one of its threads is printing at this very moment.
pub(super) fn flush_host() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        fn ftrylockfile(stream: *mut libc::FILE) -> libc::c_int;
        fn funlockfile(stream: *mut libc::FILE);
    }
    // SAFETY: the C library's `stdout` lasts as long as the process, and the lock is given back.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
            funlockfile(stdout);
        }
    }
}
