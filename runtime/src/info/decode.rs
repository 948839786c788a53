//! Turns a driver's bytes into Rust values. The generated table chooses the method, so a new query needs no edit here.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::{fmt, ptr};

use crate::query::{self, Element, Family, Query, QueryInfo};
use crate::{CommandExecutionStatus, Context, Device, Error, ErrorCode, ImageFormat, Platform, Program, Queue};
use crate::{RawHandle, Result, Version, sys};

/// A query with the Rust type of its result.
pub trait Typed: Query {
    /// The decoded result.
    type Value;

    /// # Safety
    /// As for [`ask_raw`](super::ask_raw).
    #[doc(hidden)]
    unsafe fn decode(function: impl Function) -> Result<Self::Value>;
}

/// An extension, feature, language or built-in kernel, with its version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameVersion {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Version,
}

impl fmt::Display for NameVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.version)
    }
}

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
    fn ask(&self, size: usize, value: *mut c_void, size_out: *mut usize) -> Result<()> {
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
        let mut size = 0;
        self.ask(0, ptr::null_mut(), &raw mut size)?;
        let len = size.div_ceil(size_of::<T>());
        let mut items = Vec::<T>::with_capacity(len);
        // SAFETY: there is room, and zeros are a value.
        unsafe {
            items.as_mut_ptr().write_bytes(0, len);
            items.set_len(len);
        }
        if size > 0 {
            self.ask(size, items.as_mut_ptr().cast(), ptr::null_mut())?;
        }
        Ok(items)
    }

    /// # Safety
    /// The result is a string.
    #[inline]
    unsafe fn text(&self) -> Result<String> {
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
    unsafe fn object<T: RawHandle<Raw = *mut R>, R>(&self, raw: *mut R) -> Result<T> {
        if raw.is_null() {
            return Err(Error::new(self.call, ErrorCode::INVALID_VALUE, format_args!("{} names no object", self.name)));
        }
        // SAFETY: the caller's promise. None of the objects that we wrap here is a kernel or memory.
        unsafe { T::from_borrowed(raw) }
    }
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

/// The driver's bytes are the value.
const AS_IS: u8 = 0;
/// The type has a conversion of its own.
const CONVERTED: u8 = 1;
/// A handle that may be null.
const OPTIONAL: u8 = 2;
/// The caller chooses the number of dimensions by the size that it passes.
const DIMENSIONS: u8 = 3;

pub const fn method(query: &QueryInfo) -> u8 {
    let c_name = query.output.c_name.as_bytes();
    match (query.value, query.output.element) {
        (sys::CL_DEVICE_PARENT_DEVICE | sys::CL_DEVICE_PARENT_DEVICE_EXT | sys::CL_MEM_ALLOC_DEVICE_INTEL, _) => {
            OPTIONAL
        }
        (sys::CL_EVENT_COMMAND_EXECUTION_STATUS | sys::CL_PROGRAM_BINARIES, _) => CONVERTED,
        (sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, _) => DIMENSIONS,
        (_, Element::Bool | Element::Char | Element::CString) => CONVERTED,
        _ => match c_name {
            b"cl_command_queue" => OPTIONAL,
            b"cl_platform_id" | b"cl_device_id" | b"cl_device_id[]" | b"cl_context" | b"cl_program" => CONVERTED,
            b"cl_name_version[]" | b"cl_name_version_khr[]" | b"cl_image_format" => CONVERTED,
            _ => AS_IS,
        },
    }
}

/// One way to decode a query's output type.
pub trait Decode<const METHOD: u8> {
    type Value;

    /// # Safety
    /// `Self` is the query's output type.
    unsafe fn decode(asking: Asking<impl Function>) -> Result<Self::Value>;
}

macro_rules! decoders {
    ($($method:ident $(<$item:ident>)? : $output:ty => $value:ty, |$asking:ident| $body:expr;)*) => {$(
        impl$(<$item: Copy>)? Decode<$method> for $output {
            type Value = $value;

            #[inline]
            unsafe fn decode($asking: Asking<impl Function>) -> Result<$value> {
                // SAFETY: each body fetches the query's output type, which consists of integers and pointers.
                unsafe { $body }
            }
        }
    )*};
}

macro_rules! name_versions {
    ($asking:ident, $item:ty) => {{
        let named = |item: $item| NameVersion {
            name: text(item.name.map(|byte| byte as u8).to_vec()),
            version: Version(item.version),
        };
        Ok($asking.many()?.into_iter().map(named).collect())
    }};
}

decoders! {
    AS_IS<T>: T => T, |asking| asking.one();
    AS_IS<T>: [T] => Vec<T>, |asking| asking.many();
    DIMENSIONS: [usize] => [usize; 3], |asking| asking.one();
    CONVERTED: bool => bool, |asking| Ok(asking.one::<sys::cl_bool>()? != sys::CL_FALSE);
    CONVERTED: str => String, |asking| asking.text();
    CONVERTED: [*const c_char] => Vec<String>, |asking| Ok(asking.many()?.into_iter().map(|item| text_at(item)).collect());
    CONVERTED: sys::cl_int => CommandExecutionStatus, |asking| asking.one();
    CONVERTED: sys::cl_image_format => ImageFormat, |asking| asking.one::<Self>().map(ImageFormat::from);
    CONVERTED: [sys::cl_name_version] => Vec<NameVersion>, |asking| name_versions!(asking, sys::cl_name_version);
    CONVERTED: [sys::cl_name_version_khr] => Vec<NameVersion>, |asking| name_versions!(asking, sys::cl_name_version_khr);
    CONVERTED: sys::cl_platform_id => Platform, |asking| asking.object(asking.one()?);
    CONVERTED: sys::cl_device_id => Device, |asking| asking.object(asking.one()?);
    CONVERTED: sys::cl_context => Context, |asking| asking.object(asking.one()?);
    CONVERTED: sys::cl_program => Program, |asking| asking.object(asking.one()?);
    CONVERTED: [sys::cl_device_id] => Vec<Device>, |asking| asking.many()?.into_iter().map(|raw| asking.object(raw)).collect();
    CONVERTED: [*mut u8] => Vec<Vec<u8>>, |asking| binaries(asking);
    OPTIONAL: sys::cl_device_id => Option<Device>, |asking| optional(asking);
    OPTIONAL: sys::cl_command_queue => Option<Queue>, |asking| optional(asking);
}

/// # Safety
/// The result is a handle of `T`.
unsafe fn optional<T: RawHandle<Raw = *mut R>, R>(asking: Asking<impl Function>) -> Result<Option<T>> {
    // SAFETY: the caller's promise.
    unsafe {
        let raw: *mut R = asking.one()?;
        (!raw.is_null()).then(|| asking.object(raw)).transpose()
    }
}

/// This one query takes pointers to the caller's memory, whose sizes come from another.
///
/// # Safety
/// The query is `CL_PROGRAM_BINARIES`.
unsafe fn binaries(asking: Asking<impl Function>) -> Result<Vec<Vec<u8>>> {
    // SAFETY: the function is `clGetProgramInfo`, and that query's result is a list of sizes.
    let sizes: Vec<usize> = unsafe { Asking::of::<query::CL_PROGRAM_BINARY_SIZES>(&asking.function).many() }?;
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0_u8; size]).collect();
    let place = |binary: &mut Vec<u8>| if binary.is_empty() { ptr::null_mut() } else { binary.as_mut_ptr() };
    let mut places: Vec<_> = binaries.iter_mut().map(place).collect();
    asking.ask(size_of_val(&*places), places.as_mut_ptr().cast(), ptr::null_mut())?;
    Ok(binaries)
}

