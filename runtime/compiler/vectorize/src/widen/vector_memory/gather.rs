//! Reads one element for each lane from anywhere.

use clforge_ir::{Binary, Cast, Op, Type, Value};

use super::{Addresses, VectorMemory};

impl VectorMemory<'_, '_> {
    pub fn gather(&mut self, ty: Type, addresses: Addresses, mask: Option<Value>) -> Value {
        if let Some(found) = self.look_up_constant(ty, addresses) {
            return found;
        }
        if ty.bytes() >= 4 || !self.target.has_gather {
            let (Addresses { base, index, scale }, mask) = (addresses, self.b.mask_or_all(mask, ty.lanes));
            return self.b.push(Op::Gather(scale), ty, &[base, index, mask]);
        }
        let words = self.gather_words(ty.bytes(), addresses, mask);
        self.low_part(ty, words)
    }

    /// A 32-bit word for each lane, which starts with the `bytes` at its address. No CPU gathers less than a word.
    pub fn gather_words(
        &mut self,
        bytes: u64,
        Addresses { base, index, scale }: Addresses,
        mask: Option<Value>,
    ) -> Value {
        let word = Type::I32.with_lanes(self.b.ty(index).lanes);
        let mask = self.b.mask_or_all(mask, word.lanes);
        if bytes == 4 {
            return self.b.push(Op::Gather(scale), word, &[base, index, mask]);
        }
        let (offsets, start) = (self.b.with(Binary::Mul, index, scale.into()), self.low_bits(base));
        let (start, further) = (self.b.splat(start, word.lanes), self.b.resize(offsets, word, false));
        let address = self.b.binary(Binary::Add, start, further);
        // An aligned word lies within one page. Bytes that straddle two words are read with some of those before them.
        let lead = self.b.with(Binary::And, address, 3);
        let lead = self.b.with(Binary::SMin, lead, 4 - bytes as i64);
        let back = self.b.resize(lead, self.b.ty(offsets), false);
        let index = self.b.binary(Binary::Sub, offsets, back);
        let words = self.b.push(Op::Gather(1), word, &[base, index, mask]);
        self.cut_out(word, words, lead)
    }

    pub(super) fn low_bits(&mut self, pointer: Value) -> Value {
        let address = self.b.cast(Cast::Bits, pointer, Type::I64);
        self.b.resize(address, Type::I32, false)
    }

    /// The element with which each word starts.
    pub fn low_part(&mut self, ty: Type, words: Value) -> Value {
        let narrow = self.b.resize(words, ty.as_integer(), false);
        self.b.cast(Cast::Bits, narrow, ty)
    }

    /// The element that starts `lead` bytes into each word.
    pub(super) fn cut_out(&mut self, ty: Type, words: Value, lead: Value) -> Value {
        let shift = self.b.with(Binary::Mul, lead, 8);
        let shifted = self.b.binary(Binary::LShr, words, shift);
        self.low_part(ty, shifted)
    }
}
