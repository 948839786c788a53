//! From an entry point's result to the C function's return value and `errcode_ret`.

use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

use clforge_generated::Error;
use clforge_generated::sys::{CL_SUCCESS, cl_int, cl_program};

use super::{Answer, Handled, Released, Result};
use crate::core::program::Program;
use crate::object::Counted;

/// A panic must not unwind into the host program.
#[inline]
pub fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::OUT_OF_HOST_MEMORY))
}

/// `Rest` is the C arguments that no parameter has taken: none, or `errcode_ret`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot become a `{Return}` with the C arguments `{Rest}` left over")]
pub trait Reply<Rest, Return>: Sized {
    /// # Safety
    ///
    /// `errcode_ret` is null or valid.
    unsafe fn reply(result: Result<Self>, rest: Rest) -> Return;
}

type ErrorCodeOut = (*mut cl_int, ());

#[inline]
fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().map_or_else(|error| error.0, |_| CL_SUCCESS)
}

/// # Safety
///
/// `out` is null or valid.
unsafe fn pointer_and_code<T>(result: Result<*mut T>, out: *mut cl_int) -> *mut T {
    if !out.is_null() {
        // SAFETY: the caller's contract.
        unsafe { out.write(code(&result)) };
    }
    result.unwrap_or(ptr::null_mut())
}

impl Reply<(), cl_int> for () {
    #[inline]
    unsafe fn reply(result: Result<Self>, (): ()) -> cl_int {
        code(&result)
    }
}

impl Reply<(), cl_int> for Answer {
    #[inline]
    unsafe fn reply(result: Result<Self>, (): ()) -> cl_int {
        code(&result)
    }
}

impl<T> Reply<(), cl_int> for Released<T> {
    unsafe fn reply(result: Result<Self>, (): ()) -> cl_int {
        code(&guard(|| result.map(drop)))
    }
}

impl Reply<(), ()> for () {
    unsafe fn reply(_: Result<Self>, (): ()) {}
}

impl Reply<(), *mut c_void> for *mut c_void {
    unsafe fn reply(result: Result<Self>, (): ()) -> Self {
        result.unwrap_or(ptr::null_mut())
    }
}

impl<T: Counted + Handled<Opaque = Opaque>, Opaque> Reply<ErrorCodeOut, *mut Opaque> for Arc<T> {
    unsafe fn reply(result: Result<Self>, (out, ()): ErrorCodeOut) -> *mut Opaque {
        // SAFETY: the caller's contract.
        unsafe { pointer_and_code(result.map(|object| T::hand_out(object).cast_mut().cast()), out) }
    }
}

/// The address of a mapping or of an allocation.
pub struct Address(pub usize);

impl Reply<ErrorCodeOut, *mut c_void> for Address {
    unsafe fn reply(result: Result<Self>, (out, ()): ErrorCodeOut) -> *mut c_void {
        // SAFETY: the caller's contract.
        unsafe { pointer_and_code(result.map(|address| address.0 as *mut c_void), out) }
    }
}

/// A link that fails still returns its program, whose log says why.
pub struct Linked {
    /// Already handed out, since the link's callback may release it.
    pub program: cl_program,
    pub outcome: Result<()>,
}

impl Linked {
    pub fn hand_out(program: &Program) -> cl_program {
        Program::hand_out(program.share()).cast_mut().cast()
    }
}

impl Reply<ErrorCodeOut, cl_program> for Linked {
    unsafe fn reply(result: Result<Self>, (out, ()): ErrorCodeOut) -> cl_program {
        let program = result.as_ref().map_or(ptr::null_mut(), |linked| linked.program);
        // SAFETY: the caller's contract.
        unsafe { pointer_and_code(result.and_then(|linked| linked.outcome).map(|()| program), out) };
        program
    }
}

/// The return value of a function that fails whatever its `Arguments`.
pub trait Refusal<Arguments> {
    /// # Safety
    ///
    /// `errcode_ret` is null or valid.
    unsafe fn refuse(arguments: Arguments, error: Error) -> Self;
}

impl<Arguments> Refusal<Arguments> for cl_int {
    unsafe fn refuse(_: Arguments, error: Error) -> Self {
        error.0
    }
}

impl<T, Arguments: EndsWithErrorCode> Refusal<Arguments> for *mut T {
    unsafe fn refuse(arguments: Arguments, error: Error) -> Self {
        // SAFETY: the caller's contract.
        unsafe { pointer_and_code(Err(error), arguments.error_code()) }
    }
}

pub trait EndsWithErrorCode {
    fn error_code(self) -> *mut cl_int;
}

impl EndsWithErrorCode for ErrorCodeOut {
    fn error_code(self) -> *mut cl_int {
        self.0
    }
}

impl<First, Rest: EndsWithErrorCode> EndsWithErrorCode for (First, Rest) {
    fn error_code(self) -> *mut cl_int {
        self.1.error_code()
    }
}
