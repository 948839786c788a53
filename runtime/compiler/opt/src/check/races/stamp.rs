//! The bits of a stamp, and the test of whether one is a rival's.
//!
//! From its lowest bit on, a stamp has:
//!
//! ```text
//! local, 32 bits:    access | local linear id | phase
//! global, 64 bits:   access | phase | work-item
//! ```
//!
//! The access is its number, above a bit that says whether a release may follow it. The phase counts the barriers
//! before it, from 1. Once that count is full, no more races are found within a group. Each launch numbers its
//! work-items after those of the last, so the stamps of global memory need no clearing.

use std::mem::offset_of;

use clforge_abi::MAX_WORK_GROUP_SIZE;
use clforge_abi::check::{GLOBAL_ITEM_SHIFT, ITEM_ALIGNMENT, Numbering, OTHER_ITEM_SHIFT};
use clforge_abi::support::State;
use clforge_ir::{Binary, Builder, Compare, Id, Op, Space, Type, Value};

use crate::check::{linear_id, place_in_group};

/// The most bits for the access.
pub const ACCESS_BITS: u32 = 12;
/// The bit that says that a release may follow.
pub const RELEASES: i64 = 1;
/// The greatest phase that any stamp has room for.
pub const LAST_PHASE: i64 = (1 << 18) - 1;
const LOCAL_ID_BITS: u32 = MAX_WORK_GROUP_SIZE.ilog2();

#[derive(Clone, Copy)]
pub struct Format {
    pub numbering: Numbering,
    pub access_bits: u32,
    /// Work-items whose numbers agree but for these bits count as one.
    pub ignored_bits: i64,
}

/// The stamp of the access that is being made.
#[derive(Clone, Copy)]
pub struct Own {
    format: Format,
    pub stamp: Value,
    /// Whether its phase is below the last.
    counts_barriers: Value,
}

impl Format {
    pub fn space(self) -> Space {
        if self.numbering == Numbering::InGroup { Space::Local } else { Space::Global }
    }

    pub fn ty(self) -> Type {
        if self.numbering == Numbering::InGroup { Type::I32 } else { Type::I64 }
    }

    fn item_shift(self) -> u32 {
        if self.numbering == Numbering::InGroup { self.access_bits } else { GLOBAL_ITEM_SHIFT }
    }

    /// The lowest bit of the phase, and its greatest value.
    fn phases(self) -> (u32, i64) {
        let (low, high) = match self.numbering {
            Numbering::InGroup => (self.access_bits + LOCAL_ID_BITS, 32),
            _ => (self.access_bits, GLOBAL_ITEM_SHIFT),
        };
        (low, LAST_PHASE.min((1 << (high - low)) - 1))
    }

    /// `phase` is an `I32`.
    pub fn own(self, b: &mut Builder<'_>, access: i64, phase: Value) -> Own {
        let (phase_shift, last) = self.phases();
        let counts_barriers = b.compare_with(Compare::ULt, phase, last);
        let phase = b.with(Binary::UMin, phase, last);
        let phase = b.resize(phase, self.ty(), false);
        let phase = b.with(Binary::Shl, phase, phase_shift.into());
        let (start, item) = match self.numbering {
            Numbering::InGroup => {
                let (item, zero) = (place_in_group(b).0, b.bits(Type::I32, 0));
                (phase, b.select(counts_barriers, item, zero))
            }
            Numbering::InRange => {
                let from_offset = |b: &mut Builder<'_>, dimension: u8| {
                    let [id, offset] = [Id::Global(dimension), Id::GlobalOffset(dimension)].map(|id| b.id(id));
                    b.binary(Binary::Sub, id, offset)
                };
                (first_of_launch(b), linear_id(b, Type::I64, from_offset, Id::GlobalSize).0)
            }
            Numbering::ByGroups => {
                let (first, item) = (stamps_of_group(b).0, place_in_group(b).0);
                (b.binary(Binary::Add, first, phase), b.resize(item, Type::I64, false))
            }
        };
        let (start, item) = (b.with(Binary::Add, start, access), b.with(Binary::Shl, item, self.item_shift().into()));
        Own { format: self, stamp: b.binary(Binary::Add, start, item), counts_barriers }
    }

    /// A rival's stamp as a report takes it.
    pub fn reported(self, b: &mut Builder<'_>, stamp: Value) -> Value {
        let stamp = b.resize(stamp, Type::I64, false);
        let own_bits = if self.numbering == Numbering::InGroup {
            b.low_bits(stamp, self.access_bits + LOCAL_ID_BITS)
        } else {
            let first = first_of_launch(b);
            b.binary(Binary::Sub, stamp, first)
        };
        let (item, access) =
            (b.with(Binary::LShr, own_bits, self.item_shift().into()), b.low_bits(stamp, self.access_bits));
        let (item, number) = (b.with(Binary::Shl, item, OTHER_ITEM_SHIFT.into()), b.with(Binary::LShr, access, 1));
        b.binary(Binary::Or, item, number)
    }
}

impl Own {
    /// Whether a stamp is another work-item's in this launch, and no barrier has come between.
    pub fn is_rival(self, b: &mut Builder<'_>, stamp: Value) -> Value {
        let (format, one_item) = (self.format, 1i64 << self.format.item_shift());
        let difference = b.binary(Binary::Xor, stamp, self.stamp);
        let difference = b.with(Binary::And, difference, !(format.ignored_bits * one_item));
        if format.numbering == Numbering::InGroup {
            let beyond_access = b.with(Binary::Sub, difference, one_item);
            return b.compare_with(Compare::ULt, beyond_access, (MAX_WORK_GROUP_SIZE as i64 - 1) * one_item);
        }
        let (first, least) = (first_of_launch(b), b.int(Type::I64, one_item));
        let (is_current, is_another) =
            (b.compare(Compare::ULe, first, stamp), b.compare(Compare::ULe, least, difference));
        let is_rival = b.binary(Binary::And, is_current, is_another);
        if format.numbering == Numbering::InRange {
            return is_rival;
        }
        let ((first, span), (phase_shift, last)) = (stamps_of_group(b), format.phases());
        let (from_first, phases) =
            (b.binary(Binary::Sub, stamp, first), b.with(Binary::And, difference, last << phase_shift));
        let (is_stranger, is_in_phase) =
            (b.compare(Compare::ULe, span, from_first), b.compare_with(Compare::Eq, phases, 0));
        let is_in_phase = b.binary(Binary::And, is_in_phase, self.counts_barriers);
        let is_unordered = b.binary(Binary::Or, is_stranger, is_in_phase);
        b.binary(Binary::And, is_rival, is_unordered)
    }
}

fn first_of_launch(b: &mut Builder<'_>) -> Value {
    let state = b.push(Op::State, Type::PTR, &[]);
    b.push(Op::Field(offset_of!(State, first_stamp) as u32), Type::I64, &[state])
}

/// The least stamp of the work-group, and the distance to that of the next.
fn stamps_of_group(b: &mut Builder<'_>) -> (Value, Value) {
    let group = linear_id(b, Type::I64, |b, dimension| b.id(Id::Group(dimension)), Id::GroupCount).0;
    let size = linear_id(b, Type::I64, |b, _| b.bits(Type::I64, 0), Id::EnqueuedLocalSize).1;
    let size = super::round_up(b, size, ITEM_ALIGNMENT);
    let span = b.with(Binary::Shl, size, GLOBAL_ITEM_SHIFT.into());
    let (first, before) = (first_of_launch(b), b.binary(Binary::Mul, group, span));
    (b.binary(Binary::Add, first, before), span)
}
