//! Every query of a platform or device at once, decoded from the run-time table.
//!
//! Few programs want this, so its functions are `#[inline]`: only a program that calls them compiles them.

use std::fmt;

use super::asking::{Asking, text, text_at};
use super::{Answers, Sealed};
use crate::query::{Count, Element, Family, QueryInfo, Type};
use crate::{Device, DeviceInfo, Error, ErrorCode, Platform, PlatformInfo, Result, Version};

/// A query with its result.
#[derive(Debug)]
pub struct Answer {
    /// The query's name, type and origin.
    pub query: &'static QueryInfo,
    /// The result, or why the driver's reply is no value of the query's type.
    pub value: Result<Value>,
}

/// A result whose type is known only at run time.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A `cl_bool`.
    Bool(bool),
    /// An integer of any width.
    Integer(i128),
    /// A string.
    Text(String),
    /// Binary data, such as a UUID.
    Bytes(Vec<u8>),
    /// A `cl_version`.
    Version(Version),
    /// The name of an enum's value. One without a name shows as its number.
    Name(String),
    /// The names of flags. Bits without a name show as one number.
    Flags(Vec<String>),
    /// A handle or pointer.
    Address(usize),
    /// An array.
    List(Vec<Value>),
    /// A struct's fields.
    Struct(Vec<(&'static str, Value)>),
}

impl Platform {
    /// Every query that the platform knows, in the table's order.
    #[inline]
    pub fn answers(&self) -> Vec<Answer> {
        answers::<PlatformInfo>(self, &self.extensions().unwrap_or_default())
    }
}

impl Device {
    /// Every query that the device knows, in the table's order.
    #[inline]
    pub fn answers(&self) -> Vec<Answer> {
        answers::<DeviceInfo>(self, &self.extensions().unwrap_or_default())
    }
}

fn answers<F: Family>(object: &impl Answers<F>, extensions: &str) -> Vec<Answer> {
    // SAFETY: no query of a platform or device reads the memory that it is given.
    let function = |name, size, value, size_out| unsafe { object.answer(name, size, value, size_out, Sealed) };
    let answer = |query: &'static QueryInfo| {
        let asking = Asking { function, call: F::FUNCTION, name: query.name, value: query.value };
        // SAFETY: any result is a list of bytes.
        let value = match unsafe { asking.many::<u8>() } {
            Err(error) if error.code() == Some(ErrorCode::INVALID_VALUE) => return None,
            Err(error) => Err(error),
            // SAFETY: the driver wrote the bytes for this query.
            Ok(bytes) => unsafe { Value::read(&query.output, &bytes) }.ok_or_else(|| {
                let (size, name, c_name) = (bytes.len(), query.name, query.output.c_name);
                Error::new(
                    F::FUNCTION,
                    None,
                    format_args!("the driver gave {size} bytes for {name}, which is a {c_name}"),
                )
            }),
        };
        // What a driver says to the query of an extension that it does not list need make no sense.
        let is_offered = query.extension.is_none_or(|name| extensions.split_whitespace().any(|listed| listed == name));
        (value.is_ok() || is_offered).then_some(Answer { query, value })
    };
    F::QUERIES.iter().filter_map(answer).collect()
}

impl Value {
    /// # Safety
    /// Where `ty` has C strings, `bytes` holds pointers to them.
    #[inline]
    unsafe fn read(ty: &Type, bytes: &[u8]) -> Option<Self> {
        // Some drivers give 32 bits for flags that have 64.
        let is_narrow = ty.count == Count::One
            && matches!(ty.element, Element::Named { .. } | Element::Unsigned)
            && bytes.len() == 4;
        if !is_narrow && bytes.len() != size(ty).unwrap_or(bytes.len().next_multiple_of(ty.element_size)) {
            return None;
        }
        // SAFETY: the caller's promise.
        let one = |bytes| unsafe { Self::read_one(ty.element, bytes) };
        match (ty.element, ty.count) {
            (Element::Char, _) => Some(Self::Text(text(bytes.to_vec()))),
            (_, Count::One) => one(bytes),
            (Element::Byte | Element::Unsigned, _) if ty.element_size == 1 => Some(Self::Bytes(bytes.to_vec())),
            _ => bytes.chunks(ty.element_size).map(one).collect::<Option<_>>().map(Self::List),
        }
    }

    /// # Safety
    /// As for [`read`](Self::read).
    #[inline]
    unsafe fn read_one(element: Element, bytes: &[u8]) -> Option<Self> {
        Some(match element {
            Element::Bool => Self::Bool(integer(bytes, false)? != 0),
            Element::Char | Element::Byte | Element::Unsigned => Self::Integer(integer(bytes, false)?),
            Element::Signed => Self::Integer(integer(bytes, true)?),
            Element::Float => Self::Bytes(bytes.to_vec()),
            Element::Version => Self::Version(Version(integer(bytes, false)? as u32)),
            Element::Handle | Element::Pointer => Self::Address(integer(bytes, false)? as usize),
            Element::CString => {
                // SAFETY: the caller's promise.
                Self::Text(unsafe { text_at(std::ptr::with_exposed_provenance(integer(bytes, false)? as usize)) })
            }
            Element::Named { names, signed } => match integer(bytes, signed)? {
                0 if names.is_flags => Self::Flags(Vec::new()),
                bits if names.is_flags => {
                    Self::Flags(names.display(bits).to_string().split(" | ").map(String::from).collect())
                }
                value => Self::Name(names.display(value).to_string()),
            },
            Element::Struct(fields) => {
                let mut values = Vec::new();
                for field in fields {
                    let bytes = bytes.get(field.offset..field.offset + size(&field.ty)?)?;
                    // SAFETY: the caller's promise.
                    values.push((field.name, unsafe { Self::read(&field.ty, bytes) }?));
                }
                Self::Struct(values)
            }
        })
    }
}

fn size(ty: &Type) -> Option<usize> {
    match ty.count {
        Count::One => Some(ty.element_size),
        Count::Exactly(count) => Some(count * ty.element_size),
        Count::Any => None,
    }
}

fn integer(bytes: &[u8], signed: bool) -> Option<i128> {
    let value: i128 = match bytes.len() {
        1 => bytes[0].into(),
        2 => u16::from_ne_bytes(bytes.try_into().ok()?).into(),
        4 => u32::from_ne_bytes(bytes.try_into().ok()?).into(),
        _ => u64::from_ne_bytes(bytes.try_into().ok()?).into(),
    };
    let spare_bits = 128 - 8 * bytes.len();
    Some(if signed { value << spare_bits >> spare_bits } else { value })
}

impl fmt::Display for Value {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(formatter, "{value}"),
            Self::Integer(value) => write!(formatter, "{value}"),
            Self::Text(text) | Self::Name(text) => formatter.write_str(text),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(formatter, "{byte:02x}")),
            Self::Version(version) => write!(formatter, "{version}"),
            Self::Flags(names) if names.is_empty() => formatter.write_str("0"),
            Self::Flags(names) => formatter.write_str(&names.join(" | ")),
            Self::Address(address) => write!(formatter, "{address:#x}"),
            Self::List(items) => {
                write!(formatter, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
                write!(formatter, "{{{}}}", fields.join(", "))
            }
        }
    }
}
