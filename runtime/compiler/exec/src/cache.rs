//! The disk cache: one checksummed file for each result, shared by every process that uses the folder.
//!
//! The cache only ever saves time. When it cannot be read, written or locked, the result is made afresh.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use clforge_guest::PerProcess;
use clforge_ir::{Result, Sorting};
use rustix::fs::{Access, FlockOperation, fcntl_lock};
use rustix::io::{Errno, fcntl_dupfd_cloexec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Profile;
use crate::stored::{Digest, Format};

const FORMAT: Format = Format { magic: *b"CLFCACHE", version: 1 };
const DEFAULT_MEBIBYTES: u64 = 512;
const TEMPORARY_BYTES: u64 = 128 << 20;
/// Sizes are counted in file system blocks, since most entries are small.
const BLOCK: u64 = 4096;
/// Grows by a byte for each block written, so that processes can tell when to trim without listing the folder.
const TALLY: &str = "clforge.tally";
/// How long to wait for another process, which may have been stopped, to make an entry.
const PATIENCE: Duration = Duration::from_secs(10);
/// An entry's date shows its last use to within this much, and a lock or draft this old was left by a dead process.
const STALE: Duration = Duration::from_secs(3600);

/// The folder of the disk cache, which need not exist yet. `None` if the cache is off or there is no home.
pub fn cache_folder() -> Option<PathBuf> {
    Cache::from_environment().folder
}

/// A result that the cache can hold.
pub trait Entry: Serialize + DeserializeOwned {
    /// Whether something that the key does not cover has left the result as it was.
    fn is_current(&self) -> bool {
        true
    }

    /// Whether [`is_current`](Self::is_current) will be able to tell.
    fn is_repeatable(&self) -> bool {
        true
    }
}

impl Entry for Profile {}

pub struct Cache {
    folder: Option<PathBuf>,
    limit_bytes: u64,
}

impl Cache {
    pub fn from_environment() -> Self {
        let path = |variable| clforge_guest::variable(variable).map(PathBuf::from);
        let absolute = |variable| path(variable).filter(|path| path.is_absolute());
        let standard =
            || absolute("XDG_CACHE_HOME").or_else(|| Some(path("HOME").or_else(env::home_dir)?.join(".cache")));
        let folder = path("CLFORGE_CACHE_DIR").or_else(|| Some(standard()?.join("clforge")));
        let mebibytes = clforge_ir::setting("CLFORGE_CACHE_MIB").and_then(|size| size.trim().parse().ok());
        let limit_bytes = mebibytes.unwrap_or(DEFAULT_MEBIBYTES).saturating_mul(1 << 20);
        Self { folder: folder.filter(|_| limit_bytes > 0), limit_bytes }
    }

    /// Whether it is switched on, and nothing has been written to it yet.
    pub fn is_empty(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| !folder.join(TALLY).exists())
    }

    pub fn get<T: Entry>(&self, key: Digest) -> Option<T> {
        let mut file =
            File::open(self.folder.as_ref()?.join(format!("{key}.entry"))).and_then(above_standard_streams).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (owner, entry): (Digest, T) = FORMAT.open(&bytes).ok()?;
        if file.metadata().and_then(|file| file.modified()).is_ok_and(is_stale) {
            let _ = file.set_modified(SystemTime::now());
        }
        (owner == key && entry.is_current()).then_some(entry)
    }

    /// The entry for `key`. Of the threads and processes that miss it together, one makes it and the others wait.
    pub fn get_or_make<T: Entry>(&self, key: Digest, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(folder) = &self.folder else { return make() };
        if let Some(entry) = self.get(key) {
            return Ok(entry);
        }
        let _claim = Claim::wait(folder, key);
        if let Some(entry) = self.get(key) {
            return Ok(entry);
        }
        let entry = make()?;
        if entry.is_repeatable() {
            let _ = self.put(folder, key, &FORMAT.seal(&(key, &entry))?);
        }
        Ok(entry)
    }

    /// Keeps an entry in place of any other with its key.
    pub fn replace<T: Entry>(&self, key: Digest, entry: &T) {
        if let (Some(folder), Ok(bytes)) = (&self.folder, FORMAT.seal(&(key, entry))) {
            let _ = fs::create_dir_all(folder).and_then(|()| self.put(folder, key, &bytes));
        }
    }

    /// A cache that only this user can reach, in the temporary folder, for files that tools cannot do without.
    pub(crate) fn temporary() -> Option<Self> {
        let user = rustix::process::geteuid().as_raw();
        let folder = env::temp_dir().join(format!("clforge-{user}"));
        let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
        let found = folder.symlink_metadata().ok()?;
        let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
        is_private.then_some(Self { folder: Some(folder), limit_bytes: TEMPORARY_BYTES })
    }

    /// The absolute path of an entry that is a folder of files for tools. `None` if the cache cannot be written.
    pub(crate) fn debug_folder(&self, key: Digest) -> Option<PathBuf> {
        let folder = std::path::absolute(self.folder.as_ref()?).ok()?;
        fs::create_dir_all(&folder).ok()?;
        rustix::fs::access(&folder, Access::WRITE_OK).ok().map(|()| folder.join(format!("{key}.debug")))
    }

    /// Makes sure that `path`, within such an `entry`, holds these bytes.
    pub(crate) fn keep_file(&self, entry: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (Some(folder), Some(parent)) = (entry.parent(), path.parent()) else { return Ok(()) };
        fs::create_dir_all(parent)?;
        let _ = File::open(entry).and_then(|entry| entry.set_modified(SystemTime::now()));
        if fs::read(path).is_ok_and(|found| found == bytes) {
            return Ok(());
        }
        self.write(folder, Digest::of(path), path, bytes)
    }

    /// The folder is trimmed to leave this much room, and again once that much has been written.
    fn room(&self) -> u64 {
        self.limit_bytes / 4
    }

    fn put(&self, folder: &Path, key: Digest, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() as u64 > self.room() {
            return Ok(());
        }
        self.write(folder, key, &folder.join(format!("{key}.entry")), bytes)
    }

    fn write(&self, folder: &Path, key: Digest, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let room = self.room();
        // The umask alone decides who else may read an entry.
        let (prefix, access) = (format!("{key}."), Permissions::from_mode(0o666));
        let draft =
            tempfile::Builder::new().prefix(&prefix).suffix(".draft").permissions(access).tempfile_in(folder)?;
        let (file, draft) = draft.into_parts();
        above_standard_streams(file)?.write_all(bytes)?;
        draft.persist(path)?;

        let mut tally = open_to_append(&folder.join(TALLY))?;
        tally.write_all(&vec![b'.'; bytes.len().div_ceil(BLOCK as usize)])?;
        if tally.metadata()?.len().saturating_mul(BLOCK) > room {
            tally.set_len(0)?;
            trim(folder, self.limit_bytes - room)?;
        }
        Ok(())
    }
}

