//! What a parameter holds or points to, and how one of them is shown.

use anyhow::{Result, anyhow, bail};
use clforge::ElementLayout;
use clforge_declarations::Type;
use serde_json::Value as Json;

use super::scalar::Scalar;

#[derive(Clone, PartialEq)]
pub enum Item {
    Number {
        scalar: Scalar,
        lanes: usize,
    },
    Array(Box<Item>, usize),
    Struct {
        size: usize,
        fields: Vec<Field>,
    },
    /// A union, or a struct whose fields are not known.
    Bytes(usize),
    /// What a `void *` points to, counted in bytes.
    Void,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub offset: usize,
    pub item: Item,
}

/// One scalar within an item.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: usize,
    pub scalar: Scalar,
}

impl Item {
    /// `measured` is what the device's compiler says of the type called `name`. `declared` asks clang, which knows the
    /// fields too.
    pub fn new(name: &str, measured: Option<ElementLayout>, declared: impl FnOnce() -> Result<Type>) -> Result<Self> {
        if let Some(number) = measured.and_then(|layout| layout.number) {
            let name = number.name.trim_end_matches(|character: char| character.is_ascii_digit());
            return Ok(Self::Number {
                scalar: Scalar::named(name),
                lanes: number.name[name.len()..].parse().unwrap_or(1),
            });
        }
        if name == "void" {
            return Ok(Self::Void);
        }
        match (declared(), measured) {
            (_, Some(ElementLayout { size: 0, .. })) => bail!("`{name}` has no bytes"),
            (Ok(ty), _) if measured.map_or(ty.size() > 0, |layout| layout.size == ty.size()) => Ok(Self::of(&ty)),
            (_, Some(layout)) => Ok(Self::Bytes(layout.size)),
            (Ok(_), None) => Ok(Self::Void),
            (Err(error), None) => Err(anyhow!("what `{name}` is cannot be told: {error}")),
        }
    }

    fn of(ty: &Type) -> Self {
        match ty {
            &Type::Number { scalar, lanes } => Self::Number { scalar: Scalar::named(scalar.c), lanes },
            Type::Array(item, count) => Self::Array(Box::new(Self::of(item)), *count),
            Type::Struct { size, fields, .. } if !fields.is_empty() => {
                let fields = fields.iter().filter(|field| field.ty.size() > 0).map(|field| Field {
                    name: if field.name.is_empty() { format!("_{}", field.offset) } else { field.name.clone() },
                    offset: field.offset,
                    item: Self::of(&field.ty),
                });
                Self::Struct { size: *size, fields: fields.collect() }
            }
            _ => Self::Bytes(ty.size()),
        }
    }

    /// The bytes that it takes on the device.
    pub fn size(&self) -> usize {
        match self {
            // A vector of three takes the room of four.
            Self::Number { scalar, lanes } => scalar.size() * lanes.next_power_of_two(),
            Self::Array(item, count) => item.size() * count,
            Self::Struct { size, .. } | Self::Bytes(size) => *size,
            Self::Void => 1,
        }
    }

    /// Its direct parts, each with its offset and, in a struct, its name. A scalar has none.
    pub fn parts(&self) -> Vec<(usize, Option<&str>, Self)> {
        let repeated = |item: Self, count| (0..count).map(|index| (index * item.size(), None, item.clone())).collect();
        match self {
            Self::Number { lanes: 1, .. } | Self::Void => Vec::new(),
            &Self::Number { scalar, lanes } => repeated(Self::Number { scalar, lanes: 1 }, lanes),
            Self::Array(item, count) => repeated(Self::clone(item), *count),
            Self::Struct { fields, .. } => {
                fields.iter().map(|field| (field.offset, Some(field.name.as_str()), field.item.clone())).collect()
            }
            &Self::Bytes(size) => repeated(Self::Void, size),
        }
    }

    /// The scalar that it is, if it has no parts.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Number { scalar, lanes: 1 } => Some(*scalar),
            Self::Void => Some(Scalar::BYTE),
            _ => None,
        }
    }

    /// All its scalars in order, without padding.
    pub fn leaves(&self) -> Vec<Leaf> {
        let within = |(start, _, part): (usize, _, Self)| {
            part.leaves().into_iter().map(move |leaf| Leaf { offset: start + leaf.offset, ..leaf })
        };
        self.scalar().map_or_else(
            || self.parts().into_iter().flat_map(within).collect(),
            |scalar| vec![Leaf { offset: 0, scalar }],
        )
    }

    /// The item at the start of `bytes`, as it can be written on the command line.
    pub fn show(&self, bytes: &[u8]) -> String {
        if let Some(scalar) = self.scalar() {
            return (scalar.show)(&bytes[..scalar.size()]);
        }
        let show = |(offset, name, part): (usize, Option<&str>, Self)| {
            name.map(|name| format!("{name}=")).unwrap_or_default() + &part.show(&bytes[offset..])
        };
        let parts = self.parts().into_iter().map(show).collect::<Vec<_>>().join(", ");
        if matches!(self, Self::Struct { .. }) { format!("{{{parts}}}") } else { format!("({parts})") }
    }

    /// As [`show`](Self::show). JSON has no number for NaN or an infinity, so those are strings.
    pub fn to_json(&self, bytes: &[u8]) -> Json {
        let parts = self.parts().into_iter().map(|(offset, name, part)| (name, part.to_json(&bytes[offset..])));
        match self {
            _ if self.scalar().is_some() => self.show(bytes).parse().unwrap_or_else(|_| self.show(bytes).into()),
            Self::Struct { .. } => parts.map(|(name, value)| (name.unwrap_or_default(), value)).collect(),
            _ => parts.map(|(_, value)| value).collect(),
        }
    }
}

impl Leaf {
    pub fn of(self, item: &[u8]) -> &[u8] {
        &item[self.offset..][..self.scalar.size()]
    }

    pub fn of_mut(self, item: &mut [u8]) -> &mut [u8] {
        &mut item[self.offset..][..self.scalar.size()]
    }
}
