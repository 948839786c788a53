//! The backend's LLVM IR to machine code.

use std::time::Duration;

use clforge_toolchain::{Standby, Toolchain};

use crate::backend::Hints;
use crate::target::Target;
use crate::tool::{Running, Tool};
use crate::{Error, ErrorKind, Result};

/// Domain reassignment takes quadratic time, and gains our code nothing.
const FLAGS: &[&str] = &["-O2", "-relocation-model=pic", "-disable-x86-domain-reassignment"];

const OBJECT: &str = "-filetype=obj";
const MANY_LOOPS: usize = 200;

/// Kernels are compiled at their first launch, which mostly follows the build within moments.
static STANDBY: Standby = Standby::new(Duration::from_secs(2));

/// An `llc` that loads while the caller prepares its input.
pub(crate) struct Llc(Running);

impl Llc {
    pub fn for_object() -> Result<Self> {
        tool(Toolchain::installed()?, [OBJECT]).resume(&STANDBY).map(Self)
    }

    /// This one, or one without the passes that would do a text harm.
    pub fn suited_to(self, hints: Hints) -> Result<Self> {
        if adjustments(hints).next().is_none() {
            return Ok(self);
        }
        tool(Toolchain::installed()?, adjustments(hints).chain([OBJECT])).start(&[]).map(Self)
    }

    pub fn for_assembly(hints: Hints) -> Result<Self> {
        tool(Toolchain::installed()?, adjustments(hints).chain(["-filetype=asm"])).start(&[]).map(Self)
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
    Tool::new(&toolchain.llc, FLAGS.iter().copied().chain(flags))
}

/// Strength reduction takes time in the square of the loops. With few registers, the scheduler would save some by
/// finishing one vector's chain before it starts the next's, and leave the CPU waiting on each step.
fn adjustments(hints: Hints) -> impl Iterator<Item = &'static str> {
    let keeps_order = hints.interleaved && Target::host().registers() <= 16;
    [(hints.loops > MANY_LOOPS, "-disable-lsr"), (keeps_order, "-enable-misched=false")]
        .into_iter()
        .filter_map(|(wanted, flag)| wanted.then_some(flag))
}
