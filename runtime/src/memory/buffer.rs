//! Buffers and sub-buffers.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr;
use std::sync::{Arc, Mutex};

use super::slice::{dereferences, size_of_items};
use super::storage::{Form, Memory, Storage};
use crate::dispatch::create;
use crate::handle::{Owned, RawHandle};
use crate::{Context, Element, Error, ErrorCode, Result, query, sys};

/// Device memory that holds items of `T`. It dereferences to a [`DeviceSlice`](crate::DeviceSlice).
///
/// Dropping it does not block: the driver frees the memory after the last command that uses it.
pub struct Buffer<T>(
    pub(super) Memory,
    /// The vector that the driver uses in place, if there is one.
    pub(super) Option<Arc<Mutex<Vec<T>>>>,
);

/// A part of a [`Buffer`], for reading.
pub struct SubBuffer<'a, T>(Memory, PhantomData<&'a [T]>);

/// A part of a [`Buffer`], for reading and writing.
pub struct SubBufferMut<'a, T>(Memory, PhantomData<&'a mut [T]>);

dereferences!(Buffer<T>, DerefMut);
dereferences!(SubBuffer<'_, T>);
dereferences!(SubBufferMut<'_, T>, DerefMut);

impl<T: Element> Buffer<T> {
    /// A buffer with a copy of `items`.
    pub fn from_slice(context: &Context, items: &[T]) -> Result<Self> {
        // SAFETY: any bits are an `Element`.
        unsafe { Self::copy_of(context, items) }
    }

    /// A buffer of `len` zeros.
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        // SAFETY: any bits are an `Element`.
        unsafe { Self::cleared(context, len, 0) }
    }

    /// A buffer of `len` zeros in memory that the host reaches directly. On a discrete GPU, such memory is quick to
    /// [map](crate::Queue::map) and to copy to and from.
    pub fn pinned(context: &Context, len: usize) -> Result<Self> {
        // SAFETY: any bits are an `Element`.
        unsafe { Self::cleared(context, len, sys::CL_MEM_ALLOC_HOST_PTR) }
    }

    /// An empty buffer that a kernel receives as a null pointer.
    pub fn null(context: &Context) -> Result<Self> {
        let mut buffer = Self::zeroed(context, 0)?;
        buffer.0.form = Form::Null;
        Ok(buffer)
    }
}

impl<T> Buffer<T> {
    pub(super) fn wrap(memory: Memory) -> Self {
        Self(memory, None)
    }

    /// # Safety
    /// Any bits are a `T`.
    pub(super) unsafe fn cleared(context: &Context, len: usize, flags: sys::cl_mem_flags) -> Result<Self> {
        let bytes = size_of_items::<T>("Buffer::new", len)?;
        // SAFETY: there is no host memory, and the contents are set before anyone can read them.
        let memory = unsafe { Memory::allocate(context, bytes, flags | sys::CL_MEM_READ_WRITE, ptr::null()) }?;
        memory.clear().map(|()| Self::wrap(memory))
    }

    /// Borrows some of the items. The start must be a multiple of [`alignment`](Self::alignment); that of a
    /// [view](crate::DeviceSlice::view) can be anywhere.
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<SubBuffer<'_, T>> {
        Ok(SubBuffer(self.part(range)?, PhantomData))
    }

    /// As [`sub_buffer`](Self::sub_buffer), for writing.
    pub fn sub_buffer_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SubBufferMut<'_, T>> {
        Ok(SubBufferMut(self.part(range)?, PhantomData))
    }

    /// The items before `middle` and the rest, to be written at the same time.
    pub fn split_at_mut(&mut self, middle: usize) -> Result<(SubBufferMut<'_, T>, SubBufferMut<'_, T>)> {
        Ok((SubBufferMut(self.part(..middle)?, PhantomData), SubBufferMut(self.part(middle..)?, PhantomData)))
    }

    /// The least number of items whose multiples every device of the context accepts as the start of a sub-buffer.
    pub fn alignment(&self) -> Result<usize> {
        let mut bytes = 1;
        for device in self.0.context.members() {
            bytes = bytes.max(device.info(query::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8);
        }
        Ok((bytes >> size_of::<T>().trailing_zeros()).max(1))
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Memory> {
        const CALL: &str = "Buffer::sub_buffer";
        let bytes = self.range(CALL, range)?;
        if bytes.is_empty() {
            return Ok(self.0.part(0..0));
        }
        let (start, alignment) = (bytes.start / size_of::<T>(), self.alignment()?);
        if !start.is_multiple_of(alignment) {
            let cause =
                format_args!("the start, {start}, must be a multiple of {alignment} items on this device; use `view`");
            return Err(Error::new(CALL, ErrorCode::MISALIGNED_SUB_BUFFER_OFFSET, cause));
        }
        let region = sys::cl_buffer_region { origin: bytes.start, size: bytes.len() };
        // SAFETY: the region suits the type of creation, and the new buffer comes with one reference.
        let handle = unsafe {
            let region = (&raw const region).cast();
            Owned::adopt(create!(clCreateSubBuffer(self.as_raw(), 0, sys::CL_BUFFER_CREATE_TYPE_REGION, region))?)
        };
        Ok(Memory {
            storage: Storage::Object(handle),
            offset: 0,
            form: Form::Whole,
            extent: bytes.clone(),
            ..self.0.part(bytes)
        })
    }
}

macro_rules! has_handle {
    ($($owner:ty),*) => {$(
        impl<T> $owner {
            /// The handle, which stays valid while `self` lives.
            #[inline]
            pub fn as_raw(&self) -> sys::cl_mem {
                self.0.handle()
            }
        }
    )*};
}

has_handle!(Buffer<T>, SubBuffer<'_, T>, SubBufferMut<'_, T>);

impl<T: Element> RawHandle for Buffer<T> {
    type Raw = sys::cl_mem;

    fn as_raw(&self) -> Self::Raw {
        Self::as_raw(self)
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        use crate::info::get;
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        if get(&handle, query::CL_MEM_TYPE)?.0 != sys::CL_MEM_OBJECT_BUFFER {
            return Err(Error::new("Buffer::from_raw", ErrorCode::INVALID_MEM_OBJECT, "the object is not a buffer"));
        }
        let (context, size) = (get(&handle, query::CL_MEM_CONTEXT)?, get(&handle, query::CL_MEM_SIZE)?);
        let bytes = size - size % size_of_items::<T>("Buffer::from_raw", 1)?;
        Ok(Self::wrap(Memory::new(&context, Storage::Object(handle), bytes)))
    }
}
