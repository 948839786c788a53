//! What a CPU can do, in terms that name no instruction set. `clforge-codegen` has one of these for each that it knows.

use crate::code::Type;

/// The capabilities of a kind of CPU.
#[derive(Debug)]
pub struct Target {
    /// The width of a vector register.
    pub vector_bits: u32,
    pub vector_registers: u32,
    /// Whether one instruction multiplies and adds with a single rounding.
    pub has_fma: bool,
    /// Whether one instruction rounds a float to a whole number.
    pub has_rounding: bool,
    /// Whether it estimates reciprocals and reciprocal square roots to 14 bits.
    pub has_estimates: bool,
    /// Whether single instructions give a float's exponent or its mantissa, and put those together again.
    pub splits_floats: bool,
    /// Whether masks have registers of their own. Any store under a mask is then as cheap as a plain one.
    pub has_mask_registers: bool,
    /// The bytes in the smallest element that it loads and stores under a mask.
    pub smallest_masked: Option<u64>,
    /// Whether it gathers 32- and 64-bit elements.
    pub has_gather: bool,
    pub has_scatter: bool,
    /// How many registers one instruction picks 32-bit lanes from, by numbers that are not constants.
    pub permuted_registers: u32,
    /// Whether a plain load is as good as a sequentially consistent one.
    pub orders_loads: bool,
    /// The work-items in a sub-group. The pipeline sets it for each kernel.
    pub sub_group_size: u16,
}

impl Target {
    /// The least that any CPU offers.
    pub const BASELINE: Self = Self {
        vector_bits: 128,
        vector_registers: 16,
        has_fma: false,
        has_rounding: false,
        has_estimates: false,
        splits_floats: false,
        has_mask_registers: false,
        smallest_masked: None,
        has_gather: false,
        has_scatter: false,
        permuted_registers: 0,
        orders_loads: false,
        sub_group_size: clforge_abi::SUB_GROUP_SIZE,
    };

    /// The 32-bit lanes in a vector register.
    pub fn lanes(&self) -> u16 {
        (self.vector_bits / 32) as u16
    }

    /// The registers that a vector takes. A part of one counts as one.
    pub fn registers_for(&self, vector: Type) -> u32 {
        (vector.bits() * u32::from(vector.lanes)).div_ceil(self.vector_bits).max(1)
    }

    /// The largest table with entries of this many bytes that a few permutations of registers can look up.
    pub fn table_bytes(&self, entry: u64) -> u64 {
        const PERMUTATIONS: u32 = 4;
        let suits = entry == 4 || self.permuted_registers > 1;
        u64::from(if suits { PERMUTATIONS * self.permuted_registers * self.vector_bits / 8 } else { 0 })
    }

    /// Whether one instruction reorders so many elements of this width, by numbers that are not constants.
    pub fn can_permute(&self, bits: u32, lanes: u16) -> bool {
        let suits = (bits == 32 && self.permuted_registers > 0) || (bits == 64 && self.permuted_registers > 1);
        suits && bits * u32::from(lanes) == self.vector_bits
    }

    /// Whether it can load and store elements of this many bytes under a mask.
    pub fn can_mask(&self, bytes: u64) -> bool {
        self.smallest_masked.is_some_and(|smallest| bytes >= smallest)
    }
}
