//! The backend's LLVM IR to machine code.

use std::time::Duration;

use clforge_toolchain::{Standby, Toolchain};

use crate::tool::{Running, Tool};
use crate::{Error, ErrorKind, Result};

/// Domain reassignment takes quadratic time, and gains our code nothing.
const FLAGS: &[&str] = &["-O2", "-relocation-model=pic", "-disable-x86-domain-reassignment"];

const MANY_LOOPS: usize = 200;

/// Kernels are compiled at their first launch, which mostly follows the build within moments.
static STANDBY: Standby = Standby::new(Duration::from_secs(2));

/// An `llc` that loads while the caller prepares its input.
pub(crate) struct Llc(Running);

impl Llc {
    pub fn for_object() -> Result<Self> {
        tool(Toolchain::installed()?, "-filetype=obj").resume(&STANDBY).map(Self)
    }

    /// This one, or for a function with very many loops one without the passes whose time grows with their square.
    pub fn suited_to(self, loops: usize) -> Result<Self> {
        if loops <= MANY_LOOPS {
            return Ok(self);
        }
        let flags = FLAGS.iter().copied().chain(["-filetype=obj", "-disable-lsr"]);
        Tool::new(&Toolchain::installed()?.llc, flags).start(&[]).map(Self)
    }

    pub fn for_assembly() -> Result<Self> {
        tool(Toolchain::installed()?, "-filetype=asm").start(&[]).map(Self)
    }

    pub fn compile(self, kernel: &str, ir: &str) -> Result<Vec<u8>> {
        let context =
            |error: Error| Error { log: format!("error: no code for kernel `{kernel}`\n{}", error.log), ..error };
        Ok(self.0.finish(ir.as_bytes(), ErrorKind::Internal).map_err(context)?.product)
    }
}

/// Gets an `llc` ready for the next [`Llc::for_object`].
pub(crate) fn prepare(toolchain: &Toolchain) {
    tool(toolchain, "-filetype=obj").prepare(&STANDBY);
}

fn tool(toolchain: &Toolchain, file_type: &str) -> Tool {
    Tool::new(&toolchain.llc, FLAGS.iter().copied().chain([file_type]))
}
