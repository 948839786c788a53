//! Powers and roots.

use clforge_ir::{Type, Unary};

use super::coefficients::INVERSE_CBRT;
use super::exponential::exp2_near_zero;
use super::logarithm::{centre, precise_log2};
use crate::expr::Expr;

/// The largest whole exponent for which the roundings of repeated multiplication stay within 16 ulp.
const MAX_MULTIPLIED: i64 = 15;

/// `2^(y * log)` as a number near one and an exponent, where `log` is a sum and `y` may have a tail too.
pub fn split_power<'e>(
    [head, tail]: [Expr<'e>; 2],
    y: Expr<'e>,
    y_tail: Option<Expr<'e>>,
    limit: f64,
) -> [Expr<'e>; 2] {
    let product = y * (head + tail);
    let (exponent, _) = product.within(limit).nearest_multiple(1.0);
    let rest = y.mul_add(tail, y.residual(head, -exponent));
    let rest = y_tail.map_or(rest, |y_tail| y_tail.mul_add(head + tail, rest));
    [exp2_near_zero(rest.unless(product.abs().gt(limit), 0.0)), exponent]
}

/// `|x|^y` if `x` is positive and all is finite. Otherwise `correct` is given what that tends to, or is for `|x|`.
fn power<'e>(
    x: Expr<'e>,
    y: Expr<'e>,
    y_tail: Option<Expr<'e>>,
    correct: impl FnOnce(Expr<'e>) -> Expr<'e>,
) -> Expr<'e> {
    let [near_one, exponent] = split_power(precise_log2(x.abs()), y, y_tail, x.exponent_limit());
    let magnitude = near_one.scaled(exponent);
    magnitude.unless_rarely(!(x.gt(0.0) & x.lt(f64::INFINITY) & y.is_finite()), || {
        let extreme = (x.eq(0.0) | x.is_infinite() | y.is_infinite()) & !x.unordered(y);
        let limit = (x.abs().gt(1.0) ^ y.gt(0.0)).select(x.same(0.0), f64::INFINITY);
        correct(magnitude.unless(extreme, limit))
    })
}

fn multiplied(x: Expr, count: i64) -> Option<Expr> {
    Some(match count {
        -1 => 1.0 / x,
        0 => x.same(1.0),
        1 => x,
        2..=MAX_MULTIPLIED => {
            let half = multiplied(x, count / 2)?;
            if count % 2 == 0 { half * half } else { half * half * x }
        }
        _ => return None,
    })
}

pub fn pow([x, y]: [Expr; 2]) -> Expr {
    let known = y.to(Type::F64).constant().map(f64::from_bits);
    if let Some(product) = known.filter(|y| y.fract() == 0.0).and_then(|y| multiplied(x, y as i64)) {
        return product;
    }
    if known == Some(0.5) {
        return x.sqrt().abs().unless(x.is_infinite(), f64::INFINITY);
    }
    power(x, y, None, |magnitude| {
        let (whole, even) = (y.rint().eq(y), (y * 0.5).rint().eq(y * 0.5));
        let signed = magnitude.unless(whole & !even, magnitude.copy_sign(x));
        let one = y.eq(0.0) | x.eq(1.0) | (x.eq(-1.0) & y.is_infinite());
        signed.unless(x.lt(0.0) & x.is_finite() & !whole, f64::NAN).unless(one, 1.0)
    })
}

pub fn powr([x, y]: [Expr; 2]) -> Expr {
    power(x, y, None, |magnitude| magnitude.unless(x.lt(0.0) | y.eq(0.0) | x.eq(1.0), f64::NAN))
}

pub fn pown<'e>([x, n]: [Expr<'e>; 2]) -> Expr<'e> {
    let n = n.with_sign(true);
    if let Some(product) = n.constant().and_then(|n| multiplied(x, Type::I32.signed(n))) {
        return product;
    }
    let by_squaring = || {
        let step = |(product, square): (Expr<'e>, Expr<'e>), bit: i64| {
            (product.unless((n & bit).ne(0), product * square), square * square)
        };
        [[1, 2, 4, 8].into_iter().fold((x.same(1.0), x), step).0]
    };
    x.emitter.if_else(n.unsigned().le(MAX_MULTIPLIED), by_squaring, || [any_pown(x, n)])[0]
}

fn any_pown<'e>(x: Expr<'e>, n: Expr<'e>) -> Expr<'e> {
    let y = n.to(x.ty);
    let y_tail = (x.ty == Type::F32).then(|| (n & -128).to(x.ty) - y + (n & 127).to(x.ty));
    power(x, y, y_tail, |magnitude| magnitude.unless((n & 1).ne(0), magnitude.copy_sign(x)).unless(n.eq(0), 1.0))
}

pub fn rootn([x, n]: [Expr; 2]) -> Expr {
    let degree = n.with_sign(true).to(x.ty);
    let y = 1.0 / degree;
    power(x, y, Some((-y).residual(degree, x.same(1.0)) * y), |magnitude| {
        let odd = (n & 1).ne(0);
        magnitude.unless(odd, magnitude.copy_sign(x)).unless(n.eq(0) | (x.lt(0.0) & !odd), f64::NAN)
    })
}

pub fn rsqrt(x: Expr) -> Expr {
    if !x.target().has_estimates {
        return 1.0 / x.sqrt();
    }
    let estimate = x.unary(Unary::RsqrtEstimate);
    // For 0 and `inf` the estimate is right and the error a NaN, which `min` turns into something harmless.
    let error = (-(x * estimate)).fma(estimate, 1.0).min(1.0);
    let series =
        if x.ty == Type::F64 { error.fma(35.0 / 128.0, 0.3125).fma(error, 0.375).fma(error, 0.5) } else { x.same(0.5) };
    (estimate * series).fma(error, estimate)
}

pub fn cbrt(x: Expr) -> Expr {
    let [significand, exponent] = centre(x.abs());
    let (third, _) = exponent.nearest_multiple(1.0 / 3.0);
    let left = third.mul_add(-3.0, exponent);
    let reduced = significand * left.power_of_two();
    // A parabola through `2^(-left / 3)` at -1, 0 and 1.
    let (up, down) = (libm::cbrt(2.0), libm::cbrt(0.5));
    let factor = left.mul_add((up + down) / 2.0 - 1.0, (down - up) / 2.0).mul_add(left, 1.0);
    let mut inverse = INVERSE_CBRT.at(significand - 1.0) * factor;
    if x.ty == Type::F64 {
        inverse = (inverse * (1.0 / 3.0)).mul_add((inverse * inverse).mul_add(-(reduced * inverse), 1.0), inverse);
    }
    let root = reduced * (inverse * inverse);
    let root = (root * root).mul_add(-root, reduced).mul_add(inverse * inverse * (1.0 / 3.0), root);
    exponent.is_finite().select((root * third.power_of_two()).copy_sign(x), x)
}
