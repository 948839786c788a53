//! What code that was compiled for checked mode shares with its launch.

use serde::{Deserialize, Serialize};

/// What a launch must know to explain a failed test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    pub sites: Vec<Site>,
    /// The kernel's own objects. Their numbers follow those of its arguments, which start at 1.
    pub objects: Vec<Object>,
}

/// One test in the code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub test: Test,
    /// The file and the line, as a report gives them.
    pub place: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    /// An access lies within its object, is allowed there, and has this alignment.
    Access { writes: bool, align: u16 },
    /// No other work-item touches the same local memory between the same barriers.
    Race { writes: bool },
    /// Something has written the local memory that is read.
    Written,
    /// The whole work-group reaches a barrier.
    Barrier,
    /// A divisor is not zero.
    Division,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub description: String,
    pub size: u64,
    pub writable: bool,
}

/// An object, as compiled code reads it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Region {
    pub object: u64,
    pub address: u64,
    /// The offset at which an argument points into it.
    pub start: u64,
    pub readable: u64,
    pub writable: u64,
}

impl Region {
    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.readable
    }
}

/// An object's size is rounded up to a multiple of this. An argument's shadow starts there.
pub const LOCAL_PADDING: u64 = 128;
/// The size of each of the two stamps that a byte of local memory has in its shadow.
pub const STAMP_BYTES: i64 = 4;

/// The bytes that a `local` argument takes with its shadow.
pub fn local_argument_bytes(size: usize) -> usize {
    size.div_ceil(LOCAL_PADDING as usize).saturating_mul(LOCAL_PADDING as usize * (1 + 2 * STAMP_BYTES as usize))
}
