//! What the generated items have in common.

/// A newtype that shows and parses by the names in its `NAMES`.
macro_rules! enumeration {
    ($(#[$attribute:meta])* pub struct $name:ident(pub $raw:ty $(,)?);) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub $raw);

        impl $name {
            /// The C name of exactly this value.
            #[inline]
            pub const fn name(self) -> Option<&'static str> {
                Self::NAMES.name(self.0 as i128)
            }
        }

        impl core::fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                Self::NAMES.write(self.0 as i128, f)
            }
        }

        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }

        impl core::str::FromStr for $name {
            type Err = crate::UnknownName;

            #[inline]
            fn from_str(text: &str) -> Result<Self, crate::UnknownName> {
                match Self::NAMES.parse(text) {
                    Ok(value) if value as $raw as i128 == value => Ok(Self(value as $raw)),
                    _ => Err(crate::UnknownName { c_type: Self::NAMES.c_type }),
                }
            }
        }
    };
}

/// An [`enumeration`] whose values combine.
macro_rules! flags {
    ($(#[$attribute:meta])* pub struct $name:ident(pub $raw:ty $(,)?);) => {
        enumeration! { $(#[$attribute])* #[derive(Default)] pub struct $name(pub $raw); }

        impl $name {
            /// No flags.
            #[inline]
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Whether no flag is set.
            #[inline]
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether every flag of `other` is set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any flag of `other` is set.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The flags of both: `|` for constants.
            #[inline]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        flags!(@operator $name, BitOr, bitor, BitOrAssign, bitor_assign, |);
        flags!(@operator $name, BitAnd, bitand, BitAndAssign, bitand_assign, &);

        impl core::ops::Not for $name {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self(!self.0)
            }
        }
    };
    (@operator $name:ident, $trait:ident, $method:ident, $assign_trait:ident, $assign_method:ident, $operator:tt) => {
        impl core::ops::$trait for $name {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(self.0 $operator other.0)
            }
        }

        impl core::ops::$assign_trait for $name {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    };
}

/// Declares functions of the system's OpenCL library.
#[cfg(feature = "link")]
macro_rules! linked {
    (unsafe extern "C" { $($declarations:tt)* }) => {
        #[cfg(not(all(windows, target_arch = "x86")))]
        #[cfg_attr(target_vendor = "apple", link(name = "OpenCL", kind = "framework"))]
        #[cfg_attr(not(target_vendor = "apple"), link(name = "OpenCL"))]
        unsafe extern "C" { $($declarations)* }

        #[cfg(all(windows, target_arch = "x86"))]
        #[link(name = "OpenCL")]
        unsafe extern "stdcall" { $($declarations)* }
    };
}
