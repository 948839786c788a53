//! What compiled code asks of the launch that runs it.

use serde::{Deserialize, Serialize};

use crate::check::Checks;
use crate::tile::Tile;

/// What a launch must know of a version's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub tile: Tile,
    /// Whether the code cannot tell how work-items are grouped, so that a launch may group them as it likes, in
    /// multiples of [`Facts::group_alignment`](crate::Facts::group_alignment).
    pub ungrouped: bool,
    /// Scratch memory starts with the kernel's `local` variables, which take this many bytes.
    pub local_bytes: u64,
    /// Private memory follows, with this many bytes for each vector.
    pub private_bytes: u64,
    /// The alignment that scratch memory needs: a power of two, up to [`MAX_ALIGNMENT`](crate::entry::MAX_ALIGNMENT).
    pub scratch_alignment: u64,
    /// Whether every vector of a work-group needs its own, or only those of one tile.
    pub has_barriers: bool,
    pub checks: Checks,
    /// Without loops, every work-item takes about as long in one launch as in the next.
    pub has_loops: bool,
    /// Whether a constant bound shows that a loop runs very long.
    pub has_long_loop: bool,
    /// Whether a loop watches global memory. It may be waiting for an earlier work-group, so those must start in order.
    pub may_wait: bool,
    /// Whether it pools atomics. Each call of the code then ends by making them, so few long calls are faster than many.
    pub pools_atomics: bool,
    /// Whether loops would run in vectors of iterations on the scalar tile. Only the cost model's own choice finds out.
    pub scalar_has_vector_loops: bool,
    /// Other tiles that might be faster, the likeliest first.
    pub candidates: Vec<Tile>,
    /// The kernel's instructions before widening.
    pub size: u64,
}

impl Layout {
    /// The scratch memory for work-groups of this size, apart from `local` arguments.
    pub fn scratch_bytes(&self, local_size: [u64; 3]) -> u64 {
        let [x, y, z] = self.tile.walk.extents(local_size);
        let slots =
            if self.has_barriers { x.div_ceil(self.tile.lanes.into()) * y * z } else { self.tile.parts() as u64 };
        self.local_bytes + slots * self.private_bytes
    }
}
