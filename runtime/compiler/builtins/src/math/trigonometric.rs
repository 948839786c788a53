//! Sines, cosines, tangents and their inverses, in radians and in half turns.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, PI};

use clforge_abi::support;
use clforge_ir::Type;

use super::coefficients::{ASIN, ATAN, COS, COSPI, HALF_PI, NATIVE_SIN, SIN, SINPI, TWO_OVER_PI};
use crate::expr::Expr;
use crate::float::two_to;

/// The magnitude of an angle, as whole quarter turns and the sine and cosine of the rest.
#[derive(Clone, Copy)]
struct Angle<'e> {
    x: Expr<'e>,
    /// Only the two lowest bits count.
    quarters: Expr<'e>,
    sine: Expr<'e>,
    cosine: Expr<'e>,
}

impl<'e> Angle<'e> {
    fn new(x: Expr<'e>, [quarters, rest]: [Expr<'e>; 2]) -> Self {
        let square = rest * rest;
        Self { x, quarters, sine: SIN.odd_series(rest, square), cosine: COS.at(square).mul_add(square, 1.0) }
    }

    fn half_turns(x: Expr<'e>) -> Self {
        let within_a_turn = (x.abs() * 0.5).rint().mul_add(-2.0, x.abs());
        let (multiple, quarters) = within_a_turn.nearest_multiple(2.0);
        let (rest, half_pi) = (multiple.mul_add(-0.5, within_a_turn), HALF_PI.pieces(x.ty, 2, 0));
        let square = rest * rest;
        let sine = rest.mul_add(2.0 * half_pi[0], rest * SINPI.at(square).mul_add(square, 2.0 * half_pi[1]));
        Self { x, quarters, sine, cosine: COSPI.at(square).mul_add(square, 1.0) }
    }

    fn is_odd(self) -> Expr<'e> {
        (self.quarters & 1).ne(0)
    }

    /// Negates in the second half of a turn.
    fn turned(value: Expr<'e>, quarters: Expr<'e>) -> Expr<'e> {
        value.flip_sign(quarters << i64::from(value.ty.bits() - 2))
    }

    fn sin_of_magnitude(self) -> Expr<'e> {
        Self::turned(self.is_odd().select(self.cosine, self.sine), self.quarters)
    }

    fn sin(self) -> Expr<'e> {
        self.sin_of_magnitude().flip_sign(self.x)
    }

    fn cos(self) -> Expr<'e> {
        Self::turned(self.is_odd().select(self.sine, self.cosine), self.quarters + 1)
    }

    fn tan(self) -> Expr<'e> {
        let odd = self.is_odd();
        (odd.select(-self.cosine, self.sine) / odd.select(self.sine, self.cosine)).flip_sign(self.x)
    }
}

/// Whether an angle is too large for `reduce`.
fn is_huge(x: Expr) -> Expr {
    x.abs().gt(two_to(if x.ty == Type::F64 && x.target().has_fma { 40 } else { 19 }))
}

/// A magnitude's whole quarter turns, and the rest.
fn reduce(size: Expr) -> [Expr; 2] {
    let (multiple, quarters) = size.nearest_multiple(FRAC_2_PI);
    let rest = match (size.target().has_fma, size.ty) {
        (true, _) => HALF_PI.reduce(size, multiple, 3, 19),
        (false, Type::F32) => HALF_PI.reduce(size.to(Type::F64), multiple.to(Type::F64), 2, 19).to(size.ty),
        (false, _) => HALF_PI.reduce(size, multiple, 4, 19),
    };
    [quarters, rest]
}

/// Payne and Hanek's method: the leading bits of `2 / pi` only add whole turns, so the exponent picks those that count.
fn reduce_huge_float(size: Expr) -> [Expr; 2] {
    let [high, middle, low] =
        TWO_OVER_PI.each_ref().map(|table| size.to(Type::F64) * (size.bits() >> 26).look_up(table));
    let (multiple, quarters) = (high + middle).nearest_multiple(1.0);
    [quarters.to(Type::I32), ((high - multiple + middle + low) * FRAC_PI_2).to(size.ty)]
}

/// A function of an angle in radians. For a huge `double` it is the library function with this name.
///
/// The usual case comes first and whole, so that the sine and the cosine of one angle share all but their last steps.
fn of_radians<'e>(x: Expr<'e>, function: fn(Angle<'e>) -> Expr<'e>, name: &str) -> Expr<'e> {
    function(Angle::new(x, reduce(x.abs()))).unless_rarely(is_huge(x), || match x.ty {
        Type::F64 => x.emitter.support(name, true, x.ty, &[x]),
        _ => function(Angle::new(x, reduce_huge_float(x.abs()))),
    })
}

