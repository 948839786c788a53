//! What a launch in checked mode knows of its objects, and the report that it makes of failed tests.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use clforge_abi::check::{Checks, Object, Region, Site, Test};

use super::State;

/// After this many failures at one place, a work-item that fails there in a loop may end, since the loop might not.
const PATIENCE: u64 = 1 << 16;
/// Addresses below this are taken to come from a null pointer.
const NULL_PAGE: u64 = 4096;
/// The number of any memory of the host's that is no other object.
const HOST: u64 = u64::MAX;

#[derive(Debug)]
pub struct Checker {
    kernel: String,
    dimensions: usize,
    sites: Vec<(Site, AtomicU64)>,
    /// By each object's number. Object 0 is all that lies in no other.
    regions: Vec<Region>,
    descriptions: Vec<String>,
    /// The numbers of the objects that have an address, by that address, each with the one so far that ends last.
    by_address: Vec<(u64, usize)>,
    host_memory: OnceLock<Vec<Region>>,
    /// The first work-item to fail in each way at each place, and what it did.
    findings: Mutex<BTreeMap<(Place, &'static str), Finding>>,
}

/// A file and a line, which sort as the source does.
type Place = (usize, String);
/// A work-item's ids from the last dimension to the first, and what it did.
type Finding = ([u64; 3], String);

/// Memory that a launch may use, in the order of the objects' numbers.
pub struct Memory {
    pub object: Object,
    /// 0 if the launch does not know it.
    pub address: u64,
    pub start: u64,
}

impl Checker {
    /// `arguments` has an entry for each of the kernel's. `others` is what it may reach through pointers in memory.
    pub fn new(kernel: &str, dimensions: usize, checks: &Checks, arguments: Vec<Memory>, others: Vec<Memory>) -> Self {
        let own = checks.objects.iter().map(|object| Memory { object: object.clone(), address: 0, start: 0 });
        let (mut regions, mut descriptions) = (vec![Region::default()], vec![String::new()]);
        for Memory { object, address, start } in arguments.into_iter().chain(own).chain(others) {
            let writable = if object.writable { object.size } else { 0 };
            regions.push(Region { object: regions.len() as u64, address, start, readable: object.size, writable });
            descriptions.push(object.description);
        }
        let mut placed: Vec<&Region> = regions.iter().filter(|region| region.address != 0).collect();
        placed.sort_by_key(|region| region.address);
        let reach = |region: &Region| (region.address.wrapping_add(region.readable), region.writable);
        let by_address = placed.into_iter().scan(&regions[0], |widest, region| {
            *widest = if reach(region) > reach(widest) { region } else { widest };
            Some((region.address, widest.object as usize))
        });
        let (by_address, sites) =
            (by_address.collect(), checks.sites.iter().map(|site| (site.clone(), AtomicU64::new(0))));
        Self {
            kernel: kernel.into(),
            dimensions,
            sites: sites.collect(),
            regions,
            descriptions,
            by_address,
            host_memory: OnceLock::new(),
            findings: Mutex::default(),
        }
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// A line for each kind of fault at each place, if there was any.
    pub fn into_report(self) -> Option<String> {
        let findings = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
        let line = |(((_, place), _), (item, what)): ((Place, &str), Finding)| {
            let ids: Vec<String> = item.iter().rev().take(self.dimensions).map(u64::to_string).collect();
            format!("{place}: in kernel `{}`, work-item ({}) {what}", self.kernel, ids.join(", "))
        };
        Some(findings.into_iter().map(line).collect::<Vec<_>>().join("\n")).filter(|report| !report.is_empty())
    }

    /// The kind of a fault, and the words for it.
    fn explain(&self, test: Test, object: usize, offset: u64, bytes: u64) -> Option<(&'static str, String)> {
        let verb = if matches!(test, Test::Access { writes: true, .. } | Test::Race { writes: true }) {
            "writes"
        } else {
            "reads"
        };
        let action = format!("{verb} {bytes} {}", if bytes == 1 { "byte" } else { "bytes" });
        if object as u64 == HOST {
            return Some(("bounds", format!("{action} of the host's memory: misaligned, read-only or past its end")));
        }
        let (region, description) = (self.regions.get(object)?, self.descriptions.get(object)?);
        let access = format!("{action} at offset {} of {description} ({} bytes)", offset as i64, region.readable);
        Some(match test {
            Test::Division => ("division", "divides an integer by zero".into()),
            Test::Barrier => ("barrier", "waits at a barrier that only part of its work-group reaches".into()),
            Test::Race { .. } => ("race", format!("{access}: data race with another work-item")),
            Test::Written => ("unwritten", format!("{access}: uninitialised, as nothing has written there")),
            Test::Access { .. } if object == 0 && offset < NULL_PAGE => {
                ("null", format!("{action} at offset {offset} of a null pointer"))
            }
            Test::Access { .. } if object == 0 => {
                ("bounds", format!("{action} at address {offset:#x}: out of bounds of every object"))
            }
            Test::Access { .. } if (region.address, region.readable) == (0, 0) => {
                ("null", format!("{action} at offset {} of {description}, which is a null pointer", offset as i64))
            }
            Test::Access { .. } if offset.checked_add(bytes).is_none_or(|end| end > region.readable) => {
                ("bounds", format!("{access}: out of bounds"))
            }
            Test::Access { align, writes }
                if !(writes && region.writable == 0)
                    && align > 1
                    && (region.address.wrapping_add(offset)) % u64::from(align) != 0 =>
            {
                ("alignment", format!("{access}: misaligned, as its type needs a multiple of {align}"))
            }
            Test::Access { .. } => ("read-only", format!("{access}: the memory is read-only")),
        })
    }
}

/// Notes a failed test. Yields 1 if the work-item should stop.
pub(super) extern "C" fn report(
    state: &State,
    site: u32,
    object: u64,
    offset: u64,
    bytes: u64,
    x: u64,
    y: u64,
    z: u64,
) -> u32 {
    let Some((checker, (site, failures))) =
        state.checker.as_ref().and_then(|checker| Some((checker, checker.sites.get(site as usize)?)))
    else {
        return 1;
    };
    // Past that count, nothing is written that other threads read.
    if failures.load(Ordering::Relaxed) >= PATIENCE || failures.fetch_add(1, Ordering::Relaxed) >= PATIENCE {
        return 1;
    }
    if let Some((kind, what)) = checker.explain(site.test, object as usize, offset, bytes) {
        let mut findings = checker.findings.lock().unwrap_or_else(PoisonError::into_inner);
        let earliest =
            findings.entry(((site.place.len(), site.place.clone()), kind)).or_insert(([u64::MAX; 3], String::new()));
        if [z, y, x] < earliest.0 {
            *earliest = ([z, y, x], what);
        }
    }
    0
}

/// The object that an access is meant for, given its address and the pointer that it was reached from.
///
/// With fine-grained system SVM, a kernel may follow a pointer to any memory that the host has.
pub(super) extern "C" fn locate(state: &State, address: u64, root: u64) -> &Region {
    static NOWHERE: Region = Region { object: 0, address: 0, start: 0, readable: 0, writable: 0 };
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

/// The runs of memory that this process can read, in order. Without `/proc`, that is taken to be all but the null page.
pub fn host_memory() -> Vec<Region> {
    let region = |address, size, is_writable: bool| Region {
        object: HOST,
        address,
        start: 0,
        readable: size,
        writable: if is_writable { size } else { 0 },
    };
    let Ok(maps) = std::fs::read("/proc/self/maps") else { return vec![region(NULL_PAGE, 1 << 62, true)] };
    let mapping = |line: &str| {
        let ((start, end), access) =
            line.split_once(" r").and_then(|(range, access)| Some((range.split_once('-')?, access)))?;
        let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
        Some(region(start, end - start, access.starts_with('w')))
    };
    let mut runs: Vec<Region> = String::from_utf8_lossy(&maps).lines().filter_map(mapping).collect();
    runs.dedup_by(|next, run| {
        let joins = run.address + run.readable == next.address && (run.writable == 0) == (next.writable == 0);
        if joins {
            *run = region(run.address, run.readable + next.readable, run.writable > 0);
        }
        joins
    });
    runs
}
