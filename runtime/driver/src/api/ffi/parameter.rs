//! The types that an entry point's parameters may have, each made from one or more C arguments.

use std::ffi::{CStr, c_char, c_void};
use std::slice;

use clforge_generated::*;

use super::{Handled, from_handle};
use super::{Result, require};

pub trait Parameter: Sized {
    /// The C arguments, as a tuple.
    type Raw;

    /// # Safety
    ///
    /// Pointers are null, or valid for the use that the specification describes until the entry point returns.
    unsafe fn convert(raw: Self::Raw) -> Result<Self>;
}

macro_rules! by_value {
    ($($type:ty: $raw:ty = $convert:expr;)*) => {
        $(impl Parameter for $type {
            type Raw = ($raw,);

            #[inline]
            unsafe fn convert((raw,): Self::Raw) -> Result<Self> {
                Ok($convert(raw))
            }
        })*
    };
}

by_value! {
    usize: usize = usize::from;
    i32: i32 = i32::from;
    u32: u32 = u32::from;
    u64: u64 = u64::from;
    bool: sys::cl_bool = |raw| raw != sys::CL_FALSE;
    AddressingMode: sys::cl_addressing_mode = Self;
    Bool: sys::cl_bool = Self;
    BufferCreateType: sys::cl_buffer_create_type = Self;
    CommandExecutionStatus: sys::cl_int = Self;
    CommandQueueProperties: sys::cl_command_queue_properties = Self;
    DeviceType: sys::cl_device_type = Self;
    FilterMode: sys::cl_filter_mode = Self;
    KernelExecInfo: sys::cl_kernel_exec_info = Self;
    MapFlags: sys::cl_map_flags = Self;
    MemFlags: sys::cl_mem_flags = Self;
    MemMigrationFlags: sys::cl_mem_migration_flags = Self;
    MemObjectType: sys::cl_mem_object_type = Self;
    UserData: *mut c_void = |raw| UserData(raw as usize);
    sys::clEnqueueNativeKernel_user_func: Self = std::convert::identity;
    sys::clEnqueueSVMFree_pfn_free_func: Self = std::convert::identity;
}

/// An address that is never read here, or is read as the entry point sees fit.
impl<T> Parameter for *mut T {
    type Raw = (Self,);

    unsafe fn convert((raw,): Self::Raw) -> Result<Self> {
        Ok(raw)
    }
}

impl<T> Parameter for *const T {
    type Raw = (Self,);

    unsafe fn convert((raw,): Self::Raw) -> Result<Self> {
        Ok(raw)
    }
}

impl<T: Handled> Parameter for &T {
    type Raw = (*mut T::Opaque,);

    #[inline]
    unsafe fn convert((handle,): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { from_handle(handle) }
    }
}

impl<T: Handled> Parameter for Option<&T> {
    type Raw = (*mut T::Opaque,);

    unsafe fn convert((handle,): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        (!handle.is_null()).then(|| unsafe { from_handle(handle) }).transpose()
    }
}

/// A count and a list of handles, which is null exactly if the count is 0.
impl<T: Handled> Parameter for Vec<&T> {
    type Raw = (sys::cl_uint, *const *mut T::Opaque);

    unsafe fn convert((count, handles): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract, for the list and for each handle.
        unsafe { Array(handles).exactly(count as usize)?.iter().map(|&handle| from_handle(handle)).collect() }
    }
}

impl Parameter for Option<&CStr> {
    type Raw = (*const c_char,);

    unsafe fn convert((text,): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        Ok((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }))
    }
}

/// Host memory that a command reads (`*const c_void`) or writes (`*mut c_void`). Not null.
pub struct HostPointer<P>(P);

macro_rules! host_pointer {
    ($($pointer:ty),*) => {
        $(impl Parameter for HostPointer<$pointer> {
            type Raw = ($pointer,);

            #[inline]
            unsafe fn convert((pointer,): Self::Raw) -> Result<Self> {
                require(!pointer.is_null(), Error::INVALID_VALUE).map(|()| Self(pointer))
            }
        }

        impl HostPointer<$pointer> {
            pub fn address(&self) -> usize {
                self.0 as usize
            }
        })*
    };
}
host_pointer!(*const c_void, *mut c_void);

/// An array whose length another argument gives, or null.
pub struct Array<T>(*const T);

impl<T> Parameter for Array<T> {
    type Raw = (*const T,);

    unsafe fn convert((pointer,): Self::Raw) -> Result<Self> {
        Ok(Self(pointer))
    }
}

impl<T> Array<T> {
    /// For the few arrays that the C signature does not declare `const`.
    pub fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// # Safety
    ///
    /// `length` is the array's length according to the specification, and the result does not outlive the call.
    pub unsafe fn get<'a>(&self, length: usize) -> Option<&'a [T]> {
        // SAFETY: the caller's contract.
        (!self.0.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, length) })
    }

    /// For an array that must be null exactly if its length is 0.
    ///
    /// # Safety
    ///
    /// As for [`Array::get`].
    pub unsafe fn exactly<'a>(&self, length: usize) -> Result<&'a [T]> {
        require(self.0.is_null() == (length == 0), Error::INVALID_VALUE)?;
        // SAFETY: the caller's contract.
        Ok(unsafe { self.get(length) }.unwrap_or_default())
    }
}

impl Array<c_void> {
    pub fn bytes(&self) -> Array<u8> {
        Array(self.0.cast())
    }

    /// # Safety
    ///
    /// The specification says that a `T` is there. It need not be aligned.
    pub unsafe fn read<T: Copy>(&self) -> Option<T> {
        // SAFETY: the caller's contract.
        (!self.0.is_null()).then(|| unsafe { self.0.cast::<T>().read_unaligned() })
    }
}

/// An origin or a region.
pub type Triple = [usize; 3];

