//! The one list of what kernels may use. clang's flags and the device's answers both come from it.

use std::fmt;

use clforge_toolchain::Translator;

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

/// The version of OpenCL that the device implements.
pub const DEVICE_VERSION: Version = Version::new(3, 0);

/// The versions of OpenCL C that are complete. `-cl-std=CL2.0` works too, but lacks pipes and device-side enqueue.
pub const LANGUAGE_VERSIONS: &[Version] =
    &[Version::new(1, 0), Version::new(1, 1), Version::new(1, 2), Version::new(3, 0)];

const EXTENSIONS: &[(&str, Version)] =
    &[("cl_khr_byte_addressable_store", Version::new(1, 0)), ("cl_khr_fp64", Version::new(1, 0))];

const LANGUAGE_FEATURES: &[&str] = &["__opencl_c_fp64", "__opencl_c_int64"];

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

/// The versions of SPIR-V that the installed translator reads: none, if there is no translator.
pub fn spirv_versions() -> Vec<Version> {
    let Ok(translator) = Translator::installed() else { return Vec::new() };
    // Older translators accept a 1.4 header, then abort on instructions that 1.4 added.
    let newest = if translator.release >= 19 { 4 } else { 3 };
    (0..=newest).map(|minor| Version::new(1, minor)).collect()
}
