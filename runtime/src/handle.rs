//! Ownership of OpenCL's counted handles, and their exchange with C libraries.

use std::fmt;

use crate::dispatch::{self, call};
use crate::{Result, sys};

/// A handle whose object has a reference count.
pub trait Counted: Copy + fmt::Pointer {
    /// # Safety
    /// The object is alive.
    unsafe fn retain(self);
    /// # Safety
    /// The caller owns a reference, and gives it up.
    unsafe fn release(self);
    /// The handle without its type.
    fn untyped(self) -> *mut ();
}

macro_rules! counted {
    ($($handle:ident: $retain:ident, $release:ident;)*) => {$(
        // Counting fails only for a dead handle or for want of memory, and a destructor can report neither.
        impl Counted for sys::$handle {
            #[inline]
            unsafe fn retain(self) {
                // SAFETY: the caller's promise.
                let _ = unsafe { call!($retain(self)) };
            }

            #[inline]
            unsafe fn release(self) {
                // SAFETY: the caller's promise.
                let _ = unsafe { call!($release(self)) };
            }

            fn untyped(self) -> *mut () {
                self.cast()
            }
        }
    )*};
}

counted! {
    cl_device_id: clRetainDevice, clReleaseDevice;
    cl_context: clRetainContext, clReleaseContext;
    cl_command_queue: clRetainCommandQueue, clReleaseCommandQueue;
    cl_mem: clRetainMemObject, clReleaseMemObject;
    cl_sampler: clRetainSampler, clReleaseSampler;
    cl_program: clRetainProgram, clReleaseProgram;
    cl_kernel: clRetainKernel, clReleaseKernel;
    cl_event: clRetainEvent, clReleaseEvent;
}

impl Counted for sys::cl_platform_id {
    unsafe fn retain(self) {}
    unsafe fn release(self) {}

    fn untyped(self) -> *mut () {
        self.cast()
    }
}

/// One reference to a live object.
#[derive(PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Owned<H: Counted>(H);

// SAFETY: OpenCL's calls are thread-safe, but for those that set a kernel's arguments, which need `&mut Kernel`.
unsafe impl<H: Counted> Send for Owned<H> {}
// SAFETY: as above.
unsafe impl<H: Counted> Sync for Owned<H> {}

impl<H: Counted> Owned<H> {
    /// # Safety
    /// The caller owns a reference to `handle`, and gives it up.
    pub unsafe fn adopt(handle: H) -> Self {
        Self(handle)
    }

    /// # Safety
    /// The object is alive.
    pub unsafe fn retain(handle: H) -> Self {
        // SAFETY: the caller's promise.
        unsafe { handle.retain() };
        Self(handle)
    }

    pub fn get(&self) -> H {
        self.0
    }
}

impl<H: Counted> Clone for Owned<H> {
    fn clone(&self) -> Self {
        // SAFETY: our own reference keeps the object alive.
        unsafe { Self::retain(self.0) }
    }
}

impl<H: Counted> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: we own one reference.
        unsafe { self.0.release() }
    }
}

impl<H: Counted> fmt::Debug for Owned<H> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&self.0, formatter)
    }
}

/// Other crates cannot name this, so they cannot implement [`RawHandle`], whose safe methods use the handle.
pub trait Wrapper {}

impl Wrapper for crate::Platform {}
impl Wrapper for crate::Device {}
impl Wrapper for crate::Context {}
impl Wrapper for crate::Queue {}
impl Wrapper for crate::Sampler {}
impl Wrapper for crate::Program {}
impl Wrapper for crate::Kernel {}
impl Wrapper for crate::Event {}
impl<T> Wrapper for crate::Buffer<T> {}
impl<P> Wrapper for crate::Image<P> {}

/// Passes objects to C libraries and takes objects from them.
///
/// The built-in device's handles are ICD handles too, so a library that calls the system's loader can use them.
pub trait RawHandle: Sized + Wrapper {
    /// The C type, such as [`sys::cl_mem`].
    type Raw: Counted;

    /// The handle, which stays valid while `self` lives.
    fn as_raw(&self) -> Self::Raw;

    /// The C functions that serve this object and all others of its driver, for calls that this crate does not wrap.
    /// A function is `None` if the system's loader lacks it.
    fn functions(&self) -> &'static sys::cl_icd_dispatch {
        // SAFETY: `self` keeps the object alive.
        unsafe { dispatch::table(self.as_raw().untyped()) }
    }

    /// Wraps a handle, and retains it.
    ///
    /// # Safety
    /// `raw` is a live object of OpenCL 1.2 or later, and so are a kernel's program and an event's queue. While the
    /// result is in use, nobody else sets the arguments of that kernel, builds that program, or writes to that memory
    /// object. Commands that others queued on a memory object are complete, and its contents are initialised.
    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self>;

    /// Wraps a handle, and takes over the caller's reference to it, even on failure.
    ///
    /// # Safety
    /// As for [`from_borrowed`](Self::from_borrowed), and the caller owns a reference.
    unsafe fn from_raw(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        let owned = unsafe { Owned::adopt(raw) };
        // SAFETY: the caller's promise, and `owned` keeps the object alive.
        unsafe { Self::from_borrowed(owned.get()) }
    }

    /// The handle, with one reference that the caller must release.
    fn into_raw(self) -> Self::Raw {
        let raw = self.as_raw();
        // SAFETY: `self` keeps the object alive.
        unsafe { raw.retain() };
        raw
    }
}
