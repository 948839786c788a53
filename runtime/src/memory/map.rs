//! Device memory as a slice of the host's.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::NonNull;

use super::mapping::Mapping;
use super::storage::Storage;
use super::usage::Access;
use crate::dispatch::create;
use crate::queue::{Slot, enqueue};
use crate::{DeviceSlice, Event, Queue, Result};

/// Mapped memory, for reading. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub struct Map<'a, T> {
    mapping: Mapping<'a>,
    items: NonNull<[T]>,
    /// Holds the items if the driver has not mapped them.
    _copy: Vec<T>,
    borrow: PhantomData<&'a mut [T]>,
}

/// Mapped memory, for reading and writing. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub struct MapMut<'a, T>(Map<'a, T>);

// SAFETY: it acts as `&[T]` or `&mut [T]`, and any thread may unmap.
unsafe impl<T: Send + Sync> Send for Map<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Map<'_, T> {}

impl Queue {
    /// Maps a range of `source` for reading, after the commands that write to it have ended on every queue.
    ///
    /// Other maps, commands and kernels may read the memory meanwhile. On other drivers than clforge's, a map that is
    /// made while another is alive is a copy.
    pub fn map<'a, T: Copy>(
        &'a self,
        source: &'a DeviceSlice<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<Map<'a, T>> {
        self.map_for(source, range, source.memory().reading())
    }

    /// Maps a range of `target` for reading and writing, after the commands that use it have ended on every queue.
    pub fn map_mut<'a, T: Copy>(
        &'a self,
        target: &'a mut DeviceSlice<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<MapMut<'a, T>> {
        self.map_for(target, range, target.memory().writing()).map(MapMut)
    }

    fn map_for<'a, T: Copy>(
        &'a self,
        slice: &'a DeviceSlice<T>,
        range: impl RangeBounds<usize>,
        access: Access<'a>,
    ) -> Result<Map<'a, T>> {
        const CALL: &str = "Queue::map";
        let (memory, bytes) = (access.memory, slice.range(CALL, range)?);
        let (start, size, flags) = (memory.offset + bytes.start, bytes.len(), access.map_flags());
        let mut mapping = Mapping::new(CALL, self, access)?;
        // OpenCL maps no empty range.
        if size == 0 || !mapping.may_map {
            let mut copy = self.to_vec(memory.part(bytes).typed::<T>())?;
            return Ok(Map { mapping, items: NonNull::from(&mut copy[..]), _copy: copy, borrow: PhantomData });
        }
        let first = mapping.map(CALL, |slot| match &memory.storage {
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
        let items = NonNull::slice_from_raw_parts(first, size / size_of::<T>());
        Ok(Map { mapping, items, _copy: Vec::new(), borrow: PhantomData })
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
        // SAFETY: the items are mapped, aligned and initialised, and no command can write to them while we borrow.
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
