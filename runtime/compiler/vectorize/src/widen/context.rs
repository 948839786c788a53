//! Saves values in their context slots at the end of a region, and restores them in a later one.

use clforge_ir::{Binary, Id, Op, Space, Value};

use super::values::{Parts, TileValues};
use crate::regions::{from_stored, stored_type, to_stored};

fn slot_address(t: &mut TileValues, slot: u32, part: usize) -> Value {
    let columns = usize::from(t.tile.columns);
    let row = t.b.with(Binary::Mul, t.around.slot_row, (part / columns) as i64);
    let start = t.b.binary(Binary::Add, t.around.unplaced[&Op::Id(Id::PrivateOffset)], row);
    let start = t.b.index(t.around.unplaced[&Op::Scratch(0)], start, 1);
    t.b.offset(
        start,
        (t.around.scratch.slot_offsets[slot as usize] + (part % columns) as u64 * t.around.scratch.private_bytes)
            as i64,
    )
}

pub fn restore(t: &mut TileValues, slot: u32) -> Parts {
    let ty = t.wide(t.around.slots.all[slot as usize].0);
    if let Some(&(value, _)) = t.around.shared.get(&slot) {
        return smallvec::smallvec![value];
    }
    let parts = 0..t.tile.parts();
    let load = |part: usize| {
        let address = slot_address(t, slot, part);
        let stored = t.b.load(Space::Private, stored_type(ty), address);
        from_stored(t.b, stored, ty)
    };
    parts.map(load).collect()
}

pub fn save(t: &mut TileValues, slot: u32, value: Value) {
    if let Some(&(_, variable)) = t.around.shared.get(&slot) {
        // Every active work-item has the same value, even where this region alone cannot show it.
        let mut chosen = t.of_an_active_lane(value, 0, t.mask_of(0));
        for (part, mask) in
            t.mask.clone().filter(|_| !t.shape(value).is_uniform()).into_iter().flatten().enumerate().skip(1)
        {
            let (any, own) = (t.b.any(&[mask]), t.of_an_active_lane(value, part, Some(mask)));
            chosen = t.b.select(any, own, chosen);
        }
        return t.b.set(variable, chosen);
    }
    for part in 0..t.tile.parts() {
        let (address, vector) = (slot_address(t, slot, part), t.vector(value, part));
        let (stored, mask) = (to_stored(t.b, vector), t.mask_of(part));
        t.memory().store_context(address, stored, mask);
    }
}
