//! One kernel of an executable, and its machine code.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::executable::Executable;
use crate::backend::{ENTRY, Layout, Lowered, Variant};
use crate::cache::{Cache, Entry};
use crate::launch::Tuning;
use crate::llc::Llc;
use crate::loader::Loaded;
use crate::signature::KernelSignature;
use crate::stored::Digest;
use crate::target::Target;
use crate::{Error, Result};

/// A kernel. It keeps its program's code and variables alive, and clones share all that it has compiled.
#[derive(Clone)]
pub struct Kernel {
    executable: Arc<Executable>,
    index: usize,
}

/// One variant of a kernel, ready to run.
pub struct Code {
    /// What a launch must know of the code.
    pub layout: Layout,
    loaded: Loaded,
    pub(super) compiled: Arc<Compiled>,
}

/// One variant of a kernel as it is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct Compiled {
    #[serde(with = "serde_bytes")]
    object: Vec<u8>,
    layout: Layout,
}

impl Entry for Compiled {}

impl Code {
    /// The function that runs work-groups. It may be called for as long as `self` lives.
    pub fn entry(&self) -> *const () {
        self.loaded.entry()
    }
}

impl Kernel {
    pub(super) fn all_of(executable: &Arc<Executable>) -> impl Iterator<Item = Self> {
        (0..executable.states.len()).map(|index| Self { executable: executable.clone(), index })
    }

    /// The name of its function.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// What it takes and needs.
    pub fn signature(&self) -> &KernelSignature {
        &self.executable.interface.kernels[self.index]
    }

    /// The block of program-scope variables, which all kernels of one executable share.
    pub fn globals(&self) -> *mut u8 {
        self.executable.globals.address()
    }

    /// Whether it is launched in checked mode, which `CLFORGE_CHECK` or its program's `-clforge-check` asks for.
    pub fn checked(&self) -> bool {
        self.executable.checked
    }

    /// Whether its program was built or linked with `-cl-denorms-are-zero`.
    pub fn flushes_subnormals(&self) -> bool {
        self.executable.flushes_subnormals
    }

    /// What its launches have learnt.
    pub fn tuning(&self) -> &Tuning {
        &self.executable.states[self.index].tuning
    }

    /// The code of `variant`: from memory, the program's binary or the disk cache, or else newly compiled.
    pub fn code(&self, variant: &Variant) -> Result<Arc<Code>> {
        if let Some(code) = self.code_at_hand(variant) {
            return Ok(code);
        }
        let compiled = Cache::from_environment().get_or_make(self.key(variant), || {
            let llc = Llc::for_object()?;
            let Lowered { text, layout, hints, .. } = self.lower(variant)?;
            let llc = llc.suited_to(hints)?;
            Ok(Compiled { object: llc.compile(self.name(), &text)?, layout })
        })?;
        self.load(variant, Arc::new(compiled))
    }

    /// The code of `variant`, if it can be had without compiling.
    pub fn cached_code(&self, variant: &Variant) -> Option<Arc<Code>> {
        let from_disk = || self.load(variant, Arc::new(Cache::from_environment().get(self.key(variant))?)).ok();
        self.code_at_hand(variant).or_else(from_disk)
    }

    /// The LLVM IR that `llc` is given for `variant`.
    pub fn widened_ir(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.text)
    }

    /// The machine code of `variant`, as text.
    pub fn assembly(&self, variant: &Variant) -> Result<String> {
        let Lowered { text, hints, .. } = self.lower(variant)?;
        String::from_utf8(Llc::for_assembly(hints)?.compile(self.name(), &text)?).map_err(Error::internal)
    }

    /// How `variant` was vectorised, and why.
    pub fn report(&self, variant: &Variant) -> Result<String> {
        Ok(self.lower(variant)?.report)
    }

    fn lower(&self, variant: &Variant) -> Result<Lowered> {
        self.executable.units.lower(self.name(), variant)
    }

    fn key(&self, variant: &Variant) -> Digest {
        Digest::of(("code", self.executable.units.digest, self.name(), variant, Target::host()))
    }

    fn code_at_hand(&self, variant: &Variant) -> Option<Arc<Code>> {
        let loaded = self.loaded().get(variant).cloned();
        loaded.or_else(|| {
            let compiled = self.executable.prebuilt_kernel(self.index).filter(|_| *variant == Variant::general())?;
            self.load(variant, compiled).ok()
        })
    }

    fn load(&self, variant: &Variant, compiled: Arc<Compiled>) -> Result<Arc<Code>> {
        let code = Code {
            layout: compiled.layout.clone(),
            loaded: Loaded::new(&compiled.object, ENTRY, self.name())?,
            compiled,
        };
        Ok(self.loaded().entry(variant.clone()).or_insert_with(|| Arc::new(code)).clone())
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<Variant, Arc<Code>>> {
        self.executable.states[self.index].code.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Code").field("entry", &self.entry()).field("layout", &self.layout).finish()
    }
}
