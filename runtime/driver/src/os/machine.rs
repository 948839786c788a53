//! Facts about this machine, each read when it is first asked for so that start-up reads none.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::num::NonZero;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, thread};

use clforge_guest::{Clock, Cpus};

/// More threads than any machine that we know of has.
const MAX_THREADS: usize = 4096;

/// The number of threads to compute with: `CLFORGE_THREADS`, else what the affinity mask and the cgroup's quota allow.
#[inline]
pub fn compute_units() -> usize {
    static UNITS: LazyLock<usize> = LazyLock::new(|| {
        // Fixes the device's CPUs at the same moment.
        Cpus::of_device();
        let chosen = env::var("CLFORGE_THREADS").ok().and_then(|text| text.trim().parse::<NonZero<usize>>().ok());
        chosen.or_else(|| thread::available_parallelism().ok()).map_or(1, |units| units.get().min(MAX_THREADS))
    });
    *UNITS
}

/// The bytes of memory that this process may use: the machine's, or the limit of its cgroup or of `ulimit`.
pub fn memory_size() -> u64 {
    static SIZE: LazyLock<u64> = LazyLock::new(|| {
        let physical = configured(libc::_SC_PHYS_PAGES) * clforge_guest::page_size() as u64;
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = [cgroup_memory_limit(Path::new("/sys/fs/cgroup"), &groups), clforge_guest::memory_limit()];
        limits.into_iter().flatten().fold(physical, u64::min)
    });
    *SIZE
}

/// The tightest limit on the groups listed as in `/proc/self/cgroup`, or on their ancestors.
fn cgroup_memory_limit(mount: &Path, groups: &str) -> Option<u64> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let read = |group| fs::read_to_string(mount.join(controllers).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    });
    limits.min()
}

fn configured(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` accepts any name.
    u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0)
}

pub struct Processor {
    pub name: String,
    /// The PCI number of its maker, or 0.
    pub pci_vendor: u32,
    pub megahertz: u32,
    pub cache_line: u32,
    /// The size of the last level of cache.
    pub cache_size: u64,
}

pub fn processor() -> &'static Processor {
    static PROCESSOR: LazyLock<Processor> = LazyLock::new(|| {
        // The kernel writes this file as it is read: stop after the first processor.
        let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
        let first: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let field = |name| first.iter().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim()));
        Processor {
            name: field("model name").unwrap_or(env::consts::ARCH).to_owned(),
            pci_vendor: match field("vendor_id") {
                Some("GenuineIntel") => 0x8086,
                Some("AuthenticAMD") => 0x1022,
                _ => 0,
            },
            megahertz: field("cpu MHz").and_then(|text| text.split('.').next()?.parse().ok()).unwrap_or(0),
            cache_line: configured(libc::_SC_LEVEL1_DCACHE_LINESIZE).max(64) as u32,
            cache_size: (0..).map_while(cache_size).max().unwrap_or(8 << 20),
        }
    });
    &PROCESSOR
}

/// The size of one of the first CPU's caches. The C library would add up those of a whole socket.
fn cache_size(index: u32) -> Option<u64> {
    let size = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size")).ok()?;
    Some(size.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10)
}

/// Nanoseconds on the one clock that serves for the host, the device and profiling.
pub fn clock() -> u64 {
    Clock::Monotonic.nanoseconds()
}

pub fn clock_resolution() -> u64 {
    Clock::Monotonic.resolution()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_of_a_group_and_its_ancestors_holds() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/memory.max", "4096\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/c/memory.max", "8192\n"),
            ("memory/old/memory.limit_in_bytes", "1024\n"),
        ] {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(cgroup_memory_limit(mount.path(), "0::/a/b/c\n"), Some(4096));
        assert_eq!(cgroup_memory_limit(mount.path(), "5:cpu:/a\n4:memory:/old\n"), Some(1024));
        assert_eq!(cgroup_memory_limit(mount.path(), "0::/free\n"), None);
    }
}
