//! The driver's name, version and extensions. What kernels can see comes from the compiler's list.

use std::ffi::{CStr, c_char, c_void};

use clforge_compiler::abi::DeviceKind;
use clforge_compiler::device_kind;
use clforge_compiler::features::{self, Feature};
use clforge_generated::Version;
use clforge_generated::sys::{self, cl_name_version};

use super::ffi::{DISPATCH, extension_function};

pub const NAME: &str = "clforge";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub const PROFILE: &str = "FULL_PROFILE";

pub fn version() -> Version {
    packed(features::device_version())
}

/// Hosts file the binaries that they keep under this, and a CPU's binaries do not suit a GPU.
pub fn driver_version() -> String {
    match device_kind() {
        DeviceKind::Cpu => RELEASE.into(),
        DeviceKind::Gpu => format!("{RELEASE}+gpu"),
    }
}

pub fn version_text() -> String {
    format!("OpenCL {} {NAME} {RELEASE}", features::device_version())
}

pub fn packed(version: features::Version) -> Version {
    Version::new(version.major, version.minor, version.patch)
}

pub fn has_images() -> bool {
    features::has("__opencl_c_images")
}

pub fn has_sub_groups() -> bool {
    features::has("__opencl_c_subgroups")
}

/// The first revision of an extension that only changes the API.
fn of_api(name: &'static str) -> Feature {
    Feature { name, version: features::Version::new(1, 0) }
}

/// All but those that depend on which tools are installed: a loader asks for these at every start-up.
pub fn of_platform() -> impl Iterator<Item = Feature> {
    let always = [
        sys::CL_KHR_ICD_EXTENSION_NAME,
        sys::CL_KHR_CREATE_COMMAND_QUEUE_EXTENSION_NAME,
        sys::CL_KHR_DEVICE_UUID_EXTENSION_NAME,
        sys::CL_KHR_EXTENDED_VERSIONING_EXTENSION_NAME,
        sys::CL_KHR_SUGGESTED_LOCAL_WORK_SIZE_EXTENSION_NAME,
    ];
    let images = has_images().then_some(sys::CL_KHR_IMAGE2D_FROM_BUFFER_EXTENSION_NAME);
    let api_only = always.into_iter().chain(images).filter(|name| !features::has(name));
    let revised = [
        (
            sys::CL_EXT_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME,
            features::Version { patch: 2, ..features::Version::new(1, 0) },
        ),
        (sys::CL_INTEL_UNIFIED_SHARED_MEMORY_EXTENSION_NAME, features::Version::new(1, 2)),
    ];
    api_only.map(of_api).chain(revised.map(|(name, version)| Feature { name, version })).chain(features::extensions())
}

pub fn of_device() -> impl Iterator<Item = Feature> {
    let names = [sys::CL_KHR_IL_PROGRAM_EXTENSION_NAME, sys::CL_KHR_SPIRV_QUERIES_EXTENSION_NAME];
    let with_spirv = intermediate_languages().next().map(|_| names.map(of_api));
    of_platform().chain(with_spirv.into_iter().flatten()).chain(features::spirv::device_extensions())
}

pub fn intermediate_languages() -> impl Iterator<Item = Feature> {
    features::spirv::versions().into_iter().map(|version| Feature { name: "SPIR-V", version })
}

pub fn names(features: impl Iterator<Item = Feature>) -> String {
    features.map(|feature| feature.name).collect::<Vec<_>>().join(" ")
}

pub fn with_versions(features: impl Iterator<Item = Feature>) -> Vec<cl_name_version> {
    let entry = |feature: Feature| {
        let name = std::array::from_fn(|index| feature.name.as_bytes().get(index).map_or(0, |&byte| byte as c_char));
        cl_name_version { version: packed(feature.version).0, name }
    };
    features.map(entry).collect()
}

/// The address of an extension's function. Some are core functions under another name.
pub fn function(name: &CStr) -> Option<*mut c_void> {
    macro_rules! aliases {
        ($($alias:ident: $type:ident = $core:ident $(if $condition:expr)?;)*) => {
            match name.to_str().ok()? {
                $(stringify!($alias) $(if $condition)? => DISPATCH.$core.map(|core: sys::$type| core as *mut c_void),)*
                name => extension_function(name),
            }
        };
    }
    aliases! {
        clIcdGetPlatformIDsKHR: clIcdGetPlatformIDsKHR_t = clGetPlatformIDs;
        // Some loaders look this one up here, and not among the library's symbols.
        clGetPlatformInfo: clGetPlatformInfo_t = clGetPlatformInfo;
        clCreateCommandQueueWithPropertiesKHR: clCreateCommandQueueWithPropertiesKHR_t = clCreateCommandQueueWithProperties;
        clCreateProgramWithILKHR: clCreateProgramWithILKHR_t = clCreateProgramWithIL;
        clGetKernelSubGroupInfoKHR: clGetKernelSubGroupInfoKHR_t = clGetKernelSubGroupInfo if has_sub_groups();
        clGetKernelSuggestedLocalWorkSizeKHR: clGetKernelSuggestedLocalWorkSizeKHR_t = clGetKernelSuggestedLocalWorkSize;
    }
}