/// Removes the least recently used entries beyond `keep_bytes`. Files that are not ours are never touched.
fn trim(folder: &Path, keep_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (file.path(), file.metadata()) else { continue };
        match our_extension(&path) {
            Some("entry" | "debug") => entries.push((metadata.modified()?, size_on_disk(&path, &metadata), path)),
            Some("lock" | "draft") if is_stale(metadata.modified()?) => drop(fs::remove_file(path)),
            _ => {}
        }
    }
    entries.order();
    let mut total = 0;
    for (_, bytes, path) in entries.iter().rev() {
        total += bytes;
        if total > keep_bytes {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
    Ok(())
}

/// Of a file, or of a folder with all that it holds.
fn size_on_disk(path: &Path, metadata: &fs::Metadata) -> u64 {
    let members = metadata.is_dir().then(|| fs::read_dir(path).ok()).flatten().into_iter().flatten().flatten();
    let within = members.filter_map(|member| Some(size_on_disk(&member.path(), &member.metadata().ok()?)));
    metadata.len().next_multiple_of(BLOCK) + within.sum::<u64>()
}

/// The extension of a file whose name starts with a digest.
fn our_extension(path: &Path) -> Option<&str> {
    let (key, _) = path.file_name()?.to_str()?.split_once('.')?;
    (key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| path.extension()?.to_str())?
}

fn is_stale(date: SystemTime) -> bool {
    date.elapsed().is_ok_and(|age| age > STALE)
}

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path).and_then(above_standard_streams)
}

