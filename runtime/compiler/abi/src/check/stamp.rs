//! The stamps with which accesses to shared memory find one another.
//!
//! Watched memory is cut into cells. Each cell has a stamp in each of up to [`PLANES`] planes, which names an earlier
//! access: its work-item, its line, and the barriers before it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One for the last write, two for reads and two for atomic updates.
pub const PLANES: usize = 5;
/// The size of a stamp of local memory.
pub const LOCAL_STAMP_BYTES: u64 = 4;
/// The size of a stamp of global memory.
pub const GLOBAL_STAMP_BYTES: u64 = 8;
/// The bits of a global stamp that lie below the number of its work-item.
pub const GLOBAL_ITEM_SHIFT: u32 = 28;
/// A launch's first work-item, and that of each work-group, has a number that is a multiple of this. No sub-group is larger.
pub const ITEM_ALIGNMENT: u64 = 32;
/// A report of a race gets the other access's work-item, shifted left by this, and that access's number.
pub const OTHER_ITEM_SHIFT: u32 = 16;

/// What an access does, as far as races go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead];

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicWrite | Self::AtomicRead)
    }

    /// Whether two such accesses race unless something orders them.
    pub fn conflicts(self, other: Self) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }

    /// The planes that hold the stamps of such accesses.
    pub fn planes(self) -> Range<usize> {
        match self {
            Self::Write => 0..1,
            Self::Read => 1..3,
            Self::AtomicWrite => 3..PLANES,
            Self::AtomicRead => 0..0,
        }
    }
}

/// A set of roles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roles(u8);

impl Roles {
    pub fn has(self, role: Role) -> bool {
        self.0 & 1 << role as u8 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Role> {
        Role::ALL.into_iter().filter(move |&role| self.has(role))
    }

    /// Those that conflict with `role`.
    pub fn against(self, role: Role) -> Self {
        self.iter().filter(|other| other.conflicts(role)).collect()
    }

    /// Those that conflict with any of the set, and so must leave stamps.
    pub fn contested(self) -> Self {
        self.iter().filter(|&role| !self.against(role).is_empty()).collect()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn planes(self) -> impl Iterator<Item = usize> {
        self.iter().flat_map(Role::planes)
    }
}

impl Extend<Role> for Roles {
    fn extend<I: IntoIterator<Item = Role>>(&mut self, roles: I) {
        roles.into_iter().for_each(|role| self.0 |= 1 << role as u8);
    }
}

impl FromIterator<Role> for Roles {
    fn from_iter<I: IntoIterator<Item = Role>>(roles: I) -> Self {
        let mut set = Self::default();
        set.extend(roles);
        set
    }
}

/// How a stamp numbers its work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Numbering {
    /// By its local linear id.
    InGroup,
    /// By its global linear id.
    InRange,
    /// By its local linear id, after as many enqueued sizes as groups come before it, each rounded up to [`ITEM_ALIGNMENT`].
    ByGroups,
}

/// An object in global memory for which the launch is to find stamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    /// Its number. `None` stands for each allocation that only a pointer from memory leads to.
    pub object: Option<usize>,
    pub cell_bytes: u64,
    /// What the kernel may do to it. Objects that overlap need stamps only if their roles conflict.
    pub roles: Roles,
    /// The roles whose planes the code touches, if the object has stamps.
    pub stamped: Roles,
}
