//! Operations that combine a vector's lanes: those of a sub-group, and atomics that all go to one address.

use clforge_ir::shuffles::shuffle;
use clforge_ir::{Atomic, Binary, Op, Range, SubGroup, Type, Value};

use super::{Parts, Widener};

impl Widener<'_, '_, '_> {
    /// A sub-group is exactly one vector.
    pub(super) fn across_sub_group(&mut self, value: Value, operation: SubGroup) -> Parts {
        let (inst, shape) = (&self.code.f[value], self.shape(value));
        let parts = 0..self.tile.parts();
        let one = |part: usize| {
            let args: Parts = inst.args.iter().map(|&arg| self.vector(arg, part)).collect();
            let result = match operation {
                SubGroup::Barrier => return self.b.undefined(Type::VOID),
                SubGroup::Ballot => {
                    let active = self.mask_or_all(self.mask_of(part));
                    let voting = self.b.binary(Binary::And, active, args[0]);
                    let bits = self.mask_bits(voting);
                    return self.b.resize(bits, inst.ty, false);
                }
                SubGroup::Shuffle if shape.stride.is_some() => {
                    let lane = self.first(inst.args[1], part);
                    let lane = self.b.with(Binary::And, lane, i64::from(self.tile.lanes) - 1);
                    return self.lane(args[0], lane);
                }
                SubGroup::Shuffle => self.b.push(Op::Permute, self.b.ty(args[0]), &args),
                SubGroup::Reduce(operation, lanes) => self.reduce(operation, [args[0], args[1]], part, lanes.into()),
                SubGroup::InclusiveScan(operation) => self.scan(operation, [args[0], args[1]], part),
                SubGroup::ExclusiveScan(operation) => self.exclusive_scan(operation, [args[0], args[1]], part),
            };
            if shape.stride.is_some() { self.first_lane(result) } else { result }
        };
        parts.map(one).collect()
    }

    /// The values of the active lanes, and the identity in the others.
    fn active_or(&mut self, [values, identity]: [Value; 2], part: usize) -> Value {
        self.mask_of(part).map_or(values, |mask| self.b.select(mask, values, identity))
    }

    /// In every lane, its cluster's values combined.
    fn reduce(&mut self, operation: Binary, inputs: [Value; 2], part: usize, cluster: usize) -> Value {
        let lanes = usize::from(self.tile.lanes);
        (0..cluster.clamp(1, lanes).ilog2()).fold(self.active_or(inputs, part), |sum, level| {
            let partner = shuffle(self.b, [sum; 2], (0..lanes).map(|lane| lane ^ (1 << level)));
            self.b.binary(operation, sum, partner)
        })
    }

    fn shift_up(&mut self, values: Value, identity: Value, distance: usize) -> Value {
        let lanes = usize::from(self.tile.lanes);
        shuffle(self.b, [identity, values], (0..lanes).map(|lane| lanes + lane - distance))
    }

    fn scan(&mut self, operation: Binary, inputs: [Value; 2], part: usize) -> Value {
        (0..self.tile.lanes.ilog2()).fold(self.active_or(inputs, part), |sum, level| {
            let before = self.shift_up(sum, inputs[1], 1 << level);
            self.b.binary(operation, before, sum)
        })
    }

    fn exclusive_scan(&mut self, operation: Binary, inputs: [Value; 2], part: usize) -> Value {
        let inclusive = self.scan(operation, inputs, part);
        self.shift_up(inclusive, inputs[1], 1)
    }

    /// One atomic for each vector, if its lanes share the address and the order of their updates cannot show.
    pub(super) fn combined_atomic(&mut self, value: Value) -> Option<Parts> {
        let inst = &self.code.f[value];
        let (combining, identity) = combination(&inst.op, inst.ty)
            .filter(|_| self.tile.lanes > 1 && self.shape(inst.args[0]).stride == Some(0))?;
        let Op::Atomic(Atomic::Update(operation), _) = inst.op else { return None };
        let parts = 0..self.tile.parts();
        let one = |part: usize| {
            let inputs = [self.vector(inst.args[1], part), self.b.int(self.wide(inst.ty), identity)];
            let (address, total) = (self.first(inst.args[0], part), self.reduce(combining, inputs, part, usize::MAX));
            let (total, mask) = (self.first_lane(total), self.mask_or_all(self.mask_of(part)));
            let any = self.any(&[mask]);
            let old = self.b.if_else(any, |b, any| {
                vec![if any { b.push(inst.op.clone(), inst.ty, &[address, total]) } else { b.undefined(inst.ty) }]
            });
            let (old, before) = (self.splat(old[0]), self.exclusive_scan(combining, inputs, part));
            self.b.binary(operation, old, before)
        };
        Some(parts.map(one).collect())
    }
}

/// How the operands of several integer updates combine into one, and the operand that changes nothing.
pub fn combination(op: &Op, ty: Type) -> Option<(Binary, i64)> {
    let Op::Atomic(Atomic::Update(operation), _) = *op else { return None };
    Some(match operation {
        Binary::Add | Binary::Sub => (Binary::Add, 0),
        Binary::Or | Binary::Xor | Binary::UMax => (operation, 0),
        Binary::And | Binary::UMin => (operation, -1),
        Binary::SMin => (operation, Range::full(ty).high),
        Binary::SMax => (operation, Range::full(ty).low),
        _ => return None,
    })
}
