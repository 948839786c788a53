//! Looks up a small table with permutations of registers, in place of a gather.

use clforge_ir::shuffles::{concatenate, slice};
use clforge_ir::{Binary, Compare, Op, Space, Type, Value};

use super::{Addresses, PAGE, VectorMemory};

impl VectorMemory<'_, '_> {
    /// An element of a table whose contents are known, if it is small.
    pub fn look_up_constant(&mut self, ty: Type, Addresses { base, index, scale }: Addresses) -> Option<Value> {
        let (table, offset) = self.b.f.split_offset(base);
        let Op::Data(bytes) = self.b.f[table].op.clone() else { return None };
        self.suits(ty, bytes.len().max(1) as u64, scale, offset).then_some(())?;
        let byte = |n: usize| u64::from(bytes.get(n).copied().unwrap_or(0));
        let words = (0..bytes.len().div_ceil(4).next_power_of_two())
            .map(|word| (0..4).map(|n| byte(4 * word + n) << (8 * n)).sum());
        let [word, lead] = self.word_and_lead(index, scale, offset);
        let words = self.b.push(Op::Lookup(words.collect()), self.b.ty(word), &[word]);
        Some(self.cut_out(ty, words, lead))
    }

    /// An element of a table in memory, if that is small. Each active lane's lies within the `bytes` from `table` on, at
    /// `offset + index * scale`.
    pub fn look_up(&mut self, space: Space, ty: Type, table: Table, mask: Option<Value>) -> Option<Value> {
        let (Table { start, bytes, offset, index, scale }, native) = (table, self.target.lanes());
        (self.suits(ty, bytes, scale, offset) && self.lanes >= native).then_some(())?;
        let register = i64::from(self.target.vector_bits / 8);
        let registers = bytes.div_ceil(register as u64) as i64;
        // An active lane proves only its own page readable. Scratch memory has margins.
        let is_readable = if space == Space::Local {
            self.b.boolean(true)
        } else {
            let (low, active) = (self.low_bits(start), self.b.mask_or_all(mask, self.lanes));
            let (in_page, any_on) = (self.b.with(Binary::And, low, PAGE - 1), self.b.any(&[active]));
            let within = self.b.compare_with(Compare::ULe, in_page, PAGE - registers * register);
            self.b.binary(Binary::And, within, any_on)
        };
        let found = self.if_else(is_readable, |this, is_readable| {
            if !is_readable {
                let base = this.b.offset(start, offset);
                return vec![this.gather(ty, Addresses { base, index, scale }, mask)];
            }
            let load = |n: i64| {
                let address = this.b.offset(start, n * register);
                this.b.load(space, Type::I32.with_lanes(native), address)
            };
            let registers: Vec<Value> = (0..registers).map(load).collect();
            let ([word, lead], lanes) = (this.word_and_lead(index, scale, offset), usize::from(this.lanes));
            let pick = |first: usize| {
                let numbers = slice(this.b, word, first..first + usize::from(native));
                this.pick_among(&registers, numbers)
            };
            let words: Vec<Value> = (0..lanes).step_by(native.into()).map(pick).collect();
            let words = concatenate(this.b, &words);
            vec![this.cut_out(ty, words, lead)]
        });
        Some(found[0])
    }

    fn suits(&self, ty: Type, bytes: u64, scale: u8, offset: i64) -> bool {
        let is_aligned = (i64::from(scale) | offset) & (ty.bytes() as i64 - 1) == 0;
        bytes <= self.target.table_bytes(4) && ty.bytes() <= 4 && is_aligned
    }

    /// The number of the word that holds each element, and the bytes before it in that word.
    fn word_and_lead(&mut self, index: Value, scale: u8, offset: i64) -> [Value; 2] {
        let index = self.b.resize(index, Type::I32.with_lanes(self.b.ty(index).lanes), true);
        if scale >= 4 && offset % 4 == 0 {
            let word = self.b.with(Binary::Mul, index, (scale / 4).into());
            return [self.b.with(Binary::Add, word, offset / 4), self.b.int(self.b.ty(index), 0)];
        }
        let at = self.b.with(Binary::Mul, index, scale.into());
        let at = self.b.with(Binary::Add, at, offset);
        [self.b.with(Binary::LShr, at, 2), self.b.with(Binary::And, at, 3)]
    }

    /// The words of these numbers, counted through all the registers.
    fn pick_among(&mut self, registers: &[Value], numbers: Value) -> Value {
        let ty = self.b.ty(numbers);
        if registers.len() <= 2 {
            return self.b.push(Op::PermuteTwo, ty, &[registers[0], registers[registers.len() - 1], numbers]);
        }
        let (low, high) = registers.split_at(registers.len().next_power_of_two() / 2);
        let upper = self.b.with(Binary::And, numbers, (low.len() * usize::from(ty.lanes)) as i64);
        let (is_upper, [low, high]) =
            (self.b.compare_with(Compare::Ne, upper, 0), [low, high].map(|half| self.pick_among(half, numbers)));
        self.b.select(is_upper, high, low)
    }
}

/// See [`VectorMemory::look_up`].
#[derive(Clone, Copy)]
pub struct Table {
    pub start: Value,
    pub bytes: u64,
    pub offset: i64,
    pub index: Value,
    pub scale: u8,
}
