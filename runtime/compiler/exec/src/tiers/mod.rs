//! Decides which version of a kernel a launch runs, and when a better one is worth compiling.
//!
//! This is a pure state machine. It reads no clock, starts no thread and compiles nothing: a launch tells it how long
//! things took, and does what it answers. `docs/tiers.md` describes the policy.
//!
//! ```text
//! choose ─▶ run ─▶ record ─▶ request ┄ compile in the background ┄▶ deliver
//! ```

mod autotuning;
mod budget;
#[cfg(test)]
mod tests;
mod track;

use autotuning::Trials;
pub use autotuning::{Side, Trial, Verdict};
pub use budget::Budget;
use clforge_abi::{Facts, Plan, Tile, Variant};
use serde::{Deserialize, Serialize};
use track::{Slot, Track, TrackProfile, Usage};

/// The seconds that compiling vector code takes: to start with, and for each instruction of the kernel. They are a
/// straight line through the times that `CLFORGE_TRACE` gives for the kernels of OpenCV, CLBlast and OpenMM.
const COMPILE_SECONDS: (f64, f64) = (12e-3, 0.15e-3);
/// The hotness that earns a fitted version, as a share of its compile time. It makes a kernel several times faster, so
/// it pays early, and earlier still if it has a core to be compiled on.
const FITTING_BESIDE_LAUNCHES: f64 = 0.125;
const FITTING_INSTEAD_OF_LAUNCHES: f64 = 0.5;
/// A process whose budget is so many seconds in debt has no core to spare. Its many lukewarm kernels would otherwise keep
/// one from the few hot ones.
const DEEP_DEBT: f64 = 0.25;
/// The share of that which earns a kernel another, for launches that its versions cannot run.
const FITTING_AGAIN: f64 = 0.25;
/// The hotness that earns one for launches that may never come: that of a first launch which has nothing left to start.
const FITTING_AFTER_ONE_LAUNCH: f64 = 1.0;
/// The hotness for a tuned version, and for each of its candidates, as a share of the compile time. They gain far less.
const TUNING: f64 = 1.0;
const CANDIDATE: f64 = 0.5;
/// Each candidate that loses makes the next need this many times the hotness. They come likeliest first.
const AFTER_LOSER: f64 = 3.0;
/// Of the time that a launch is expected to take, this share counts towards tuning.
const FORESIGHT: f64 = 1.0 / 16.0;
/// Each tuned version of a track, and each failure, makes the next need this many times the hotness.
const BACK_OFF: f64 = 4.0;
/// The launches that must agree on more facts than their tuned version assumes, to get another.
const LAUNCHES_TO_RETUNE: u32 = 8;
/// If scalar code takes less than this share of a vector tile's time, no other vector tile is tried.
const ROUT: f64 = 0.67;
/// If more vectors in a row take this share of the time or more, still more are not tried. Registers have run out.
const CROWDED: f64 = 1.15;
/// The most combinations of image formats and samplers that get code of their own.
const TRACKS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// Runs any launch, and is the quickest to compile.
    Baseline,
    /// Vectorised for a local size, on the tile that the cost model favours.
    Fitted,
    /// With steady sizes and integer arguments as constants, on the tile that is timed fastest.
    Tuned,
}

/// What the tiers know of a launch.
pub struct Workload {
    /// All that holds for it.
    pub facts: Facts,
    /// How many of the known arguments, from the first, are image formats and samplers.
    pub formats: usize,
    pub items: f64,
    /// Whether those are too few to fill a vector on each core. The right tile then depends on their number.
    pub has_few_items: bool,
    /// Whether the kernel's code is likely to gain much from a known local size.
    pub minds_groups: bool,
}

/// A version's code, of whatever type the caller has for that.
#[derive(Clone)]
pub struct Built<C> {
    pub tile: Tile,
    pub code: C,
    /// Other tiles that might be faster, the likeliest first.
    pub candidates: Vec<Tile>,
}

/// What a launch is to run.
pub struct Choice<C> {
    pub ticket: Ticket,
    pub tier: Tier,
    /// `None` for the baseline, which the caller keeps.
    pub code: Option<C>,
    /// Code that is on trial against that.
    pub candidate: Option<C>,
    /// One thread's seconds for one work-item, as last measured on such code.
    pub rate: Option<f64>,
}

