//! An estimate of time that remembers what the time goes to, so that a report can say why one tile beat another.

use std::iter::Sum;
use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Arithmetic,
    Memory,
    Branches,
    Latency,
    Spills,
    /// Tiles that are not full, or that fail a guard.
    Edges,
    /// A handicap for the time that more code takes to build.
    CodeSize,
}

const CAUSES: [(Cause, &str); 7] = [
    (Cause::Arithmetic, "arithmetic"),
    (Cause::Memory, "memory accesses"),
    (Cause::Branches, "branches and masks"),
    (Cause::Latency, "waiting for results"),
    (Cause::Spills, "spilled registers"),
    (Cause::Edges, "the edges of the range"),
    (Cause::CodeSize, "its larger code"),
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Cycles([f64; CAUSES.len()]);

impl Cause {
    pub fn takes(self, cycles: f64) -> Cycles {
        let mut all = Cycles::default();
        all.0[self as usize] = cycles;
        all
    }
}

impl Cycles {
    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }

    pub fn of(self, cause: Cause) -> f64 {
        self.0[cause as usize]
    }

    /// In words, the cause for which this exceeds another estimate by most.
    pub fn worst_beside(self, other: Self) -> &'static str {
        let excess = |cause: Cause| self.0[cause as usize] - other.0[cause as usize];
        CAUSES.into_iter().max_by(|a, b| excess(a.0).total_cmp(&excess(b.0))).expect("there are causes").1
    }
}

impl Add for Cycles {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n] + other.0[n]))
    }
}

impl Mul<f64> for Cycles {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|cycles| cycles * factor))
    }
}

impl Sum for Cycles {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
