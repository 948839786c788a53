//! Loads and stores, by each [`Method`].

use clforge_ir::shuffles::{concatenate, deinterleave, interleave, shuffle};
use clforge_ir::{Binary, Cast, Compare, Op, Scalar, Space, Type, Value};

use super::butterflies::Butterfly;
use super::prefetch::prefetch;
use super::serial::spill;
use super::values::{Parts, TileValues};
use super::vector_memory::Addresses;
use super::words::{fields, in_constant_table, in_table, joined, nearby_words, pixels};
use crate::analysis::{AccessGroup, Method, Shape};

/// How many lanes of an access's mask are sure to be on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    /// The mask stands for the whole tile, and code that touches memory runs only if a lane of that is on.
    AtLeastOne,
    MaybeNone,
}

impl Lanes {
    fn of_whole_tile_if(is_whole: bool) -> Self {
        if is_whole { Self::AtLeastOne } else { Self::MaybeNone }
    }
}

pub fn access(t: &mut TileValues, group: &AccessGroup) {
    let f = &t.code.f;
    if group.method == Method::AcrossRows {
        return across_rows(t, group);
    }
    // Parts that agree in address and value need one access between them.
    let shape = Shape::mix(
        group
            .members
            .iter()
            .flat_map(|&(_, member)| &f[member].args)
            .map(|&arg| t.shape(arg))
            .chain([t.shape(group.base)]),
    );
    for (number, part) in t.distinct(shape).enumerate() {
        let sharing = (0..t.tile.parts()).filter(|&other| t.source(shape, other).0 == number);
        let masks: Option<Parts> = t.mask.as_ref().map(|mask| sharing.map(|other| mask[other]).collect());
        let mask = masks.map(|masks| t.b.union(&masks));
        prefetch(t, group, part);
        if group.stores {
            store(t, group, part, mask, Lanes::of_whole_tile_if((shape.step, shape.pitch) == (Some(0), Some(0))));
            continue;
        }
        for (&(_, member), loaded) in
            group.members.iter().zip(load(t, group, part, mask, Lanes::of_whole_tile_if(shape.is_uniform())))
        {
            let loaded = reinterpret(t, loaded, f[member].ty);
            t.values[member].push(loaded);
        }
    }
}

fn across_rows(t: &mut TileValues, group: &AccessGroup) {
    if t.mask.is_some() {
        return access(t, &AccessGroup { method: Method::Scattered, ..group.clone() });
    }
    let (member, columns) = (group.members[0].1, usize::from(t.tile.columns));
    let (inst, rows) = (&t.code.f[member], usize::from(t.tile.rows));
    let mut loaded: Vec<Vec<Value>> = Vec::new();
    for column in 0..columns {
        let addresses = lane_addresses(t, group, column, None);
        if group.stores {
            let values: Vec<Value> = (0..rows).map(|row| t.vector(inst.args[1], row * columns + column)).collect();
            t.memory().store_runs(group.access, &addresses, &values);
        } else {
            loaded.push(t.memory().load_runs(group.access, &addresses, inst.ty.with_lanes(rows as u16)));
        }
    }
    t.values[member] =
        t.distinct(t.shape(member)).filter_map(|part| Some(loaded.get(part % columns)?[part / columns])).collect();
}

/// The same bits as another type of the same size.
fn reinterpret(t: &mut TileValues, value: Value, element: Type) -> Value {
    let lanes = t.b.ty(value).lanes;
    let to = element.with_lanes(lanes);
    let through_integer = t.b.ty(value) != to && [t.b.ty(value).scalar, to.scalar].contains(&Scalar::Ptr);
    let value = if through_integer { t.b.cast(Cast::Bits, value, to.as_integer()) } else { value };
    t.b.cast(Cast::Bits, value, to)
}

/// The first lane's address for a group's first member.
pub fn start(t: &mut TileValues, group: &AccessGroup, part: usize) -> Value {
    let base = t.first(group.base, part);
    t.b.offset(base, group.members[0].0)
}

