//! Conversions between values and their names.

use core::fmt;

/// The names of one enum, one set of flags, or the error codes.
///
/// The table is whole whatever features are on, since a driver may return any value.
#[derive(Debug)]
pub struct Names {
    /// The C type of the values.
    pub c_type: &'static str,
    /// Whether values combine with `|`.
    pub is_flags: bool,
    /// Each name and its value. Of several names for one value, the one to prefer comes first.
    pub entries: &'static [(&'static str, i128)],
}

/// The text is no name, or number, of the type that it was parsed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownName {
    /// The C type that was expected.
    pub c_type: &'static str,
}

impl Names {
    /// The name of exactly this value.
    pub const fn name(&self, value: i128) -> Option<&'static str> {
        let mut entries = self.entries;
        while let [(name, known), rest @ ..] = entries {
            if *known == value {
                return Some(name);
            }
            entries = rest;
        }
        None
    }

    /// Shows a value by its name, flags by their names with `|` between, and whatever has no name as a number.
    pub const fn display(&self, value: i128) -> impl fmt::Display {
        Shown(self, value)
    }

    /// Reads what [`Names::display`] writes.
    pub fn parse(&self, text: &str) -> Result<i128, UnknownName> {
        let unknown = UnknownName { c_type: self.c_type };
        if !self.is_flags {
            return self.parse_one(text).ok_or(unknown);
        }
        let mut bits = 0;
        for part in text.split('|') {
            bits |= self.parse_one(part).ok_or(unknown)?;
        }
        Ok(bits)
    }

    fn parse_one(&self, text: &str) -> Option<i128> {
        let text = text.trim();
        for (name, value) in self.entries {
            if *name == text {
                return Some(*value);
            }
        }
        match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
            None => text.parse().ok(),
        }
    }

    pub(crate) fn write(&self, value: i128, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name(value) {
            return f.pad(name);
        } else if value <= 0 {
            return fmt::Display::fmt(&value, f);
        }
        let (mut rest, mut separator) = (value, "");
        for &(name, bit) in self.entries {
            if self.is_flags && bit.count_ones() == 1 && rest & bit != 0 {
                write!(f, "{separator}{name}")?;
                (rest, separator) = (rest & !bit, " | ");
            }
        }
        if rest == 0 { Ok(()) } else { write!(f, "{separator}0x{rest:X}") }
    }
}

struct Shown<'a>(&'a Names, i128);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write(self.1, f)
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not the name or number of a {}", self.c_type)
    }
}

impl core::error::Error for UnknownName {}
