//! Ties a kernel to a walk through its work-group, by writing its local and global ids in terms of the walk's positions.

use clforge_abi::{Facts, MAX_WORK_GROUP_SIZE, Walk};
use clforge_ir::{Binary, Builder, Function, Id, Op, rewrite};

use super::specialize::{Grouping, bounded_id, id_within};

pub fn place_ids(f: &Function, walk: Walk, facts: &Facts, grouping: Grouping) -> Function {
    let loose = Facts { local_size: None, ..facts.clone() };
    let alignment = facts.group_alignment() as i64;
    let facts = if grouping == Grouping::Free { &loose } else { facts };
    let local_id = |b: &mut Builder<'_>, d: u8| {
        let axis = walk
            .dimensions()
            .iter()
            .position(|&dimension| dimension == usize::from(d))
            .expect("a walk has all three dimensions");
        let bound = bounded_id(b, Id::Local(d), facts);
        if walk != Walk::Linear || b.f.constant(bound).is_some() {
            return id_within(b, Id::Position(axis as u8), 0, b.f[bound].range.high as u64);
        }
        let items = facts.local_size.map_or(MAX_WORK_GROUP_SIZE, |size| size.iter().product());
        let mut rest = id_within(b, Id::Position(0), 0, items - 1);
        for lower in 0..d {
            let size = bounded_id(b, Id::LocalSize(lower), facts);
            rest = b.binary(Binary::UDiv, rest, size);
        }
        let size = bounded_id(b, Id::LocalSize(d), facts);
        b.binary(Binary::URem, rest, size)
    };
    rewrite(f, |_, b, value| match f[value].op {
        Op::Id(Id::Local(d)) => Some(local_id(b, d)),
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
            let local = local_id(b, d);
            Some(b.binary(Binary::Add, start, local))
        }
        _ => None,
    })
}
