//! Tells checked mode which memory a launch may use.

use clforge_abi::Layout;
use clforge_abi::check::Object;
use clforge_abi::signature::{Parameter, ParameterKind};

use super::{Argument, Launch};
use crate::support::check::{Checker, Memory, host_memory};

/// What a launch in checked mode keeps beside its arguments' bytes.
pub(super) struct Objects {
    /// The address, size and writability of each argument. Local memory has no address yet.
    arguments: Vec<(u64, u64, bool)>,
    /// The same of each allocation of shared virtual memory.
    pub shared: Vec<(usize, usize, bool)>,
}

impl Objects {
    pub fn new(arguments: &[Argument<'_>]) -> Self {
        let extent = |argument: &Argument<'_>| match *argument {
            Argument::Memory { address, size, writable, .. } => (address.addr() as u64, size as u64, writable),
            Argument::Local(size) => (0, size as u64, true),
            _ => (0, 0, false),
        };
        Self { arguments: arguments.iter().map(extent).collect(), shared: Vec::new() }
    }

    pub fn checker(&self, launch: &Launch, layout: &Layout) -> Checker {
        let kernel = &launch.kernel;
        let parameters = kernel.signature().parameters.iter().zip(&self.arguments);
        let arguments = parameters.map(|(parameter, &extent)| self.argument(parameter, extent)).collect();
        let shared = self.shared.iter().map(|&(address, size, writable)| Memory {
            object: Object { description: format!("the SVM allocation at {address:#x}"), size: size as u64, writable },
            address: address as u64,
            start: 0,
        });
        Checker::new(kernel.name(), launch.range.dimensions as usize, &layout.checks, arguments, shared.collect())
    }

    /// A pointer into shared virtual memory may go back to the start of its allocation.
    fn argument(&self, parameter: &Parameter, (pointer, size, writable): (u64, u64, bool)) -> Memory {
        let (address, size, may_write) = if size == u64::MAX {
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
        let writable = writable && may_write && parameter.kind != ParameterKind::Constant;
        Memory { object: Object { description, size, writable }, address, start: pointer - address }
    }
}
