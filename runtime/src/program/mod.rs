//! Programs, and the configurations that build them.

mod binary;
mod build;
mod config;
mod define;
mod link;
mod log;
#[cfg(feature = "save")]
mod saved;
mod source;
mod twin;

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub(crate) use build::c_string;
pub use config::{Attached, BuildConfig, Config, Detached, ProgramConfig};
pub use define::{DefineValue, Quoted};
#[cfg(feature = "save")]
pub use saved::Contents;
pub use source::Source;

use crate::handle::{Owned, RawHandle};
use crate::kernel::Layouts;
use crate::{BuildLog, Context, Kernel, Result, query, sys};

/// The result of a build. It never changes: a rebuild makes another, so kernels made earlier keep working.
///
/// [Trust](Self::trust) it to get at its kernels. Clones refer to the same program.
#[derive(Clone, Debug)]
pub struct Program(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    handle: Owned<sys::cl_program>,
    context: Context,
    /// What it was built from, which a driver that was given a binary does not know.
    recipe: Option<Recipe>,
    layouts: Layouts,
    /// A program with the same kernels, if this one cannot describe their parameters.
    twin: OnceLock<Program>,
}

/// The text and options that a driver is given.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub text: String,
    pub options: String,
}

/// A [`Program`] whose kernels can be launched from safe code.
#[derive(Clone, Debug)]
pub struct TrustedProgram(Program);

impl Program {
    /// Builds `source` for all the context's devices, with no defines or options.
    pub fn build(context: &Context, source: impl Into<Source>) -> Result<Self> {
        Self::configure(context, source).build()
    }

    /// Starts to configure a build of `source`.
    pub fn configure(context: &Context, source: impl Into<Source>) -> ProgramConfig {
        BuildConfig::new().attach(context, source)
    }

    /// Allows safe code to launch the program's kernels.
    ///
    /// # Safety
    /// A kernel can read and write anywhere, and on a CPU that includes this process. You promise that in every
    /// launch, with the range and arguments that it is given, the kernel touches only the memory it was given, at
    /// addresses that are aligned for its types, and writes only where that was borrowed mutably.
    /// [Checked mode](Config::checked) helps to find out.
    ///
    /// Arguments are checked against the parameters if the driver can describe them, which it always can for source
    /// built by this crate. For a binary or a raw handle that it cannot describe, you promise matching arguments too.
    /// So you do for the fields of a binary's structs where its source cannot be built, and for the types of [`Untyped`](crate::Untyped) and [`Bytes`](crate::Bytes) arguments.
    pub unsafe fn trust(self) -> TrustedProgram {
        TrustedProgram(self)
    }

    /// What the compiler said for each device, warnings included.
    pub fn logs(&self) -> Result<Vec<BuildLog>> {
        let log = |device| {
            let text = log::with_source_lines(self.on(device)?.log()?, self.recipe().map_or("", |recipe| &recipe.text));
            Ok(BuildLog { text, device: device.to_string() })
        };
        self.devices()?.iter().map(log).collect()
    }

    fn wrap(handle: Owned<sys::cl_program>, context: &Context, recipe: Option<Recipe>) -> Self {
        Self(Arc::new(Shared {
            handle,
            context: context.clone(),
            recipe,
            layouts: Layouts::default(),
            twin: OnceLock::new(),
        }))
    }

    #[inline]
    pub(crate) fn home(&self) -> &Context {
        &self.0.context
    }

    /// Whether its kernels run in checked mode.
    pub(crate) fn is_checked(&self) -> bool {
        let asks = |device| {
            self.on(device)
                .and_then(|build| build.options())
                .is_ok_and(|options| options.contains(config::CHECK_OPTION))
        };
        self.home().is_clforge() && (crate::context::checks_everything() || self.home().members().iter().any(asks))
    }

    pub(crate) fn recipe(&self) -> Option<&Recipe> {
        self.0.recipe.as_ref()
    }

    pub(crate) fn layouts(&self) -> &Layouts {
        &self.0.layouts
    }
}

impl TrustedProgram {
    /// A kernel of this program. Each call makes a separate one, such as for another thread.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::new(self, name)
    }
}

impl Deref for TrustedProgram {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.0.handle == other.0.handle
    }
}

impl Eq for Program {}

impl RawHandle for Program {
    type Raw = sys::cl_program;

    fn as_raw(&self) -> Self::Raw {
        self.0.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        let context = crate::info::get(&handle, query::CL_PROGRAM_CONTEXT)?;
        Ok(Self::wrap(handle, &context, None))
    }
}
