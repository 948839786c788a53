//! Loads and stores of a whole vector under a mask, also where the CPU has no instruction for them.
//!
//! LLVM would then test and move each lane in turn, which takes many times as long as what is done here.

use super::Widener;
use crate::ir::{Access, Binary, Builder, Cast, Compare, Op, Space, Type, Unary, Value};

/// No system protects memory in smaller pieces.
const PAGE: i64 = 4096;

impl Widener<'_, '_, '_> {
    pub(super) fn load_vector(&mut self, access: Access, ty: Type, address: Value, mask: Option<Value>) -> Value {
        let Some(mask) = self.partial(mask) else { return self.b.load(access, ty, address) };
        if self.around.target.can_mask(ty.element().bytes()) {
            return self.b.push(Op::MaskedLoad, ty, &[address, mask]);
        }
        // One active lane proves its whole page readable.
        let address = self.unless_idle(address, Some(mask));
        let start = self.b.cast(Cast::Bits, address, Type::I64);
        let in_page = self.b.with(Binary::And, start, PAGE - 1);
        let within = self.b.compare_with(Compare::ULe, in_page, PAGE - i64::from(ty.lanes) * ty.bytes() as i64);
        let straddles = self.b.not(within);
        let straddles = self.b.unary(Unary::Seldom, straddles);
        let source = self.either(straddles, |this, straddles| {
            if !straddles {
                return vec![address];
            }
            let place = this.temporary(1);
            this.copy_lanes(ty.element(), place, address, mask);
            vec![place]
        });
        self.b.load(access, ty, source[0])
    }

    pub(super) fn store_vector(&mut self, access: Access, address: Value, value: Value, mask: Option<Value>) {
        let Some(mask) = self.partial(mask) else { return self.b.store(access, address, value) };
        let (ty, target) = (self.b.ty(value), self.around.target);
        if matches!(access.space, Space::Local | Space::Private) && !target.has_avx512() {
            let address = self.unless_idle(address, Some(mask));
            return self.blend_into(address, value, Some(mask));
        }
        if target.can_mask(ty.element().bytes()) {
            self.b.push(Op::MaskedStore, Type::VOID, &[address, value, mask]);
            return;
        }
        let full = self.all(mask);
        self.either(full, |this, full| {
            let place = if full { address } else { this.temporary(1) };
            this.b.store(access, place, value);
            if !full {
                this.copy_lanes(ty.element(), address, place, mask);
            }
            Vec::new()
        });
    }

    /// Stores to a whole vector of scratch memory. That is this thread's alone, and has a margin at each end, so an idle
    /// lane can write back what it finds. AMD's CPUs take many cycles over a masked store before AVX-512.
    pub(super) fn blend_into(&mut self, address: Value, value: Value, mask: Option<Value>) {
        let Some(mask) = self.partial(mask).filter(|_| !self.around.target.has_avx512()) else {
            return self.store_vector(Space::Private.into(), address, value, mask);
        };
        let old = self.b.load(Space::Private, self.b.ty(value), address);
        let new = self.b.select(mask, value, old);
        self.b.store(Space::Private, address, new);
    }

    /// The mask, unless all its lanes are known to be on.
    fn partial(&self, mask: Option<Value>) -> Option<Value> {
        mask.filter(|&mask| self.b.f.constant(mask) != Some(1))
    }

    fn copy_lanes(&mut self, element: Type, to: Value, from: Value, mask: Value) {
        self.over_lanes(Some(mask), false, |b: &mut Builder<'_>, lane: Value| {
            let [to, from] = [to, from].map(|start| b.index(start, lane, element.bytes() as i64));
            let value = b.load(Space::Generic, element, from);
            b.store(Space::Generic, to, value);
        });
    }
}
