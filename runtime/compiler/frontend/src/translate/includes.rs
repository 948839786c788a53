//! The files that a translation depended on, in a form that can be checked without clang.
//!
//! clang lists what it included, but not where it looked first. So each name by which an included file could have been
//! asked for is tried in every folder that could have been searched, and all that is found or missing is recorded.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clforge_ir::sorted_set;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// Words that make a translation depend on the clock, or on files that clang does not list.
const UNREPEATABLE: &[&str] = &["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed", "#embed"];
/// A translation with more paths to check than this is quicker to repeat.
const MOST_PATHS: usize = 100_000;
/// How far a file's date may lag the clock, on file systems that keep fractions of a second and on those that do not.
const FINE_DATE_LAG: Duration = Duration::from_millis(10);
const COARSE_DATE_LAG: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Includes(Vec<(OsString, State)>);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum State {
    Included(u128),
    /// Not included, so only whether it is there matters.
    Present(bool),
}

pub(super) fn is_unrepeatable(text: &[u8]) -> bool {
    UNREPEATABLE.iter().any(|word| memmem::find(text, word.as_bytes()).is_some())
}

impl Includes {
    /// Records the files in clang's `listing`, apart from those below `fixed`, which the cache's key covers.
    ///
    /// `None` if a file is unrepeatable, or may have changed since clang `started`.
    pub fn observe(listing: &[u8], search: &[PathBuf], fixed: [&Path; 2], started: SystemTime) -> Option<Self> {
        let [overlay, resources] = fixed;
        let listed = listing.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(unescape);
        let listed = sorted_set(listed.filter(|path| !path.starts_with(resources)).collect());
        let parents = listed.iter().filter_map(|path| path.parent());
        let folders = sorted_set(search.iter().map(PathBuf::as_path).chain(parents).collect());

        let mut states = Vec::new();
        let mut names = Vec::new();
        for path in listed.iter().filter(|path| !path.starts_with(overlay)) {
            let text = is_settled(path, started).then(|| fs::read(path).ok())??;
            if is_unrepeatable(&text) || !is_settled(path, started) {
                return None;
            }
            states.push((path.into(), State::Included(xxh3_128(&text))));
            names.extend(folders.iter().filter_map(|folder| path.strip_prefix(folder).ok()));
        }
        let names = sorted_set(names);
        if names.len() * folders.len() > MOST_PATHS {
            return None;
        }
        let real = folders.iter().filter(|folder| !folder.starts_with(overlay));
        let rivals = sorted_set(real.flat_map(|folder| names.iter().map(|name| folder.join(name))).collect());
        for path in rivals.iter().filter(|path| listed.binary_search(path).is_err()) {
            let present = path.is_file();
            if present && !is_settled(path, started) {
                return None;
            }
            states.push((path.into(), State::Present(present)));
        }
        Some(Self(states))
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, state)| match *state {
            State::Included(digest) => {
                Path::new(path).is_file() && fs::read(path).is_ok_and(|text| xxh3_128(&text) == digest)
            }
            State::Present(present) => Path::new(path).is_file() == present,
        })
    }
}

/// Whether `path` is a plain file that was last changed before `moment`. No program can set the date used here.
fn is_settled(path: &Path, moment: SystemTime) -> bool {
    path.metadata().is_ok_and(|file| {
        let changed = SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        file.is_file() && changed + if file.ctime_nsec() == 0 { COARSE_DATE_LAG } else { FINE_DATE_LAG } < moment
    })
}

/// clang writes a path as it would appear inside a C string.
fn unescape(line: &[u8]) -> PathBuf {
    let mut bytes = line.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => bytes.next().map(|byte| if byte == b'n' { b'\n' } else { byte }),
        byte => Some(byte),
    };
    OsString::from_vec(std::iter::from_fn(next).collect()).into()
}
