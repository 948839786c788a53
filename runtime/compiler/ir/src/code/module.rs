//! A program, or a part of one that is yet to be linked.

use std::collections::BTreeMap;
use std::sync::Arc;

use clforge_abi::entry::ALIGNMENT;
use clforge_abi::signature::KernelSignature;

use super::{Function, Set, Space};

/// An index into [`Module::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub struct GlobalId(pub u32);

/// A pointer within a variable's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// A variable at program scope, or a kernel's `local` or `constant` one.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: Arc<str>,
    /// `Constant` for all that never changes, `Local`, or `Global`.
    pub space: Space,
    pub size: u64,
    pub align: u64,
    /// The first bytes of its initial value. The rest are zero.
    pub initial: Arc<[u8]>,
    pub relocations: Vec<Relocation>,
    /// Another module defines it.
    pub external: bool,
    /// No other module can name it.
    pub internal: bool,
    /// It gives way to another module's definition.
    pub weak: bool,
}

/// A kernel. Its function has the name in its signature.
#[derive(Clone, Debug)]
pub struct KernelDefinition {
    pub signature: KernelSignature,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The functions that have a body. A call to any other name is to a built-in, or is a link error.
    pub functions: BTreeMap<Arc<str>, Function>,
    /// The functions that no other module can name.
    pub internal: Vec<Arc<str>>,
    /// The functions that give way to another module's definition.
    pub weak: Set<Arc<str>>,
    pub globals: Vec<Global>,
    pub kernels: Vec<KernelDefinition>,
    /// The functions to run once before any kernel, each with its priority. The lowest comes first.
    pub constructors: Vec<(u32, Arc<str>)>,
    /// The source files that locations name.
    pub files: Vec<String>,
}

impl Module {
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.0 as usize]
    }

    /// Where each variable lies in the one block that a built program keeps, and that block's size.
    ///
    /// The block holds all that can change or holds pointers, and all that those point to. Other constants go into
    /// each kernel's own code, unless they need more alignment than it has.
    pub fn block_layout(&self) -> (Vec<Option<u64>>, u64) {
        let is_shared = |global: &Global| match global.space {
            Space::Local => false,
            space => space == Space::Global || !global.relocations.is_empty() || global.align > ALIGNMENT,
        };
        let mut shared: Vec<bool> = self.globals.iter().map(is_shared).collect();
        for relocation in self.globals.iter().flat_map(|global| &global.relocations) {
            shared[relocation.target.0 as usize] = true;
        }
        let mut size = 0u64;
        let place = |(global, shared): (&Global, bool)| {
            shared.then(|| {
                let offset = size.next_multiple_of(global.align.max(1));
                size = offset + global.size;
                offset
            })
        };
        let offsets = self.globals.iter().zip(shared).map(place).collect();
        (offsets, size)
    }
}
