//! Fetches the result of one query from a driver: a value, a list or a string.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use crate::query::{Family, Query};
use crate::{Error, ErrorCode, RawHandle, Result, sys};

/// A `clGet*Info` function that is bound to its object.
pub trait Function: Fn(u32, usize, *mut c_void, *mut usize) -> sys::cl_int {}

impl<F: Fn(u32, usize, *mut c_void, *mut usize) -> sys::cl_int> Function for F {}

/// One query on its way to a driver.
pub struct Asking<F> {
    pub(super) function: F,
    pub(super) call: &'static str,
    pub(super) name: &'static str,
    pub(super) value: u32,
}

impl<F: Function> Asking<F> {
    #[inline]
    pub(super) fn of<Q: Query>(function: F) -> Self {
        Self { function, call: Q::Family::FUNCTION, name: Q::NAME, value: Q::VALUE }
    }

    #[inline]
    pub(super) fn ask(&self, size: usize, value: *mut c_void, size_out: *mut usize) -> Result<()> {
        match (self.function)(self.value, size, value, size_out) {
            sys::CL_SUCCESS => Ok(()),
            code => Err(failure(self.call, self.name, ErrorCode(code))),
        }
    }

    /// # Safety
    /// The result is a `T`, for which all zeros is a value.
    #[inline]
    pub(super) unsafe fn one<T>(&self) -> Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        self.ask(size_of::<T>(), value.as_mut_ptr().cast(), ptr::null_mut())?;
        // SAFETY: the caller's promise.
        Ok(unsafe { value.assume_init() })
    }

    /// # Safety
    /// The result is a list of `T`, for which all zeros is a value.
    #[inline]
    pub(super) unsafe fn many<T: Copy>(&self) -> Result<Vec<T>> {
        let Self { ref function, call, name, value } = *self;
        // SAFETY: the caller's promise.
        unsafe { list(Asking { function, call, name, value }) }
    }

    /// # Safety
    /// The result is a string.
    #[inline]
    pub(super) unsafe fn text(&self) -> Result<String> {
        // Most strings need one call, not two. Objects of a context are left out: a failed try would reach its callback.
        if matches!(self.call.as_bytes(), b"clGetDeviceInfo" | b"clGetPlatformInfo")
            && !self.name.ends_with("EXTENSIONS")
        {
            const ROOM: usize = 128;
            let (mut bytes, mut size) = (Vec::<u8>::with_capacity(ROOM), 0);
            let code = (self.function)(self.value, ROOM, bytes.as_mut_ptr().cast(), &raw mut size);
            if code == sys::CL_SUCCESS && (1..=ROOM).contains(&size) {
                // SAFETY: the driver has written that many bytes, of which the last is NUL.
                unsafe { bytes.set_len(size - 1) };
                if !is_plain_ascii(&bytes) {
                    return Ok(text(bytes));
                }
                // SAFETY: ASCII is UTF-8.
                return Ok(unsafe { String::from_utf8_unchecked(bytes) });
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.many() }.map(text)
    }

    /// # Safety
    /// `raw` is null, or an object that the driver has just named.
    pub(super) unsafe fn object<T: RawHandle<Raw = *mut R>, R>(&self, raw: *mut R) -> Result<T> {
        if raw.is_null() {
            return Err(Error::new(self.call, ErrorCode::INVALID_VALUE, format_args!("{} names no object", self.name)));
        }
        // SAFETY: the caller's promise. None of the objects that we wrap here is a kernel or memory.
        unsafe { T::from_borrowed(raw) }
    }
}

/// [`Asking::many`], compiled once for each type of item and not for each query.
///
/// # Safety
/// The result is a list of `T`, for which all zeros is a value.
unsafe fn list<T: Copy>(asking: Asking<&dyn Function>) -> Result<Vec<T>> {
    let mut size = 0;
    asking.ask(0, ptr::null_mut(), &raw mut size)?;
    let len = size.div_ceil(size_of::<T>());
    let mut items = Vec::<T>::with_capacity(len);
    // SAFETY: there is room, and zeros are a value.
    unsafe {
        items.as_mut_ptr().write_bytes(0, len);
        items.set_len(len);
    }
    if size > 0 {
        asking.ask(size, items.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(items)
}

#[cold]
fn failure(call: &'static str, name: &str, code: ErrorCode) -> Error {
    let error = Error::from_code(call, code);
    match code {
        ErrorCode::INVALID_VALUE => error.because(format_args!("the driver does not answer {name} for this object")),
        _ => error.noting(format_args!("the query was {name}")),
    }
}

/// Whether all the bytes are ASCII and none is NUL. A query takes only nanoseconds, so this goes a word at a time.
#[inline]
fn is_plain_ascii(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let Some(last) = bytes.last_chunk() else { return bytes.iter().all(|byte| (1..0x80).contains(byte)) };
    let is_plain = |word: u64| (word | word.wrapping_sub(ONES)) & (ONES << 7) == 0;
    bytes.as_chunks().0.iter().chain([last]).all(|word| is_plain(u64::from_ne_bytes(*word)))
}

/// The text before the first NUL.
pub(super) fn text(mut bytes: Vec<u8>) -> String {
    bytes.truncate(CStr::from_bytes_until_nul(&bytes).map_or(bytes.len(), CStr::count_bytes));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// # Safety
/// `string` is null or a C string.
pub(super) unsafe fn text_at(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::info::Typed;
    use crate::query;

    #[test]
    fn a_string_is_read_whatever_its_length_and_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        for len in 0..300 {
            let mut bytes: Vec<u8> = (0..len).map(|_| random.u8(1..0x80)).chain([0]).collect();
            bytes[random.usize(..len.max(1))] = if len == 0 { 0 } else { *random.choice(b"a\0\x80\xff").unwrap() };
            let function = |_, room, value: *mut c_void, size: *mut usize| {
                // SAFETY: each pointer is null or has room.
                unsafe {
                    size.as_mut().into_iter().for_each(|size| *size = bytes.len());
                    match value.is_null() {
                        false if room < bytes.len() => return sys::CL_INVALID_VALUE,
                        false => value.copy_from(bytes.as_ptr().cast(), bytes.len()),
                        true => {}
                    }
                }
                sys::CL_SUCCESS
            };
            // SAFETY: the function answers as a driver does.
            let read = unsafe { query::CL_DEVICE_NAME::decode(function) }.unwrap();
            assert_eq!(read, CStr::from_bytes_until_nul(&bytes).unwrap().to_string_lossy());
        }
    }
}
