/// A `cl_version`: major, minor and patch numbers in one word, ordered as versions are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Version(pub u32);

impl Version {
    /// Packs the numbers, as `CL_MAKE_VERSION` does.
    #[inline]
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self(major << (MINOR_BITS + PATCH_BITS) | low_bits(minor, MINOR_BITS) << PATCH_BITS | low_bits(patch, PATCH_BITS))
    }

    /// The major number.
    #[inline]
    pub const fn major(self) -> u32 {
        self.0 >> (MINOR_BITS + PATCH_BITS)
    }

    /// The minor number.
    #[inline]
    pub const fn minor(self) -> u32 {
        low_bits(self.0 >> PATCH_BITS, MINOR_BITS)
    }

    /// The patch number.
    #[inline]
    pub const fn patch(self) -> u32 {
        low_bits(self.0, PATCH_BITS)
    }
}

const fn low_bits(value: u32, count: u32) -> u32 {
    value & ((1 << count) - 1)
}

impl core::fmt::Display for Version {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())
    }
}

impl core::fmt::Debug for Version {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        core::fmt::Display::fmt(self, f)
    }
}

/// The function-like macros of `cl_version`.
pub(crate) mod raw {
    use super::Version;

    /// `CL_MAKE_VERSION`.
    #[inline]
    pub const fn make_version(major: u32, minor: u32, patch: u32) -> u32 {
        Version::new(major, minor, patch).0
    }

    /// `CL_VERSION_MAJOR`.
    #[inline]
    pub const fn version_major(version: u32) -> u32 {
        Version(version).major()
    }

    /// `CL_VERSION_MINOR`.
    #[inline]
    pub const fn version_minor(version: u32) -> u32 {
        Version(version).minor()
    }

    /// `CL_VERSION_PATCH`.
    #[inline]
    pub const fn version_patch(version: u32) -> u32 {
        Version(version).patch()
    }
}
