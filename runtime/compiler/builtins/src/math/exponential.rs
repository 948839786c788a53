//! Exponential and hyperbolic functions. Each takes a multiple of `log(2)` off its argument, and has a polynomial for
//! the rest.

use std::f64::consts;

use super::approximation::{Polynomial, Precise};
use super::coefficients::{COSH, EXPM1, LN_2, LOG10_2, POWER_OF_2, POWER_OF_10, POWER_OF_E, SINH};
use crate::expr::Expr;
use crate::float::{fraction_bits, max_exponent, two_to};

/// The multiple of `step` that is nearest to `x`, and what is left.
fn reduce<'e>(x: Expr<'e>, step: &Precise) -> (Expr<'e>, Expr<'e>) {
    let (multiple, _) = x.nearest_multiple(step.0[0].recip());
    (multiple, step.reduce(x, multiple, 2, x.by_width(8, 11)))
}

/// A power as a number near one and an exponent. `step` is the logarithm of 2 to the power's base.
fn power<'e>(x: Expr<'e>, step: &Precise, series: &Polynomial) -> (Expr<'e>, Expr<'e>) {
    let (exponent, rest) = reduce(x, step);
    (series.at(rest).mul_add(rest, 1.0), exponent)
}

/// `e^x` as a number near one and an exponent, for an `x` whose result is not far out of range.
pub fn split_exp(x: Expr) -> (Expr, Expr) {
    power(x, &LN_2, &POWER_OF_E)
}

/// `2^x` for `|x| <= 1/2`.
pub fn exp2_near_zero(x: Expr) -> Expr {
    POWER_OF_2.at(x).mul_add(x, 1.0)
}

pub fn exp(x: Expr) -> Expr {
    let (near_one, exponent) = split_exp(x.within(x.exponent_limit() * consts::LN_2));
    near_one.scaled(exponent)
}

pub fn exp10(x: Expr) -> Expr {
    let (near_one, exponent) = power(x.within(x.exponent_limit() * consts::LOG10_2), &LOG10_2, &POWER_OF_10);
    near_one.scaled(exponent)
}

pub fn exp2(x: Expr) -> Expr {
    let x = x.within(x.exponent_limit());
    let exponent = if x.target().has_fma { x.rint() } else { x.nearest_multiple(1.0).0 };
    exp2_near_zero(x - exponent).scaled(exponent)
}

/// `(e^x - 1) * 2^shift`.
fn shifted_expm1(x: Expr, shift: i64) -> Expr {
    let (exponent, rest) = reduce(x, &LN_2);
    let scale = if shift == 0 { exponent } else { exponent + shift }.power_of_two();
    (rest * rest).mul_add(EXPM1.at(rest), rest).mul_add(scale, scale - two_to(shift))
}

/// A little more than the argument at which `e^x / 2` overflows.
fn overflow(x: Expr) -> f64 {
    (max_exponent(x.ty) as f64 + 2.2) * consts::LN_2
}

/// Whether `x` is so small that a function with a slope of one gives it back.
pub fn is_tiny(x: Expr) -> Expr {
    x.abs().lt(two_to(-fraction_bits(x.ty) - 2))
}

pub fn expm1(x: Expr) -> Expr {
    (shifted_expm1(x.at_least(-40.0).at_most(overflow(x)), -2) * 4.0).unless(is_tiny(x), x)
}

pub fn tanh(x: Expr) -> Expr {
    let size = x.abs().at_most(20.0);
    let grown = shifted_expm1(size + size, 0);
    (grown / (grown + 2.0)).copy_sign(x)
}

/// The addition formula for `|x| = n log(2) + r`, where `sinh` and `cosh` of the first term are sums of powers of two.
fn hyperbolic(x: Expr, sine: bool) -> Expr {
    let (n, r) = reduce(x.abs().at_most(overflow(x)), &LN_2);
    // A quarter of each keeps the powers in range.
    let (up, down) = ((n - 3.0).power_of_two(), (-3.0 - n.at_most(64.0)).power_of_two());
    let (same, other) = if sine { (up - down, up + down) } else { (up + down, up - down) };
    let square = r * r;
    (other.mul_add(SINH.odd_series(r, square), same * square * COSH.at(square)) + same) * 4.0
}

pub fn sinh(x: Expr) -> Expr {
    hyperbolic(x, true).copy_sign(x).unless(is_tiny(x), x)
}

pub fn cosh(x: Expr) -> Expr {
    hyperbolic(x, false)
}
