//! Runs a tool under the compiler's limits, and words its failures for a build log.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clforge_ir::{Error, ErrorKind, Result, limits};
use clforge_toolchain::{Child, Invocation, MemoryFile, NotFound, RunError, Sharing, Toolchain};

pub struct Tool(Invocation);

pub struct Running {
    path: PathBuf,
    child: Child,
}

/// What a tool that succeeded wrote.
pub struct Output {
    pub product: Vec<u8>,
    pub messages: String,
}

impl Output {
    /// The product of a tool that writes text.
    pub fn text(self) -> Result<String> {
        String::from_utf8(self.product).map_err(Error::internal)
    }
}

impl Tool {
    pub fn new(path: &Path, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self(Invocation { tool: path.to_owned(), arguments, caps: limits::tool_caps(), sharing: Sharing::Never })
    }

    /// Lets its jobs run in a process that has run others.
    pub fn sharing(self, sharing: Sharing) -> Self {
        Self(Invocation { sharing, ..self.0 })
    }

    pub fn start(&self, files: &[&MemoryFile]) -> Result<Running> {
        let child = self.0.start(files).map_err(|error| describe(&self.0.tool, error))?;
        Ok(Running { path: self.0.tool.clone(), child })
    }

    /// Has the tool loaded for a later [`start`](Self::start), with any arguments. Returns false if it was loaded
    /// already, or cannot be.
    pub fn preload(&self) -> bool {
        self.0.preload()
    }
}

impl Running {
    /// Gives the tool its input and waits. If it rejects the input, the error is of kind `rejection`.
    pub fn finish(self, input: &[u8], rejection: ErrorKind) -> Result<Output> {
        let output = self.child.finish(input).map_err(|error| describe(&self.path, error))?;
        match output.product {
            Some(product) => Ok(Output { product, messages: output.messages }),
            None if output.messages.is_empty() => Err(Error::new(rejection, format!("{} failed", self.path.display()))),
            None => Err(Error::new(rejection, output.messages)),
        }
    }
}

pub fn memory_file(contents: &[u8]) -> Result<MemoryFile> {
    MemoryFile::new(contents)
        .map_err(|error| Error::internal(format_args!("cannot hold a source for the compiler: {error}")))
}

/// The tools that builds will run. None is started, and the error says what to install.
pub fn toolchain() -> Result<&'static Toolchain> {
    Toolchain::installed().map_err(unavailable)
}

pub(crate) fn unavailable(missing: NotFound) -> Error {
    Error::new(ErrorKind::CompilerNotAvailable, missing)
}

fn describe(tool: &Path, error: RunError) -> Error {
    let kind = match error {
        RunError::Time(_) | RunError::Memory(_) | RunError::Output(_) => ErrorKind::Limit,
        RunError::Io(_) | RunError::Crash { .. } => ErrorKind::Internal,
    };
    Error::new(kind, format_args!("{} {error}", tool.display()))
}
