//! The operations. Each variant's comment lists its arguments.

use std::sync::Arc;

use super::{GlobalId, Range, Space, Type, Variable};

/// An operation on one value, whose type it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Unary {
    FNeg,
    FAbs,
    /// Correctly rounded.
    Sqrt,
    Floor,
    Ceil,
    RoundToZero,
    RoundToEven,
    /// Wraps at the smallest integer.
    Abs,
    /// The width, for zero.
    LeadingZeros,
    /// The width, for zero.
    TrailingZeros,
    CountOnes,
    SwapBytes,
    ReverseBits,
    /// The same float, but any NaN becomes the one positive quiet NaN. The bits of a NaN that arithmetic makes depend on
    /// the order of operands and on what was folded, so each result that a program can see goes through this.
    Canonical,
    /// The same `I32`, of which `llc` can tell nothing. Only `codegen` makes it.
    Opaque,
    /// The same `Bool`, with a hint that it is seldom true.
    Unlikely,
    /// `1 / x` to 14 bits. On `F32` and `F64`, and like the next only where the target [has estimates](crate::Target::has_estimates).
    ReciprocalEstimate,
    /// `1 / sqrt(x)` to 14 bits.
    RsqrtEstimate,
    /// `floor(log2(|x|))` as a float, subnormals included. Like the next, only where the target
    /// [takes floats apart](crate::Target::splits_floats).
    Exponent,
    /// `|x|` scaled by a power of two into `[1, 2)`, subnormals included.
    Mantissa,
}

/// An operation on two values of one type, which it keeps.
///
/// Integers wrap, and the count of a shift is taken modulo the width. A division that would trap is one by 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Binary {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    SAddSaturated,
    UAddSaturated,
    SSubSaturated,
    USubSaturated,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// Ignores a NaN beside a number, and gives the second of two zeros, as `FMax` does.
    FMin,
    FMax,
    CopySign,
    /// `x * 2^floor(y)`, rounded once. Only where the target [takes floats apart](crate::Target::splits_floats).
    Scale,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }

    /// For an update of an integer whose order does not matter: how the operands of several combine into one, and the
    /// operand that changes nothing.
    pub fn combination(self, ty: Type) -> Option<(Self, i64)> {
        Some(match self {
            Self::Add | Self::Sub => (Self::Add, 0),
            Self::Or | Self::Xor | Self::UMax => (self, 0),
            Self::And | Self::UMin => (self, -1),
            Self::SMin => (self, Range::full(ty).high),
            Self::SMax => (self, Range::full(ty).low),
            _ => return None,
        })
    }

    pub fn divides(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }
}

/// A comparison. Swap the arguments for "greater". Pointers compare as unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Compare {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    /// False beside a NaN, as `FLt` and `FLe` are.
    FEq,
    FLt,
    FLe,
    /// True if either is a NaN.
    FUnordered,
}

/// A conversion to the instruction's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Cast {
    Truncate,
    ZeroExtend,
    SignExtend,
    /// To a wider or narrower float, rounding to even.
    FloatResize,
    /// Rounds to zero. Out of range, it gives a value of the type that depends on the instruction set and on nothing
    /// else, as `FloatToUnsigned` does.
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    /// The same bits, also between `Ptr` and `I64`.
    Bits,
}

/// How a load or a store reaches memory. None needs alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub struct Access {
    pub space: Space,
    /// It happens where it is written, each time. Atomic loads and stores are volatile ones between fences.
    pub volatile: bool,
    /// The alignment that the source promises, which only checked mode looks at. 0 stands for the value's size.
    pub align: u16,
}

impl From<Space> for Access {
    fn from(space: Space) -> Self {
        Self { space, volatile: false, align: 0 }
    }
}

/// A sequentially consistent update of memory that yields the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Atomic {
    /// `(address, value)`, for `Add`, `Sub`, `And`, `Or`, `Xor`, `FAdd`, and each minimum and maximum.
    Update(Binary),
    /// `(address, value)`.
    Exchange,
    /// `(address, expected, value)`, on integers. It never fails spuriously.
    CompareExchange,
}