/// A value for each member.
fn load(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>, lanes_on: Lanes) -> Vec<Value> {
    let (how, element) = (group.access, t.code.f[group.members[0].1].ty);
    let (ty, lanes, size) = (t.wide(element), usize::from(t.tile.lanes), group.size as i64);
    match group.method {
        Method::Shared => {
            let address = start(t, group, part);
            let address = t.memory().unless_idle(address, mask.filter(|_| lanes_on == Lanes::MaybeNone));
            vec![t.b.load(how, element, address)]
        }
        Method::Contiguous => {
            let address = start(t, group, part);
            let offsets: Vec<i64> = group.members.iter().map(|(offset, _)| offset - group.members[0].0).collect();
            t.memory().load_vectors(how, ty, address, &offsets, mask)
        }
        Method::Reversed => {
            let (address, mask) = reversed(t, group, part, mask);
            let loaded = t.memory().load_vector(how, ty, address, mask);
            vec![shuffle(t.b, [loaded; 2], (0..lanes).rev())]
        }
        Method::Interleaved(count) if let Some(pixels) = pixels(t, group, part, count) => {
            let words = t.memory().load_pixels(pixels, mask);
            fields(t, group, words)
        }
        Method::Scattered if let Some(butterfly) = Butterfly::of(t, group, part, mask) => {
            let loaded = t.memory().load_vector(how, ty, butterfly.address, butterfly.mask);
            vec![butterfly.reorder(t, loaded)]
        }
        Method::Transposed | Method::InWord if let Some(found) = in_constant_table(t, group, part) => found,
        Method::Scattered if let Some(found) = in_table(t, group, part, mask) => vec![found],
        Method::InWord | Method::Scattered if let Some(words) = nearby_words(t, group, part, mask) => {
            fields(t, group, words)
        }
        Method::InWord if t.around.target.has_gather => {
            let addresses = t.addresses(group.base, group.members[0].0, part);
            let words = t.memory().gather_words(group.bytes(), addresses, mask);
            fields(t, group, words)
        }
        Method::InWord => {
            let addresses = lane_addresses(t, group, part, mask);
            let member = |&(offset, _): &(i64, Value)| {
                let own: Vec<Value> =
                    addresses.iter().map(|&first| t.b.offset(first, offset - group.members[0].0)).collect();
                t.memory().load_runs(how, &own, element)[0]
            };
            group.members.iter().map(member).collect()
        }
        Method::Interleaved(count)
            if mask.is_none() && group.members.len() == count && fit_two_registers(t, ty, count) =>
        {
            let address = start(t, group, part);
            let all = t.b.load(how, element.with_lanes((lanes * count) as u16), address);
            (0..count).map(|field| shuffle(t.b, [all; 2], (0..lanes).map(|lane| lane * count + field))).collect()
        }
        Method::Interleaved(count) => {
            let pieces = records(t, group, part, mask, count);
            let vectors: Vec<Value> =
                pieces.into_iter().map(|(address, mask)| t.memory().load_vector(how, ty, address, mask)).collect();
            let fields = deinterleave(t.b, &vectors);
            group.members.iter().map(|(offset, _)| fields[((offset - group.members[0].0) / size) as usize]).collect()
        }
        Method::Scattered if !by_lanes(t, group, mask) => {
            let addresses = t.addresses(group.base, group.members[0].0, part);
            unless_contiguous(t, group, addresses, mask, |t, address| {
                vec![match address {
                    Some(address) => t.memory().load_vector(how, ty, address, mask),
                    None if t.around.target.has_gather => t.memory().gather(ty, addresses, mask),
                    None => {
                        let addresses = lane_addresses(t, group, part, mask);
                        t.memory().load_runs(how, &addresses, element)[0]
                    }
                }]
            })
        }
        Method::Transposed if goes_as_words(t, group) => {
            let addresses = t.addresses(group.base, group.members[0].0, part);
            let (word, count) = (t.wide(Type::I64), group.members.len());
            let words = t.memory().gather(word, addresses, mask);
            let elements = t.b.cast(Cast::Bits, words, element.with_lanes((lanes * count) as u16));
            (0..count).map(|field| shuffle(t.b, [elements; 2], (0..lanes).map(|lane| lane * count + field))).collect()
        }
        Method::Transposed | Method::Scattered | Method::AcrossRows => {
            let addresses = lane_addresses(t, group, part, mask);
            t.memory().load_runs(how, &addresses, element.with_lanes(group.members.len() as u16))
        }
    }
}

