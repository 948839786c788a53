//! Accesses whose elements come in 32-bit words that a register already holds: pixels, windows and small tables.
//!
//! Each function gives `None` where its way does not suit the access or the target.

use clforge_ir::{Binary, Cast, Op, Type, Value};

use super::memory::start;
use super::values::TileValues;
use super::vector_memory::{Pixels, Table};
use crate::analysis::AccessGroup;

/// A group's records, if they have so few fields that they are best moved as words.
pub fn pixels(t: &mut TileValues, group: &AccessGroup, part: usize, fields: usize) -> Option<Pixels> {
    let bytes = Some(fields * group.size as usize).filter(|bytes| (3..=4).contains(bytes))?;
    let field =
        |&(offset, _): &(i64, Value)| (u32::MAX >> (32 - 8 * group.size)) << (8 * (offset - group.members[0].0));
    let (wanted, suits) = (group.members.iter().map(field).sum(), t.around.target.can_mask(1) && t.tile.lanes >= 4);
    suits.then(|| Pixels { access: group.access, address: start(t, group, part), bytes, wanted })
}

/// Looks each member up in a table whose contents are known, if that is small.
pub fn in_constant_table(t: &mut TileValues, group: &AccessGroup, part: usize) -> Option<Vec<Value>> {
    let look_up = |&(offset, member): &(i64, Value)| {
        let (addresses, ty) = (t.addresses(group.base, offset, part), t.wide(t.code.f[member].ty));
        t.memory().look_up_constant(ty, addresses)
    };
    group.members.iter().map(look_up).collect()
}

/// Looks an element up in registers, if the bounds of its index or the size of its local array leave few to choose from.
pub fn in_table(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>) -> Option<Value> {
    let (f, (offset, member)) = (&t.code.f, group.members[0]);
    let (&Op::Index(scale @ (1 | 2 | 4 | 8)), &[root, index]) = (&f[group.base].op, &f[group.base].args[..]) else {
        return None;
    };
    (t.shape(root).stride == Some(0) && t.shape(index).stride.is_none() && !matches!(f[root].op, Op::Data(_)))
        .then_some(())?;
    let range = f[index].range;
    let by_range = || {
        let first = range.low.checked_mul(scale)?.checked_add(offset)?;
        Some((first, range.high.checked_sub(range.low)?.checked_mul(scale)? as u64 + group.size))
    };
    let by_array = if let Op::Scratch(at) = f[root].op { t.around.scratch.local_objects.get(&at) } else { None };
    let (first, bytes) = by_array.map(|&bytes| (0, bytes)).or_else(by_range)?;
    let (root, index, ty) = (t.first(root, part), t.vector(index, part), t.wide(f[member].ty));
    let table =
        Table { start: t.b.offset(root, first), bytes, offset: offset.wrapping_sub(first), index, scale: scale as u8 };
    t.memory().look_up(group.access.space, ty, table, mask)
}

/// A word for each lane that starts with its members, if those are likely to lie close together.
pub fn nearby_words(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>) -> Option<Value> {
    (group.may_be_close(&t.code.f, t.divergence) && t.around.windows > 0 && t.memory().has_windows(group.bytes()))
        .then_some(())?;
    let addresses = t.spread(group.base, group.members[0].0, part)?;
    t.around.windows -= 1;
    Some(t.memory().gather_nearby(group.access.space, group.bytes(), addresses, mask))
}

/// Each member's part of words that start with the first.
pub fn fields(t: &mut TileValues, group: &AccessGroup, words: Value) -> Vec<Value> {
    let field = |&(offset, member): &(i64, Value)| {
        let (ty, shifted) =
            (t.wide(t.code.f[member].ty), t.b.with(Binary::LShr, words, 8 * (offset - group.members[0].0)));
        t.memory().low_part(ty, shifted)
    };
    group.members.iter().map(field).collect()
}

/// The inverse of [`fields`].
pub fn joined(t: &mut TileValues, group: &AccessGroup, values: &[Value]) -> Value {
    let word = t.wide(Type::I32);
    group.members.iter().zip(values).fold(t.b.int(word, 0), |words, ((offset, _), &value)| {
        let bits = t.b.cast(Cast::Bits, value, t.b.ty(value).as_integer());
        let wide = t.b.resize(bits, word, false);
        let placed = t.b.with(Binary::Shl, wide, 8 * (offset - group.members[0].0));
        t.b.binary(Binary::Or, words, placed)
    })
}
