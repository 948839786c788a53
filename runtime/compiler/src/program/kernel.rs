//! One kernel of an executable, and where its machine code comes from.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use clforge_abi::signature::KernelSignature;
use clforge_abi::{Plan, Variant};
use clforge_codegen::Isa;
use clforge_exec::globals::Block;
use clforge_exec::stored::Digest;
use clforge_exec::{self as exec, Compiled, Mode, Outline, Profile};
use clforge_ir::{Error, Result};

use super::keys;
use super::units::Units;
use crate::llc::{Effort, Llc};
use crate::pipeline::Lowered;

/// A kernel. It derefs to what a launch needs, and clones share all that it has compiled.
#[derive(Clone)]
pub struct Kernel {
    launched: exec::Kernel,
    units: Arc<Units>,
}

impl Deref for Kernel {
    type Target = exec::Kernel;

    fn deref(&self) -> &exec::Kernel {
        &self.launched
    }
}

impl Kernel {
    /// `prebuilt` is the code that a program binary brought.
    pub(super) fn new(
        signature: KernelSignature,
        outline: Outline,
        units: &Arc<Units>,
        globals: &Arc<Block>,
        mode: Mode,
        prebuilt: Vec<(Variant, Arc<Compiled>)>,
    ) -> Self {
        let compiler = Compiler { units: units.clone(), name: signature.name.clone(), outline, prebuilt };
        Self {
            launched: exec::Kernel::new(signature, outline, globals.clone(), mode, Arc::new(compiler)),
            units: units.clone(),
        }
    }

    /// The LLVM IR that `llc` is given for `variant`.
    pub fn widened_ir(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.text)
    }

    /// The machine code of `variant`, as text.
    pub fn assembly(&self, variant: &Variant) -> Result<String> {
        let Lowered { text, llc_flags, .. } = self.lower(variant)?;
        String::from_utf8(Llc::for_assembly(effort(variant, self.outline()), &llc_flags)?.compile(self.name(), &text)?)
            .map_err(Error::internal)
    }

    /// How `variant` was vectorised, and why.
    pub fn report(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.report)
    }

    fn lower(&self, variant: &Variant) -> Result<Lowered> {
        self.units.lower(self.name(), variant, Isa::host())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

/// Takes a kernel's code from the program's binary or the disk cache, or else from the pipeline and `llc`.
struct Compiler {
    units: Arc<Units>,
    name: String,
    outline: Outline,
    prebuilt: Vec<(Variant, Arc<Compiled>)>,
}

impl Compiler {
    fn key(&self, variant: &Variant) -> Digest {
        keys::code(self.units.digest, &self.name, variant, Isa::host())
    }

    fn prebuilt(&self, variant: &Variant) -> Option<Arc<Compiled>> {
        self.prebuilt.iter().find(|(own, _)| own == variant).map(|(_, compiled)| compiled.clone())
    }
}

impl exec::Compiler for Compiler {
    fn stored(&self, variant: &Variant) -> Option<Arc<Compiled>> {
        self.prebuilt(variant).or_else(|| self.units.cache.get(self.key(variant)).map(Arc::new))
    }

    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>> {
        let make = || {
            let llc = Llc::for_object(effort(variant, self.outline))?;
            let Lowered { text, layout, llc_flags, .. } = self.units.lower(&self.name, variant, Isa::host())?;
            Ok(Compiled { object: llc.with_flags(&llc_flags)?.compile(&self.name, &text)?, layout })
        };
        let cached = || self.units.cache.get_or_make(self.key(variant), make).map(Arc::new);
        self.prebuilt(variant).map_or_else(cached, Ok)
    }

    fn profile(&self) -> Option<Profile> {
        self.units.cache.get(keys::profile(self.units.digest, &self.name, Isa::host()))
    }

    fn save_profile(&self, profile: Profile) {
        self.units.cache.replace(keys::profile(self.units.digest, &self.name, Isa::host()), &profile);
    }
}

/// A launch can leave quick code only between two work-groups, and a group with loops may take any time.
fn effort(variant: &Variant, outline: Outline) -> Effort {
    /// In a kernel with fewer instructions, the least effort saves hardly a millisecond.
    const LARGE: u64 = 50;
    match variant.plan {
        Plan::Quick if outline.has_loops || outline.size < LARGE => Effort::Low,
        Plan::Quick => Effort::Least,
        _ => Effort::Full,
    }
}
