//! A linked program: what the host may ask of it, its variables and its kernels.

use std::sync::Arc;

use clforge_abi::signature::{INITIALIZER, KernelSignature};
use clforge_codegen::Isa;
use clforge_exec::cache::Entry;
use clforge_exec::globals::{Block, Image};
use clforge_exec::{Initializer, Mode, Outline};
use clforge_frontend::{Options, link};
use clforge_ir::Result;
use clforge_ir::debug::Stepping;
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::keys;
use super::outline::outlines;
use super::prebuilt::{self, Prebuilt};
use super::units::Units;

pub(super) struct Executable {
    pub interface: Interface,
    pub prebuilt: Option<Arc<Prebuilt>>,
    /// The instruction sets that its binary is to have vector code for.
    targets: Vec<Isa>,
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

impl Executable {
    pub fn new(units: &Arc<Units>, prebuilt: Option<Arc<Prebuilt>>, options: &Options) -> Result<Self> {
        let targets = prebuilt::targets(&options.targets)?;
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
        let checked = options.front_end.checked;
        let stepping =
            units.debugging.as_ref().filter(|_| !checked).map_or(Stepping::Never, |debugging| debugging.stepping);
        let mode = Mode {
            checked,
            checks: options.front_end.checks,
            flushes_subnormals: options.flushes_subnormals,
            stepping,
        };
        let isa = prebuilt.as_deref().map_or_else(Isa::host, Prebuilt::isa);
        let code = |index| prebuilt.as_ref().map(|prebuilt| prebuilt.versions(isa, index)).unwrap_or_default();
        let kernel = |(index, signature)| {
            Kernel::new(signature, interface.outlines[index], units, &globals, mode, isa, code(index))
        };
        let kernels: Vec<Kernel> = interface.kernels.iter().cloned().enumerate().map(kernel).collect();
        if let Some((last, others)) = kernels.split_last().filter(|(last, _)| last.name() == INITIALIZER) {
            let initializer = Arc::new(Initializer::new((**last).clone()));
            others.iter().for_each(|kernel| kernel.set_initializer(&initializer));
        }
        Ok(Self { interface, prebuilt, targets, kernels })
    }

    /// The kernels that a host can launch.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels[..self.kernels.partition_point(|kernel| kernel.name() != INITIALIZER)]
    }

    /// The code for its binary: any that it came with, and what that lacks.
    pub fn prebuild(&self) -> Result<Prebuilt> {
        let mut prebuilt = self.prebuilt.as_deref().cloned().unwrap_or_else(|| Prebuilt::new(self.interface.clone()));
        prebuilt.add(&self.kernels, &self.targets).map(|()| prebuilt)
    }
}
