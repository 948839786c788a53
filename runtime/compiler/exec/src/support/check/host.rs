//! The memory of the host's that a kernel may reach, since the device has system SVM.

use clforge_abi::check::Region;

/// Addresses below this are taken to come from a null pointer.
pub const NULL_PAGE: u64 = 4096;
/// The number of any memory of the host's that is no other object.
pub const HOST: u64 = u64::MAX;

/// The runs of memory that this process can read, in order. Without `/proc`, that is taken to be all but the null page.
pub fn host_memory() -> Vec<Region> {
    let region = |address, size, is_writable: bool| Region {
        object: HOST,
        address,
        readable: size,
        writable: if is_writable { size } else { 0 },
        ..Region::NOWHERE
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