/// Names a choice in later calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    track: usize,
    version: Option<usize>,
    epoch: u64,
}

impl Ticket {
    pub fn is_baseline(self) -> bool {
        self.version.is_none()
    }
}

/// What a request depends on, beside the kernel's past.
#[derive(Clone, Copy)]
pub struct Outlook<'b> {
    /// The seconds, summed over threads, that the launch under way is expected to take over what it has yet to start.
    pub expected: f64,
    /// The kernel's instructions.
    pub size: u64,
    pub threads: usize,
    pub budget: &'b Budget,
}

/// A version that is worth compiling.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub tier: Tier,
    pub variant: Variant,
}

/// What a kernel's launches have learnt, in a form that a later run can start from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile(Vec<TrackProfile>);

/// The state of one kernel.
pub struct Tiers<C> {
    ceiling: Tier,
    tracks: Vec<Track<C>>,
    /// The versions of a program binary, with which every track starts.
    shipped: Vec<Variant>,
    /// A kernel has one request at a time.
    pending: Option<Pending>,
    /// Counts the changes that may give a launch another choice.
    epoch: u64,
    is_profile_stale: bool,
}

struct Pending {
    track: usize,
    version: usize,
    /// The seconds that the budget has paid in advance.
    estimate: f64,
}

/// The seconds that vector code for a kernel of this size is likely to take to compile.
pub fn compile_estimate(size: u64) -> f64 {
    COMPILE_SECONDS.0 + COMPILE_SECONDS.1 * size as f64
}

impl<C: Clone> Tiers<C> {
    /// No launch will run a version above `ceiling`.
    pub fn new(ceiling: Tier, profile: Profile) -> Self {
        let mut tracks: Vec<Track<C>> = profile.0.into_iter().map(Track::remembered).collect();
        tracks.iter_mut().for_each(|track| track.versions.retain(|version| version.recipe.tier <= ceiling));
        Self { ceiling, tracks, shipped: Vec::new(), pending: None, epoch: 0, is_profile_stale: false }
    }

    /// Adds the versions of a program binary. They count as fitted.
    pub fn with_shipped(mut self, shipped: Vec<Variant>) -> Self {
        self.tracks.iter_mut().for_each(|track| track.add_stored(&shipped));
        Self { shipped, ..self }
    }

    /// The best version at hand for a new launch. `load` finds the code of one that an earlier run asked for.
    pub fn choose(&mut self, launch: &Workload, load: impl FnMut(Tier, &Variant) -> Option<Built<C>>) -> Choice<C> {
        let track = self.tracks.iter().position(|track| track.takes(launch)).unwrap_or_else(|| {
            let formats = if self.tracks.len() < TRACKS { launch.formats } else { 0 };
            let mut track = Track::new(launch, formats);
            track.add_stored(&self.shipped);
            self.tracks.push(track);
            self.tracks.len() - 1
        });
        self.tracks[track].admit(&launch.facts);
        self.choose_again(Ticket { track, version: None, epoch: self.epoch }, launch, load)
    }

    /// The same for a launch that is under way.
    pub fn choose_again(
        &mut self,
        ticket: Ticket,
        launch: &Workload,
        mut load: impl FnMut(Tier, &Variant) -> Option<Built<C>>,
    ) -> Choice<C> {
        let track = &mut self.tracks[ticket.track];
        loop {
            let ticket = Ticket { version: track.best(&launch.facts), epoch: self.epoch, ..ticket };
            let Some(number) = ticket.version else {
                let rate = track.on_baseline.rate;
                return Choice { ticket, tier: Tier::Baseline, code: None, candidate: None, rate };
            };
            let version = &mut track.versions[number];
            let Slot::Ready(built) = &version.code else {
                version.fill(load(version.recipe.tier, &version.recipe.variant));
                continue;
            };
            return Choice {
                ticket,
                tier: version.recipe.tier,
                code: Some(built.code.clone()),
                candidate: version.candidate.as_ref().map(|(candidate, _)| candidate.code.clone()),
                rate: track.above_baseline.rate,
            };
        }
    }

