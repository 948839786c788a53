//! The keys of cache entries. Each covers the inputs of one stage, and the source of that stage and those before it.

use clforge_abi::Variant;
use clforge_codegen::Isa;
use clforge_exec::stored::Digest;
use clforge_frontend::{FrontEnd, Header, Source};

const FRONT_END_ID: &str = env!("CLFORGE_FRONT_END_ID");
/// A hash of the whole compiler's source.
pub(super) const BUILD_ID: &str = env!("CLFORGE_BUILD_ID");

pub(super) fn translation(source: Source, options: &FrontEnd, headers: &[Header]) -> Digest {
    Digest::of((FRONT_END_ID, "translation", source, options, headers))
}

pub(super) fn interface(units: Digest) -> Digest {
    Digest::of((BUILD_ID, "interface", units))
}

pub(super) fn code(units: Digest, kernel: &str, variant: &Variant, isa: Isa) -> Digest {
    Digest::of((BUILD_ID, "code", units, kernel, variant, isa))
}
