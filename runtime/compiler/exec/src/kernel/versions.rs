//! Joins a kernel's [`Tiers`] to the world: it starts the jobs that they request, and brings them the outcomes.

use std::fmt;
use std::sync::{Arc, MutexGuard, PoisonError};

use clforge_abi::Variant;
use clforge_guest::Lazy;

use super::Kernel;
use super::job::Job;
use crate::Code;
use crate::runtime::{Runtime, Urgency};
use crate::tiers::{Built, Choice, Outlook, Profile, Side, Ticket, Tier, Tiers, Trial, Workload};

/// The seconds of running that a kernel saves up before it pays them into the process's budget.
const INSTALMENT: f64 = 1e-3;

/// Of launches that are too brief to be worth two readings of the clock, one in so many is timed all the same.
const TIMED: u32 = 16;

static IS_TRACED: Lazy<bool> = Lazy::new(|| clforge_ir::is_switched_on("CLFORGE_TRACE"));

/// The highest tier, as `CLFORGE_TUNING` allows.
static CEILING: Lazy<Tier> = Lazy::new(|| {
    if clforge_ir::setting("CLFORGE_TUNING").is_some_and(|value| value == "0") { Tier::Fitted } else { Tier::Tuned }
});

/// What a kernel keeps from its first launch on.
pub(super) struct State {
    tiers: Tiers<Arc<Code>>,
    /// The job for the tiers' request.
    job: Option<(Tier, Arc<Job>)>,
    earned: f64,
    untimed: u32,
    /// The global and the local size of the last launch that the host timed.
    profiled_sizes: Option<[[u64; 3]; 2]>,
}

/// A kernel's tiers, locked and up to date.
pub(crate) struct Versions<'k> {
    kernel: &'k Kernel,
    runtime: &'k dyn Runtime,
    state: MutexGuard<'k, Option<State>>,
    /// The seconds spent reading the cache.
    pub waited: f64,
}

impl Kernel {
    pub(crate) fn versions<'k>(&'k self, runtime: &'k dyn Runtime) -> Versions<'k> {
        let state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut versions = Versions { kernel: self, runtime, state, waited: 0.0 };
        if versions.state.is_none() {
            let start = runtime.now();
            // Checked mode is for finding faults, not for speed. Its profile would be of no use to other runs.
            let (ceiling, profile) =
                if self.checked() { (Tier::Fitted, None) } else { (*CEILING, self.0.compiler.profile()) };
            let tiers = Tiers::new(ceiling, profile.unwrap_or_default()).with_shipped(self.0.compiler.shipped());
            *versions.state = Some(State { tiers, job: None, earned: 0.0, untimed: 0, profiled_sizes: None });
            versions.waited = runtime.now() - start;
        }
        versions.collect();
        versions
    }

    /// Tells of a decision on standard error, if `CLFORGE_TRACE` asks for that.
    pub(super) fn trace(&self, decision: fmt::Arguments<'_>) {
        if *IS_TRACED {
            let line = format!("clforge: kernel {}: {decision}\n", self.name());
            clforge_guest::write_stream(libc::STDERR_FILENO, line.as_bytes());
        }
    }
}

fn built(code: Arc<Code>) -> Built<Arc<Code>> {
    Built { tile: code.layout.tile, candidates: code.layout.candidates.clone(), code }
}

