//! Device memory as a slice of the host's.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::ptr::NonNull;

use super::slice::{Memory, Storage};
use crate::dispatch::create;
use crate::queue::{Slot, enqueue};
use crate::{DeviceSlice, Element, Error, ErrorCode, Event, Queue, Result, sys};

/// Mapped memory, for reading. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub struct Map<'a, T> {
    queue: &'a Queue,
    memory: &'a Memory,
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
        let mut address: *mut c_void = NonNull::<T>::dangling().as_ptr().cast();
        let command = |slot: Slot| match &memory.storage {
            _ if size == 0 => slot.nothing(),
            // SAFETY: the range lies inside the memory.
            Storage::Buffer(buffer) => unsafe {
                let Slot { queue, count, waits, event, blocking } = slot;
                create!(clEnqueueMapBuffer(queue, buffer.get(), blocking, flags, start, size, count, waits, event))
                    .map(|mapped| address = mapped)
            },
            // SAFETY: the range lies inside the memory.
            Storage::Svm(base) => unsafe {
                address = base.byte_add(start);
                enqueue!(slot, clEnqueueSVMMap(slot.blocking, flags, address, size))
            },
        };
        memory.usage.settle(Some(self))?;
        memory.used_by(CALL, self, || self.send_confirmed(command))?;
        let first = NonNull::new(address.cast::<T>()).ok_or_else(|| Error::from_code(CALL, ErrorCode::MAP_FAILURE))?;
        let items = NonNull::slice_from_raw_parts(first, size / size_of::<T>());
        let map = Map { queue: self, memory, items, borrow: PhantomData };
        if !first.is_aligned() {
            let cause = format_args!("the driver's mapping is not aligned for {}", T::TYPE);
            return Err(Error::new(CALL, ErrorCode::MAP_FAILURE, cause));
        }
        Ok(map)
    }
}

impl<T> Map<'_, T> {
    /// Starts to unmap the memory, without waiting.
    pub fn unmap(self) -> Result<Event> {
        ManuallyDrop::new(self).send_unmap()
    }

    fn send_unmap(&mut self) -> Result<Event> {
        let address = self.items.as_ptr().cast();
        let command = |slot: Slot| match &self.memory.storage {
            _ if self.items.is_empty() => slot.nothing(),
            // SAFETY: this is the address that the driver mapped, and no reference to it remains.
            Storage::Buffer(buffer) => unsafe { enqueue!(slot, clEnqueueUnmapMemObject(buffer.get(), address)) },
            // SAFETY: as above.
            Storage::Svm(_) => unsafe { enqueue!(slot, clEnqueueSVMUnmap(address)) },
        };
        self.memory.used_by("Map::unmap", self.queue, || self.queue.send_for_event(command))
    }
}

impl<T> MapMut<'_, T> {
    /// Starts to unmap the memory, without waiting.
    pub fn unmap(self) -> Result<Event> {
        self.0.unmap()
    }
}

impl<T> Drop for Map<'_, T> {
    fn drop(&mut self) {
        let _ = self.send_unmap().and_then(|event| event.wait());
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
