//! A linked program: what the host may ask of it, its variables, and the machine code made for it so far.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::{Deserialize, Serialize};

use super::globals::{Block, Image};
use super::kernel::{Code, Compiled, Kernel};
use super::units::Units;
use crate::backend::Variant;
use crate::cache::{Cache, Entry};
use crate::launch::Tuning;
use crate::signature::KernelSignature;
use crate::stored::Digest;
use crate::target::Target;
use crate::{ErrorKind, Options, Result};

/// Each `llc` takes some 60 MB, so a machine with many cores does not start one on each.
const MOST_COMPILERS: usize = 8;

pub(super) struct Executable {
    pub units: Arc<Units>,
    pub interface: Interface,
    pub globals: Block,
    pub prebuilt: Option<Arc<Prebuilt>>,
    pub checked: bool,
    pub flushes_subnormals: bool,
    /// One for each of the interface's kernels.
    pub states: Vec<KernelState>,
}

/// All that can be known of an executable without making code. Having it spares reading the IR.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Interface {
    pub kernels: Vec<KernelSignature>,
    pub globals: Image,
}

impl Entry for Interface {}

/// The part of a program binary that only the build of clforge that made it can use.
#[derive(Serialize, Deserialize)]
pub(super) struct Prebuilt {
    interface: Interface,
    target: Target,
    /// The general variant of each kernel, unless there was no `llc` to make it.
    kernels: Vec<Option<Arc<Compiled>>>,
}

#[derive(Default)]
pub(super) struct KernelState {
    pub code: Mutex<HashMap<Variant, Arc<Code>>>,
    pub tuning: Tuning,
}

impl Executable {
    pub fn new(units: &Arc<Units>, prebuilt: Option<Arc<Prebuilt>>, options: &Options) -> Result<Arc<Self>> {
        let read = || {
            units.with_module(|module| {
                let kernels = module.signatures();
                Ok(Interface { kernels, globals: Image::of(module)? })
            })
        };
        let interface = match &prebuilt {
            Some(prebuilt) => prebuilt.interface.clone(),
            None => Cache::from_environment().get_or_make(Digest::of(("interface", units.digest)), read)?,
        };
        let states = interface.kernels.iter().map(|_| KernelState::default()).collect();
        Ok(Arc::new(Self {
            units: units.clone(),
            globals: Block::new(&interface.globals)?,
            interface,
            prebuilt,
            checked: options.front_end.checked,
            flushes_subnormals: options.flushes_subnormals,
            states,
        }))
    }

    /// The code that a program binary brought for a kernel, if it suits this CPU.
    pub fn prebuilt_kernel(&self, index: usize) -> Option<Arc<Compiled>> {
        self.prebuilt.as_ref().filter(|prebuilt| prebuilt.target == *Target::host())?.kernels.get(index)?.clone()
    }

    /// Compiles the general variant of every kernel, several at a time.
    pub fn prebuild(self: &Arc<Self>) -> Result<Prebuilt> {
        let kernels: Vec<Kernel> = Kernel::all_of(self).collect();
        let compile = |kernel: &Kernel| kernel.code(&Variant::general());
        let next = AtomicUsize::new(0);
        let work =
            || while kernels.get(next.fetch_add(1, Ordering::Relaxed)).is_some_and(|kernel| compile(kernel).is_ok()) {};
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            for _ in 1..cores.min(kernels.len()).min(MOST_COMPILERS) {
                // A helper that cannot start leaves its share to the others.
                let _ = thread::Builder::new().name("clforge-compile".into()).spawn_scoped(scope, work);
            }
            work();
        });
        let collect = |kernel| match compile(kernel) {
            Ok(code) => Ok(Some(code.compiled.clone())),
            Err(error) if error.kind == ErrorKind::CompilerNotAvailable => Ok(None),
            Err(error) => Err(error),
        };
        let kernels = kernels.iter().map(collect).collect::<Result<_>>()?;
        Ok(Prebuilt { interface: self.interface.clone(), target: Target::host().clone(), kernels })
    }
}
