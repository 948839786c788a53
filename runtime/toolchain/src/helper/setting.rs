//! What a process inherits from the thread that starts it, and a helper cannot change for each job.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{Gid, Resource, Uid};
use rustix::process::{getegid, geteuid, getgid, getgroups, getpriority_process, getrlimit, getuid};

use crate::environment::AFFECTING_OUTPUT;
use crate::invocation::Caps;
use crate::process::limits;

/// A helper takes only the jobs whose setting is its own. So a host that gives up its privileges, or lowers a limit,
/// gets a new helper that is bound in the same way.
#[derive(PartialEq)]
pub(super) struct Setting {
    tool: PathBuf,
    /// The tool's inode and the time of its last change.
    version: (u64, i64, i64),
    caps: [(Resource, u64); 4],
    other_limits: [Option<u64>; 4],
    users: [Uid; 2],
    groups: Vec<Gid>,
    /// The root folder and the mount namespace, which say what a path means.
    file_system: [Option<(u64, u64)>; 2],
    /// The nice value and the scheduling policy. Without privileges neither can be raised again.
    priority: (i32, i32),
    variables: [Option<OsString>; 2],
    library_path: Option<OsString>,
}

impl Setting {
    /// That of a job which the calling thread would start now.
    pub fn current(tool: &Path, caps: Caps, library_path: Option<&OsString>) -> Option<Self> {
        let file = tool.metadata().ok()?;
        let identity = |path| Path::new(path).metadata().ok().map(|file| (file.dev(), file.ino()));
        let other_limits = [Resource::As, Resource::Nofile, Resource::Nproc, Resource::Stack];
        Some(Self {
            tool: tool.to_owned(),
            version: (file.ino(), file.ctime(), file.ctime_nsec()),
            caps: limits(caps),
            other_limits: other_limits.map(|resource| getrlimit(resource).current),
            users: [getuid(), geteuid()],
            groups: [vec![getgid(), getegid()], getgroups().ok()?].concat(),
            file_system: ["/", "/proc/thread-self/ns/mnt"].map(identity),
            // SAFETY: the call takes only a number, and 0 is the calling thread.
            priority: (getpriority_process(None).ok()?, unsafe { libc::sched_getscheduler(0) }),
            variables: AFFECTING_OUTPUT.map(clforge_guest::variable),
            library_path: library_path.cloned(),
        })
    }
}
