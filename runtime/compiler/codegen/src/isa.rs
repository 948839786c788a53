//! The instruction sets that we make code for: how to tell that a CPU has one, what it can do, and what LLVM calls it.

use std::sync::OnceLock;

use clforge_ir::{Costs, Target};
use serde::{Deserialize, Serialize};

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

const NEON: Target = Target { vector_registers: 32, has_fma: true, has_rounding: true, ..Target::BASELINE };
const SSE2: Target = Target { orders_loads: true, ..Target::BASELINE };
const AVX2: Target = Target {
    vector_bits: 256,
    has_fma: true,
    has_rounding: true,
    smallest_masked: Some(4),
    has_gather: true,
    permuted_registers: 1,
    ..SSE2
};
const AVX512: Target = Target {
    vector_bits: 512,
    vector_registers: 32,
    has_estimates: true,
    splits_floats: true,
    has_mask_registers: true,
    smallest_masked: Some(1),
    has_scatter: true,
    permuted_registers: 2,
    ..AVX2
};

impl Isa {
    pub const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Sse2, Self::Neon];

    /// The best that this CPU runs, or less if `CLFORGE_ISA` names `avx2` or `sse2`.
    pub fn host() -> Self {
        static HOST: OnceLock<Isa> = OnceLock::new();
        *HOST.get_or_init(|| {
            let limit = clforge_ir::setting("CLFORGE_ISA").and_then(|name| Self::named(&name));
            let supported = Self::supported();
            limit.filter(|limit| supported.contains(limit)).unwrap_or(supported[0])
        })
    }

    /// Every set that this CPU runs, the best first.
    #[cfg(target_arch = "x86_64")]
    pub fn supported() -> Vec<Self> {
        macro_rules! has {
            ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        let avx2 = has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe", "popcnt");
        let avx512 = avx2 && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
        let sets = [(Self::Avx512, avx512), (Self::Avx2, avx2), (Self::Sse2, true)];
        sets.into_iter().filter_map(|(isa, runs)| runs.then_some(isa)).collect()
    }

    /// Every set that this CPU runs, the best first.
    #[cfg(target_arch = "aarch64")]
    pub fn supported() -> Vec<Self> {
        vec![Self::Neon]
    }

    /// The set with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|isa| isa.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Neon => "neon",
            Self::Sse2 => "sse2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// What it can do, which is all that the rest of the compiler asks.
    pub const fn target(self) -> &'static Target {
        match self {
            Self::Neon => &NEON,
            Self::Sse2 => &SSE2,
            Self::Avx2 => &AVX2,
            Self::Avx512 => &AVX512,
        }
    }

    pub const fn costs(self) -> &'static Costs {
        &crate::costs::OUT_OF_ORDER
    }

    /// LLVM's name for the platform. The text that we give `llc` states it, and the CPU: `llc` needs no flag for either.
    pub fn triple(self) -> &'static str {
        if self == Self::Neon { "aarch64-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" }
    }

    /// LLVM's name for the least CPU with this instruction set.
    pub fn cpu(self) -> &'static str {
        match self {
            Self::Neon => "generic",
            Self::Sse2 => "x86-64",
            Self::Avx2 => "x86-64-v3",
            Self::Avx512 => "x86-64-v4",
        }
    }

    /// What LLVM must be told beyond the CPU. It would otherwise gather with a branch for each lane.
    pub fn features(self) -> &'static str {
        if self == Self::Avx2 { "+fast-gather" } else { "" }
    }
}
