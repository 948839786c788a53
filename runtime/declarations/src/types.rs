//! The types of OpenCL C, and how they are read from debug information.

use clforge_text::llvm::Cursor;
use clforge_text::metadata::{Metadata, integer, keywords, string};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// `void`, or a struct that is only declared.
    Unknown,
    Number {
        scalar: Scalar,
        lanes: usize,
    },
    Array(Box<Type>, usize),
    /// A union has no fields here.
    Struct {
        name: String,
        size: usize,
        /// As far as its size shows it: a packed struct may have less.
        alignment: usize,
        fields: Vec<Field>,
    },
    Pointer,
}

/// A scalar's names in OpenCL C and in Rust, and its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub c: &'static str,
    pub rust: &'static str,
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub offset: usize,
    pub ty: Type,
}

impl Scalar {
    /// The name of a vector of so many lanes, or of the scalar itself.
    pub fn c_name(self, lanes: usize) -> String {
        if lanes == 1 { self.c.to_owned() } else { format!("{}{lanes}", self.c) }
    }

    fn read(encoding: &str, size: usize) -> Option<Self> {
        let choices: &[_] = match encoding {
            "DW_ATE_float" => &[(2, "half", "f16"), (4, "float", "f32"), (8, "double", "f64")],
            "DW_ATE_signed" | "DW_ATE_signed_char" => {
                &[(1, "char", "i8"), (2, "short", "i16"), (4, "int", "i32"), (8, "long", "i64")]
            }
            _ => &[(1, "uchar", "u8"), (2, "ushort", "u16"), (4, "uint", "u32"), (8, "ulong", "u64")],
        };
        choices.iter().find(|choice| choice.0 == size).map(|&(size, c, rust)| Self { c, rust, size })
    }
}

impl Type {
    pub fn size(&self) -> usize {
        match self {
            Self::Unknown => 0,
            // A vector of three takes the room of four.
            Self::Number { scalar, lanes } => scalar.size * lanes.next_power_of_two(),
            Self::Array(item, count) => item.size() * count,
            Self::Struct { size, .. } => *size,
            Self::Pointer => size_of::<u64>(),
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Array(item, _) => item.alignment(),
            Self::Struct { alignment, .. } => *alignment,
            _ => self.size().max(1),
        }
    }

    /// `alias` is the outermost typedef on the way here, which is what the source calls a struct. `place` names a struct
    /// that has no name at all.
    pub(crate) fn read<'t>(metadata: &Metadata<'t>, ty: Option<Cursor<'t>>, alias: &str, place: &str) -> Self {
        let Some(ty) = ty else { return Self::Unknown };
        let (own_name, size, flags) = (name_of(ty), bytes(ty, "size:"), keywords(ty, "flags:"));
        let alias = if alias.is_empty() { &own_name } else { alias };
        let base = |node, alias, place: &str| Self::read(metadata, metadata.link(node, "baseType:"), alias, place);
        let elements = || {
            let entries = metadata.list(ty, "elements:").unwrap_or_default();
            entries.into_iter().filter_map(|entry| metadata.follow(entry))
        };
        match keywords(ty, "tag:") {
            _ if flags.contains("DIFlagFwdDecl") => Self::Unknown,
            "" => Scalar::read(keywords(ty, "encoding:"), size)
                .map_or(Self::Unknown, |scalar| Self::Number { scalar, lanes: 1 }),
            "DW_TAG_pointer_type" => Self::Pointer,
            "DW_TAG_array_type" => {
                let counts: Vec<_> = elements().map(|range| integer(range, "count:").unwrap_or(0)).collect();
                match (base(ty, "", if alias.is_empty() { place } else { alias }), &counts[..]) {
                    (Self::Number { scalar, .. }, &[lanes]) if flags.contains("DIFlagVector") => {
                        Self::Number { scalar, lanes }
                    }
                    (item, _) => counts.iter().rfold(item, |item, &count| Self::Array(Box::new(item), count)),
                }
            }
            tag @ ("DW_TAG_structure_type" | "DW_TAG_union_type") => {
                let name = if alias.is_empty() { place } else { alias }.to_owned();
                let field = |member| {
                    let field = name_of(member);
                    let ty = base(member, "", &format!("{name}_{field}"));
                    Field { name: field, offset: bytes(member, "offset:"), ty }
                };
                let mut fields: Vec<_> = elements().map(field).collect();
                let is_packed = |field: &Field| !(field.offset | size).is_multiple_of(field.ty.alignment());
                let natural = fields.iter().map(|field| field.ty.alignment()).fold(1, usize::max);
                let alignment = if fields.iter().any(is_packed) { 1 } else { natural }.max(bytes(ty, "align:"));
                fields.retain(|_| tag == "DW_TAG_structure_type");
                Self::Struct { name, size, alignment, fields }
            }
            // A typedef, a qualifier, or an enum with its integer type.
            _ => base(ty, alias, place),
        }
    }
}

/// Empty for what has no name.
fn name_of(node: Cursor<'_>) -> String {
    string(node, "name:").unwrap_or_default()
}

/// A field that counts bits, in bytes.
fn bytes(node: Cursor<'_>, key: &str) -> usize {
    integer(node, key).unwrap_or(0_usize) / 8
}
