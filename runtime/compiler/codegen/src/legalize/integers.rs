//! Divisions that cannot trap, and shifts whose count is within the width.

use clforge_ir::{Binary, Builder, Cast, Compare, Op, Type, Value};

use super::floats::to_integer;
use crate::isa::Isa;

/// LLVM gives poison for a count past the width.
pub fn shift(b: &mut Builder<'_>, operation: Binary, x: Value, count: Value) -> Value {
    let count = b.with(Binary::And, count, i64::from(b.ty(x).bits()) - 1);
    b.binary(operation, x, count)
}

/// Vectors of up to 32 bits divide exactly as floats with twice the bits.
pub fn divide(b: &mut Builder<'_>, isa: Isa, operation: Binary, x: Value, y: Value) -> Option<Value> {
    let (ty, signed) = (b.ty(x), matches!(operation, Binary::SDiv | Binary::SRem));
    if let Some(divisor) = b.f.signed_constant(y).filter(|&divisor| divisor != 0 && divisor != -1) {
        return divide_small(b, operation, x, divisor);
    }
    let as_floats = ty.is_vector() && ty.bits() < 64;
    let mut y = unless_zero(b, y);
    // On x86 the one quotient that is too large converts to the least integer, which is the answer.
    if signed && (!as_floats || isa == Isa::Neon) {
        let (least, minus_one) =
            (b.compare_with(Compare::Eq, x, i64::MIN >> (64 - ty.bits())), b.compare_with(Compare::Eq, y, -1));
        let (overflows, one) = (b.binary(Binary::And, least, minus_one), b.int(ty, 1));
        y = b.select(overflows, one, y);
    }
    if !as_floats {
        return Some(b.binary(operation, x, y));
    }
    let (word, float) =
        (Type::I32.with_lanes(ty.lanes), if ty.bits() == 32 { Type::F64 } else { Type::F32 }.with_lanes(ty.lanes));
    let [dividend, divisor] = [x, y].map(|value| {
        let wide = b.resize(value, word, signed);
        b.cast(if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, wide, float)
    });
    let quotient = if b.f[y].op == Op::Splat {
        // The reciprocal can leave the loop. Its error is far below the half that keeps a quotient clear of the integers.
        let (one, half) = (b.float(float, 1.0), b.float(float, 0.5));
        let (reciprocal, half) = (
            b.binary(Binary::FDiv, one, divisor),
            if signed { b.binary(Binary::CopySign, half, dividend) } else { half },
        );
        let dividend = b.binary(Binary::FAdd, dividend, half);
        b.binary(Binary::FMul, dividend, reciprocal)
    } else {
        b.binary(Binary::FDiv, dividend, divisor)
    };
    let quotient = to_integer(
        b,
        isa,
        if signed || ty.bits() < 32 { Cast::FloatToSigned } else { Cast::FloatToUnsigned },
        quotient,
        word,
    );
    let quotient = b.resize(quotient, ty, signed);
    if matches!(operation, Binary::SDiv | Binary::UDiv) {
        return Some(quotient);
    }
    let whole = b.binary(Binary::Mul, quotient, y);
    Some(b.binary(Binary::Sub, x, whole))
}

/// Lanes that are known to be small divide by a constant with one multiplication. LLVM's way takes two wide ones.
fn divide_small(b: &mut Builder<'_>, operation: Binary, x: Value, divisor: i64) -> Option<Value> {
    let (ty, range) = (b.ty(x), b.f[x].range);
    (ty.is_vector() && ty.bits() == 32 && range.is_natural() && divisor > 0).then_some(())?;
    // The reciprocal is rounded up. Its error must not reach the next integer for any dividend.
    let reciprocal = |shift: i64| ((1 << shift) + divisor - 1) / divisor;
    let shift = (0..32).find(|&shift| (reciprocal(shift) * divisor - (1 << shift)) * range.high < 1 << shift)?;
    (reciprocal(shift) * range.high < 1 << 32).then_some(())?;
    let product = b.with(Binary::Mul, x, reciprocal(shift));
    let quotient = b.with(Binary::LShr, product, shift);
    if matches!(operation, Binary::SDiv | Binary::UDiv) {
        return Some(quotient);
    }
    let whole = b.with(Binary::Mul, quotient, divisor);
    Some(b.binary(Binary::Sub, x, whole))
}

/// The divisor, or 1 in place of 0. One that is the same in all lanes stays so.
fn unless_zero(b: &mut Builder<'_>, divisor: Value) -> Value {
    if b.f[divisor].op == Op::Splat {
        let scalar = unless_zero(b, b.f[divisor].args[0]);
        return b.splat(scalar, b.ty(divisor).lanes);
    }
    let (is_zero, one) = (b.compare_with(Compare::Eq, divisor, 0), b.int(b.ty(divisor), 1));
    b.select(is_zero, one, divisor)
}
