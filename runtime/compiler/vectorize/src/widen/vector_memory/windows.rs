//! Gathers without a gather instruction, where the addresses turn out to lie close together.
//!
//! One register's worth of memory is read from the first lane's element on, and another up to the last lane's. These two
//! *windows* hold all that `a[i / 2]`, `a[i ^ 1]` or a clamped index needs, and both ends of a vector that spans two rows.
//! A permutation then gives each lane its part.

use clforge_ir::shuffles::{concatenate, slice};
use clforge_ir::{Binary, Compare, Op, Space, Unary, Value};

use super::{Addresses, PAGE, VectorMemory};

/// Addresses whose 32-bit index is `shared + spread`. Accesses that differ only in `shared` need one test between them.
#[derive(Clone, Copy)]
pub struct Spread {
    pub base: Value,
    pub scale: u8,
    pub shared: Value,
    pub spread: Value,
    /// A power of two that divides the bytes between any two lanes.
    pub alignment: u64,
}

impl VectorMemory<'_, '_> {
    /// Whether [`gather_nearby`](Self::gather_nearby) can serve for so many bytes in each lane.
    pub fn has_windows(&self, bytes: u64) -> bool {
        self.target.permuted_registers > 0 && self.lanes >= self.target.lanes() && bytes <= 4
    }

    /// As [`gather_words`](Self::gather_words), to which it falls back.
    pub fn gather_nearby(&mut self, space: Space, bytes: u64, addresses: Spread, mask: Option<Value>) -> Value {
        let (native, lanes) = (usize::from(self.target.lanes()), usize::from(self.lanes));
        let register = |start: usize| {
            let spread = slice(self.b, addresses.spread, start..start + native);
            let mask = mask.map(|mask| slice(self.b, mask, start..start + native));
            self.through_windows(space, bytes, Spread { spread, ..addresses }, mask)
        };
        let registers: Vec<Value> = (0..lanes).step_by(native).map(register).collect();
        concatenate(self.b, &registers)
    }

    fn through_windows(&mut self, space: Space, bytes: u64, addresses: Spread, mask: Option<Value>) -> Value {
        let Spread { base, scale, shared, spread, alignment } = addresses;
        let (word, window) = (self.b.ty(spread), i64::from(self.target.vector_bits / 8));
        // The steps of the index that a window has room for, after the first.
        let reach = ((window - bytes as i64) & -(alignment as i64)) / i64::from(scale);
        let [first, last] = self.ends(spread, mask);
        let starts = [first, self.b.with(Binary::Add, last, -reach)];
        let [in_first, in_second] = starts.map(|start| {
            let start = self.b.splat(start, word.lanes);
            self.b.binary(Binary::Sub, spread, start)
        });
        let nearest = self.b.binary(Binary::UMin, in_first, in_second);
        let is_near = self.b.compare_with(Compare::ULe, nearest, reach);
        let (is_far, active) = (self.b.not(is_near), self.b.mask_or_all(mask, word.lanes));
        let is_far = self.b.binary(Binary::And, is_far, active);
        let (any_far, any_on) = (self.b.any(&[is_far]), self.b.any(&[active]));
        let is_idle = self.b.not(any_on);
        let mut fails = self.b.binary(Binary::Or, any_far, is_idle);
        let windows = starts.map(|start| {
            let index = self.b.binary(Binary::Add, shared, start);
            self.b.index(base, index, scale.into())
        });
        // An active lane proves only its own page readable. Scratch memory has margins.
        for start in windows.into_iter().filter(|_| space != Space::Local) {
            let low = self.low_bits(start);
            let in_page = self.b.with(Binary::And, low, PAGE - 1);
            let within = self.b.compare_with(Compare::ULe, in_page, PAGE - window);
            let straddles = self.b.not(within);
            fails = self.b.binary(Binary::Or, fails, straddles);
        }
        self.if_else(fails, |this, fails| {
            if fails {
                let shared = this.b.splat(shared, word.lanes);
                let index = this.b.binary(Binary::Add, shared, spread);
                return vec![this.gather_words(bytes, Addresses { base, index, scale }, mask)];
            }
            let registers = windows.map(|start| this.b.load(space, word, start));
            let [low, high] = [in_first, in_second].map(|steps| this.b.with(Binary::Mul, steps, scale.into()));
            let (is_low, high) =
                (this.b.compare_with(Compare::ULe, in_first, reach), this.b.with(Binary::Add, high, window));
            let offsets = this.b.select(is_low, low, high);
            vec![this.pick_words(registers, offsets, bytes, alignment)]
        })[0]
    }

    /// The first and the last active lane of a vector, or any two if none is on.
    fn ends(&mut self, vector: Value, mask: Option<Value>) -> [Value; 2] {
        let (top, mask) = (i64::from(self.b.ty(vector).lanes) - 1, self.b.mask_or_all(mask, self.b.ty(vector).lanes));
        let bits = self.b.mask_bits(mask);
        let (high, low) = (self.b.with(Binary::Or, bits, 1 << top), self.b.with(Binary::Or, bits, 1));
        let (first, above) = (self.b.unary(Unary::TrailingZeros, high), self.b.unary(Unary::LeadingZeros, low));
        [first, self.b.with(Binary::Xor, above, 63)].map(|lane| self.b.lane(vector, lane))
    }

    /// For each lane, a word that starts with the `bytes` at an offset into two registers.
    fn pick_words(&mut self, [low, high]: [Value; 2], offsets: Value, bytes: u64, alignment: u64) -> Value {
        let (word, numbers) = (self.b.ty(offsets), self.b.with(Binary::LShr, offsets, 2));
        let own = self.b.push(Op::PermuteTwo, word, &[low, high, numbers]);
        if alignment >= 4 {
            return own;
        }
        // The count of a shift wraps at the width.
        let lead = self.b.with(Binary::Mul, offsets, 8);
        let own = self.b.binary(Binary::LShr, own, lead);
        if bytes <= alignment {
            return own;
        }
        let numbers = self.b.with(Binary::Add, numbers, 1);
        let next = self.b.push(Op::PermuteTwo, word, &[low, high, numbers]);
        let (next, room) = (self.b.with(Binary::Shl, next, 1), self.b.not(lead));
        let next = self.b.binary(Binary::Shl, next, room);
        self.b.binary(Binary::Or, own, next)
    }
}
