//! The backend's LLVM IR to machine code.

use clforge_codegen::LLC_FLAGS;
use clforge_frontend::tool::{Running, Tool, toolchain};
use clforge_ir::{Error, ErrorKind, Result};
use clforge_toolchain::Toolchain;

const OBJECT: &str = "-filetype=obj";

/// How hard `llc` tries. It changes the speed of the code, and never a result.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    /// About a quarter of the time of a full effort. Values live on the stack, which would make a long loop crawl.
    Least,
    /// About half of it. Instructions are selected one at a time, but registers are allocated well.
    Low,
    Full,
}

impl Effort {
    /// These follow [`LLC_FLAGS`], and the last `-O` counts.
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Least => &["-O0"],
            Self::Low => &["-O1", "-fast-isel", "-disable-lsr", "-disable-cgp", "-enable-misched=false"],
            Self::Full => &[],
        }
    }
}

/// An `llc` that loads while the caller prepares its input.
pub(crate) struct Llc(Running, Effort);

impl Llc {
    pub fn for_object(effort: Effort) -> Result<Self> {
        Ok(Self(tool(toolchain()?, effort, &[], OBJECT).start(&[])?, effort))
    }

    /// This one, or another if a full effort has further flags.
    pub fn with_flags(self, flags: &[&'static str]) -> Result<Self> {
        if flags.is_empty() || !matches!(self.1, Effort::Full) {
            return Ok(self);
        }
        Ok(Self(tool(toolchain()?, self.1, flags, OBJECT).start(&[])?, self.1))
    }

    pub fn for_assembly(effort: Effort, flags: &[&'static str]) -> Result<Self> {
        Ok(Self(tool(toolchain()?, effort, flags, "-filetype=asm").start(&[])?, effort))
    }

    pub fn compile(self, kernel: &str, ir: &str) -> Result<Vec<u8>> {
        let context =
            |error: Error| Error { log: format!("error: no code for kernel `{kernel}`\n{}", error.log), ..error };
        Ok(self.0.finish(ir.as_bytes(), ErrorKind::Internal).map_err(context)?.product)
    }
}

/// Has `llc` loaded, since a kernel's baseline is compiled within moments of its program's build.
pub(crate) fn prepare(toolchain: &Toolchain) {
    tool(toolchain, Effort::Low, &[], OBJECT).preload();
}

fn tool(toolchain: &Toolchain, effort: Effort, flags: &[&'static str], output: &'static str) -> Tool {
    let own = if matches!(effort, Effort::Full) { flags } else { effort.flags() };
    Tool::new(&toolchain.llc, LLC_FLAGS.iter().chain(own).copied().chain([output]))
}
