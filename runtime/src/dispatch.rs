//! Routes each OpenCL call to the system's loader or to the built-in driver.
//!
//! Both are a table of function pointers, so the rest of the crate has one code path.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use crate::loader::Functions;
use crate::sys::cl_icd_dispatch;

const LOADER_NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &["libOpenCL.dylib", "/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// The loader's entry points. All are `None` where no loader is installed.
#[inline]
pub(crate) fn loader() -> &'static cl_icd_dispatch {
    static LOADER: OnceLock<cl_icd_dispatch> = OnceLock::new();
    LOADER.get_or_init(open_loader)
}

fn open_loader() -> cl_icd_dispatch {
    // SAFETY: a library of this name is the OpenCL loader, whose initialisers ask nothing of us.
    let Some(library) = LOADER_NAMES.iter().find_map(|name| unsafe { Library::new(*name) }.ok()) else {
        return cl_icd_dispatch::EMPTY;
    };
    // Drivers keep threads and exit handlers, so the library is never closed.
    let library = ManuallyDrop::new(library);
    // SAFETY: a symbol is taken only as an address, and the library's functions are OpenCL's and stay loaded.
    unsafe { Functions::load(|name| library.get(name.to_bytes_with_nul()).map_or(ptr::null(), |address| *address)) }
        .to_dispatch_table()
}

/// The built-in platform.
#[cfg(all(feature = "cpu", target_os = "linux"))]
pub(crate) fn built_in_platform() -> crate::sys::cl_platform_id {
    let platform = clforge_driver::platform();
    // SAFETY: an ICD driver's object begins with the address of its table.
    BUILT_IN.store(unsafe { *platform.cast() }, std::sync::atomic::Ordering::Relaxed);
    platform
}

/// Null until the built-in platform has been handed out, which comes before any of its other handles exists.
#[cfg(all(feature = "cpu", target_os = "linux"))]
static BUILT_IN: std::sync::atomic::AtomicPtr<cl_icd_dispatch> = std::sync::atomic::AtomicPtr::new(ptr::null_mut());

/// The entry points that serve `handle`.
///
/// # Safety
/// `handle` is a live OpenCL object.
#[inline]
pub(crate) unsafe fn table<T>(handle: *mut T) -> &'static cl_icd_dispatch {
    #[cfg(all(feature = "cpu", target_os = "linux"))]
    {
        // SAFETY: every object that a loader serves begins with the address of its driver's table.
        let table = unsafe { *handle.cast::<*const cl_icd_dispatch>() };
        if ptr::eq(table, BUILT_IN.load(std::sync::atomic::Ordering::Relaxed)) {
            // SAFETY: the built-in table is a static.
            return unsafe { &*table };
        }
    }
    let _ = handle;
    loader()
}

/// The entry point `$name` of the driver that owns `$handle`, or an error if it has none.
macro_rules! entry {
    ($handle:expr, $name:ident) => {
        $crate::dispatch::table($handle).$name.ok_or_else(|| $crate::Error::missing_entry_point(stringify!($name)))
    };
}

/// Calls an entry point that returns a code. The driver is that of the first argument, or of the handle after `on`.
macro_rules! call {
    ($name:ident($first:expr $(, $argument:expr)* $(,)?)) => {{
        let first = $first;
        $crate::dispatch::call!(on first, $name(first $(, $argument)*))
    }};
    (on $handle:expr, $name:ident($($argument:expr),* $(,)?)) => {
        match $crate::dispatch::entry!($handle, $name) {
            Ok(function) => $crate::Error::check(stringify!($name), function($($argument),*)),
            Err(error) => Err(error),
        }
    };
}

/// Like `call!`, for an entry point that returns a value and has a last parameter for its code.
macro_rules! create {
    ($name:ident($first:expr $(, $argument:expr)* $(,)?)) => {{
        let first = $first;
        $crate::dispatch::create!(on first, $name(first $(, $argument)*))
    }};
    (on $handle:expr, $name:ident($($argument:expr),* $(,)?)) => {
        match $crate::dispatch::entry!($handle, $name) {
            Ok(function) => {
                let mut code = $crate::sys::CL_SUCCESS;
                let created = function($($argument,)* &raw mut code);
                $crate::Error::check(stringify!($name), code).map(|()| created)
            }
            Err(error) => Err(error),
        }
    };
}

pub(crate) use {call, create, entry};

/// Fetches a list by OpenCL's convention: one call for its length, then one for its items.
pub(crate) fn list<T>(ask: impl Fn(u32, *mut T, *mut u32) -> crate::Result<()>) -> crate::Result<Vec<T>>
where
    T: Copy,
{
    let mut count = 0;
    ask(0, ptr::null_mut(), &raw mut count)?;
    // SAFETY: lists hold handles or structs of integers, for which all zeros is a value.
    let mut items = vec![unsafe { std::mem::zeroed() }; count as usize];
    if count > 0 {
        ask(count, items.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(items)
}

/// Defines a function for drivers to call. A panic in it, which the panic hook has reported, goes no further.
macro_rules! callback {
    (fn $name:ident($($parameters:tt)*) $body:block) => {
        #[cfg(not(all(windows, target_arch = "x86")))]
        unsafe extern "C" fn $name($($parameters)*) {
            $crate::dispatch::contain_panic(|| $body)
        }

        #[cfg(all(windows, target_arch = "x86"))]
        unsafe extern "stdcall" fn $name($($parameters)*) {
            $crate::dispatch::contain_panic(|| $body)
        }
    };
}
pub(crate) use callback;

pub(crate) fn contain_panic(body: impl FnOnce()) {
    // Dropping the payload could panic again.
    std::mem::forget(std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)));
}
