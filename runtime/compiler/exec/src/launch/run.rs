//! The work-groups that a launch has still to run, and the call into compiled code that runs some of them.

use std::ops::Range;
use std::sync::OnceLock;

use clforge_abi::entry::{ALIGNMENT, Entry, Geometry};
use clforge_guest::with_stack;
use smallvec::SmallVec;

use super::grid::Grid;
use super::scratch::with_scratch;
use super::{Launch, LaunchError, Workers};
use crate::support::{State, spaces};
use crate::{Code, float_mode};

/// The places in a range from which samples are taken, as the work may differ from one to another.
const STRIPES: u64 = 16;
/// The stack for the functions that a kernel calls, such as `printf`, and for a signal's handler.
const SUPPORT_STACK: usize = 128 << 10;

/// Whoever makes one answers for the launch's arguments, and for the facts of all code that it is given.
pub(super) struct Run<'r> {
    launch: &'r Launch,
    state: &'r State,
    pub grid: Grid,
    /// The units that are still to run. Samples are taken from the start of a stripe.
    stripes: SmallVec<[Range<u64>; 1]>,
    /// The bytes of scratch memory and stack that some thread could not get.
    refused: OnceLock<u64>,
}

impl<'r> Run<'r> {
    pub fn new(launch: &'r Launch, state: &'r State, grid: Grid) -> Self {
        Self { launch, state, grid, stripes: SmallVec::from_buf([0..grid.units; 1]), refused: OnceLock::new() }
    }

    pub fn left(&self) -> u64 {
        self.stripes.iter().map(|stripe| stripe.end - stripe.start).sum()
    }

    /// Cuts what is left into stripes of at least `length` units, unless that has been done.
    pub fn cut_into_stripes(&mut self, length: u64) {
        if let [Range { start, end }] = self.stripes[..] {
            let count = ((end - start) / length).clamp(1, STRIPES);
            let bound = |n: u64| if n == count { end } else { start + (end - start) / count * n };
            self.stripes = (0..count).map(|n| bound(n)..bound(n + 1)).collect();
        }
    }

    /// Runs `count` units of this stripe or a later one on the calling thread, if one has so many left.
    pub fn sample(&mut self, code: &Code, count: u64, stripe: usize) -> bool {
        debug_assert!(!code.layout.may_wait, "groups that may wait for one another run side by side");
        let mut numbers = (0..self.stripes.len()).map(|n| (stripe + n) % self.stripes.len());
        let Some(stripe) = numbers.find(|&n| self.stripes[n].end - self.stripes[n].start >= count) else {
            return false;
        };
        let first = self.stripes[stripe].start;
        self.stripes[stripe].start += count;
        self.units(code, first..first + count);
        true
    }

    /// Runs all the units that are left.
    pub fn share(&mut self, code: &Code, workers: &dyn Workers, grain: u64) {
        let (left, job) = (self.left(), |part| self.part(code, part));
        if code.layout.may_wait {
            workers.in_order(left, &job);
        } else {
            workers.for_each(left, grain, &job);
        }
        self.skip(left);
    }

    /// Runs some of the units that are left, counted from the first of those. The caller must then [skip](Self::skip) them.
    pub fn part(&self, code: &Code, mut part: Range<u64>) {
        for stripe in &self.stripes {
            let length = stripe.end - stripe.start;
            self.units(code, stripe.start + part.start.min(length)..stripe.start + part.end.min(length));
            part = part.start.saturating_sub(length)..part.end.saturating_sub(length);
        }
    }

    /// Counts so many of the units that are left as done.
    pub fn skip(&mut self, mut count: u64) {
        for stripe in &mut self.stripes {
            let own = count.min(stripe.end - stripe.start);
            (stripe.start, count) = (stripe.start + own, count - own);
        }
    }

    pub fn end(self) -> Result<(), LaunchError> {
        debug_assert_eq!(self.left(), 0);
        self.refused.into_inner().map_or(Ok(()), |bytes| {
            let name = self.launch.kernel.name();
            Err(LaunchError { message: format!("kernel {name}: no room for a work-group's {bytes} bytes of memory") })
        })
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
            let call = || unsafe {
                let entry = std::mem::transmute::<*const (), Entry>(code.entry());
                entry(&geometry, launch.arguments.address(), scratch, units.start, units.end);
            };
            let call = || float_mode::with_default(launch.kernel.flushes_subnormals(), call);
            with_stack(code.stack_bytes() + SUPPORT_STACK, call).is_ok()
        });
        if ran != Some(true) {
            self.refused.get_or_init(|| bytes.saturating_add(code.stack_bytes() as u64));
        }
    }
}
