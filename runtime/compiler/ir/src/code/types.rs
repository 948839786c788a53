//! The types of values.

use std::fmt;

/// What one lane holds. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Ptr,
}

/// A scalar, or after widening a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u16,
}

impl Type {
    pub const VOID: Self = Self::of(Scalar::Void);
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const I8: Self = Self::of(Scalar::I8);
    pub const I16: Self = Self::of(Scalar::I16);
    pub const I32: Self = Self::of(Scalar::I32);
    pub const I64: Self = Self::of(Scalar::I64);
    pub const F16: Self = Self::of(Scalar::F16);
    pub const F32: Self = Self::of(Scalar::F32);
    pub const F64: Self = Self::of(Scalar::F64);
    pub const PTR: Self = Self::of(Scalar::Ptr);

    const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }

    /// The integer type of exactly this many bits.
    pub fn integer(bits: u32) -> Option<Self> {
        [Self::BOOL, Self::I8, Self::I16, Self::I32, Self::I64].into_iter().find(|ty| ty.bits() == bits)
    }

    /// The bits in one lane.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 64,
        }
    }

    /// The bytes that one lane takes in memory.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.scalar, Scalar::Bool | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The integer type with the same bits and lanes.
    pub fn as_integer(self) -> Self {
        Self::integer(self.bits()).map_or(self, |ty| ty.with_lanes(self.lanes))
    }

    pub fn with_lanes(self, lanes: u16) -> Self {
        Self { lanes, ..self }
    }

    /// The type of one lane.
    pub fn element(self) -> Self {
        self.with_lanes(1)
    }

    /// A lane with every bit set.
    pub fn all_ones(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// A lane's bits read as a signed number. A true `Bool` is -1.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()).min(63);
        ((bits << unused) as i64) >> unused
    }
}

/// Prints LLVM's spelling.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.scalar {
            Scalar::Void => "void",
            Scalar::Bool => "i1",
            Scalar::I8 => "i8",
            Scalar::I16 => "i16",
            Scalar::I32 => "i32",
            Scalar::I64 => "i64",
            Scalar::F16 => "half",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            Scalar::Ptr => "ptr",
        };
        if self.is_vector() { write!(f, "<{} x {name}>", self.lanes) } else { f.write_str(name) }
    }
}
