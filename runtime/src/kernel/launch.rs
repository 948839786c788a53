//! Sends a kernel with its arguments to a queue.

use std::ptr;

use super::argument::{Arguments, Joined, Passed, Payload, Reached};
use super::range::{Global, IntoNdRange, NdRange};
use crate::dispatch::call;
use crate::info::Sealed;
use crate::memory::{Access, Accesses, Form, Storage};
use crate::queue::{Slot, enqueue};
use crate::{Element, Error, ErrorCode, Event, Kernel, Queue, RawHandle, Result, Svm, sys};

pub(super) const CALL: &str = "Launch::enqueue";

/// A kernel with its arguments, ready to be sent to a queue.
///
/// The arguments are borrowed only until then. Their memory stays alive until the kernel ends, even if it is dropped.
#[derive(Debug)]
#[must_use = "nothing runs until you call `run`, `enqueue` or `submit`"]
pub struct Launch<'k, A> {
    kernel: &'k mut Kernel,
    arguments: A,
}

impl<'k, A: Arguments> Launch<'k, A> {
    pub(super) fn new(kernel: &'k mut Kernel, arguments: A) -> Self {
        Self { kernel, arguments }
    }

    /// Names shared virtual memory that is no argument, but that the kernel reaches by [address](Svm::address).
    pub fn reaching<T: Element>(self, memory: &mut Svm<T>) -> Launch<'k, Joined<A, (Reached<'_>,)>> {
        Launch::new(self.kernel, Joined(self.arguments, (Reached(memory.memory()),)))
    }

    /// Runs the kernel, and blocks until it ends.
    #[inline]
    pub fn run<const N: usize>(self, queue: &Queue, range: impl IntoNdRange<N>) -> Result<()> {
        self.send(
            queue,
            range.into_range(),
            |event| event.wait(),
            |kernel, arguments, grid| {
                queue.send_and_wait(CALL, &Accessed(arguments), |slot| kernel.launch(arguments, queue, slot, grid))
            },
        )
    }

    /// Sends the kernel to the queue, and gives its event.
    #[inline]
    pub fn enqueue<const N: usize>(self, queue: &Queue, range: impl IntoNdRange<N>) -> Result<Event> {
        self.send(queue, range.into_range(), Ok, |kernel, arguments, grid| {
            queue.send_for_event(CALL, &Accessed(arguments), |slot| kernel.launch(arguments, queue, slot, grid))
        })
    }

    /// Sends the kernel to the queue without giving an event, which is cheapest.
    #[inline]
    pub fn submit<const N: usize>(self, queue: &Queue, range: impl IntoNdRange<N>) -> Result<()> {
        self.send(
            queue,
            range.into_range(),
            |_| Ok(()),
            |kernel, arguments, grid| {
                queue.send(CALL, &Accessed(arguments), |slot| kernel.launch(arguments, queue, slot, grid))
            },
        )
    }

    /// Checks the launch, and sends it with `send_plain`. If it needs substitutes, `finish` gets its event instead.
    #[inline(always)]
    fn send<const N: usize, R>(
        mut self,
        queue: &Queue,
        range: NdRange<N>,
        finish: impl FnOnce(Event) -> Result<R>,
        send_plain: impl FnOnce(&mut Kernel, &A, &Grid<'_>) -> Result<R>,
    ) -> Result<R> {
        queue.home().check_same(CALL, self.kernel.home(), "the kernel")?;
        let is_plain = self.check(queue)?;
        let global = match range.global {
            Global::Counts(counts) => counts,
            Global::PerOutput => [self.output_len()?; N],
            Global::Invalid => return Err(wrong_range("a count of work-items is negative or too large")),
        };
        let grid = Grid {
            global: &global,
            local: range.local.as_ref().map(|local| &local[..]),
            offset: range.offset.as_ref().map(|offset| &offset[..]),
        };
        if is_plain {
            return send_plain(self.kernel, &self.arguments, &grid);
        }
        self.kernel.launch_with_substitutes(queue, listed(&self.arguments), &grid).and_then(finish)
    }

    /// Checks the arguments, and tells whether the driver can take them all as they are.
    #[inline(always)]
    fn check(&mut self, queue: &Queue) -> Result<bool> {
        let (accepted, mut count, mut known, mut alignment) = (&self.kernel.accepted, 0, true, usize::MAX - 1);
        self.arguments.each(
            Sealed,
            #[inline(always)]
            |argument| {
                match argument.payload {
                    Payload::Reached(_) => return Ok(()),
                    Payload::Sampler(sampler) => queue.home().check_same(CALL, &sampler.home, "an argument")?,
                    Payload::Memory(memory) if memory.form == Form::Whole => {
                        alignment = alignment.min(memory.alignment)
                    }
                    Payload::Memory(_) => alignment = 0,
                    _ => {}
                }
                known &= accepted.get(count) == Some(&Some(argument.signature()));
                count += 1;
                Ok(())
            },
        )?;
        if !known || count != accepted.len() {
            self.check_in_full(queue)?;
        }
        Ok(alignment >= self.kernel.plain_alignment)
    }

    #[cold]
    fn check_in_full(&mut self, queue: &Queue) -> Result<()> {
        let mut arguments = listed(&self.arguments);
        arguments.retain(|argument| !matches!(argument.payload, Payload::Reached(_)));
        self.kernel.check(&arguments, queue.target())
    }

    #[inline]
    fn output_len(&self) -> Result<usize> {
        let mut found = None;
        self.arguments.each(Sealed, |Passed { payload, mutable, len, .. }| match payload {
            Payload::Memory(memory) if mutable && memory.form != Form::Null => match found.replace(len) {
                Some(other) if other != len => {
                    Err(wrong_range(format_args!("`PerOutput` found outputs of {other} and {len} items; give a count")))
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        })?;
        found.ok_or_else(|| wrong_range("`PerOutput` needs a buffer that is passed as `&mut`; give a count"))
    }
}

#[cold]
fn wrong_range(cause: impl std::fmt::Display) -> Error {
    Error::new(CALL, ErrorCode::INVALID_GLOBAL_WORK_SIZE, cause)
}

fn listed(arguments: &impl Arguments) -> Vec<Passed<'_>> {
    let mut list = Vec::new();
    let _always_ok = arguments.each(Sealed, |argument| {
        list.push(argument);
        Ok(())
    });
    list
}

/// A range in numbers. The three have the same length.
pub(super) struct Grid<'a> {
    global: &'a [usize],
    local: Option<&'a [usize]>,
    offset: Option<&'a [usize]>,
}

