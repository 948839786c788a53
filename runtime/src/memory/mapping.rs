//! What the maps of buffers and of images share: waiting for the memory, and unmapping it.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering;

use super::storage::Storage;
use super::usage::Access;
use crate::queue::{Slot, enqueue};
use crate::{Error, ErrorCode, Event, Queue, RawHandle, Result, sys};

/// The host's hold on device memory. Dropping it unmaps the memory and waits for that.
pub(super) struct Mapping<'a> {
    queue: &'a Queue,
    access: Access<'a>,
    /// Null if the driver has mapped nothing.
    address: *mut c_void,
    /// Whether the driver may be asked to map. It may rewrite the host's copy each time, under an earlier map's readers.
    pub may_map: bool,
}

// SAFETY: any thread may unmap. The owner's own type says who may reach the items.
unsafe impl Send for Mapping<'_> {}
// SAFETY: as above.
unsafe impl Sync for Mapping<'_> {}

impl Access<'_> {
    pub(super) fn map_flags(self) -> sys::cl_map_flags {
        sys::CL_MAP_READ | if self.writes { sys::CL_MAP_WRITE } else { 0 }
    }
}

impl<'a> Mapping<'a> {
    pub fn new(call: &'static str, queue: &'a Queue, access: Access<'a>) -> Result<Self> {
        let Access { memory, writes } = access;
        queue.home().check_same(call, &memory.context, "the memory")?;
        let is_alone = writes || memory.usage.shared_maps.fetch_add(1, Ordering::AcqRel) == 0;
        Ok(Self { queue, access, address: ptr::null_mut(), may_map: is_alone || memory.context.is_clforge() })
    }

    /// Sends `map`, which blocks and gives the address of the first item, once no command is in the way.
    pub fn map<T>(&mut self, call: &'static str, map: impl FnOnce(Slot) -> Result<*mut c_void>) -> Result<NonNull<T>> {
        assert!(self.may_map && self.address.is_null(), "the memory is mapped once");
        let mut address = ptr::null_mut();
        self.queue.send_confirmed(call, self.access, |slot| map(slot).map(|mapped| address = mapped))?;
        self.address = address;
        match NonNull::new(address.cast::<T>()) {
            Some(first) if first.is_aligned() => Ok(first),
            Some(_) => {
                let cause = format_args!("the memory is not aligned for `{}`", std::any::type_name::<T>());
                Err(Error::new(call, ErrorCode::MAP_FAILURE, cause))
            }
            None => Err(Error::from_code(call, ErrorCode::MAP_FAILURE)),
        }
    }

    /// Starts to unmap the memory, without waiting.
    pub fn unmap(mut self) -> Result<Event> {
        let (queue, access) = (self.queue, self.access);
        queue.send_for_event("Map::unmap", &[access], |slot| self.send_unmap(slot))
    }

    fn send_unmap(&mut self, slot: Slot) -> Result<()> {
        let address = std::mem::take(&mut self.address);
        match &self.access.memory.storage {
            _ if address.is_null() => slot.nothing(),
            // SAFETY: this is the address that the driver mapped, and no reference to it remains.
            Storage::Object(object) => unsafe { enqueue!(slot, clEnqueueUnmapMemObject(object.get(), address)) },
            // SAFETY: as above.
            Storage::Svm(_) => unsafe { enqueue!(slot, clEnqueueSVMUnmap(address)) },
        }
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        // The user's queue may since have been held up, by an event that is dropped only after this.
        if !self.address.is_null()
            && let Ok(queue) = self.queue.home().own_queue_on(self.queue.target())
            && let Ok(event) = Slot::bare(queue.as_raw()).for_event(|slot| self.send_unmap(slot))
            && queue.finish().is_err()
        {
            // The memory's next command reports it.
            self.access.memory.usage.record(queue.shared(), self.access, &event);
        }
        if !self.access.writes {
            self.access.memory.usage.shared_maps.fetch_sub(1, Ordering::AcqRel);
        }
    }
}

impl std::fmt::Debug for Mapping<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Mapping").field(&self.address).finish()
    }
}
