//! The error and the gamma functions.

use std::f64::consts::{self, FRAC_1_PI, PI};

use clforge_ir::Type;

use super::coefficients::{ERF, ERFC, GAMMA, LGAMMA, LOG2_E, STIRLING};
use super::exponential::split_exp;
use super::logarithm::{log, precise_log2};
use super::power::split_power;
use super::trigonometric::sinpi;
use crate::expr::Expr;

pub fn erf(x: Expr) -> Expr {
    let saturated = x.abs().gt(x.by_width(3.85, 5.9));
    (x.abs() * ERF.at(x * x)).at_most(1.0).unless(saturated, 1.0).copy_sign(x)
}

pub fn erfc(x: Expr) -> Expr {
    let size = x.abs().at_most(x.by_width(10.2, 27.4));
    let square = size * size;
    let (near_one, exponent) = split_exp(-square);
    let near_one = (-size).residual(size, square).mul_add(near_one, near_one);
    let tail = (near_one * ERFC.at(size)).scaled(exponent);
    tail.unless(x.lt(0.0), 2.0 - tail).unless(x.eq(0.0), 1.0)
}

fn is_whole(x: Expr) -> Expr {
    x.rint().eq(x)
}

/// From `|x|!`, which is Stirling's formula about `|x| + 5` times a smooth factor.
pub fn tgamma(x: Expr) -> Expr {
    let size = x.abs().at_most(x.by_width(46.0, 190.0));
    let base = size + 5.0;
    let lost = size.at_most(5.0) - (base - size.at_least(5.0));
    let ([head, tail], log2_e) = (precise_log2(base), LOG2_E.pieces(x.ty, 2, 0));
    let less = head - log2_e[0];
    let tail = (lost / base).mul_add(consts::LOG2_E, tail + (head - less - log2_e[0] - log2_e[1]));
    let [near_one, exponent] = split_power([less, tail], size, None, x.by_width(230.0, 1500.0));
    let factorial = near_one * base.sqrt() * GAMMA.at(size);
    let positive = (factorial / size.copy_sign(x)).scaled(exponent);
    // Small factorials come out exact.
    positive
        .unless(is_whole(x), positive.rint())
        .unless_rarely(x.lt(0.0), || (PI / (factorial * sinpi(x))).scaled(-exponent).unless(is_whole(x), f64::NAN))
}

pub fn lgamma(x: Expr) -> Expr {
    let size = x.abs();
    let (logarithm, small) = (log(size), size.lt(0.5));
    // Below a half it is `lgamma(size + 1) - log(size)`.
    let moderate = (size - 1.0) * size.unless(!small, size - 2.0) * LGAMMA.at(size.unless(small, size + 1.0)) + 0.0;
    let inverse = 1.0 / size;
    let correction = inverse.mul_add(STIRLING.at(inverse * inverse), libm::log(2.0 * PI) / 2.0 - 0.5);
    let large = (size - 0.5).mul_add(logarithm - 1.0, correction);
    let positive = moderate.unless(small, moderate - logarithm).unless(size.gt(8.0), large);
    positive.unless_rarely(x.lt(0.0), || {
        // The sine is the angle itself where it would lose bits as a subnormal number.
        let sine = (sinpi(x).abs() * FRAC_1_PI).unless(size.lt(1e-20), size);
        (-log(sine) - (logarithm + positive)).unless(is_whole(x), f64::INFINITY)
    })
}

/// The sign of the gamma function, and 0 at its poles.
pub fn gamma_sign(x: Expr) -> Expr {
    let negative = x.lt(0.0) & !is_whole(x.floor() * 0.5);
    x.emitter.int(Type::I32, 1).unless(negative, -1).unless(x.le(0.0) & is_whole(x), 0)
}