/// A fact about the work-item or its range, as an `I64`. A dimension is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Id {
    Global(u8),
    Local(u8),
    Group(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    /// Of this work-group, which at the edge of a non-uniform range is smaller than `EnqueuedLocalSize`.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    GroupCount(u8),
    Dimensions,
    /// The work-item's place along each axis of the backend's walk through a work-group. For the backend only, as are
    /// the next two.
    Position(u8),
    /// The work-item's place in its vector.
    Lane,
    /// How far that vector's private memory lies from the first vector's, in bytes.
    PrivateOffset,
}

/// An operation across the active work-items of a sub-group.
///
/// A sub-group is [`sub_group_size`](crate::Target::sub_group_size) work-items with consecutive local linear ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum SubGroup {
    /// `(condition)`: an `I32` with the bit of each active work-item for which it holds.
    Ballot,
    /// `(value, lane: I32)`: that work-item's value. The lane wraps; an inactive one gives some value.
    Shuffle,
    /// `(value, identity)`: all values combined, within each aligned cluster of this many lanes.
    Reduce(Binary, u8),
    /// `(value, identity)`: the values of the lanes up to this one, combined.
    InclusiveScan(Binary),
    /// `(value, identity)`: the values of the lanes before this one, combined.
    ExclusiveScan(Binary),
    /// `()`: orders memory accesses within the sub-group.
    Barrier,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub enum Op {
    // These are unplaced: they stand in no block and are available everywhere.
    /// The bits of every lane, zero-extended.
    Const(u64),
    /// A vector with the bits of each lane.
    Lanes(Arc<[u64]>),
    Undefined,
    /// The address of a module's variable.
    Global(GlobalId),
    /// The address of read-only bytes, aligned to 64.
    Data(Arc<[u8]>),
    /// The address of fresh memory: the work-item's if `Private`, the work-group's if `Local`.
    Alloca {
        size: u64,
        align: u64,
        space: Space,
        /// What the source calls it, in a build for checked mode. A thin pointer keeps operations small.
        name: Option<Arc<String>>,
    },
    Id(Id),

    /// A parameter of a block, or of the function for its entry block.
    Param,
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Cast(Cast),
    /// `(condition, if true, if false)`.
    Select,
    /// `(a, b, c)`: `a * b + c`, rounded once. Slow on a CPU without the instruction.
    Fma,
    /// `(a, b, c)`: `a * b + c`, fused where the CPU can.
    MulAdd,
    /// `(index: I32)`: an entry of a table of bits, whose length is a power of two at which the index wraps.
    Lookup(Arc<[u64]>),
    /// `(pointer, index: I32 or I64)`: the pointer plus the signed index times this many bytes.
    Index(i64),
    /// `(pointer)`: the value at this offset in a record that does not change during a launch, such as an image's.
    Field(u32),

    /// `(address)`.
    Load(Access),
    /// `(address, value)`.
    Store(Access),
    /// `(destination, source, bytes: I64)`, which are the same or do not overlap.
    Copy {
        to: Space,
        from: Space,
    },
    /// `(destination, byte: I8, bytes: I64)`.
    Fill(Space),
    Atomic(Atomic, Space),
    /// Orders memory accesses, for other threads too if `true`.
    Fence(bool),
    /// Waits for the work-group.
    Barrier,
    SubGroup(SubGroup),
    /// `(arguments...)`: calls a function of the module, or a built-in by its mangled name. Its type is `Void`.
    Call(Arc<str>),
    /// `(call)`: one of the values that a call returned.
    Result(u32),
    /// `(arguments...)`: calls an `extern "C"` function of [`support`](clforge_abi::support), once for each work-item.
    Support {
        name: Arc<str>,
        pure: bool,
    },
    /// The launch's [`State`](clforge_abi::support::State), for passing to `Support` functions.
    State,
    /// Reads a variable. Variables spare a pass from placing block parameters: `mem2reg` does it afterwards.
    Get(Variable),
    /// `(value)`: writes a variable.
    Set(Variable),

    // Only the backend makes what follows.
    /// What the region before this one left in a slot that the work-group shares.
    Restore(u32),
    /// `(value)`: leaves a value in that slot.
    Save(u32),
    /// The address of the program's [block of variables](super::Module::block_layout). It is unplaced, as is the next.
    Variables,
    /// The address of the object at this offset in the running thread's scratch memory.
    Scratch(u64),
    /// `(pointer)`: the same, as the start of local memory that holds nothing yet and is reached only through the result.
    Object,
    /// `(arguments...)`: one of LLVM's intrinsics that touches no memory.
    Intrinsic(Arc<str>),
    /// `(scalar)`.
    Splat,
    /// `(a, b)`: lanes picked by number from both.
    Shuffle(Arc<[u16]>),
    /// `(vector, lanes)`: for each lane the vector's lane of that number, which wraps.
    Permute,
    /// `(a, b, lanes)`: the same from two full registers, where the target [can](crate::Target::permuted_registers).
    PermuteTwo,
    /// `(vector, lane)`.
    Extract,
    /// `(vector, scalar, lane)`.
    Insert,
    /// `(vector of Bool)`: an `I64` with a bit for each lane.
    MaskBits,
    /// `(address)`: asks for a cache line. Any address will do.
    Prefetch,
    /// `(address)`: the same, but not into the first level, where it would displace what is in use.
    FarPrefetch,
    /// `(address, mask)`.
    MaskedLoad,
    /// `(address, value, mask)`.
    MaskedStore,
    /// `(pointer, indices, mask)`, with this many bytes for each step of an index.
    Gather(u8),
    /// `(pointer, indices, value, mask)`, in the order of the lanes.
    Scatter(u8),
}

