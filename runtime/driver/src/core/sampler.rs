//! Samplers.

use std::sync::Arc;

use clforge_compiler::image::sampler_bits;
use clforge_generated::{AddressingMode, FilterMode};

use super::context::Context;
use crate::object::{Counted, Header, Kind, counted_object};

#[repr(C)]
pub struct Sampler {
    header: Header,
    pub context: Arc<Context>,
    pub normalized: bool,
    pub addressing: AddressingMode,
    pub filter: FilterMode,
    /// What a kernel receives.
    pub bits: u32,
    /// As given at creation.
    pub properties: Vec<u64>,
}
counted_object!(Sampler);

impl Sampler {
    /// `None` if a mode is unknown.
    pub fn new(
        context: &Context,
        normalized: bool,
        addressing: AddressingMode,
        filter: FilterMode,
        properties: Vec<u64>,
    ) -> Option<Arc<Self>> {
        let bits = sampler_bits(normalized, addressing.0, filter.0)?;
        let (header, context) = (Header::under(context, Kind::Sampler), context.share());
        Some(Arc::new(Self { header, context, normalized, addressing, filter, bits, properties }))
    }
}
