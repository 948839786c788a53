//! What integers of more than 64 bits need beyond `integer.rs`: division, bit counts, and conversions with floats.
//!
//! OpenCL C's `long long` has 128 bits, so a literal such as `1000000007ULL` makes its whole expression that wide.

use clforge_ir::{Binary, Builder, Cast, Compare, Type, Unary, Value};

use super::Result;
use super::body::Body;
use super::operand::Scalars;

/// The bits of a `double`'s fraction, and the biased exponent at which its last place is worth one.
const FRACTION_BITS: i64 = 52;
const WHOLE_EXPONENT: i64 = 1023 + FRACTION_BITS;

impl Body<'_, '_> {
    pub fn select_each(&mut self, condition: Value, if_true: &[Value], if_false: &[Value]) -> Scalars {
        if_true.iter().zip(if_false).map(|(&x, &y)| self.b.select(condition, x, y)).collect()
    }

    fn zero_like(&mut self, x: &[Value]) -> Scalars {
        x.iter().map(|&limb| self.b.bits(self.b.ty(limb), 0)).collect()
    }

    fn negate_if(&mut self, condition: Value, bits: u32, x: &[Value]) -> Result<Scalars> {
        let zero = self.zero_like(x);
        let negated = self.integer_binary(Binary::Sub, bits, &zero, x)?;
        Ok(self.select_each(condition, &negated, x))
    }

    /// Whether a number is negative, and its magnitude.
    pub fn split_sign(&mut self, signed: bool, bits: u32, x: &[Value]) -> Result<(Value, Scalars)> {
        let zero = self.zero_like(x);
        let is_negative = if signed { self.compare_integers("slt", bits, x, &zero)? } else { self.b.boolean(false) };
        Ok((is_negative, self.negate_if(is_negative, bits, x)?))
    }

    fn any_bit(&mut self, limbs: impl IntoIterator<Item = Value>) -> Value {
        let zero = self.b.bits(Type::I64, 0);
        let all = limbs.into_iter().fold(zero, |all, limb| self.b.binary(Binary::Or, all, limb));
        self.b.compare_with(Compare::Ne, all, 0)
    }

    /// A quotient or a remainder. Numbers that fit in 64 bits take one instruction.
    pub fn wide_division(&mut self, operation: Binary, bits: u32, x: &[Value], y: &[Value]) -> Result<Scalars> {
        let signed = matches!(operation, Binary::SDiv | Binary::SRem);
        let unsigned = if matches!(operation, Binary::SDiv | Binary::UDiv) { Binary::UDiv } else { Binary::URem };
        let ((x_negative, x), (y_negative, y)) = (self.split_sign(signed, bits, x)?, self.split_sign(signed, bits, y)?);
        let is_wide = self.any_bit(x[1..].iter().chain(&y[1..]).copied());
        let arm = |this: &mut Self, is_wide: bool| {
            if is_wide {
                return this.long_division(unsigned, &x, &y);
            }
            let low = this.b.binary(unsigned, x[0], y[0]);
            this.resize(&[low], 64, bits, false).to_vec()
        };
        let magnitude = Builder::if_else_in(self, |this, step| step(&mut this.b), is_wide, arm);
        let is_negative =
            if unsigned == Binary::UDiv { self.b.binary(Binary::Xor, x_negative, y_negative) } else { x_negative };
        self.negate_if(is_negative, bits, &magnitude)
    }

    /// One bit at a time. The dividend leaves a double-length register at the top, as the quotient enters at the bottom.
    fn long_division(&mut self, operation: Binary, x: &[Value], y: &[Value]) -> Vec<Value> {
        let (limbs, b) = (x.len(), &mut self.b);
        let (zero, steps) = (b.bits(Type::I64, 0), b.bits(Type::I32, 64 * limbs as u64));
        let initial = [&[steps], x, &vec![zero; limbs]].concat();
        let step = |b: &mut Builder, state: &[Value]| {
            let mut entering = zero;
            let shift = |&limb: &Value| {
                let (raised, leaving) = (b.with(Binary::Shl, limb, 1), b.with(Binary::LShr, limb, 63));
                b.binary(Binary::Or, raised, std::mem::replace(&mut entering, leaving))
            };
            let mut register: Vec<Value> = state[1..].iter().map(shift).collect();
            let mut borrow = b.boolean(false);
            let subtract = |(&x, &y): (&Value, &Value)| {
                let (difference, owed) = (b.binary(Binary::Sub, x, y), b.resize(borrow, Type::I64, false));
                let (first, second) = (b.compare(Compare::ULt, x, y), b.compare(Compare::ULt, difference, owed));
                borrow = b.binary(Binary::Or, first, second);
                b.binary(Binary::Sub, difference, owed)
            };
            let reduced: Vec<Value> = register[limbs..].iter().zip(y).map(subtract).collect();
            register[limbs..].iter_mut().zip(reduced).for_each(|(limb, less)| *limb = b.select(borrow, *limb, less));
            let with_bit = b.with(Binary::Or, register[0], 1);
            register[0] = b.select(borrow, register[0], with_bit);
            [vec![b.with(Binary::Sub, state[0], 1)], register].concat()
        };
        let state = b.while_loop(&initial, |b, state| b.compare_with(Compare::Ne, state[0], 0), step);
        let (quotient, remainder) = state[1..].split_at(limbs);
        if operation == Binary::UDiv { quotient.to_vec() } else { remainder.to_vec() }
    }

