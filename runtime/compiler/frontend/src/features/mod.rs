//! The one list of what kernels may use. clang's flags and the device's answers both come from it.

pub mod spirv;

use std::fmt;

use clforge_generated::extension;

/// A version of OpenCL, OpenCL C, SPIR-V, an extension or a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: u32,
    /// The third number.
    pub patch: u32,
}

impl Version {
    /// Version `major.minor.0`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: 0 }
    }

    /// The form that macros such as `__OPENCL_VERSION__` have: 120 for 1.2.
    pub const fn macro_value(self) -> u32 {
        self.major * 100 + self.minor * 10
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// An extension or an optional feature of OpenCL C. Kernels see a macro of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// The name that the specification gives it.
    pub name: &'static str,
    /// The revision that we implement.
    pub version: Version,
}

/// The versions of OpenCL C that `-cl-std` takes.
pub(crate) const ACCEPTED_LANGUAGES: [Version; 6] = [
    Version::new(1, 0),
    Version::new(1, 1),
    Version::new(1, 2),
    Version::new(2, 0),
    Version::new(3, 0),
    Version::new(3, 1),
];

/// The version of C++ for OpenCL that `-cl-std=CLC++` stands for.
pub const CXX_VERSION: Version = Version::new(1, 0);

const EXTENSIONS: &[(&str, Version)] = &[
    (extension::EXT_CXX_FOR_OPENCL, Version::new(1, 0)),
    (extension::EXT_FLOAT_ATOMICS, Version::new(1, 0)),
    (extension::INTEL_REQUIRED_SUBGROUP_SIZE, Version::new(1, 0)),
    ("cl_intel_subgroups", Version::new(1, 0)),
    ("cl_intel_subgroups_char", Version::new(1, 0)),
    ("cl_intel_subgroups_long", Version::new(1, 0)),
    ("cl_intel_subgroups_short", Version::new(1, 0)),
    (extension::KHR_3D_IMAGE_WRITES, Version::new(1, 0)),
    (extension::KHR_BYTE_ADDRESSABLE_STORE, Version::new(1, 0)),
    (extension::KHR_DEPTH_IMAGES, Version::new(1, 0)),
    (extension::KHR_EXTENDED_BIT_OPS, Version::new(1, 0)),
    (extension::KHR_FP16, Version::new(1, 0)),
    (extension::KHR_FP64, Version::new(1, 0)),
    (extension::KHR_GLOBAL_INT32_BASE_ATOMICS, Version::new(1, 0)),
    (extension::KHR_GLOBAL_INT32_EXTENDED_ATOMICS, Version::new(1, 0)),
    (extension::KHR_INT64_BASE_ATOMICS, Version::new(1, 0)),
    (extension::KHR_INT64_EXTENDED_ATOMICS, Version::new(1, 0)),
    (extension::KHR_INTEGER_DOT_PRODUCT, Version::new(2, 0)),
    (extension::KHR_KERNEL_CLOCK, Version::new(1, 0)),
    (extension::KHR_LOCAL_INT32_BASE_ATOMICS, Version::new(1, 0)),
    (extension::KHR_LOCAL_INT32_EXTENDED_ATOMICS, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_BALLOT, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_CLUSTERED_REDUCE, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_EXTENDED_TYPES, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_NON_UNIFORM_ARITHMETIC, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_NON_UNIFORM_VOTE, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_ROTATE, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_SHUFFLE, Version::new(1, 0)),
    (extension::KHR_SUBGROUP_SHUFFLE_RELATIVE, Version::new(1, 0)),
];

const LANGUAGE_FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

/// The version of OpenCL that the device implements: 3.1 if it has the SPIR-V 1.4 that this needs, or else 3.0.
pub fn device_version() -> Version {
    Version::new(3, spirv::versions().contains(&Version::new(1, 4)).into())
}

/// The versions of OpenCL C that are complete. 2.0 is not, for want of pipes and device-side enqueue.
pub fn language_versions() -> impl Iterator<Item = Version> {
    let newest = device_version();
    ACCEPTED_LANGUAGES.into_iter().filter(move |&version| version.major != 2 && version <= newest)
}

/// The extensions that kernels can see. A driver adds those that only change the API.
pub fn extensions() -> impl Iterator<Item = Feature> + Clone {
    EXTENSIONS.iter().map(|&(name, version)| Feature { name, version })
}

/// The optional features of OpenCL C 3.0 that kernels may use.
pub fn language_features() -> impl Iterator<Item = Feature> + Clone {
    LANGUAGE_FEATURES.iter().map(|&name| Feature { name, version: Version::new(3, 0) })
}

/// Whether kernels may use the extension or feature called `name`.
pub fn has(name: &str) -> bool {
    extensions().chain(language_features()).any(|feature| feature.name == name)
}

/// Whether source in `language` has an optional feature. Before 2.0 it has only those that belong to an extension.
pub(crate) fn is_visible(feature: &str, language: Version) -> bool {
    language >= Version::new(2, 0)
        || ["__opencl_c_integer_dot_product", "__opencl_c_kernel_clock"].iter().any(|stem| feature.starts_with(stem))
}
