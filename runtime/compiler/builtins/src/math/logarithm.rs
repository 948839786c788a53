//! Logarithms and the inverse hyperbolic functions.

use std::f64::consts::{self, FRAC_1_SQRT_2, SQRT_2};

use clforge_ir::{Type, Unary};

use super::coefficients::{ATANH, LOG, LOG2_E, LOG2_TABLE, LOG10_2, PRECISE_LOG2};
use super::exponential::is_tiny;
use crate::expr::Expr;
use crate::float::two_to;

/// A number that is not negative as a significand within a factor of `sqrt(2)` of one, and an exponent.
///
/// For 0, `inf` and NaN the exponent is the logarithm, and the significand does not spoil it.
pub fn centre(x: Expr) -> [Expr; 2] {
    let any = || {
        let (significand, exponent) = x.split_exponent();
        let large = significand.gt(SQRT_2);
        [significand.unless(large, significand * 0.5), exponent.unless(large, exponent + 1.0)]
    };
    if x.target().splits_floats {
        return any();
    }
    let normal = x.split_normal(FRAC_1_SQRT_2);
    let unusual = !(x.ge(x.min_normal()) & x.lt(f64::INFINITY));
    x.emitter.if_else(unusual.unary(Unary::Unlikely), any, || normal.into())
}

/// `log(x) = exponent * log(2) + head + tail`.
struct Parts<'e> {
    exponent: Expr<'e>,
    head: Expr<'e>,
    /// The two factors of the tail.
    tail: [Expr<'e>; 2],
}

impl<'e> Parts<'e> {
    fn of(x: Expr<'e>) -> Self {
        let [significand, exponent] = centre(x);
        let head = significand - 1.0;
        let tail = if x.ty == Type::F32 {
            [head * head, LOG.at(head)]
        } else {
            // The logarithm is `2 atanh(s)`, and `2 s = head - s head`.
            let s = head / (head + 2.0);
            [s, (s * s).mul_add(ATANH.at(s * s), -head)]
        };
        Self { exponent: exponent.unless(x.lt(0.0), f64::NAN), head, tail }
    }

    fn of_significand(&self) -> Expr<'e> {
        self.tail[0].mul_add(self.tail[1], self.head)
    }
}

pub fn log(x: Expr) -> Expr {
    let parts = Parts::of(x);
    parts.exponent.mul_add(consts::LN_2, parts.of_significand())
}

pub fn log2(x: Expr) -> Expr {
    let parts = Parts::of(x);
    parts.of_significand().mul_add(consts::LOG2_E, parts.exponent)
}

pub fn log10(x: Expr) -> Expr {
    let (parts, pieces) = (Parts::of(x), LOG10_2.pieces(x.ty, 2, 0));
    let small = parts.exponent.within(2000.0).mul_add(pieces[1], parts.of_significand() * consts::LOG10_E);
    parts.exponent.mul_add(pieces[0], small)
}

/// `log(1 + x)`, and `log(2)` more where `doubled` holds.
fn log1p_or_doubled<'e>(x: Expr<'e>, doubled: Option<Expr<'e>>) -> Expr<'e> {
    let sum = x + 1.0;
    let Parts { exponent, head, tail } = Parts::of(sum);
    // What rounding took from the sum. Where the logarithm is infinite this is a NaN, which `min` drops.
    let lost = ((x - (sum - 1.0)) / sum).min(1.0);
    let exponent = doubled.map_or(exponent, |doubled| exponent.unless(doubled, exponent + 1.0));
    exponent.mul_add(consts::LN_2, tail[0].mul_add(tail[1], lost) + head)
}

pub fn log1p(x: Expr) -> Expr {
    log1p_or_doubled(x, None).unless(is_tiny(x), x)
}

/// `log(1 + excess)`, or `log(2 x)` where `x` is too large for `excess` to differ from that or to be finite.
fn inverse_hyperbolic<'e>(x: Expr<'e>, excess: Expr<'e>) -> Expr<'e> {
    let large = x.gt(two_to(28));
    log1p_or_doubled(excess.unless(large, x - 1.0), Some(large))
}

pub fn asinh(x: Expr) -> Expr {
    let size = x.abs();
    inverse_hyperbolic(size, size + x * x / (x.mul_add(x, 1.0).sqrt() + 1.0)).copy_sign(x)
}

pub fn acosh(x: Expr) -> Expr {
    let above = (x - 1.0).unless(x.lt(1.0), f64::NAN);
    inverse_hyperbolic(x, above + above.mul_add(above, above + above).sqrt())
}

pub fn atanh(x: Expr) -> Expr {
    let size = x.abs();
    (log1p_or_doubled((size + size) / (1.0 - size), None) * 0.5).copy_sign(x)
}

/// `log2(x)` for a positive finite `x`, as a sum that is good to about seven bits more than the type has.
pub fn precise_log2(x: Expr) -> [Expr; 2] {
    let [significand, exponent] = centre(x);
    // The rest is `2 atanh(s)` for `s = (significand - near) / (significand + near)`. Doubles need a smaller `s`.
    let (near, base, base_tail) = if x.ty == Type::F64 {
        let (sixteenths, index) = significand.nearest_multiple(16.0);
        (sixteenths * 0.0625, exponent + index.look_up(&LOG2_TABLE[0]), Some(index.look_up(&LOG2_TABLE[1])))
    } else {
        (x.same(1.0), exponent, None)
    };
    let (difference, inverse) = (significand - near, 1.0 / (significand + near));
    let s = difference * inverse;
    let s_tail = (-s).residual(difference, s.residual(near * -2.0, difference)) * inverse;
    let (square, slope) = (s * s, LOG2_E.pieces(x.ty, 2, 0));
    let (slope, slope_tail) = (2.0 * slope[0], 2.0 * slope[1]);
    let head = s.mul_add(slope, base);
    let rounding = s.residual(slope, base - head);
    let small = s_tail.mul_add(square.mul_add(slope, slope), base_tail.map_or(rounding, |tail| tail + rounding));
    [head, s.mul_add(square.mul_add(PRECISE_LOG2.at(square), slope_tail), small)]
}
