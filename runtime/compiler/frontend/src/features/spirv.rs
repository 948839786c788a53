//! What a SPIR-V module may use. Most of it mirrors a feature of OpenCL C, and none of it exists without a translator.

use std::ffi::CStr;

use clforge_generated::extension;
use clforge_toolchain::Translator;
use spirv::Capability::{self, *};

use super::{Feature, Version, has};

/// What every full-profile device that reads SPIR-V has.
const REQUIRED: &[Capability] = &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16];

/// The extensions of OpenCL that only say what a module may hold.
const OF_MODULES_ONLY: &[&str] = &[
    "cl_intel_spirv_subgroups",
    extension::KHR_EXPECT_ASSUME,
    extension::KHR_SPIRV_LINKONCE_ODR,
    extension::KHR_SPIRV_NO_INTEGER_WRAP_DECORATION,
];

/// The extension of SPIR-V and the capabilities that come with an extension or feature of OpenCL.
const COUNTERPARTS: &[(&str, Option<&CStr>, &[Capability])] = &[
    ("__opencl_c_ext_fp32_global_atomic_add", Some(c"SPV_EXT_shader_atomic_float_add"), &[AtomicFloat32AddEXT]),
    ("__opencl_c_ext_fp64_global_atomic_add", None, &[AtomicFloat64AddEXT]),
    (
        "__opencl_c_ext_fp32_global_atomic_min_max",
        Some(c"SPV_EXT_shader_atomic_float_min_max"),
        &[AtomicFloat32MinMaxEXT],
    ),
    ("__opencl_c_ext_fp64_global_atomic_min_max", None, &[AtomicFloat64MinMaxEXT]),
    ("__opencl_c_generic_address_space", None, &[GenericPointer]),
    ("__opencl_c_images", None, &[ImageBasic, Image1D, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
    ("__opencl_c_integer_dot_product_input_4x8bit", None, &[DotProductInput4x8Bit]),
    ("__opencl_c_read_write_images", None, &[ImageReadWrite]),
    ("__opencl_c_subgroups", None, &[Groups, SubgroupDispatch]),
    (
        "cl_intel_spirv_subgroups",
        Some(c"SPV_INTEL_subgroups"),
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
    ),
    (extension::KHR_EXPECT_ASSUME, Some(c"SPV_KHR_expect_assume"), &[ExpectAssumeKHR]),
    (extension::KHR_EXTENDED_BIT_OPS, Some(c"SPV_KHR_bit_instructions"), &[BitInstructions]),
    (extension::KHR_FP16, None, &[Float16]),
    (extension::KHR_FP64, None, &[Float64]),
    (extension::KHR_INT64_BASE_ATOMICS, None, &[Int64Atomics]),
    (
        extension::KHR_INTEGER_DOT_PRODUCT,
        Some(c"SPV_KHR_integer_dot_product"),
        &[DotProduct, DotProductInput4x8BitPacked],
    ),
    (extension::KHR_KERNEL_CLOCK, Some(c"SPV_KHR_shader_clock"), &[ShaderClockKHR]),
    (extension::KHR_SPIRV_LINKONCE_ODR, Some(c"SPV_KHR_linkonce_odr"), &[]),
    (extension::KHR_SPIRV_NO_INTEGER_WRAP_DECORATION, Some(c"SPV_KHR_no_integer_wrap_decoration"), &[]),
    (extension::KHR_SUBGROUP_BALLOT, None, &[GroupNonUniformBallot]),
    (extension::KHR_SUBGROUP_CLUSTERED_REDUCE, None, &[GroupNonUniformClustered]),
    (extension::KHR_SUBGROUP_NON_UNIFORM_ARITHMETIC, None, &[GroupNonUniformArithmetic]),
    (extension::KHR_SUBGROUP_NON_UNIFORM_VOTE, None, &[GroupNonUniform, GroupNonUniformVote]),
    (extension::KHR_SUBGROUP_ROTATE, Some(c"SPV_KHR_subgroup_rotate"), &[GroupNonUniformRotateKHR]),
    (extension::KHR_SUBGROUP_SHUFFLE, None, &[GroupNonUniformShuffle]),
    (extension::KHR_SUBGROUP_SHUFFLE_RELATIVE, None, &[GroupNonUniformShuffleRelative]),
];

/// The versions of SPIR-V that the installed translator reads.
pub fn versions() -> Vec<Version> {
    if_readable(0..=4).map(|minor| Version::new(1, minor)).collect()
}

/// The extensions of OpenCL that only concern SPIR-V modules.
pub fn device_extensions() -> impl Iterator<Item = Feature> {
    if_readable(OF_MODULES_ONLY).map(|&name| Feature { name, version: Version::new(1, 0) })
}

/// The extended instruction sets that a module may import.
pub fn instruction_sets() -> impl Iterator<Item = &'static CStr> {
    if_readable([c"OpenCL.std"])
}

/// The extensions of SPIR-V that a module may declare.
pub fn extensions() -> impl Iterator<Item = &'static CStr> {
    if_readable(counterparts().filter_map(|(extension, _)| extension))
}

/// The numbers of the capabilities that a module may declare.
pub fn capabilities() -> impl Iterator<Item = u32> {
    let optional = counterparts().flat_map(|(_, capabilities)| capabilities);
    if_readable(REQUIRED.iter().chain(optional)).map(|&capability| capability as u32)
}

fn counterparts() -> impl Iterator<Item = (Option<&'static CStr>, &'static [Capability])> {
    let present = COUNTERPARTS
        .iter()
        .filter(|(name, ..)| has(name) || device_extensions().any(|extension| extension.name == *name));
    present.map(|&(_, extension, capabilities)| (extension, capabilities))
}

fn if_readable<T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    Translator::installed().ok().map(|_| items).into_iter().flatten()
}
