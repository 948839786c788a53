//! The context slots, in which values are saved at the end of one region and restored in a later one.

use clforge_ir::Type;

/// The work-group's slot for the number of the next region. It holds 0, the first region's, once all have ended.
pub const NEXT: u32 = 0;

/// Who has a copy of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// There is one, as the value is uniform.
    WorkGroup,
    WorkItem,
}

#[derive(Clone, Debug, Default)]
pub struct ContextSlots {
    pub all: Vec<(Type, Owner)>,
}

impl ContextSlots {
    pub fn has_barriers(&self) -> bool {
        !self.all.is_empty()
    }

    pub fn is_shared(&self, slot: u32) -> bool {
        self.all[slot as usize].1 == Owner::WorkGroup
    }

    pub fn add(&mut self, ty: Type, owner: Owner) -> u32 {
        self.all.push((ty, owner));
        self.all.len() as u32 - 1
    }
}
