//! The C functions of extensions, which have no place in the dispatch table and are looked up by name.
//!
//! Like the table's, each has a slot with the generated signature, and does not compile without its entry point.

use std::ffi::c_void;

use clforge_generated::sys;

use super::dispatch::{EntryPoint, Slot, list};

/// The type of a C function.
pub trait Signature {
    type Arguments;
    type Return;

    /// The function of this type that calls `E`.
    fn calling<E: EntryPoint<Arguments = Self::Arguments, Return = Self::Return>>() -> *mut c_void;
}

/// Covers functions with these parameters, and with fewer.
macro_rules! signatures {
    () => {};
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
    (@one $($name:ident)*) => {
        impl<$($name,)* R> Signature for unsafe extern "C" fn($($name),*) -> R {
            type Arguments = list!($($name),*);
            type Return = R;

            fn calling<E: EntryPoint<Arguments = Self::Arguments, Return = R>>() -> *mut c_void {
                #[allow(non_snake_case)]
                unsafe extern "C" fn function<E: EntryPoint<Arguments = list!($($name),*)>, $($name),*>($($name: $name),*) -> E::Return {
                    // SAFETY: the host program is bound by the extension's specification.
                    unsafe { E::call(list!($($name),*)) }
                }
                function::<E, $($name),*> as *mut c_void
            }
        }
    };
}
signatures!(A1 A2 A3 A4 A5 A6 A7 A8);

macro_rules! functions {
    ($($name:ident: $type:ident;)*) => {
        /// A marker type for each function.
        #[allow(non_camel_case_types)]
        pub mod slot {
            $(pub struct $name;)*
        }

        $(impl Slot for slot::$name {
            type Arguments = <sys::$type as Signature>::Arguments;
            type Return = <sys::$type as Signature>::Return;
        })*

        /// The address of the function with this name.
        pub fn extension_function(name: &str) -> Option<*mut c_void> {
            match name {
                $(stringify!($name) => Some(<sys::$type>::calling::<slot::$name>()),)*
                _ => None,
            }
        }
    };
}

functions! {
    clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t;
    clEnqueueMemAdviseINTEL: clEnqueueMemAdviseINTEL_t;
    clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t;
    clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t;
    clEnqueueMemsetINTEL: clEnqueueMemsetINTEL_t;
    clEnqueueMigrateMemINTEL: clEnqueueMigrateMemINTEL_t;
    clGetMemAllocInfoINTEL: clGetMemAllocInfoINTEL_t;
    clHostMemAllocINTEL: clHostMemAllocINTEL_t;
    clMemBlockingFreeINTEL: clMemBlockingFreeINTEL_t;
    clMemFreeINTEL: clMemFreeINTEL_t;
    clSetKernelArgDevicePointerEXT: clSetKernelArgDevicePointerEXT_t;
    clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t;
    clSharedMemAllocINTEL: clSharedMemAllocINTEL_t;
}
