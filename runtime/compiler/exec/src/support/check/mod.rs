//! What a launch in checked mode knows of its objects, and the report that it makes of failed tests.

mod explain;
mod finding;
mod host;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use clforge_abi::check::{Checks, ITEM_ALIGNMENT, Object, Place, Region};
use clforge_ir::Sorting;
use finding::{CONTINUE, Finding, TRAP, publish};
pub use host::host_memory;

use super::State;
use crate::shadow::stamps::Stamps;

/// After this many failures at one place, a work-item that fails there in a loop may end, since the loop might not.
const PATIENCE: u64 = 1 << 16;

#[derive(Debug)]
pub struct Checker {
    kernel: String,
    grid: Grid,
    checks: Checks,
    /// For each site.
    failures: Vec<AtomicU64>,
    /// By each object's number. Object 0 is all that lies in no other.
    regions: Vec<Region>,
    descriptions: Vec<String>,
    /// The numbers of the objects that have an address, by that address, each with the one so far that ends last.
    by_address: Vec<(u64, usize)>,
    host_memory: OnceLock<Vec<Region>>,
    stamps: Stamps,
    /// By the site and the kind, the failure of the first work-item.
    earliest: Mutex<BTreeMap<(usize, &'static str), Failure>>,
    /// The first work-item that stopped in each way.
    stops: Mutex<BTreeMap<Stop, [u64; 3]>>,
}

/// Where a work-item has ended early, and the words for it.
type Stop = (Option<Place>, String);

/// The range of a launch, and the size of its groups as it was enqueued.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

impl Grid {
    fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|d| self.global[d].div_ceil(self.local[d]))
    }
}

/// What compiled code says of a failed test.
#[derive(Clone, Copy, Debug)]
struct Failure {
    object: u64,
    offset: u64,
    bytes: u64,
    other: u64,
    ids: [u64; 3],
}

/// Work-items sort by their linear ids.
fn rank([x, y, z]: [u64; 3]) -> [u64; 3] {
    [z, y, x]
}

/// Memory that a launch may use.
pub struct Memory {
    pub object: Object,
    /// 0 if the launch does not know it.
    pub address: u64,
    pub start: u64,
    /// As in a [`Region`].
    pub marks: u64,
    /// Whether it may have stamps. A whole mapping of the host's is too large for them.
    pub is_watchable: bool,
    /// Whether a write would do the host no harm, even if the object is not writable.
    pub bears_writes: bool,
}

impl Memory {
    pub fn whole(object: Object, address: u64) -> Self {
        Self { object, address, start: 0, marks: 0, is_watchable: true, bears_writes: false }
    }
}

impl Checker {
    /// `arguments` has an entry for each of the kernel's. `others` is what it may reach through pointers in memory.
    pub fn new(
        kernel: &str,
        grid: Grid,
        checks: &Checks,
        arguments: Vec<Memory>,
        others: Vec<Memory>,
    ) -> Result<Self, String> {
        let own = checks.objects.iter().map(|object| Memory::whole(object.clone(), 0));
        let first_other = 1 + arguments.len() + own.len();
        let (mut regions, mut descriptions, mut watched) = (vec![Region::NOWHERE], vec![String::new()], Vec::new());
        for Memory { object, address, start, marks, is_watchable, bears_writes } in
            arguments.into_iter().chain(own).chain(others)
        {
            // A program that goes on past its faults may count on such writes, since drivers do not stop them.
            let forbids_writes = !object.writable && bears_writes && *CONTINUE;
            let (number, writable) = (regions.len(), if object.writable || forbids_writes { object.size } else { 0 });
            let key = Some(number).filter(|&number| number < first_other);
            watched
                .extend(checks.watched.iter().find(|how| how.object == key && is_watchable).map(|&how| (number, how)));
            regions.push(Region {
                object: number as u64,
                address,
                start,
                readable: object.size,
                writable,
                forbids_writes: forbids_writes.into(),
                marks,
                ..Region::NOWHERE
            });
            descriptions.push(object.description);
        }
        let span = grid.local.iter().product::<u64>().next_multiple_of(ITEM_ALIGNMENT);
        let items = grid.groups().into_iter().fold(span, u64::saturating_mul);
        let stamps = Stamps::new(&mut regions, watched, items)
            .map_err(|why| format!("kernel {kernel} cannot be checked for races on global memory: {why}"))?;
        let mut placed: Vec<&Region> = regions.iter().filter(|region| region.address != 0).collect();
        placed.order_by_key(|region| region.address);
        let reach = |region: &Region| (region.address.wrapping_add(region.readable), region.writable);
        let by_address = placed.into_iter().scan(&regions[0], |widest, region| {
            *widest = if reach(region) > reach(widest) { region } else { widest };
            Some((region.address, widest.object as usize))
        });
        Ok(Self {
            kernel: kernel.into(),
            grid,
            checks: checks.clone(),
            failures: checks.sites.iter().map(|_| AtomicU64::new(0)).collect(),
            by_address: by_address.collect(),
            regions,
            descriptions,
            host_memory: OnceLock::new(),
            stamps,
            earliest: Mutex::default(),
            stops: Mutex::default(),
        })
    }

