//! Buffers and images. The host and the device share their bytes, so mapping one copies nothing.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use clforge_compiler::launch::Allocation;
use clforge_compiler::marks;
use clforge_generated::MemFlags;

use super::callbacks::Destructors;
use super::context::Context;
use super::image::Image;
use super::region::Region;
use super::shared::Shared;
use super::storage::Storage;
use crate::object::{Counted, Header, Kind, counted_object};
use crate::sync::lock;

/// Room for this many mappings is kept when the last one ends.
const KEPT_MAPPINGS: usize = 16;

#[repr(C)]
pub struct Memory {
    header: Header,
    /// Before `backing`: a sub-buffer's are called ahead of its parent's.
    pub destructors: Destructors,
    pub backing: Backing,
    pub context: Arc<Context>,
    pub flags: MemFlags,
    /// As given at creation.
    pub properties: Vec<u64>,
    pub address: usize,
    pub size: usize,
    /// All the memory that the object is a part of. A kernel's pointers are disjoint only if these are.
    pub allocation: Allocation,
    pub image: Option<Image>,
    mappings: Mutex<Vec<Mapping>>,
}
counted_object!(Memory);

pub enum Backing {
    Owned(Storage),
    /// Owned too, and listed with the context so that kernels may reach it by its device address.
    Addressed(Arc<Shared>),
    /// Memory that the host has lent, at this address.
    Host(usize),
    Parent {
        parent: Arc<Memory>,
        offset: usize,
    },
}

struct Mapping {
    region: Region,
    for_writing: bool,
}

impl Memory {
    pub fn new(
        context: &Context,
        flags: MemFlags,
        properties: Vec<u64>,
        backing: Backing,
        size: usize,
        image: Option<Image>,
    ) -> Arc<Self> {
        let (address, allocation) = match backing {
            Backing::Owned(ref storage) => (storage.address(), Allocation { start: storage.address(), size }),
            Backing::Addressed(ref shared) => (shared.start, shared.allocation()),
            Backing::Host(start) => {
                (start, context.shared.find(start).map_or(Allocation { start, size }, |shared| shared.allocation()))
            }
            Backing::Parent { ref parent, offset } => (parent.address + offset, parent.allocation),
        };
        // Writes to an image set no marks, also if it is made from a buffer.
        image.as_ref().inspect(|_| marks::written(address, size));
        let (header, context) = (Header::under(context, Kind::Memory), context.share());
        let (destructors, mappings) = Default::default();
        Arc::new(Self {
            header,
            destructors,
            backing,
            context,
            flags,
            properties,
            address,
            size,
            allocation,
            image,
            mappings,
        })
    }

    pub fn parent(&self) -> Option<(&Memory, usize)> {
        match &self.backing {
            Backing::Parent { parent, offset } => Some((parent, *offset)),
            _ => None,
        }
    }

    /// `region`, given in offsets, in addresses; `None` if it is out of bounds.
    pub fn locate(&self, region: Region) -> Option<Region> {
        let Range { end, .. } = region.span();
        (end <= self.size).then(|| region.at(self.address))
    }

    /// Notes that the host uses `region`. Returns false if it would then be writing to some of it through two mappings.
    pub fn map(&self, region: Region, for_writing: bool) -> bool {
        let mut mappings = lock(&self.mappings);
        let clashes = for_writing && mappings.iter().any(|other| other.for_writing && other.region.overlaps(&region));
        if !clashes {
            region.mark_written();
            mappings.push(Mapping { region, for_writing });
        }
        !clashes
    }

    /// Forgets the newest mapping at `address`. Returns false if there is none.
    pub fn unmap(&self, address: usize) -> bool {
        let mut mappings = lock(&self.mappings);
        let found = mappings.iter().rposition(|mapping| mapping.region.start == address).map(|at| mappings.remove(at));
        if mappings.is_empty() {
            mappings.shrink_to(KEPT_MAPPINGS);
        }
        // A kernel that was still to run when the host asked for the mapping may have stored padding there since.
        found.inspect(|mapping| mapping.region.mark_written()).is_some()
    }

    pub fn map_count(&self) -> usize {
        lock(&self.mappings).len()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Backing::Addressed(_) = self.backing {
            self.context.shared.remove(self.address, |_| true);
        }
        if let Backing::Owned(_) = self.backing
            && let Backing::Owned(storage) = mem::replace(&mut self.backing, Backing::Host(0))
        {
            marks::released(self.address);
            self.context.spares.keep(storage);
        }
    }
}