/// A host that has closed its standard streams may still use their numbers, which must not then mean a file of ours.
fn above_standard_streams(file: File) -> io::Result<File> {
    let first_free = libc::STDERR_FILENO + 1;
    if file.as_raw_fd() < first_free { Ok(fcntl_dupfd_cloexec(file, first_free)?.into()) } else { Ok(file) }
}

/// The right to make one entry.
///
/// Among processes it is a record lock, which ends with its holder and which a fork of the host does not inherit. Such a
/// lock belongs to a whole process, so threads settle it among themselves first.
struct Claim {
    path: PathBuf,
    file: Option<File>,
}

impl Claim {
    fn wait(folder: &Path, key: Digest) -> Option<Self> {
        fs::create_dir_all(folder).ok()?;
        let (path, start) = (folder.join(format!("{key}.lock")), Instant::now());
        // A blocking lock cannot be given a time limit without a signal.
        let pause = || {
            let waited = start.elapsed();
            (waited < PATIENCE).then(|| thread::sleep((waited / 16).max(Duration::from_millis(1))))
        };
        while !claimed_here().insert(path.clone()) {
            pause()?;
        }
        let mut claim = Self { path, file: None };
        let Ok(file) = open_to_append(&claim.path) else { return Some(claim) };
        while let Err(Errno::AGAIN | Errno::ACCESS) = fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            pause()?;
        }
        claim.file = Some(file);
        Some(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(_locked) = self.file.take() {
            let _ = fs::remove_file(&self.path);
        }
        claimed_here().remove(&self.path);
    }
}

fn claimed_here() -> MutexGuard<'static, HashSet<PathBuf>> {
    static CLAIMED: PerProcess<Mutex<HashSet<PathBuf>>> = PerProcess::new();
    CLAIMED.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    impl Entry for String {}

    fn cache_in(folder: &Path, limit_bytes: u64) -> Cache {
        Cache { folder: Some(folder.to_owned()), limit_bytes }
    }

    fn fetch(cache: &Cache, key: u32, otherwise: &str) -> String {
        cache.get_or_make(Digest::of(key), || Ok(otherwise.to_owned())).unwrap()
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(folder.path(), 1 << 30);
        let path = |key: u32| folder.path().join(format!("{}.entry", Digest::of(key)));
        fetch(&cache, 1, "the first result");
        assert_eq!(fetch(&cache, 1, "again"), "the first result");
        let whole = fs::read(path(1)).unwrap();

        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
            match random.u8(..4) {
                0 => bytes.truncate(at),
                1 => bytes[at..].fill(0),
                2 => bytes.insert(at, random.u8(..)),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
            fs::write(path(1), bytes).unwrap();
            assert_eq!(fetch(&cache, 1, "again"), "again");
        }
        fs::write(path(2), whole).unwrap();
        assert_eq!(fetch(&cache, 2, "the second result"), "the second result");
    }

    #[test]
    fn the_folder_stays_within_its_limit_and_keeps_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, notes) = (cache_in(folder.path(), 32 * BLOCK), folder.path().join("notes.entry"));
        fs::write(&notes, "not ours").unwrap();
        File::open(&notes).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        for key in 0..200 {
            fetch(&cache, key, "one block");
            let entries = (0..=key).filter(|&key| cache.get::<String>(Digest::of(key)).is_some()).count();
            assert!((key.min(23) as usize..=32).contains(&entries), "{entries} entries after {key}");
        }
        assert_eq!(fetch(&cache, 0, "evicted"), "evicted");
        assert!(notes.exists());
    }

    #[test]
    fn threads_that_miss_together_make_an_entry_once() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, made) = (cache_in(folder.path(), 1 << 30), AtomicUsize::new(0));
        let slowly = || {
            thread::sleep(Duration::from_millis(50));
            Ok(made.fetch_add(1, Ordering::Relaxed).to_string())
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(cache.get_or_make(Digest::of(0), slowly).unwrap(), "0"));
            }
        });
    }

    #[test]
    fn a_folder_that_cannot_exist_costs_only_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = cache_in(&file.path().join("below"), 1 << 30);
        assert_eq!([fetch(&cache, 0, "first"), fetch(&cache, 0, "second")], ["first", "second"]);
    }
}
