//! Puts a failed test into words.

use clforge_abi::check::{Axis, ITEM_ALIGNMENT, Numbering, OTHER_ITEM_SHIFT, Place, Role, Site, Test, Use};

use super::finding::{Actor, Bytes, Finding, words_for, work_item};
use super::host::{HOST, NULL_PAGE};
use super::{Checker, Failure};

/// The most sources of an uninitialised value that a report lists.
const SOURCES: usize = 3;

impl Checker {
    /// The kind of a failure. A report has one line for each kind at each place.
    pub(super) fn kind(&self, test: Test, Failure { object, offset, bytes, .. }: Failure) -> &'static str {
        let (writes, align) = match test {
            Test::Access { writes, align } => (writes, u64::from(align)),
            Test::Race { .. } => return "data-race",
            Test::Written => return "uninitialised-read",
            Test::Initialised(Use::Branch) => return "uninitialised-branch",
            Test::Initialised(Use::Address) => return "uninitialised-address",
            Test::Initialised(Use::Result) => return "uninitialised-result",
            Test::Barrier => return "barrier",
            Test::Division => return "division-by-zero",
            Test::Subscript { .. } => return "array-index",
            Test::Coordinate { .. } => return "image-coordinate",
            Test::Finite => return "not-finite",
        };
        let Some(region) = self.regions.get(object as usize) else { return "out-of-bounds" };
        let is_read_only = writes && (region.writable == 0 || region.forbids_writes != 0);
        match () {
            () if (region.address, region.readable) == (0, 0) && (object != 0 || offset < NULL_PAGE) => "null-pointer",
            () if offset.checked_add(bytes).is_none_or(|end| end > region.readable) => "out-of-bounds",
            () if !is_read_only && !region.address.wrapping_add(offset).is_multiple_of(align) => "misaligned",
            () => "read-only",
        }
    }

    pub(super) fn explain(&self, site: &Site, failure: Failure) -> Finding {
        let (Failure { object, offset, bytes, other, ids }, kind) = (failure, self.kind(site.test, failure));
        let role = match site.test {
            Test::Race { role, .. } => Some(role),
            Test::Access { writes: true, .. } | Test::Coordinate { writes: true, .. } => Some(Role::Write),
            Test::Initialised(Use::Result) | Test::Subscript { writes: true } => Some(Role::Write),
            Test::Access { .. } | Test::Coordinate { .. } | Test::Subscript { .. } | Test::Written => Some(Role::Read),
            _ => None,
        };
        let (verb, offset) = (role.map_or("", |role| words_for(role).1), offset as i64);
        let action = format!("{verb} {bytes} {}", if bytes == 1 { "byte" } else { "bytes" });
        let known =
            self.descriptions.get(object as usize).zip(self.regions.get(object as usize)).filter(|_| object != 0);
        let access = match known {
            Some((name, region)) => format!("{action} at offset {offset} of {name} ({} bytes)", region.readable),
            None => format!("{verb} an image"),
        };
        let mut rival = None;
        let mut message = match (site.test, kind, known) {
            (Test::Division, ..) => "divides an integer by zero".into(),
            (Test::Barrier, ..) => "waits at a barrier that only part of its work-group reaches".into(),
            (Test::Finite, ..) => {
                format!("makes {} from finite values", if offset == 1 { "a NaN" } else { "an infinity" })
            }
            (Test::Written, ..) => format!("{access}: uninitialised, as nothing has written there"),
            (Test::Initialised(Use::Branch), ..) => format!("branches on {}", self.garbage(site)),
            (Test::Initialised(Use::Address), ..) => format!("makes an address from {}", self.garbage(site)),
            (Test::Initialised(Use::Result), ..) => format!("{access}: it stores {}", self.garbage(site)),
            (Test::Subscript { .. }, ..) => format!("{verb} at index {offset} of an array of {bytes}: out of range"),
            (Test::Coordinate { axis, .. }, ..) => {
                let (coordinate, size) = match axis {
                    Axis::X => ("x", "width"),
                    Axis::Y => ("y", "height"),
                    Axis::Z => ("z", "depth"),
                    Axis::Layer => ("layer", "array size"),
                };
                format!("{access} at {coordinate} = {offset}: out of range, as its {size} is {bytes}")
            }
            (Test::Race { numbering, .. }, ..) => {
                let number = (other & ((1 << OTHER_ITEM_SHIFT) - 1)) as usize;
                let (place, role) = self.checks.accesses.get(number.wrapping_sub(1)).cloned().unzip();
                let (place, verb) = (place.unwrap_or_default(), role.map_or("goes", |role| words_for(role).1));
                let theirs = self.ids_of(other >> OTHER_ITEM_SHIFT, numbering, ids);
                let who = work_item(&rival.insert(self.actor(Some(place.clone()), theirs, role)).work_item);
                let remark = self.missing_fence(numbering, [&site.place, &place], [ids, theirs]).unwrap_or_default();
                format!("{access}: data race with {who}, which {verb} there at {place}{remark}")
            }
            _ if object == HOST => format!("{action} of the host's memory: misaligned, read-only or past its end"),
            (_, "null-pointer", None) => format!("{action} at offset {offset} of a null pointer"),
            (_, _, None) => format!("{action} at address {offset:#x}: out of bounds of every object"),
            (_, "null-pointer", Some((name, _))) => {
                format!("{action} at offset {offset} of {name}, which is a null pointer")
            }
            (_, "out-of-bounds", _) => format!("{access}: out of bounds"),
            (Test::Access { align, .. }, "misaligned", _) => {
                format!("{access}: misaligned, as its type needs a multiple of {align}")
            }
            (Test::Access { .. }, ..) => format!("{access}: the memory is read-only"),
        };
        if !site.callers.is_empty() {
            let callers: Vec<String> = site.callers.iter().map(Place::to_string).collect();
            message += &format!(" (called from {})", callers.join(", from "));
        }
        let (by, bytes) = (
            self.actor(Some(site.place.clone()), ids, role),
            known.map(|(name, _)| Bytes { object: name.clone(), offset, bytes }),
        );
        Finding { kind, kernel: self.kernel.clone(), by, message, bytes, other: rival, callers: site.callers.clone() }
    }

    /// Names a barrier between two lines that would order these work-items' accesses if it had the right flag.
    fn missing_fence(&self, numbering: Numbering, places: [&Place; 2], items: [[u64; 3]; 2]) -> Option<String> {
        let (space, flag) = if numbering == Numbering::InGroup { (0, "LOCAL") } else { (1, "GLOBAL") };
        let (first, last) = (places[0].min(places[1]), places[0].max(places[1]));
        let is_between = |barrier: &&Place| first.file == last.file && (first..=last).contains(barrier);
        let barrier = self.checks.barriers_without_fence[space].iter().find(is_between)?;
        let group = |ids: [u64; 3]| [0, 1, 2].map(|d| ids[d].wrapping_sub(self.grid.offset[d]) / self.grid.local[d]);
        (group(items[0]) == group(items[1])).then(|| format!("; the barrier at {barrier} lacks CLK_{flag}_MEM_FENCE"))
    }

    pub(super) fn actor(&self, place: Option<Place>, ids: [u64; 3], role: Option<Role>) -> Actor {
        Actor {
            place,
            work_item: ids[..self.grid.dimensions as usize].to_vec(),
            access: role.map(|role| words_for(role).0),
        }
    }

    /// An uninitialised value, with where it may come from if that can be told.
    fn garbage(&self, site: &Site) -> String {
        let named = self.checks.sources.iter().enumerate().filter(|(n, _)| site.sources >> n & 1 != 0);
        let names: Vec<&str> = named.map(|(_, name)| name.as_str()).collect();
        let are_all = (1..=SOURCES).contains(&names.len()) && names.len() == site.sources.count_ones() as usize;
        if are_all {
            format!("an uninitialised value from {}", names.join(" or "))
        } else {
            "an uninitialised value".into()
        }
    }

    /// The global ids of the work-item with this number in a stamp, which the one with the ids `own` has found.
    fn ids_of(&self, number: u64, numbering: Numbering, own: [u64; 3]) -> [u64; 3] {
        let split = |n: u64, [x, y, _]: [u64; 3]| [n % x, n / x % y, n / x / y];
        let (offset, global, local) = (self.grid.offset, self.grid.global, self.grid.local);
        let (group, number) = match numbering {
            Numbering::InRange => return std::array::from_fn(|d| offset[d].wrapping_add(split(number, global)[d])),
            Numbering::InGroup => (std::array::from_fn(|d| (own[d] - offset[d]) / local[d]), number),
            Numbering::ByGroups => {
                let span = local.iter().product::<u64>().next_multiple_of(ITEM_ALIGNMENT);
                (split(number / span, self.grid.groups()), number % span)
            }
        };
        // A group at the edge of the range may be smaller.
        let start: [u64; 3] = std::array::from_fn(|d| group[d].saturating_mul(local[d]).min(global[d] - 1));
        let within = split(number, std::array::from_fn(|d| local[d].min(global[d] - start[d])));
        std::array::from_fn(|d| offset[d].wrapping_add(start[d] + within[d]))
    }
}
