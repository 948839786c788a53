//! Runs a kernel over a range.
//!
//! A launch copies its arguments when it is made. When it runs, the kernel's tiers choose a version of its code.

mod arguments;
mod check;
mod grid;
mod profile;
mod run;
mod scratch;
mod stepped;
mod tiered;
mod watch;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arguments::Arguments;
pub use arguments::{Allocation, Argument};
use clforge_abi::check::local_argument_bytes;
use clforge_abi::{Facts, Layout};
pub use grid::{max_work_group_size, suggested_local_size};
use run::Run;

use crate::runtime::{Process, Runtime};
pub use crate::support::PRINTF_BUFFER_BYTES;
use crate::support::State;
use crate::threads::cores;
use crate::tiers::Workload;
use crate::{Code, Kernel, float_mode};

/// The work-items of a launch. Dimensions that are not in use have offset 0 and sizes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// Without it, the [suggested](suggested_local_size) one.
    pub local: Option<[u64; 3]>,
}

/// The threads that a launch may use.
pub trait Workers {
    fn count(&self) -> usize;

    /// Runs `job` on ranges that cover `0..units` once, and returns when all are done. A range of `grain` units is
    /// worth handing to another thread.
    fn for_each(&self, units: u64, grain: u64, job: &(dyn Fn(Range<u64>) + Sync));

    /// Runs `job` on one unit at a time, in ascending order, on [`count`](Self::count) threads that run side by side.
    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync));
}

/// Runs everything on the calling thread.
pub struct ThisThread;

impl Workers for ThisThread {
    fn count(&self) -> usize {
        1
    }

    fn for_each(&self, units: u64, _: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        job(0..units);
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        (0..units).for_each(|unit| job(unit..unit + 1));
    }
}

/// Why a launch did not run to its end, or what checked mode found in it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct LaunchError {
    pub message: String,
}

impl From<clforge_ir::Error> for LaunchError {
    fn from(error: clforge_ir::Error) -> Self {
        Self { message: error.log }
    }
}

/// A kernel with its range and arguments.
pub struct Launch {
    kernel: Kernel,
    range: NdRange,
    local: [u64; 3],
    arguments: Arguments,
    workload: Workload,
    is_profiled: bool,
    /// Only in checked mode.
    objects: Option<Box<check::Objects>>,
    /// The version for a debugger, if that is to run.
    stepped: Option<Arc<Code>>,
}

