//! A kernel as its launches see it: its signature, its code so far, and the way to get more.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use clforge_abi::Variant;
use clforge_abi::signature::KernelSignature;
use clforge_ir::Result;
use serde::{Deserialize, Serialize};

use crate::code::{Code, Compiled};
use crate::globals::Block;
use crate::initializer::Initializer;
use crate::launch::Tuning;

/// Where one kernel's machine code comes from.
pub trait Compiler: Send + Sync {
    /// The code of `variant`, if it can be had without compiling.
    fn stored(&self, variant: &Variant) -> Option<Arc<Compiled>>;

    /// The code of `variant`, stored or else newly compiled.
    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>>;
}

/// What a program's options ask of its launches.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Checked mode, which `CLFORGE_CHECK` or `-clforge-check` asks for.
    pub checked: bool,
    /// As `-cl-denorms-are-zero` asks.
    pub flushes_subnormals: bool,
}

/// What the source says of a kernel and of all that it calls. It holds for every version.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Its instructions, with each function counted once.
    pub size: u64,
    pub has_loops: bool,
    pub prints: bool,
}

/// It keeps its program's variables alive, and clones share all that it has compiled.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    signature: KernelSignature,
    outline: Outline,
    globals: Arc<Block>,
    mode: Mode,
    compiler: Box<dyn Compiler>,
    loaded: Mutex<HashMap<Variant, Arc<Code>>>,
    tuning: Tuning,
    initializer: OnceLock<Arc<Initializer>>,
}

impl Kernel {
    pub fn new(
        signature: KernelSignature,
        outline: Outline,
        globals: Arc<Block>,
        mode: Mode,
        compiler: Box<dyn Compiler>,
    ) -> Self {
        Self(Arc::new(Shared {
            signature,
            outline,
            globals,
            mode,
            compiler,
            loaded: Mutex::default(),
            tuning: Tuning::default(),
            initializer: OnceLock::new(),
        }))
    }

    /// Has the program's global constructors run before its first launch.
    pub fn set_initializer(&self, initializer: &Arc<Initializer>) {
        self.0.initializer.get_or_init(|| initializer.clone());
    }

    /// The program's global constructors, if they have yet to run.
    pub(crate) fn pending_initializer(&self) -> Option<&Initializer> {
        self.0.initializer.get().map(Arc::as_ref).filter(|initializer| !initializer.is_done())
    }

    /// The name of its function.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// What it takes and needs.
    pub fn signature(&self) -> &KernelSignature {
        &self.0.signature
    }

    pub(crate) fn outline(&self) -> Outline {
        self.0.outline
    }

    pub(crate) fn has_code(&self) -> bool {
        !self.loaded().is_empty()
    }

    /// The block of program-scope variables, which all kernels of one executable share.
    pub fn globals(&self) -> *mut u8 {
        self.0.globals.address()
    }

    /// Whether it is launched in checked mode.
    pub fn checked(&self) -> bool {
        self.0.mode.checked
    }

    /// Whether its program was built or linked with `-cl-denorms-are-zero`.
    pub fn flushes_subnormals(&self) -> bool {
        self.0.mode.flushes_subnormals
    }

    /// What its launches have learnt.
    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    /// The code of `variant`: from memory, the program's binary or the disk cache, or else newly compiled.
    pub fn code(&self, variant: &Variant) -> Result<Arc<Code>> {
        let loaded = self.loaded().get(variant).cloned();
        loaded.map_or_else(|| self.load(variant, self.0.compiler.compile(variant)?), Ok)
    }

    /// The code of `variant`, if it can be had without compiling.
    pub fn cached_code(&self, variant: &Variant) -> Option<Arc<Code>> {
        let loaded = self.loaded().get(variant).cloned();
        loaded.or_else(|| self.load(variant, self.0.compiler.stored(variant)?).ok())
    }

    fn load(&self, variant: &Variant, compiled: Arc<Compiled>) -> Result<Arc<Code>> {
        let code = Code::load(compiled, self.name())?;
        Ok(self.loaded().entry(variant.clone()).or_insert_with(|| Arc::new(code)).clone())
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<Variant, Arc<Code>>> {
        self.0.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
