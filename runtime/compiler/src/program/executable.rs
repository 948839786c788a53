//! A linked program: what the host may ask of it, its variables and its kernels.

use std::sync::Arc;

use clforge_abi::Variant;
use clforge_abi::signature::{INITIALIZER, KernelSignature};
use clforge_codegen::Isa;
use clforge_exec::cache::Entry;
use clforge_exec::globals::{Block, Image};
use clforge_exec::threads::side_by_side;
use clforge_exec::{Compiled, Initializer, Mode, Outline};
use clforge_frontend::{Options, link};
use clforge_ir::{ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::keys;
use super::outline::outlines;
use super::units::Units;

pub(super) struct Executable {
    pub interface: Interface,
    pub prebuilt: Option<Arc<Prebuilt>>,
    /// One for each of the interface's.
    kernels: Vec<Kernel>,
}

/// All that can be known of an executable without making code. Having it spares reading the IR.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Interface {
    pub kernels: Vec<KernelSignature>,
    /// One for each of those.
    pub outlines: Vec<Outline>,
    pub globals: Image,
}

impl Entry for Interface {}

/// The part of a program binary that only the build of clforge that made it can use.
#[derive(Serialize, Deserialize)]
pub(super) struct Prebuilt {
    interface: Interface,
    isa: Isa,
    /// For each kernel, code that runs any launch, unless there was no `llc` to make it.
    kernels: Vec<Vec<(Variant, Arc<Compiled>)>>,
}

impl Executable {
    pub fn new(units: &Arc<Units>, prebuilt: Option<Arc<Prebuilt>>, options: &Options) -> Result<Self> {
        let read = || {
            units.with_module(|module| {
                Ok(Interface {
                    kernels: link::signatures(module),
                    outlines: outlines(module),
                    globals: Image::of(module)?,
                })
            })
        };
        let interface = match &prebuilt {
            Some(prebuilt) => prebuilt.interface.clone(),
            None => units.cache.get_or_make(keys::interface(units.digest), read)?,
        };
        let globals = Arc::new(Block::new(&interface.globals)?);
        let mode = Mode { checked: options.front_end.checked, flushes_subnormals: options.flushes_subnormals };
        let code = |index: usize| prebuilt.as_ref().filter(|all| all.isa == Isa::host())?.kernels.get(index).cloned();
        let kernel = |(index, signature)| {
            Kernel::new(signature, interface.outlines[index], units, &globals, mode, code(index).unwrap_or_default())
        };
        let kernels: Vec<Kernel> = interface.kernels.iter().cloned().enumerate().map(kernel).collect();
        if let Some((last, others)) = kernels.split_last().filter(|(last, _)| last.name() == INITIALIZER) {
            let initializer = Arc::new(Initializer::new((**last).clone()));
            others.iter().for_each(|kernel| kernel.set_initializer(&initializer));
        }
        Ok(Self { interface, prebuilt, kernels })
    }

    /// The kernels that a host can launch.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels[..self.kernels.partition_point(|kernel| kernel.name() != INITIALIZER)]
    }

    /// Compiles the baseline of every kernel, several at a time.
    pub fn prebuild(&self) -> Result<Prebuilt> {
        let compile = |kernel: &Kernel| kernel.code(&Variant::baseline());
        side_by_side(&self.kernels, |kernel| compile(kernel).is_ok());
        let collect = |kernel| match compile(kernel) {
            Ok(code) => Ok(vec![(Variant::baseline(), code.compiled.clone())]),
            Err(error) if error.kind == ErrorKind::CompilerNotAvailable => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        let kernels = self.kernels.iter().map(collect).collect::<Result<_>>()?;
        Ok(Prebuilt { interface: self.interface.clone(), isa: Isa::host(), kernels })
    }
}