macro_rules! typed {
    ($($method:ident, $name:ident, $output:ty;)*) => { typed!($($name),*); };
    ($($name:ident),*) => {$(
        impl Typed for query::$name {
            type Value = <Self::Output as Decode<{ method(query::$name::INFO) }>>::Value;

            #[inline]
            unsafe fn decode(function: impl Function) -> Result<Self::Value> {
                // SAFETY: the type is the query's own.
                unsafe { <Self::Output as Decode<{ method(query::$name::INFO) }>>::decode(Asking::of::<Self>(function)) }
            }
        }
    )*};
}

macro_rules! families {
    ($($family:ident)*) => { $(clforge_generated::for_each_query!($family, typed);)* };
}

families! {
    PlatformInfo DeviceInfo ContextInfo CommandQueueInfo MemInfo ImageInfo PipeInfo SamplerInfo ProgramInfo
    ProgramBuildInfo KernelInfo KernelArgInfo KernelWorkGroupInfo KernelSubGroupInfo EventInfo ProfilingInfo
    GlContextInfo GlTextureInfo IcdlInfo ImageRequirementsInfoExt LayerInfo MemInfoIntel SemaphoreInfoKhr
}

// The queries that take an input, which `for_each_query` leaves out.
typed!(
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE_KHR,
    CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT
);

#[cfg(test)]
mod tests {
    use super::*;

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
