//! Takes a launch through its work-groups.
//!
//! The leading thread may first run some by itself, to time them. The workers share the rest.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clforge_abi::entry::{ALIGNMENT, Entry, Geometry};
use smallvec::SmallVec;

use super::contest::Turn;
use super::grid::Grid;
use super::scratch::with_scratch;
use super::tuning::Pick;
use super::{Launch, LaunchError, Workers};
use crate::support::{State, spaces};
use crate::{Code, float_mode};

/// Seconds of work that are worth handing to another thread.
const GRAIN: f64 = 3e-6;
/// The seconds for one version's turn in a contest.
const TURN: f64 = 30e-6;
/// A launch that is expected to take less stays on its thread.
const BRIEF: f64 = 4e-6;
/// The share of a kernel's first launch that is timed to learn whether better code would pay.
const PROBED: u64 = 64;
/// The places in a range from which samples are taken, as the work may differ from one to another.
const STRIPES: u64 = 16;

/// # Safety
/// As for [`Launch::run_code`].
pub(super) unsafe fn fixed(launch: &Launch, code: &Code, workers: &dyn Workers) -> Result<(), LaunchError> {
    let grid = Grid::new(launch, [&code.layout].into_iter(), workers.count())?;
    launch.with_state(&code.layout, |state| Run::new(launch, state, grid, 1).finish(code, workers, 1))
}

/// # Safety
/// As for [`Launch::run`].
pub(super) unsafe fn tuned(launch: &Launch, workers: &dyn Workers) -> Result<Duration, LaunchError> {
    let start = Instant::now();
    let pick = launch.kernel.tuning().pick(launch, workers.count() as f64, None)?;
    let (waited, code) = (start.elapsed(), pick.version.code.clone());
    if code.layout.may_wait {
        // SAFETY: the caller's promise.
        unsafe { fixed(launch, &code, workers) }?;
        launch.kernel.tuning().record(&pick, (start.elapsed() - waited).as_secs_f64(), None);
        return Ok(waited);
    }
    launch.with_state(&code.layout, |state| picked(launch, state, pick, workers)).map(|()| waited)
}

fn picked(launch: &Launch, state: &State, mut pick: Pick, workers: &dyn Workers) -> Result<(), LaunchError> {
    let tuning = launch.kernel.tuning();
    let threads = workers.count() as f64;
    let layouts = pick.entrants().iter().map(|version| &version.code.layout);
    let grid = Grid::new(launch, layouts, workers.count())?;
    let samples = (pick.wants_probe || pick.contest.is_some()) && !pick.version.code.layout.may_wait;
    let mut run = Run::new(launch, state, grid, if samples { (grid.units / 16).clamp(1, STRIPES) } else { 1 });
    let units = run.grid.units;
    let items_per_unit = launch.items() / units as f64;

    // Versions with other facts number their tests in other ways.
    if pick.wants_probe && launch.objects.is_none() && units >= 4 {
        let count = units.div_ceil(PROBED);
        let seconds = run.alone(&pick.version.code, count, run.stripes.len() / 2);
        let better = tuning.pick(launch, threads, seconds.map(|seconds| seconds / (count as f64 * items_per_unit)))?;
        let fits =
            |pick: &Pick| !run.grid.regrouped || pick.entrants().iter().all(|version| version.code.layout.ungrouped);
        if fits(&better) {
            pick = better;
        }
    }
    if let Some(contest) = pick.contest.take() {
        let count = pick.rate.map_or(1, |rate| ((TURN / (rate * items_per_unit)) as u64).max(1));
        let count = count.min(units).next_multiple_of(run.grid.period(launch.range.global));
        // A few groups are unlikely to be alike, so then each turn is a whole launch.
        let whole = units < 4 * count * contest.entrants.len() as u64;
        pick.version = contest.go_on(&launch.kernel, |code, round| {
            let (start, count) = (Instant::now(), if whole { run.left() } else { count });
            let seconds = match count {
                0 => return None,
                _ if whole => {
                    run.share(code, workers, 1);
                    start.elapsed().as_secs_f64()
                }
                _ => run.alone(code, count, 7 * round)?,
            };
            Some(Turn { seconds, items: count as f64 * items_per_unit })
        });
    }

    let (code, start, left) = (&pick.version.code, Instant::now(), run.left());
    let unit = pick.rate.map(|rate| rate * items_per_unit);
    let mut shared = threads > 1.0 && left > 1;
    if shared && unit.is_some_and(|unit| unit * left as f64 <= BRIEF) {
        // The arguments may make this launch far longer than the last.
        shared = code.layout.has_loops
            && left >= 8
            && run.alone(code, left / 8, 0).is_some_and(|seconds| seconds > BRIEF / 2.0);
    }
    let grain = unit.map_or(1, |unit| ((GRAIN / unit) as u64).clamp(1, left.div_ceil(4 * threads as u64).max(1)));
    run.finish(code, if shared { workers } else { &super::ThisThread }, grain)?;
    let seconds = start.elapsed().as_secs_f64();
    let rate = (left > 0)
        .then(|| seconds * if shared { threads.min(left as f64) } else { 1.0 } / (left as f64 * items_per_unit));
    tuning.record(&pick, seconds, rate);
    Ok(())
}

