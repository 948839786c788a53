//! The host's side of the helpers: which there are, and which one a job goes to.
//!
//! A tool has a helper from its first run until it has had no job for [`IDLE`]. A job that finds no helper ready runs
//! as a plain child, so nothing ever waits for one.

mod connection;
mod setting;

use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use clforge_guest::{PerProcess, Thread};

use crate::environment;
use crate::invocation::Invocation;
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
    /// Whether a thread is there to dismiss idle helpers.
    watched: bool,
}

struct Entry {
    setting: Setting,
    helper: Arc<Helper>,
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
    if Helper::can_serve(&invocation.tool)
        && helpers.watch()
        && let Ok((process, helper)) = Helper::start(invocation, environment::for_tool(library_path), files)
    {
        if helpers.entries.len() == MAX_HELPERS {
            let oldest = helpers.entries.iter().map(|entry| entry.last_used).min();
            helpers.dismiss_if(|entry| Some(entry.last_used) == oldest);
        }
        let helper = Arc::new(helper);
        helpers.entries.push(Entry { setting, helper: Arc::clone(&helper), last_used: Instant::now() });
        return Ok(Runner::Child(process, Some(helper)));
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

/// Whether a job would go to a helper now.
pub(crate) fn is_ready(invocation: &Invocation, library_path: Option<&OsString>) -> bool {
    let Some(setting) = Setting::current(invocation, library_path) else { return false };
    helpers().entries.iter().any(|entry| entry.setting == setting && entry.helper.has_started())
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

    /// Starts the thread that dismisses idle helpers, unless it runs. Returns whether it does.
    fn watch(&mut self) -> bool {
        self.watched = self.watched || Thread::new("clforge-helpers", 256 << 10).spawn(dismiss_when_idle).is_ok();
        self.watched
    }
}

fn dismiss_when_idle() {
    const REAPING_INTERVAL: Duration = Duration::from_millis(50);
    loop {
        let mut helpers = helpers();
        helpers.dismiss_if(|entry| entry.last_used.elapsed() >= IDLE);
        helpers.dismissed.retain(|helper| !helper.try_reap());
        let idle_in = helpers.entries.iter().map(|entry| IDLE.saturating_sub(entry.last_used.elapsed()));
        let Some(pause) = idle_in.chain(helpers.dismissed.first().map(|_| REAPING_INTERVAL)).min() else {
            helpers.watched = false;
            return;
        };
        drop(helpers);
        thread::sleep(pause);
    }
}