    /// Whether the same launch would still get the same choice.
    pub fn is_current(&self, ticket: Ticket) -> bool {
        ticket.epoch == self.epoch
    }

    /// The seconds on the baseline that earn a fitted version.
    pub fn fitting_hotness(&self, size: u64, threads: usize, budget: &Budget) -> f64 {
        let has_spare_core = threads > 1 && budget.left() > -DEEP_DEBT;
        let share = if has_spare_core { FITTING_BESIDE_LAUNCHES } else { FITTING_INSTEAD_OF_LAUNCHES };
        let has_proved_hot = self.tracks.iter().any(Track::has_code);
        compile_estimate(size) * share * if has_proved_hot { FITTING_AGAIN } else { 1.0 }
    }

    /// Whether a fitted version is being compiled.
    pub fn is_fitting(&self) -> bool {
        let tier = |pending: &Pending| self.tracks[pending.track].versions[pending.version].recipe.tier;
        self.pending.as_ref().map(tier) == Some(Tier::Fitted)
    }

    /// Notes that threads have spent `seconds` in all on so many work-items.
    pub fn record(&mut self, ticket: Ticket, seconds: f64, items: f64) {
        let usage = self.usage(ticket);
        usage.hotness += seconds;
        usage.rate = Some(seconds / items).filter(|rate| rate.is_normal()).or(usage.rate);
    }

    /// The version that launches with this choice have earned, if any. Its outcome must be [delivered](Self::deliver).
    pub fn request(&mut self, ticket: Ticket, outlook: Outlook<'_>) -> Option<Request> {
        if self.pending.is_some() || !self.is_current(ticket) {
            return None;
        }
        let estimate = compile_estimate(outlook.size);
        let (version, request) = match ticket.version {
            None => self.request_fitted(ticket.track, outlook)?,
            Some(_) if self.ceiling < Tier::Tuned || outlook.budget.left() <= 0.0 => return None,
            Some(version) => self.request_tuned(ticket.track, version, estimate, outlook)?,
        };
        outlook.budget.spend(estimate);
        self.usage(ticket).hotness = 0.0;
        self.pending = Some(Pending { track: ticket.track, version, estimate });
        self.is_profile_stale = true;
        Some(request)
    }

    fn request_fitted(&mut self, track: usize, outlook: Outlook<'_>) -> Option<(usize, Request)> {
        let needed = if outlook.expected == 0.0 && self.tracks[track].launches == 1 {
            FITTING_AFTER_ONE_LAUNCH * compile_estimate(outlook.size)
        } else {
            self.fitting_hotness(outlook.size, outlook.threads, outlook.budget)
        };
        let track = &mut self.tracks[track];
        let Usage { hotness, back_off, .. } = track.on_baseline;
        // After a failure, what a launch is expected to take would ask again at once.
        let expected = if back_off > 1.0 { 0.0 } else { outlook.expected };
        (self.ceiling >= Tier::Fitted && hotness + expected >= needed * back_off).then(|| {
            let plan = if self.ceiling == Tier::Fitted { Plan::Best } else { Plan::Interim };
            let number = track.add(Tier::Fitted, Variant { plan, facts: track.shape.clone() });
            (number, Request { tier: Tier::Fitted, variant: track.versions[number].recipe.variant.clone() })
        })
    }

    fn request_tuned(
        &mut self,
        track: usize,
        number: usize,
        estimate: f64,
        outlook: Outlook<'_>,
    ) -> Option<(usize, Request)> {
        let track = &mut self.tracks[track];
        let (version, Usage { hotness, back_off, .. }) = (&track.versions[number], track.above_baseline);
        if !version.untried().is_empty() {
            let needed = CANDIDATE * estimate * AFTER_LOSER.powi(version.recipe.losers.len() as i32);
            let is_earned = version.candidate.is_none() && hotness >= needed;
            let variant = is_earned.then(|| version.next_candidate())??;
            return Some((number, Request { tier: Tier::Tuned, variant }));
        }
        let &(_, launches) = track.window.as_ref()?;
        let is_tuned = version.recipe.tier == Tier::Tuned;
        if hotness + FORESIGHT * outlook.expected < TUNING * estimate * back_off
            || (is_tuned && launches < LAUNCHES_TO_RETUNE)
        {
            return None;
        }
        let (steady, _) = track.window.take()?;
        if track.has_tuned(&steady) || (is_tuned && !steady.implies(&version.recipe.variant.facts)) {
            track.above_baseline.hotness = 0.0;
            return None;
        }
        // A tile that has won its trials stays. Launches would otherwise fall back to the one that it beat.
        let plan = if is_tuned { version.recipe.variant.plan } else { Plan::Best };
        let losers = version.recipe.losers.clone();
        track.above_baseline.back_off *= BACK_OFF;
        let number = track.add(Tier::Tuned, Variant { plan, facts: steady });
        track.versions[number].recipe.losers = losers;
        Some((number, Request { tier: Tier::Tuned, variant: track.versions[number].recipe.variant.clone() }))
    }