fn store(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>, lanes_on: Lanes) {
    let f = &t.code.f;
    let (how, first) = (group.access, f[group.members[0].1].args[1]);
    let (lanes, size) = (usize::from(t.tile.lanes), group.size as i64);
    if group.method == Method::Shared {
        let (address, value) = (start(t, group, part), t.of_an_active_lane(first, part, mask));
        let address = t.memory().unless_idle(address, mask.filter(|_| lanes_on == Lanes::MaybeNone));
        return t.b.store(how, address, value);
    }
    let as_first = |&(_, member): &(i64, Value)| {
        let value = t.vector(f[member].args[1], part);
        reinterpret(t, value, f[first].ty)
    };
    let values: Vec<Value> = group.members.iter().map(as_first).collect();
    match group.method {
        Method::Contiguous | Method::Shared => {
            let address = start(t, group, part);
            t.memory().store_vector(how, address, values[0], mask);
        }
        Method::Reversed => {
            let (address, mask) = reversed(t, group, part, mask);
            let value = shuffle(t.b, [values[0]; 2], (0..lanes).rev());
            t.memory().store_vector(how, address, value, mask);
        }
        Method::Interleaved(count) if let Some(pixels) = pixels(t, group, part, count) => {
            let words = joined(t, group, &values);
            t.memory().store_pixels(pixels, words, mask);
        }
        Method::Interleaved(count) => {
            let mut fields = vec![t.b.undefined(t.b.ty(values[0])); count];
            for ((offset, _), value) in group.members.iter().zip(values) {
                fields[((offset - group.members[0].0) / size) as usize] = value;
            }
            for (value, (address, mask)) in
                interleave(t.b, &fields).into_iter().zip(records(t, group, part, mask, count))
            {
                t.memory().store_vector(how, address, value, mask);
            }
        }
        Method::Scattered if let Some(butterfly) = Butterfly::of(t, group, part, mask) => {
            let value = butterfly.reorder(t, values[0]);
            t.memory().store_vector(how, butterfly.address, value, butterfly.mask);
        }
        Method::Scattered if !by_lanes(t, group, mask) => {
            let addresses = t.addresses(group.base, group.members[0].0, part);
            unless_contiguous(t, group, addresses, mask, |t, address| {
                let Addresses { base, index, scale } = addresses;
                if let Some(address) = address {
                    t.memory().store_vector(how, address, values[0], mask);
                } else if size >= 4 && t.around.target.has_scatter {
                    let mask = t.b.mask_or_all(mask, t.tile.lanes);
                    t.b.push(Op::Scatter(scale), Type::VOID, &[base, index, values[0], mask]);
                } else {
                    let addresses = lane_addresses(t, group, part, mask);
                    t.memory().store_runs(how, &addresses, &values);
                }
                Vec::new()
            });
        }
        Method::Transposed if goes_as_words(t, group) => {
            let Addresses { base, index, scale } = t.addresses(group.base, group.members[0].0, part);
            let (vectors, mask) = (interleave(t.b, &values), t.b.mask_or_all(mask, t.tile.lanes));
            let elements = concatenate(t.b, &vectors);
            let words = t.b.cast(Cast::Bits, elements, t.wide(Type::I64));
            t.b.push(Op::Scatter(scale), Type::VOID, &[base, index, words, mask]);
        }
        Method::InWord => unreachable!("only loads go as whole words"),
        Method::Transposed | Method::Scattered | Method::AcrossRows => {
            let addresses = lane_addresses(t, group, part, mask);
            t.memory().store_runs(how, &addresses, &values);
        }
    }
}

/// Whether a few short vectors of words are best loaded as whole registers, from which one permutation makes each field.
fn fit_two_registers(t: &TileValues, vector: Type, count: usize) -> bool {
    let target = t.around.target;
    let is_short = 2 * vector.bits() * u32::from(vector.lanes) <= target.vector_bits && vector.bits() >= 32;
    let registers = target.registers_for(vector.with_lanes(vector.lanes * count as u16));
    is_short && count.is_power_of_two() && target.permuted_registers == 2 && registers <= 2
}

/// Whether each lane's run is one 64-bit element for the CPU's gather or scatter.
fn goes_as_words(t: &TileValues, group: &AccessGroup) -> bool {
    group.bytes() == 8 && has_instruction_for(t, group)
}

fn has_instruction_for(t: &TileValues, group: &AccessGroup) -> bool {
    if group.stores { t.around.target.has_scatter } else { t.around.target.has_gather }
}

