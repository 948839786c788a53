//! Reads, writes, copies and fills of a [`DeviceSlice`].

use std::ffi::c_void;
use std::ops::{Range, RangeBounds};

use super::storage::{FULL_ALIGNMENT, Memory, Storage};
use crate::queue::{Slot, enqueue};
use crate::{DeviceSlice, Error, ErrorCode, Event, Queue, Result, Transfer, sys};

impl Queue {
    /// Copies `source` to the host. Blocks.
    pub fn to_vec<T: Copy>(&self, source: &DeviceSlice<T>) -> Result<Vec<T>> {
        let mut items = Vec::<T>::new();
        reserve(&mut items, source.len())?;
        let (memory, host) = (source.memory(), items.as_mut_ptr().cast());
        // SAFETY: the vector has room for every item, and the read sets them all.
        unsafe {
            self.send_confirmed("Queue::to_vec", memory.reading(), |slot| read(slot, memory, 0..memory.bytes, host))?;
            items.set_len(source.len());
        }
        Ok(items)
    }

    /// Copies `source` into `target`, which has the same length. Blocks.
    #[inline]
    pub fn read<T: Copy>(&self, source: &DeviceSlice<T>, target: &mut [T]) -> Result<()> {
        // SAFETY: `target` has as many bytes as the range.
        unsafe {
            self.read_now(source.memory(), source.whole("Queue::read", target.len())?, target.as_mut_ptr().cast())
        }
    }

    /// Fills `target` with the items of `source` from `start` on. Blocks.
    #[inline]
    pub fn read_at<T: Copy>(&self, source: &DeviceSlice<T>, start: usize, target: &mut [T]) -> Result<()> {
        let bytes = source.span("Queue::read_at", start, target.len())?;
        // SAFETY: `target` has as many bytes as the range.
        unsafe { self.read_now(source.memory(), bytes, target.as_mut_ptr().cast()) }
    }

    /// Copies `source` into `target`, which has the same length. Blocks until `source` has been read.
    #[inline]
    pub fn write<T: Copy>(&self, target: &mut DeviceSlice<T>, source: &[T]) -> Result<()> {
        target.whole("Queue::write", source.len())?;
        self.write_at(target, 0, source)
    }

    /// Copies `source` to the items of `target` from `start` on. Blocks until `source` has been read.
    #[inline]
    pub fn write_at<T: Copy>(&self, target: &mut DeviceSlice<T>, start: usize, source: &[T]) -> Result<()> {
        let (memory, bytes) = (target.memory(), target.span("Queue::write_at", start, source.len())?);
        // SAFETY: `source` has as many bytes as the range, and the command blocks.
        let command = |slot| unsafe { write(slot, memory, bytes, source.as_ptr().cast()) };
        self.send_blocking("Queue::write", memory.writing(), command)
    }

