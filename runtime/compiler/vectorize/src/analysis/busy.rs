//! Finds how far along a work-group a region has anything to do.
//!
//! In `if (get_local_id(0) < half) ...`, the step of every tree sum, the tiles past `half` need not be visited.

use clforge_ir::{Binary, Block, Compare, Id, Op, Terminator, Value};

use super::context::ContextSlots;
use super::structure::Structured;

/// No work-item from `bound + past` on along an axis has an effect of its own.
pub struct Limit {
    pub axis: usize,
    /// It is known before the region runs.
    pub bound: Value,
    pub signed: bool,
    pub past: i64,
}

/// `None` if no work-item has an effect of its own: then any one of them can stand for all.
pub fn limits(region: &Structured, slots: &ContextSlots) -> Option<Vec<Limit>> {
    let (f, cfg) = (&region.f, &region.cfg);
    let is_own = |&inst: &Value| match f[inst].op {
        Op::Save(slot) => !slots.is_shared(slot),
        ref op => op.has_effect(),
    };
    let busy = cfg.order.iter().copied().filter(|&block| f[block].insts.iter().any(is_own));
    let mut block = busy.reduce(|a, b| cfg.common_dominator(a, b))?;
    let mut limits = Vec::new();
    while block != Block::ENTRY {
        let above = cfg.dominator(block);
        if let Terminator::Branch(condition, edges) = &f[above].terminator
            && cfg.predecessors(block) == [above]
        {
            implied(region, slots, *condition, edges[0].target == block, 4, &mut limits);
        }
        block = above;
    }
    Some(limits)
}

/// Adds the limits that follow from a condition's having this value.
fn implied(
    region: &Structured,
    slots: &ContextSlots,
    condition: Value,
    truth: bool,
    depth: u32,
    limits: &mut Vec<Limit>,
) {
    let f = &region.f;
    let axis_of = |value: Value| if let Id::Position(axis) = f.as_id(value)? { Some(usize::from(axis)) } else { None };
    match (&f[condition].op, &f[condition].args[..]) {
        (&Op::Binary(operation), parts) if depth > 0 && operation == if truth { Binary::And } else { Binary::Or } => {
            parts.iter().for_each(|&part| implied(region, slots, part, truth, depth - 1, limits));
        }
        (&Op::Compare(comparison), &[x, y]) => {
            let (orders, past): (&[_], _) = match (comparison, truth) {
                (Compare::SLt | Compare::ULt, true) => (&[(x, y)], 0),
                (Compare::SLe | Compare::ULe, true) => (&[(x, y)], 1),
                (Compare::SLt | Compare::ULt, false) => (&[(y, x)], 1),
                (Compare::SLe | Compare::ULe, false) => (&[(y, x)], 0),
                (Compare::Eq, true) | (Compare::Ne, false) => (&[(x, y), (y, x)], 1),
                _ => return,
            };
            let signed = matches!(comparison, Compare::SLt | Compare::SLe);
            let known = orders.iter().filter(|&&(_, bound)| is_known_ahead(region, slots, bound, 6));
            limits.extend(known.filter_map(|&(id, bound)| Some(Limit { axis: axis_of(id)?, bound, signed, past })));
        }
        _ => {}
    }
}

/// Whether a value is a short calculation on constants, arguments, the group's ids and what the group has saved.
fn is_known_ahead(region: &Structured, slots: &ContextSlots, value: Value, depth: u32) -> bool {
    let inst = &region.f[value];
    match inst.op {
        Op::Const(_) => true,
        Op::Id(id) => !matches!(id, Id::Position(_) | Id::Lane | Id::PrivateOffset),
        Op::Param => region.f.params().contains(&value),
        Op::Restore(slot) => slots.is_shared(slot),
        Op::Binary(_) | Op::Cast(_) => {
            depth > 0 && inst.args.iter().all(|&arg| is_known_ahead(region, slots, arg, depth - 1))
        }
        _ => false,
    }
}