    /// What compiled code reads. It lasts as long as `self`.
    pub(super) fn visible(&self) -> clforge_abi::support::State {
        clforge_abi::support::State {
            regions: self.regions.as_ptr().expose_provenance(),
            first_stamp: self.stamps.first,
        }
    }

    /// Notes that a work-item has ended early: at a failed assertion, whose place is known, or at a trap.
    pub(super) fn stop(&self, place: Option<Place>, message: String, ids: [u64; 3]) {
        let mut stops = self.stops.lock().unwrap_or_else(PoisonError::into_inner);
        let first = stops.entry((place, message)).or_insert(ids);
        *first = std::cmp::min_by_key(*first, ids, |&ids| rank(ids));
    }

    /// Fails with a line for each kind of fault at each place, if there was any.
    pub(super) fn finish(self) -> Result<(), String> {
        let earliest = self.earliest.lock().unwrap_or_else(PoisonError::into_inner);
        let stops = self.stops.lock().unwrap_or_else(PoisonError::into_inner);
        let failed = earliest.iter().map(|(&(site, _), &failure)| self.explain(&self.checks.sites[site], failure));
        let stopped = stops.iter().map(|((place, message), &ids)| Finding {
            kind: if place.is_some() { "assertion" } else { TRAP },
            kernel: self.kernel.clone(),
            by: self.actor(place.clone(), ids, None),
            message: message.clone(),
            bytes: None,
            other: None,
            callers: Vec::new(),
        });
        let mut findings: Vec<Finding> = failed.chain(stopped).collect();
        findings.order_by_key(|Finding { by, kind, .. }| {
            (by.place.is_none(), by.place.clone(), *kind, by.work_item.iter().rev().copied().collect::<Vec<u64>>())
        });
        findings.dedup_by(|later, first| (&later.by.place, later.kind) == (&first.by.place, first.kind));
        if findings.is_empty() { Ok(()) } else { publish(&findings) }
    }
}

/// Notes a failed test. Yields 1 if the work-item should stop.
pub(super) extern "C" fn report(
    state: &State,
    site: u32,
    object: u64,
    offset: u64,
    bytes: u64,
    other: u64,
    x: u64,
    y: u64,
    z: u64,
) -> u32 {
    let (site, failure) = (site as usize, Failure { object, offset, bytes, other, ids: [x, y, z] });
    let Some((checker, failures)) =
        state.checker.as_ref().and_then(|checker| Some((checker, checker.failures.get(site)?)))
    else {
        return 1;
    };
    // Past that count, nothing is written that other threads read.
    if failures.load(Ordering::Relaxed) >= PATIENCE || failures.fetch_add(1, Ordering::Relaxed) >= PATIENCE {
        return 1;
    }
    let kind = checker.kind(checker.checks.sites[site].test, failure);
    let mut earliest = checker.earliest.lock().unwrap_or_else(PoisonError::into_inner);
    let first = earliest.entry((site, kind)).or_insert(failure);
    *first = std::cmp::min_by_key(*first, failure, |failure| rank(failure.ids));
    0
}

/// The object that an access is meant for, given its address and the pointer that it was reached from.
///
/// With fine-grained system SVM, a kernel may follow a pointer to any memory that the host has.
pub(super) extern "C" fn locate(state: &State, address: u64, root: u64) -> &Region {
    static NOWHERE: Region = Region::NOWHERE;
    let Some(checker) = &state.checker else { return &NOWHERE };
    let holder = |address: u64| {
        let (_, number) =
            checker.by_address[..checker.by_address.partition_point(|&(start, _)| start <= address)].last()?;
        checker.regions.get(*number).filter(|region| region.holds(address))
    };
    let of_host = || {
        let mappings = checker.host_memory.get_or_init(host_memory);
        mappings[..mappings.partition_point(|mapping| mapping.address <= address)]
            .last()
            .filter(|mapping| mapping.holds(address))
    };
    holder(address).or_else(|| holder(root)).or_else(of_host).unwrap_or(&NOWHERE)
}
