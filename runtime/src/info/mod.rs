//! Info queries.
//!
//! Each object has a method for each of its queries, and an `info` method that takes the query's C name:
//!
//! ```
//! use clforge::{Device, get_info, query};
//!
//! let device = Device::pick()?;
//! let name: String = device.name()?;
//! assert_eq!(name, get_info!(device, CL_DEVICE_NAME)?);
//! assert_eq!(name, device.info(query::CL_DEVICE_NAME)?);
//! # Ok::<(), clforge::Error>(())
//! ```
//!
//! A result has the query's own type: a number, `bool`, `String`, an enum, flags, a [`Version`](crate::Version), a
//! [`NameVersion`], an object of this crate, or a `Vec` of those. A memory object stays a raw handle, since a second
//! owner would defeat borrowing.

mod asking;
mod decode;
mod listing;
mod objects;

use std::ffi::c_void;

pub use decode::{NameVersion, Typed};
pub use listing::{Answer, Value};
pub use objects::{KernelArg, KernelOnDevice, ProgramOnDevice, SubGroups};

use crate::query::Family;
use crate::{Result, sys};

/// An object that answers the queries of family `F`.
pub trait Answers<F: Family> {
    /// Calls the family's `clGet*Info` function.
    ///
    /// # Safety
    /// The pointers are what that function needs for this query.
    #[doc(hidden)]
    unsafe fn answer(&self, name: u32, size: usize, value: *mut c_void, size_out: *mut usize, _: Sealed)
    -> sys::cl_int;
}

pub(crate) use sealed::Sealed;

mod sealed {
    /// Other crates cannot name this, so they cannot implement a trait whose method takes it.
    pub struct Sealed;
}

/// A query that objects of type `O` answer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query of `{O}`",
    label = "ask the kind of object that this name speaks of",
    note = "build queries go to `program.on(&device)?`, work-group queries to `kernel.on(&device)?`, and argument queries to `kernel.arg(index)`"
)]
pub trait QueryOf<O>: Typed {
    #[doc(hidden)]
    fn ask(object: &O) -> Result<Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<Q: Typed, O: Answers<Q::Family>> QueryOf<O> for Q {
    #[inline]
    fn ask(object: &O) -> Result<Q::Value> {
        // SAFETY: `decode` passes what the query needs, and the object's own driver answers.
        unsafe { Q::decode(|name, size, value, size_out| object.answer(name, size, value, size_out, Sealed)) }
    }
}

/// Decodes a query on an object that this crate does not wrap, such as a semaphore. `function` gets the last four
/// parameters of the `clGet*Info` call: the name, the size, the value and the place for the size.
///
/// # Safety
/// `function` passes them on to the query's own function, and returns its code.
pub unsafe fn ask_raw<Q: Typed>(
    _query: Q,
    function: impl Fn(u32, usize, *mut c_void, *mut usize) -> sys::cl_int,
) -> Result<Q::Value> {
    // SAFETY: the caller's promise.
    unsafe { Q::decode(function) }
}

#[inline]
pub(crate) fn get<O, Q: QueryOf<O>>(object: &O, _query: Q) -> Result<Q::Value> {
    Q::ask(object)
}

/// A handle that a query gives, not retained and not wrapped.
pub(crate) fn handle<O: Answers<Q::Family>, Q: Typed<Output = *mut T>, T>(object: &O, _query: Q) -> Result<*mut T> {
    // SAFETY: the query's result is one pointer.
    unsafe {
        asking::Asking::of::<Q>(|name, size, value, size_out| object.answer(name, size, value, size_out, Sealed)).one()
    }
}
