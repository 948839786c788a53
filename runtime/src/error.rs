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

/// What a code means when it comes through this crate, which rules out dead handles and null pointers.
fn usual_cause(code: ErrorCode) -> &'static str {
    use ErrorCode as Code;
    match code {
        Code::DEVICE_NOT_FOUND => "no device matches",
        Code::DEVICE_NOT_AVAILABLE => "the device is busy or switched off",
        Code::COMPILER_NOT_AVAILABLE | Code::LINKER_NOT_AVAILABLE => "the driver has no compiler",
        Code::MEM_OBJECT_ALLOCATION_FAILURE => "the device is out of memory",
        Code::OUT_OF_RESOURCES => "the device ran out of a resource, or a kernel faulted",
        Code::OUT_OF_HOST_MEMORY => "the host is out of memory",
        Code::PROFILING_INFO_NOT_AVAILABLE => "times need a finished command of a queue made by `Queue::profiling`",
        Code::IMAGE_FORMAT_MISMATCH => "the two images differ in format",
        Code::IMAGE_FORMAT_NOT_SUPPORTED => "the format is not among `Context::image_formats`",
        Code::INVALID_IMAGE_FORMAT_DESCRIPTOR => "that channel order and channel type do not go together",
        Code::INVALID_IMAGE_SIZE | Code::INVALID_IMAGE_DESCRIPTOR => "the image is empty or too large for the device",
        Code::BUILD_PROGRAM_FAILURE | Code::COMPILE_PROGRAM_FAILURE => "the program does not compile",
        Code::LINK_PROGRAM_FAILURE => "the programs do not link",
        Code::MAP_FAILURE => "the region does not fit the host's address space",
        Code::MISALIGNED_SUB_BUFFER_OFFSET => "a sub-buffer must start at a multiple of the device's base alignment",
        Code::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => "a command that was waited for failed",
        Code::DEVICE_PARTITION_FAILED | Code::INVALID_DEVICE_PARTITION_COUNT => "the device cannot be split that way",
        Code::KERNEL_ARG_INFO_NOT_AVAILABLE => "the program was built without its parameters' descriptions",
        Code::INVALID_VALUE => "the driver does not know or does not accept a value",
        Code::INVALID_DEVICE => "the device does not belong to this context or program",
        Code::INVALID_QUEUE_PROPERTIES => "the device has no queues of that kind",
        Code::INVALID_BINARY => "the binary is damaged, or was made for another device",
        Code::INVALID_BUILD_OPTIONS | Code::INVALID_COMPILER_OPTIONS | Code::INVALID_LINKER_OPTIONS => {
            "the driver does not accept an option"
        }
        Code::INVALID_PROGRAM_EXECUTABLE => "the program was not built and linked for this device",
        Code::INVALID_KERNEL_NAME => "the program has no kernel of that name",
        Code::INVALID_KERNEL_DEFINITION => "the kernel's parameters differ between devices",
        Code::INVALID_ARG_SIZE => "an argument's size is not that of its parameter",
        Code::INVALID_ARG_VALUE | Code::INVALID_MEM_OBJECT => "an argument does not suit its parameter",
        Code::INVALID_WORK_GROUP_SIZE => {
            "the local size must fit the kernel's limit, equal any size that it requires, and divide the global size"
        }
        Code::INVALID_WORK_ITEM_SIZE => "the local size exceeds the device's limit in one dimension",
        Code::INVALID_GLOBAL_OFFSET | Code::INVALID_GLOBAL_WORK_SIZE => "the range exceeds the device's `size_t`",
        Code::INVALID_OPERATION => "the device lacks this feature, or the object's state forbids the call",
        Code::INVALID_BUFFER_SIZE => "the size exceeds the device's largest allocation",
        _ => "the driver gave no reason",
    }
}
