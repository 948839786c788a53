//! Answers to `clGet*Info`, each checked against the type that the query is declared with.

use std::ffi::{c_uchar, c_void};
use std::marker::PhantomData;
use std::{ptr, slice};

use clforge_generated::query::Query as Declared;
use clforge_generated::*;

use super::{Out, Parameter};
use super::{Result, require};

/// Proof that a query has been answered.
pub struct Answer(());

/// A question of the family `F`, and where its answer goes.
pub struct Query<F> {
    name: u32,
    room: usize,
    value: *mut c_void,
    size: Out<usize>,
    family: PhantomData<F>,
}

impl<F> Parameter for Query<F> {
    type Raw = (u32, usize, *mut c_void, *mut usize);

    #[inline]
    unsafe fn convert((name, room, value, size): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        Ok(Self { name, room, value, size: unsafe { Out::convert((size,)) }?, family: PhantomData })
    }
}

/// A sub-group query, with its input.
impl Parameter for (Query<KernelSubGroupInfo>, Option<&[u8]>) {
    type Raw = (u32, usize, *const c_void, usize, *mut c_void, *mut usize);

    unsafe fn convert((name, input_size, input, room, value, size): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe {
            Ok((Query::convert((name, room, value, size))?, super::Array::convert((input,))?.bytes().get(input_size)))
        }
    }
}

impl<F> Query<F> {
    #[inline]
    pub fn name(&self) -> u32 {
        self.name
    }

    /// The size of the host's buffer.
    pub fn room(&self) -> usize {
        self.room
    }

    /// For `answer!`, which has matched the name.
    #[inline]
    pub fn reply<Q: Declared<Family = F>>(&self) -> Reply<'_, F, Q::Output> {
        Reply(self, PhantomData)
    }

    /// Reports `size`, and returns where to write that many bytes if the host wants them.
    #[inline]
    fn reserve(&self, size: usize) -> Result<Option<*mut u8>> {
        require(self.value.is_null() || self.room >= size, Error::INVALID_VALUE)?;
        self.size.set(size);
        Ok((!self.value.is_null()).then_some(self.value.cast()))
    }

    #[inline]
    fn write(&self, bytes: &[u8], terminator: &[u8]) -> Result<Answer> {
        if let Some(to) = self.reserve(bytes.len() + terminator.len())? {
            // SAFETY: `reserve` has checked the room.
            unsafe {
                ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len());
                ptr::copy_nonoverlapping(terminator.as_ptr(), to.add(bytes.len()), terminator.len());
            }
        }
        Ok(Answer(()))
    }
}

/// The reply to a query whose result is a `T`.
pub struct Reply<'a, F, T: ?Sized>(&'a Query<F>, PhantomData<T>);

impl<F, T: Encode + ?Sized> Reply<'_, F, T> {
    #[inline]
    pub fn with(self, value: &T) -> Result<Answer> {
        value.encode(self.0)
    }
}

impl<F> Reply<'_, F, str> {
    /// For the host's own text, which need not be UTF-8.
    pub fn with_bytes(self, text: &[u8]) -> Result<Answer> {
        self.0.write(text, b"\0")
    }
}

impl<F> Reply<'_, F, [*mut c_uchar]> {
    /// Fills each of the `count` buffers that the host lists and has not left null.
    pub fn in_buffers<B: AsRef<[u8]>>(self, count: usize, content: impl Fn(usize) -> Result<B>) -> Result<Answer> {
        if let Some(list) = self.0.reserve(count * size_of::<*mut c_uchar>())? {
            for index in 0..count {
                // SAFETY: `reserve` has checked the list's length. The host sizes each buffer by a query of its own.
                unsafe {
                    let buffer = list.cast::<*mut c_uchar>().add(index).read_unaligned();
                    if !buffer.is_null() {
                        let content = content(index)?;
                        ptr::copy_nonoverlapping(content.as_ref().as_ptr(), buffer, content.as_ref().len());
                    }
                }
            }
        }
        Ok(Answer(()))
    }
}

pub trait Encode {
    fn encode<F>(&self, query: &Query<F>) -> Result<Answer>;
}

/// # Safety
///
/// The type has no padding, and the layout of the C type that it stands for.
unsafe trait Plain: Sized {}

macro_rules! plain {
    ($($type:ty),* $(,)?) => {
        // SAFETY: numbers, transparent newtypes of numbers, and C structs of equally aligned fields.
        $(unsafe impl Plain for $type {})*
    };
}

plain! {
    u8, u32, u64, usize, i32, isize, Version,
    AddressingMode, BuildStatus, CommandExecutionStatus, CommandQueueProperties, CommandType,
    DeviceAffinityDomain, DeviceAtomicCapabilities,
    DeviceDeviceEnqueueCapabilities, DeviceExecCapabilities, DeviceFpAtomicCapabilitiesExt, DeviceFpConfig,
    DeviceIntegerDotProductCapabilities, DeviceLocalMemType, DeviceMemCacheType, DeviceSvmCapabilities, DeviceType,
    FilterMode, KernelArgAccessQualifier, KernelArgAddressQualifier, KernelArgTypeQualifier, MemFlags, MemObjectType,
    DeviceUnifiedSharedMemoryCapabilitiesIntel, MemAllocFlagsIntel, UnifiedSharedMemoryTypeIntel,
    ProgramBinaryType, DeviceKernelClockCapabilitiesKhr,
    sys::cl_device_integer_dot_product_acceleration_properties, sys::cl_image_format, sys::cl_name_version,
}

// SAFETY: a thin pointer.
unsafe impl<T> Plain for *mut T {}
// SAFETY: a thin pointer.
unsafe impl<T> Plain for *const T {}
// SAFETY: an array adds no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

impl<T: Plain> Encode for [T] {
    #[inline]
    fn encode<F>(&self, query: &Query<F>) -> Result<Answer> {
        // SAFETY: every byte of a `Plain` is initialised.
        query.write(unsafe { slice::from_raw_parts(self.as_ptr().cast(), size_of_val(self)) }, &[])
    }
}

impl<T: Plain> Encode for T {
    #[inline]
    fn encode<F>(&self, query: &Query<F>) -> Result<Answer> {
        slice::from_ref(self).encode(query)
    }
}

impl Encode for bool {
    #[inline]
    fn encode<F>(&self, query: &Query<F>) -> Result<Answer> {
        (if *self { sys::CL_TRUE } else { sys::CL_FALSE }).encode(query)
    }
}

impl Encode for str {
    fn encode<F>(&self, query: &Query<F>) -> Result<Answer> {
        query.write(self.as_bytes(), b"\0")
    }
}
