//! Keeps a kernel's tiers informed while its launch runs.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Launch;
use crate::runtime::Runtime;
use crate::tiers::{Outlook, Ticket, compile_estimate};

/// The seconds for one slice of a watched launch. Each thread adds as much to the time from one report to the next.
pub(super) const SLICE: f64 = 100e-6;

/// Tells a kernel's tiers of a launch's progress.
pub(super) struct Reporter<'r> {
    pub launch: &'r Launch,
    pub runtime: &'r dyn Runtime,
    pub ticket: Ticket,
    pub items_per_unit: f64,
    pub size: u64,
    pub threads: usize,
}

/// What the tiers answer.
pub(super) struct News {
    pub is_current: bool,
    pub is_fitting: bool,
    /// Running on would cost the launch more than waiting for a fitted version.
    pub is_worth_waiting: bool,
    /// What is left of the launch would earn a fitted version by itself.
    pub is_long: bool,
}

impl Reporter<'_> {
    /// Threads have spent `seconds` in all on `done` units, and `left` remain.
    pub fn report(&self, seconds: f64, done: u64, left: u64) -> News {
        let Self { runtime, ticket, size, threads, .. } = *self;
        let expected = seconds / done as f64 * left as f64;
        let mut versions = self.launch.kernel.versions(runtime);
        versions.record(ticket, seconds, done as f64 * self.items_per_unit);
        // Each other thread is in the middle of a unit, which cannot change its code.
        let unstarted = seconds / done as f64 * left.saturating_sub(threads as u64 - 1) as f64;
        versions.improve(ticket, Outlook { expected: unstarted, size, threads, budget: runtime.budget() });
        let (is_current, is_fitting) = (versions.tiers().is_current(ticket), versions.tiers().is_fitting());
        // On one core all that runs holds up the compiler. On more, a group that has started cannot change its code.
        let at_stake = if threads == 1 { expected } else { expected.min(seconds / done as f64) };
        let is_long = expected > versions.tiers().fitting_hotness(size, threads, runtime.budget());
        News { is_current, is_fitting, is_worth_waiting: at_stake > compile_estimate(size), is_long }
    }
}

/// Gathers what the threads of a watched launch have done, for one of them to report.
pub(super) struct Watch<'r> {
    reporter: Reporter<'r>,
    tally: Mutex<Tally>,
    pub is_fitting: AtomicBool,
}

struct Tally {
    /// The units that are not done.
    left: u64,
    /// Since the last report.
    done: u64,
    seconds: f64,
    reported_at: f64,
}

impl<'r> Watch<'r> {
    pub fn new(reporter: Reporter<'r>, left: u64) -> Self {
        let tally = Tally { left, done: 0, seconds: 0.0, reported_at: reporter.runtime.now() };
        Self { reporter, tally: Mutex::new(tally), is_fitting: AtomicBool::new(false) }
    }

    /// Notes that a thread has run some units. If a report is due, it makes that and gives the answer.
    pub fn note(&self, units: u64, seconds: f64, now: f64) -> Option<News> {
        let mut tally = self.tally.lock().ok()?;
        (tally.left, tally.done, tally.seconds) = (tally.left - units, tally.done + units, tally.seconds + seconds);
        if now - tally.reported_at < SLICE * self.reporter.threads as f64 {
            return None;
        }
        let Tally { left, done, seconds, .. } = *tally;
        *tally = Tally { left, done: 0, seconds: 0.0, reported_at: now };
        drop(tally);
        let news = self.reporter.report(seconds, done, left);
        self.is_fitting.store(news.is_fitting && self.reporter.ticket.is_baseline(), Relaxed);
        Some(news)
    }

    pub fn close(self) {
        if let Ok(Tally { left, done: done @ 1.., seconds, .. }) = self.tally.into_inner() {
            self.reporter.report(seconds, done, left);
        }
    }
}
