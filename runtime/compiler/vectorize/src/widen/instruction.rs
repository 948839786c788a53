//! Widens one instruction, or hands it to the file for its kind.

use clforge_abi::Walk;
use clforge_ir::{Binary, Block, Compare, Map, Op, Set, Type, Value};

use super::values::{Parts, TileValues};
use super::{calls, context, cross_lane, guards, memory, serial};
use crate::analysis::Analysed;

pub struct Instructions<'r> {
    region: &'r Analysed<'r>,
    /// Where a tile goes that fails a guard.
    retry: Block,
    /// What each call returned.
    results: Map<Value, Vec<Parts>>,
    used: Set<Value>,
}

impl<'r> Instructions<'r> {
    pub fn new(region: &'r Analysed<'r>, retry: Block) -> Self {
        Self { region, retry, results: Map::default(), used: region.code.f.uses().map(|(_, value)| value).collect() }
    }

    pub fn emit(&mut self, t: &mut TileValues, value: Value) {
        let (inst, shape) = (&t.code.f[value], t.shape(value));
        let wanted = if self.used.contains(&value) { inst.ty } else { Type::VOID };
        t.b.location = inst.location;
        t.values[value] = match inst.op {
            _ if let Some(&guard) = t.divergence.guards.get(&value) => guards::check_guard(t, value, guard, self.retry),
            Op::Load(_) | Op::Store(_) => {
                return self.region.groups.get(&value).into_iter().flatten().for_each(|group| memory::access(t, group));
            }
            Op::Barrier => {
                return assert_eq!(t.tile.walk, Walk::WholeGroup, "any other tile's regions end at barriers");
            }
            Op::Restore(slot) => context::restore(t, slot),
            Op::Save(slot) => return context::save(t, slot, inst.args[0]),
            Op::SubGroup(operation) => cross_lane::across_sub_group(t, value, operation),
            Op::Atomic(..) if let Some(parts) = cross_lane::combined_atomic(t, value) => parts,
            Op::Result(n) => self.results[&inst.args[0]][n as usize].clone(),
            Op::Call(ref name) => return drop(self.results.insert(value, calls::call(t, name, &inst.args))),
            Op::Atomic(..) | Op::Support { pure: false, .. } => serial::serially(t, value, wanted),
            Op::Support { .. } | Op::Field(_) if shape.stride.is_none() => serial::serially(t, value, wanted),
            Op::Compare(comparison) if let Some(parts) = narrow_compare(t, value, comparison) => parts,
            _ => {
                let registers: Parts = t.registers(value).iter().map(|parts| t.lanewise(value, parts)).collect();
                t.divided(value, &registers)
            }
        };
    }
}

/// Compares 64-bit ids with a uniform bound in 32-bit lanes, by clamping the bound to just past their range.
fn narrow_compare(t: &mut TileValues, value: Value, comparison: Compare) -> Option<Parts> {
    let (f, shape) = (&t.code.f, t.shape(value));
    let moving = usize::from(t.shape(f[value].args[0]).is_flat());
    let (ids, bound) = (f[value].args[moving], f[value].args[1 - moving]);
    let (stride, range) = (t.shape(ids).stride?, f[ids].range);
    let fits = f[ids].ty == Type::I64 && range.is_natural() && range.high < i32::MAX.into();
    if !fits || shape.stride.is_some() || !t.shape(bound).is_flat() {
        return None;
    }
    let parts = t.distinct(shape);
    let one = |part: usize| {
        let mut bound = t.first(bound, part);
        if matches!(comparison, Compare::SLt | Compare::SLe) {
            bound = t.b.with(Binary::SMax, bound, -1);
            bound = t.b.with(Binary::SMin, bound, range.high + 1);
        } else {
            bound = t.b.with(Binary::UMin, bound, range.high + 1);
        }
        let (number, distance) = t.source(t.shape(ids), part);
        let mut args = [t.kept(ids, number), bound].map(|wide| {
            let narrow = t.b.resize(wide, Type::I32, true);
            t.b.splat(narrow, t.tile.lanes)
        });
        let distances = t.b.sequence(t.wide(Type::I32), distance, stride);
        args[0] = t.b.binary(Binary::Add, args[0], distances);
        t.b.compare(comparison, args[moving], args[1 - moving])
    };
    Some(parts.map(one).collect())
}
