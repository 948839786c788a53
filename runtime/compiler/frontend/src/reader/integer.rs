//! Integers of any width, which LLVM makes when it splits a union or reinterprets a vector.
//!
//! One of up to 64 bits is a single value, and a wider one is `I64` limbs from the lowest. Spare bits are zero.

use clforge_ir::{Binary, Compare, Piece, Type, Value};
use smallvec::smallvec;

use super::body::Body;
use super::operand::Scalars;
use super::types::{Leaf, integer_leaves};
use super::{Result, malformed, unsupported};

impl Body<'_, '_> {
    /// Clears the spare bits.
    pub fn wrap(&mut self, mut x: Scalars, bits: u32) -> Scalars {
        if let Some(top) = x.last_mut() {
            *top = self.b.low_bits(*top, top_bits(bits));
        }
        x
    }

    /// Fills the spare bits with the sign.
    fn spread_sign(&mut self, x: &[Value], bits: u32) -> Scalars {
        let mut x = Scalars::from(x);
        if let Some(top) = x.last_mut() {
            let spare = i64::from(self.b.ty(*top).bits() - top_bits(bits));
            let raised = self.b.with(Binary::Shl, *top, spare);
            *top = self.b.with(Binary::AShr, raised, spare);
        }
        x
    }

    /// The bits from `start` on, as these leaves.
    pub fn repack(&mut self, pieces: &[Piece], mut start: i64, leaves: impl IntoIterator<Item = Leaf>) -> Scalars {
        let extract = |leaf: Leaf| {
            let value = self.b.extract_bits(pieces, start, leaf.bits, leaf.ty);
            start += i64::from(leaf.bits);
            value
        };
        leaves.into_iter().map(extract).collect()
    }

    /// `to` bits from `start` on, of a number that goes on with zeros or with its sign.
    fn window(&mut self, x: &[Value], bits: u32, signed: bool, start: i64, to: u32) -> Scalars {
        let x = if signed { self.spread_sign(x, bits) } else { x.into() };
        let mut pieces: Vec<Piece> = x.iter().map(|&value| self.b.piece(value)).collect();
        if signed && let Some(&top) = x.last() {
            let top = self.b.resize(top, Type::I64, true);
            let sign = self.b.with(Binary::AShr, top, 63);
            pieces.extend(std::iter::repeat_n(self.b.piece(sign), to.div_ceil(64) as usize));
        }
        self.repack(&pieces, start, integer_leaves(to))
    }

    pub fn resize(&mut self, x: &[Value], from: u32, to: u32, signed: bool) -> Scalars {
        match integer_leaves(to).next() {
            Some(leaf) if to <= 64 => {
                let low = if signed { self.spread_sign(x, from)[0] } else { x[0] };
                let resized = self.b.resize(low, leaf.ty, signed);
                self.wrap(smallvec![resized], to)
            }
            _ => self.window(x, from, signed, 0, to),
        }
    }

    pub fn integer_binary(&mut self, operation: Binary, bits: u32, x: &[Value], y: &[Value]) -> Result<Scalars> {
        use Binary::*;
        let result = match operation {
            SDiv | SRem | AShr if bits <= 64 => {
                let x = self.spread_sign(x, bits)[0];
                let y = if operation == AShr { y[0] } else { self.spread_sign(y, bits)[0] };
                smallvec![self.b.binary(operation, x, y)]
            }
            _ if bits <= 64 => smallvec![self.b.binary(operation, x[0], y[0])],
            And | Or | Xor => x.iter().zip(y).map(|(&x, &y)| self.b.binary(operation, x, y)).collect(),
            Shl | LShr | AShr => self.wide_shift(operation, bits, x, y[0]),
            Add | Sub | Mul => self.wide_arithmetic(operation, x, y),
            SDiv | UDiv | SRem | URem => self.wide_division(operation, bits, x, y)?,
            _ => return unsupported("this operation on integers of more than 64 bits"),
        };
        Ok(self.wrap(result, bits))
    }

