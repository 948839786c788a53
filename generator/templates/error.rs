//! Error codes.

enumeration! {
    /// An OpenCL error code. Codes that the headers do not name are kept as they are.
    pub struct Error(pub crate::sys::cl_int);
}

/// A code, its meaning, and its usual causes.
type Explanation = (crate::sys::cl_int, &'static str, Option<&'static str>);

impl Error {
    /// Turns what a function returned into a `Result`.
    #[inline]
    pub const fn check(code: crate::sys::cl_int) -> Result<(), Self> {
        if code == raw::CL_SUCCESS { Ok(()) } else { Err(Self(code)) }
    }

    /// What the code means, as a sentence.
    pub fn meaning(self) -> Option<&'static str> {
        Some(self.explanation()?.1)
    }

    /// What usually leads to it, as a sentence or two.
    pub fn usual_causes(self) -> Option<&'static str> {
        self.explanation()?.2
    }

    fn explanation(self) -> Option<&'static Explanation> {
        EXPLANATIONS.iter().find(|(code, ..)| *code == self.0)
    }
}

impl core::error::Error for Error {}
