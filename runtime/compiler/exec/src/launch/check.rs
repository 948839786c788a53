//! Tells checked mode which memory a launch may use.

use std::sync::Arc;

use clforge_abi::Layout;
use clforge_abi::check::Object;
use clforge_abi::signature::{Parameter, ParameterKind};

use super::{Argument, Launch, NdRange};
use crate::Kernel;
use crate::shadow::marks::{self, Marks};
use crate::support::check::{Checker, Grid, Memory, host_memory};

/// A kernel that sets no marks counts as writing all that it can.
#[inline]
pub(super) fn note_unseen_writes(kernel: &Kernel, argument: &Argument<'_>) {
    if let &Argument::Memory { address, size, writable: true, .. } = argument
        && marks::are_kept()
        && !kernel.checks().uninitialised
    {
        marks::written(address.addr(), size);
    }
}

/// What a launch in checked mode keeps beside its arguments' bytes.
pub(super) struct Objects {
    arguments: Vec<Passed>,
    /// The address, size and writability of each allocation of shared virtual memory.
    pub shared: Vec<(usize, usize, bool)>,
}

/// The memory of one argument, as in [`Argument::Memory`]. Local memory has no address yet.
#[derive(Clone, Copy, Default)]
struct Passed {
    pointer: u64,
    size: u64,
    writable: bool,
    is_lent: bool,
}

impl Objects {
    pub fn new(arguments: &[Argument<'_>]) -> Self {
        let extent = |argument: &Argument<'_>| match *argument {
            Argument::Memory { address, size, writable, is_lent, .. } => {
                Passed { pointer: address.addr() as u64, size: size as u64, writable, is_lent }
            }
            Argument::Local(size) => Passed { size: size as u64, writable: true, ..Passed::default() },
            _ => Passed::default(),
        };
        Self { arguments: arguments.iter().map(extent).collect(), shared: Vec::new() }
    }

    /// The value of [`Facts::written`](clforge_abi::Facts::written). A buffer never gets marks that it has lost.
    pub fn written(&self, kernel: &Kernel) -> u64 {
        let arguments = self.arguments.iter().zip(0..64).filter(|_| kernel.checks().uninitialised);
        arguments.filter(|(passed, _)| marks::of(passed.pointer as usize).is_none()).map(|(_, n)| 1 << n).sum()
    }

    /// The checker for a run, and the marks that must last as long.
    pub fn checker(&self, launch: &Launch, layout: &Layout) -> Result<(Checker, Vec<Arc<Marks>>), String> {
        let (kernel, mut kept) = (&launch.kernel, Vec::new());
        let argument = |(parameter, &passed): (&Parameter, &Passed)| {
            let memory = self.argument(parameter, passed);
            let marks = marks::of(memory.address as usize).filter(|_| memory.start == 0);
            let address = marks
                .as_ref()
                .and_then(|marks| marks.address_for(memory.address as usize, memory.object.size as usize));
            kept.extend(marks);
            Memory { marks: address.unwrap_or(0) as u64, ..memory }
        };
        let arguments = kernel.signature().parameters.iter().zip(&self.arguments).map(argument).collect();
        let shared = self.shared.iter().map(|&(address, size, writable)| {
            let description = format!("the SVM allocation at {address:#x}");
            Memory::whole(Object { description, size: size as u64, writable }, address as u64)
        });
        let NdRange { dimensions, offset, global, .. } = launch.range;
        let grid = Grid { dimensions, offset, global, local: launch.local };
        Ok((Checker::new(kernel.name(), grid, &layout.checks, arguments, shared.collect())?, kept))
    }

    /// A pointer into shared virtual memory may go back to the start of its allocation.
    fn argument(&self, parameter: &Parameter, Passed { pointer, size, writable, is_lent }: Passed) -> Memory {
        let is_watchable = size != u64::MAX;
        let (address, size, may_write) = if !is_watchable {
            let mapping = host_memory().into_iter().find(|mapping| mapping.holds(pointer));
            mapping.map_or((pointer, 0, true), |mapping| (mapping.address, mapping.readable, true))
        } else {
            let mut allocations =
                self.shared.iter().map(|&(address, size, writable)| (address as u64, size as u64, writable));
            allocations
                .find(|&(start, whole, _)| start <= pointer && start + whole == pointer + size)
                .unwrap_or((pointer, size, true))
        };
        let description = format!("argument `{}`", parameter.name);
        let is_constant = parameter.kind == ParameterKind::Constant;
        let (writable, bears_writes) = (writable && may_write && !is_constant, !is_lent && !is_constant);
        Memory {
            object: Object { description, size, writable },
            address,
            start: pointer - address,
            marks: 0,
            is_watchable,
            bears_writes,
        }
    }
}
