//! Runs an instruction that has no vector form for one active lane after another.

use clforge_abi::entry::ALIGNMENT;
use clforge_ir::{Access, Binary, Builder, Compare, Op, Scalar, Space, Type, Unary, Value};

use super::memory::Addresses;
use super::{Parts, Widener};
use crate::access::REACH;
use crate::place::stored_type;

/// Where a lane finds its own value of an argument.
enum Operand {
    Strided {
        first: Value,
        stride: i64,
    },
    Spilled {
        place: Value,
        ty: Type,
    },
    /// A pointer whose index is spilled.
    Indexed {
        base: Value,
        scale: u8,
        place: Value,
        ty: Type,
    },
}

impl Operand {
    fn of_lane(&self, b: &mut Builder<'_>, lane: Value) -> Value {
        let mut spilled = |place: Value, ty: Type| {
            let at = b.index(place, lane, stored_type(ty).bytes() as i64);
            let stored = b.load(Space::Private, stored_type(ty), at);
            if ty == Type::BOOL { b.compare_with(Compare::Ne, stored, 0) } else { stored }
        };
        match *self {
            Self::Spilled { place, ty } => spilled(place, ty),
            Self::Indexed { base, scale, place, ty } => {
                let index = spilled(place, ty);
                b.index(base, index, scale.into())
            }
            Self::Strided { first, stride: 0 } => first,
            Self::Strided { first, stride } if b.ty(first) == Type::PTR => b.index(first, lane, stride),
            Self::Strided { first, stride } => {
                let lane = b.resize(lane, b.ty(first), false);
                let distance = b.with(Binary::Mul, lane, stride);
                b.binary(Binary::Add, first, distance)
            }
        }
    }
}

pub(super) fn spill(b: &mut Builder<'_>, place: Value, value: Value) {
    let ty = b.ty(value);
    let stored = if ty.scalar == Scalar::Bool { b.resize(value, stored_type(ty), true) } else { value };
    // LLVM may pass a vector that fits a scalar register straight to a load of its first lane, and forget to cut it.
    let volatile = ty.is_vector() && u64::from(ty.lanes) * b.ty(stored).bytes() <= 8;
    b.store(Access { volatile, ..Space::Private.into() }, place, stored);
}

impl Widener<'_, '_, '_> {
    /// Stack space for one vector of any type, or for near neighbours. Number 0 is where idle lanes point.
    pub(super) fn temporary(&mut self, number: usize) -> Value {
        while self.around.temporaries.len() <= number {
            self.around.temporaries.push(self.b.alloca(
                Space::Private,
                8 * u64::from(self.tile.lanes) + REACH as u64,
                ALIGNMENT / 2,
            ));
        }
        self.around.temporaries[number]
    }

    pub(super) fn serially(&mut self, value: Value) -> Parts {
        let ty = self.code.f[value].ty;
        self.each_lane(value, &[ty][..usize::from(ty != Type::VOID)]).pop().unwrap_or_default()
    }

    pub(super) fn call(&mut self, call: Value) {
        let f = &self.code.f;
        let Op::Call(name) = &f[call].op else { return };
        let results = self.each_lane(call, &self.around.returns[name].clone());
        self.results.insert(call, results);
    }

    /// The parts of each of the instruction's results.
    fn each_lane(&mut self, value: Value, results: &[Type]) -> Vec<Parts> {
        let (inst, shape) = (&self.code.f[value], self.shape(value));
        let mut parts = vec![Parts::new(); results.len()];
        // Only a pure instruction can have parts that repeat, and it does no harm in an idle lane.
        let repeats = self.distinct(shape).count() < self.tile.parts() && inst.op.is_pure();
        let chosen: Vec<usize> =
            if repeats { self.distinct(shape).collect() } else { (0..self.tile.parts()).collect() };
        for part in chosen {
            let operands: Vec<Operand> =
                inst.args.iter().enumerate().map(|(n, &arg)| self.operand(arg, part, 1 + n)).collect();
            let run = |b: &mut Builder<'_>, lane: Value| -> Vec<Value> {
                let args: Vec<Value> = operands.iter().map(|operand| operand.of_lane(b, lane)).collect();
                let done = b.push(inst.op.clone(), inst.ty, &args);
                (0..)
                    .zip(results)
                    .map(|(n, &ty)| if inst.ty == Type::VOID { b.push(Op::Result(n), ty, &[done]) } else { done })
                    .collect()
            };
            if self.tile.lanes == 1 {
                let lane = self.b.int(Type::I64, 0);
                parts.iter_mut().zip(run(self.b, lane)).for_each(|(parts, result)| parts.push(result));
                continue;
            }
            let used = self.used.contains(&value);
            let places: Vec<Value> = (0..results.len()).map(|n| self.temporary(1 + operands.len() + n)).collect();
            let step = |b: &mut Builder<'_>, lane: Value| {
                for (result, &place) in run(b, lane).into_iter().zip(&places).filter(|_| used) {
                    let at = b.index(place, lane, stored_type(b.ty(result)).bytes() as i64);
                    spill(b, at, result);
                }
            };
            self.over_lanes(self.mask_of(part).filter(|_| !repeats), matches!(inst.op, Op::Atomic(..)), step);
            for ((parts, &place), &ty) in parts.iter_mut().zip(&places).zip(results) {
                let stored = self.b.load(Space::Private, self.wide(stored_type(ty)), place);
                parts.push(if ty == Type::BOOL { self.b.compare_with(Compare::Ne, stored, 0) } else { stored });
            }
        }
        parts
    }

    /// If the step is `short`, it is also written out for when every lane is on.
    pub(super) fn over_lanes(&mut self, mask: Option<Value>, short: bool, step: impl Fn(&mut Builder<'_>, Value)) {
        let (lanes, mask) = (self.tile.lanes, self.mask_or_all(mask));
        let bits = self.mask_bits(mask);
        let full = if short { self.all(mask) } else { self.b.boolean(false) };
        self.b.if_else(full, |b, full| {
            if full {
                for lane in 0..lanes {
                    let lane = b.int(Type::I64, lane.into());
                    step(b, lane);
                }
            } else {
                b.while_loop(
                    &[bits],
                    |b, left| b.compare_with(Compare::Ne, left[0], 0),
                    |b, left| {
                        let lane = b.unary(Unary::TrailingZeros, left[0]);
                        step(b, lane);
                        let below = b.with(Binary::Add, left[0], -1);
                        vec![b.binary(Binary::And, left[0], below)]
                    },
                );
            }
            Vec::new()
        });
    }

    fn operand(&mut self, value: Value, part: usize, number: usize) -> Operand {
        if let Some(stride) = self.shape(value).stride {
            return Operand::Strided { first: self.first(value, part), stride };
        }
        let (place, ty) = (self.temporary(number), self.code.f[value].ty);
        if ty == Type::PTR {
            let (pointer, offset) = self.code.f.split_offset(value);
            let Addresses { base, index, scale } = self.addresses(pointer, offset, part);
            spill(self.b, place, index);
            return Operand::Indexed { base, scale, place, ty: self.b.ty(index).element() };
        }
        let vector = self.vector(value, part);
        spill(self.b, place, vector);
        Operand::Spilled { place, ty }
    }
}