/// Whether single elements go one lane at a time, and not through the CPU's gather or scatter.
fn by_lanes(t: &TileValues, group: &AccessGroup, mask: Option<Value>) -> bool {
    let has_instruction = (group.size >= 4 || !group.stores) && has_instruction_for(t, group);
    let evenly = t.shape(group.base).stride.is_some() && mask.is_none();
    !group.may_be_close(&t.code.f, t.divergence) && (!has_instruction || (evenly && group.size < 4))
}

/// The lowest address and the mask of an access whose lanes go downwards.
fn reversed(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>) -> (Value, Option<Value>) {
    let (highest, lanes) = (start(t, group, part), usize::from(t.tile.lanes));
    (
        t.b.offset(highest, -(group.size as i64) * (lanes as i64 - 1)),
        mask.map(|mask| shuffle(t.b, [mask; 2], (0..lanes).rev())),
    )
}

/// The address and the mask of each vector of a run of records with `count` fields.
fn records(
    t: &mut TileValues,
    group: &AccessGroup,
    part: usize,
    mask: Option<Value>,
    count: usize,
) -> Vec<(Value, Option<Value>)> {
    let (start, lanes, size) = (start(t, group, part), usize::from(t.tile.lanes), group.size as i64);
    let fields: Vec<usize> =
        group.members.iter().map(|(offset, _)| ((offset - group.members[0].0) / size) as usize).collect();
    let last = (lanes - 1) * count + fields[fields.len() - 1];
    // What lies between two elements that are read belongs to the same object.
    let wanted =
        |element: usize| fields.contains(&(element % count)) || (!group.stores && mask.is_none() && element <= last);
    let piece = |n: usize| {
        let elements = n * lanes..(n + 1) * lanes;
        let wanted: Vec<u64> = elements.clone().map(|element| wanted(element).into()).collect();
        let wanted = t.b.lanes(t.wide(Type::BOOL), &wanted);
        let active = mask.map(|mask| shuffle(t.b, [mask; 2], elements.map(|element| element / count)));
        (
            t.b.offset(start, (n * lanes) as i64 * size),
            Some(active.map_or(wanted, |active| t.b.binary(Binary::And, active, wanted))),
        )
    };
    (0..count).map(piece).collect()
}

/// Each lane's own address.
fn lane_addresses(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>) -> Vec<Value> {
    let lanes = 0..i64::from(t.tile.lanes);
    if let (Some(stride), None) = (t.shape(group.base).stride, mask) {
        let start = start(t, group, part);
        return lanes.map(|lane| t.b.offset(start, lane * stride)).collect();
    }
    let Addresses { base, index, scale } = t.addresses(group.base, group.members[0].0, part);
    let spilled = mask.map_or(index, |mask| {
        let (pointers, spare) = (t.b.index(base, index, scale.into()), t.memory().temporary(0));
        let spare = t.b.splat(spare, t.tile.lanes);
        t.b.select(mask, pointers, spare)
    });
    let (place, ty) = (t.memory().temporary(1), t.b.ty(spilled).element());
    spill(t.b, place, spilled);
    let address = |lane: i64| {
        let at = t.b.offset(place, lane * ty.bytes() as i64);
        let own = t.b.load(Space::Private, ty, at);
        if mask.is_some() { own } else { t.b.index(base, own, scale.into()) }
    };
    lanes.map(address).collect()
}

/// Builds `build(Some(address))` for when the active lanes turn out to be contiguous, which indices made from ids
/// often are, and `build(None)` for when they are not.
fn unless_contiguous(
    t: &mut TileValues,
    group: &AccessGroup,
    Addresses { base, index, scale }: Addresses,
    mask: Option<Value>,
    mut build: impl FnMut(&mut TileValues, Option<Value>) -> Vec<Value>,
) -> Vec<Value> {
    if !group.may_be_close(&t.code.f, t.divergence) || group.size < scale.into() {
        return build(t, None);
    }
    let first = t.b.first_lane(index);
    let (firsts, steps) =
        (t.b.splat(first, t.tile.lanes), t.b.sequence(t.wide(t.b.ty(first)), 0, group.size as i64 / i64::from(scale)));
    let expected = t.b.binary(Binary::Add, firsts, steps);
    let astray = t.b.compare(Compare::Ne, index, expected);
    let astray = mask.map_or(astray, |mask| t.b.binary(Binary::And, astray, mask));
    let (any_astray, address) = (t.b.any(&[astray]), t.b.index(base, first, scale.into()));
    t.if_else(any_astray, |t, astray| build(t, (!astray).then_some(address)))
}
