//! The machine code in a program binary: which versions it has, and which of them a CPU runs.
//!
//! A binary that a host asks for in passing has each kernel's baseline, for this CPU. One that is built with
//! `-clforge-target` is meant for machines without LLVM, so it has vector code, for each instruction set that is named.

use std::sync::{Arc, OnceLock};

use clforge_abi::{Facts, Plan, Tile, Variant};
use clforge_codegen::Isa;
use clforge_exec::Compiled;
use clforge_exec::threads::side_by_side;
use clforge_frontend::toolchain;
use clforge_ir::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::executable::Interface;
use super::kernel::Kernel;

/// Some versions of one kernel.
pub(super) type Versions = Vec<(Variant, Arc<Compiled>)>;

/// The part of a program binary that only the build of clforge that made it can use.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prebuilt {
    pub interface: Interface,
    /// For each instruction set, the versions of each kernel.
    code: Vec<(Isa, Vec<Versions>)>,
}

/// The instruction sets that `-clforge-target` has named.
pub(super) fn targets(names: &[String]) -> Result<Vec<Isa>> {
    let unknown = |name| {
        let known = Isa::ALL.map(Isa::name).join(", ");
        Error::new(ErrorKind::InvalidOptions, format_args!("the target `{name}` is none of {known} and host"))
    };
    let named =
        |name: &String| Isa::named(name).or((name == "host").then(Isa::host)).ok_or_else(|| unknown(name.clone()));
    let named = names.iter().map(named).collect::<Result<Vec<_>>>()?;
    Ok(Isa::ALL.into_iter().filter(|isa| named.contains(isa)).collect())
}

/// The work-group sizes that hosts choose most, for kernels of one dimension and of more.
const USUAL_LINES: &[[u64; 3]] = &[[64, 1, 1], [128, 1, 1], [256, 1, 1]];
const USUAL_PLANES: &[[u64; 3]] = &[[8, 8, 1], [16, 16, 1]];

/// The versions that take the place of those that launches would have compiled, but for those that are `present`.
///
/// The first runs any launch. Once there is one, it shows whether the kernel cares for its work-groups, and with that
/// whether code for a known size would be faster. It also shows whether a launch of a few work-items is better off with
/// scalar code, whose loops run in vectors.
fn missing_variants(kernel: &Kernel, present: &Versions) -> Vec<Variant> {
    let typical = Variant::typical(kernel.signature());
    let overlapping = Variant { plan: Plan::Best, facts: Facts { small: true, ..Facts::default() } };
    let needs_size = typical.facts.local_size.is_none() && present.iter().any(|(_, code)| !code.layout.ungrouped);
    let sizes = if kernel.outline().has_rows { USUAL_PLANES } else { USUAL_LINES }.iter().filter(|_| needs_size);
    let sized =
        sizes.map(|&size| Variant { facts: Facts { local_size: Some(size), ..typical.facts.clone() }, ..typical });
    let suits_few = present.iter().any(|(own, code)| *own == typical && code.layout.scalar_has_vector_loops);
    let for_few = suits_few.then(|| Variant { plan: Plan::Tile(Tile::SCALAR), ..typical.clone() });
    let all = [Variant::general(), overlapping, typical.clone()].into_iter().chain(sized).chain(for_few);
    all.filter(|variant| present.iter().all(|(own, _)| own != variant)).collect()
}

impl Prebuilt {
    pub fn new(interface: Interface) -> Self {
        Self { interface, code: Vec::new() }
    }

    /// The instruction set for all the code of a program from this binary. Two sets may differ in their results' last
    /// bits, so they are never mixed: with LLVM it is the CPU's own, and without it the best that there is code for.
    pub fn isa(&self) -> Isa {
        let mut runnable = Isa::supported().into_iter().filter(|&isa| isa <= Isa::host());
        let best = runnable.find(|&isa| self.code.iter().any(|(own, _)| *own == isa));
        best.filter(|&best| best != Isa::host() && toolchain().is_err()).unwrap_or(Isa::host())
    }

    pub fn versions(&self, isa: Isa, kernel: usize) -> Versions {
        self.code.iter().find(|(own, _)| *own == isa).map(|(_, kernels)| kernels[kernel].clone()).unwrap_or_default()
    }

    /// Adds vector code for each target. With none, it adds a baseline if the kernels' own instruction set has no code.
    pub fn add(&mut self, kernels: &[Kernel], targets: &[Isa]) -> Result<()> {
        // The first round's code shows which further versions are worth having.
        self.add_missing(kernels, targets).and_then(|()| self.add_missing(kernels, targets))
    }

    fn add_missing(&mut self, kernels: &[Kernel], targets: &[Isa]) -> Result<()> {
        let mut wanted = Vec::new();
        for (index, kernel) in kernels.iter().enumerate() {
            let lacks_code = targets.is_empty() && self.versions(kernel.isa(), index).is_empty();
            wanted.extend(lacks_code.then(|| (kernel.isa(), index, Variant::baseline(), OnceLock::new())));
            for &isa in targets {
                let missing = missing_variants(kernel, &self.versions(isa, index));
                wanted.extend(missing.into_iter().map(|variant| (isa, index, variant, OnceLock::new())));
            }
        }
        side_by_side(&wanted, |(isa, index, variant, made)| {
            made.get_or_init(|| kernels[*index].compile_for(*isa, variant)).is_ok()
        });
        for (isa, index, variant, made) in wanted {
            match made.into_inner().unwrap_or_else(|| kernels[index].compile_for(isa, &variant)) {
                Ok(compiled) => self.kernels_for(isa)[index].push((variant, compiled)),
                // The binary still has the IR, and what code it came with.
                Err(error) if error.kind == ErrorKind::CompilerNotAvailable => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn kernels_for(&mut self, isa: Isa) -> &mut [Versions] {
        let place = self.code.iter().position(|(own, _)| *own == isa).unwrap_or_else(|| {
            self.code.push((isa, vec![Versions::new(); self.interface.kernels.len()]));
            self.code.len() - 1
        });
        &mut self.code[place].1
    }
}