    /// Takes the outcome of the last request, which took `seconds` to compile or to fail.
    pub fn deliver(&mut self, built: Option<Built<C>>, seconds: f64, budget: &Budget) {
        let Pending { track, version, estimate } = self.pending.take().expect("a request comes before its outcome");
        budget.spend(seconds - estimate);
        self.epoch += 1;
        let track = &mut self.tracks[track];
        let version = &mut track.versions[version];
        match (&version.code, built) {
            (Slot::Compiling, None) => {
                let is_fitted = version.recipe.tier == Tier::Fitted;
                let usage = if is_fitted { &mut track.on_baseline } else { &mut track.above_baseline };
                // A kernel that meets a time limit must run for as long again before the next attempt.
                (usage.hotness, usage.back_off) = (-seconds, usage.back_off * BACK_OFF);
                version.fill(None);
            }
            (Slot::Compiling, built) => version.fill(built),
            (_, Some(candidate)) => {
                version.candidate = Some((candidate, Trials::new(version.recipe.variant.facts.global_size.is_none())));
            }
            (_, None) => drop(version.retire_candidate()),
        }
    }

    /// The trial that is due between a choice's code and its candidate, if it can be held on so many work-items.
    pub fn next_trial(&mut self, ticket: Ticket, items: f64) -> Option<Trial> {
        let number = ticket.version.filter(|_| self.is_current(ticket))?;
        self.tracks[ticket.track].versions[number].candidate.as_mut()?.1.offer(items)
    }

    /// Notes that a trial took `seconds` for so many work-items. With a verdict, the winner is the version's code.
    pub fn record_trial(&mut self, ticket: Ticket, trial: Trial, seconds: f64, items: f64) -> Option<Verdict> {
        let number = ticket.version.filter(|_| self.is_current(ticket))?;
        let version = &mut self.tracks[ticket.track].versions[number];
        let verdict = version.candidate.as_mut()?.1.record(trial, seconds, items)?;
        let (variant, built) = (version.next_candidate()?, version.retire_candidate()?);
        let is_scalar = matches!(&version.code, Slot::Ready(incumbent) if incumbent.tile.lanes == 1);
        if verdict.winner() == Side::Candidate {
            if variant.plan == Plan::Tile(Tile::SCALAR) && verdict.0 < ROUT {
                version.recipe.untried = Some(Vec::new());
            }
            (version.recipe.variant, version.code) = (variant, Slot::Ready(built));
        } else if let Plan::Tile(loser) = variant.plan {
            version.recipe.losers.push(loser);
            if is_scalar && verdict.0.recip() < ROUT {
                version.recipe.untried = Some(Vec::new());
            }
            if verdict.0 >= CROWDED {
                version.give_up_on_longer_rows(loser);
            }
        }
        (self.epoch, self.is_profile_stale) = (self.epoch + 1, true);
        Some(verdict)
    }

    /// The profile, if it has changed since it was last taken.
    pub fn take_profile(&mut self) -> Option<Profile> {
        std::mem::take(&mut self.is_profile_stale).then(|| Profile(self.tracks.iter().map(Track::profile).collect()))
    }

    fn usage(&mut self, ticket: Ticket) -> &mut Usage {
        let track = &mut self.tracks[ticket.track];
        if ticket.version.is_some() { &mut track.above_baseline } else { &mut track.on_baseline }
    }
}
