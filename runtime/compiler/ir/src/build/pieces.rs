//! Reads a run of bits from several values that lie side by side, lowest first.

use super::Builder;
use crate::code::{Binary, Cast, Op, Type, Value};

/// A value that stands for `bits` bits. Any further bits of its type are zero.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub value: Value,
    pub bits: u32,
}

impl Builder<'_> {
    /// A piece with all of a value's bits.
    pub fn piece(&self, value: Value) -> Piece {
        Piece { value, bits: self.ty(value).bits() }
    }

    /// The `bits` bits from `start` on, as a `ty`. Those that lie outside the pieces are zero.
    pub fn extract_bits(&mut self, pieces: &[Piece], start: i64, bits: u32, ty: Type) -> Value {
        let (integer, end) = (ty.as_integer(), start + i64::from(bits));
        let (mut result, mut undefined_bits, mut next) = (self.bits(integer, 0), 0, 0);
        for piece in pieces {
            let (low, high) = (next, next + i64::from(piece.bits));
            next = high;
            if high <= start || end <= low {
                continue;
            }
            if self.f[piece.value].op == Op::Undefined {
                undefined_bits += high.min(end) - low.max(start);
                continue;
            }
            let mut part = self.cast(Cast::Bits, piece.value, self.ty(piece.value).as_integer());
            part = self.with(Binary::LShr, part, (start - low).max(0));
            part = self.resize(part, integer, false);
            part = self.with(Binary::Shl, part, (low - start).max(0));
            if high > end {
                part = self.low_bits(part, bits);
            }
            result = self.binary(Binary::Or, result, part);
        }
        if undefined_bits == i64::from(ty.bits()) { self.undefined(ty) } else { self.cast(Cast::Bits, result, ty) }
    }

    /// Clears all but an integer's lowest `bits` bits, of which there is at least one.
    pub fn low_bits(&mut self, x: Value, bits: u32) -> Value {
        self.with(Binary::And, x, (u64::MAX >> (64 - bits)) as i64)
    }
}
