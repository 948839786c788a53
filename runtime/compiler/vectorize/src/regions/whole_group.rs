//! Readies a kernel for a tile that is its whole work-group.
//!
//! Each instruction then runs for all work-items before the next starts, so the kernel is one region and its barriers need no
//! code. Local ids are constants, what lives across a barrier stays in registers, and so may local memory.

use clforge_abi::{Facts, Tile, Walk};
use clforge_ir::{Function, Op, Target, run};
use clforge_opt::{UnrollBudget, simplify, unroll};

use super::{Arrangement, Cut, Effort, Grouping, place_ids};
use crate::analysis::ContextSlots;

/// The most vectors in such a tile, and the fewest lanes in one.
const VECTORS: u64 = 64;
const FEWEST_LANES: u64 = 4;
/// The most instructions that its vectors may add up to.
const CODE: usize = 10_000;
/// The instructions that a loop may grow to. The steps of a tree sum or a scan then each know their places.
const UNROLLED: usize = 300;

/// The tile, if the kernel has barriers and its work-group is a few whole vectors.
pub fn whole_group_tile(kernel: &Function, facts: &Facts, target: &Target) -> Option<Tile> {
    let [length, rows, depth] = facts.local_size.filter(|_| !facts.checked)?;
    let lanes = length.min(target.lanes().into());
    let vectors = length / lanes * rows;
    let fits = (length * rows).is_power_of_two() && depth == 1 && lanes >= FEWEST_LANES && vectors <= VECTORS;
    let leaves_code = |op: &Op| matches!(op, Op::Call(_) | Op::Support { pure: false, .. } | Op::SubGroup(_));
    let suits = kernel.contains(|op| *op == Op::Barrier) && !kernel.contains(leaves_code);
    let (lanes, columns, rows) = (lanes as u16, (length / lanes) as u16, rows as u16);
    (fits && suits && kernel.size() * vectors as usize <= CODE).then_some(Tile {
        walk: Walk::WholeGroup,
        lanes,
        columns,
        rows,
        speculate: true,
    })
}

/// `None` if work-items may be in different places at a barrier.
pub fn arrange_whole_group<'a>(kernel: &Function, tile: Tile, facts: &'a Facts) -> Option<Arrangement<'a>> {
    let mut f = place_ids(kernel, facts, Grouping::AsEnqueued);
    run!(simplify(&mut f));
    let room = (CODE / tile.parts()).saturating_sub(f.size());
    if run!(unroll(&mut f, UnrollBudget { usual: 0, over_private_array: 0, across_barriers: UNROLLED.min(room) })) {
        run!(simplify(&mut f));
    }
    let uncut = Cut { f, depths: vec![0], slots: ContextSlots::default() };
    let arrangement = Arrangement::new(uncut, tile, facts, Grouping::AsEnqueued, Effort::Full);
    let is_together = !arrangement.analyse(&arrangement.regions[0], tile).divergence.apart_at_barrier;
    is_together.then_some(arrangement)
}
