//! The scalar types, for code that learns only at run time which one it has.

use std::fmt::Debug;
use std::str::FromStr;

use anyhow::{Context, Result};
use bytemuck::Pod;
use clforge::{Element, Type, f16};
use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};

#[derive(Clone, Copy)]
pub struct Scalar {
    pub ty: &'static Type,
    /// NumPy's name.
    pub dtype_name: &'static str,
    pub dtype: fn() -> DType,
    pub parse: fn(&str) -> Result<Vec<u8>>,
    pub show: fn(&[u8]) -> String,
    /// Appends the nearest value, or for an integer the low bits.
    pub push: fn(&mut Vec<u8>, f64),
    /// The values that `random:` draws from lie below this.
    pub random_limit: f64,
    pub encode: fn(&[u8], &[u64]) -> std::io::Result<Vec<u8>>,
}

macro_rules! scalars {
    ($($type:ty, $name:literal, $limit:literal, |$value:ident| $convert:expr;)*) => {
        const SCALARS: &[Scalar] = &[$(Scalar {
            ty: <$type>::TYPE,
            dtype_name: $name,
            dtype: <$type>::default_dtype,
            parse: parse::<$type>,
            show: |bytes| format!("{:?}", bytemuck::pod_read_unaligned::<$type>(bytes)),
            push: |bytes, $value| bytes.extend(<$type>::to_ne_bytes($convert)),
            random_limit: $limit,
            encode: encode::<$type>,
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

    pub fn find(is_it: impl Fn(&Self) -> bool) -> Option<Self> {
        SCALARS.iter().copied().find(is_it)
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

fn encode<T: Pod + AutoSerialize>(bytes: &[u8], shape: &[u64]) -> std::io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
    writer.extend(bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned))?;
    writer.finish()?;
    Ok(file)
}
