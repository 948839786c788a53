//! What the elementary functions are made of: polynomials, constants in pieces, exponents and exact products.

use clforge_ir::{Binary, Op, Type, Unary};

use crate::expr::{Expr, Operand};
use crate::float::{fraction_bits, max_exponent, two_to};

/// Coefficients, from the constant term up.
pub struct Polynomial {
    pub float: &'static [f64],
    pub double: &'static [f64],
}

impl Polynomial {
    pub fn at<'e>(&self, x: Expr<'e>) -> Expr<'e> {
        let horner = |x: Expr<'e>, terms: &mut dyn DoubleEndedIterator<Item = &f64>| {
            terms.rev().map(|&term| x.same(term)).reduce(|sum, term| sum.mul_add(x, term)).unwrap_or(x.same(0.0))
        };
        let terms = x.by_width(self.float, self.double);
        if terms.len() < 10 {
            return horner(x, &mut terms.iter());
        }
        // Two chains halve the wait for one more multiplication. The first terms, which matter most, come last.
        let [even, odd] = [2, 3].map(|first| horner(x * x, &mut terms[first..].iter().step_by(2)));
        odd.mul_add(x, even).mul_add(x, terms[1]).mul_add(x, terms[0])
    }

    /// `x + x^3 P(x^2)`, given `x^2` too.
    pub fn odd_series<'e>(&self, x: Expr<'e>, square: Expr<'e>) -> Expr<'e> {
        (x * square).mul_add(self.at(square), x)
    }
}

/// A numerator and a denominator.
pub struct Ratio(pub Polynomial, pub Polynomial);

impl Ratio {
    pub fn at<'e>(&self, x: Expr<'e>) -> Expr<'e> {
        self.0.at(x) / self.1.at(x)
    }
}

/// A constant to 159 bits, as a sum.
pub struct Precise(pub [f64; 3]);

impl Precise {
    /// Numbers of this type that add up to the constant. All but the last leave `spare` bits unused, so that their
    /// products with an integer of as many bits are exact.
    pub fn pieces(&self, ty: Type, count: usize, spare: i64) -> Vec<f64> {
        let mut rest = self.0;
        let piece = |number: usize| {
            let dropped = 52 - fraction_bits(ty) + if number + 1 < count { spare } else { 0 };
            let piece = f64::from_bits((rest[0].to_bits() + (1 << dropped >> 1)) >> dropped << dropped);
            let head = (rest[0] - piece) + rest[1];
            rest = [head, (rest[0] - piece) - head + rest[1] + rest[2], 0.0];
            piece
        };
        (0..count).map(piece).collect()
    }

    /// `x` less `multiple` times the constant, for a multiple of at most `bits` bits.
    pub fn reduce<'e>(&self, x: Expr<'e>, multiple: Expr<'e>, pieces: usize, bits: i64) -> Expr<'e> {
        let spare = if x.target().has_fma { 0 } else { bits };
        self.pieces(x.ty, pieces, spare).iter().fold(x, |rest, &piece| multiple.mul_add(-piece, rest))
    }
}

/// A number whose last place is a unit: a sum with it is rounded to an integer, and holds that in its lowest bits.
fn shifter(ty: Type) -> f64 {
    1.5 * two_to(fraction_bits(ty))
}

impl<'e> Expr<'e> {
    /// The integer nearest to a small `self * factor`: as a float, and in the lowest bits of an integer.
    pub fn nearest_multiple(self, factor: f64) -> (Self, Self) {
        let shifted = if factor == 1.0 { self + shifter(self.ty) } else { self.mul_add(factor, shifter(self.ty)) };
        (shifted - shifter(self.ty), shifted.bits())
    }

    /// Two to the power of this whole float, which must give a normal number.
    pub fn power_of_two(self) -> Self {
        let biased = self + (shifter(self.ty) + max_exponent(self.ty) as f64);
        (biased.bits() << fraction_bits(self.ty)).reinterpret(self.ty)
    }

    /// An exponent beyond which `scaled` overflows or underflows for any number near one.
    pub fn exponent_limit(self) -> f64 {
        (max_exponent(self.ty) + fraction_bits(self.ty) + 12) as f64
    }

    /// Limits the magnitude. A NaN stays.
    pub fn within(self, limit: f64) -> Self {
        self.at_most(limit).at_least(-limit)
    }

    /// `self * 2^exponent`, rounded once, for a number near one and a whole exponent of less than twice the largest.
    pub fn scaled(self, exponent: Self) -> Self {
        if self.target().splits_floats {
            return self.binary(Binary::Scale, exponent);
        }
        let (bias, places) = (max_exponent(self.ty), fraction_bits(self.ty));
        let half = exponent.mul_add(0.5, shifter(self.ty) + bias as f64).bits();
        let rest = (exponent + (shifter(self.ty) + 2.0 * bias as f64)).bits() - half;
        self * (half << places).reinterpret(self.ty) * (rest << places).reinterpret(self.ty)
    }

    /// The magnitude as a significand in `[1, 2)` and an exponent, which for 0 is `-inf` and for `inf` or NaN the same.
    pub fn split_exponent(self) -> (Self, Self) {
        if self.target().splits_floats {
            return (self.unary(Unary::Mantissa), self.unary(Unary::Exponent));
        }
        let (size, tiny) = (self.abs(), self.abs().lt(self.min_normal()));
        let (significand, exponent) = size.unless(tiny, size * two_to(64)).split_normal(1.0);
        let exponent = exponent.unless(tiny, exponent - 64.0).unless(size.eq(0.0), f64::NEG_INFINITY);
        (significand, size.is_finite().select(exponent, size))
    }

    /// A positive normal number as a significand in `[least, 2 * least)` and an exponent.
    pub fn split_normal(self, least: f64) -> (Self, Self) {
        let (bits, places) = (|value: f64| self.same(value).bits(), fraction_bits(self.ty));
        let moved = (self.bits() + (bits(1.0) - bits(least))).unsigned();
        let significand = ((moved & ((1 << places) - 1)) + bits(least)).reinterpret(self.ty);
        let biased = ((moved >> places) | bits(shifter(self.ty))).reinterpret(self.ty);
        (significand, biased - (shifter(self.ty) + max_exponent(self.ty) as f64))
    }

    /// The upper half of the significand, and the rest.
    pub fn halves(self) -> (Self, Self) {
        let high = (self.bits() & (-1 << (fraction_bits(self.ty) / 2 + 1))).reinterpret(self.ty);
        (high, self - high)
    }

    /// `self * factor + addend` where the two nearly cancel, so that the product must not be rounded.
    pub fn residual(self, factor: impl Operand<'e>, addend: Self) -> Self {
        if self.target().has_fma {
            return self.fma(factor, addend);
        }
        let ((a, b), (c, d)) = (self.halves(), self.same(factor).halves());
        a * c + addend + a * d + b * c + b * d
    }

    /// The entry of a table of doubles that the lowest bits of this integer choose.
    pub fn look_up(self, table: &[f64]) -> Self {
        let table = table.iter().map(|entry| entry.to_bits()).collect();
        self.emitter.push(Op::Lookup(table), Type::F64, &[self.to(Type::I32)])
    }
}
