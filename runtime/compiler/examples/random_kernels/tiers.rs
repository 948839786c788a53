//! Takes a kernel through the real tiers, on a made-up clock that makes it hot within a few launches.
//!
//! Background tasks run at random readings of that clock, so versions arrive in the middle of launches.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use clforge_compiler::Result;
use clforge_compiler::abi::{Layout, Plan, Tile, Variant};
use clforge_compiler::launch::{ThisThread, Workers};
use clforge_compiler::runtime::{Budget, Runtime, Task, Urgency};
use clforge_exec::{Code, Compiled, Compiler, Kernel, Profile};
use fastrand::Rng;

use crate::child::{Journal, without_time_limit};

/// The most instructions that a tile's vectors may add up to, twice what the cost model allows.
const TILE_CODE: u64 = 12_000;

/// The clock, the background and the workers, all on the calling thread.
pub struct Simulation {
    threads: usize,
    budget: Budget,
    state: Mutex<(Rng, f64, Vec<Task>)>,
    is_working: AtomicBool,
    /// Whether a version has arrived while the workers of this launch were running.
    has_news: AtomicBool,
    journal: Journal,
}

impl Simulation {
    pub fn new(seed: u64, journal: Journal) -> Self {
        let (state, budget) = (Mutex::new((Rng::with_seed(seed), 0.0, Vec::new())), Budget::default());
        let threads = if seed.is_multiple_of(5) { 1 } else { 3 };
        Self { threads, budget, state, is_working: false.into(), has_news: false.into(), journal }
    }

    pub fn end_launch(&self) {
        self.has_news.store(false, Relaxed);
    }
}

impl Runtime for Simulation {
    fn now(&self) -> f64 {
        let mut state = self.state.lock().unwrap();
        let (random, time, tasks) = &mut *state;
        // From a microsecond to a second.
        *time += 1e-6 * 1e6f64.powf(random.f64());
        self.budget.earn(1e3);
        let is_working = self.is_working.load(Relaxed);
        if !tasks.is_empty() && random.u8(..if is_working { 2 } else { 16 }) == 0 {
            tasks.remove(0)();
            self.has_news.fetch_or(is_working, Relaxed);
        }
        *time
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn submit(&self, urgency: Urgency, task: Task) {
        if urgency != Urgency::Note {
            self.state.lock().unwrap().2.push(task);
        }
    }
}

impl Workers for Simulation {
    fn count(&self) -> usize {
        self.threads
    }

    /// Runs the work in two uneven pieces, the last one first.
    fn for_each(&self, units: u64, _grain: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        if self.has_news.swap(false, Relaxed) {
            self.journal.note(Journal::SWITCH);
        }
        self.is_working.store(true, Relaxed);
        [units / 3..units, 0..units / 3].into_iter().filter(|piece| !piece.is_empty()).for_each(job);
        self.is_working.store(false, Relaxed);
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        ThisThread.in_order(units, job);
    }
}

/// The real compiler, but with one candidate of the test's choosing in place of the cost model's.
pub struct Rigged {
    pub kernel: Kernel,
    pub candidate: Tile,
    pub journal: Journal,
    /// All that it has compiled.
    pub made: Mutex<Vec<(Variant, Arc<Code>)>>,
}

impl Compiler for Rigged {
    fn stored(&self, _: &Variant) -> Option<Arc<Compiled>> {
        None
    }

    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>> {
        self.journal.note(format_args!("{variant:?}"));
        let code = without_time_limit(|| self.kernel.code(variant));
        // The tiers would carry on without it.
        let code = code.inspect_err(|error| self.journal.fail(&error.log))?;
        if let Plan::Tile(_) = variant.plan {
            self.journal.note_shape(code.layout.tile);
        }
        self.made.lock().unwrap().push((variant.clone(), code.clone()));
        let fits = self.candidate.parts() as u64 * code.layout.size <= TILE_CODE;
        let candidate = if fits { self.candidate } else { Tile { columns: 1, rows: 1, ..self.candidate } };
        let layout = Layout { candidates: vec![candidate], ..code.layout.clone() };
        Ok(Arc::new(Compiled { layout, ..Compiled::clone(&code.compiled) }))
    }

    fn profile(&self) -> Option<Profile> {
        None
    }

    fn save_profile(&self, _: Profile) {}
}
