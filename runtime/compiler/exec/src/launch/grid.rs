//! How a range is cut into work-groups.

use clforge_abi::signature::KernelSignature;
use clforge_abi::{Layout, MAX_WORK_GROUP_SIZE};

use super::{Launch, LaunchError};
use crate::threads::cores;

/// The most private memory of one work-group, or of one work-item.
const GROUP_MEMORY: u64 = 256 << 20;
/// The work-items that a group gets if the choice is ours and the kernel can tell.
const SUGGESTED: u64 = 256;
const SMALLEST_SUGGESTED: u64 = 32;
/// The groups for each thread that leave room to even out the work.
const GROUPS_PER_WORKER: u64 = 16;
/// The width and height of a group that holds whole tiles of most shapes.
const ANY_TILE: [u64; 2] = [128, 16];
/// Among more groups than this, a short one is too rare to move a median.
const LONGEST_PERIOD: u64 = 8;

/// The largest work-group that a kernel can run. It is 0 if one work-item's private memory is past the limit.
pub fn max_work_group_size(signature: &KernelSignature) -> u64 {
    let fitting = GROUP_MEMORY / signature.private_memory.max(1);
    if fitting == 0 { 0 } else { signature.device.max_work_group_size().min(1 << fitting.ilog2()) }
}

/// The local size of a launch that gives none. It divides the global size, and leaves two groups for each core if
/// those can still fill vectors.
pub fn suggested_local_size(signature: &KernelSignature, global: [u64; 3]) -> [u64; 3] {
    let items = global.iter().fold(1u64, |items, &size| items.saturating_mul(size));
    let share = (items / (2 * cores() as u64)).max(SMALLEST_SUGGESTED);
    let mut room = SUGGESTED.min(1 << share.ilog2()).min(max_work_group_size(signature)).max(1);
    signature.required_work_group_size.unwrap_or_else(|| {
        global.map(|size| {
            let even = 1 << size.trailing_zeros().min(room.ilog2());
            // Whole vectors are best. Failing that, a long row wastes least.
            let local =
                if even >= 16 { even } else { (1..=room.min(size)).rev().find(|local| size % local == 0).unwrap_or(1) };
            room /= local;
            local
        })
    })
}

/// Spares the division in the usual case.
pub(super) fn divides(local: u64, global: u64) -> bool {
    if local.is_power_of_two() { global & (local - 1) == 0 } else { global.is_multiple_of(local) }
}

#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub local: [u64; 3],
    pub groups: [u64; 3],
    pub units: u64,
    pub regrouped: bool,
}

impl Grid {
    /// A grid on which all these versions of the code can run. So can any later version that is blind to groups, as the
    /// alignment is the launch's own. It suits the first one best.
    pub fn new<'l>(
        launch: &Launch,
        layouts: impl Iterator<Item = &'l Layout> + Clone,
        workers: usize,
    ) -> Result<Self, LaunchError> {
        let global = launch.range.global;
        let regrouped = layouts.clone().all(|layout| layout.ungrouped && !layout.may_wait);
        let local = if regrouped {
            regroup(global, launch.workload.facts.group_alignment(), layouts, workers as u64)
        } else {
            launch.local
        };
        let groups = [0, 1, 2].map(|d| if global[d] <= local[d] { 1 } else { global[d].div_ceil(local[d]) });
        let units = groups.iter().try_fold(1u64, |units, &count| units.checked_mul(count));
        let units =
            units.ok_or_else(|| LaunchError { message: format!("a range of {global:?} has too many work-groups") })?;
        Ok(Self { local, groups, units, regrouped })
    }

    /// Whether code that came after the grid was made can run on it.
    pub fn suits(&self, layout: &Layout) -> bool {
        !self.regrouped || (layout.ungrouped && !layout.may_wait)
    }

    /// The consecutive groups that always hold about the same work. Where a row has few, its short last one counts.
    pub fn period(&self, global: [u64; 3]) -> u64 {
        let spans = (0..3).map(|d| (d, self.groups[..=d].iter().product()));
        let uneven = spans.filter(|&(d, span)| span <= LONGEST_PERIOD && !divides(self.local[d], global[d]));
        uneven.map(|(_, span)| span).max().unwrap_or(1)
    }
}

/// Groups of whole tiles, as long along the lanes as there is work to spare: memory is read best in long rows.
fn regroup<'l>(
    global: [u64; 3],
    alignment: u64,
    layouts: impl Iterator<Item = &'l Layout> + Clone,
    workers: u64,
) -> [u64; 3] {
    let mut local = [alignment, 1, 1];
    for tile in layouts.clone().map(|layout| layout.tile) {
        let [lanes, rows, _] = tile.walk.dimensions();
        local[lanes] = local[lanes].max(tile.width());
        local[rows] = local[rows].max(tile.rows.into());
    }
    let per_group = global.iter().fold(1u64, |items, &size| items.saturating_mul(size)) / (GROUPS_PER_WORKER * workers);
    let wanted = per_group.min(MAX_WORK_GROUP_SIZE);
    let items = |local: &[u64; 3]| (0..3).map(|d| local[d].min(global[d])).product::<u64>();
    // Scalar code may give way to any tile before the launch ends.
    let is_scalar = layouts.clone().all(|layout| layout.tile.lanes == 1);
    let for_any_tile = [(0, ANY_TILE[0]), (1, ANY_TILE[1])].into_iter().filter(|_| is_scalar);
    let dimensions = layouts.take(1).flat_map(|layout| layout.tile.walk.dimensions());
    for (d, length) in for_any_tile.chain(dimensions.map(|d| (d, u64::MAX))) {
        while local[d] < global[d].min(length) && 2 * items(&local) <= wanted {
            local[d] *= 2;
        }
    }
    local
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_timed_turn_spans_a_short_row_of_groups_whose_last_is_small() {
        let period = |global: [u64; 3], local: [u64; 3]| {
            let groups = [0, 1, 2].map(|d| global[d].div_ceil(local[d]));
            super::Grid { local, groups, units: groups.iter().product(), regrouped: true }.period(global)
        };
        assert_eq!(period([528, 512, 1], [512, 8, 1]), 2);
        assert_eq!(period([1024, 512, 1], [512, 8, 1]), 1);
        assert_eq!(period([64, 20, 100], [32, 8, 1]), 6);
        assert_eq!(period([100_001, 1, 1], [512, 1, 1]), 1);
    }
}
