//! Unrolls each innermost loop whose iterations can be counted, if the result is small enough.
//!
//! It simply copies iteration after iteration through the folding builder. The attempt stands if the back edge folds away.

use clforge_ir::alias::Origin;
use clforge_ir::{Block, Builder, Cfg, Edge, Function, Loop, Map, Op, Rewriter, Space, Terminator, Value};

use super::form::{add_preheaders, preheader};
use crate::ssa::{demote_uses, mem2reg};

/// How many instructions a loop may grow to.
#[derive(Clone, Copy)]
pub struct UnrollBudget {
    pub usual: usize,
    /// For a loop that indexes a private array, which may then move to registers.
    pub over_private_array: usize,
    /// For a loop with a barrier. Each copy of that would be another region, unless one tile is the whole work-group.
    pub across_barriers: usize,
}

/// Returns whether it unrolled any.
pub fn unroll(f: &mut Function, budget: UnrollBudget) -> bool {
    add_preheaders(f);
    let cfg = f.cfg();
    let loops = f.loops();
    if loops.all.is_empty() {
        return false;
    }
    let origins = f.origins();
    let indexes_private = |f: &Function, inst: Value| {
        matches!(f[inst].op, Op::Index(_))
            && f.constant(f[inst].args[1]).is_none()
            && matches!(origins[inst], Origin::Object(object) if matches!(f[object].op, Op::Alloca { space: Space::Private, size: ..=512, .. }))
    };
    demote_uses(f, |_, home, user| {
        loops.of(home).is_some_and(|id| loops.all[id].is_innermost && loops.of(user) != Some(id))
    });
    let old = f.clone();
    let mut copier = Rewriter::in_place(&old);
    let mut changed = false;
    // Many loops together must not blow up the function either.
    let mut allowance = 4 * budget.over_private_array + budget.across_barriers + old.size();
    for (id, body) in loops.all.iter().enumerate().filter(|(_, body)| body.is_innermost) {
        let mut insts = body.blocks.iter().flat_map(|&block| &old[block].insts);
        let limit = match insts.clone().any(|&inst| old[inst].op == Op::Barrier) {
            true if budget.across_barriers == 0 => continue,
            true => budget.across_barriers,
            false if insts.any(|&inst| indexes_private(&old, inst)) => budget.over_private_array,
            false => budget.usual,
        };
        let before = preheader(&cfg, &loops, id);
        let first_new = f.block_count();
        match copy_iterations(&mut copier, f, &cfg, body, &old[before].terminator.edges()[0], limit.min(allowance)) {
            Some((entry, size)) => {
                f[before].terminator = Terminator::Jump(entry);
                allowance = allowance.saturating_sub(size);
                changed = true;
            }
            None => f.truncate_blocks(first_new),
        }
    }
    mem2reg(f);
    changed
}

/// The way into the unrolled loop, and its size.
fn copy_iterations(
    copier: &mut Rewriter<'_>,
    f: &mut Function,
    cfg: &Cfg,
    body: &Loop,
    entry: &Edge,
    limit: usize,
) -> Option<(Edge, usize)> {
    let start = f.add_block();
    let mut b = Builder::new(f, start);
    let (mut args, mut size) = (entry.args.clone(), 0);
    for iteration in 0.. {
        let (first, counted, mut decided) = (b.block(), b.f.block_count(), false);
        let next = copy_iteration(copier, &mut b, cfg, body, &args, |b, condition| {
            decided |= b.f.constant(condition).is_some();
            None
        });
        size += b.f.blocks().skip(counted).chain([&b.f[first]]).map(|block| block.insts.len()).sum::<usize>();
        match next {
            None => break,
            // One iteration is spared: the second test of `for (i = id; i < n; i += n)` is the one that folds.
            Some(_) if size + iteration > limit || (!decided && iteration > 0) => return None,
            Some(next) => args = next,
        }
    }
    Some((start.into(), size))
}

/// Appends one iteration of a loop, with `args` for its header's parameters. Leaves the builder in a fresh block at the back
/// edge and returns the next iteration's arguments, unless the loop surely ends.
///
/// `exit_test` sees the new condition of each branch out of the loop, and may give the value that it must have.
pub fn copy_iteration(
    copier: &mut Rewriter<'_>,
    b: &mut Builder<'_>,
    cfg: &Cfg,
    body: &Loop,
    args: &[Value],
    mut exit_test: impl FnMut(&mut Builder<'_>, Value) -> Option<bool>,
) -> Option<Vec<Value>> {
    let old = copier.old;
    old[body.header].params.iter().zip(args).for_each(|(&param, &arg)| copier.define(param, arg));
    let mut copies: Map<Block, Option<Block>> = body.blocks.iter().map(|&block| (block, None)).collect();
    let sole_latch = cfg.predecessors(body.header).len() == 2;
    let (mut next, mut back): (Vec<Value>, Option<Block>) = (Vec::new(), None);
    for &block in &body.blocks {
        match copies[&block] {
            Some(copy) => b.switch_to(copy),
            None if block == body.header => {}
            None => continue,
        }
        copier.copy_insts(b, block, &mut |_, _, _| None);
        if let Terminator::Branch(condition, edges) = &old[block].terminator
            && edges.iter().any(|edge| !copies.contains_key(&edge.target))
        {
            let new = copier.value(b, *condition);
            if let Some(truth) = exit_test(b, new) {
                let truth = b.boolean(truth);
                copier.define(*condition, truth);
            }
        }
        copier.copy_terminator(b, block, None, |copier, b, edge| match copies.get_mut(&edge.target) {
            None => copier.enter(b, edge, false, &mut Some(edge.target)),
            Some(_) if edge.target == body.header => {
                let mut args: Vec<Value> = edge.args.iter().map(|&arg| copier.value(b, arg)).collect();
                let target = *back.get_or_insert_with(|| {
                    let target = b.f.add_block();
                    next = if sole_latch { std::mem::take(&mut args) } else { b.params_like(target, &args) };
                    target
                });
                Edge { target, args }
            }
            Some(copy) => copier.enter(b, edge, cfg.predecessors(edge.target).len() == 1, copy),
        });
    }
    b.switch_to(back?);
    Some(next)
}
