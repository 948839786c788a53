//! Samplers: how a kernel reads an image.

use crate::dispatch::create;
use crate::handle::{Owned, RawHandle};
use crate::{AddressingMode, Context, FilterMode, Result, query, sys};

/// The argument for a `sampler_t` parameter.
#[derive(Clone, Debug)]
pub struct Sampler {
    handle: Owned<sys::cl_sampler>,
    pub(crate) home: Context,
}

impl Sampler {
    /// A sampler whose coordinates count pixels.
    pub fn new(context: &Context, addressing: AddressingMode, filter: FilterMode) -> Result<Self> {
        Self::create(context, sys::CL_FALSE, addressing, filter)
    }

    /// A sampler whose coordinates run from 0 to 1.
    pub fn normalized(context: &Context, addressing: AddressingMode, filter: FilterMode) -> Result<Self> {
        Self::create(context, sys::CL_TRUE, addressing, filter)
    }

    fn create(
        context: &Context,
        normalized: sys::cl_bool,
        addressing: AddressingMode,
        filter: FilterMode,
    ) -> Result<Self> {
        // SAFETY: the context is alive, and the new sampler comes with one reference.
        let handle =
            unsafe { Owned::adopt(create!(clCreateSampler(context.as_raw(), normalized, addressing.0, filter.0))?) };
        Ok(Self { handle, home: context.clone() })
    }
}

impl RawHandle for Sampler {
    type Raw = sys::cl_sampler;

    fn as_raw(&self) -> Self::Raw {
        self.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        Ok(Self { home: crate::info::get(&handle, query::CL_SAMPLER_CONTEXT)?, handle })
    }
}
