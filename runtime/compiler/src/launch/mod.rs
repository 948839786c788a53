//! Runs a kernel over a range.

/// What the launches of one kernel have learnt.
#[derive(Debug, Default)]
pub struct Tuning {}

/// What the work-items of one launch share.
#[derive(Debug, Default)]
pub struct State {
    printed: std::sync::Mutex<Vec<u8>>,
}

impl State {
    /// Adds to what the launch prints when it ends.
    pub fn print(&self, text: &[u8]) {
        self.printed.lock().unwrap_or_else(std::sync::PoisonError::into_inner).extend_from_slice(text);
    }
}
