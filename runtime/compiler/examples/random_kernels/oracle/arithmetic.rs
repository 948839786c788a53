//! One lane of each operator and built-in. `None` is a result that OpenCL leaves undefined, or a NaN.

use crate::syntax::{Number, Scalar};

pub fn integer(scalar: Scalar, bits: u64) -> i128 {
    let spare = 64 - scalar.bits();
    if scalar.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
}

pub fn wrap(scalar: Scalar, value: i128) -> u64 {
    value as u64 & u64::MAX >> (64 - scalar.bits())
}

fn saturate(scalar: Scalar, value: i128) -> i128 {
    let low = if scalar.is_signed() { -1 << (scalar.bits() - 1) } else { 0 };
    value.clamp(low, low + (1 << scalar.bits()) - 1)
}

pub fn float(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Rounding a sum, product, quotient or root of floats to a double first does not change the float that it gives.
fn rounded(scalar: Scalar, value: f64) -> Option<u64> {
    (!value.is_nan()).then(|| if scalar == Scalar::Float { (value as f32).to_bits().into() } else { value.to_bits() })
}

pub fn operator(name: &str, ty: Number, x: u64, y: u64) -> Option<u64> {
    let scalar = ty.scalar;
    if scalar.is_float() {
        let (x, y) = (float(scalar, x), float(scalar, y));
        let value = match name {
            "+" => x + y,
            "-" => x - y,
            "*" => x * y,
            _ => x / y,
        };
        return rounded(scalar, value);
    }
    let promoted = if ty.lanes == 1 && scalar.bytes() < 4 { Scalar::Int } else { scalar };
    let (x, y) = (integer(scalar, x), integer(scalar, y));
    let count = y as u32 % promoted.bits();
    let defined = |value: i128| (!promoted.is_signed() || saturate(promoted, value) == value).then_some(value);
    let value = match name {
        "+" => defined(x + y)?,
        "-" => defined(x - y)?,
        "*" => defined(x.wrapping_mul(y))?,
        "/" => defined(x.checked_div(y)?)?,
        "%" => x - defined(x.checked_div(y)?)? * y,
        "&" => x & y,
        "|" => x | y,
        "^" => x ^ y,
        "<<" => x << count,
        ">>" => x >> count,
        _ => panic!("unknown operator {name}"),
    };
    Some(wrap(scalar, value))
}

pub fn compare(name: &str, scalar: Scalar, x: u64, y: u64) -> bool {
    let order = if scalar.is_float() {
        float(scalar, x).partial_cmp(&float(scalar, y))
    } else {
        Some(integer(scalar, x).cmp(&integer(scalar, y)))
    };
    order.map_or(name == "!=", |order| match name {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    })
}

/// Arguments that the function does not take are ignored.
pub fn builtin(name: &str, scalar: Scalar, args: [u64; 3]) -> Option<u64> {
    if scalar.is_float() {
        let [x, y, z] = args.map(|bits| float(scalar, bits));
        let value = match name {
            "fmin" | "fmax" if x == y && args[0] != args[1] => return None,
            "fmin" => x.min(y),
            "fmax" => x.max(y),
            "fabs" => x.abs(),
            "floor" => x.floor(),
            "fma" if scalar == Scalar::Float => (x as f32).mul_add(y as f32, z as f32).into(),
            "fma" => x.mul_add(y, z),
            _ => panic!("unknown function {name}"),
        };
        return rounded(scalar, value);
    }
    let ([x, y, z], bits) = (args.map(|bits| integer(scalar, bits)), scalar.bits());
    let value = match name {
        "min" => x.min(y),
        "max" => x.max(y),
        "clamp" => (y <= z).then(|| x.clamp(y, z))?,
        "add_sat" => saturate(scalar, x + y),
        "sub_sat" => saturate(scalar, x - y),
        "hadd" => (x + y) >> 1,
        "mul_hi" => x.wrapping_mul(y) >> bits,
        "rotate" => {
            let raised = u128::from(args[0]) << (y as u32 % bits);
            (raised | raised >> bits) as i128
        }
        "popcount" => args[0].count_ones().into(),
        "clz" => (args[0].leading_zeros() - (64 - bits)).into(),
        _ => panic!("unknown function {name}"),
    };
    Some(wrap(scalar, value))
}

pub fn convert(from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    match (from.is_float(), to) {
        (true, Scalar::Float | Scalar::Double) => rounded(to, float(from, bits)),
        (true, _) => Some(wrap(to, saturate(to, float(from, bits) as i128))),
        (false, Scalar::Float) => rounded(to, (integer(from, bits) as f32).into()),
        (false, Scalar::Double) => rounded(to, integer(from, bits) as f64),
        (false, _) => Some(wrap(to, integer(from, bits))),
    }
}