impl Versions<'_> {
    fn state(&mut self) -> &mut State {
        self.state.as_mut().expect("it is made when it is first locked")
    }

    pub fn tiers(&self) -> &Tiers<Arc<Code>> {
        &self.state.as_ref().expect("it is made when it is first locked").tiers
    }

    /// The choice for a new launch, or with a ticket for one that is under way.
    pub fn choose(&mut self, launch: &Workload, ticket: Option<Ticket>) -> Choice<Arc<Code>> {
        let (kernel, runtime, mut waited) = (self.kernel, self.runtime, 0.0);
        let load = |tier: Tier, variant: &Variant| {
            let (start, code) = (runtime.now(), kernel.cached_code(variant));
            waited += runtime.now() - start;
            code.inspect(|code| kernel.trace(format_args!("{tier:?} from the cache: {}", code.layout.tile))).map(built)
        };
        let tiers = &mut self.state().tiers;
        let choice = match ticket {
            Some(ticket) => tiers.choose_again(ticket, launch, load),
            None => tiers.choose(launch, load),
        };
        self.waited += waited;
        choice
    }

    /// Notes the sizes of a launch that the host times, and tells whether the last such launch had others.
    pub fn are_new_sizes(&mut self, sizes: [[u64; 3]; 2]) -> bool {
        self.state().profiled_sizes.replace(sizes) != Some(sizes)
    }

    /// Counts a brief launch, and tells whether it is to be timed.
    pub fn is_due_for_timing(&mut self) -> bool {
        let untimed = &mut self.state().untimed;
        *untimed = (*untimed + 1) % TIMED;
        *untimed == 0
    }

    /// Notes that threads have spent `seconds` in all on so many work-items.
    pub fn record(&mut self, ticket: Ticket, seconds: f64, items: f64) {
        let (runtime, state) = (self.runtime, self.state());
        state.tiers.record(ticket, seconds, items);
        state.earned += seconds;
        if state.earned >= INSTALMENT {
            runtime.budget().earn(std::mem::take(&mut state.earned));
        }
    }

    /// Starts on a better version if the kernel has earned one.
    pub fn improve(&mut self, ticket: Ticket, outlook: Outlook<'_>) {
        let Some(request) = self.state().tiers.request(ticket, outlook) else { return };
        self.save_profile();
        let job = Job::new(&self.kernel.0.compiler, self.kernel.name(), request.variant);
        job.start(if request.tier == Tier::Fitted { Urgency::Fitting } else { Urgency::Tuning }, self.runtime);
        self.state().job = Some((request.tier, job));
    }

    pub fn next_trial(&mut self, ticket: Ticket, items: f64) -> Option<Trial> {
        self.state().tiers.next_trial(ticket, items)
    }

    pub fn record_trial(&mut self, ticket: Ticket, trial: Trial, seconds: f64, items: f64) {
        if let Some(verdict) = self.state().tiers.record_trial(ticket, trial, seconds, items) {
            let fate = if verdict.winner() == Side::Candidate { "kept" } else { "dropped" };
            self.kernel.trace(format_args!("the candidate takes {:.2} of the time, and is {fate}", verdict.0));
            self.save_profile();
        }
    }

    /// Hands the tiers the outcome of their request, if it has come.
    fn collect(&mut self) {
        let (kernel, runtime, state) = (self.kernel, self.runtime, self.state());
        let Some((tier, job)) = state.job.take_if(|(_, job)| job.outcome().is_some() || job.is_lost()) else { return };
        let (code, seconds) = job.outcome().map_or((None, 0.0), |outcome| (Some(&outcome.code), outcome.seconds));
        match code {
            Some(Ok(code)) => {
                let (milliseconds, known) = (seconds * 1e3, job.variant().facts.count());
                kernel
                    .trace(format_args!("{tier:?} in {milliseconds:.0} ms, with {known} facts: {}", code.layout.tile));
            }
            Some(Err(error)) => kernel.trace(format_args!("no {tier:?} version: {error}")),
            None => {}
        }
        // A failure counts in full, so that one at a time limit is not soon repeated.
        let cost = job.outcome().filter(|outcome| outcome.code.is_ok()).map_or(seconds, |outcome| outcome.cost);
        state.tiers.deliver(code.and_then(|code| code.clone().ok()).map(built), cost, runtime.budget());
    }

    fn save_profile(&mut self) {
        let profile: Option<Profile> = self.state().tiers.take_profile();
        if let Some(profile) = profile.filter(|_| !self.kernel.checked()) {
            let compiler = self.kernel.0.compiler.clone();
            self.runtime.submit(Urgency::Note, Box::new(move || compiler.save_profile(profile)));
        }
    }
}
