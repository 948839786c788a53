//! Living within `ulimit -v`, `-d`, `-f` and `-u`.

use std::io;
use std::sync::OnceLock;

/// The bytes that `ulimit -v` and `ulimit -d` let this process map, if either is set. Stacks count towards both.
pub fn memory_limit() -> Option<u64> {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter_map(|resource| soft_limit(resource as _)).min()
}

/// Fails if a file of this size would pass `ulimit -f`. Writing it would raise `SIGXFSZ`, which ends the host.
pub fn check_file_size(bytes: usize) -> io::Result<()> {
    match soft_limit(libc::RLIMIT_FSIZE as _) {
        Some(limit) if bytes as u64 > limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}

fn soft_limit(resource: libc::c_int) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: this only writes to `limit`.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
}

/// Keeps the `malloc` arenas of new threads to an eighth of `ulimit -v`.
///
/// glibc gives each thread an arena, up to eight for each CPU, and each reserves 64 MiB of addresses. Those of a few
/// threads would use up a modest limit, and an allocation of the host's would then fail.
pub(crate) fn restrain_arenas() {
    #[cfg(target_env = "gnu")]
    if let Some(limit) = soft_limit(libc::RLIMIT_AS as _) {
        const ARENA_BYTES: u64 = 64 << 20;
        let affordable = (limit / 8 / ARENA_BYTES).max(1);
        // SAFETY: `sysconf` accepts any name.
        let usual = 8 * unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64;
        if affordable < usual && crate::variable("MALLOC_ARENA_MAX").is_none() {
            // SAFETY: this only sets a number that `malloc` reads when it needs another arena.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, affordable as libc::c_int) };
        }
    }
}

static RELIEF: OnceLock<fn()> = OnceLock::new();

/// Names the function that [`make_room`] calls. It ends threads that can be done without, and must not block.
pub fn on_shortage(relief: fn()) {
    RELIEF.get_or_init(|| relief);
}

/// To be called when the system refuses a thread or a process that is needed. Idle threads end shortly afterwards.
pub fn make_room() {
    if let Some(relief) = RELIEF.get() {
        relief();
    }
}

/// The unit in which the system maps memory.
pub fn page_size() -> usize {
    // SAFETY: `sysconf` accepts any name.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
