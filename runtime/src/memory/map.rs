//! Device memory as a slice of the host's.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::{self, NonNull};

use super::mapping::Mapping;
use super::slice::Storage;
use crate::dispatch::create;
use crate::queue::{Slot, enqueue};
use crate::{DeviceSlice, Element, Event, Queue, Result, sys};

/// Mapped memory, for reading. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub struct Map<'a, T> {
    mapping: Mapping<'a>,
    items: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
}

/// Mapped memory, for reading and writing. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub struct MapMut<'a, T>(Map<'a, T>);

// SAFETY: it acts as `&mut [T]`, and any thread may unmap.
unsafe impl<T: Send> Send for Map<'_, T> {}
// SAFETY: it acts as `&mut [T]`.
unsafe impl<T: Sync> Sync for Map<'_, T> {}

impl Queue {
    /// Maps a range of `source` for reading, after the commands that use it have ended on every queue.
    ///
    /// The borrow is exclusive because a driver may rewrite the host's copy each time that it maps.
    pub fn map<'a, T: Element>(
        &'a self,
        source: &'a mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<Map<'a, T>> {
        self.map_for(source, range, sys::CL_MAP_READ)
    }

    /// As [`map`](Self::map), for reading and writing.
    pub fn map_mut<'a, T: Element>(
        &'a self,
        target: &'a mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<MapMut<'a, T>> {
        self.map_for(target, range, sys::CL_MAP_READ | sys::CL_MAP_WRITE).map(MapMut)
    }

    fn map_for<'a, T: Element>(
        &'a self,
        slice: &'a mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
        flags: sys::cl_map_flags,
    ) -> Result<Map<'a, T>> {
        const CALL: &str = "Queue::map";
        let (memory, bytes) = (slice.memory(), slice.range(CALL, range)?);
        let (start, size) = (bytes.start, bytes.len());
        let mapping = Mapping::new(CALL, self, memory, |slot| match &memory.storage {
            _ if size == 0 => slot.nothing().map(|()| ptr::null_mut()),
            // SAFETY: the range lies inside the memory.
            Storage::Object(buffer) => unsafe {
                let Slot { queue, count, waits, event, blocking } = slot;
                create!(clEnqueueMapBuffer(queue, buffer.get(), blocking, flags, start, size, count, waits, event))
            },
            // SAFETY: the range lies inside the memory.
            Storage::Svm(base) => unsafe {
                let address = base.byte_add(start);
                enqueue!(slot, clEnqueueSVMMap(slot.blocking, flags, address, size)).map(|()| address)
            },
        })?;
        let first = if size == 0 { NonNull::dangling() } else { mapping.first(CALL)? };
        Ok(Map { mapping, items: NonNull::slice_from_raw_parts(first, size / size_of::<T>()), borrow: PhantomData })
    }
}

impl<T> Map<'_, T> {
    /// Starts to unmap the memory, without waiting.
    pub fn unmap(self) -> Result<Event> {
        self.mapping.unmap()
    }
}

impl<T> MapMut<'_, T> {
    /// Starts to unmap the memory, without waiting.
    pub fn unmap(self) -> Result<Event> {
        self.0.unmap()
    }
}

impl<T> Deref for Map<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the items are mapped, aligned and initialised, and no command can reach them while we borrow.
        unsafe { self.items.as_ref() }
    }
}

impl<T> Deref for MapMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the items are mapped for writing.
        unsafe { self.0.items.as_mut() }
    }
}