impl Op {
    /// Whether it stands in no block.
    pub fn is_unplaced(&self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Lanes(_) | Undefined | Global(_) | Data(_) | Alloca { .. } | Id(_))
            || matches!(self, State | Variables | Scratch(_))
    }

    /// Whether the result depends on the arguments alone.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Unary(_) | Binary(_) | Compare(_) | Cast(_) | Select | Fma | MulAdd | Lookup(_) | Index(_) | Field(_) => {
                true
            }
            Splat | Shuffle(_) | Permute | PermuteTwo | Extract | Insert | MaskBits | Restore(_) | Intrinsic(_) => true,
            Support { pure, .. } => *pure,
            _ => false,
        }
    }

    /// Whether it is pure, and also cheap and safe enough to compute where the program would not have.
    pub fn can_speculate(&self) -> bool {
        self.is_pure() && !matches!(self, Op::Support { .. })
    }

    /// Whether it computes a float, and so may give a NaN of any sign and payload. Other operations only move bits.
    pub fn is_float_arithmetic(&self) -> bool {
        use self::Binary::*;
        use self::Unary::*;
        match self {
            Op::Unary(operation) => matches!(
                operation,
                Sqrt | Floor
                    | Ceil
                    | RoundToZero
                    | RoundToEven
                    | ReciprocalEstimate
                    | RsqrtEstimate
                    | Exponent
                    | Mantissa
            ),
            Op::Binary(operation) => matches!(operation, FAdd | FSub | FMul | FDiv | Scale),
            _ => matches!(self, Op::Fma | Op::MulAdd | Op::Cast(Cast::FloatResize)),
        }
    }

    /// The [combination](Binary::combination) of an atomic update.
    pub fn combination(&self, ty: Type) -> Option<(Binary, i64)> {
        let Op::Atomic(Atomic::Update(operation), _) = *self else { return None };
        operation.combination(ty)
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        use Op::*;
        match self {
            Load(access) => access.volatile,
            SubGroup(operation) => *operation == self::SubGroup::Barrier,
            Param | Result(_) | Get(_) | MaskedLoad | Gather(_) => false,
            _ => !self.is_pure() && !self.is_unplaced(),
        }
    }
}
