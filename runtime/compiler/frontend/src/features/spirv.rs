//! What a SPIR-V module may use. Most of it mirrors a feature of OpenCL C, and none of it exists without a translator.

use std::ffi::CStr;

use clforge_toolchain::Translator;
use spirv::Capability::{self, *};

use super::{Feature, Version, has};

/// What every full-profile device that reads SPIR-V has.
const REQUIRED: &[Capability] = &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16];

/// The first release of the translator that we know to read all of SPIR-V 1.4. Older ones abort on some of it.
const COMPLETE_TRANSLATOR: u32 = 19;

/// The extensions of OpenCL that only say what a module may hold, and the release of the translator that each needs.
const OF_MODULES_ONLY: &[(&str, u32)] = &[
    ("cl_intel_spirv_subgroups", 0),
    ("cl_khr_expect_assume", COMPLETE_TRANSLATOR),
    ("cl_khr_spirv_linkonce_odr", 0),
    ("cl_khr_spirv_no_integer_wrap_decoration", 0),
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
    ("cl_khr_expect_assume", Some(c"SPV_KHR_expect_assume"), &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", Some(c"SPV_KHR_bit_instructions"), &[BitInstructions]),
    ("cl_khr_fp16", None, &[Float16]),
    ("cl_khr_fp64", None, &[Float64]),
    ("cl_khr_int64_base_atomics", None, &[Int64Atomics]),
    ("cl_khr_integer_dot_product", Some(c"SPV_KHR_integer_dot_product"), &[DotProduct, DotProductInput4x8BitPacked]),
    ("cl_khr_kernel_clock", Some(c"SPV_KHR_shader_clock"), &[ShaderClockKHR]),
    ("cl_khr_spirv_linkonce_odr", Some(c"SPV_KHR_linkonce_odr"), &[]),
    ("cl_khr_spirv_no_integer_wrap_decoration", Some(c"SPV_KHR_no_integer_wrap_decoration"), &[]),
    ("cl_khr_subgroup_ballot", None, &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", None, &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", None, &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", None, &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", Some(c"SPV_KHR_subgroup_rotate"), &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", None, &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", None, &[GroupNonUniformShuffleRelative]),
    ("cl_khr_work_group_uniform_arithmetic", Some(c"SPV_KHR_uniform_group_instructions"), &[GroupUniformArithmeticKHR]),
];

/// The versions of SPIR-V that the installed translator reads.
pub fn versions() -> Vec<Version> {
    let Ok(translator) = Translator::installed() else { return Vec::new() };
    let newest = if translator.release >= COMPLETE_TRANSLATOR { 4 } else { 3 };
    (0..=newest).map(|minor| Version::new(1, minor)).collect()
}

/// The extensions of OpenCL that only concern SPIR-V modules.
pub fn device_extensions() -> impl Iterator<Item = Feature> {
    let release = Translator::installed().ok().map(|translator| translator.release);
    OF_MODULES_ONLY
        .iter()
        .filter(move |&&(_, needed)| release >= Some(needed))
        .map(|&(name, _)| Feature { name, version: Version::new(1, 0) })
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