/// The memory among a launch's arguments. What is borrowed mutably counts as written.
pub(super) struct Accessed<'a, A>(pub &'a A);

impl<A: Arguments> Accesses for Accessed<'_, A> {
    const NOUN: &'static str = "an argument";

    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(Access<'_>)) {
        let _always_ok = self.0.each(
            Sealed,
            #[inline(always)]
            |argument| {
                if let Some(memory) = argument.payload.memory() {
                    visit(Access { memory, writes: argument.mutable });
                }
                Ok(())
            },
        );
    }
}

impl Kernel {
    /// Sets the arguments, which have passed their checks, and enqueues the kernel.
    #[inline(always)]
    pub(super) fn launch(
        &mut self,
        arguments: &impl Arguments,
        queue: &Queue,
        slot: Slot,
        grid: &Grid<'_>,
    ) -> Result<()> {
        if grid.global.contains(&0) {
            return slot.nothing();
        }
        let mut reached = Vec::new();
        arguments.each(
            Sealed,
            #[inline(always)]
            |argument| {
                if let Payload::Reached(memory) = argument.payload
                    && let Storage::Svm(address) = memory.storage
                {
                    reached.push(address);
                }
                Ok(())
            },
        )?;
        // OpenCL 2 cannot take a list of reached memory back, so a kernel that gets one is used only this once.
        let used_once = (!reached.is_empty() || self.is_handle_shared).then(|| Self::create(&self.owner, &self.name));
        let used_once = used_once.transpose()?;
        let (raw, mut index) = (used_once.as_ref().unwrap_or(&self.handle).get(), 0);
        arguments.each(
            Sealed,
            #[inline(always)]
            |argument| {
                // SAFETY: the kernel is ours alone, and the argument has passed its checks.
                unsafe { set(raw, index, argument) }.map_err(|error| error.noting(self.describe(index as usize)))?;
                index += 1;
                Ok(())
            },
        )?;
        if !reached.is_empty() {
            let (size, addresses) = (size_of_val(&*reached), reached.as_ptr().cast());
            // SAFETY: the list holds addresses of live shared virtual memory.
            unsafe { call!(clSetKernelExecInfo(raw, sys::CL_KERNEL_EXEC_INFO_SVM_PTRS, size, addresses)) }?;
        }
        let start = |sizes: Option<&[usize]>| sizes.map_or(ptr::null(), <[usize]>::as_ptr);
        let local = start(grid.local.or(self.required_local_size.as_ref().map(|size| &size[..])));
        let (dimensions, offset, global) = (grid.global.len() as u32, start(grid.offset), grid.global.as_ptr());
        // SAFETY: each array has an item for each dimension, every argument has just been set, and the program is trusted.
        unsafe { enqueue!(slot, clEnqueueNDRangeKernel(raw, dimensions, offset, global, local)) }
            .map_err(|error| self.explain(error, queue, grid.global, grid.local))
    }
}

/// # Safety
/// No other thread uses the kernel, and the argument suits the parameter and is of the kernel's context.
#[inline(always)]
unsafe fn set(raw: sys::cl_kernel, index: u32, argument: Passed<'_>) -> Result<()> {
    // SAFETY: the caller's promise, and the driver copies the value before it returns.
    let handle = |handle: *mut ()| unsafe {
        call!(clSetKernelArg(raw, index, size_of_val(&handle), (&raw const handle).cast()))
    };
    match argument.payload {
        // SAFETY: as above.
        Payload::Value { start, size } => unsafe { call!(clSetKernelArg(raw, index, size, start)) },
        // SAFETY: as above. OpenCL refuses local memory of no size.
        Payload::Local { size } => unsafe { call!(clSetKernelArg(raw, index, size.max(1), ptr::null())) },
        Payload::Null => handle(ptr::null_mut()),
        Payload::Sampler(sampler) => handle(sampler.as_raw().cast()),
        Payload::Memory(memory) | Payload::Image { memory, .. } => match &memory.storage {
            Storage::Object(object) => handle(object.get().cast()),
            // SAFETY: as above.
            Storage::Svm(address) => unsafe { call!(clSetKernelArgSVMPointer(raw, index, *address)) },
        },
        Payload::Reached(_) => Ok(()),
    }
}

impl Kernel {
    #[cold]
    fn explain(&self, error: Error, queue: &Queue, global: &[usize], local: Option<&[usize]>) -> Error {
        let mut facts = format!("`{}` had the global size {global:?}", self.name);
        if let Some(local) = local {
            facts += &format!(" and the local size {local:?}");
        }
        if let Some(required) = self.required_local_size {
            facts += &format!(", and requires {required:?}");
        } else if let Ok(limit) = self.on(queue.target()).and_then(|kernel| kernel.size()) {
            facts += &format!(", and allows {limit} work-items in a group");
        }
        error.noting(facts)
    }
}
