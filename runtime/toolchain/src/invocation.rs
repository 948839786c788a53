//! What a tool is asked to do, and what can come of it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

pub use clforge_text::command::Caps;

/// Has `llc` open its standard output anew. Given `-`, it writes to a stream whose buffer and position outlive the job.
pub const TO_STANDARD_OUTPUT: &str = "-o=/proc/self/fd/1";

/// Everything needed to start a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// The executable.
    pub tool: PathBuf,
    /// Passed as they are, with no shell between.
    pub arguments: Vec<OsString>,
    /// What the child may use.
    pub caps: Caps,
    /// What may spare the job a process of its own.
    pub sharing: Sharing,
}

/// Which process may run a job. It changes nothing but speed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// One that has run no other job.
    Never,
    /// One that has run other jobs of the tool. It suits clang's `-cc1`, and `llc` with [`TO_STANDARD_OUTPUT`]. Their
    /// `main` keeps nothing but LLVM's options, which are reset.
    WithOwnJobs,
    /// The job is `opt -S`, with `-passes=` and options of LLVM's library, on text that names no target of LLVM's. If
    /// this other tool has that library loaded, one of its processes runs the job, and `opt` is never loaded.
    WithJobsOf(PathBuf),
}

/// What a child wrote before it ended of its own accord.
#[derive(Debug)]
pub struct Output {
    /// Standard output, or `None` if the tool reported failure.
    pub product: Option<Vec<u8>>,
    /// Standard error.
    pub messages: String,
}

/// Why a tool gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// It could not be started or spoken to.
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    /// It passed [`Caps::seconds`].
    #[error("passed its time limit of {0} s")]
    Time(u32),
    /// It passed [`Caps::memory_bytes`].
    #[error("passed its memory limit of {} MiB", .0 >> 20)]
    Memory(u64),
    /// It passed [`Caps::output_bytes`].
    #[error("passed its output limit of {} MiB", .0 >> 20)]
    Output(u64),
    /// A signal ended it.
    #[error("was ended by signal {signal}\n{messages}")]
    Crash {
        /// The signal's number.
        signal: i32,
        /// Standard error, less any backtrace.
        messages: String,
    },
}
