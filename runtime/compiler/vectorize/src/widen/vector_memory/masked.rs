//! Loads and stores of a whole vector under a mask, also where the CPU has no instruction for them.
//!
//! LLVM would then test and move each lane in turn, which takes many times as long as what is done here. Without mask
//! registers, a masked store takes many cycles on some CPUs even where there is an instruction for it.

use clforge_ir::shuffles::{shuffle, slice};
use clforge_ir::{Access, Binary, Cast, Compare, Op, Space, Type, Unary, Value};

use super::{PAGE, VectorMemory};

/// The bytes by which a prefetch leads a masked access.
const AHEAD: i64 = 768;

impl VectorMemory<'_, '_> {
    pub fn load_vector(&mut self, access: Access, ty: Type, address: Value, mask: Option<Value>) -> Value {
        self.load_vectors(access, ty, address, &[0], mask)[0]
    }

    /// A vector at each offset. They rise from 0, and stay below [`REACH`](crate::analysis::REACH).
    pub fn load_vectors(
        &mut self,
        access: Access,
        ty: Type,
        mut address: Value,
        offsets: &[i64],
        mask: Option<Value>,
    ) -> Vec<Value> {
        if self.is_idle(mask) {
            return vec![self.b.bits(ty, 0); offsets.len()];
        }
        if let Some(lanes) = self.leading_lanes(mask) {
            let short = self.load_vectors(access, ty.with_lanes(lanes), address, offsets, None);
            return short.into_iter().map(|short| self.padded(short, ty.lanes)).collect();
        }
        let mut mask = self.partial(mask);
        if let Some(mask) = mask.take_if(|_| !self.target.can_mask(ty.bytes())) {
            address = self.readable(ty, address, offsets, mask);
        }
        if mask.is_some() {
            self.prefetch_past(access, ty, address);
        }
        let load = |&offset: &i64| {
            let address = self.b.offset(address, offset);
            match mask {
                Some(mask) => self.b.push(Op::MaskedLoad, ty, &[address, mask]),
                None => self.b.load(access, ty, address),
            }
        };
        offsets.iter().map(load).collect()
    }

    /// Some CPUs learn nothing of a stream from its masked accesses, and would then wait for each line in turn.
    fn prefetch_past(&mut self, access: Access, ty: Type, address: Value) {
        if access.space == Space::Global {
            let ahead = self.b.offset(address, AHEAD);
            self.prefetch(ahead, i64::from(ty.lanes) * ty.bytes() as i64);
        }
    }

    /// Where whole vectors can be read: in place if they lie in one page, which any active lane proves readable, and
    /// otherwise from a copy of the active lanes.
    fn readable(&mut self, ty: Type, address: Value, offsets: &[i64], mask: Value) -> Value {
        let address = self.unless_idle(address, Some(mask));
        let start = self.b.cast(Cast::Bits, address, Type::I64);
        let span = offsets[offsets.len() - 1] + i64::from(ty.lanes) * ty.bytes() as i64;
        let in_page = self.b.with(Binary::And, start, PAGE - 1);
        let within = self.b.compare_with(Compare::ULe, in_page, PAGE - span);
        let straddles = self.b.not(within);
        let straddles = self.b.unary(Unary::Unlikely, straddles);
        self.if_else(straddles, |this, straddles| {
            if !straddles {
                return vec![address];
            }
            let place = this.temporary(1);
            this.copy_lanes(ty.element(), [place, address], offsets, mask);
            vec![place]
        })[0]
    }

    pub fn store_vector(&mut self, access: Access, address: Value, value: Value, mask: Option<Value>) {
        if self.is_idle(mask) {
            return;
        }
        if let Some(lanes) = self.leading_lanes(mask) {
            let short = slice(self.b, value, 0..lanes.into());
            return self.b.store(access, address, short);
        }
        let Some(mask) = self.partial(mask) else { return self.b.store(access, address, value) };
        let (ty, target) = (self.b.ty(value), self.target);
        if target.has_mask_registers {
            self.b.push(Op::MaskedStore, Type::VOID, &[address, value, mask]);
            return;
        }
        if matches!(access.space, Space::Local | Space::Private) {
            let address = self.unless_idle(address, Some(mask));
            return self.blend_into(address, value, mask);
        }
        let full = self.b.all(mask);
        self.if_else(full, |this, full| {
            if full {
                this.b.store(access, address, value);
            } else if target.can_mask(ty.bytes()) {
                this.b.push(Op::MaskedStore, Type::VOID, &[address, value, mask]);
            } else {
                let place = this.temporary(1);
                this.b.store(Space::Private, place, value);
                this.copy_lanes(ty.element(), [address, place], &[0], mask);
            }
            Vec::new()
        });
    }

    /// Stores to a context slot, whose address is good even if no lane is on.
    pub fn store_context(&mut self, address: Value, value: Value, mask: Option<Value>) {
        match self.partial(mask) {
            Some(mask) if !self.target.has_mask_registers => self.blend_into(address, value, mask),
            mask => self.store_vector(Space::Private.into(), address, value, mask),
        }
    }

    /// Stores to a whole vector of scratch memory. That is this thread's alone, and has a margin at each end, so an idle
    /// lane can write back what it finds.
    fn blend_into(&mut self, address: Value, value: Value, mask: Value) {
        let old = self.b.load(Space::Private, self.b.ty(value), address);
        let new = self.b.select(mask, value, old);
        self.b.store(Space::Private, address, new);
    }

    /// The mask, unless all its lanes are known to be on.
    fn partial(&self, mask: Option<Value>) -> Option<Value> {
        mask.filter(|&mask| self.b.f.constant(mask) != Some(1))
    }

    fn is_idle(&self, mask: Option<Value>) -> bool {
        mask.is_some_and(|mask| self.b.f.constant(mask) == Some(0))
    }

    /// The lanes that are on, if they are known to be the first and make a shorter vector, as in the last steps of a tree sum.
    /// A CPU passes a plain store on to the next load, where a masked one must reach the cache first.
    fn leading_lanes(&self, mask: Option<Value>) -> Option<u16> {
        let Op::Lanes(lanes) = &self.b.f[mask?].op else { return None };
        let on = lanes.iter().take_while(|&&lane| lane == 1).count();
        (on.is_power_of_two() && !lanes[on..].contains(&1)).then_some(on as u16)
    }

    /// A short vector or a scalar, followed by zeros.
    fn padded(&mut self, short: Value, lanes: u16) -> Value {
        let ty = self.b.ty(short);
        if !ty.is_vector() {
            let (zeros, first) = (self.b.bits(ty.with_lanes(lanes), 0), self.b.int(Type::I64, 0));
            return self.b.push(Op::Insert, ty.with_lanes(lanes), &[zeros, short, first]);
        }
        let zeros = self.b.bits(ty, 0);
        shuffle(self.b, [short, zeros], (0..lanes).map(|lane| lane.min(ty.lanes).into()))
    }

    fn copy_lanes(&mut self, element: Type, places: [Value; 2], offsets: &[i64], mask: Value) {
        self.b.for_active_lanes(mask, |b, lane| {
            let places = places.map(|start| b.index(start, lane, element.bytes() as i64));
            for &offset in offsets {
                let [to, from] = places.map(|place| b.offset(place, offset));
                let value = b.load(Space::Generic, element, from);
                b.store(Space::Generic, to, value);
            }
        });
    }
}
