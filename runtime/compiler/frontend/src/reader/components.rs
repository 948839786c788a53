//! Finds which components of a vector a store really changes.
//!
//! For `p->x = 1` or `(*p)[i] = 1` clang loads a whole vector and stores it again, which would undo another work-item's
//! write to `p->y`. So the reader follows what memory is sure to hold, and stores only what differs.

use clforge_ir::{Builder, Compare, Map, Op, Set, Value};

use super::operand::Scalars;

/// An address, as a base and a constant offset.
pub type Place = (Value, i64);

/// How many choices between a new value and the old one are followed.
const DEEPEST_CHOICE: u32 = 32;

/// The components of vectors that memory is sure to hold still.
#[derive(Default)]
pub struct Contents {
    /// Names the state of memory. Each write starts a new epoch, as does a block with several ways in.
    epoch: u32,
    epochs: u32,
    held: Set<(u32, Place, Value)>,
    /// The vectors that were made by replacing the component at a variable index.
    insertions: Map<Scalars, Insertion>,
}

#[derive(Clone)]
pub struct Insertion {
    pub before: Scalars,
    pub index: Value,
    pub new: Value,
}

impl Contents {
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// Goes on from an earlier state, or from an unknown one.
    pub fn resume(&mut self, epoch: Option<u32>) {
        self.epochs += 1;
        self.epoch = epoch.unwrap_or(self.epochs);
    }

    /// Notes that memory now holds these values.
    pub fn hold(&mut self, values: impl IntoIterator<Item = (Place, Value)>) {
        self.held.extend(values.into_iter().map(|(place, value)| (self.epoch, place, value)));
    }

    pub fn holds(&self, place: Place, value: Value) -> bool {
        self.held.contains(&(self.epoch, place, value))
    }

    pub fn note_insertion(&mut self, result: &Scalars, insertion: Insertion) {
        self.insertions.insert(result.clone(), insertion);
    }

    /// How a vector was made, if that was from the one that memory holds.
    pub fn insertion_into_held(&self, vector: &Scalars, places: &[Place]) -> Option<Insertion> {
        let is_held =
            |insertion: &&Insertion| places.iter().zip(&insertion.before).all(|(&at, &old)| self.holds(at, old));
        self.insertions.get(vector).filter(is_held).cloned()
    }

    /// The condition under which storing `value` may change memory.
    pub fn changes(&self, b: &mut Builder, place: Place, value: Value) -> Value {
        self.changes_within(b, place, value, &mut { DEEPEST_CHOICE })
    }

    fn changes_within(&self, b: &mut Builder, place: Place, value: Value, budget: &mut u32) -> Value {
        let is_held = self.holds(place, value);
        if is_held || b.f[value].op != Op::Select || *budget == 0 {
            return b.boolean(!is_held);
        }
        *budget -= 1;
        let [condition, if_true, if_false] = [0, 1, 2].map(|n| b.f[value].args[n]);
        let [if_true, if_false] = [if_true, if_false].map(|choice| self.changes_within(b, place, choice, budget));
        if if_true == if_false { if_true } else { b.select(condition, if_true, if_false) }
    }
}

/// An index into a vector, or zero if it is out of range, where the result is undefined.
pub fn within(b: &mut Builder, index: Value, length: usize) -> Value {
    let (fits, zero) = (b.compare_with(Compare::ULt, index, length as i64), b.bits(b.ty(index), 0));
    b.select(fits, index, zero)
}
