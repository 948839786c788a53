//! Vector loads and stores, asynchronous copies, and address space queries.

use clforge_abi::support;
use clforge_ir::mangling::{Param, lane_count};
use clforge_ir::{Op, Space, Type};

use super::call::{Call, Pointer, Results};
use super::convert::{Rounding, resize_float};
use super::expr::Expr;
use super::work_item::local_linear_id;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let e = call.emitter;
    match (call.name, &call.args[..]) {
        (name, [offset, pointer]) if name.starts_with("vload") => {
            let layout = Layout::parse(name.strip_prefix("vload")?, pointer.pointer()?)?;
            let load = |address: Expr<'e>| address.load(layout.pointer.space, layout.pointer.target.ty);
            let values = layout.addresses(offset.scalar(Type::I64)?).map(load);
            Some(values.map(|value| if layout.converts { value.to(Type::F32) } else { value }).collect())
        }
        (name, [data, offset, pointer]) if name.starts_with("vstore") => {
            let (suffix, rounding) = Rounding::split(name.strip_prefix("vstore")?);
            let (layout, shape) = (Layout::parse(suffix, pointer.pointer()?)?, data.number()?);
            let stored = layout.pointer.target.ty;
            let fits = if layout.converts { shape.ty.is_float() } else { shape.ty == stored && rounding.is_none() };
            (fits && shape.lanes == layout.lanes).then_some(())?;
            let rounding = rounding.unwrap_or(Rounding::Even);
            let values: Vec<_> = data.lanes.iter().map(|&value| resize_float(value, stored, rounding)).collect();
            for (address, value) in layout.addresses(offset.scalar(Type::I64)?).zip(values) {
                address.store(layout.pointer.space, value);
            }
            Some(Vec::new())
        }
        ("async_work_group_copy", [to, from, count, event]) if *event.param == Param::Named("ocl_event") => {
            copy(to.pointer()?, from.pointer()?, count.scalar(Type::I64)?, e.int(Type::I64, 1));
            Some(event.lanes.clone())
        }
        ("async_work_group_strided_copy", [to, from, count, stride, event])
            if *event.param == Param::Named("ocl_event") =>
        {
            copy(to.pointer()?, from.pointer()?, count.scalar(Type::I64)?, stride.scalar(Type::I64)?);
            Some(event.lanes.clone())
        }
        ("wait_group_events", [count, events]) => {
            count.scalar(Type::I32).and(events.pointer())?;
            e.effect(Op::Barrier, &[]);
            Some(Vec::new())
        }
        // A hint, which the CPU's own prefetcher makes needless.
        ("prefetch", [pointer, count]) => pointer.pointer().and(count.scalar(Type::I64)).map(|_| Vec::new()),
        ("get_fence", [pointer]) => {
            let (local_fence, global_fence) = (e.int(Type::I32, 1), 2);
            Some(vec![lies_in(pointer.pointer()?.address, Space::Local).select(local_fence, global_fence)])
        }
        _ => None,
    }
}

/// Where the components of a `vload` or a `vstore` lie.
struct Layout<'e> {
    pointer: Pointer<'e>,
    lanes: usize,
    /// The elements from one vector to the next.
    stride: usize,
    /// Memory holds halves, and the kernel a wider type.
    converts: bool,
}

impl<'e> Layout<'e> {
    fn parse(suffix: &str, pointer: Pointer<'e>) -> Option<Self> {
        let (aligned, packed) = (suffix.strip_prefix("a_half"), suffix.strip_prefix("_half"));
        let (lanes, converts) = (lane_count(aligned.or(packed).unwrap_or(suffix))?, aligned.or(packed).is_some());
        let fits = if converts { pointer.target.ty == Type::F16 } else { lanes > 1 && pointer.target.ty != Type::PTR };
        let stride = if aligned.is_some() { lanes.next_power_of_two() } else { lanes };
        (fits && pointer.target.lanes == 1).then_some(Self { pointer, lanes, stride, converts })
    }

    fn addresses(&self, offset: Expr<'e>) -> impl Iterator<Item = Expr<'e>> {
        let size = self.pointer.target.ty.bytes();
        let first = self.pointer.address.index(offset, self.stride as u64 * size);
        (0..self.lanes as u64).map(move |lane| first.offset(lane * size))
    }
}

/// The group's first work-item copies everything at once. The stride is that of the side in global memory.
fn copy<'e>(to: Pointer<'e>, from: Pointer<'e>, count: Expr<'e>, stride: Expr<'e>) {
    let e = count.emitter;
    let size = to.target.ty.bytes() * to.target.lanes.next_power_of_two() as u64;
    let transfer = |args: [Expr<'e>; 3]| e.effect(Op::Copy { to: to.space, from: from.space }, &args);
    e.if_then(local_linear_id(e).eq(0), || {
        if stride.constant() == Some(1) {
            return transfer([to.address, from.address, count * size as i64]);
        }
        let step = |[number]: [Expr<'e>; 1]| {
            let at = |side: Pointer<'e>| {
                side.address.index(if side.space == Space::Local { number } else { number * stride }, size)
            };
            transfer([at(to), at(from), count.same(size as i64)]);
            [number + 1]
        };
        e.while_loop([count.same(0)], |[number]| number.lt(count), step);
    });
}

fn lies_in(address: Expr, space: Space) -> Expr {
    let e = address.emitter;
    e.support(support::ADDRESS_SPACE, false, Type::I32, &[address]).eq(space as i64)
}

/// `to_global`, `to_local` or `to_private`.
pub fn cast_to_space(address: Expr, space: Space) -> Expr {
    lies_in(address, space).select(address, 0)
}
