//! Programs that find `cl_ext_float_atomics` among the device's extensions, and use it without `-cl-std`.
//!
//! Its functions take types such as `atomic_float`, which the default language, OpenCL C 1.2, does not have.

use clforge_ir::Error;

use crate::features::Version;
use crate::options::FrontEnd;

/// Opens the log of a build that took that way.
pub const NOTE: &str = "note: built as OpenCL C 3.0, since 1.2 has no atomic floats; -cl-std=CL3.0 asks for that\n";

/// The options for another attempt, if the first failed for want of those types.
pub fn with_newer_language(error: &Error, options: &FrontEnd) -> Option<FrontEnd> {
    let is_wanted = ["'atomic_float'", "'atomic_double'"].iter().any(|name| error.log.contains(name));
    (is_wanted && !options.names_language).then(|| {
        let mut options = FrontEnd { language: Version::new(3, 0), ..options.clone() };
        // The host still counts on 1.2's rule for its launches.
        options.flags.push("-cl-uniform-work-group-size".into());
        options
    })
}
