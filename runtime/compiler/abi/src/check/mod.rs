//! What code that was compiled for checked mode shares with its launch.

pub mod hint;
mod set;
mod stamp;

use std::fmt;

use serde::{Deserialize, Serialize};
pub use set::CheckSet;
pub use stamp::*;

/// What a launch must know to serve the tests, and to explain one that failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    pub sites: Vec<Site>,
    /// The kernel's own objects. Their numbers follow those of its arguments, which start at 1.
    pub objects: Vec<Object>,
    /// The accesses that stamps name. Their numbers start at 1.
    pub accesses: Vec<(Place, Role)>,
    pub watched: Vec<Watched>,
    /// Where uninitialised values may come from, in words.
    pub sources: Vec<String>,
    /// The barriers whose flags leave out local memory, and those that leave out global memory.
    pub barriers_without_fence: [Vec<Place>; 2],
}

/// A line of the source. Line 0 is no place.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { f.write_str("an unknown line") } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

/// One test in the code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub test: Test,
    pub place: Place,
    /// The calls that lead there, from the innermost on.
    pub callers: Vec<Place>,
    /// A bit for each of [`Checks::sources`] that can reach the test. The last stands for all that have no name.
    pub sources: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    /// An access lies within its object, is allowed there, and has this alignment.
    Access { writes: bool, align: u16 },
    /// No other work-item makes a conflicting access that nothing orders.
    Race { role: Role, numbering: Numbering },
    /// Something has written the memory that is read.
    Written,
    /// Something has written all that a value was made from.
    Initialised(Use),
    /// The whole work-group reaches a barrier.
    Barrier,
    /// A divisor is not zero.
    Division,
    /// A subscript, which is passed as the offset, is below its array's length, which is passed as the bytes.
    Subscript { writes: bool },
    /// A coordinate, which is passed as the offset, is below the image's size, which is passed as the bytes.
    Coordinate { writes: bool, axis: Axis },
    /// Finite operands give a finite result. The offset is 1 for a NaN.
    Finite,
}

/// What an uninitialised value must not be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    Branch,
    Address,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Axis {
    X,
    Y,
    Z,
    Layer,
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
    /// 1 if a write is a fault even where there is room for it. It is then reported, and made all the same.
    pub forbids_writes: u64,
    /// The address of a byte for each of its own, with ones for the bits that have been written. It is 0 if all have.
    /// The aligned [`NEIGHBOURHOOD`] of each can be read.
    pub marks: u64,
    /// 1 if it has stamps.
    pub is_watched: u64,
    /// The address of its first cell's stamp in each plane that is in use.
    pub planes: [u64; PLANES],
}

impl Region {
    /// Object 0, which has room for nothing.
    pub const NOWHERE: Self = Self {
        object: 0,
        address: 0,
        start: 0,
        readable: 0,
        writable: 0,
        forbids_writes: 0,
        marks: 0,
        is_watched: 0,
        planes: [0; PLANES],
    };

    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.readable
    }
}

/// Unwritten bytes are taken for padding if others among the same aligned so many have been written.
pub const NEIGHBOURHOOD: u64 = 16;

/// An object's size is rounded up to a multiple of this. An argument's shadow starts there.
pub const LOCAL_PADDING: u64 = 128;

/// The bytes that a `local` argument takes with its marks and stamps, if each byte is a cell.
pub fn local_argument_bytes(size: usize) -> usize {
    let for_each_byte = 2 + PLANES * LOCAL_STAMP_BYTES as usize;
    size.div_ceil(LOCAL_PADDING as usize).saturating_mul(LOCAL_PADDING as usize * for_each_byte)
}
