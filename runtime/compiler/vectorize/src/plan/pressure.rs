//! Counts the vector registers that a tile needs.
//!
//! The instructions are numbered in the order of the blocks. A value is live from its own number to its last use, or to
//! the end of a loop that uses it and does not define it.

use std::ops::Range;

use clforge_ir::{Block, Table, Target, Type, Value};

use crate::analysis::{Analysed, Shape, SharedRegisters};

/// The registers that are kept free for what one instruction needs on the way.
const TEMPORARIES: f64 = 2.0;

/// For each block, the most vector registers that are live at once.
pub fn pressures(region: &Analysed<'_>, sharing: &SharedRegisters, target: &Target) -> Table<Block, f64> {
    let (code, f, tile) = (region.code, &region.code.f, region.divergence.tile);
    let shape = |value: Value| region.divergence.shape(value);
    let (mut spans, mut lives, mut next) = (f.per_block(0..0), f.per_value(0..0), 0);
    for &block in &code.cfg.order {
        f[block].params.iter().for_each(|&param| lives[param] = next..next);
        f[block].insts.iter().zip(next + 1..).for_each(|(&inst, at)| lives[inst] = at..at);
        spans[block] = next..next + f[block].insts.len() + 2;
        next = spans[block].end;
    }
    let defining = f.defining_blocks();
    let end_of_loop = |id: usize| spans[*code.loops.all[id].blocks.last().expect("a loop has a header")].end;
    let mut in_vector = f.per_value(false);
    for &block in &code.cfg.order {
        let by_insts = f[block].insts.iter().flat_map(|&inst| f[inst].args.iter().map(move |&arg| (arg, Some(inst))));
        let uses = by_insts.chain(f[block].terminator.uses().map(|value| (value, None)));
        for (value, user) in uses.filter(|&(value, _)| !f[value].op.is_unplaced()) {
            let outermost = code.loops.around(block).take_while(|&id| !code.loops.contains(id, defining[value])).last();
            let at = outermost.map_or(user.map_or(spans[block].end - 1, |user| lives[user].start), end_of_loop);
            lives[value].end = lives[value].end.max(at);
            let computes = |user: Value| shape(user).stride.is_none() && f[user].op.is_pure();
            in_vector[value] |= shape(value).stride.is_none() || user.is_some_and(computes);
        }
    }
    let mut changes = vec![0.0; next + 1];
    for value in f.value_ids().filter(|&value| in_vector[value] && !matches!(f[value].ty, Type::BOOL | Type::PTR)) {
        let each =
            if shape(value).stride == Some(0) { 1 } else { target.registers_for(f[value].ty.with_lanes(tile.lanes)) };
        let registers = f64::from(each * u32::from(Shape::mix([shape(value)]).copies(tile) / sharing.of(value)));
        changes[lives[value].start] += registers;
        changes[lives[value].end] -= registers;
    }
    let live: Vec<f64> =
        changes.iter().scan(TEMPORARIES, |sum, change| Some(std::mem::replace(sum, *sum + change))).collect();
    spans.values().map(|span: &Range<usize>| live[span.clone()].iter().copied().fold(0.0, f64::max)).collect()
}
