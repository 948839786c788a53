//! Reads one element for each lane from anywhere, by a permutation of registers where the elements lie close together.

use clforge_ir::{Binary, Cast, Compare, Op, Space, Type, Value};

use super::{Addresses, VectorMemory};

impl VectorMemory<'_, '_> {
    pub fn gather(&mut self, ty: Type, addresses: Addresses, mask: Option<Value>) -> Value {
        if let Some(found) = self.look_up(ty, addresses) {
            return found;
        }
        let (Addresses { base, index, scale }, mask) = (addresses, self.b.mask_or_all(mask, self.lanes));
        if ty.bytes() >= 4 || !self.target.has_gather {
            return self.b.push(Op::Gather(scale), ty, &[base, index, mask]);
        }
        // No CPU gathers bytes or shorts, so those are cut out of the words that they lie in.
        let (word, bytes) = (Type::I32.with_lanes(self.lanes), self.b.with(Binary::Mul, index, scale.into()));
        let start = self.low_bits(base);
        let (start, further) = (self.b.splat(start, self.lanes), self.b.resize(bytes, word, false));
        let address = self.b.binary(Binary::Add, start, further);
        // An aligned word lies within one page. A short that straddles two words is read with the two bytes before it.
        let lead = self.b.with(Binary::And, address, 3);
        let lead = self.b.with(Binary::SMin, lead, 4 - ty.bytes() as i64);
        let back = self.b.resize(lead, self.b.ty(bytes), false);
        let index = self.b.binary(Binary::Sub, bytes, back);
        let words = self.b.push(Op::Gather(1), word, &[base, index, mask]);
        self.cut_out(ty, words, lead)
    }

    fn low_bits(&mut self, pointer: Value) -> Value {
        let address = self.b.cast(Cast::Bits, pointer, Type::I64);
        self.b.resize(address, Type::I32, false)
    }

    /// The element that starts `lead` bytes into each word.
    fn cut_out(&mut self, ty: Type, words: Value, lead: Value) -> Value {
        let shift = self.b.with(Binary::Mul, lead, 8);
        let shifted = self.b.binary(Binary::LShr, words, shift);
        let narrow = self.b.resize(shifted, ty.as_integer(), false);
        self.b.cast(Cast::Bits, narrow, ty)
    }

    fn look_up(&mut self, ty: Type, Addresses { base, index, scale }: Addresses) -> Option<Value> {
        let (table, offset) = self.b.f.split_offset(base);
        let Op::Data(bytes) = self.b.f[table].op.clone() else { return None };
        let aligned = (i64::from(scale) | offset) & (ty.bytes() as i64 - 1) == 0;
        if bytes.len().max(1) as u64 > self.target.table_bytes(4) || ty.bytes() > 4 || !aligned {
            return None;
        }
        let byte = |n: usize| u64::from(bytes.get(n).copied().unwrap_or(0));
        let words = (0..bytes.len().div_ceil(4).next_power_of_two())
            .map(|word| (0..4).map(|n| byte(4 * word + n) << (8 * n)).sum());
        let index = self.b.resize(index, Type::I32.with_lanes(self.lanes), true);
        let (word, lead) = if scale >= 4 && offset % 4 == 0 {
            let word = self.b.with(Binary::Mul, index, (scale / 4).into());
            (self.b.with(Binary::Add, word, offset / 4), self.b.int(self.b.ty(index), 0))
        } else {
            let at = self.b.with(Binary::Mul, index, scale.into());
            let at = self.b.with(Binary::Add, at, offset);
            (self.b.with(Binary::LShr, at, 2), self.b.with(Binary::And, at, 3))
        };
        let words = self.b.push(Op::Lookup(words.collect()), self.b.ty(word), &[word]);
        Some(self.cut_out(ty, words, lead))
    }

    /// Whether [`gather_nearby`](Self::gather_nearby) can serve.
    pub fn can_permute(&self, ty: Type, Addresses { index, scale, .. }: Addresses) -> bool {
        self.target.permuted_registers == 2
            && ty.bits() == 32
            && scale == 4
            && self.b.ty(index) == Type::I32.with_lanes(16)
    }

    /// Tests whether all elements lie in the first lane's cache line or the next, as `a[i / 2]` and `a[i ^ 1]` do.
    pub fn gather_nearby(&mut self, ty: Type, addresses: Addresses, mask: Option<Value>) -> Value {
        let Addresses { base, index, .. } = addresses;
        let (first, mask) = (self.b.first_lane(index), self.b.mask_or_all(mask, self.lanes));
        let address = self.b.index(base, first, 4);
        let low = self.low_bits(address);
        let (words, askew) = (self.b.with(Binary::LShr, low, 2), self.b.with(Binary::And, low, 3));
        let lead = self.b.with(Binary::And, words, 15);
        let start = self.b.binary(Binary::Sub, first, lead);
        let starts = self.b.splat(start, self.lanes);
        let within = self.b.binary(Binary::Sub, index, starts);
        let [past_first, past_second] = [15, 31].map(|last| {
            let inside = self.b.compare_with(Compare::ULe, within, last);
            let outside = self.b.not(inside);
            self.b.binary(Binary::And, outside, mask)
        });
        let (far, askew) = (self.b.any(&[past_second]), self.b.compare_with(Compare::Ne, askew, 0));
        let far = self.b.binary(Binary::Or, far, askew);
        self.if_else(far, |this, far| {
            if far {
                return vec![this.gather(ty, addresses, Some(mask))];
            }
            // A line is read only if an active lane's element is in it, which proves it readable.
            let in_first = this.b.binary(Binary::Xor, mask, past_first);
            let line = this.b.index(base, start, 4);
            let [low, high] = [(0, in_first), (64, past_first)].map(|(offset, wanted)| {
                let line = this.b.offset(line, offset);
                let line = this.unless_idle(line, Some(wanted));
                this.b.load(Space::Generic, ty.as_integer(), line)
            });
            let picked = this.b.push(Op::PermuteTwo, ty.as_integer(), &[low, high, within]);
            vec![this.b.cast(Cast::Bits, picked, ty)]
        })[0]
    }
}
