//! Runs an instruction that has no vector form for one active lane after another.

use clforge_ir::{Access, Binary, Builder, Cast, Inst, Op, Space, Type, Value};

use super::values::{Parts, TileValues};
use super::vector_memory::Addresses;
use crate::regions::{from_stored, stored_type, to_stored};

const FEW_ATOMICS: usize = 4;
/// An update of private memory is one instruction for each lane.
const FEW_UPDATES: usize = 48;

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
    /// A pointer whose index is spilled, or lies in the kernel's own memory. A narrow one is unsigned.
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
            from_stored(b, stored, ty)
        };
        match *self {
            Self::Spilled { place, ty } => spilled(place, ty),
            Self::Indexed { base, scale, place, ty } => {
                let index = spilled(place, ty);
                let index = if ty.bits() < 32 { b.resize(index, Type::I64, false) } else { index };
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
    let stored = to_stored(b, value);
    // LLVM may pass a vector that fits a scalar register straight to a load of its first lane, and forget to cut it.
    let volatile = ty.is_vector() && u64::from(ty.lanes) * b.ty(stored).bytes() <= 8;
    b.store(Access { volatile, ..Space::Private.into() }, place, stored);
}

/// The parts of the instruction's result, which has this type. `Void` drops it.
pub fn serially(t: &mut TileValues, value: Value, result: Type) -> Parts {
    let (inst, shape) = (&t.code.f[value], t.shape(value));
    let (mut parts, result) = (Parts::new(), Some(result).filter(|&ty| ty != Type::VOID));
    // Only a pure instruction can have parts that repeat, and it does no harm in an idle lane.
    let repeats = t.distinct(shape).count() < t.tile.parts() && inst.op.is_pure();
    let chosen: Vec<usize> = if repeats { t.distinct(shape).collect() } else { (0..t.tile.parts()).collect() };
    // A few atomics are also written out for when every lane is on. Many would take too long to build.
    let is_atomic = |inst: &Value| matches!(t.code.f[*inst].op, Op::Atomic(..));
    let is_private = matches!(inst.op, Op::Atomic(_, Space::Private));
    let few = if is_private { FEW_UPDATES } else { FEW_ATOMICS };
    let is_written_out = is_atomic(&value) && t.code.f.insts().filter(is_atomic).count() <= few;
    for part in chosen {
        let operands: Vec<Operand> =
            inst.args.iter().enumerate().map(|(n, &arg)| operand(t, value, arg, part, 1 + n)).collect();
        let run = |b: &mut Builder<'_>, lane: Value| {
            let args: Vec<Value> = operands.iter().map(|operand| operand.of_lane(b, lane)).collect();
            b.push(inst.op.clone(), inst.ty, &args)
        };
        if t.tile.lanes == 1 {
            let lane = t.b.int(Type::I64, 0);
            parts.push(run(t.b, lane));
            continue;
        }
        let kept = result.map(|ty| (t.memory().temporary(1 + operands.len()), ty));
        let step = |b: &mut Builder<'_>, lane: Value| {
            let done = run(b, lane);
            if let Some((place, ty)) = kept {
                let at = b.index(place, lane, stored_type(ty).bytes() as i64);
                spill(b, at, done);
            }
        };
        let mask = t.b.mask_or_all(t.mask_of(part).filter(|_| !repeats), t.tile.lanes);
        let full = if is_written_out { t.b.all(mask) } else { t.b.boolean(false) };
        t.b.if_else(full, |b, full| {
            if full {
                for lane in 0..b.ty(mask).lanes {
                    let lane = b.int(Type::I64, lane.into());
                    step(b, lane);
                }
            } else {
                b.for_active_lanes(mask, step);
            }
            Vec::new()
        });
        if let Some((place, ty)) = kept {
            let stored = t.b.load(Space::Private, t.wide(stored_type(ty)), place);
            parts.push(from_stored(t.b, stored, ty));
        }
    }
    parts
}

fn operand(t: &mut TileValues, user: Value, value: Value, part: usize, number: usize) -> Operand {
    if let Some(stride) = t.shape(value).stride {
        return Operand::Strided { first: t.first(value, part), stride };
    }
    let (place, ty) = (t.memory().temporary(number), t.code.f[value].ty);
    if ty == Type::PTR {
        let (pointer, offset) = t.code.f.split_offset(value);
        let Addresses { base, index, scale } = t.addresses(pointer, offset, part);
        if let Some(load) = loaded_index(t, user, pointer).filter(|_| t.b.ty(index).element() == Type::I32) {
            let Inst { ty, ref args, .. } = t.code.f[load];
            return Operand::Indexed { base, scale, place: t.first(args[0], part), ty };
        }
        spill(t.b, place, index);
        return Operand::Indexed { base, scale, place, ty: t.b.ty(index).element() };
    }
    let vector = t.vector(value, part);
    spill(t.b, place, vector);
    Operand::Spilled { place, ty }
}

/// The load in `bins[samples[id]]`, if `user` can read each lane's sample again. That is faster than to pass a vector of
/// them through the stack.
fn loaded_index(t: &TileValues, user: Value, pointer: Value) -> Option<Value> {
    let f = &t.code.f;
    let (Op::Index(1 | 2 | 4 | 8), &[root, index]) = (&f[pointer].op, &f[pointer].args[..]) else { return None };
    let load = f.before_casts(index, |kind, _| kind == Cast::ZeroExtend);
    let Op::Load(Access { space: Space::Global | Space::Constant, volatile: false, .. }) = f[load].op else {
        return None;
    };
    let is_contiguous = t.shape(f[load].args[0]).stride == Some(f[load].ty.bytes() as i64);
    // Nothing between the two may change it, and the lanes that the user runs for have all read it.
    let insts = &f.blocks().find(|block| block.insts.contains(&user))?.insts;
    let mut between = insts[insts.iter().position(|&inst| inst == load)?..].iter().take_while(|&&inst| inst != user);
    let is_own = |&inst: &Value| matches!(f[inst].op, Op::Atomic(_, Space::Local | Space::Private));
    let is_kept = between.all(|inst| !f[*inst].op.has_effect() || is_own(inst));
    (is_contiguous && is_kept && is_own(&user) && t.shape(root).stride == Some(0)).then_some(load)
}