impl Launch {
    /// There must be one argument of the right kind and size for each parameter.
    pub fn new<'a>(kernel: &Kernel, range: &NdRange, arguments: impl IntoIterator<Item = Argument<'a>>) -> Self {
        let signature = kernel.signature();
        let local = range.local.unwrap_or_else(|| suggested_local_size(signature, range.global));
        let arguments = arguments.into_iter().inspect(|argument| check::note_unseen_writes(kernel, argument));
        let (arguments, objects) = if kernel.checked() {
            let arguments: Vec<Argument<'a>> = arguments.collect();
            let with_shadows = arguments.iter().map(|&argument| match argument {
                Argument::Local(size) => Argument::Local(local_argument_bytes(size)),
                _ => argument,
            });
            (Arguments::new(signature, with_shadows), Some(Box::new(check::Objects::new(&arguments))))
        } else {
            (Arguments::new(signature, arguments), None)
        };
        let mut workload = workload(kernel, range, local, &arguments);
        workload.facts.written = objects.as_ref().map_or(0, |objects| objects.written(kernel));
        Self {
            kernel: kernel.clone(),
            range: *range,
            local,
            arguments,
            workload,
            is_profiled: false,
            objects,
            stepped: kernel.stepped_code(),
        }
    }

    /// In checked mode, asks for the address, size and writability of each allocation of shared virtual memory.
    pub fn set_shared_memory(&mut self, allocations: impl FnOnce() -> Vec<(usize, usize, bool)>) {
        if let Some(objects) = &mut self.objects {
            objects.shared = allocations();
        }
    }

    /// Says whether the host is timing the launch. If so, a launch of a new size waits for vector code that it earns.
    pub fn set_profiled(&mut self, is_profiled: bool) {
        self.is_profiled = is_profiled;
    }

    /// All that a version of the code may assume of this launch.
    pub fn facts(&self) -> Facts {
        self.workload.facts.clone()
    }

    /// Whether [`run`](Self::run) is sure to end by itself, in a time that its range and its values as arguments
    /// decide. It waits for neither the compiler, the host nor an output.
    pub fn is_bounded(&self) -> bool {
        let outline = self.kernel.outline();
        let may_wait = outline.prints || (outline.has_loops && outline.branches_on_memory);
        !may_wait && self.stepped.is_none() && self.kernel.has_baseline() && self.kernel.pending_initializer().is_none()
    }

    /// Runs every work-item, and prints what they printed. Gives the time that it spent waiting for code.
    ///
    /// # Safety
    /// The arguments' memory must be alive, and the kernel must keep within it.
    pub unsafe fn run(&self, workers: &dyn Workers) -> Result<Duration, LaunchError> {
        // SAFETY: the caller's promise.
        unsafe { self.run_in(&Process, workers) }
    }

    /// The same, with another clock and another way to compile in the background.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn run_in(&self, runtime: &dyn Runtime, workers: &dyn Workers) -> Result<Duration, LaunchError> {
        if let Some(code) = &self.stepped {
            // SAFETY: the caller's promise.
            return unsafe { self.run_stepped(code, workers) };
        }
        let run = || {
            // SAFETY: the caller's promise.
            let waited = unsafe { tiered::run(self, workers, runtime) }?;
            Ok(if waited > 0.0 { Duration::from_secs_f64(waited) } else { Duration::ZERO })
        };
        // SAFETY: the caller's promise.
        unsafe { self.after_constructors(run) }
    }

    /// The same, with one particular version of the code.
    ///
    /// # Safety
    /// As for [`run`](Self::run). Also, `code` must be this kernel's, with facts that are among [`facts`](Self::facts).
    pub unsafe fn run_code(&self, code: &Code, workers: &dyn Workers) -> Result<(), LaunchError> {
        let run = || self.run_all(code, workers, false).map(|()| Duration::ZERO);
        // SAFETY: the caller's promise.
        unsafe { self.after_constructors(run) }.map(drop)
    }

    /// Calls `run` in the default float mode, once the program's global constructors have run, unless the range is empty.
    ///
    /// # Safety
    /// The constructors must keep within the program's variables.
    unsafe fn after_constructors(
        &self,
        run: impl FnOnce() -> Result<Duration, LaunchError>,
    ) -> Result<Duration, LaunchError> {
        if self.range.global.contains(&0) {
            return Ok(Duration::ZERO);
        }
        let mut waited = Duration::ZERO;
        let construct = |constructors: &Kernel| {
            let one = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
            // SAFETY: the caller's promise.
            waited = unsafe { Launch::new(constructors, &one, []).run(&ThisThread) }.map_err(|error| error.message)?;
            Ok(())
        };
        if let Some(initializer) = self.kernel.pending_initializer() {
            initializer.run(construct).map_err(|message| LaunchError { message })?;
        }
        Ok(waited + float_mode::with_default(false, run)?)
    }

    /// The caller answers for the arguments, and for the code's facts.
    fn run_all(&self, code: &Code, workers: &dyn Workers, is_brief: bool) -> Result<(), LaunchError> {
        let grid = grid::Grid::new(self, [&code.layout].into_iter(), workers.count())?;
        self.with_state(&code.layout, |state| {
            let (mut run, timer) = (Run::new(self, state, grid), self.start_timer(code, is_brief));
            run.share(code, workers, 1);
            timer.into_iter().for_each(|timer| self.record(timer, code, 0.0));
            run.end()
        })
    }

    /// Gives `work` the state for code with this layout, or for any other with the same facts.
    fn with_state(
        &self,
        layout: &Layout,
        work: impl FnOnce(&State) -> Result<(), LaunchError>,
    ) -> Result<(), LaunchError> {
        let checker = self.objects.as_ref().map(|objects| objects.checker(self, layout)).transpose();
        let (checker, _marks) = checker.map_err(|message| LaunchError { message })?.unzip();
        let state = State::new(checker);
        let result = work(&state);
        state.finish(self.kernel.name(), self.range.dimensions as usize).map_err(|message| LaunchError { message })?;
        result
    }
}

/// The work-items that count as few: half a wide vector for each core, up to a limit.
const FEW_PER_CORE: usize = 8;
const MOST_FEW: usize = 64;

fn workload(kernel: &Kernel, range: &NdRange, local: [u64; 3], arguments: &Arguments) -> Workload {
    let NdRange { offset, global, .. } = *range;
    let (known, formats) = arguments.constants(kernel.signature());
    let items = global.iter().map(|&size| size as f64).product();
    let has_few_items = items <= (FEW_PER_CORE * cores()).min(MOST_FEW) as f64;
    // A few work-items may each have much to do. Where nobody asked for groups, they are free to go to different threads.
    let is_free = has_few_items && range.local.is_none() && kernel.signature().required_work_group_size.is_none();
    let facts = Facts {
        small: arguments.small && (0..3).all(|d| offset[d].saturating_add(global[d]) <= clforge_abi::SMALL_RANGE),
        disjoint: arguments.disjoint,
        zero_offset: offset == [0; 3],
        local_size: Some(local).filter(|local| !is_free && (0..3).all(|d| grid::divides(local[d], global[d]))),
        global_size: Some(global),
        arguments: known,
        checked: kernel.checked(),
        checks: kernel.checks(),
        written: 0,
        dimensions: kernel.checked().then_some(range.dimensions as u8),
    };
    Workload { facts, formats, items, has_few_items, minds_groups: kernel.outline().minds_groups }
}
