//! Handles: pointers to objects, checked before use.

use std::ptr;
use std::sync::Arc;

use clforge_generated::{Error, sys};

use super::{DISPATCH, Result};
use crate::core::{
    context::Context, device::Device, event::Event, kernel::Kernel, memory::Memory, platform::Platform,
    program::Program, queue::Queue, sampler::Sampler,
};
use crate::object::{Counted, Header, Object};

pub trait Handled: Object {
    /// The opaque struct that the C handle points to.
    type Opaque;
    /// The error for a handle that is not of this kind.
    const INVALID: Error;

    fn handle(&self) -> *mut Self::Opaque {
        ptr::from_ref(self).cast_mut().cast()
    }
}

macro_rules! handled {
    ($($type:ty: $opaque:ident, $invalid:ident;)*) => {
        $(impl Handled for $type {
            type Opaque = sys::$opaque;
            const INVALID: Error = Error::$invalid;
        })*
    };
}

handled! {
    Platform: _cl_platform_id, INVALID_PLATFORM;
    Device: _cl_device_id, INVALID_DEVICE;
    Context: _cl_context, INVALID_CONTEXT;
    Queue: _cl_command_queue, INVALID_COMMAND_QUEUE;
    Memory: _cl_mem, INVALID_MEM_OBJECT;
    Sampler: _cl_sampler, INVALID_SAMPLER;
    Program: _cl_program, INVALID_PROGRAM;
    Kernel: _cl_kernel, INVALID_KERNEL;
    Event: _cl_event, INVALID_EVENT;
}

/// # Safety
///
/// `handle` is null, a small number, or points to some driver's object, which outlives `'a`.
#[inline]
pub unsafe fn from_handle<'a, T: Handled>(handle: *mut T::Opaque) -> Result<&'a T> {
    let header = handle.cast::<Header>();
    // A small number is what a host passes when it takes an integer argument for an object.
    let is_plausible = header.addr() >= crate::os::PAGE && header.is_aligned();
    // SAFETY: the caller's contract. The header shows that the object is a `T`.
    unsafe { if is_plausible && (*header).is(T::KIND, &DISPATCH) { Ok(&*handle.cast()) } else { Err(T::INVALID) } }
}

pub fn handle_or_null<T: Handled>(object: Option<&T>) -> *mut T::Opaque {
    object.map_or(ptr::null_mut(), T::handle)
}

pub fn handles<T: Handled>(objects: &[Arc<T>]) -> Vec<*mut T::Opaque> {
    objects.iter().map(|object| object.handle()).collect()
}

pub fn retain<T: Counted>(object: &T) -> Result<()> {
    T::hand_out(object.share());
    Ok(())
}

/// The reference is returned, so that the object outlives the entry point's borrow of it.
pub fn release<T: Counted + Handled>(object: &T) -> Result<Released<T>> {
    object.take_back().map(|_reference| Released { _reference }).ok_or(T::INVALID)
}

pub struct Released<T> {
    _reference: Arc<T>,
}
