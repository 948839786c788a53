//! What operations yield on constants.

use super::{Binary, Cast, Compare, Op, Range, Scalar, Type, Unary};

/// One lane's result, where we can compute exactly what the CPU would. `from` is the first argument's type.
pub fn evaluate(op: &Op, ty: Type, from: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(operation), &[x]) => unary(*operation, ty, x)?,
        (Op::Binary(operation), &[x, y]) if ty.is_float() => float_binary(*operation, ty, x, y)?,
        (Op::Binary(operation), &[x, y]) => integer_binary(*operation, ty, x, y)?,
        (Op::Compare(comparison), &[x, y]) => compare(*comparison, from, x, y)?.into(),
        (Op::Cast(kind), &[x]) => cast(*kind, ty, from, x)?,
        (Op::Lookup(table), &[index]) => table[index as usize & (table.len() - 1)],
        (Op::Fma, &[a, b, c]) => {
            let (a, b, c) = (float(ty, a)?, float(ty, b)?, float(ty, c)?);
            let fused =
                if ty.scalar == Scalar::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) };
            number_bits(ty, fused)?
        }
        _ => return None,
    };
    Some(bits & ty.all_ones())
}

/// A float's value.
pub fn float(ty: Type, bits: u64) -> Option<f64> {
    match ty.scalar {
        Scalar::F16 => Some(half::f16::from_bits(bits as u16).to_f64()),
        Scalar::F32 => Some(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// The bits of the nearest float.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty.scalar {
        Scalar::F16 => half::f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The NaN that [`Unary::Canonical`] gives.
pub fn canonical_nan(ty: Type) -> u64 {
    let infinity = float_bits(ty, f64::INFINITY);
    infinity | infinity >> 1
}

/// Whether a CPU does with these bits what [`evaluate`] does, even if the kernel runs with subnormal numbers flushed.
pub fn is_mode_independent(ty: Type, bits: u64) -> bool {
    !match ty.scalar {
        Scalar::F32 => f32::from_bits(bits as u32).is_subnormal(),
        Scalar::F64 => f64::from_bits(bits).is_subnormal(),
        _ => false,
    }
}

/// Leaves NaNs to the CPU, which chooses their payloads, and halves, which the `half` crate may round twice.
fn number_bits(ty: Type, value: f64) -> Option<u64> {
    (!value.is_nan() && ty.scalar != Scalar::F16).then(|| float_bits(ty, value))
}

fn unary(operation: Unary, ty: Type, x: u64) -> Option<u64> {
    let (sign, unused) = (1 << (ty.bits() - 1), 64 - ty.bits());
    let through = |function: fn(f64) -> f64| number_bits(ty, function(float(ty, x)?));
    match operation {
        Unary::FNeg => Some(x ^ sign),
        Unary::Unlikely => Some(x),
        Unary::Canonical => Some(if float(ty, x)?.is_nan() { canonical_nan(ty) } else { x }),
        Unary::FAbs => Some(x & !sign),
        Unary::Sqrt => through(f64::sqrt),
        Unary::Floor => through(f64::floor),
        Unary::Ceil => through(f64::ceil),
        Unary::RoundToZero => through(f64::trunc),
        Unary::RoundToEven => through(f64::round_ties_even),
        Unary::Abs => Some(ty.signed(x).unsigned_abs()),
        Unary::LeadingZeros => Some((x.leading_zeros() - unused).into()),
        Unary::TrailingZeros => Some(x.trailing_zeros().min(ty.bits()).into()),
        Unary::CountOnes => Some(x.count_ones().into()),
        Unary::SwapBytes => Some(x.swap_bytes() >> unused),
        Unary::ReverseBits => Some(x.reverse_bits() >> unused),
        Unary::Exponent => through(|x| if x != 0.0 && x.is_finite() { libm::ilogb(x).into() } else { x.abs().log2() }),
        Unary::Mantissa => through(|x| if x == 0.0 || x.is_infinite() { 1.0 } else { 2.0 * libm::frexp(x.abs()).0 }),
        Unary::ReciprocalEstimate | Unary::RsqrtEstimate | Unary::Opaque => None,
    }
}

/// A double has enough bits that rounding these results twice equals rounding them once.
fn float_binary(operation: Binary, ty: Type, x: u64, y: u64) -> Option<u64> {
    let (a, b) = (float(ty, x)?, float(ty, y)?);
    let value = match operation {
        Binary::FAdd => a + b,
        Binary::FSub => a - b,
        Binary::FMul => a * b,
        Binary::FDiv => a / b,
        Binary::FMin | Binary::FMax if a == b => b,
        Binary::FMin => a.min(b),
        Binary::FMax => a.max(b),
        Binary::Scale if b.is_finite() => libm::scalbn(a, b.floor().clamp(-1e4, 1e4) as i32),
        Binary::CopySign => a.copysign(b),
        _ => return None,
    };
    number_bits(ty, value)
}

fn integer_binary(operation: Binary, ty: Type, x: u64, y: u64) -> Option<u64> {
    use Binary::*;
    let (a, b, width) = (ty.signed(x), ty.signed(y), u64::from(ty.bits()));
    let (limits, count) = (Range::full(ty), y % width);
    Some(match operation {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        SDiv => a.checked_div(b).unwrap_or(a) as u64,
        UDiv => x.checked_div(y).unwrap_or(x),
        SRem => a.checked_rem(b).unwrap_or(0) as u64,
        URem => x.checked_rem(y).unwrap_or(0),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        LShr => x >> count,
        AShr => (a >> count) as u64,
        RotateLeft => x << count | x >> ((width - count) % width),
        SMin => a.min(b) as u64,
        SMax => a.max(b) as u64,
        UMin => x.min(y),
        UMax => x.max(y),
        SAddSaturated => a.saturating_add(b).clamp(limits.low, limits.high) as u64,
        SSubSaturated => a.saturating_sub(b).clamp(limits.low, limits.high) as u64,
        UAddSaturated => x.saturating_add(y).min(ty.all_ones()),
        USubSaturated => x.saturating_sub(y),
        _ => return None,
    })
}

fn compare(comparison: Compare, ty: Type, x: u64, y: u64) -> Option<bool> {
    Some(match comparison {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::SLt => ty.signed(x) < ty.signed(y),
        Compare::SLe => ty.signed(x) <= ty.signed(y),
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        Compare::FEq => float(ty, x)? == float(ty, y)?,
        Compare::FLt => float(ty, x)? < float(ty, y)?,
        Compare::FLe => float(ty, x)? <= float(ty, y)?,
        Compare::FUnordered => float(ty, x)?.is_nan() || float(ty, y)?.is_nan(),
    })
}

fn cast(kind: Cast, to: Type, from: Type, x: u64) -> Option<u64> {
    let from_integer =
        |value: i128| number_bits(to, if to.scalar == Scalar::F32 { (value as f32).into() } else { value as f64 });
    match kind {
        Cast::Truncate | Cast::ZeroExtend => Some(x),
        Cast::Bits => (to.scalar != Scalar::Ptr || x == 0).then_some(x),
        Cast::SignExtend => Some(from.signed(x) as u64),
        Cast::FloatResize => number_bits(to, float(from, x)?),
        Cast::FloatToSigned | Cast::FloatToUnsigned => {
            let least = if kind == Cast::FloatToSigned { Range::full(to).low.into() } else { 0 };
            let whole = Some(float(from, x)?).filter(|number| !number.is_nan())? as i128;
            (least..=least + i128::from(to.all_ones())).contains(&whole).then_some(whole as u64)
        }
        Cast::SignedToFloat => from_integer(from.signed(x).into()),
        Cast::UnsignedToFloat => from_integer(x.into()),
    }
}
