//! The backend's LLVM IR to machine code.

use std::time::Duration;

use clforge_codegen::LLC_FLAGS;
use clforge_frontend::tool::{Running, Tool, toolchain};
use clforge_ir::{Error, ErrorKind, Result};
use clforge_toolchain::{Standby, Toolchain};

const OBJECT: &str = "-filetype=obj";

/// Kernels are compiled at their first launch, which mostly follows the build within moments.
static STANDBY: Standby = Standby::new(Duration::from_secs(2));

/// An `llc` that loads while the caller prepares its input.
pub(crate) struct Llc(Running);

impl Llc {
    pub fn for_object() -> Result<Self> {
        tool(toolchain()?, [OBJECT]).resume(&STANDBY).map(Self)
    }

    /// This one, or another if there are further flags.
    pub fn with_flags(self, flags: &[&'static str]) -> Result<Self> {
        if flags.is_empty() {
            return Ok(self);
        }
        tool(toolchain()?, flags.iter().copied().chain([OBJECT])).start(&[]).map(Self)
    }

    pub fn for_assembly(flags: &[&'static str]) -> Result<Self> {
        tool(toolchain()?, flags.iter().copied().chain(["-filetype=asm"])).start(&[]).map(Self)
    }

    pub fn compile(self, kernel: &str, ir: &str) -> Result<Vec<u8>> {
        let context =
            |error: Error| Error { log: format!("error: no code for kernel `{kernel}`\n{}", error.log), ..error };
        Ok(self.0.finish(ir.as_bytes(), ErrorKind::Internal).map_err(context)?.product)
    }
}

/// Gets an `llc` ready for the next [`Llc::for_object`].
pub(crate) fn prepare(toolchain: &Toolchain) {
    tool(toolchain, [OBJECT]).prepare(&STANDBY);
}

fn tool(toolchain: &Toolchain, flags: impl IntoIterator<Item = &'static str>) -> Tool {
    Tool::new(&toolchain.llc, LLC_FLAGS.iter().copied().chain(flags))
}
