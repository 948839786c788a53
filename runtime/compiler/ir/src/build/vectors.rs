//! Builds the small operations on vectors and masks.

use super::Builder;
use crate::code::{Binary, Compare, Op, Type, Value};

impl Builder<'_> {
    pub fn splat(&mut self, scalar: Value, lanes: u16) -> Value {
        self.push(Op::Splat, self.ty(scalar).with_lanes(lanes), &[scalar])
    }

    /// The constant vector `start, start + stride, ...`.
    pub fn sequence(&mut self, vector: Type, start: i64, stride: i64) -> Value {
        let lanes: Vec<u64> =
            (0..vector.lanes.into()).map(|lane| start.wrapping_add(stride.wrapping_mul(lane)) as u64).collect();
        self.lanes(vector, &lanes)
    }

    pub fn lane(&mut self, vector: Value, lane: Value) -> Value {
        self.push(Op::Extract, self.ty(vector).element(), &[vector, lane])
    }

    pub fn first_lane(&mut self, vector: Value) -> Value {
        let zero = self.int(Type::I64, 0);
        self.lane(vector, zero)
    }

    /// The mask, or one with so many lanes that are all on.
    pub fn mask_or_all(&mut self, mask: Option<Value>, lanes: u16) -> Value {
        mask.unwrap_or_else(|| self.bits(Type::BOOL.with_lanes(lanes), 1))
    }

    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.push(Op::MaskBits, Type::I64, &[mask])
    }

    /// The lanes that are on in any of these masks, of which there is at least one.
    pub fn union(&mut self, masks: &[Value]) -> Value {
        masks[1..].iter().fold(masks[0], |all, &mask| self.binary(Binary::Or, all, mask))
    }

    /// Whether a lane of any of these masks is on.
    pub fn any(&mut self, masks: &[Value]) -> Value {
        let all = self.union(masks);
        let bits = self.mask_bits(all);
        self.compare_with(Compare::Ne, bits, 0)
    }

    /// Whether every lane is on.
    pub fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.compare_with(Compare::Eq, bits, (u64::MAX >> (64 - self.ty(mask).lanes)) as i64)
    }

    /// In every lane, the values of its aligned cluster of lanes combined.
    pub fn reduce(&mut self, operation: Binary, vector: Value, cluster: usize) -> Value {
        let lanes = usize::from(self.ty(vector).lanes);
        (0..cluster.clamp(1, lanes).ilog2()).fold(vector, |sum, level| {
            let partner = super::shuffles::shuffle(self, [sum; 2], (0..lanes).map(|lane| lane ^ (1 << level)));
            self.binary(operation, sum, partner)
        })
    }

    /// Builds a loop that runs `step` with the number of each lane that is on, from the lowest.
    pub fn for_active_lanes(&mut self, mask: Value, step: impl FnOnce(&mut Self, Value)) {
        let bits = self.mask_bits(mask);
        self.while_loop(
            &[bits],
            |b, left| b.compare_with(Compare::Ne, left[0], 0),
            |b, left| {
                let lane = b.unary(crate::code::Unary::TrailingZeros, left[0]);
                step(b, lane);
                let below = b.with(Binary::Add, left[0], -1);
                vec![b.binary(Binary::And, left[0], below)]
            },
        );
    }
}
