//! Sends a kernel with its arguments to a queue.

use std::ptr;

use super::argument::{Arguments, Joined, Passed, Payload, Reached};
use super::range::{IntoNdRange, NdRange};
use crate::dispatch::call;
use crate::memory::Storage;
use crate::queue::{Slot, enqueue};
use crate::{Element, Error, Event, Kernel, Queue, RawHandle, Result, Svm, sys};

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
        self.enqueue(queue, range)?.wait()
    }

    /// Sends the kernel to the queue, and gives its event.
    #[inline]
    pub fn enqueue<const N: usize>(self, queue: &Queue, range: impl IntoNdRange<N>) -> Result<Event> {
        queue.send_for_event(|slot| self.send(queue, slot, range.into_range()))
    }

    /// Sends the kernel to the queue without an event, which is cheapest.
    #[inline]
    pub fn submit<const N: usize>(self, queue: &Queue, range: impl IntoNdRange<N>) -> Result<()> {
        queue.send(|slot| self.send(queue, slot, range.into_range()))
    }

    #[inline]
    fn send<const N: usize>(mut self, queue: &Queue, slot: Slot, range: NdRange<N>) -> Result<()> {
        queue.home().check_same("Launch::enqueue", self.kernel.home(), "the kernel")?;
        self.check(queue)?;
        if range.global.contains(&0) {
            return slot.nothing();
        }
        let (kernel, mut index, mut reached) = (&*self.kernel, 0, Vec::new());
        self.arguments.each(
            #[inline(always)]
            |argument| {
                // SAFETY: the kernel is ours alone, and the argument has passed its checks.
                unsafe { set(kernel, index, argument, &mut reached) }
                    .map_err(|error| error.noting(kernel.describe(index as usize)))?;
                index += 1;
                Ok(())
            },
        )?;
        // OpenCL 2 cannot take a list of reached memory back, so a kernel that gets one is used only this once.
        let _used_once;
        let raw = kernel.as_raw();
        if !reached.is_empty() {
            let fresh = Kernel::create(&kernel.owner, &kernel.name)?;
            _used_once = std::mem::replace(&mut self.kernel.handle, fresh);
            // SAFETY: the list holds addresses of live shared virtual memory.
            unsafe {
                call!(clSetKernelExecInfo(
                    raw,
                    sys::CL_KERNEL_EXEC_INFO_SVM_PTRS,
                    size_of_val(&*reached),
                    reached.as_ptr().cast()
                ))
            }?;
        }
        let required = self.kernel.required_local_size.as_ref().and_then(|size| size.first_chunk());
        let start = |sizes: Option<&[usize; N]>| sizes.map_or(ptr::null(), |sizes| sizes.as_ptr());
        let (offset, local) = (start(range.offset.as_ref()), start(range.local.as_ref().or(required)));
        // SAFETY: each array has `N` items, every argument has just been set, and the program is trusted.
        let sent =
            unsafe { enqueue!(slot, clEnqueueNDRangeKernel(raw, N as u32, offset, range.global.as_ptr(), local)) };
        self.arguments.each(
            #[inline(always)]
            |argument| {
                if let Some(memory) = argument.payload.memory() {
                    memory.usage.record(queue);
                }
                Ok(())
            },
        )?;
        sent.map_err(|error| {
            self.kernel.explain(error, queue, &range.global, range.local.as_ref().map(|local| &local[..]))
        })
    }

    #[inline(always)]
    fn check(&mut self, queue: &Queue) -> Result<()> {
        let (accepted, mut count, mut known) = (&self.kernel.accepted, 0, true);
        self.arguments.each(
            #[inline(always)]
            |argument| {
                let context = match argument.payload {
                    Payload::Sampler(sampler) => Some(&sampler.home),
                    payload => payload.memory().map(|memory| &memory.context),
                };
                if !matches!(argument.payload, Payload::Reached(_)) {
                    known &= accepted.get(count) == Some(&Some(argument.signature()));
                    count += 1;
                }
                context.map_or(Ok(()), |context| queue.home().check_same("Launch::enqueue", context, "an argument"))
            },
        )?;
        if known && count == accepted.len() { Ok(()) } else { self.check_in_full(queue) }
    }

    #[cold]
    fn check_in_full(&mut self, queue: &Queue) -> Result<()> {
        let mut arguments = Vec::new();
        self.arguments.each(|argument| {
            arguments.extend(Some(argument).filter(|argument| !matches!(argument.payload, Payload::Reached(_))));
            Ok(())
        })?;
        self.kernel.check(&arguments, queue.target())
    }
}

/// # Safety
/// No other thread uses the kernel, and the argument suits the parameter and is of the kernel's context.
#[inline(always)]
unsafe fn set(
    kernel: &Kernel,
    index: u32,
    argument: Passed<'_>,
    reached: &mut Vec<*mut std::ffi::c_void>,
) -> Result<()> {
    let raw = kernel.as_raw();
    // SAFETY: the caller's promise, and the driver copies the value before it returns.
    let handle = |handle: *mut ()| unsafe {
        call!(clSetKernelArg(raw, index, size_of_val(&handle), (&raw const handle).cast()))
    };
    match argument.payload {
        // SAFETY: as above.
        Payload::Value { start, size } => unsafe { call!(clSetKernelArg(raw, index, size, start)) },
        // SAFETY: as above. OpenCL refuses local memory of no size.
        Payload::Local { size } => unsafe { call!(clSetKernelArg(raw, index, size.max(1), ptr::null())) },
        Payload::Sampler(sampler) => handle(sampler.as_raw().cast()),
        Payload::Memory(memory) | Payload::Image { memory, .. } => match &memory.storage {
            Storage::Object(object) => handle(object.get().cast()),
            // SAFETY: as above.
            Storage::Svm(address) => unsafe { call!(clSetKernelArgSVMPointer(raw, index, *address)) },
        },
        Payload::Reached(memory) => {
            if let Storage::Svm(address) = memory.storage {
                reached.push(address);
            }
            Ok(())
        }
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