struct Run<'r> {
    launch: &'r Launch,
    state: &'r State,
    grid: Grid,
    /// The units that are still to run. The leading thread takes its samples from the start of each stripe.
    stripes: SmallVec<[Range<u64>; 1]>,
    out_of_memory: AtomicBool,
}

impl<'r> Run<'r> {
    fn new(launch: &'r Launch, state: &'r State, grid: Grid, stripes: u64) -> Self {
        let start = |n: u64| if n == stripes { grid.units } else { grid.units / stripes * n };
        let stripes = (0..stripes).map(|n| start(n)..start(n + 1)).collect();
        Self { launch, state, grid, stripes, out_of_memory: AtomicBool::new(false) }
    }

    fn left(&self) -> u64 {
        self.stripes.iter().map(|stripe| stripe.end - stripe.start).sum()
    }

    /// Runs `count` units of this stripe or a later one, and gives the seconds that they took, if one has so many left.
    fn alone(&mut self, code: &Code, count: u64, stripe: usize) -> Option<f64> {
        let mut numbers = (0..self.stripes.len()).map(|n| (stripe + n) % self.stripes.len());
        let stripe = numbers.find(|&n| self.stripes[n].end - self.stripes[n].start >= count)?;
        let units = self.stripes[stripe].start..self.stripes[stripe].start + count;
        self.stripes[stripe].start = units.end;
        let start = Instant::now();
        self.units(code, units);
        Some(start.elapsed().as_secs_f64())
    }

    /// Runs all the units that are left.
    fn share(&mut self, code: &Code, workers: &dyn Workers, grain: u64) {
        let job = |mut units: Range<u64>| {
            for stripe in &self.stripes {
                let length = stripe.end - stripe.start;
                self.units(code, stripe.start + units.start.min(length)..stripe.start + units.end.min(length));
                units = units.start.saturating_sub(length)..units.end.saturating_sub(length);
            }
        };
        if code.layout.may_wait {
            workers.in_order(self.left(), &job);
        } else {
            workers.for_each(self.left(), grain, &job);
        }
        self.stripes.iter_mut().for_each(|stripe| stripe.start = stripe.end);
    }

    fn finish(mut self, code: &Code, workers: &dyn Workers, grain: u64) -> Result<(), LaunchError> {
        self.share(code, workers, grain);
        if self.out_of_memory.into_inner() {
            let bytes = code.layout.scratch_bytes(self.grid.local);
            return Err(LaunchError {
                message: format!(
                    "kernel {}: no room for a work-group's {bytes} bytes of memory",
                    self.launch.kernel.name()
                ),
            });
        }
        Ok(())
    }

    fn units(&self, code: &Code, units: Range<u64>) {
        if units.is_empty() {
            return;
        }
        let (launch, layout) = (self.launch, &code.layout);
        let local_arguments = layout.scratch_bytes(self.grid.local).next_multiple_of(ALIGNMENT);
        let geometry = Geometry {
            global_size: launch.range.global,
            offset: launch.range.offset,
            local_size: self.grid.local,
            groups: self.grid.groups,
            dimensions: launch.range.dimensions.into(),
            local_arguments,
            state: std::ptr::from_ref(self.state).expose_provenance(),
            variables: launch.kernel.globals().expose_provenance(),
        };
        let bytes = local_arguments.saturating_add(launch.arguments.local_bytes);
        let ran = with_scratch(bytes, layout.scratch_alignment, |scratch| {
            let at = |offset: u64| scratch.addr() + offset as usize;
            spaces::record(at(0)..at(bytes), at(layout.local_bytes)..at(local_arguments));
            // SAFETY: the backend gives its entry this type. The scratch memory has the size that the layout asks for, and
            // whoever made this run answers for the arguments and for the code's facts.
            float_mode::with_default(launch.kernel.flushes_subnormals(), || unsafe {
                let entry = std::mem::transmute::<*const (), Entry>(code.entry());
                entry(&geometry, launch.arguments.address(), scratch, units.start, units.end);
            });
        });
        if ran.is_none() {
            self.out_of_memory.store(true, Ordering::Relaxed);
        }
    }
}
