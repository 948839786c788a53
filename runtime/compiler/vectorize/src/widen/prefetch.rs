//! Asks early for the global memory that the next work-groups will touch.
//!
//! A CPU foresees a few long streams. A work-group of 16 by 16 has many short ones, which its neighbours carry on.

use clforge_ir::Space;

use super::memory::start;
use super::values::TileValues;
use crate::analysis::{AccessGroup, Method};

/// The fewest rows in a work-group that are too many streams, and the longest row that is too short for one.
const MANY_ROWS: u64 = 8;
const SHORT_ROW: i64 = 512;
/// The least distance along a row at which a line arrives in time.
const LEAD: i64 = 256;

/// The length of a work-group's rows, if it has so many that their accesses should prefetch.
pub fn short_rows(local_size: [u64; 3]) -> Option<i64> {
    (local_size[1] >= MANY_ROWS).then_some(local_size[0] as i64)
}

pub fn prefetch(t: &mut TileValues, group: &AccessGroup, part: usize) {
    let is_dense = matches!(group.method, Method::Contiguous | Method::Interleaved(_));
    let (Some(row), Some(stride)) = (t.around.prefetched_row, t.shape(group.base).stride) else { return };
    if !is_dense || group.access.space != Space::Global || row * stride > SHORT_ROW {
        return;
    }
    let (first, bytes) = (start(t, group, part), stride * i64::from(t.tile.lanes));
    let ahead = t.b.offset(first, LEAD.max(row * stride));
    t.memory().prefetch(ahead, bytes);
}
