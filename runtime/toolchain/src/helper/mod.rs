//! The host's side of the helpers: which there are, and which one a job goes to.
//!
//! A tool has a helper from its first run, or from a call of [`preload`], until it has had no job for [`IDLE`]. A job that
//! no helper can take runs as a plain child.

mod connection;
mod setting;

use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use clforge_guest::{PerProcess, Thread};

use crate::environment;
use crate::invocation::Invocation;
use crate::memory_file::MemoryFile;
use crate::process::{Files, Process};
pub(crate) use connection::Helper;
use connection::State;
use setting::Setting;

/// Loading a tool again after so long adds about a hundredth to the host's time.
const IDLE: Duration = Duration::from_secs(3);
/// Each tool has one for each [`Setting`] in use. Past this many, a new one replaces the one that has been idle longest.
const MAX_HELPERS: usize = 16;

/// Where a job runs.
#[derive(Debug)]
pub(crate) enum Runner {
    /// In a child, which may have been asked to leave a helper behind.
    Child(Process, Option<Arc<Helper>>),
    /// In a fork of a helper.
    Fork,
}

/// A way to start a job, given the library path for its tool.
pub(crate) type Start = fn(&Invocation, Option<&OsString>, Files) -> io::Result<Runner>;

#[derive(Default)]
struct Helpers {
    entries: Vec<Entry>,
    /// Helpers that were told to end. Those that have become the host's children are yet to be reaped.
    dismissed: Vec<Arc<Helper>>,
    /// The thread that runs [`watch`].
    watcher: Option<thread::Thread>,
}

struct Entry {
    setting: Setting,
    helper: Arc<Helper>,
    /// The child that forks the helper, until it is reaped, if it has no job that would see to that.
    starter: Option<Process>,
    last_used: Instant,
}

/// A fork of the host starts helpers of its own.
fn helpers() -> MutexGuard<'static, Helpers> {
    static HELPERS: PerProcess<Mutex<Helpers>> = PerProcess::new();
    HELPERS.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a job in the cheapest way that is open.
pub(crate) fn start(invocation: &Invocation, library_path: Option<&OsString>, files: Files) -> io::Result<Runner> {
    let plain = || start_plain(invocation, library_path, files);
    let Some(setting) = Setting::current(invocation, library_path) else { return plain() };
    let mut helpers = helpers();
    if let Some(index) = helpers.entries.iter().position(|entry| entry.setting == setting) {
        let entry = &mut helpers.entries[index];
        match entry.helper.submit(invocation, files) {
            State::Working => {
                entry.last_used = Instant::now();
                return Ok(Runner::Fork);
            }
            State::Unavailable => {
                drop(helpers);
                return plain();
            }
            State::Gone => helpers.dismiss_if(|entry| entry.setting == setting),
        }
    }
    if let Some((process, entry)) = helpers.add(setting, invocation, library_path, files, true) {
        return Ok(Runner::Child(process, Some(Arc::clone(&entry.helper))));
    }
    drop(helpers);
    plain()
}

pub(crate) fn start_plain(
    invocation: &Invocation,
    library_path: Option<&OsString>,
    files: Files,
) -> io::Result<Runner> {
    Ok(Runner::Child(Process::spawn(invocation, &environment::for_tool(library_path), files)?, None))
}

/// Starts a helper that has no job yet, unless the tool has one.
pub(crate) fn preload(invocation: &Invocation, library_path: Option<&OsString>) {
    let Some(setting) = Setting::current(invocation, library_path) else { return };
    let mut helpers = helpers();
    if let Some(entry) = helpers.entries.iter_mut().find(|entry| entry.setting == setting) {
        if entry.helper.has_started() {
            entry.last_used = Instant::now();
        }
    } else if let Ok(nothing) = MemoryFile::new(&[]) {
        let harmless = Invocation { arguments: vec!["--version".into()], ..invocation.clone() };
        let files = Files { streams: [nothing.descriptor(); 3], others: &[] };
        if let Some((process, entry)) = helpers.add(setting, &harmless, library_path, files, false) {
            entry.starter = Some(process);
            helpers.watcher.as_ref().inspect(|watcher| watcher.unpark());
        }
    }
}

/// Has every helper end after the jobs that it is running.
pub(crate) fn dismiss_all() {
    helpers().dismiss_if(|_| true);
}

impl Helpers {
    fn dismiss_if(&mut self, unwanted: impl Fn(&Entry) -> bool) {
        for entry in self.entries.extract_if(.., |entry| unwanted(entry)) {
            entry.helper.dismiss();
            self.dismissed.push(entry.helper);
        }
    }

    /// Starts a helper, and returns the child that is to fork it.
    fn add(
        &mut self,
        setting: Setting,
        invocation: &Invocation,
        library_path: Option<&OsString>,
        files: Files,
        with_job: bool,
    ) -> Option<(Process, &mut Entry)> {
        if !Helper::can_serve(&invocation.tool) {
            return None;
        }
        if self.watcher.is_none() {
            self.watcher = Some(Thread::new("clforge-helpers", 256 << 10).spawn(watch).ok()?.thread().clone());
        }
        let (process, helper) = Helper::start(invocation, environment::for_tool(library_path), files, with_job).ok()?;
        if self.entries.len() == MAX_HELPERS {
            let oldest = self.entries.iter().map(|entry| entry.last_used).min();
            self.dismiss_if(|entry| Some(entry.last_used) == oldest);
        }
        let entry = Entry { setting, helper: Arc::new(helper), starter: None, last_used: Instant::now() };
        Some((process, self.entries.push_mut(entry)))
    }
}

/// Dismisses idle helpers and reaps what has ended, until nothing is left.
fn watch() {
    const REAPING_INTERVAL: Duration = Duration::from_millis(50);
    loop {
        let mut helpers = helpers();
        helpers.dismiss_if(|entry| entry.last_used.elapsed() >= IDLE);
        helpers.dismissed.retain(|helper| !helper.try_reap());
        helpers.entries.iter_mut().for_each(|entry| _ = entry.starter.take_if(|starter| starter.ending().is_some()));
        let due_in = |entry: &Entry| match entry.starter {
            Some(_) => REAPING_INTERVAL,
            None => IDLE.saturating_sub(entry.last_used.elapsed()),
        };
        let pauses = helpers.entries.iter().map(due_in).chain(helpers.dismissed.first().map(|_| REAPING_INTERVAL));
        let Some(pause) = pauses.min() else {
            helpers.watcher = None;
            return;
        };
        drop(helpers);
        thread::park_timeout(pause);
    }
}
