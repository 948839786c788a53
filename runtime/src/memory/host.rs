//! Buffers that are the caller's own data: a `Vec` that is given, or a slice that is lent.
//!
//! A CPU device works on that memory in place. Any other device gets a copy, and the results are copied back.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use super::slice::size_of_items;
use super::storage::Memory;
use crate::{Buffer, Context, DeviceSlice, Element, Result, lock, sys};

impl<T: Element> Buffer<T> {
    /// A buffer that takes over `items`. On a CPU device nothing is copied, here or by [`into_vec`](Self::into_vec).
    pub fn from_vec(context: &Context, items: Vec<T>) -> Result<Self> {
        // SAFETY: any bits are an `Element`.
        unsafe { Self::take(context, items) }
    }

    /// Lends `items` to the device, for reading, while `work` runs. On a CPU device nothing is copied.
    ///
    /// It returns when all commands on the items have ended, also if `work` fails or panics. So a
    /// [`UserEvent`](crate::UserEvent) that holds one of them back must end within `work`, or on another thread.
    pub fn lend<R>(context: &Context, items: &[T], work: impl FnOnce(&DeviceSlice<T>) -> Result<R>) -> Result<R> {
        // SAFETY: any bits are an `Element`.
        unsafe { lend(context, items, work) }
    }

    /// As [`lend`](Self::lend), for reading and writing. Afterwards `items` holds what the commands wrote.
    pub fn lend_mut<R>(
        context: &Context,
        items: &mut [T],
        work: impl FnOnce(&mut DeviceSlice<T>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: any bits are an `Element`.
        unsafe { lend_mut(context, items, work) }
    }
}

impl<T: Copy + Send + 'static> Buffer<T> {
    /// # Safety
    /// Any bits are a `T`.
    pub(super) unsafe fn take(context: &Context, mut items: Vec<T>) -> Result<Self> {
        let host = bytes_of(&raw mut items[..])?;
        if !is_used_in_place(context, host) {
            // SAFETY: the caller's promise.
            return unsafe { Self::copy_of(context, &items) };
        }
        let items = Arc::new(Mutex::new(items));
        // SAFETY: the buffer keeps the vector, and `into_vec` takes it only after the last command.
        let memory = unsafe { Memory::over_host(context, host, true, Arc::clone(&items)) }?;
        Ok(Self(memory, Some(items)))
    }

    /// The items, once the buffer's commands on every queue have ended. A buffer that [`from_vec`](Self::from_vec) made
    /// on a CPU device gives its own vector back.
    pub fn into_vec(self) -> Result<Vec<T>> {
        self.0.usage.settle(self.0.writing(), None)?;
        let Some(items) = &self.1 else { return self.0.context.own_queue()?.to_vec(&self) };
        self.0.synchronise()?;
        Ok(mem::take(&mut lock(items)))
    }
}

/// # Safety
/// Any bits are a `T`.
pub(super) unsafe fn lend<T: Copy, R>(
    context: &Context,
    items: &[T],
    work: impl FnOnce(&DeviceSlice<T>) -> Result<R>,
) -> Result<R> {
    // SAFETY: the caller's promise. The loan ends in this call, and `work` cannot write through a shared borrow.
    let mut loan = unsafe { Loan::new(context, ptr::from_ref(items).cast_mut(), false) }?;
    let outcome = work(loan.memory.typed());
    loan.end_with(outcome)
}

/// # Safety
/// Any bits are a `T`.
pub(super) unsafe fn lend_mut<T: Copy, R>(
    context: &Context,
    items: &mut [T],
    work: impl FnOnce(&mut DeviceSlice<T>) -> Result<R>,
) -> Result<R> {
    // SAFETY: the caller's promise, and the loan ends in this call.
    let mut loan = unsafe { Loan::new(context, items, true) }?;
    let outcome = work(loan.memory.typed_mut());
    loan.end_with(outcome)
}

/// Borrowed items on a device. It never leaves this module, so nobody can forget it.
struct Loan<T: Copy> {
    memory: Memory,
    items: *mut [T],
    writable: bool,
    has_ended: bool,
}

impl<T: Copy> Loan<T> {
    /// # Safety
    /// Any bits are a `T`. Until the loan is dropped the items stay borrowed, and exclusively if they are `writable`.
    unsafe fn new(context: &Context, items: *mut [T], writable: bool) -> Result<Self> {
        let host = bytes_of(items)?;
        // SAFETY: the caller's promise, and dropping the loan waits for its commands.
        let memory = unsafe {
            match is_used_in_place(context, host) {
                true => Memory::over_host(context, host, writable, ()),
                false => Buffer::copy_of(context, &*items).map(|buffer| buffer.0),
            }
        }?;
        // Others may be reading the items, as with a map for reading, so a driver must not refresh them.
        memory.usage.shared_maps.store(usize::from(!writable), Ordering::Relaxed);
        Ok(Self { memory, items, writable, has_ended: false })
    }

    fn end_with<R>(&mut self, outcome: Result<R>) -> Result<R> {
        self.has_ended = true;
        let (memory, context) = (&self.memory, &self.memory.context);
        let settled = memory.usage.settle(memory.writing(), None);
        let returned = match bytes_of(self.items) {
            _ if !self.writable => Ok(()),
            Ok(host) if is_used_in_place(context, host) => memory.synchronise().map(drop),
            // SAFETY: the items are borrowed exclusively, and the device has a copy of them, not themselves.
            _ => context.own_queue().and_then(|queue| queue.read(memory.typed(), unsafe { &mut *self.items })),
        };
        outcome.and_then(|value| settled.and(returned).map(|()| value))
    }
}

impl<T: Copy> Drop for Loan<T> {
    fn drop(&mut self) {
        if !self.has_ended {
            // Only a panic comes here, and that is the error to report.
            let _ = self.end_with(Ok(()));
        }
    }
}

impl<T: Copy> Buffer<T> {
    /// # Safety
    /// Any bits are a `T`.
    pub(super) unsafe fn copy_of(context: &Context, items: &[T]) -> Result<Self> {
        let (flags, host) = match size_of_items::<T>("Buffer::new", items.len())? {
            0 => (0, ptr::null()),
            _ => (sys::CL_MEM_COPY_HOST_PTR, items.as_ptr().cast()),
        };
        // SAFETY: the driver copies the items before it returns.
        unsafe { Memory::allocate(context, size_of_val(items), flags | sys::CL_MEM_READ_WRITE, host) }.map(Self::wrap)
    }
}

fn bytes_of<T>(items: *mut [T]) -> Result<*const [u8]> {
    Ok(ptr::slice_from_raw_parts(items.cast_const().cast(), size_of_items::<T>("Buffer::new", items.len())?))
}

fn is_used_in_place(context: &Context, host: *const [u8]) -> bool {
    !host.is_empty() && context.is_on_cpu()
}
