//! Runs a launch on the best version that its kernel has, and moves it to a better one if that comes in time.
//!
//! A launch has up to three phases, and goes through them again whenever the choice changes:
//! 1. *Trials*, while a candidate is being timed. The leading thread runs a few groups by itself.
//! 2. *Watched*, if the launch may be long. Threads take short slices, and now and then one reports to the tiers.
//! 3. *Plain*: the workers share all that is left.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::grid::Grid;
use super::run::Run;
use super::watch::{News, Reporter, SLICE, Watch};
use super::{Launch, LaunchError, ThisThread, Workers};
use crate::Code;
use crate::kernel::Versions;
use crate::runtime::Runtime;
use crate::tiers::{Choice, Outlook, Side, Ticket, Tier};

/// Seconds of work that are worth handing to another thread.
const GRAIN: f64 = 3e-6;
/// The same for code that pools atomics. To empty its tables takes up to a tenth of that.
const POOLING_GRAIN: f64 = 1e-3;
/// A launch that is expected to take less stays on its thread.
const BRIEF: f64 = 4e-6;
/// Above the baseline, a launch that is expected to take less is not watched.
const LONG: f64 = 0.1;
/// The longest launch that leaves one of two cores to the compiler. Half the caches may make it more than twice as slow.
const ON_ONE_CORE: f64 = 40e-3;
/// The seconds for one trial.
const TRIAL: f64 = 30e-6;
/// The share of a launch's expected time after which it holds no further trial.
const TRIALS_SHARE: f64 = 0.25;
/// A launch that is expected to take less may be one trial as a whole. A slow candidate then delays it but little.
const WHOLE_TRIAL: f64 = 2e-3;
/// The seconds that baseline code is taken to need for one instruction, until it has been timed.
const INSTRUCTION: f64 = 0.3e-9;
/// How often a first launch that waits for its fitted version looks for it.
const PAUSE: Duration = Duration::from_micros(500);

/// Gives the seconds that it spent waiting for code.
///
/// # Safety
/// As for [`Launch::run`].
pub(super) unsafe fn run(launch: &Launch, workers: &dyn Workers, runtime: &dyn Runtime) -> Result<f64, LaunchError> {
    let (kernel, threads, items) = (&launch.kernel, workers.count(), launch.workload.items);
    let mut versions = kernel.versions(runtime);
    let Choice { ticket, tier, code, candidate, rate } = versions.choose(&launch.workload, None);
    let (is_first, mut waited, size) = (!kernel.has_baseline(), versions.waited, kernel.outline().size);
    let outlook = |expected, size| Outlook { expected, size, threads, budget: runtime.budget() };
    let guess = INSTRUCTION * size as f64;
    let is_probed = launch.is_profiled && versions.are_new_sizes([launch.range.global, launch.local]);
    let code = if is_first {
        if code.is_none() && threads > 1 {
            // A large launch has both versions compiled side by side.
            versions.improve(ticket, outlook(guess * items, size));
        }
        drop(versions);
        // With its baseline in the cache, the kernel will run any launch without the compiler.
        let (start, baseline) = (runtime.now(), kernel.baseline());
        waited += runtime.now() - start;
        code.as_ref().map_or(baseline, Ok)?
    } else {
        let code = code.as_ref().map_or_else(|| kernel.baseline(), Ok)?;
        let seconds = rate.map(|rate| rate * items).filter(|_| candidate.is_none() && !code.layout.has_loops);
        if let Some(seconds) = seconds.filter(|&seconds| seconds <= BRIEF && !versions.is_due_for_timing()) {
            versions.record(ticket, seconds, items);
            versions.improve(ticket, outlook(0.0, code.layout.size));
            drop(versions);
            return launch.run_all(code, &ThisThread, true).map(|()| waited);
        }
        if tier == Tier::Baseline {
            // A first launch may have earned a version on condition that a second would come.
            versions.improve(ticket, outlook(0.0, code.layout.size));
        }
        drop(versions);
        code
    };
    let rate = rate.or((tier == Tier::Baseline && !code.layout.has_loops).then_some(guess));
    let patience = match (is_first, is_probed) {
        (false, false) => Patience::Never,
        (true, false) => Patience::IfSooner,
        (false, true) => Patience::IfLong,
        (true, true) => Patience::Always,
    };
    let grid = Grid::new(launch, [code].into_iter().chain(&candidate).map(|code| &code.layout), threads)?;
    launch.with_state(&code.layout, |state| {
        let (run, code, items_per_unit) = (Run::new(launch, state, grid), code.clone(), items / grid.units as f64);
        let mut tiered = Tiered {
            launch,
            workers,
            runtime,
            run,
            items_per_unit,
            ticket,
            tier,
            code,
            candidate,
            rate,
            slow_since: None,
        };
        let is_brief = !is_first && tiered.candidate.is_none() && rate.is_some_and(|rate| rate * items <= BRIEF);
        let timer = launch.start_timer(&tiered.code, is_brief && !tiered.code.layout.may_wait);
        let paused = tiered.go(patience);
        if let Some(timer) = timer {
            let ran = |since: f64| Duration::from_secs_f64((runtime.now() - since).max(0.0));
            launch.record(
                tiered.slow_since.filter(|_| is_brief).map_or(timer, |since| timer.after_running(ran(since))),
                &tiered.code,
                paused,
            );
        }
        waited += paused;
        tiered.run.end()
    })?;
    Ok(waited)
}

