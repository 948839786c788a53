//! Work-item functions and barriers.

use clforge_ir::{Id, Op, SubGroup, Type};

use super::call::{Call, Results};
use super::emitter::Emitter;
use super::expr::Expr;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let e = call.emitter;
    let (id, beyond): (fn(u8) -> Id, i64) = match call.name {
        "get_global_id" => (Id::Global, 0),
        "get_local_id" => (Id::Local, 0),
        "get_group_id" => (Id::Group, 0),
        "get_global_offset" => (Id::GlobalOffset, 0),
        "get_global_size" => (Id::GlobalSize, 1),
        "get_local_size" => (Id::LocalSize, 1),
        "get_enqueued_local_size" => (Id::EnqueuedLocalSize, 1),
        "get_num_groups" => (Id::GroupCount, 1),
        "barrier" | "work_group_barrier" => return barrier(call, Op::Barrier),
        "sub_group_barrier" => return barrier(call, Op::SubGroup(SubGroup::Barrier)),
        _ => return call.arguments::<0>().and_then(|_| Some(vec![fact(e, call.name)?])),
    };
    let dimension = call.arguments::<1>()?[0].scalar(Type::I32)?;
    let pick = |other: Expr<'e>, number: u8| other.unless(dimension.eq(i64::from(number)), e.id(id(number)));
    Some(vec![(0..3).fold(e.int(Type::I64, beyond), pick)])
}

/// A barrier orders all memory, whatever its flags and scope.
fn barrier<'e>(call: &Call<'e>, op: Op) -> Results<'e> {
    matches!(call.args.len(), 1 | 2).then_some(())?;
    call.args.iter().try_for_each(|arg| arg.scalar(Type::I32).map(drop))?;
    call.emitter.effect(op, &[]);
    Some(Vec::new())
}

fn fact<'e>(e: Emitter<'e>, name: &str) -> Option<Expr<'e>> {
    let size = whole_sub_group(e);
    let sub_group = || local_linear_id(e).to(Type::I32) / size;
    Some(match name {
        "get_work_dim" => e.id(Id::Dimensions).to(Type::I32),
        "get_local_linear_id" => local_linear_id(e),
        "get_global_linear_id" => {
            linear(e, [0, 1, 2].map(|d| e.id(Id::Global(d)) - e.id(Id::GlobalOffset(d))), Id::GlobalSize)
        }
        "get_sub_group_id" => sub_group(),
        "get_sub_group_local_id" => sub_group_local_id(e),
        "get_sub_group_size" => (items(e, Id::LocalSize) - sub_group() * size).min(size),
        "get_max_sub_group_size" => max_sub_group_size(e),
        "get_num_sub_groups" => (items(e, Id::LocalSize) + (size - 1)) / size,
        "get_enqueued_num_sub_groups" => (items(e, Id::EnqueuedLocalSize) + (size - 1)) / size,
        _ => return None,
    })
}

/// The number of a place in a box with these sizes.
pub fn linear<'e>(e: Emitter<'e>, [x, y, z]: [Expr<'e>; 3], size: fn(u8) -> Id) -> Expr<'e> {
    (z * e.id(size(1)) + y) * e.id(size(0)) + x
}

pub fn local_linear_id(e: Emitter) -> Expr {
    linear(e, [0, 1, 2].map(|d| e.id(Id::Local(d))), Id::LocalSize)
}

/// The work-items in a sub-group that lacks none.
pub fn whole_sub_group(e: Emitter) -> i64 {
    e.target().sub_group_size.into()
}

pub fn sub_group_local_id(e: Emitter) -> Expr {
    local_linear_id(e).to(Type::I32) & (whole_sub_group(e) - 1)
}

pub fn max_sub_group_size(e: Emitter) -> Expr {
    items(e, Id::EnqueuedLocalSize).min(whole_sub_group(e))
}

fn items(e: Emitter, size: fn(u8) -> Id) -> Expr {
    (e.id(size(0)) * e.id(size(1)) * e.id(size(2))).to(Type::I32)
}
