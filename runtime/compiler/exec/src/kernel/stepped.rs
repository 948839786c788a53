//! The choice of the version that a debugger can step through.

use std::sync::Arc;

use clforge_abi::Variant;
use clforge_abi::signature::INITIALIZER;
use clforge_ir::debug::Stepping;

use super::Kernel;
use crate::{Code, debugger};

impl Kernel {
    /// That version, if a launch that is made now is to run it. It is compiled and opened on the calling thread.
    #[inline]
    pub(crate) fn stepped_code(&self) -> Option<Arc<Code>> {
        let is_wanted = match self.0.mode.stepping {
            Stepping::Never => false,
            Stepping::UnderDebugger => debugger::is_attached(),
            Stepping::Always => true,
        };
        if is_wanted && self.name() != INITIALIZER { self.make_stepped_code() } else { None }
    }

    #[cold]
    fn make_stepped_code(&self) -> Option<Arc<Code>> {
        if let Some(known) = self.0.stepped.get() {
            return known.clone();
        }
        let code = self.code(&Variant::stepped()).inspect_err(|error| {
            let (name, why) = (self.name(), error.log.trim_end());
            debugger::warn(format_args!("kernel {name} runs optimised, and a debugger cannot step through it: {why}"));
        });
        self.0.stepped.get_or_init(|| code.ok()).clone()
    }
}
