//! Turns a driver's bytes into Rust values. The generated table chooses the method, so a new query needs no edit here.

use std::ffi::c_char;
use std::{fmt, ptr};

use super::asking::{Asking, Function, text, text_at};
use crate::query::{self, Element, Query, QueryInfo};
use crate::{Context, Device, ImageFormat, Platform, Program, Queue};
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
        (sys::CL_PROGRAM_BINARIES, _) => CONVERTED,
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
    ($($name:ident,)*) => {$(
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

clforge_generated::for_each_query_name!(typed);