    /// Starts to copy `source` to the host. The items replace those of `storage`, which may be a new, empty vector.
    pub fn read_async<T: Copy + Send + 'static>(
        &self,
        source: &DeviceSlice<T>,
        mut storage: Vec<T>,
    ) -> Result<Transfer<T>> {
        const CALL: &str = "Queue::read_async";
        let (memory, len) = (source.memory(), source.len());
        storage.clear();
        reserve(&mut storage, len)?;
        let (bytes, host) = (source.whole(CALL, len)?, storage.as_mut_ptr().cast());
        // SAFETY: the vector has room for every item, and the transfer keeps it until the command ends.
        let event =
            self.send_for_event(CALL, &[memory.reading()], |slot| unsafe { read(slot, memory, bytes, host) })?;
        // SAFETY: the read sets that many items.
        Ok(unsafe { Transfer::new(event, storage, len) })
    }

    /// Starts to copy `source` into `target`, which has the same length. The transfer gives the vector back.
    pub fn write_async<T: Copy + Send + 'static>(
        &self,
        target: &mut DeviceSlice<T>,
        source: Vec<T>,
    ) -> Result<Transfer<T>> {
        let bytes = target.whole("Queue::write_async", source.len())?;
        self.write_owned(target.memory(), bytes, source)
    }

    /// Starts to copy `source` into `target`, which has the same length.
    pub fn copy<T: Copy>(&self, source: &DeviceSlice<T>, target: &mut DeviceSlice<T>) -> Result<Event> {
        target.whole("Queue::copy", source.len())?;
        self.copy_range(source, .., target, 0)
    }

    /// Starts to copy a range of `source` to the items of `target` from `start` on.
    pub fn copy_range<T: Copy>(
        &self,
        source: &DeviceSlice<T>,
        range: impl RangeBounds<usize>,
        target: &mut DeviceSlice<T>,
        start: usize,
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy";
        let from = source.range(CALL, range)?;
        let to = target.span(CALL, start, from.len() / size_of::<T>())?.start;
        self.copy_bytes(CALL, source.memory(), from, target.memory(), to)
    }

    /// Starts to copy bytes between two memories, one of which the caller has borrowed exclusively.
    pub(crate) fn copy_bytes(
        &self,
        call: &'static str,
        source: &Memory,
        from: Range<usize>,
        target: &Memory,
        to: usize,
    ) -> Result<Event> {
        assert!(from.end <= source.bytes && to + from.len() <= target.bytes, "both ranges lie inside their memory");
        let (from, to, size) = (source.offset + from.start, target.offset + to, from.len());
        let command = |slot: Slot| match (&source.storage, &target.storage) {
            _ if size == 0 => slot.nothing(),
            // SAFETY: both ranges lie inside their memory, and the borrows keep them apart.
            (Storage::Object(source), Storage::Object(target)) => unsafe {
                enqueue!(slot, clEnqueueCopyBuffer(source.get(), target.get(), from, to, size))
            },
            // SAFETY: as above, and an `Svm` outlives the commands that are recorded on it.
            (Storage::Svm(source), Storage::Svm(target)) => unsafe {
                enqueue!(slot, clEnqueueSVMMemcpy(sys::CL_FALSE, target.byte_add(to), source.byte_add(from), size))
            },
            _ => {
                let cause =
                    "OpenCL has no copy between a buffer and shared virtual memory; map one and write the other";
                Err(Error::new(call, ErrorCode::INVALID_OPERATION, cause))
            }
        };
        self.send_copy(call, source, target, command)
    }

    /// Starts to set every item of `target` to `value`.
    pub fn fill<T: Copy + Send + 'static>(&self, target: &mut DeviceSlice<T>, value: T) -> Result<Event> {
        self.fill_range(target, .., value)
    }

    /// Starts to set a range of `target` to `value`.
    pub fn fill_range<T: Copy + Send + 'static>(
        &self,
        target: &mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
        value: T,
    ) -> Result<Event> {
        let bytes = target.range("Queue::fill", range)?;
        // OpenCL's patterns are the sizes of its own types, at their alignment.
        let (Memory { alignment, offset, .. }, size) = (target.memory(), size_of::<T>());
        if size.is_power_of_two() && size <= FULL_ALIGNMENT.min(*alignment) && offset.is_multiple_of(size) {
            return self.fill_bytes(target.memory(), bytes, value);
        }
        let (mut items, len) = (Vec::new(), bytes.len() / size_of::<T>());
        reserve(&mut items, len)?;
        items.resize(len, value);
        Ok(self.write_owned(target.memory(), bytes, items)?.event().clone())
    }

    /// Sends a command that uses two memories.
    pub(super) fn send_copy(
        &self,
        call: &'static str,
        source: &Memory,
        target: &Memory,
        command: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<Event> {
        self.send_for_event(call, &[source.reading(), target.writing()], command)
    }

    fn fill_bytes<P: Copy>(&self, memory: &Memory, bytes: Range<usize>, pattern: P) -> Result<Event> {
        let (pattern, step, size) = ((&raw const pattern).cast(), size_of::<P>(), bytes.len());
        let command = |slot: Slot| match &memory.storage {
            _ if size == 0 => slot.nothing(),
            // SAFETY: the range lies inside the memory, and the driver copies the pattern before it returns.
            Storage::Object(buffer) => unsafe {
                enqueue!(slot, clEnqueueFillBuffer(buffer.get(), pattern, step, memory.offset + bytes.start, size))
            },
            // SAFETY: as above.
            Storage::Svm(base) => unsafe {
                enqueue!(slot, clEnqueueSVMMemFill(base.byte_add(bytes.start), pattern, step, size))
            },
        };
        self.send_for_event("Queue::fill", &[memory.writing()], command)
    }

    fn write_owned<T: Copy + Send + 'static>(
        &self,
        memory: &Memory,
        bytes: Range<usize>,
        items: Vec<T>,
    ) -> Result<Transfer<T>> {
        // SAFETY: the callers match the range to the vector, and the transfer keeps that until the command ends.
        let command = |slot| unsafe { write(slot, memory, bytes, items.as_ptr().cast()) };
        let event = self.send_for_event("Queue::write_async", &[memory.writing()], command)?;
        let len = items.len();
        // SAFETY: a write leaves the items in place.
        Ok(unsafe { Transfer::new(event, items, len) })
    }

    /// # Safety
    /// `bytes` lies inside `memory`, and `host` has room for as many.
    #[inline]
    unsafe fn read_now(&self, memory: &Memory, bytes: Range<usize>, host: *mut c_void) -> Result<()> {
        // SAFETY: the caller's promise, and the command blocks.
        self.send_blocking("Queue::read", memory.reading(), |slot| unsafe { read(slot, memory, bytes, host) })
    }
}

