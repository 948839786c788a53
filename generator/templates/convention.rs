/// A pointer to a function with OpenCL's calling convention, which is C's except on 32-bit Windows.
#[cfg(not(all(windows, target_arch = "x86")))]
macro_rules! function {
    ($($signature:tt)*) => { unsafe extern "C" fn $($signature)* };
}

#[cfg(all(windows, target_arch = "x86"))]
macro_rules! function {
    ($($signature:tt)*) => { unsafe extern "stdcall" fn $($signature)* };
}

/// Defines a pointer type as it is written, but with OpenCL's calling convention.
macro_rules! pointer_type {
    ($(#[$attribute:meta])* pub type $name:ident = unsafe extern "C" fn $parameters:tt $(-> $result:ty)?;) => {
        $(#[$attribute])* pub type $name = function!($parameters $(-> $result)?);
    };
    ($(#[$attribute:meta])* pub type $name:ident = Option<unsafe extern "C" fn $parameters:tt $(-> $result:ty)? $(,)?>;) => {
        $(#[$attribute])* pub type $name = Option<function!($parameters $(-> $result)?)>;
    };
}
