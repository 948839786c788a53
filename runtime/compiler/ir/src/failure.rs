//! How a build fails: a kind for the caller and a log for the user.

use std::fmt::Display;

/// The result of anything that builds a program.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", log.trim_end())]
pub struct Error {
    /// The class of fault, from which a driver chooses an error code.
    pub kind: ErrorKind,
    /// The build log, which names the cause.
    pub log: String,
}

/// The classes of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The option string is malformed, or has an option that its stage does not take.
    InvalidOptions,
    /// A tool is missing. The log says what to install.
    CompilerNotAvailable,
    /// The source has errors.
    Compile,
    /// A function is missing or defined twice, or the program uses something that this device cannot run.
    Link,
    /// The bytes are not a whole program binary of ours.
    InvalidBinary,
    /// The bytes are not a SPIR-V module for OpenCL.
    InvalidIl,
    /// The build passed one of the [`limits`](crate::limits).
    Limit,
    /// The system refused a resource, or the compiler itself is at fault.
    Internal,
}

impl Error {
    /// Labels the message as an error, unless it is a log that has such a label.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self::with_label(kind, &message.to_string())
    }

    #[inline(never)]
    fn with_label(kind: ErrorKind, message: &str) -> Self {
        let label = if message.contains("error: ") { "" } else { "error: " };
        Self { kind, log: format!("{label}{}\n", message.trim_end()) }
    }

    /// An error of kind [`ErrorKind::Internal`].
    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }
}
