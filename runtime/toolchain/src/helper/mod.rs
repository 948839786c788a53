//! The host's side of the helpers: which there are, and which one a job goes to.
//!
//! A tool has a helper from its first job, or from a call of [`preload`], until it has had no job for [`IDLE`]. A job that
//! no helper can take runs as a plain child.

mod connection;
mod setting;

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use clforge_guest::{PerProcess, Thread};

use crate::environment;
use crate::invocation::{Invocation, Sharing};
use crate::process::{Files, Parent, Process};
use crate::protocol::Kind;
use connection::{Helper, State};
use setting::Setting;

/// Loading a tool again after so long adds about a hundredth to the host's time.
const IDLE: Duration = Duration::from_secs(3);
/// Each tool has one for each [`Setting`] in use. Past this many, a new one replaces the one that has been idle longest.
const MAX_HELPERS: usize = 16;

/// Where a job runs.
#[derive(Debug)]
pub(crate) enum Runner {
    /// In a plain child.
    Child(Process),
    /// In one of a helper's workers.
    Worker,
}

/// A way to start a job, given the library path for its tool.
pub(crate) type Start = fn(&Invocation, Option<&OsString>, Files) -> io::Result<Runner>;

#[derive(Default)]
struct Helpers {
    entries: Vec<Entry>,
    /// Helpers that were told to end. Those that have become the host's children are yet to be reaped.
    dismissed: Vec<Helper>,
    /// The thread that runs [`watch`].
    watcher: Option<thread::Thread>,
}

struct Entry {
    setting: Setting,
    helper: Helper,
    last_used: Instant,
}

/// A fork of the host starts helpers of its own.
fn helpers() -> MutexGuard<'static, Helpers> {
    static HELPERS: PerProcess<Mutex<Helpers>> = PerProcess::new();
    HELPERS.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a job in the cheapest way that is open.
pub(crate) fn start(invocation: &Invocation, library_path: Option<&OsString>, files: Files) -> io::Result<Runner> {
    let is_taken = match &invocation.sharing {
        Sharing::Never => offer(invocation, Kind::Fresh, library_path, files),
        Sharing::WithOwnJobs => offer(invocation, Kind::Shared, library_path, files),
        Sharing::WithJobsOf(other) => {
            offer_passes(invocation, other, files) || offer(invocation, Kind::Fresh, library_path, files)
        }
    };
    if is_taken { Ok(Runner::Worker) } else { start_plain(invocation, library_path, files) }
}

/// Returns whether the tool's helper has taken the job. One is started if there is none.
fn offer(invocation: &Invocation, kind: Kind, library_path: Option<&OsString>, files: Files) -> bool {
    let Some(setting) = Setting::current(&invocation.tool, invocation.caps, library_path) else { return false };
    let mut helpers = helpers();
    match helpers.find(&setting).map(|entry| entry.submit(invocation, kind, files)) {
        Some(State::Working) => return true,
        Some(State::Unavailable) => return false,
        Some(State::Gone) => helpers.dismiss_if(|entry| entry.setting == setting),
        None => {}
    }
    let entry = helpers.add(setting, invocation, library_path);
    entry.is_some_and(|entry| entry.submit(invocation, kind, files) == State::Working)
}

/// Returns whether `other` has a helper, and that has taken this job of `opt`'s.
fn offer_passes(invocation: &Invocation, other: &Path, files: Files) -> bool {
    let library_path = environment::library_path_for(other);
    let Some(setting) = Setting::current(other, invocation.caps, library_path.as_ref()) else { return false };
    let mut helpers = helpers();
    let entry = helpers.find(&setting).filter(|entry| entry.helper.runs_passes());
    entry.is_some_and(|entry| entry.submit(invocation, Kind::Passes, files) == State::Working)
}

pub(crate) fn start_plain(
    invocation: &Invocation,
    library_path: Option<&OsString>,
    files: Files,
) -> io::Result<Runner> {
    Ok(Runner::Child(Process::spawn(invocation, &environment::for_tool(library_path), files, Parent::Host)?))
}

/// Starts a helper that has no job yet, unless the tool has one. Returns whether it did.
pub(crate) fn preload(invocation: &Invocation, library_path: Option<&OsString>) -> bool {
    let Some(setting) = Setting::current(&invocation.tool, invocation.caps, library_path) else { return false };
    let mut helpers = helpers();
    let Some(entry) = helpers.find(&setting) else { return helpers.add(setting, invocation, library_path).is_some() };
    if entry.helper.has_started() {
        entry.last_used = Instant::now();
    }
    false
}

/// Has every helper end after the jobs that it is running.
pub(crate) fn dismiss_all() {
    helpers().dismiss_if(|_| true);
}

impl Entry {
    fn submit(&mut self, invocation: &Invocation, kind: Kind, files: Files) -> State {
        let state = self.helper.submit(invocation, kind, files);
        if state == State::Working {
            self.last_used = Instant::now();
        }
        state
    }
}

impl Helpers {
    fn find(&mut self, setting: &Setting) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.setting == *setting)
    }

    fn dismiss_if(&mut self, unwanted: impl Fn(&Entry) -> bool) {
        for entry in self.entries.extract_if(.., |entry| unwanted(entry)) {
            entry.helper.dismiss();
            self.dismissed.push(entry.helper);
        }
    }

    /// Starts a helper.
    fn add(
        &mut self,
        setting: Setting,
        invocation: &Invocation,
        library_path: Option<&OsString>,
    ) -> Option<&mut Entry> {
        if !Helper::can_serve(&invocation.tool) {
            return None;
        }
        if self.watcher.is_none() {
            self.watcher = Some(Thread::new("clforge-helpers", 256 << 10).spawn(watch).ok()?.thread().clone());
        }
        let helper = Helper::start(invocation, environment::for_tool(library_path)).ok()?;
        self.watcher.as_ref().inspect(|watcher| watcher.unpark());
        if self.entries.len() == MAX_HELPERS {
            let oldest = self.entries.iter().map(|entry| entry.last_used).min();
            self.dismiss_if(|entry| Some(entry.last_used) == oldest);
        }
        Some(self.entries.push_mut(Entry { setting, helper, last_used: Instant::now() }))
    }
}

/// Dismisses idle helpers and reaps what has ended, until nothing is left.
fn watch() {
    const REAPING_INTERVAL: Duration = Duration::from_millis(50);
    loop {
        let mut helpers = helpers();
        helpers.dismiss_if(|entry| entry.last_used.elapsed() >= IDLE);
        helpers.dismissed.retain_mut(|helper| !helper.try_reap());
        let due_in = |entry: &Entry| IDLE.saturating_sub(entry.last_used.elapsed());
        let pauses = helpers.entries.iter().map(due_in).chain(helpers.dismissed.first().map(|_| REAPING_INTERVAL));
        let Some(pause) = pauses.min() else {
            helpers.watcher = None;
            return;
        };
        drop(helpers);
        thread::park_timeout(pause);
    }
}