impl Parameter for Triple {
    type Raw = (*const usize,);

    unsafe fn convert((pointer,): Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { Array(pointer.cast::<c_void>()).read() }.ok_or(Error::INVALID_VALUE)
    }
}

macro_rules! by_pointer {
    ($($type:ty),*) => {
        $(impl Parameter for Option<$type> {
            type Raw = (*const $type,);

            unsafe fn convert((pointer,): Self::Raw) -> Result<Self> {
                // SAFETY: the caller's contract.
                Ok(unsafe { Array(pointer.cast::<c_void>()).read() })
            }
        })*
    };
}
by_pointer!(sys::cl_image_format, sys::cl_image_desc);

/// Where to put a result that the host may not want.
pub struct Out<T>(*mut T);

impl<T> Parameter for Out<T> {
    type Raw = (*mut T,);

    #[inline]
    unsafe fn convert((pointer,): Self::Raw) -> Result<Self> {
        Ok(Self(pointer))
    }
}

impl<T> Out<T> {
    pub fn nowhere() -> Self {
        Self(std::ptr::null_mut())
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) {
        // SAFETY: the host has passed room for one value.
        unsafe { self.set_at(0, value) }
    }

    /// # Safety
    ///
    /// The specification says that this is an array of more than `index` values.
    pub unsafe fn set_at(&self, index: usize, value: T) {
        if self.is_wanted() {
            // SAFETY: the caller's contract.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }
}

/// Room for a list, and for its full length.
pub struct Listing<T> {
    room: usize,
    entries: Out<T>,
    length: Out<sys::cl_uint>,
}

impl<T> Parameter for Listing<T> {
    type Raw = (sys::cl_uint, *mut T, *mut sys::cl_uint);

    unsafe fn convert((room, entries, length): Self::Raw) -> Result<Self> {
        Ok(Self { room: room as usize, entries: Out(entries), length: Out(length) })
    }
}

impl<T> Listing<T> {
    pub fn wants_entries(&self) -> bool {
        self.entries.is_wanted()
    }

    pub fn wants_anything(&self) -> bool {
        self.entries.is_wanted() || self.length.is_wanted()
    }

    /// A host that wants entries must have room for at least `count`.
    pub fn require_room(&self, count: usize) -> Result<()> {
        require(!self.wants_entries() || self.room >= count, Error::INVALID_VALUE)
    }

    /// Reports `length`, and takes from `entries` only those that are wanted and fit.
    pub fn fill(&self, length: usize, entries: impl IntoIterator<Item = T>) {
        self.length.set(length as sys::cl_uint);
        let wanted = if self.wants_entries() { self.room } else { 0 };
        for (index, entry) in entries.into_iter().take(wanted).enumerate() {
            // SAFETY: the host has said how much room there is.
            unsafe { self.entries.set_at(index, entry) };
        }
    }
}

/// Names and values, ended by a 0; empty if the pointer was null.
pub struct Properties<'a, T>(pub &'a [T]);

impl<T: Copy + Default + PartialEq> Parameter for Properties<'_, T> {
    type Raw = (*const T,);

    unsafe fn convert((list,): Self::Raw) -> Result<Self> {
        /// No call accepts nearly this many names, so we need not follow a list that lacks its end any further.
        const MAX_LENGTH: usize = 32;
        if list.is_null() {
            return Ok(Self(&[]));
        }
        // SAFETY: the list goes on until a name is 0.
        unsafe {
            let end = (0..MAX_LENGTH).step_by(2).find(|&index| *list.add(index) == T::default());
            Ok(Self(slice::from_raw_parts(list, end.map_or(MAX_LENGTH, |end| end + 1))))
        }
    }
}

impl<T: Copy + PartialEq> Properties<'_, T> {
    /// The value for each of `names`. Fails with `error` for another name, or for one that comes twice.
    pub fn values<const N: usize>(&self, names: [T; N], error: Error) -> Result<[Option<T>; N]> {
        let mut values = [None; N];
        for pair in self.0.chunks_exact(2) {
            let index = names.iter().position(|&name| name == pair[0]).ok_or(error)?;
            require(values[index].replace(pair[1]).is_none(), error)?;
        }
        Ok(values)
    }
}

/// The host's own pointer, to be given back to it on any thread.
#[derive(Clone, Copy)]
pub struct UserData(usize);

impl UserData {
    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

/// A function of the host's, with its data.
#[derive(Clone, Copy)]
pub struct Callback<F> {
    pub function: F,
    pub data: UserData,
}

impl<F> Parameter for Callback<F> {
    type Raw = (Option<F>, *mut c_void);

    unsafe fn convert((function, data): Self::Raw) -> Result<Self> {
        Ok(Self { function: function.ok_or(Error::INVALID_VALUE)?, data: UserData(data as usize) })
    }
}

/// Data without a function is an error.
impl<F> Parameter for Option<Callback<F>> {
    type Raw = (Option<F>, *mut c_void);

    unsafe fn convert(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's contract.
        (raw.0.is_some() || !raw.1.is_null()).then(|| unsafe { Callback::convert(raw) }).transpose()
    }
}

impl<T: 'static> Callback<unsafe extern "C" fn(*mut T, *mut c_void)> {
    /// The call of this function with `handle`, to be made later on any thread.
    pub fn with_handle(self, handle: *mut T) -> impl FnOnce() + Send + 'static {
        let handle = handle as usize;
        // SAFETY: the host has given us this function to call so.
        move || unsafe { (self.function)(handle as *mut T, self.data.pointer()) }
    }
}

/// A row pitch and a slice pitch.
impl Parameter for (usize, usize) {
    type Raw = Self;

    unsafe fn convert(pitches: Self) -> Result<Self> {
        Ok(pitches)
    }
}
