//! The keys of cache entries. Each covers the inputs of one stage, and the source of that stage and those before it.

use clforge_abi::Variant;
use clforge_codegen::Isa;
use clforge_exec::stored::Digest;
use clforge_frontend::{FrontEnd, Header, Source};

const TRANSLATION_ID: &str = env!("CLFORGE_TRANSLATION_ID");
const INTERFACE_ID: &str = env!("CLFORGE_INTERFACE_ID");
/// Covers all that decides a kernel's machine code, and all that this code reads.
pub(super) const BUILD_ID: &str = env!("CLFORGE_CODE_ID");
const PROFILE_ID: &str = env!("CLFORGE_PROFILE_ID");

pub(super) fn translation(source: Source, options: &FrontEnd, headers: &[Header]) -> Digest {
    Digest::of((TRANSLATION_ID, "translation", source, options, headers))
}

pub(super) fn interface(units: Digest) -> Digest {
    Digest::of((INTERFACE_ID, "interface", units))
}

pub(super) fn code(units: Digest, kernel: &str, variant: &Variant, isa: Isa) -> Digest {
    Digest::of((BUILD_ID, "code", units, kernel, variant, isa))
}

pub(super) fn profile(units: Digest, kernel: &str, isa: Isa) -> Digest {
    Digest::of((PROFILE_ID, "profile", units, kernel, isa))
}