pub fn sin(x: Expr) -> Expr {
    of_radians(x, Angle::sin, support::SIN)
}

pub fn cos(x: Expr) -> Expr {
    of_radians(x, Angle::cos, support::COS)
}

pub fn sincos(x: Expr) -> [Expr; 2] {
    [sin(x), cos(x)]
}

pub fn tan(x: Expr) -> Expr {
    of_radians(x, Angle::tan, support::TAN)
}

/// `sin(x + pi * phase)` in half the instructions. Its error is absolute, and grows with the angle.
pub fn native_sin(x: Expr, phase: f64) -> Expr {
    let half_turns = if phase == 0.0 { x * FRAC_1_PI } else { x.mul_add(FRAC_1_PI, phase) };
    let (whole, count) = half_turns.nearest_multiple(1.0);
    let rest = half_turns - whole;
    (rest * NATIVE_SIN.at(rest * rest)).flip_sign(count << i64::from(x.ty.bits() - 1))
}

/// Adding zero gives each zero the sign that the specification asks for, here and in `cospi`.
pub fn sinpi(x: Expr) -> Expr {
    (Angle::half_turns(x).sin_of_magnitude() + 0.0).flip_sign(x)
}

pub fn cospi(x: Expr) -> Expr {
    Angle::half_turns(x).cos() + 0.0
}

pub fn tanpi(x: Expr) -> Expr {
    sinpi(x) / cospi(x)
}

/// The unit in which an inverse function gives its angle.
#[derive(Clone, Copy)]
pub enum Unit {
    Radians,
    HalfTurns,
}

impl Unit {
    fn half_turn(self) -> f64 {
        if matches!(self, Self::Radians) { PI } else { 1.0 }
    }

    fn convert(self, radians: Expr) -> Expr {
        if matches!(self, Self::Radians) { radians } else { radians * FRAC_1_PI }
    }

    /// Whether `|x|` is over a half, and then half of its arccosine. Otherwise its arcsine.
    fn arc(self, x: Expr) -> (Expr, Expr) {
        let large = x.abs().gt(0.5);
        let square = large.select(x.abs().mul_add(-0.5, 0.5), x * x);
        (large, self.convert(ASIN.odd_series(large.select(square.sqrt(), x.abs()), square)))
    }

    pub fn asin(self, x: Expr) -> Expr {
        let (large, arc) = self.arc(x);
        arc.unless(large, arc.mul_add(-2.0, self.half_turn() / 2.0)).copy_sign(x)
    }

    pub fn acos(self, x: Expr) -> Expr {
        let (large, arc) = self.arc(x);
        let far = x.lt(0.0).select(arc.mul_add(-2.0, self.half_turn()), arc + arc);
        large.select(far, self.half_turn() / 2.0 - arc.copy_sign(x))
    }

    /// The angle of a point in the first quadrant.
    fn slope<'e>(self, y: Expr<'e>, x: Expr<'e>) -> Expr<'e> {
        let steep = y.gt(x);
        let ratio = steep.select(x, y) / steep.select(y, x);
        let angle = self.convert(ATAN.odd_series(ratio, ratio * ratio));
        // Rounding pi/2 to a float would cost steep angles a third of a unit or more.
        let lost = x.by_width(HALF_PI.0[0] - f64::from(HALF_PI.0[0] as f32), HALF_PI.0[1]);
        let from_upright = if matches!(self, Self::Radians) { angle - lost } else { angle };
        angle.unless(steep, self.half_turn() / 2.0 - from_upright)
    }

    pub fn atan(self, x: Expr) -> Expr {
        // Programs get pi from `4 * atan(1)`.
        self.slope(x.abs(), x.same(1.0)).unless(x.abs().eq(1.0), self.half_turn() / 4.0).copy_sign(x)
    }

    pub fn atan2(self, [y, x]: [Expr; 2]) -> Expr {
        // Two zeros or two infinities have no ratio, and a diagonal's angle must be exact in half turns.
        let diagonal = y.eq(0.0).select(x.same(0.0), self.half_turn() / 4.0);
        let angle = self.slope(y.abs(), x.abs()).unless(x.abs().eq(y.abs()), diagonal);
        angle.unless(x.sign_bit(), self.half_turn() - angle).copy_sign(y)
    }
}
