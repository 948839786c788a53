//! Links compiled programs.

use std::ptr;

use super::build::{c_string, handles, outcome};
use crate::dispatch::entry;
use crate::handle::{Owned, RawHandle};
use crate::{Context, Error, ErrorCode, Program, Result, sys};

impl Program {
    /// Links [compiled](crate::ProgramConfig::compile) objects and libraries for all their devices. With the option
    /// `-create-library` the result is a library.
    #[inline]
    pub fn link(context: &Context, inputs: &[&Self], options: &[&str]) -> Result<Self> {
        const CALL: &str = "clLinkProgram";
        if inputs.is_empty() {
            return Err(Error::new(CALL, ErrorCode::INVALID_VALUE, "there is nothing to link"));
        }
        inputs.iter().try_for_each(|input| context.check_same(CALL, input.home(), "a program"))?;
        let (raw, inputs, options) = (context.as_raw(), handles(inputs.iter().copied()), options.join(" "));
        let (c_options, mut code) = (c_string(CALL, &options)?, sys::CL_SUCCESS);
        // SAFETY: the programs are of this context.
        let linked = unsafe {
            let link = entry!(raw, clLinkProgram)?;
            link(
                raw,
                0,
                ptr::null(),
                c_options.as_ptr(),
                inputs.len() as u32,
                inputs.as_ptr(),
                None,
                ptr::null_mut(),
                &raw mut code,
            )
        };
        if linked.is_null() {
            return Err(context.explain(Error::from_code(CALL, ErrorCode(code))));
        }
        // SAFETY: the program comes with one reference, also after a failure, when it holds the log.
        outcome(Self::wrap(unsafe { Owned::adopt(linked) }, context, None), Error::check(CALL, code), &options)
    }
}
