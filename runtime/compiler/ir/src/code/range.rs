//! Bounds on integers, worked out as each value is made.

use super::{Binary, Cast, Function, Op, Scalar, Type, Unary, Value};

/// Inclusive bounds on a value read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    /// Every value of the type.
    pub fn full(ty: Type) -> Self {
        let high = (ty.all_ones() >> 1) as i64;
        Self::new(-high - 1, high)
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn fits(self, ty: Type) -> bool {
        let full = Self::full(ty);
        full.low <= self.low && self.high <= full.high
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(crate) fn of(function: &Function, op: &Op, ty: Type, args: &[Value]) -> Self {
        let derived = if ty.is_integer() { derive(function, op, ty, args) } else { None };
        derived.filter(|range| range.fits(ty)).unwrap_or_else(|| Self::full(ty))
    }

    /// The bounds of a sum, difference or product, unless they overflow 64 bits.
    pub fn of_arithmetic(operation: Binary, a: Self, b: Self) -> Option<Self> {
        Some(match operation {
            Binary::Add => Self::new(a.low.checked_add(b.low)?, a.high.checked_add(b.high)?),
            Binary::Sub => Self::new(a.low.checked_sub(b.high)?, a.high.checked_sub(b.low)?),
            Binary::Mul => {
                let by = |x: i64| Some((x.checked_mul(b.low)?, x.checked_mul(b.high)?));
                let ((p, q), (r, s)) = (by(a.low)?, by(a.high)?);
                Self::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
            }
            _ => return None,
        })
    }
}

fn derive(function: &Function, op: &Op, ty: Type, args: &[Value]) -> Option<Range> {
    let arg = |n: usize| args.get(n).map(|&arg| function[arg].range);
    let spanning =
        |lanes: &[u64]| lanes.iter().map(|&bits| Range::new(ty.signed(bits), ty.signed(bits))).reduce(Range::union);
    match op {
        Op::Const(bits) => spanning(&[*bits]),
        Op::Lanes(lanes) | Op::Lookup(lanes) => spanning(lanes),
        Op::Select => Some(arg(1)?.union(arg(2)?)),
        Op::Splat | Op::Cast(Cast::SignExtend | Cast::Truncate) => Some(arg(0)?),
        Op::Cast(Cast::ZeroExtend) if arg(0)?.is_natural() => Some(arg(0)?),
        Op::Cast(Cast::ZeroExtend) => Some(Range::new(0, function[args[0]].ty.all_ones() as i64)),
        Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros) => {
            Some(Range::new(0, ty.bits().into()))
        }
        Op::Unary(Unary::Abs) => Some(Range::new(0, arg(0)?.low.checked_abs()?.max(arg(0)?.high))),
        Op::Binary(operation) if ty.scalar != Scalar::Bool => binary(*operation, ty, arg(0)?, arg(1)?),
        _ => None,
    }
}

fn binary(operation: Binary, ty: Type, a: Range, b: Range) -> Option<Range> {
    use Binary::*;
    let natural = a.is_natural() && b.is_natural();
    let shift = (b.low == b.high && (0..ty.bits().into()).contains(&b.low)).then_some(b.low);
    Some(match operation {
        Add | Sub | Mul => Range::of_arithmetic(operation, a, b)?,
        SMin => Range::new(a.low.min(b.low), a.high.min(b.high)),
        SMax => Range::new(a.low.max(b.low), a.high.max(b.high)),
        UMax if natural => Range::new(a.low.max(b.low), a.high.max(b.high)),
        And | UMin => Range::new(0, [a, b].into_iter().filter(|r| r.is_natural()).map(|r| r.high).min()?),
        Or | Xor if natural => Range::new(0, ((a.high.max(b.high) as u64 + 1).next_power_of_two() - 1) as i64),
        AShr => Range::new(a.low >> shift?, a.high >> shift?),
        LShr if a.is_natural() => Range::new(a.low >> shift?, a.high >> shift?),
        LShr => Range::new(0, i64::try_from(ty.all_ones() >> shift?).ok()?),
        SDiv | UDiv if natural && b.low > 0 => Range::new(a.low / b.high, a.high / b.low),
        SDiv | UDiv | SRem | URem if natural && b.low == 0 => Range::new(0, a.high),
        SRem | URem if b.low > 0 && (natural || operation == URem) => Range::new(0, b.high - 1),
        SRem if b.low > 0 => Range::new(1 - b.high, b.high - 1),
        _ => return None,
    })
}
