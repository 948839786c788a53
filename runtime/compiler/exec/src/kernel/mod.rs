//! A kernel as its launches see it: its signature, its code so far, and the way to get more.

mod initializer;
mod job;
mod outline;
mod stepped;
mod versions;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use clforge_abi::check::CheckSet;
use clforge_abi::signature::KernelSignature;
use clforge_abi::{Facts, Variant};
use clforge_ir::debug::Stepping;
use clforge_ir::{ErrorKind, Result};
pub use initializer::Initializer;
use job::Job;
pub use outline::Outline;
pub(crate) use versions::Versions;

use crate::code::{Code, Compiled};
use crate::debugger::Exposure;
use crate::globals::Block;
use crate::runtime::{Process, Urgency};
use crate::tiers::Profile;

/// Where one kernel's machine code comes from, and where what its launches have learnt is kept.
pub trait Compiler: Send + Sync {
    /// The code of `variant`, if it can be had without compiling.
    fn stored(&self, variant: &Variant) -> Option<Arc<Compiled>>;

    /// The code of `variant`, stored or else newly compiled.
    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>>;

    /// The vector versions that a program binary has brought, which [`stored`](Self::stored) gives.
    fn shipped(&self) -> Vec<Variant> {
        Vec::new()
    }

    /// How debuggers and profilers get to see the code of `variant`, if they do.
    fn exposure(&self, _variant: &Variant) -> Option<Exposure<'_>> {
        None
    }

    /// What an earlier run saved.
    fn profile(&self) -> Option<Profile>;

    fn save_profile(&self, profile: Profile);
}

/// What a program's options ask of its launches.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Checked mode, which `CLFORGE_CHECK` or `-clforge-check` asks for.
    pub checked: bool,
    /// Its checks, beside the basic ones.
    pub checks: CheckSet,
    /// As `-cl-denorms-are-zero` asks.
    pub flushes_subnormals: bool,
    pub stepping: Stepping,
}

/// It keeps its program's variables alive, and clones share all that it has compiled.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    signature: KernelSignature,
    outline: Outline,
    globals: Arc<Block>,
    mode: Mode,
    compiler: Arc<dyn Compiler>,
    /// For each variant that has been asked for by name. The tiers keep their own.
    jobs: Mutex<HashMap<Variant, Arc<Job>>>,
    baseline: OnceLock<Arc<Code>>,
    /// `None` within if it cannot be had.
    stepped: OnceLock<Option<Arc<Code>>>,
    state: Mutex<Option<versions::State>>,
    initializer: OnceLock<Arc<Initializer>>,
}

impl Kernel {
    pub fn new(
        signature: KernelSignature,
        outline: Outline,
        globals: Arc<Block>,
        mode: Mode,
        compiler: Arc<dyn Compiler>,
    ) -> Self {
        if mode.checks.uninitialised {
            crate::shadow::marks::want();
        }
        Self(Arc::new(Shared {
            signature,
            outline,
            globals,
            mode,
            compiler,
            jobs: Mutex::default(),
            baseline: OnceLock::new(),
            stepped: OnceLock::new(),
            state: Mutex::default(),
            initializer: OnceLock::new(),
        }))
    }

    /// The same kernel, yet to be launched, with its code from elsewhere.
    pub fn with_compiler(&self, compiler: Arc<dyn Compiler>) -> Self {
        let Shared { signature, outline, globals, mode, initializer, .. } = &*self.0;
        let kernel = Self::new(signature.clone(), *outline, globals.clone(), *mode, compiler);
        initializer.get().inspect(|initializer| kernel.set_initializer(initializer));
        kernel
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

    /// What its source says of it.
    pub fn outline(&self) -> Outline {
        self.0.outline
    }

    /// The block of program-scope variables, which all kernels of one executable share.
    pub fn globals(&self) -> *mut u8 {
        self.0.globals.address()
    }

    /// Whether it is launched in checked mode.
    pub fn checked(&self) -> bool {
        self.0.mode.checked
    }

    /// What checked mode tests beside the basic checks.
    pub fn checks(&self) -> CheckSet {
        self.0.mode.checks
    }

    /// Whether its program was built or linked with `-cl-denorms-are-zero`.
    pub fn flushes_subnormals(&self) -> bool {
        self.0.mode.flushes_subnormals
    }

    /// The code of `variant`: from memory, the program's binary or the disk cache, or else newly compiled.
    pub fn code(&self, variant: &Variant) -> Result<Arc<Code>> {
        loop {
            let job = self.job(variant);
            let is_own = job.run();
            match &job.wait().code {
                Ok(code) => return Ok(code.clone()),
                Err(error) => {
                    self.jobs().retain(|_, other| !Arc::ptr_eq(other, &job));
                    // Another thread's attempt may have met a shortage that has passed.
                    if is_own || error.kind == ErrorKind::Limit {
                        return Err(error.clone());
                    }
                }
            }
        }
    }

    /// The code of `variant`, if it can be had without compiling.
    pub fn cached_code(&self, variant: &Variant) -> Option<Arc<Code>> {
        let loaded = self.jobs().get(variant).and_then(|job| job.outcome()?.code.clone().ok());
        loaded.or_else(|| {
            let compiler = &self.0.compiler;
            let code = Arc::new(Code::load(compiler.stored(variant)?, self.name(), compiler.exposure(variant)).ok()?);
            self.job(variant).settle(|| Ok(code.clone()));
            Some(code)
        })
    }

    /// Starts on the baseline in the background, unless it is stored.
    pub fn prefetch(&self, urgency: Urgency) {
        if !self.has_baseline() && self.stored_baseline().is_none() {
            self.job(&self.baseline_variant()).start(urgency, &Process);
        }
    }

    /// Whether a launch has had [`baseline`](Self::baseline). No launch waits for the compiler from then on.
    pub(crate) fn has_baseline(&self) -> bool {
        self.0.baseline.get().is_some()
    }

    /// Code that runs any launch.
    pub(crate) fn baseline(&self) -> Result<&Arc<Code>> {
        if let Some(code) = self.0.baseline.get() {
            return Ok(code);
        }
        let code = self.stored_baseline().map_or_else(|| self.code(&self.baseline_variant()), Ok)?;
        self.trace(format_args!("Baseline: {}", code.layout.tile));
        Ok(self.0.baseline.get_or_init(|| code))
    }

    /// A program binary may have brought vector code that serves as well.
    fn stored_baseline(&self) -> Option<Arc<Code>> {
        let general = (!self.checked()).then(|| self.cached_code(&Variant::general())).flatten();
        general.or_else(|| self.cached_code(&self.baseline_variant()))
    }

    /// A checked launch cannot move to another version while it runs, so its baseline is vector code.
    fn baseline_variant(&self) -> Variant {
        let checked =
            Variant { facts: Facts { checked: true, checks: self.checks(), ..Facts::default() }, ..Variant::general() };
        if self.checked() { checked } else { Variant::baseline() }
    }

    fn job(&self, variant: &Variant) -> Arc<Job> {
        let mut jobs = self.jobs();
        jobs.get(variant).filter(|job| !job.is_lost()).cloned().unwrap_or_else(|| {
            let job = Job::new(&self.0.compiler, self.name(), variant.clone());
            jobs.insert(variant.clone(), job.clone());
            job
        })
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<Variant, Arc<Job>>> {
        self.0.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
