//! Runs a kernel over a range.
//!
//! A launch copies its arguments when it is made. When it runs, [`Tuning`] picks a version of the kernel's code, or
//! builds a better one if the kernel has proved hot.

mod arguments;
mod check;
mod contest;
mod grid;
mod run;
mod scratch;
mod tuning;

use std::ops::Range;
use std::time::Duration;

use arguments::Arguments;
pub use arguments::{Allocation, Argument};
use clforge_abi::check::local_argument_bytes;
use clforge_abi::{Facts, Layout};
pub use grid::{max_work_group_size, suggested_local_size};
pub use tuning::Tuning;

pub use crate::support::PRINTF_BUFFER_BYTES;
use crate::support::State;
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
    /// Only in checked mode.
    objects: Option<Box<check::Objects>>,
}

impl Launch {
    /// There must be one argument of the right kind and size for each parameter.
    pub fn new<'a>(kernel: &Kernel, range: &NdRange, arguments: impl IntoIterator<Item = Argument<'a>>) -> Self {
        let signature = kernel.signature();
        let local = range.local.unwrap_or_else(|| suggested_local_size(signature, range.global));
        let (arguments, objects) = if kernel.checked() {
            let arguments: Vec<Argument<'a>> = arguments.into_iter().collect();
            let with_shadows = arguments.iter().map(|&argument| match argument {
                Argument::Local(size) => Argument::Local(local_argument_bytes(size)),
                _ => argument,
            });
            (Arguments::new(signature, with_shadows), Some(Box::new(check::Objects::new(&arguments))))
        } else {
            (Arguments::new(signature, arguments), None)
        };
        Self { kernel: kernel.clone(), range: *range, local, arguments, objects }
    }

    /// In checked mode, asks for the address, size and writability of each allocation of shared virtual memory.
    pub fn with_shared_memory(mut self, allocations: impl FnOnce() -> Vec<(usize, usize, bool)>) -> Self {
        if let Some(objects) = &mut self.objects {
            objects.shared = allocations();
        }
        self
    }

    /// All that a version of the code may assume of this launch.
    pub fn facts(&self) -> Facts {
        let signature = self.kernel.signature();
        let mut arguments: Vec<_> = self.arguments.formats(signature).collect();
        arguments.extend(self.arguments.integers(signature));
        Facts { arguments, ..self.shape() }
    }

    /// The facts that need no allocation.
    fn shape(&self) -> Facts {
        let NdRange { offset, global, .. } = self.range;
        let small_range = (0..3).all(|d| offset[d].saturating_add(global[d]) <= clforge_abi::SMALL_RANGE);
        Facts {
            small: small_range && self.arguments.small,
            disjoint: self.arguments.disjoint,
            zero_offset: offset == [0; 3],
            local_size: Some(self.local).filter(|local| (0..3).all(|d| grid::divides(local[d], global[d]))),
            global_size: Some(global),
            arguments: Vec::new(),
            checked: self.objects.is_some(),
        }
    }

    fn satisfies(&self, shape: &Facts, facts: &Facts) -> bool {
        let within = |assumed: Option<[u64; 3]>, actual: Option<[u64; 3]>| assumed.is_none() || assumed == actual;
        (shape.small || !facts.small)
            && shape.checked == facts.checked
            && (shape.disjoint || !facts.disjoint)
            && (shape.zero_offset || !facts.zero_offset)
            && within(facts.local_size, shape.local_size)
            && within(facts.global_size, shape.global_size)
            && facts.arguments.iter().all(|known| self.arguments.has(known))
    }

    fn items(&self) -> f64 {
        self.range.global.iter().map(|&size| size as f64).product()
    }

    /// Whether [`run`](Self::run) is sure to end by itself, without waiting for the compiler, the host or an output.
    pub fn is_bounded(&self) -> bool {
        let outline = self.kernel.outline();
        !outline.has_loops && !outline.prints && self.kernel.has_code() && self.kernel.pending_initializer().is_none()
    }

    /// Runs every work-item, and prints what they printed. Gives the time that it spent waiting for code.
    ///
    /// # Safety
    /// The arguments' memory must be alive, and the kernel must keep within it.
    pub unsafe fn run(&self, workers: &dyn Workers) -> Result<Duration, LaunchError> {
        if self.range.global.contains(&0) {
            return Ok(Duration::ZERO);
        }
        // SAFETY: the caller's promise.
        self.kernel.pending_initializer().map(|initializer| unsafe { initializer.run() }).transpose()?;
        // SAFETY: the caller's promise.
        float_mode::with_default(false, || unsafe { run::tuned(self, workers) })
    }

    /// The same, with one particular version of the code.
    ///
    /// # Safety
    /// As for [`run`](Self::run). Also, `code` must be this kernel's, with facts that are among [`facts`](Self::facts).
    pub unsafe fn run_code(&self, code: &Code, workers: &dyn Workers) -> Result<(), LaunchError> {
        if self.range.global.contains(&0) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.kernel.pending_initializer().map(|initializer| unsafe { initializer.run() }).transpose()?;
        // SAFETY: the caller's promise.
        float_mode::with_default(false, || unsafe { run::fixed(self, code, workers) })
    }

    /// Gives `work` the state for code with this layout, or for any other with the same facts.
    fn with_state(
        &self,
        layout: &Layout,
        work: impl FnOnce(&State) -> Result<(), LaunchError>,
    ) -> Result<(), LaunchError> {
        let state = State::new(self.objects.as_ref().map(|objects| objects.checker(self, layout)));
        let result = work(&state);
        state.finish(self.kernel.name(), self.range.dimensions as usize).map_err(|message| LaunchError { message })?;
        result
    }
}
