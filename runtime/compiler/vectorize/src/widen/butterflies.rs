//! Loads and stores in which lanes swap places in pairs: a whole vector, and a permutation.
//!
//! Lane `n` wants element `n ^ distance` of a block. That order is its own inverse, so it serves values and masks alike,
//! in both directions.

use clforge_ir::{Binary, Compare, Op, Type, Value};

use super::values::TileValues;
use super::vector_memory::Addresses;
use crate::analysis::AccessGroup;

/// A butterfly in one part of a tile.
pub struct Butterfly {
    /// The block's first element.
    pub address: Value,
    /// The elements that active lanes want.
    pub mask: Option<Value>,
    order: Value,
}

impl Butterfly {
    /// `None` if the group is none, or the target cannot permute it.
    pub fn of(t: &mut TileValues, group: &AccessGroup, part: usize, mask: Option<Value>) -> Option<Self> {
        let (lanes, words) = (t.tile.lanes, t.wide(Type::I32));
        let distance = t.first(group.permuted_by(lanes, t.around.target)?, part);
        let within = t.b.with(Binary::And, distance, i64::from(lanes) - 1);
        let Addresses { base, index, scale } = t.addresses(group.base, group.members[0].0, part);
        let first = t.b.first_lane(index);
        let lead = t.b.resize(within, t.b.ty(first), false);
        let lowest = t.b.binary(Binary::Sub, first, lead);
        let address = t.b.index(base, lowest, scale.into());

        let within = t.b.resize(within, Type::I32, false);
        let (numbers, within) = (t.b.sequence(words, 0, 1), t.b.splat(within, lanes));
        let mut this = Self { address, mask: None, order: t.b.binary(Binary::Xor, numbers, within) };
        this.mask = mask.map(|mask| {
            let element = Type::integer(8 * group.size as u32).expect("an element has an integer's size");
            let flags = t.b.resize(mask, element.with_lanes(lanes), true);
            let flags = this.reorder(t, flags);
            t.b.compare_with(Compare::SLt, flags, 0)
        });
        Some(this)
    }

    /// From the order of the lanes to that of memory, or back.
    pub fn reorder(&self, t: &mut TileValues, vector: Value) -> Value {
        t.b.push(Op::Permute, t.b.ty(vector), &[vector, self.order])
    }
}
