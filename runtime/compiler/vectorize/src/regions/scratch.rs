//! Gives a kernel's local and private objects, and its context slots, their places in a thread's scratch memory.
//!
//! A private array whose accesses all have one size is interleaved, element by element, with those of the other lanes.
//! An index that is the same in every lane then reaches one contiguous vector.

use clforge_abi::entry::{ALIGNMENT, MAX_ALIGNMENT};
use clforge_ir::alias::Origin;
use clforge_ir::{Builder, Function, Id, Map, Op, Scalar, Sorting, Space, Type, Value, rewrite};

use super::specialize::id_within;
use crate::analysis::{ContextSlots, Owner};

/// Where things lie in scratch memory.
#[derive(Default)]
pub struct Scratch {
    /// What its start must be a multiple of.
    pub alignment: u64,
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// The size of the local object at each offset.
    pub local_objects: Map<u64, u64>,
    /// The offset of each of the first vector's slots. Shared slots have none.
    pub slot_offsets: Vec<u64>,
}

/// The type in which a work-item keeps a value in memory.
pub fn stored_type(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { Type::I32.with_lanes(ty.lanes) } else { ty }
}

/// A value in its [stored type](stored_type).
pub fn to_stored(b: &mut Builder<'_>, value: Value) -> Value {
    let ty = b.ty(value);
    if ty.scalar == Scalar::Bool { b.resize(value, stored_type(ty), true) } else { value }
}

/// What [`to_stored`] was given, which had type `ty`.
pub fn from_stored(b: &mut Builder<'_>, stored: Value, ty: Type) -> Value {
    if ty.scalar == Scalar::Bool { b.compare_with(clforge_ir::Compare::SLt, stored, 0) } else { stored }
}

pub fn place_memory(f: &mut Function, slots: &ContextSlots, lanes: u16) -> Scratch {
    let (lanes, origins) = (u64::from(lanes), f.origins());
    let mut objects: Vec<Value> =
        f.uses().map(|(_, value)| value).filter(|&value| matches!(f[value].op, Op::Alloca { .. })).collect();
    objects.order();
    objects.dedup();
    let elements = element_sizes(f, &origins);

    let (largest, mut end) = (largest_alignment(f, &objects), 0u64);
    assert!(largest <= MAX_ALIGNMENT, "the reader refuses an alignment of {largest}");
    let alignment = largest.max(ALIGNMENT);
    let mut reserve = |size: u64, align: u64| {
        let start = end.next_multiple_of(align.max(size.next_power_of_two().min(64)));
        end = start + size;
        start
    };
    // Each object's offset, and for a private one the bytes from a lane to the next.
    let mut places: Map<Value, (u64, Option<u64>)> = Map::default();
    let (mut local_bytes, mut local_objects) = (0, Map::default());
    for wanted in [Space::Local, Space::Private] {
        local_bytes = reserve(0, alignment);
        for &object in &objects {
            match f[object].op {
                Op::Alloca { size, align, space: Space::Local, .. } if wanted == Space::Local => {
                    let offset = reserve(size.max(1), align);
                    places.insert(object, (offset, None));
                    local_objects.insert(offset, size);
                }
                Op::Alloca { size, align, space, .. } if space == wanted => {
                    let size = size.max(1).next_multiple_of(align.max(8));
                    places.insert(
                        object,
                        (reserve(size * lanes, align), Some(elements.get(&object).copied().flatten().unwrap_or(size))),
                    );
                }
                _ => {}
            }
        }
    }
    let slot_offsets = slots
        .all
        .iter()
        .map(|&(ty, owner)| if owner == Owner::WorkGroup { 0 } else { reserve(stored_type(ty).bytes() * lanes, 1) })
        .collect();
    let private_bytes = reserve(0, (4 * lanes).max(largest)) - local_bytes;

    let old = &*f;
    let interleaved = |pointer: Value| matches!(origins[pointer], Origin::Object(object) if matches!(elements.get(&object), Some(Some(_))));
    *f = rewrite(old, |copier, b, value| match old[value].op {
        Op::Alloca { .. } => {
            let (offset, spacing) = places[&value];
            let first = b.push(Op::Scratch(offset), Type::PTR, &[]);
            let Some(spacing) = spacing else { return Some(first) };
            let (slot, lane) = (b.id(Id::PrivateOffset), id_within(b, Id::Lane, 0, lanes - 1));
            let vector = b.index(first, slot, 1);
            Some(b.index(vector, lane, spacing as i64))
        }
        Op::Index(scale) if interleaved(value) => {
            let args = copier.args(b, value);
            Some(b.index(args[0], args[1], scale.wrapping_mul(lanes as i64)))
        }
        _ => None,
    });
    Scratch { alignment, local_objects, local_bytes, private_bytes, slot_offsets }
}

fn largest_alignment(f: &Function, objects: &[Value]) -> u64 {
    let alignment = |&object: &Value| if let Op::Alloca { align, .. } = f[object].op { align } else { 1 };
    objects.iter().map(alignment).max().unwrap_or(1)
}

/// For each private object, the size of its elements if it can be interleaved.
fn element_sizes(f: &Function, origins: &clforge_ir::alias::Origins) -> Map<Value, Option<u64>> {
    let private = |pointer: Value| match origins[pointer] {
        Origin::Object(object) if matches!(f[object].op, Op::Alloca { space: Space::Private, .. }) => Some(object),
        _ => None,
    };
    let mut sizes: Map<Value, Option<u64>> = Map::default();
    // All the bits that an offset into each object may have set.
    let mut offsets: Map<Value, i64> = Map::default();
    for block in f.blocks() {
        for &inst in &block.insts {
            for (n, object) in f[inst].args.iter().enumerate().filter_map(|(n, &arg)| Some((n, private(arg)?))) {
                let size = match (&f[inst].op, n) {
                    (Op::Load(_), 0) => Some(f[inst].ty.bytes()),
                    (Op::Store(_), 0) => Some(f[f[inst].args[1]].ty.bytes()),
                    (Op::Index(scale), 0) => {
                        *offsets.entry(object).or_default() |=
                            scale.wrapping_mul(f.signed_constant(f[inst].args[1]).unwrap_or(1));
                        continue;
                    }
                    (Op::Select, _) if private(inst) == Some(object) => continue,
                    (Op::Compare(_), _) if f[inst].args.iter().all(|&arg| private(arg) == Some(object)) => continue,
                    _ => None,
                };
                sizes.entry(object).and_modify(|known| *known = known.filter(|_| *known == size)).or_insert(size);
            }
        }
        for edge in block.terminator.edges() {
            let passed = f[edge.target].params.iter().zip(&edge.args);
            sizes.extend(
                passed
                    .filter_map(|(&param, &arg)| private(arg).filter(|_| private(param).is_none()))
                    .map(|object| (object, None)),
            );
        }
    }
    for (object, bits) in offsets {
        sizes.entry(object).and_modify(|size| *size = size.filter(|&size| bits & (size as i64 - 1) == 0));
    }
    sizes
}
