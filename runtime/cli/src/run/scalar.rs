//! The scalar types, for code that learns only at run time which one it has.

use std::fmt::Debug;
use std::str::FromStr;

use anyhow::{Context, Result};
use bytemuck::Pod;
use clforge::{Element, Type, f16};

#[derive(Clone, Copy)]
pub struct Scalar {
    pub ty: &'static Type,
    /// NumPy's name.
    pub dtype_name: &'static str,
    /// NumPy's letter: `u`, `i` or `f`.
    pub kind: char,
    pub parse: fn(&str) -> Result<Vec<u8>>,
    pub show: fn(&[u8]) -> String,
    pub value: fn(&[u8]) -> f64,
    /// Writes the nearest value, or for an integer the low bits.
    pub set: fn(&mut [u8], f64),
    /// The values that `random:` draws from lie below this.
    pub random_limit: f64,
}

macro_rules! widen {
    (f16, $value:expr) => {
        $value.to_f64()
    };
    ($type:ident, $value:expr) => {
        $value as f64
    };
}

macro_rules! scalars {
    ($($type:ident, $name:literal, $limit:literal, |$value:ident| $convert:expr;)*) => {
        const SCALARS: &[Scalar] = &[$(Scalar {
            ty: <$type>::TYPE,
            dtype_name: $name,
            kind: $name.as_bytes()[0] as char,
            parse: parse::<$type>,
            show: |bytes| format!("{:?}", bytemuck::pod_read_unaligned::<$type>(bytes)),
            value: |bytes| widen!($type, bytemuck::pod_read_unaligned::<$type>(bytes)),
            set: |bytes, $value| bytes.copy_from_slice(&<$type>::to_ne_bytes($convert)),
            random_limit: $limit,
        }),*];
    };
}

scalars! {
    u8, "uint8", 100.0, |value| value as u64 as u8;
    i8, "int8", 100.0, |value| value as u64 as i8;
    u16, "uint16", 100.0, |value| value as u64 as u16;
    i16, "int16", 100.0, |value| value as u64 as i16;
    u32, "uint32", 100.0, |value| value as u64 as u32;
    i32, "int32", 100.0, |value| value as u64 as i32;
    u64, "uint64", 100.0, |value| value as u64;
    i64, "int64", 100.0, |value| value as i64;
    f16, "float16", 1.0, |value| f16::from_f64(value);
    f32, "float32", 1.0, |value| value as f32;
    f64, "float64", 1.0, |value| value;
}

impl Scalar {
    pub const BYTE: Self = SCALARS[0];

    /// The scalar that OpenCL C calls `name`.
    pub fn named(name: &str) -> Self {
        Self::find(|scalar| scalar.ty.name == name).expect("every scalar of OpenCL C is listed")
    }

    pub fn size(self) -> usize {
        self.ty.size
    }

    pub fn find(is_it: impl Fn(&Self) -> bool) -> Option<Self> {
        SCALARS.iter().copied().find(is_it)
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

fn parse<T: Element + Pod + FromStr + Debug>(text: &str) -> Result<Vec<u8>> {
    // A float that is too large parses as infinity.
    let is_true = |value: &T| !format!("{value:?}").contains("inf") || text.to_lowercase().contains("inf");
    let value = text
        .trim()
        .parse()
        .ok()
        .filter(is_true)
        .with_context(|| format!("`{}` is no value of type {}", text.trim(), T::TYPE.name))?;
    Ok(bytemuck::bytes_of::<T>(&value).to_vec())
}