    /// The leading zeros, trailing zeros or ones of a number of any width, as an `I64`.
    pub fn count_bits(&mut self, operation: Unary, bits: u32, x: &[Value]) -> Value {
        let mut limbs = self.resize(x, bits, bits.next_multiple_of(64), false);
        if operation == Unary::TrailingZeros {
            limbs.reverse();
        }
        let b = &mut self.b;
        let zero = b.bits(Type::I64, 0);
        let count = limbs.into_iter().fold(zero, |beyond, limb| {
            let here = b.unary(operation, limb);
            let (sum, is_zero) = (b.binary(Binary::Add, here, beyond), b.compare_with(Compare::Eq, limb, 0));
            if operation == Unary::CountOnes { sum } else { b.select(is_zero, sum, here) }
        });
        match operation {
            Unary::LeadingZeros => b.with(Binary::Sub, count, (bits.next_multiple_of(64) - bits).into()),
            _ => b.with(Binary::UMin, count, bits.into()),
        }
    }

    /// Converts the highest 64 bits, with the rest gathered in the lowest of them so that it is rounded once.
    pub fn wide_to_float(&mut self, signed: bool, bits: u32, x: &[Value], to: Type) -> Result<Value> {
        let (is_negative, x) = self.split_sign(signed, bits, x)?;
        let is_wide = self.any_bit(x[1..].iter().copied());
        let magnitude = if self.b.f.constant(is_wide) == Some(0) {
            self.b.cast(Cast::UnsignedToFloat, x[0], to)
        } else {
            let whole = bits.next_multiple_of(64);
            let zeros = self.count_bits(Unary::LeadingZeros, whole, &x);
            let shifted = self.integer_binary(Binary::Shl, whole, &x, &[zeros])?;
            let (high, rest) = (shifted[x.len() - 1], &shifted[..x.len() - 1]);
            let inexact = self.any_bit(rest.iter().copied());
            let b = &mut self.b;
            let (inexact, dropped) = (b.resize(inexact, Type::I64, false), b.bits(Type::I64, u64::from(whole) - 64));
            let (high, exponent) = (b.binary(Binary::Or, high, inexact), b.binary(Binary::Sub, dropped, zeros));
            // A `float` holds every integer that is finite as a `half`.
            let high = b.cast(Cast::UnsignedToFloat, high, if to == Type::F16 { Type::F32 } else { to });
            let exponent = b.resize(exponent, Type::I32, true);
            let scaled = self.call_math("ldexp", &[high, exponent]);
            self.b.cast(Cast::FloatResize, scaled, to)
        };
        let negated = self.b.unary(Unary::FNeg, magnitude);
        Ok(self.b.select(is_negative, negated, magnitude))
    }

    /// Rounds to zero. A float of 2^52 or more is its significand, shifted left.
    pub fn float_to_wide(&mut self, x: Value, bits: u32) -> Result<Scalars> {
        let b = &mut self.b;
        let x = b.cast(Cast::FloatResize, x, Type::F64);
        let (magnitude, raw) = (b.unary(Unary::FAbs, x), b.cast(Cast::Bits, x, Type::I64));
        let (is_negative, exponent) = (b.compare_with(Compare::SLt, raw, 0), b.with(Binary::LShr, raw, FRACTION_BITS));
        let (exponent, fraction) = (b.low_bits(exponent, 11), b.low_bits(raw, FRACTION_BITS as u32));
        let (shift, significand) =
            (b.with(Binary::Sub, exponent, WHOLE_EXPONENT), b.with(Binary::Or, fraction, 1 << FRACTION_BITS));
        let (is_small, small) =
            (b.compare_with(Compare::SLt, shift, 0), b.cast(Cast::FloatToSigned, magnitude, Type::I64));
        let (low, shift) = (b.select(is_small, small, significand), b.with(Binary::SMax, shift, 0));
        let wide = self.resize(&[low], 64, bits, false);
        let magnitude = self.integer_binary(Binary::Shl, bits, &wide, &[shift])?;
        self.negate_if(is_negative, bits, &magnitude)
    }
}
