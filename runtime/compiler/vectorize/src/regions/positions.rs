//! Ties a kernel to a walk through its work-group, by writing its local and global ids in terms of the walk's positions.

use clforge_abi::{Facts, MAX_WORK_GROUP_SIZE, Walk};
use clforge_ir::{Binary, Builder, Compare, Function, Id, Linear, Op, Rewriter, Type, Value, rewrite};

use super::specialize::{Grouping, bounded_id, id_within};

/// Ties it to the walk along dimension 0, whose positions are the local ids.
pub fn place_ids(f: &Function, facts: &Facts, grouping: Grouping) -> Function {
    let (alignment, facts) = (facts.group_alignment() as i64, &of_groups(facts, grouping));
    rewrite(f, |copier, b, value| match f[value].op {
        Op::Id(Id::Local(d)) => Some(position(b, d, d, facts)),
        Op::Id(Id::Global(d)) => {
            let [group, size, offset] =
                [Id::Group(d), Id::EnqueuedLocalSize(d), Id::GlobalOffset(d)].map(|id| bounded_id(b, id, facts));
            let mut start = b.binary(Binary::Mul, group, size);
            if facts.small && facts.local_size.is_none() {
                // These change nothing, but show the start's bounds and alignment.
                let limit = (f[value].range.high as u64 + 1).next_power_of_two() as i64;
                start = b.with(Binary::And, start, (limit - 1) & if d == 0 { -alignment } else { -1 });
            }
            let start = b.binary(Binary::Add, start, offset);
            let local = position(b, d, d, facts);
            Some(b.binary(Binary::Add, start, local))
        }
        // Both `x < y` and `y <= x` ask whether `x` has reached `y`.
        Op::Compare(comparison @ (Compare::SLt | Compare::ULt | Compare::SLe | Compare::ULe)) => {
            let (mut args, x) = (copier.args(b, value), usize::from(matches!(comparison, Compare::SLe | Compare::ULe)));
            args[x] = without_positions(b, args[x], args[1 - x])?;
            Some(b.compare(comparison, args[0], args[1]))
        }
        _ => None,
    })
}

/// `x` without its positions, if those cannot decide whether it has reached `bound`.
///
/// `16 * group + position < n / 16 * 16` holds for a whole group of 16 or for none of it. With `16 * group` in place of the
/// sum, the test is seen to be uniform, and so are the barriers under it.
fn without_positions(b: &mut Builder<'_>, x: Value, bound: Value) -> Option<Value> {
    let ty = Some(b.ty(x)).filter(|ty| ty.is_integer() && ty.bits() >= 32 && !ty.is_vector())?;
    let (sum, bound) = (Linear::of(b.f, x, ty), Linear::of(b.f, bound, ty));
    let (positions, others): (Vec<_>, Vec<_>) =
        sum.terms.iter().partition(|&&(term, _)| matches!(b.f[term].op, Op::Id(Id::Position(_))));
    // All else is a multiple of this power of two, so what stays below it only fills low bits.
    let step = 1
        << others
            .iter()
            .chain(&bound.terms)
            .fold(bound.constant | 1 << 30, |bits, term| bits | term.1)
            .trailing_zeros();
    let add = |most: i64, &(position, factor): &(Value, i64)| {
        Some(most + b.f[position].range.high * Some(factor).filter(|factor| (0..step).contains(factor))?)
    };
    let is_within = !positions.is_empty() && positions.iter().try_fold(sum.constant & (step - 1), add)? < step;
    is_within.then(|| add_up(b, ty, sum.constant & -step, others))
}

fn add_up(b: &mut Builder<'_>, ty: Type, constant: i64, terms: Vec<(Value, i64)>) -> Value {
    let constant = b.int(ty, constant);
    terms.into_iter().fold(constant, |all, (term, factor)| {
        let term = b.resize(term, ty, true);
        let product = b.with(Binary::Mul, term, factor);
        b.binary(Binary::Add, all, product)
    })
}

/// Takes what [`place_ids`] gave, or a region of it, to another walk.
pub fn change_walk(f: &Function, walk: Walk, facts: &Facts, grouping: Grouping) -> Function {
    let facts = &of_groups(facts, grouping);
    rewrite(f, |copier, b, value| match (&f[value].op, walk) {
        (&Op::Id(Id::Position(d)), Walk::Along(_)) => {
            let axis = walk.dimensions().iter().position(|&dimension| dimension == usize::from(d));
            Some(position(b, axis.expect("a walk has all three dimensions") as u8, d, facts))
        }
        (&Op::Id(Id::Position(d)), Walk::Linear) => {
            let mut rest = linear_id(b, facts);
            for lower in 0..d {
                let size = bounded_id(b, Id::LocalSize(lower), facts);
                rest = b.binary(Binary::UDiv, rest, size);
            }
            let size = bounded_id(b, Id::LocalSize(d), facts);
            Some(b.binary(Binary::URem, rest, size))
        }
        (Op::Binary(Binary::Add), Walk::Linear) => with_linear_id(copier, b, value, facts),
        _ => None,
    })
}

/// The facts as they hold for the groups that are run.
fn of_groups(facts: &Facts, grouping: Grouping) -> Facts {
    Facts { local_size: facts.local_size.filter(|_| grouping == Grouping::AsEnqueued), ..facts.clone() }
}

/// The position along an axis, with the bounds of the local id in dimension `d`.
fn position(b: &mut Builder<'_>, axis: u8, d: u8, facts: &Facts) -> Value {
    let bound = bounded_id(b, Id::Local(d), facts);
    id_within(b, Id::Position(axis), 0, b.f[bound].range.high as u64)
}

fn linear_id(b: &mut Builder<'_>, facts: &Facts) -> Value {
    let items = facts.local_size.map_or(MAX_WORK_GROUP_SIZE, |size| size.iter().product());
    id_within(b, Id::Position(0), 0, items - 1)
}

/// A sum in which the kernel works out the local linear id for itself, as in `y * 8 + x`, with that id in its place.
fn with_linear_id(copier: &mut Rewriter<'_>, b: &mut Builder<'_>, value: Value, facts: &Facts) -> Option<Value> {
    let (f, size) = (copier.old, facts.local_size?);
    let mut sum = Linear::of(f, value, f[value].ty);
    let (mut factor, mut below) = (None, 1);
    for d in (0..3).filter(|&d| size[usize::from(d)] > 1) {
        let &(id, _) = sum.terms.iter().find(|&&(term, _)| f[term].op == Op::Id(Id::Position(d)))?;
        let own = sum.remove(id)?;
        (factor.get_or_insert(own).wrapping_mul(below) == own).then_some(())?;
        below *= size[usize::from(d)] as i64;
    }
    let mut terms = vec![(linear_id(b, facts), factor?)];
    terms.extend(sum.terms.iter().map(|&(term, factor)| (copier.value(b, term), factor)));
    Some(add_up(b, sum.ty, sum.constant, terms))
}
