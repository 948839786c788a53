//! The CPU that we make code for. All that the compiler knows of instruction sets starts here.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// The work-items in a sub-group, on every CPU and at every vector width.
pub const SUB_GROUP_SIZE: u16 = 16;
/// The most work-items in a work-group.
pub const MAX_WORK_GROUP_SIZE: u64 = 4096;

/// A vector instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Isa {
    Neon,
    Sse2,
    /// With FMA, F16C and BMI2.
    Avx2,
    /// With the BW, CD, DQ and VL extensions.
    Avx512,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub isa: Isa,
}

impl Target {
    /// The best that this CPU runs, or less if `CLFORGE_ISA` names `avx2` or `sse2`.
    pub fn host() -> &'static Self {
        static HOST: OnceLock<Target> = OnceLock::new();
        HOST.get_or_init(|| {
            let limit = std::env::var("CLFORGE_ISA").unwrap_or_default();
            let supported = Self::supported();
            supported.iter().find(|target| target.name() == limit).unwrap_or(&supported[0]).clone()
        })
    }

    /// Every target that this CPU runs, the best first.
    #[cfg(target_arch = "x86_64")]
    pub fn supported() -> Vec<Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        let avx2 = has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe", "popcnt");
        let avx512 = avx2 && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
        let sets = [(Isa::Avx512, avx512), (Isa::Avx2, avx2), (Isa::Sse2, true)];
        sets.into_iter().filter(|&(_, runs)| runs).map(|(isa, _)| Self { isa }).collect()
    }

    /// Every target that this CPU runs, the best first.
    #[cfg(target_arch = "aarch64")]
    pub fn supported() -> Vec<Self> {
        vec![Self { isa: Isa::Neon }]
    }

    pub fn name(&self) -> &'static str {
        match self.isa {
            Isa::Neon => "neon",
            Isa::Sse2 => "sse2",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    /// The 32-bit lanes in a vector register.
    pub fn lanes(&self) -> u16 {
        match self.isa {
            Isa::Neon | Isa::Sse2 => 4,
            Isa::Avx2 => 8,
            Isa::Avx512 => 16,
        }
    }

    pub fn registers(&self) -> u32 {
        if matches!(self.isa, Isa::Avx512 | Isa::Neon) { 32 } else { 16 }
    }

    pub fn has_fma(&self) -> bool {
        self.isa != Isa::Sse2
    }

    pub fn has_avx512(&self) -> bool {
        self.isa == Isa::Avx512
    }

    /// Whether it has an instruction that gathers 32- and 64-bit elements, or one that scatters them.
    pub fn can_gather(&self, scatter: bool) -> bool {
        self.isa >= if scatter { Isa::Avx512 } else { Isa::Avx2 }
    }

    /// The largest table with entries of this many bytes that a few permutations of registers can look up.
    pub fn table_bytes(&self, entry: u64) -> u64 {
        match self.isa {
            Isa::Avx512 => 512,
            Isa::Avx2 if entry == 4 => 128,
            _ => 0,
        }
    }

    /// Whether a plain load is as good as a sequentially consistent one.
    pub fn orders_loads(&self) -> bool {
        self.isa != Isa::Neon
    }

    /// Whether it can load and store elements of this many bytes under a mask.
    pub fn can_mask(&self, bytes: u64) -> bool {
        self.isa >= if bytes < 4 { Isa::Avx512 } else { Isa::Avx2 }
    }

    /// LLVM's name for the platform. The text that we give `llc` states it, and the CPU: `llc` needs no flag for either.
    pub fn triple(&self) -> &'static str {
        if self.isa == Isa::Neon { "aarch64-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" }
    }

    /// LLVM's name for the least CPU with this instruction set.
    pub fn cpu(&self) -> &'static str {
        match self.isa {
            Isa::Neon => "generic",
            Isa::Sse2 => "x86-64",
            Isa::Avx2 => "x86-64-v3",
            Isa::Avx512 => "x86-64-v4",
        }
    }

    /// What LLVM must be told beyond the CPU. It would otherwise gather with a branch for each lane.
    pub fn features(&self) -> &'static str {
        if self.isa == Isa::Avx2 { "+fast-gather" } else { "" }
    }
}
