//! Floating-point constants, in the spelling of every LLVM release.
//!
//! | Up to 22 | From 23 |
//! |---|---|
//! | `1.500000e+00`, only if exact | `1.000000e-01`, if it rounds to the value |
//! | `0x3FD5555560000000`: the bits of the equal `double`. `0xH3C00`: a `half`'s own | `f0x3EAAAAAB`: its own bits |
//! | | `+inf`, `-qnan`, `+nan(0x3FFFFF)`, `+snan(0x1)` |

use clforge_ir::Type;

use crate::llvm_text::Cursor;

/// The bits of a float that lie below its exponent.
pub fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::F16 => half::f16::MANTISSA_DIGITS - 1,
        Type::F32 => f32::MANTISSA_DIGITS - 1,
        _ => f64::MANTISSA_DIGITS - 1,
    }
}

/// The bits of the constant that starts with `word`. A NaN's payload is taken from `rest`.
pub fn parse(word: &str, rest: &mut Cursor<'_>, ty: Type) -> Option<u64> {
    let hexadecimal = |digits| u64::from_str_radix(digits, 16).ok();
    if let Some(digits) = word.strip_prefix("f0x").or_else(|| word.strip_prefix("0xH")) {
        return hexadecimal(digits).filter(|&bits| bits <= ty.all_ones());
    }
    if let Some(digits) = word.strip_prefix("0x") {
        return hexadecimal(digits).map(|bits| narrow(f64::from_bits(bits), ty));
    }
    let (sign, quiet) = (1 << (ty.bits() - 1), 1 << (fraction_bits(ty) - 1));
    let mut payload = || {
        let digits = rest.eat("(0x").then(|| rest.word())?;
        hexadecimal(digits).filter(|&payload| payload < quiet && rest.eat(")"))
    };
    let fraction = match word.get(1..)? {
        "inf" => 0,
        "qnan" => quiet,
        "nan" => quiet | payload()?,
        "snan" => payload()?,
        // By way of a `double`, it could be rounded twice.
        _ if ty == Type::F32 => return word.parse::<f32>().ok().map(|value| value.to_bits().into()),
        _ => return word.parse().ok().map(|value| narrow(value, ty)),
    };
    let infinity = sign - 2 * quiet;
    Some(if word.starts_with('-') { sign } else { 0 } | infinity | fraction)
}

/// A NaN has its payload in the highest bits.
fn narrow(double: f64, ty: Type) -> u64 {
    let bits = double.to_bits();
    match ty {
        Type::F16 => half::f16::from_f64(double).to_bits().into(),
        Type::F32 if double.is_nan() => (bits >> 63 << 31) | 0x7f80_0000 | (bits >> 29 & 0x7f_ffff),
        // The CPU's conversion would give zero in a host that flushes subnormals.
        Type::F32 if double.abs() < f32::MIN_POSITIVE.into() => {
            (bits >> 63 << 31) | (double.abs() * 2f64.powi(149)) as u64
        }
        Type::F32 => (double as f32).to_bits().into(),
        _ => bits,
    }
}
