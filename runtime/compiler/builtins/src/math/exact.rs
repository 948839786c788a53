//! Math functions that have one right result: exponents, neighbours, fractions and remainders.

use clforge_abi::support;
use clforge_ir::{Binary, Type};

use crate::convert::{Rounding, resize_float};
use crate::expr::Expr;
use crate::float::{fraction_bits, max_exponent, two_to};

/// The greatest number of `x`'s type that is less than one.
fn almost_one(x: Expr) -> f64 {
    1.0 - two_to(-fraction_bits(x.ty) - 1)
}

pub fn round(x: Expr) -> Expr {
    (x + x.same(almost_one(x) / 2.0).copy_sign(x)).trunc()
}

pub fn fma([x, y, z]: [Expr; 3]) -> Expr {
    if x.ty != Type::F16 {
        return x.fma(y, z);
    }
    // A double holds all of the result that can affect its rounding. A float does not.
    resize_float(x.to(Type::F64).mul_add(y.to(Type::F64), z.to(Type::F64)), x.ty, Rounding::Even)
}

pub fn nan(code: Expr, ty: Type) -> Expr {
    let quiet = code.emitter.float(ty, f64::NAN).bits();
    (quiet | (code & ((1 << fraction_bits(ty)) - 1))).reinterpret(ty)
}

pub fn nextafter([x, y]: [Expr; 2]) -> Expr {
    let away_from_zero = x.lt(y) ^ x.lt(0.0);
    let next = away_from_zero.select(x.bits() + 1, x.bits() - 1).reinterpret(x.ty);
    let least = x.bits().same(1).reinterpret(x.ty);
    next.unless(x.eq(0.0), least.copy_sign(y)).unless(x.eq(y), y).unless(x.unordered(y), f64::NAN)
}

/// The fraction, and the floor.
pub fn fract(x: Expr) -> [Expr; 2] {
    let (wide, floor) = (x.promoted(), x.promoted().floor());
    let fraction = (wide - floor).at_most(almost_one(x));
    [fraction.unless(wide.eq(0.0) | wide.is_infinite(), wide.same(0.0).copy_sign(wide)), floor]
}

/// The fraction, and the whole part.
pub fn modf(x: Expr) -> [Expr; 2] {
    [(x - x.trunc()).unless(x.is_infinite(), 0.0).copy_sign(x), x.trunc()]
}

/// A significand in `[0.5, 1)`, and an exponent.
pub fn frexp(x: Expr) -> [Expr; 2] {
    let (significand, exponent) = x.split_exponent();
    let ordinary = exponent.is_finite();
    [ordinary.select((significand * 0.5).copy_sign(x), x), ordinary.select(exponent + 1.0, 0.0).to(Type::I32)]
}

pub fn ilogb(x: Expr) -> Expr {
    let exponent = x.split_exponent().1;
    exponent.to(Type::I32).unless(!x.is_finite(), i64::from(i32::MAX)).unless(x.eq(0.0), i64::from(i32::MIN))
}

pub fn ldexp([x, n]: [Expr; 2]) -> Expr {
    let n = n.with_sign(true).to(x.ty);
    if x.target().splits_floats {
        return x.binary(Binary::Scale, n);
    }
    let (significand, exponent) = x.split_exponent();
    exponent.is_finite().select(significand.scaled((exponent + n).within(x.exponent_limit())).copy_sign(x), x)
}

/// The remainder of the magnitudes, and a float with at least the lowest seven bits of their quotient.
fn divide<'e>(x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    let (fused, divisor) = (x.target().has_fma, y.abs());
    let exact_quotients = two_to(if fused { x.by_width(22, 30) } else { x.by_width(11, 25) });
    let dividend = x.abs().unless_rarely(x.abs().ge(divisor * exact_quotients), || {
        let args = [x.abs(), divisor * 128.0].map(|arg| arg.to(Type::F64));
        x.emitter.support(support::FMOD, true, Type::F64, &args).to(x.ty)
    });
    let quotient = (dividend / divisor).trunc();
    let finite = divisor.at_most(two_to(max_exponent(x.ty)) * (2.0 * almost_one(x)));
    let (high, low) = finite.halves();
    let rest = if fused { (-quotient).fma(finite, dividend) } else { dividend - quotient * high - quotient * low };
    // The division may have rounded up to the next integer.
    let over = rest.lt(0.0);
    (rest.unless(over, rest + divisor), quotient.unless(over, quotient - 1.0))
}

pub fn fmod([x, y]: [Expr; 2]) -> Expr {
    divide(x, y).0.copy_sign(x)
}

/// The remainder, and the lowest seven bits of the quotient with its sign.
pub fn remquo([x, y]: [Expr; 2]) -> [Expr; 2] {
    let (rest, quotient) = divide(x, y);
    let (quotient, to_next) = (quotient.unless(rest.is_nan(), 0.0).to(Type::I32), y.abs() - rest);
    let up = rest.gt(to_next) | (rest.eq(to_next) & (quotient & 1).ne(0));
    let bits = quotient.unless(up, quotient + 1) & 127;
    [rest.unless(up, -to_next).flip_sign(x), bits.unless(x.sign_bit() ^ y.sign_bit(), -bits)]
}
