//! Finds room for a launch's stamps of global memory.
//!
//! Objects that overlap share their stamps. Each such run of memory whose accesses can conflict gets the planes that the
//! code touches, all in one arena. The arena is kept for the next launch, which numbers its work-items after this one's
//! and so need not clear it.

use std::sync::{Mutex, PoisonError};

use clforge_abi::check::{GLOBAL_ITEM_SHIFT, GLOBAL_STAMP_BYTES, ITEM_ALIGNMENT, Region, Roles, Watched};
use clforge_ir::Sorting;

use super::pages::Pages;

/// One more than the greatest number of a work-item.
const ITEMS: u64 = 1 << (64 - GLOBAL_ITEM_SHIFT);
/// The bytes between planes. An odd number of cache lines keeps one cell's stamps apart in the cache.
const GAP: u64 = 17 * 64;

static KEPT: Mutex<Option<Arena>> = Mutex::new(None);

#[derive(Debug)]
struct Arena {
    pages: Pages,
    /// No stamp in it has this number or a greater one.
    next_item: u64,
}

/// Keeps one launch's stamps alive.
#[derive(Debug, Default)]
pub struct Stamps {
    arena: Option<Arena>,
    /// The least stamp that the launch leaves.
    pub first: u64,
}

/// Objects that overlap.
struct Run {
    start: u64,
    end: u64,
    cell_bytes: u64,
    roles: Roles,
    stamped: Roles,
    members: Vec<usize>,
}

impl Run {
    fn plane_bytes(&self) -> u64 {
        ((self.end - self.start).div_ceil(self.cell_bytes) * GLOBAL_STAMP_BYTES).next_multiple_of(64) + GAP
    }
}

impl Stamps {
    /// Gives stamps to each region that needs them. `watched` has the regions' numbers, and `items` is the most numbers
    /// that the launch gives to work-items.
    pub fn new(regions: &mut [Region], watched: Vec<(usize, Watched)>, items: u64) -> Result<Self, String> {
        let runs = runs(regions, watched);
        let bytes = runs.iter().map(|run| run.plane_bytes() * run.stamped.planes().count() as u64).sum::<u64>();
        if bytes == 0 {
            return Ok(Self::default());
        }
        if items > ITEMS - ITEM_ALIGNMENT {
            return Err("it has too many work-items".into());
        }
        let kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner).take();
        let kept = kept.filter(|arena| arena.pages.size() as u64 >= bytes && arena.next_item + items <= ITEMS);
        let fresh = || Some(Arena { pages: Pages::new(bytes as usize)?, next_item: ITEM_ALIGNMENT });
        let mut arena =
            kept.or_else(fresh).ok_or_else(|| format!("there is no room for {bytes} bytes of shadow memory"))?;
        let (first, mut next_plane) = (arena.next_item << GLOBAL_ITEM_SHIFT, arena.pages.address() as u64);
        arena.next_item += items.next_multiple_of(ITEM_ALIGNMENT);
        for run in runs {
            for plane in run.stamped.planes() {
                for &member in &run.members {
                    let region = &mut regions[member];
                    region.planes[plane] =
                        next_plane + (region.address - run.start) / run.cell_bytes * GLOBAL_STAMP_BYTES;
                    region.is_watched = 1;
                }
                next_plane += run.plane_bytes();
            }
        }
        Ok(Self { arena: Some(arena), first })
    }
}

impl Drop for Stamps {
    fn drop(&mut self) {
        if let Some(arena) = self.arena.take() {
            *KEPT.lock().unwrap_or_else(PoisonError::into_inner) = Some(arena);
        }
    }
}

/// The runs in which a race is possible. A variable of the program's has no address here, and overlaps nothing.
fn runs(regions: &[Region], mut watched: Vec<(usize, Watched)>) -> Vec<Run> {
    watched.retain(|&(number, _)| regions[number].readable > 0);
    watched.order_by_key(|&(number, _)| regions[number].address);
    let mut runs: Vec<Run> = Vec::new();
    for (number, Watched { cell_bytes, roles, stamped, .. }) in watched {
        let (start, end) = (regions[number].address, regions[number].address + regions[number].readable);
        match runs.last_mut() {
            // Code that lets objects overlap gives them cells of one size.
            Some(run) if run.start != 0 && start < run.end && run.cell_bytes == cell_bytes => {
                run.end = run.end.max(end);
                run.roles.extend(roles.iter());
                run.stamped.extend(stamped.iter());
                run.members.push(number);
            }
            _ => runs.push(Run { start, end, cell_bytes, roles, stamped, members: vec![number] }),
        }
    }
    runs.retain(|run| !run.roles.contested().is_empty());
    runs
}