    fn wide_shift(&mut self, operation: Binary, bits: u32, x: &[Value], count: Value) -> Scalars {
        let shift = |this: &mut Self, x: &[Value], count: i64| {
            let start = if operation == Binary::Shl { -count } else { count };
            this.window(x, bits, operation == Binary::AShr, start, bits)
        };
        if let Some(count) = self.b.f.constant(count) {
            return shift(self, x, count.min(bits.into()) as i64);
        }
        (0..bits.next_power_of_two().ilog2()).fold(x.into(), |x: Scalars, power| {
            let (shifted, bit) = (shift(self, &x, 1 << power), self.b.with(Binary::And, count, 1 << power));
            let chosen = self.b.compare_with(Compare::Ne, bit, 0);
            shifted.into_iter().zip(x).map(|(shifted, x)| self.b.select(chosen, shifted, x)).collect()
        })
    }

    /// Works on 32-bit digits, whose products and carries fit an `I64`.
    fn wide_arithmetic(&mut self, operation: Binary, x: &[Value], y: &[Value]) -> Scalars {
        let b = &mut self.b;
        let [x, y] = [x, y].map(|limbs| {
            let digits = limbs.iter().flat_map(|&limb| [b.low_bits(limb, 32), b.with(Binary::LShr, limb, 32)]);
            digits.collect::<Vec<Value>>()
        });
        let mut columns: Vec<Vec<Value>> = vec![Vec::new(); x.len() + 1];
        for n in 0..x.len() {
            if operation != Binary::Mul {
                columns[n].push(b.binary(operation, x[n], y[n]));
                continue;
            }
            for m in 0..x.len() - n {
                let product = b.binary(Binary::Mul, x[n], y[m]);
                columns[n + m].push(b.low_bits(product, 32));
                columns[n + m + 1].push(b.with(Binary::LShr, product, 32));
            }
        }
        let (mut carry, mut digits) = (b.bits(Type::I64, 0), Vec::new());
        for column in &columns[..x.len()] {
            let sum = column.iter().fold(carry, |sum, &term| b.binary(Binary::Add, sum, term));
            digits.push(Piece { value: b.low_bits(sum, 32), bits: 32 });
            carry = b.with(Binary::AShr, sum, 32);
        }
        self.repack(&digits, 0, integer_leaves(digits.len() as u32 * 32))
    }

    pub fn compare_integers(&mut self, predicate: &str, bits: u32, x: &[Value], y: &[Value]) -> Result<Value> {
        use Compare::*;
        let (comparison, x, y) = match predicate {
            "eq" => (Eq, x, y),
            "ne" => (Ne, x, y),
            "slt" => (SLt, x, y),
            "sle" => (SLe, x, y),
            "sgt" => (SLt, y, x),
            "sge" => (SLe, y, x),
            "ult" => (ULt, x, y),
            "ule" => (ULe, x, y),
            "ugt" => (ULt, y, x),
            "uge" => (ULe, y, x),
            _ => return malformed(format_args!("the comparison `{predicate}`")),
        };
        let [x, y] = [x, y].map(|x| if matches!(comparison, SLt | SLe) { self.spread_sign(x, bits) } else { x.into() });
        // The highest limb that differs decides, and only the top one has a sign.
        let mut result = None;
        for (n, (&a, &b)) in x.iter().zip(&y).enumerate() {
            let comparison = match comparison {
                SLt if n + 1 < x.len() => ULt,
                SLe if n + 1 < x.len() => ULe,
                _ => comparison,
            };
            let here = self.b.compare(comparison, a, b);
            result = Some(result.map_or(here, |lower| {
                let same = self.b.compare(Eq, a, b);
                self.b.select(same, lower, here)
            }));
        }
        result.map_or_else(|| malformed("a comparison of nothing"), Ok)
    }
}

/// The bits that the highest limb uses.
fn top_bits(bits: u32) -> u32 {
    (bits - 1) % 64 + 1
}
