//! The error type: which call failed, with which code, and why.

use std::fmt;

use crate::{ErrorCode, sys};

/// The result of most calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. `Debug` prints the same text as `Display`, so `main` can return it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    call: &'static str,
    code: Option<ErrorCode>,
    cause: String,
    logs: Vec<BuildLog>,
}

/// What the compiler said for one device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildLog {
    /// The device's name.
    pub device: String,
    /// The diagnostics.
    pub text: String,
}

impl Error {
    /// The OpenCL function that failed, or the Rust function that refused its input.
    pub fn call(&self) -> &'static str {
        self.0.call
    }

    /// The code as the driver gave it, known or not. A check of this crate's gives the code that fits it, and a
    /// fault in a file has none.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// Why the call failed, in words.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Each device's log, if a build failed.
    pub fn logs(&self) -> &[BuildLog] {
        &self.0.logs
    }

    /// Turns the code of a call that you made yourself into a result.
    #[inline]
    pub fn check(call: &'static str, code: sys::cl_int) -> Result<()> {
        if code == sys::CL_SUCCESS { Ok(()) } else { Err(Self::from_code(call, ErrorCode(code))) }
    }

    #[cold]
    pub(crate) fn from_code(call: &'static str, code: ErrorCode) -> Self {
        Self::new(call, code, usual_cause(code))
    }

    #[cold]
    pub(crate) fn new(call: &'static str, code: impl Into<Option<ErrorCode>>, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { call, code: code.into(), cause: cause.to_string(), logs: Vec::new() }))
    }

    #[cold]
    pub(crate) fn missing_entry_point(call: &'static str) -> Self {
        Self::new(call, ErrorCode::INVALID_OPERATION, "the OpenCL library lacks this function")
    }

    /// Adds what is known of this one failure to the usual meaning of its code.
    #[cold]
    pub(crate) fn noting(mut self, detail: impl fmt::Display) -> Self {
        self.0.cause = format!("{}; {detail}", self.0.cause);
        self
    }

    /// Gives the driver's own account in place of the usual meaning of the code, which is only a guess.
    pub(crate) fn quoting_driver(self, messages: &str) -> Self {
        let usual = self.0.code.map(usual_cause).unwrap_or_default();
        let known = self.0.cause.strip_prefix(&usual).map_or(self.cause(), |rest| rest.trim_start_matches("; "));
        let cause = format!("{known}{}the driver says:\n{messages}", if known.is_empty() { "" } else { "; " });
        self.because(cause)
    }

    pub(crate) fn because(mut self, cause: impl fmt::Display) -> Self {
        self.0.cause = cause.to_string();
        self
    }

    pub(crate) fn with_logs(mut self, logs: Vec<BuildLog>) -> Self {
        self.0.logs = logs;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} failed", self.0.call)?;
        match self.0.code.map(|code| (code.name(), code.0)) {
            Some((Some(name), value)) => write!(formatter, " with {name} ({value})")?,
            Some((None, value)) => write!(formatter, " with code {value}")?,
            None => {}
        }
        write!(formatter, ": {}", self.0.cause)?;
        for log in self.0.logs.iter().filter(|log| !log.text.trim().is_empty()) {
            write!(formatter, "\nlog of {}:\n{}", log.device, log.text.trim_end())?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

/// What a code means, and what usually leads to it.
fn usual_cause(code: ErrorCode) -> String {
    let Some(meaning) = code.meaning().map(as_clause) else { return "the driver gave no reason".to_owned() };
    match (code, code.usual_causes()) {
        // These have a remedy in this crate's own terms.
        (ErrorCode::PROFILING_INFO_NOT_AVAILABLE, _) => {
            "times need a finished command of a queue made by `Queue::profiling`".to_owned()
        }
        (ErrorCode::IMAGE_FORMAT_NOT_SUPPORTED, _) => "the format is not among `Context::image_formats`".to_owned(),
        // The log, which the error carries, has the real cause.
        (
            ErrorCode::BUILD_PROGRAM_FAILURE | ErrorCode::COMPILE_PROGRAM_FAILURE | ErrorCode::LINK_PROGRAM_FAILURE,
            _,
        )
        | (_, None) => meaning,
        (_, Some(causes)) => format!("{meaning} (usually: {})", as_clause(causes)),
    }
}

/// A sentence without its full stop, and without a capital unless its first word has more of them.
fn as_clause(sentence: &str) -> String {
    let mut clause = sentence.trim_end_matches('.').to_owned();
    let is_name = clause.split(' ').next().is_some_and(|word| word.chars().skip(1).any(char::is_uppercase));
    if let Some(first) = clause.get_mut(..1).filter(|_| !is_name) {
        first.make_ascii_lowercase();
    }
    clause
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drivers_account_replaces_the_usual_causes_and_nothing_else() {
        let bare = || Error::from_code("clFinish", ErrorCode::OUT_OF_RESOURCES);
        assert_eq!(bare().quoting_driver("a race").cause(), "the driver says:\na race");
        assert_eq!(bare().noting("in `k`").quoting_driver("a race").cause(), "in `k`; the driver says:\na race");
        assert_eq!(bare().because("too big").quoting_driver("a race").cause(), "too big; the driver says:\na race");
    }
}