/// Whether a launch waits for a fitted version that is on its way.
#[derive(Clone, Copy, PartialEq)]
enum Patience {
    Never,
    /// A kernel's first launch waits if it is likely to end sooner for that.
    IfSooner,
    /// The host is timing the kernel at a new size, as an autotuner does, and would be misled by baseline code. The launch
    /// waits if it is long enough to earn the version by itself.
    IfLong,
    /// The host is timing a kernel's first launch.
    Always,
}

impl Patience {
    fn allows(self, news: &News) -> bool {
        match self {
            Self::Never => false,
            Self::IfSooner => news.is_worth_waiting,
            Self::IfLong => news.is_long,
            Self::Always => true,
        }
    }
}

struct Tiered<'r> {
    launch: &'r Launch,
    workers: &'r dyn Workers,
    runtime: &'r dyn Runtime,
    run: Run<'r>,
    items_per_unit: f64,
    ticket: Ticket,
    tier: Tier,
    code: Arc<Code>,
    candidate: Option<Arc<Code>>,
    /// One thread's seconds for one work-item.
    rate: Option<f64>,
    /// The start of the first part that was not brief. A profile that took the launch for a brief one goes by this.
    slow_since: Option<f64>,
}

impl Tiered<'_> {
    /// Runs all units, and gives the seconds that it waited for code.
    fn go(&mut self, mut patience: Patience) -> f64 {
        let mut waited = 0.0;
        // Checked versions with other facts number their tests in other ways.
        let mut can_switch = !self.launch.kernel.checked();
        while self.run.left() > 0 {
            if self.candidate.is_some() {
                self.hold_trials();
            }
            if self.is_brief() {
                self.plain(&ThisThread);
            } else if !can_switch || !self.may_be_long() {
                self.plain(if self.should_leave_a_core() { &ThisThread } else { self.workers });
            } else if self.code.layout.may_wait {
                self.watch_in_order();
            } else {
                let has_fitted_coming = patience == Patience::Always && self.versions().tiers().is_fitting();
                if (has_fitted_coming || self.watch(patience)) && self.run.left() > 0 {
                    waited += self.wait_for_fitted(patience);
                    // What came may have been meant for other launches.
                    patience = if patience == Patience::IfSooner { Patience::Never } else { Patience::IfLong };
                }
                can_switch = self.run.left() > 0 && self.choose_again();
            }
        }
        waited
    }

    fn versions(&self) -> Versions<'_> {
        self.launch.kernel.versions(self.runtime)
    }

    /// One thread's seconds for all that is left.
    fn expected(&self) -> Option<f64> {
        self.rate.map(|rate| rate * self.items_per_unit * self.run.left() as f64)
    }

    fn may_be_long(&self) -> bool {
        self.tier == Tier::Baseline
            || self.expected().is_none_or(|seconds| seconds > LONG * self.workers.count() as f64)
    }

    /// On two cores, a compiler that shares one with a worker takes twice as long, and keeps interrupting that worker.
    fn should_leave_a_core(&self) -> bool {
        let is_short = self.expected().is_some_and(|seconds| seconds < ON_ONE_CORE);
        self.workers.count() == 2 && is_short && !self.code.layout.may_wait && self.runtime.needs_one_of_two_cores()
    }

    /// Whether the rest is not worth sharing. To be sure of that, it may run some of it.
    fn is_brief(&mut self) -> bool {
        let (layout, left) = (&self.code.layout, self.run.left());
        if left <= 1 {
            return true;
        }
        if layout.may_wait || self.expected().is_none_or(|seconds| seconds > BRIEF) {
            return false;
        }
        // With loops, the arguments may make this launch far longer than the last.
        if layout.has_loops && left >= 8 && (self.workers.count() > 1 || self.tier == Tier::Baseline) {
            let start = self.runtime.now();
            let sampled = self.run.sample(&self.code, left / 8, 0);
            let seconds = self.runtime.now() - start;
            if sampled && seconds > BRIEF / 2.0 {
                self.rate = Some(seconds / (self.items_per_unit * (left / 8) as f64));
                self.slow_since.get_or_insert(start);
                return false;
            }
        }
        true
    }

    /// Takes the tiers' present choice, unless its code cannot run on this launch's grid.
    fn choose_again(&mut self) -> bool {
        let Choice { ticket, tier, code, candidate, rate } =
            self.versions().choose(&self.launch.workload, Some(self.ticket));
        let fits = code.iter().chain(&candidate).all(|code| self.run.grid.suits(&code.layout));
        if fits {
            self.code = code.unwrap_or_else(|| self.code.clone());
            (self.ticket, self.tier, self.candidate, self.rate) = (ticket, tier, candidate, rate);
        }
        fits
    }

    fn reporter(&self) -> Reporter<'_> {
        let Self { launch, runtime, ticket, items_per_unit, .. } = *self;
        Reporter { launch, runtime, ticket, items_per_unit, size: self.code.layout.size, threads: self.workers.count() }
    }

    fn plain(&mut self, workers: &dyn Workers) {
        let (left, threads) = (self.run.left(), workers.count() as u64);
        if left == 0 {
            return;
        }
        let unit = self.rate.map(|rate| rate * self.items_per_unit);
        let (seconds, pieces) = if self.code.layout.pools_atomics { (POOLING_GRAIN, 2) } else { (GRAIN, 4) };
        let grain = unit.map_or(1, |unit| ((seconds / unit) as u64).clamp(1, left.div_ceil(pieces * threads)));
        let start = self.runtime.now();
        self.run.share(&self.code, workers, grain);
        let seconds = (self.runtime.now() - start) * threads.min(left) as f64;
        self.slow_since = self.slow_since.or((seconds > BRIEF).then_some(start));
        self.reporter().report(seconds, left, 0);
    }

    /// Times the candidate against the code in use, until there is a verdict or this launch has done its part.
    fn hold_trials(&mut self) {
        let (threads, left) = (self.workers.count() as u64, self.run.left());
        let count = self.rate.map_or(1, |rate| ((TRIAL / (rate * self.items_per_unit)) as u64).clamp(1, left));
        let count = count.next_multiple_of(self.run.grid.period(self.launch.range.global));
        let expected = self.expected().unwrap_or(0.0) / threads as f64;
        // A few groups are unlikely to be alike, and groups that wait for one another must run side by side.
        let is_few = left < 16 * count && (expected < WHOLE_TRIAL || left < 4 * count);
        let is_whole = is_few || self.code.layout.may_wait;
        if is_whole && left < self.run.grid.units {
            return;
        }
        self.run.cut_into_stripes(if is_whole { left } else { 16 * count });
        let (count, threads) = if is_whole { (left, threads.min(left)) } else { (count, 1) };
        let (ticket, items, begun) = (self.ticket, count as f64 * self.items_per_unit, self.runtime.now());
        let (mut start, mut trials) = (begun, 0);
        // The two trials of a round come from one launch if they can.
        while self.run.left() >= count && (trials < 2 || start - begun < TRIALS_SHARE * expected) {
            let (Some(trial), Some(candidate)) = (self.versions().next_trial(ticket, items), &self.candidate) else {
                break;
            };
            let code = if trial.side == Side::Candidate { candidate } else { &self.code };
            start = self.runtime.now();
            if is_whole {
                self.run.share(code, self.workers, 1);
            } else if !self.run.sample(code, count, 7 * trial.round) {
                break;
            }
            let seconds = self.runtime.now() - start;
            let mut versions = self.versions();
            versions.record_trial(ticket, trial, seconds, items);
            if is_whole && trial.side == Side::Incumbent {
                versions.record(ticket, seconds * threads as f64, items);
            }
            if trial.is_last {
                break;
            }
            (start, trials) = (start + seconds, trials + 1);
        }
        if self.run.left() > 0 {
            self.choose_again();
        }
    }

    /// Runs units until none is left or the choice has changed. Tells whether it stopped to wait for a fitted version.
    fn watch(&mut self, patience: Patience) -> bool {
        let (threads, left) = (self.workers.count() as u64, self.run.left());
        let watch = Watch::new(self.reporter(), left);
        // Baseline code makes poorer use of a core than the compiler does, so one thread makes way for that.
        let is_spare = |member: u64| member + 1 == threads && member > 0 && left >= 4 * threads;
        let is_baseline = self.tier == Tier::Baseline;
        watch.is_fitting.store(is_baseline && self.versions().tiers().is_fitting(), Relaxed);
        let (run, code, runtime) = (&self.run, &*self.code, self.runtime);
        let (next, stop, should_wait) = (AtomicU64::new(0), AtomicBool::new(false), AtomicBool::new(false));
        let take = |slice: u64| {
            let end = |first: u64| first + slice.min((left - first).div_ceil(2 * threads));
            let first = next.fetch_update(Relaxed, Relaxed, |first| (first < left).then(|| end(first))).ok()?;
            Some(first..end(first))
        };
        let serve = |member: u64| {
            let (mut slice, mut start) = (1u64, runtime.now());
            while !(stop.load(Relaxed) || is_spare(member) && watch.is_fitting.load(Relaxed))
                && let Some(units) = take(slice)
            {
                run.part(code, units.clone());
                let now = runtime.now();
                slice = if now - start < SLICE { slice.saturating_mul(2) } else { slice.div_ceil(2) };
                if let Some(news) = watch.note(units.end - units.start, now - start, now) {
                    let waits = is_baseline && news.is_fitting && patience.allows(&news);
                    should_wait.fetch_or(waits, Relaxed);
                    stop.fetch_or(waits || !news.is_current, Relaxed);
                }
                start = now;
            }
        };
        let members = threads.min(left) - u64::from(is_spare(threads - 1) && watch.is_fitting.load(Relaxed));
        self.workers.for_each(members, 1, &|members| members.for_each(serve));
        watch.close();
        self.run.skip(next.into_inner());
        should_wait.into_inner()
    }

    /// Runs all units in order. Those that start after a better version has come run on that.
    fn watch_in_order(&mut self) {
        let (left, better) = (self.run.left(), OnceLock::<Arc<Code>>::new());
        let watch = Watch::new(self.reporter(), left);
        let (launch, run, code, runtime, ticket) = (self.launch, &self.run, &self.code, self.runtime, self.ticket);
        self.workers.in_order(left, &|units: Range<u64>| {
            if let Some(better) = better.get() {
                return run.part(better, units);
            }
            let start = runtime.now();
            run.part(code, units);
            let now = runtime.now();
            if watch.note(1, now - start, now).is_some_and(|news| !news.is_current) {
                let choice = launch.kernel.versions(runtime).choose(&launch.workload, Some(ticket));
                better.get_or_init(|| choice.code.unwrap_or_else(|| code.clone()));
            }
        });
        watch.close();
        self.run.skip(left);
    }

    /// Gives the seconds that it waited.
    fn wait_for_fitted(&mut self, patience: Patience) -> f64 {
        let rate = self.versions().choose(&self.launch.workload, Some(self.ticket)).rate;
        let (start, longest) = (self.runtime.now(), rate.unwrap_or(0.0) * self.items_per_unit * self.run.left() as f64);
        let is_patient = || patience != Patience::IfSooner || self.runtime.now() - start < longest;
        while self.versions().tiers().is_fitting() && is_patient() {
            std::thread::sleep(PAUSE);
        }
        self.runtime.now() - start
    }
}
