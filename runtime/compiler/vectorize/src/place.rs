//! Ties a kernel to a walk through its work-group: gives its ids their positions, and its memory a place in scratch.
//!
//! A private array whose accesses all have one size is interleaved, element by element, with those of the other lanes.
//! An index that is the same in every lane then reaches one contiguous vector.

use clforge_abi::entry::ALIGNMENT;
use clforge_abi::{Facts, MAX_WORK_GROUP_SIZE, Walk};
use clforge_ir::{Binary, Builder, Cfg, Function, Id, Map, Op, Scalar, Space, Type, Value, rewrite};
use clforge_opt::alias::{Origin, origins};

use super::barriers::Slots;
use super::specialize::{bounded_id, id_within};

/// Replaces local and global ids by positions. If the kernel is `ungrouped`, the launch chooses the local size.
pub fn place_ids(f: &Function, walk: Walk, facts: &Facts, ungrouped: bool) -> Function {
    let loose = Facts { local_size: None, ..facts.clone() };
    let alignment = facts.group_alignment() as i64;
    let facts = if ungrouped { &loose } else { facts };
    let local_id = |b: &mut Builder<'_>, d: u8| {
        let axis = walk.dimensions().iter().position(|&dimension| dimension == usize::from(d)).unwrap_or(0);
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

/// Where things lie in scratch memory.
pub struct Scratch {
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// The offset of each of the first vector's slots. Shared slots have none.
    pub slot_offsets: Vec<u64>,
}

/// The type in which a work-item keeps a value in memory.
pub fn stored_type(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { Type::I32.with_lanes(ty.lanes) } else { ty }
}

pub fn place_memory(f: &mut Function, slots: &Slots, lanes: u16) -> Scratch {
    let (lanes, origins) = (u64::from(lanes), origins(f, &Cfg::new(f)));
    let mut objects: Vec<Value> =
        f.uses().map(|(_, value)| value).filter(|&value| matches!(f[value].op, Op::Alloca { .. })).collect();
    objects.sort_unstable();
    objects.dedup();
    let elements = element_sizes(f, &origins);

    let mut end = 0u64;
    let mut reserve = |size: u64, align: u64| {
        let start = end.next_multiple_of(align.clamp(1, ALIGNMENT).max(size.next_power_of_two().min(64)));
        end = start + size;
        start
    };
    // Each object's offset, and for a private one the bytes from a lane to the next.
    let mut places: Map<Value, (u64, Option<u64>)> = Map::default();
    let mut local_bytes = 0;
    for wanted in [Space::Local, Space::Private] {
        local_bytes = reserve(0, ALIGNMENT);
        for &object in &objects {
            match f[object].op {
                Op::Alloca { size, align, space: Space::Local, .. } if wanted == Space::Local => {
                    _ = places.insert(object, (reserve(size.max(1), align), None))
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
        .map(|&(ty, shared)| if shared { 0 } else { reserve(stored_type(ty).bytes() * lanes, 1) })
        .collect();
    let private_bytes = reserve(0, (4 * lanes).max(largest_alignment(f, &objects))) - local_bytes;

    let old = &*f;
    let interleaved = |pointer: Value| matches!(origins[pointer.index()], Origin::Object(object) if matches!(elements.get(&object), Some(Some(_))));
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
    Scratch { local_bytes, private_bytes, slot_offsets }
}

fn largest_alignment(f: &Function, objects: &[Value]) -> u64 {
    let alignment =
        |&object: &Value| if let Op::Alloca { align, .. } = f[object].op { align.min(ALIGNMENT) } else { 1 };
    objects.iter().map(alignment).max().unwrap_or(1)
}

/// For each private object, the size of its elements if it can be interleaved.
fn element_sizes(f: &Function, origins: &[Origin]) -> Map<Value, Option<u64>> {
    let private = |pointer: Value| match origins[pointer.index()] {
        Origin::Object(object) if matches!(f[object].op, Op::Alloca { space: Space::Private, .. }) => Some(object),
        _ => None,
    };
    let mut sizes: Map<Value, Option<u64>> = Map::default();
    // All the bits that an offset into each object may have set.
    let mut offsets: Map<Value, i64> = Map::default();
    for block in &f.blocks {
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
