//! NumPy's types, as the header of a `.npy` file describes them.

use anyhow::{Context, Result, bail};
use py_literal::Value;

use super::item::Item;
use super::scalar::Scalar;

pub enum Dtype {
    /// `is_foreign` if it has another machine's byte order.
    Scalar {
        scalar: Scalar,
        is_foreign: bool,
    },
    /// Two of the scalar within.
    Complex(Box<Dtype>),
    Bytes(usize),
    Array(Box<Dtype>, usize),
    Record {
        size: usize,
        fields: Vec<Field>,
    },
}

pub struct Field {
    pub name: String,
    pub offset: usize,
    pub dtype: Dtype,
}

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };
const LARGEST_SIZE: usize = 1 << 30;

impl Dtype {
    pub fn parse(descr: &Value) -> Result<Self> {
        let unknown = || format!("it holds {descr}, which OpenCL C has no type for");
        let Value::List(entries) = descr else {
            return descr.as_string().and_then(|text| Self::parse_plain(text)).with_context(unknown);
        };
        let (mut size, mut fields) = (0, Vec::new());
        for entry in entries {
            let Some([name, inner, shape @ ..]) = entry.as_tuple().map(Vec::as_slice) else { bail!(unknown()) };
            // A field with a title, as those of PyOpenCL's vectors have, gives the two as a pair.
            let name =
                name.as_tuple().and_then(|pair| pair.last()).unwrap_or(name).as_string().with_context(unknown)?;
            let mut dtype = Self::parse(inner)?;
            for count in
                shape.iter().flat_map(|shape| shape.as_tuple().map_or(std::slice::from_ref(shape), |it| it)).rev()
            {
                let count = count.as_integer().and_then(|count| usize::try_from(count).ok());
                let count = count.filter(|count| count.saturating_mul(dtype.size().max(1)) <= LARGEST_SIZE);
                dtype = Self::Array(Box::new(dtype), count.with_context(unknown)?);
            }
            let offset = size;
            size += dtype.size();
            fields.extend((!name.is_empty()).then(|| Field { name: name.clone(), offset, dtype }));
        }
        Ok(Self::Record { size, fields })
    }

    /// A text such as `<f4`.
    fn parse_plain(text: &str) -> Option<Self> {
        let mut characters = text.chars();
        let (order, kind, size) = (characters.next()?, characters.next()?, characters.as_str().parse::<usize>().ok()?);
        let scalar = |kind, size| {
            let is_foreign = size > 1 && order != NATIVE && "<>".contains(order);
            Scalar::find(|scalar| (scalar.kind, scalar.size()) == (kind, size))
                .map(|scalar| Self::Scalar { scalar, is_foreign })
        };
        match kind {
            'V' | 'S' if size <= LARGEST_SIZE => Some(Self::Bytes(size)),
            'c' => scalar('f', size / 2).map(|part| Self::Complex(Box::new(part))),
            'b' => scalar('u', size),
            _ => scalar(kind, size),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar { scalar, .. } => scalar.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Array(item, count) => item.size() * count,
            Self::Bytes(size) | Self::Record { size, .. } => *size,
        }
    }

    /// The offset, type and foreignness of each scalar, in order.
    pub fn leaves(&self) -> Vec<(usize, Scalar, bool)> {
        let shifted = |part: &Self, start: usize| {
            part.leaves().into_iter().map(move |(offset, scalar, is_foreign)| (start + offset, scalar, is_foreign))
        };
        match self {
            &Self::Scalar { scalar, is_foreign } => vec![(0, scalar, is_foreign)],
            Self::Complex(part) => (0..2).flat_map(|index| shifted(part, index * part.size())).collect(),
            Self::Array(item, count) => (0..*count).flat_map(|index| shifted(item, index * item.size())).collect(),
            Self::Bytes(size) => (0..*size).map(|offset| (offset, Scalar::BYTE, false)).collect(),
            Self::Record { fields, .. } => {
                fields.iter().flat_map(|field| shifted(&field.dtype, field.offset)).collect()
            }
        }
    }

    /// As a message names it.
    pub fn name(&self) -> String {
        match self {
            Self::Scalar { scalar, .. } => scalar.dtype_name.to_owned(),
            Self::Complex(_) => format!("complex{}", 8 * self.size()),
            Self::Bytes(size) => format!("{size} bytes"),
            Self::Array(item, count) => format!("{count} of {}", item.name()),
            Self::Record { fields, .. } => {
                format!("records of {}", fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// The description that holds an item, and the axes that it adds to an array's shape.
pub fn describe(item: &Item) -> (Value, Vec<usize>) {
    let plain = |scalar: Scalar| {
        Value::String(format!("{}{}{}", if scalar.size() == 1 { '|' } else { NATIVE }, scalar.kind, scalar.size()))
    };
    match item {
        &Item::Number { scalar, lanes } => (plain(scalar), Vec::from_iter(Some(lanes).filter(|&lanes| lanes > 1))),
        &Item::Bytes(size) => (plain(Scalar::BYTE), vec![size]),
        Item::Void => (plain(Scalar::BYTE), Vec::new()),
        Item::Array(item, count) => {
            let (descr, axes) = describe(item);
            (descr, [&[*count], &axes[..]].concat())
        }
        Item::Struct { size, fields } => {
            let (mut entries, mut end) = (Vec::new(), 0);
            let text = |text: &str| Value::String(text.to_owned());
            let gap = |bytes: usize| (bytes > 0).then(|| Value::Tuple(vec![text(""), text(&format!("|V{bytes}"))]));
            for field in fields {
                let (descr, axes) = describe(&field.item);
                let bytes = Dtype::parse(&descr).map_or(0, |dtype| dtype.size()) * axes.iter().product::<usize>();
                let axes = (!axes.is_empty())
                    .then(|| Value::Tuple(axes.into_iter().map(|axis| Value::Integer(axis.into())).collect()));
                entries.extend(gap(field.offset - end));
                entries.push(Value::Tuple([text(&field.name), descr].into_iter().chain(axes).collect()));
                end = field.offset + bytes;
            }
            entries.extend(gap(size - end));
            (Value::List(entries), Vec::new())
        }
    }
}
