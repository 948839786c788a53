//! What the maps of buffers and of images share: waiting for the memory, and unmapping it.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::slice::{Memory, Storage};
use crate::queue::{Slot, enqueue};
use crate::{Element, Error, ErrorCode, Event, Queue, Result};

/// Memory that a driver has mapped. Dropping it unmaps the memory and waits for that.
#[derive(Debug)]
pub(super) struct Mapping<'a> {
    queue: &'a Queue,
    memory: &'a Memory,
    /// Null if the range is empty, which OpenCL does not map.
    address: *mut c_void,
}

// SAFETY: any thread may unmap. The owner's own type says who may reach the items.
unsafe impl Send for Mapping<'_> {}
// SAFETY: as above.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    /// Sends `map`, which blocks and gives the address, once no command on any queue uses the memory.
    pub fn new(
        call: &'static str,
        queue: &'a Queue,
        memory: &'a Memory,
        map: impl FnOnce(Slot) -> Result<*mut c_void>,
    ) -> Result<Self> {
        let mut address = ptr::null_mut();
        memory.used_by(call, queue, || {
            memory.usage.settle(Some(queue))?;
            queue.send_confirmed(|slot| map(slot).map(|mapped| address = mapped))
        })?;
        Ok(Self { queue, memory, address })
    }

    /// The first item of a mapping that is not empty.
    pub fn first<T: Element>(&self, call: &'static str) -> Result<NonNull<T>> {
        match NonNull::new(self.address.cast::<T>()) {
            Some(first) if first.is_aligned() => Ok(first),
            Some(_) => {
                let cause = format_args!("the driver's mapping is not aligned for {}", T::TYPE);
                Err(Error::new(call, ErrorCode::MAP_FAILURE, cause))
            }
            None => Err(Error::from_code(call, ErrorCode::MAP_FAILURE)),
        }
    }

    /// Starts to unmap the memory, without waiting.
    pub fn unmap(self) -> Result<Event> {
        ManuallyDrop::new(self).send_unmap()
    }

    fn send_unmap(&mut self) -> Result<Event> {
        let address = self.address;
        let command = |slot: Slot| match &self.memory.storage {
            _ if address.is_null() => slot.nothing(),
            // SAFETY: this is the address that the driver mapped, and no reference to it remains.
            Storage::Object(object) => unsafe { enqueue!(slot, clEnqueueUnmapMemObject(object.get(), address)) },
            // SAFETY: as above.
            Storage::Svm(_) => unsafe { enqueue!(slot, clEnqueueSVMUnmap(address)) },
        };
        self.memory.used_by("Map::unmap", self.queue, || self.queue.send_for_event(command))
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        let _ = self.send_unmap().and_then(|event| event.wait());
    }
}
