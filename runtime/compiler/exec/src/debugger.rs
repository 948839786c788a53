//! Whether a debugger is attached, and the folder in which it finds a program's sources and code.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fmt, fs, io};

use clforge_guest::Clock;

use crate::cache::Cache;
use crate::stored::Digest;

/// The milliseconds for which an answer stands. Nobody attaches and sets a breakpoint in less.
const FRESH: u64 = 100;

/// Whether gdb or lldb traces this process. Other tracers, such as `strace`, do not count.
pub fn is_attached() -> bool {
    static ANSWER: AtomicBool = AtomicBool::new(false);
    static EXPIRY: AtomicU64 = AtomicU64::new(0);
    let now = Clock::Coarse.nanoseconds() / 1_000_000;
    if now >= EXPIRY.load(Acquire) {
        ANSWER.store(tracer().is_some_and(|name| name.contains("gdb") || name.contains("lldb")), Relaxed);
        EXPIRY.store(now + FRESH, Release);
    }
    ANSWER.load(Relaxed)
}

/// The name of the program that traces this one.
fn tracer() -> Option<String> {
    let read = |path: &str| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
    let status = read("/proc/self/status")?;
    let id = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim();
    (id != "0").then(|| read(&format!("/proc/{id}/comm")))?
}

/// Tells the user on standard error why a debugger will miss something.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    clforge_guest::write_stream(libc::STDERR_FILENO, format!("clforge: {message}\n").as_bytes());
}

/// How tools get to see a kernel's code.
#[derive(Clone, Copy)]
pub struct Exposure<'e> {
    pub folder: &'e DebugFolder,
    /// Whether a debugger is told of it, and not only profilers.
    pub to_debugger: bool,
}

/// One program's files for tools. The folder is an entry of the cache, and is removed as a whole like any other.
pub struct DebugFolder {
    cache: Cache,
    path: PathBuf,
    sources: Vec<(PathBuf, Vec<u8>)>,
}

impl DebugFolder {
    /// `None` if the cache cannot be written. If the folder `is_needed`, a cache in the temporary folder is tried then.
    pub fn new(key: Digest, is_needed: bool) -> Option<Self> {
        let open = |cache: Cache| Some(Self { path: cache.debug_folder(key)?, cache, sources: Vec::new() });
        open(Cache::from_environment()).or_else(|| open(is_needed.then(Cache::temporary)??))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the path that a source will have once code is kept beside it. `name` must not lead out of the folder.
    pub fn add_source(&mut self, name: &Path, text: Vec<u8>) -> PathBuf {
        self.sources.push_mut((self.path.join(name), text)).0.clone()
    }

    /// Writes a file and the sources, where they are missing or damaged.
    pub(crate) fn keep(&self, name: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
        // Without a source, tools still show the numbers of its lines.
        self.sources.iter().for_each(|(path, text)| _ = self.cache.keep_file(&self.path, path, text));
        let path = self.path.join(name);
        self.cache.keep_file(&self.path, &path, bytes).map(|()| path)
    }
}
