enumeration! {
    /// An OpenCL error code. Codes that the headers do not name are kept as they are.
    Error(crate::sys::cl_int)
}

impl Error {
    /// Turns what a function returned into a `Result`.
    #[inline]
    pub const fn check(code: crate::sys::cl_int) -> Result<(), Self> {
        if code == raw::CL_SUCCESS { Ok(()) } else { Err(Self(code)) }
    }
}

impl core::error::Error for Error {}
