//! What the loaders of every language need to know of each function.

use crate::call::Call;
use crate::model::{Function, Model, Version};

/// The functions that a loader calls itself, and the constants that it passes to them or compares with.
const FUNCTIONS: [&str; 4] =
    ["clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo", "clGetExtensionFunctionAddressForPlatform"];
pub const CONSTANTS: [&str; 7] = [
    "CL_PLATFORM_VERSION",
    "CL_PLATFORM_EXTENSIONS",
    "CL_DEVICE_EXTENSIONS",
    "CL_DEVICE_TYPE_ALL",
    "CL_DEVICE_NOT_FOUND",
    "CL_OUT_OF_HOST_MEMORY",
    "CL_INVALID_OPERATION",
];

/// How to tell whether a platform has one function.
pub struct Entry<'a> {
    pub function: &'a Function,
    pub call: &'a Call,
    /// The oldest version that can have it.
    pub since: Version,
    pub is_core: bool,
    /// If there are any, the platform or a device of it must list one of these extensions.
    ///
    /// An ICD loader has an answer of its own for each function with a slot, whatever the driver has. For the others,
    /// an address comes from the driver itself.
    pub needs_listing: &'a [String],
}

/// Whether the headers have all that it takes to make a table for each platform, as they do from OpenCL 1.2 on.
pub fn is_possible(model: &Model) -> bool {
    FUNCTIONS.iter().all(|name| model.function(name).is_some())
        && CONSTANTS.iter().all(|name| model.constant(name).is_some())
}

pub fn entries(model: &Model) -> impl Iterator<Item = Entry<'_>> {
    model.functions_with_calls().map(|(function, call)| {
        let is_core = function.origin.version.is_some();
        let is_answered_by_loader = !is_core && (call.exported || model.slot(&function.name).is_some());
        Entry {
            function,
            call,
            since: function.origin.requires.unwrap_or(Version::FIRST),
            is_core,
            needs_listing: if is_answered_by_loader { &function.origin.extensions } else { &[] },
        }
    })
}
