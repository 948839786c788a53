//! The shared memory in which the driver records a program's kernels, transfers and builds for `clforge profile`.
//!
//! The command makes a [`Session`] and names it in [`VARIABLE`]. Each process that inherits the variable maps the same
//! memory, and its [`Recorder`] writes there with atomics alone. So nothing has to be flushed: a program may fork, crash
//! or be killed, and all that it has finished is on record. The memory has a fixed size, however long the program runs.
//!
//! Two readings of the clock take half as long as the smallest transfer. So [brief](start_brief) work is always counted,
//! but timed only now and then, and each such sample stands for those that were left out before it.

mod recorder;
mod session;
mod sheet;

pub use recorder::{Recorder, Row, Timer, start, start_brief, timed};
pub use session::{Profile, Session, Span, Total};

/// The environment variable that holds a session's path.
pub const VARIABLE: &str = "CLFORGE_PROFILE_SESSION";

/// What a row counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Launches of one version of a kernel. Their amount is work-items.
    Kernel,
    /// Their amount is bytes.
    Transfer,
    Build,
}

impl Kind {
    /// In the order of their discriminants.
    pub const ALL: [Self; 3] = [Self::Kernel, Self::Transfer, Self::Build];
}

/// What a row is called.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: String,
    /// For a kernel, which version of its code ran.
    pub version: String,
    /// How that version was vectorised.
    pub report: String,
}

impl Label {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests;
