//! Operations that combine a vector's lanes: those of a sub-group, and atomics that all go to one address.

use clforge_ir::shuffles::shuffle;
use clforge_ir::{Atomic, Binary, Op, SubGroup, Type, Value};

use super::values::{Parts, TileValues};

/// A sub-group is exactly one vector.
pub fn across_sub_group(t: &mut TileValues, value: Value, operation: SubGroup) -> Parts {
    let (inst, shape) = (&t.code.f[value], t.shape(value));
    let parts = 0..t.tile.parts();
    let one = |part: usize| {
        let args: Parts = inst.args.iter().map(|&arg| t.vector(arg, part)).collect();
        let result = match operation {
            SubGroup::Barrier => return t.b.undefined(Type::VOID),
            SubGroup::Ballot => {
                let active = t.active(part);
                let voting = t.b.binary(Binary::And, active, args[0]);
                let bits = t.b.mask_bits(voting);
                return t.b.resize(bits, inst.ty, false);
            }
            SubGroup::Shuffle if shape.stride.is_some() => {
                let lane = t.first(inst.args[1], part);
                let lane = t.b.with(Binary::And, lane, i64::from(t.tile.lanes) - 1);
                return t.b.lane(args[0], lane);
            }
            SubGroup::Shuffle => t.b.push(Op::Permute, t.b.ty(args[0]), &args),
            SubGroup::Reduce(operation, lanes) => reduce(t, operation, [args[0], args[1]], part, lanes.into()),
            SubGroup::InclusiveScan(operation) => scan(t, operation, [args[0], args[1]], part),
            SubGroup::ExclusiveScan(operation) => exclusive_scan(t, operation, [args[0], args[1]], part),
        };
        if shape.stride.is_some() { t.b.first_lane(result) } else { result }
    };
    parts.map(one).collect()
}

/// The values of the active lanes, and the identity in the others.
fn active_or(t: &mut TileValues, [values, identity]: [Value; 2], part: usize) -> Value {
    t.mask_of(part).map_or(values, |mask| t.b.select(mask, values, identity))
}

/// In every lane, its cluster's values combined.
fn reduce(t: &mut TileValues, operation: Binary, inputs: [Value; 2], part: usize, cluster: usize) -> Value {
    let values = active_or(t, inputs, part);
    t.b.reduce(operation, values, cluster)
}

fn shift_up(t: &mut TileValues, values: Value, identity: Value, distance: usize) -> Value {
    let lanes = usize::from(t.tile.lanes);
    shuffle(t.b, [identity, values], (0..lanes).map(|lane| lanes + lane - distance))
}

fn scan(t: &mut TileValues, operation: Binary, inputs: [Value; 2], part: usize) -> Value {
    (0..t.tile.lanes.ilog2()).fold(active_or(t, inputs, part), |sum, level| {
        let before = shift_up(t, sum, inputs[1], 1 << level);
        t.b.binary(operation, before, sum)
    })
}

fn exclusive_scan(t: &mut TileValues, operation: Binary, inputs: [Value; 2], part: usize) -> Value {
    let inclusive = scan(t, operation, inputs, part);
    shift_up(t, inclusive, inputs[1], 1)
}

/// One atomic for each vector, if its lanes share the address and the order of their updates cannot show.
pub fn combined_atomic(t: &mut TileValues, value: Value) -> Option<Parts> {
    let inst = &t.code.f[value];
    let (combining, identity) =
        inst.op.combination(inst.ty).filter(|_| t.tile.lanes > 1 && t.shape(inst.args[0]).stride == Some(0))?;
    let Op::Atomic(Atomic::Update(operation), _) = inst.op else { return None };
    let parts = 0..t.tile.parts();
    let one = |part: usize| {
        let inputs = [t.vector(inst.args[1], part), t.b.int(t.wide(inst.ty), identity)];
        let (address, total) = (t.first(inst.args[0], part), reduce(t, combining, inputs, part, usize::MAX));
        let (total, mask) = (t.b.first_lane(total), t.active(part));
        let any = t.b.any(&[mask]);
        let old = t.b.if_else(any, |b, any| {
            vec![if any { b.push(inst.op.clone(), inst.ty, &[address, total]) } else { b.undefined(inst.ty) }]
        });
        let (old, before) = (t.b.splat(old[0], t.tile.lanes), exclusive_scan(t, combining, inputs, part));
        t.b.binary(operation, old, before)
    };
    Some(parts.map(one).collect())
}
