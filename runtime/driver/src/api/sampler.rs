//! Samplers.

use std::sync::Arc;

use clforge_generated::sys::{self, cl_sampler_properties};
use clforge_generated::{AddressingMode, Bool, Error, FilterMode, SamplerInfo};
use clforge_macros::{answer, entry_point};

use super::extensions::has_images;
use super::ffi::{Answer, Handled, Properties, Query, Released, release, retain};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::sampler::Sampler;
use crate::object::Object;

fn new_sampler(
    context: &Context,
    normalized: Bool,
    addressing: AddressingMode,
    filter: FilterMode,
    list: &[cl_sampler_properties],
) -> Result<Arc<Sampler>> {
    require(has_images(), Error::INVALID_OPERATION)?;
    require([Bool::FALSE, Bool::TRUE].contains(&normalized), Error::INVALID_VALUE)?;
    Sampler::new(context, normalized == Bool::TRUE, addressing, filter, list.to_vec()).ok_or(Error::INVALID_VALUE)
}

#[entry_point(clCreateSampler)]
fn create(context: &Context, normalized: Bool, addressing: AddressingMode, filter: FilterMode) -> Result<Arc<Sampler>> {
    new_sampler(context, normalized, addressing, filter, &[])
}

#[entry_point(clCreateSamplerWithProperties)]
fn create_with(context: &Context, properties: Properties<cl_sampler_properties>) -> Result<Arc<Sampler>> {
    let names = [sys::CL_SAMPLER_NORMALIZED_COORDS, sys::CL_SAMPLER_ADDRESSING_MODE, sys::CL_SAMPLER_FILTER_MODE];
    let [normalized, addressing, filter] = properties.values(names.map(u64::from), Error::INVALID_VALUE)?;
    let or = |value: Option<u64>, default| value.map_or(Ok(default), u32::try_from).or(Err(Error::INVALID_VALUE));
    let normalized = Bool(or(normalized, sys::CL_TRUE)?);
    let addressing = AddressingMode(or(addressing, sys::CL_ADDRESS_CLAMP)?);
    new_sampler(context, normalized, addressing, FilterMode(or(filter, sys::CL_FILTER_NEAREST)?), properties.0)
}

#[entry_point(clRetainSampler)]
fn retain_sampler(sampler: &Sampler) -> Result<()> {
    retain(sampler)
}

#[entry_point(clReleaseSampler)]
fn release_sampler(sampler: &Sampler) -> Result<Released<Sampler>> {
    release(sampler)
}

#[entry_point(clGetSamplerInfo)]
fn info(sampler: &Sampler, query: Query<SamplerInfo>) -> Result<Answer> {
    answer!(query {
        CL_SAMPLER_REFERENCE_COUNT => sampler.header().references(),
        CL_SAMPLER_CONTEXT => sampler.context.handle(),
        CL_SAMPLER_NORMALIZED_COORDS => sampler.normalized,
        CL_SAMPLER_ADDRESSING_MODE => sampler.addressing,
        CL_SAMPLER_FILTER_MODE => sampler.filter,
        CL_SAMPLER_PROPERTIES => sampler.properties,
    })
}
