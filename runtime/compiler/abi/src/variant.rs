//! The versions of a kernel's code, and what each assumes.
//!
//! All versions of a kernel give the same bits.

use serde::{Deserialize, Serialize};

use crate::check::CheckSet;
use crate::signature::KernelSignature;
use crate::tile::Tile;

/// The most work-items along one dimension of a range that counts as small.
pub const SMALL_RANGE: u64 = 1 << 29;
/// The most bytes in an object that counts as small.
pub const SMALL_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    pub plan: Plan,
    pub facts: Facts,
}

impl Variant {
    /// The version that runs any launch and is the quickest to compile. Every kernel starts with it.
    pub fn baseline() -> Self {
        Self { plan: Plan::Quick, ..Self::default() }
    }

    /// Vector code that runs any launch.
    pub fn general() -> Self {
        Self::default()
    }

    /// The version for a debugger, which runs any launch.
    pub fn stepped() -> Self {
        Self { plan: Plan::Stepped, ..Self::default() }
    }

    /// What profilers call this version, given the tile that it got.
    pub fn name(&self, tile: Tile) -> String {
        match self.plan {
            Plan::Quick => "baseline".into(),
            Plan::Stepped => "for debuggers".into(),
            _ => format!("{tile}, {} facts", self.facts.count()),
        }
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
    /// Code that a debugger can step through, with every variable in memory. Only a program compiled with `-g` has it.
    Stepped,
    /// As `Best`, for code that a tuned version is to replace. The time that it takes to build counts for more.
    Interim,
}

/// What holds for every launch that a version runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// No id passes [`SMALL_RANGE`], and no buffer has more than [`SMALL_BYTES`].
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
    /// Those tests, beside the basic ones.
    pub checks: CheckSet,
    /// In checked mode, a bit for each of the first 64 arguments whose memory has all been written.
    pub written: u64,
    /// In checked mode, the dimensions of the range. Its reports use every id, so the code does not show which count.
    pub dimensions: Option<u8>,
}

impl Facts {
    /// Whether code that assumes `assumed` can run wherever these hold. Both list their arguments in the same order.
    pub fn implies(&self, assumed: &Self) -> bool {
        let Self {
            small,
            disjoint,
            zero_offset,
            local_size,
            global_size,
            arguments,
            checked,
            checks,
            written,
            dimensions,
        } = assumed;
        let mut own = self.arguments.iter();
        (self.small || !small)
            && (self.disjoint || !disjoint)
            && (self.zero_offset || !zero_offset)
            && (local_size.is_none() || self.local_size == *local_size)
            && (global_size.is_none() || self.global_size == *global_size)
            && (self.checked, self.checks) == (*checked, *checks)
            && self.written & written == *written
            && (dimensions.is_none() || self.dimensions == *dimensions)
            && arguments.iter().all(|known| own.any(|own| own == known))
    }

    /// Gives up each fact that `other` does not share.
    pub fn keep_common(&mut self, other: &Self) {
        if other.implies(self) {
            return;
        }
        let Self {
            small,
            disjoint,
            zero_offset,
            local_size,
            global_size,
            arguments,
            checked: _,
            checks: _,
            written,
            dimensions,
        } = self;
        *small &= other.small;
        *disjoint &= other.disjoint;
        *zero_offset &= other.zero_offset;
        *written &= other.written;
        dimensions.take_if(|count| Some(*count) != other.dimensions);
        local_size.take_if(|size| Some(*size) != other.local_size);
        global_size.take_if(|size| Some(*size) != other.global_size);
        arguments.retain(|known| other.arguments.contains(known));
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        let Self {
            small,
            disjoint,
            zero_offset,
            local_size,
            global_size,
            arguments,
            checked: _,
            checks: _,
            written,
            dimensions,
        } = self;
        let flags =
            [*small, *disjoint, *zero_offset, local_size.is_some(), global_size.is_some(), dimensions.is_some()];
        flags.into_iter().filter(|&holds| holds).count() + arguments.len() + written.count_ones() as usize
    }

    /// Whether checked mode may take all of an argument's memory to have been written.
    pub fn has_written(&self, argument: usize) -> bool {
        argument < 64 && self.written >> argument & 1 != 0
    }

    /// A power of two that divides the length of every whole work-group along dimension 0, also if a launch regroups.
    pub fn group_alignment(&self) -> u64 {
        self.local_size.map_or(1, |size| 1 << size[0].trailing_zeros().min(7))
    }
}

/// The value of an integer or sampler argument, or of the four bytes at offset `field` in an image's descriptor or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KnownArgument {
    pub index: usize,
    pub field: Option<u32>,
    pub bits: u64,
}