impl Memory {
    /// Zeroes new memory, which would otherwise show whatever it last held.
    pub(super) fn clear(&self) -> Result<()> {
        let (queue, bytes) = (self.context.own_queue()?, 0..self.bytes);
        // Some drivers fill a pattern at a time.
        match self.bytes.trailing_zeros() {
            4.. => queue.fill_bytes(self, bytes, [0_u32; 4]),
            2.. => queue.fill_bytes(self, bytes, 0_u32),
            _ => queue.fill_bytes(self, bytes, 0_u8),
        }?;
        self.usage.settle(self.writing(), None)
    }
}

/// # Safety
/// `bytes` lies inside `memory`, and `host` has room for as many until the command ends.
#[inline(always)]
unsafe fn read(slot: Slot, memory: &Memory, bytes: Range<usize>, host: *mut c_void) -> Result<()> {
    let (blocking, size) = (slot.blocking, bytes.len());
    // SAFETY: the caller's promise.
    unsafe {
        match &memory.storage {
            _ if size == 0 => slot.nothing(),
            Storage::Object(buffer) => {
                enqueue!(slot, clEnqueueReadBuffer(buffer.get(), blocking, memory.offset + bytes.start, size, host))
            }
            Storage::Svm(base) => enqueue!(slot, clEnqueueSVMMemcpy(blocking, host, base.byte_add(bytes.start), size)),
        }
    }
}

/// # Safety
/// As for [`read`].
#[inline(always)]
unsafe fn write(slot: Slot, memory: &Memory, bytes: Range<usize>, host: *const c_void) -> Result<()> {
    let (blocking, size) = (slot.blocking, bytes.len());
    // SAFETY: the caller's promise.
    unsafe {
        match &memory.storage {
            _ if size == 0 => slot.nothing(),
            Storage::Object(buffer) => {
                enqueue!(slot, clEnqueueWriteBuffer(buffer.get(), blocking, memory.offset + bytes.start, size, host))
            }
            Storage::Svm(base) => enqueue!(slot, clEnqueueSVMMemcpy(blocking, base.byte_add(bytes.start), host, size)),
        }
    }
}

/// A device may hold more than the host can, which must be an error and not an abort.
pub(super) fn reserve<T>(items: &mut Vec<T>, len: usize) -> Result<()> {
    items.try_reserve_exact(len).map_err(|error| Error::new("Vec::reserve", ErrorCode::OUT_OF_HOST_MEMORY, error))
}
