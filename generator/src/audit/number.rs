//! Integers with a width, and the spellings of a number.

use super::language::{Arithmetic, Literals, Syntax};
use regex::Regex;
use std::sync::LazyLock;

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Width {
    pub bits: u32,
    pub is_unsigned: bool,
}

impl Width {
    const INT: Self = Self { bits: 32, is_unsigned: false };

    /// The type that a name such as `u32`, `UInt64`, `cl_int` or `long` stands for, if its width is certain.
    pub fn named(name: &str, arithmetic: &Arithmetic) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let name = name.strip_suffix("_t").unwrap_or(&name);
        let of_c = ["cl_", "c_", "c"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let plain = of_c.unwrap_or(name);
        let has_c_types = of_c.is_some() || matches!(arithmetic.literals, Literals::Int | Literals::IntWithMaskedShift);
        let bits = match plain.trim_start_matches('u') {
            "8" | "i8" | "int8" => 8,
            "16" | "i16" | "int16" => 16,
            "32" | "i32" | "int32" => 32,
            "64" | "i64" | "int64" | "size" | "isize" | "intptr" | "longlong" => 64,
            "int" | "integer" | "nsigned" if has_c_types => 32,
            "long" if has_c_types => 64,
            _ => return None,
        };
        Some(Self { bits, is_unsigned: plain.starts_with('u') || plain == "size" })
    }

    pub fn min(self) -> i128 {
        if self.is_unsigned { 0 } else { -(1 << (self.bits - 1)) }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }
}

/// The value of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// An integer, with its type if that has a fixed width.
    Integer(i128, Option<Width>),
    Float(f64),
    Text(String),
}

impl Number {
    /// `value` converted to a type: the bits that do not fit are dropped.
    pub fn wrapped(value: i128, width: Option<Width>) -> Self {
        let wrap = |width: Width| value.wrapping_sub(width.min()).rem_euclid(1 << width.bits) + width.min();
        Self::Integer(width.map_or(value, wrap), width)
    }

    /// Reads a literal such as `0x10B0u`, `$10B0`, `16#10B0#`, `Z'10B0'`, `4_272'i32` or `0x1p-23f`.
    pub fn parse(text: &str, syntax: Syntax, arithmetic: &Arithmetic) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (radix, body) = radix(&text)?;
        let end = body.find(|c: char| !c.is_digit(radix) && !"_'\"#".contains(c)).unwrap_or(body.len());
        let digits: String = body[..end].chars().filter(char::is_ascii_alphanumeric).collect();
        let suffix = body[end..].trim_start_matches('_');
        if suffix.starts_with(['.', 'e', 'f', 'd', 'p']) {
            return float(&text.replace(['_', '\''], "")).map(Self::Float);
        }
        let is_octal = radix == 10 && arithmetic.leading_zero_is_octal && digits.starts_with('0');
        let value = i128::from_str_radix(&digits, if is_octal { 8 } else { radix }).ok()?;
        let fits = |width: &Width| value <= width.max();
        let width = match (suffix, arithmetic.literals) {
            ("" | "h", Literals::Wide) => None,
            ("", Literals::SizedByDigits) => {
                let bits = u32::try_from(digits.len()).ok()?.checked_mul(radix.ilog2())?.checked_next_power_of_two()?;
                (radix != 10 && bits <= 64).then_some(Width { bits: bits.max(8), is_unsigned: true })
            }
            ("", _) if matches!(syntax, Syntax::Java | Syntax::Basic) && radix != 10 && value >> 32 == 0 => {
                Some(Width::INT)
            }
            ("" | "h", _) => Some(Width::INT).filter(fits),
            ("u" | "ui", Literals::Int | Literals::IntWithMaskedShift) => {
                Some(Width { is_unsigned: true, ..Width::INT }).filter(fits)
            }
            ("ul" | "lu" | "ull" | "llu", _) => Some(Width { bits: 64, is_unsigned: true }),
            ("u" | "ui" | "l" | "ll" | "n" | "un" | "i" | "&" | "%", _) => None,
            _ => Some(Width::named(suffix, arithmetic)?),
        };
        Some(Self::wrapped(value, width))
    }
}

/// The radix of a literal, and the literal without what says so.
fn radix(text: &str) -> Option<(u32, &str)> {
    const PREFIXES: [(u32, &str); 3] =
        [(16, "0x $ &h #x z' z\" 16r"), (8, "0o &o #o o' o\" 8r"), (2, "0b % &b #b b' b\" 2r")];
    let is_hex_with_suffix = text.strip_suffix('h').is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()));
    let prefixed = PREFIXES.iter().find_map(|&(radix, prefixes)| {
        prefixes.split(' ').find_map(|prefix| text.strip_prefix(prefix)).map(|body| (radix, body))
    });
    match (prefixed, text.split_once('#')) {
        _ if is_hex_with_suffix => Some((16, text)),
        (Some(prefixed), _) => Some(prefixed),
        (None, Some((radix, body))) => Some((radix.parse().ok().filter(|radix| (2..=16).contains(radix))?, body)),
        (None, None) => Some((10, text)),
    }
}

fn float(text: &str) -> Option<f64> {
    static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?x) ^(?: 0x (?<whole>[0-9a-f]+) \.? (?<fraction>[0-9a-f]*) p (?<power>[-+]?\d+)
                      | (?<decimal>\d+(?:\.\d*)?) (?:[edf](?<exponent>[-+]\d+|\d\d?\d?))?? )
                    (?:f32|f64|[fdl]|cfloat|cdouble)?$",
        )
        .expect("a valid pattern")
    });
    let parts = FLOAT.captures(text)?;
    if let Some(decimal) = parts.name("decimal") {
        return format!("{}e{}", decimal.as_str(), parts.name("exponent").map_or("0", |part| part.as_str()))
            .parse()
            .ok();
    }
    let digits = u128::from_str_radix(&format!("{}{}", &parts["whole"], &parts["fraction"]), 16).ok()?;
    let scale = 16f64.powi(i32::try_from(parts["fraction"].len()).ok()?);
    Some(digits as f64 / scale * 2f64.powi(parts["power"].parse().ok()?))
}
