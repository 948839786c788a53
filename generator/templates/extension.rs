//! The name of each extension, what it depends on, and what it became.

/// What the headers and the registry say of an extension.
#[derive(Debug)]
#[non_exhaustive]
pub struct Extension {
    /// As a driver lists it.
    pub name: &'static str,
    /// The major, minor and patch number of the revision that the headers describe.
    pub revision: Option<(u32, u32, u32)>,
    /// Whether it may still change.
    pub is_beta: bool,
    /// It needs all the names of any one of these lists. A name is an extension's, or such as `CL_VERSION_1_2`.
    pub depends: &'static [&'static [&'static str]],
    /// The version of OpenCL that took it in, such as `CL_VERSION_2_1`.
    pub promoted_to: Option<&'static str>,
    /// The extension or version that made it obsolete.
    pub obsoleted_by: Option<&'static str>,
}

/// The extension called `name`.
pub fn find(name: &str) -> Option<&'static Extension> {
    ALL.iter().find(|extension| extension.name == name)
}
