//! One kernel of an executable, and where its machine code comes from.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use clforge_abi::signature::KernelSignature;
use clforge_abi::{Layout, Plan, Variant};
use clforge_codegen::Isa;
use clforge_exec::debugger::Exposure;
use clforge_exec::globals::Block;
use clforge_exec::stored::Digest;
use clforge_exec::{self as exec, Compiled, Mode, Outline, Profile};
use clforge_frontend::toolchain;
use clforge_ir::debug::Stepping;
use clforge_ir::{Error, Result};

use super::keys;
use super::prebuilt::Versions;
use super::units::Units;
use crate::llc::{self, Effort, Product};
use crate::pipeline::Lowered;

/// A kernel. It derefs to what a launch needs, and clones share all that it has compiled.
#[derive(Clone)]
pub struct Kernel {
    launched: exec::Kernel,
    compiler: Arc<Compiler>,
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
        isa: Isa,
        prebuilt: Versions,
    ) -> Self {
        let can_step = mode.stepping != Stepping::Never;
        let compiler = Arc::new(Compiler {
            units: units.clone(),
            name: signature.name.clone(),
            isa,
            prebuilt,
            can_step,
            last_object: Mutex::default(),
        });
        Self { launched: exec::Kernel::new(signature, outline, globals.clone(), mode, compiler.clone()), compiler }
    }

    /// The instruction set of the code that it runs.
    pub(super) fn isa(&self) -> Isa {
        self.compiler.isa
    }

    /// Code for a program binary. A baseline is loaded too, since the host is about to launch it.
    pub(super) fn compile_for(&self, isa: Isa, variant: &Variant) -> Result<Arc<Compiled>> {
        if isa == self.isa() && *variant == Variant::baseline() {
            return Ok(self.code(variant)?.compiled.clone());
        }
        self.compiler.compile_for(isa, variant)
    }

    /// The LLVM IR that `llc` is given for `variant`.
    pub fn widened_ir(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.text)
    }

    /// The machine code of `variant`, as text.
    pub fn assembly(&self, variant: &Variant) -> Result<String> {
        let Lowered { text, layout, llc_flags, .. } = self.lower(variant)?;
        let assembly = llc::compile(self.name(), &text, effort(variant, &layout), &llc_flags, Product::Assembly)?;
        String::from_utf8(assembly).map_err(Error::internal)
    }

    /// How `variant` was vectorised, and why.
    pub fn report(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.report)
    }

    fn lower(&self, variant: &Variant) -> Result<Lowered> {
        self.compiler.units.lower(self.name(), variant, self.isa())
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
    isa: Isa,
    prebuilt: Versions,
    can_step: bool,
    /// The last object that `llc` has made, with the digest of its input. Further facts often leave the text as it was.
    last_object: Mutex<Option<(Digest, Vec<u8>)>>,
}

impl Compiler {
    fn key(&self, isa: Isa, variant: &Variant) -> Digest {
        keys::code(self.units.digest, &self.name, variant, isa)
    }

    fn compile_for(&self, isa: Isa, variant: &Variant) -> Result<Arc<Compiled>> {
        let make = || {
            llc::preload(toolchain()?);
            let Lowered { text, layout, llc_flags, report } = self.units.lower(&self.name, variant, isa)?;
            let object = self.object(&text, effort(variant, &layout), &llc_flags)?;
            Ok(Compiled { object, version: variant.name(layout.tile), layout, report })
        };
        self.units.cache.get_or_make(self.key(isa, variant), make).map(Arc::new)
    }

    /// It never waits for the lock, which a fork of the host may have inherited as taken.
    fn object(&self, text: &str, effort: Effort, flags: &[&str]) -> Result<Vec<u8>> {
        let input = Digest::of((text, effort, flags));
        if let Ok(Some((digest, object))) = self.last_object.try_lock().as_deref()
            && *digest == input
        {
            return Ok(object.clone());
        }
        let object = llc::compile(&self.name, text, effort, flags, Product::Object)?;
        if let (Effort::Full, Ok(mut last)) = (effort, self.last_object.try_lock()) {
            *last = Some((input, object.clone()));
        }
        Ok(object)
    }

    fn prebuilt(&self, variant: &Variant) -> Option<Arc<Compiled>> {
        self.prebuilt.iter().find(|(own, _)| own == variant).map(|(_, compiled)| compiled.clone())
    }
}

impl exec::Compiler for Compiler {
    fn stored(&self, variant: &Variant) -> Option<Arc<Compiled>> {
        self.prebuilt(variant).or_else(|| self.units.cache.get(self.key(self.isa, variant)).map(Arc::new))
    }

    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>> {
        self.prebuilt(variant).map_or_else(|| self.compile_for(self.isa, variant), Ok)
    }

    fn shipped(&self) -> Vec<Variant> {
        self.prebuilt
            .iter()
            .map(|(variant, _)| variant.clone())
            .filter(|variant| matches!(variant.plan, Plan::Best | Plan::Tile(_)))
            .collect()
    }

    fn exposure(&self, variant: &Variant) -> Option<Exposure<'_>> {
        Some(self.units.debugging.as_ref()?.exposure(variant.plan == Plan::Stepped, self.can_step))
    }

    fn profile(&self) -> Option<Profile> {
        self.units.cache.get(keys::profile(self.units.digest, &self.name, self.isa))
    }

    fn save_profile(&self, profile: Profile) {
        self.units.cache.replace(keys::profile(self.units.digest, &self.name, self.isa), &profile);
    }
}

/// The least effort takes a third of the time of a low one, and gives code that runs up to twice as long.
fn effort(variant: &Variant, layout: &Layout) -> Effort {
    /// A small kernel saves little by it, while its loops may run long: a launch can leave its baseline only between two
    /// work-groups.
    const SMALL: u64 = 100;
    /// Checked mode inlines every call and branches at every access. Any more effort takes time in the square of that.
    const HUGE_CHECKED: u64 = 40_000;
    match variant.plan {
        _ if variant.facts.checked && layout.size >= HUGE_CHECKED => Effort::Least,
        Plan::Quick if layout.has_long_loop || (layout.has_loops && layout.size < SMALL) => Effort::Low,
        Plan::Quick | Plan::Stepped => Effort::Least,
        _ => Effort::Full,
    }
}
