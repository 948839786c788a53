//! Device memory without a type: what buffers, their parts, images and shared virtual memory are made of.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::usage::{Access, Usage};
use crate::dispatch::{call, callback, create};
use crate::handle::{Owned, RawHandle};
use crate::{Context, Error, ErrorCode, Result, sys};

/// The alignment of what a driver allocates, which suits the largest type of OpenCL C.
pub(crate) const FULL_ALIGNMENT: usize = size_of::<sys::cl_long16>();

/// An allocation on a device, or a part of one.
#[derive(Debug)]
pub struct Memory {
    pub(crate) storage: Storage,
    /// Where it starts in the storage's object. Only a view starts anywhere but at 0.
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
    /// A power of two that divides its first byte's address.
    pub(crate) alignment: usize,
    pub(crate) form: Form,
    pub(crate) context: Context,
    pub(crate) usage: Arc<Usage>,
    /// The bytes of the whole allocation that its commands count as using.
    pub(crate) extent: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// A buffer or an image.
    Object(Owned<sys::cl_mem>),
    /// Freed by the `Svm` that owns it.
    Svm(*mut c_void),
}

/// What a kernel is given for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// The storage.
    Whole,
    /// A part of the storage.
    View,
    /// A null pointer.
    Null,
}

// SAFETY: the address is only handed to the driver, or read through a map, which borrows its owner.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Memory {
    pub(super) fn new(context: &Context, storage: Storage, bytes: usize) -> Self {
        let (context, usage, alignment) = (context.clone(), Arc::default(), FULL_ALIGNMENT);
        Self { storage, offset: 0, bytes, alignment, form: Form::Whole, context, usage, extent: 0..usize::MAX }
    }

    /// A new buffer.
    ///
    /// # Safety
    /// `host` is what `flags` asks for, and the caller initialises what that leaves uninitialised.
    pub(crate) unsafe fn allocate(
        context: &Context,
        bytes: usize,
        flags: sys::cl_mem_flags,
        host: *const c_void,
    ) -> Result<Self> {
        // SAFETY: the caller's promise, and the new buffer comes with one reference. OpenCL has no empty buffers.
        let handle = unsafe {
            create!(clCreateBuffer(context.as_raw(), flags, bytes.max(1), host.cast_mut())).map(|raw| Owned::adopt(raw))
        };
        let handle =
            handle.map_err(|error| context.explain(error.noting(format_args!("{bytes} bytes were asked for"))))?;
        Ok(Self::new(context, Storage::Object(handle), bytes))
    }

    /// A buffer that is the host's memory itself. `owner` is dropped when the driver has finished with that.
    ///
    /// # Safety
    /// The bytes are not empty. Until their commands have ended they stay valid, and nothing else writes to them, or
    /// reads them if they are `writable`.
    pub(super) unsafe fn over_host(
        context: &Context,
        host: *const [u8],
        writable: bool,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        callback! {
            fn drop_owner(_: sys::cl_mem, owner: *mut c_void) {
                // SAFETY: this is the box from below, and the driver calls us once.
                drop(unsafe { Box::from_raw(owner.cast::<Box<dyn Send>>()) });
            }
        }
        assert!(!host.is_empty(), "a buffer has at least one byte");
        let flags = sys::CL_MEM_USE_HOST_PTR | if writable { sys::CL_MEM_READ_WRITE } else { sys::CL_MEM_READ_ONLY };
        // SAFETY: the caller's promise.
        let memory = unsafe { Self::allocate(context, host.len(), flags, host.cast()) }?;
        let owner = Box::into_raw(Box::new(Box::new(owner) as Box<dyn Send>));
        // SAFETY: the buffer is alive, and `drop_owner` may have the box on any thread.
        unsafe { call!(clSetMemObjectDestructorCallback(memory.handle(), Some(drop_owner), owner.cast())) }?;
        Ok(Self { alignment: alignment_at(FULL_ALIGNMENT, host.addr()), ..memory })
    }

    /// Some of the bytes, as a view.
    pub(super) fn part(&self, bytes: Range<usize>) -> Self {
        assert!(bytes.end <= self.bytes, "a part lies inside its whole");
        let (storage, offset) = match self.storage {
            Storage::Svm(base) => (Storage::Svm(base.wrapping_byte_add(bytes.start)), 0),
            Storage::Object(_) => (self.storage.clone(), self.offset + bytes.start),
        };
        Self {
            storage,
            offset,
            bytes: bytes.len(),
            alignment: alignment_at(self.alignment, bytes.start),
            form: if self.form == Form::Null { Form::Null } else { Form::View },
            context: self.context.clone(),
            usage: Arc::clone(&self.usage),
            // OpenCL does not let two queues work on one object, even on different bytes.
            extent: self.extent.clone(),
        }
    }

    /// A buffer object of its own for the same bytes. Only the clforge device, whose memory is the host's, allows it.
    pub(crate) fn alias(&self, writable: bool) -> Result<Self> {
        assert!(self.context.is_clforge(), "another driver may keep its own copy of each object");
        let (start, owner) = match &self.storage {
            Storage::Svm(address) => (*address, None),
            Storage::Object(object) => (self.synchronise()?, Some(object.clone())),
        };
        // SAFETY: the alias keeps a buffer alive, and shares the usage that `Svm` waits for and that orders commands.
        let alias = unsafe {
            Self::over_host(&self.context, ptr::slice_from_raw_parts(start.cast(), self.bytes), writable, owner)
        };
        Ok(Self { usage: Arc::clone(&self.usage), extent: self.extent.clone(), ..alias? })
    }

    /// Maps and unmaps a buffer without regard to its commands, and gives the address that it had. If the buffer is over
    /// the host's memory, that then holds what the finished commands wrote.
    pub(super) fn synchronise(&self) -> Result<*mut c_void> {
        let own = self.context.own_queue()?;
        let (queue, buffer, none, no_event) = (own.as_raw(), self.handle(), ptr::null(), ptr::null_mut());
        // SAFETY: the range is the memory's own, and the mapping is not used.
        let address = unsafe {
            let (start, size, read) = (self.offset, self.bytes, sys::CL_MAP_READ);
            let mapped =
                create!(clEnqueueMapBuffer(queue, buffer, sys::CL_TRUE, read, start, size, 0, none, no_event))?;
            call!(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, none, no_event))?;
            mapped
        };
        own.finish().map(|()| address)
    }

    #[inline(always)]
    pub(crate) fn reading(&self) -> Access<'_> {
        Access { memory: self, writes: false }
    }

    #[inline(always)]
    pub(crate) fn writing(&self) -> Access<'_> {
        Access { memory: self, writes: true }
    }

    /// The handle, for the commands that shared virtual memory lacks.
    pub(super) fn object(&self, call: &'static str) -> Result<sys::cl_mem> {
        match &self.storage {
            Storage::Object(handle) => Ok(handle.get()),
            Storage::Svm(_) => {
                Err(Error::new(call, ErrorCode::INVALID_MEM_OBJECT, "this needs a buffer, not shared virtual memory"))
            }
        }
    }

    /// The handle of a buffer or an image.
    #[inline]
    pub(crate) fn handle(&self) -> sys::cl_mem {
        match &self.storage {
            Storage::Object(handle) => handle.get(),
            Storage::Svm(_) => unreachable!("only `Svm` allocates shared virtual memory"),
        }
    }
}

/// The alignment of the byte at `offset` from a start that has `alignment`.
fn alignment_at(alignment: usize, offset: usize) -> usize {
    1 << (alignment | offset).trailing_zeros()
}
