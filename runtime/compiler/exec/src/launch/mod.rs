//! Runs a kernel over a range.
//!
//! A launch copies its arguments when it is made. When it runs, [`Tuning`] picks a version of the kernel's code, or
//! builds a better one if the kernel has proved hot.

mod arguments;
mod check;
mod contest;
pub(crate) mod float_mode;
mod grid;
mod run;
mod scratch;
mod tuning;

use std::io::Write;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use arguments::Argument;
use arguments::Arguments;
use clforge_abi::check::local_argument_bytes;
use clforge_abi::{Facts, Layout};
pub use grid::{max_work_group_size, suggested_local_size};
pub use tuning::Tuning;

use crate::support::check::Checker;
use crate::{Code, Kernel};

/// The most bytes that one launch prints. The rest is dropped.
pub const PRINTED_BYTES: usize = 64 << 20;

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

/// What the work-items of one launch share.
#[repr(C)]
#[derive(Debug, Default)]
pub struct State {
    /// The part that compiled code reads, which must come first.
    visible: clforge_abi::support::State,
    printed: Mutex<Vec<u8>>,
    pub(crate) checker: Option<Checker>,
}

impl State {
    /// Adds to what the launch prints when it ends.
    pub fn print(&self, text: &[u8]) {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        if printed.len() + text.len() <= PRINTED_BYTES {
            printed.extend_from_slice(text);
        }
    }

    fn flush(&mut self) {
        let printed = self.printed.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !printed.is_empty() {
            // SAFETY: a null stream stands for all. What the host has printed through C must come first.
            unsafe { libc::fflush(std::ptr::null_mut()) };
            let mut out = std::io::stdout().lock();
            // As for C's `printf`, a closed output is no fault of the program's.
            drop(out.write_all(printed).and_then(|()| out.flush()));
        }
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

    /// Runs every work-item, and prints what they printed.
    ///
    /// # Safety
    /// The arguments' memory must be alive, and the kernel must keep within it.
    pub unsafe fn run(&self, workers: &dyn Workers) -> Result<(), LaunchError> {
        // SAFETY: the caller's promise.
        self.with_state(|state| unsafe { run::tuned(self, state, workers) })
    }

    /// The same, with one particular version of the code.
    ///
    /// # Safety
    /// As for [`run`](Self::run). Also, `code` must be this kernel's, with facts that are among [`facts`](Self::facts).
    pub unsafe fn run_code(&self, code: &Code, workers: &dyn Workers) -> Result<(), LaunchError> {
        // SAFETY: the caller's promise.
        self.with_state(|state| unsafe { run::fixed(self, state, code, workers) })
    }

    fn with_state(&self, run: impl FnOnce(&mut State) -> Result<(), LaunchError>) -> Result<(), LaunchError> {
        let mut state = State::default();
        let result =
            if self.range.global.contains(&0) { Ok(()) } else { float_mode::with_default(false, || run(&mut state)) };
        state.flush();
        state.checker.and_then(Checker::into_report).map_or(result, |message| Err(LaunchError { message }))
    }

    /// Readies the state for code with this layout, or for any other with the same facts.
    fn prepare(&self, state: &mut State, layout: &Layout) {
        state.checker = self.objects.as_ref().map(|objects| objects.checker(self, layout));
        state.visible.regions =
            state.checker.as_ref().map_or(0, |checker| checker.regions().as_ptr().expose_provenance());
    }
}
