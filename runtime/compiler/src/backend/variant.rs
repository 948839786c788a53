//! The versions of a kernel's code: what each assumes, and what a launch must know to run it.
//!
//! All versions of a kernel give the same bits.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::signature::KernelSignature;

use crate::passes::check::Checks;

/// The most work-items along one dimension of a range that counts as small.
pub const SMALL_RANGE: u64 = 1 << 29;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub plan: Plan,
    pub facts: Facts,
}

impl Variant {
    /// The version that runs any launch.
    pub fn general() -> Self {
        Self::default()
    }

    /// The version that a kernel's usual launch gets, as far as can be told without one.
    pub fn typical(signature: &KernelSignature) -> Self {
        let local_size = signature.required_work_group_size;
        Self {
            plan: Plan::Best,
            facts: Facts { small: true, disjoint: true, zero_offset: true, local_size, ..Facts::default() },
        }
    }
}

/// How much work the compiler puts in, and on which tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Plan {
    /// The code that takes least time to build.
    Quick,
    /// One vector of work-items at a time.
    #[default]
    Plain,
    /// The tile that the cost model favours.
    Best,
    /// This tile, or the nearest that the kernel allows.
    Tile(Tile),
}

/// What holds for every launch that a version runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// No id passes [`SMALL_RANGE`], and no buffer has more than [`SMALL_BYTES`](crate::passes::SMALL_BYTES).
    pub small: bool,
    /// No two arguments overlap, unless both are read-only.
    pub disjoint: bool,
    pub zero_offset: bool,
    /// The size of every work-group.
    pub local_size: Option<[u64; 3]>,
    pub global_size: Option<[u64; 3]>,
    pub arguments: Vec<KnownArgument>,
    /// The launch is in checked mode, whose tests the code is to make.
    pub checked: bool,
}

impl Facts {
    /// A power of two that divides the length of every whole work-group along dimension 0, also if a launch regroups.
    pub fn group_alignment(&self) -> u64 {
        self.local_size.map_or(1, |size| 1 << size[0].trailing_zeros().min(7))
    }
}

/// The value of an integer or sampler argument, or of a field of an image's descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KnownArgument {
    pub index: usize,
    pub field: Option<u32>,
    pub bits: u64,
}

/// The work-items that run together: rows of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tile {
    pub walk: Walk,
    /// Work-items in a vector: a power of two.
    pub lanes: u16,
    /// Vectors in a row: a power of two.
    pub columns: u16,
    pub rows: u16,
    /// Whether to bet that a tile lies clear of the borders that the kernel tests for, with general code to fall back on.
    pub speculate: bool,
}

/// The order in which a work-group's items are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Walk {
    /// Lanes go along this dimension.
    Along(u8),
    /// Lanes go by local linear id.
    Linear,
}

impl Walk {
    /// The dimension of each axis: that of the lanes, that of the rows, and the last.
    pub fn dimensions(self) -> [usize; 3] {
        match self {
            Self::Along(1) => [1, 0, 2],
            Self::Along(2) => [2, 1, 0],
            _ => [0, 1, 2],
        }
    }

    /// A work-group's length along each axis.
    pub fn extents(self, size: [u64; 3]) -> [u64; 3] {
        if self == Self::Linear {
            [size.iter().product(), 1, 1]
        } else {
            self.dimensions().map(|dimension| size[dimension])
        }
    }
}

impl Tile {
    pub const SCALAR: Self = Self { walk: Walk::Along(0), lanes: 1, columns: 1, rows: 1, speculate: false };

    /// The vectors in it.
    pub fn parts(self) -> usize {
        usize::from(self.columns * self.rows)
    }

    /// The work-items in a row.
    pub fn width(self) -> u64 {
        u64::from(self.lanes * self.columns)
    }

    /// One of its vectors, as the general code runs it.
    pub fn single(self) -> Self {
        Self { columns: 1, rows: 1, speculate: false, ..self }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.walk {
            Walk::Along(dimension) => write!(f, "width {} along dimension {dimension}", self.lanes)?,
            Walk::Linear => write!(f, "width {} by local linear id", self.lanes)?,
        }
        if self.parts() > 1 {
            write!(f, ", {} x {} vectors at a time", self.columns, self.rows)?;
        }
        if self.speculate { f.write_str(", with bets") } else { Ok(()) }
    }
}

/// What a launch must know of a version's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub tile: Tile,
    /// Whether the code cannot tell how work-items are grouped, so that a launch may group them as it likes, in
    /// multiples of [`Facts::group_alignment`].
    pub ungrouped: bool,
    /// Scratch memory starts with the kernel's `local` variables, which take this many bytes.
    pub local_bytes: u64,
    /// Private memory follows, with this many bytes for each vector.
    pub slot_bytes: u64,
    /// Whether every vector of a work-group needs its own, or only those of one tile.
    pub has_barriers: bool,
    pub checks: Checks,
    /// Without loops, every work-item takes about as long in one launch as in the next.
    pub has_loops: bool,
    /// Whether a loop watches global memory. It may be waiting for an earlier work-group, so those must start in order.
    pub may_wait: bool,
    /// Other tiles that might be faster, the likeliest first.
    pub rivals: Vec<Tile>,
    /// The kernel's instructions before widening.
    pub size: u64,
}

impl Layout {
    /// The scratch memory for work-groups of this size, apart from `local` arguments.
    pub fn scratch_bytes(&self, local_size: [u64; 3]) -> u64 {
        let [x, y, z] = self.tile.walk.extents(local_size);
        let slots =
            if self.has_barriers { x.div_ceil(self.tile.lanes.into()) * y * z } else { self.tile.parts() as u64 };
        self.local_bytes + slots * self.slot_bytes
    }
}
