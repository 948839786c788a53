//! Replaces the operations that LLVM lacks, would make slow, would let trap, or leaves partly undefined.

mod floats;
mod integers;
mod x86;

use clforge_ir::Binary::{SMax, SMin, UMax, UMin};
use clforge_ir::{Access, Atomic, Binary, Builder, Cast, Compare, Function, Inst, Op, Space, Unary, Value, rewrite};
pub use floats::hide_constants;
use x86::{POSITIVE_FROM_ONE_TO_TWO, avx512, look_up, permute, permute_two};

use crate::isa::Isa;

pub fn legalize(f: &mut Function, isa: Isa) {
    let (old, target, mut spare) = (&*f, isa.target(), None);
    // An update that orders other accesses comes with a fence.
    let is_relaxed = !old.contains(|op| matches!(op, Op::Fence(_)));
    let is_indexed = |address: Value| matches!(old[old.split_offset(address).0].op, Op::Index(_));
    *f = rewrite(old, |copier, b, value| {
        let inst = &old[value];
        if inst.op.is_unplaced() {
            return None;
        }
        let (ty, args) = (inst.ty, copier.args(b, value));
        if let Some(result) = floats::on_halves(b, &inst.op, ty, &args) {
            return Some(result);
        }
        match (&inst.op, &args[..]) {
            (&Op::Binary(operation), &[x, y]) if operation.divides() => integers::divide(b, isa, operation, x, y),
            (&Op::Binary(operation @ (Binary::Shl | Binary::LShr | Binary::AShr)), &[x, count]) => {
                Some(integers::shift(b, operation, x, count))
            }
            (&Op::Binary(operation @ (Binary::FMin | Binary::FMax)), &[x, y]) => {
                Some(floats::extreme(b, operation, x, y))
            }
            (&Op::Cast(kind @ (Cast::FloatToSigned | Cast::FloatToUnsigned)), &[x]) => {
                Some(floats::to_integer(b, isa, kind, x, ty))
            }
            (Op::Unary(Unary::Canonical), &[x]) => Some(floats::canonical(b, x)),
            (Op::Binary(Binary::Scale), _) => Some(avx512(b, "mask.scalef", &args, None)),
            (Op::Unary(Unary::ReciprocalEstimate), _) => Some(avx512(b, "rcp14", &args, None)),
            (Op::Unary(Unary::RsqrtEstimate), _) => Some(avx512(b, "rsqrt14", &args, None)),
            (Op::Unary(Unary::Exponent), _) => Some(avx512(b, "mask.getexp", &args, None)),
            (Op::Unary(Unary::Mantissa), _) => Some(avx512(b, "mask.getmant", &args, Some(POSITIVE_FROM_ONE_TO_TWO))),
            (Op::Lookup(table), &[index]) => Some(look_up(b, target, table, ty, index)),
            (Op::Permute, &[vector, lanes]) => {
                let place = *spare.get_or_insert_with(|| b.alloca(Space::Private, 8 * u64::from(ty.lanes), 64));
                Some(permute(b, target, vector, lanes, place))
            }
            (Op::PermuteTwo, &[low, high, lanes]) => Some(permute_two(b, [low, high], lanes)),
            // One thread runs the whole work-group.
            (&Op::Atomic(operation, space @ (Space::Local | Space::Private)), &[address, operand, ..]) => {
                let old = b.load(space, ty, address);
                let new = match operation {
                    Atomic::Update(operation @ (Binary::FMin | Binary::FMax)) => {
                        floats::extreme(b, operation, old, operand)
                    }
                    Atomic::Update(operation) => b.binary(operation, old, operand),
                    Atomic::Exchange => operand,
                    Atomic::CompareExchange => {
                        let expected = b.compare(Compare::Eq, old, operand);
                        b.select(expected, args[2], old)
                    }
                };
                b.store(space, address, new);
                Some(old)
            }
            // An exchange that fails is only a load. This one takes no lock, and leaves the cache line shared.
            (&Op::Atomic(Atomic::CompareExchange, space), &[_, expected, _]) if target.orders_loads => {
                Some(load_first(b, inst, &args, space, |b, seen| b.compare(Compare::Eq, seen, expected)))
            }
            // So is a minimum or a maximum that changes nothing. That is the rule where all work-items update one place.
            (&Op::Atomic(Atomic::Update(operation @ (SMin | SMax | UMin | UMax)), space), &[_, operand])
                if target.orders_loads && is_relaxed && !is_indexed(inst.args[0]) =>
            {
                Some(load_first(b, inst, &args, space, |b, seen| {
                    let new = b.binary(operation, seen, operand);
                    b.compare(Compare::Ne, new, seen)
                }))
            }
            _ => None,
        }
    });
}

/// Runs an atomic only if it `writes`, given the value that a load finds.
fn load_first(
    b: &mut Builder<'_>,
    atomic: &Inst,
    args: &[Value],
    space: Space,
    writes: impl FnOnce(&mut Builder<'_>, Value) -> Value,
) -> Value {
    let seen = b.load(Access { volatile: true, ..space.into() }, atomic.ty, args[0]);
    let writes = writes(b, seen);
    b.if_else(writes, |b, writes| vec![if writes { b.push(atomic.op.clone(), atomic.ty, args) } else { seen }])[0]
}
