//! C types and the declarations that give them names.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// A C type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CType {
    /// A typedef, a struct, or one of the [`PRIMITIVES`].
    Named(String),
    /// A pointer to something that may be written.
    Pointer(Box<CType>),
    /// A pointer to something constant.
    ConstPointer(Box<CType>),
    /// An array of a fixed length.
    Array(Box<CType>, usize),
    /// A pointer to a function.
    Function(Box<Signature>),
}

/// What a function takes and returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub returns: CType,
}

/// One parameter of a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub ty: CType,
}

/// The layout of a struct or union on a 64-bit target, as the compiler gives it. An opaque one has no fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub is_union: bool,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Field>,
    /// Other names for the bytes of `fields`, which C gives with a union: `mem_object` for `buffer`, `x` for `s[0]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overlays: Vec<Field>,
}

impl Record {
    /// The names that a union in C gives to exactly this field.
    pub fn other_names<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = &'a str> {
        let same = self.overlays.iter().filter(|overlay| overlay.offset == field.offset && overlay.ty == field.ty);
        same.map(|overlay| overlay.name.as_str())
    }
}

/// One field of a [`Record`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: CType,
    pub offset: usize,
}

/// What the name of a type stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Definition {
    Alias(CType),
    Record(Record),
}

/// How the bits of a primitive are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Void,
    Signed,
    Unsigned,
    Float,
}

/// A type that C itself provides.
#[derive(Debug)]
pub struct Primitive {
    pub c: &'static str,
    pub rust: &'static str,
    pub class: Class,
    /// In bytes, on a 64-bit target.
    pub size: usize,
}

const fn primitive(c: &'static str, rust: &'static str, class: Class, size: usize) -> Primitive {
    Primitive { c, rust, class, size }
}

/// The types that every other is built from.
pub const PRIMITIVES: &[Primitive] = &[
    primitive("void", "c_void", Class::Void, 0),
    primitive("char", "c_char", Class::Signed, 1),
    primitive("signed char", "c_schar", Class::Signed, 1),
    primitive("unsigned char", "c_uchar", Class::Unsigned, 1),
    primitive("short", "c_short", Class::Signed, 2),
    primitive("unsigned short", "c_ushort", Class::Unsigned, 2),
    primitive("int", "c_int", Class::Signed, 4),
    primitive("unsigned int", "c_uint", Class::Unsigned, 4),
    primitive("long", "c_long", Class::Signed, 8),
    primitive("unsigned long", "c_ulong", Class::Unsigned, 8),
    primitive("long long", "c_longlong", Class::Signed, 8),
    primitive("unsigned long long", "c_ulonglong", Class::Unsigned, 8),
    primitive("int8_t", "i8", Class::Signed, 1),
    primitive("uint8_t", "u8", Class::Unsigned, 1),
    primitive("int16_t", "i16", Class::Signed, 2),
    primitive("uint16_t", "u16", Class::Unsigned, 2),
    primitive("int32_t", "i32", Class::Signed, 4),
    primitive("uint32_t", "u32", Class::Unsigned, 4),
    primitive("int64_t", "i64", Class::Signed, 8),
    primitive("uint64_t", "u64", Class::Unsigned, 8),
    primitive("intptr_t", "isize", Class::Signed, 8),
    primitive("size_t", "usize", Class::Unsigned, 8),
    primitive("_Bool", "bool", Class::Unsigned, 1),
    primitive("float", "f32", Class::Float, 4),
    primitive("double", "f64", Class::Float, 8),
];

impl Primitive {
    /// The primitive that C spells `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        PRIMITIVES.iter().find(|primitive| primitive.c == name)
    }

    /// Whether this is an integer type that can hold `value`.
    pub fn holds(&self, value: i128) -> bool {
        let bits = 8 * self.size as u32;
        match self.class {
            Class::Signed => (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value),
            Class::Unsigned => (0..1 << bits).contains(&value),
            Class::Void | Class::Float => false,
        }
    }
}

impl CType {
    /// The type called `name`.
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_owned())
    }

    /// The name of the type, if it is no more than a name.
    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }

    /// The declaration of a parameter of this type.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Function(signature) => format!("{} (*{name})({})", signature.returns, signature.parameter_types()),
            _ => format!("{self} {name}"),
        }
    }

    /// Whether this is `const char *`.
    pub fn is_string(&self) -> bool {
        matches!(self, Self::ConstPointer(target) if target.name() == Some("char"))
    }

    /// What a pointer to data points to.
    pub fn pointee(&self) -> Option<&Self> {
        if let Self::Pointer(target) | Self::ConstPointer(target) = self { Some(target) } else { None }
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Pointer(target) => write!(f, "{target}*"),
            Self::ConstPointer(target) if target.name().is_some() => write!(f, "const {target}*"),
            Self::ConstPointer(target) => write!(f, "{target} const*"),
            Self::Array(element, length) => write!(f, "{element}[{length}]"),
            Self::Function(signature) => write!(f, "{} (*)({})", signature.returns, signature.parameter_types()),
        }
    }
}

impl Signature {
    /// The parameters' types, as C lists them.
    pub fn parameter_types(&self) -> String {
        let types: Vec<_> = self.parameters.iter().map(|parameter| parameter.ty.to_string()).collect();
        if types.is_empty() { "void".to_owned() } else { types.join(", ") }
    }
}

/// Every named type of a set of headers.
#[derive(Clone, Debug, Default)]
pub struct Types(pub BTreeMap<String, Definition>);

impl Types {
    /// Whether `name` is a type.
    pub fn knows(&self, name: &str) -> bool {
        self.0.contains_key(name) || Primitive::named(name).is_some()
    }

    /// `name`, then each name that it is a typedef of in turn.
    pub fn chain<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let next = |name: &&str| match self.0.get(*name)? {
            Definition::Alias(target) => target.name(),
            Definition::Record(_) => None,
        };
        std::iter::successors(Some(name), next).take(self.0.len() + 1)
    }

    /// The definition at the end of the chain of typedefs, unless that is a primitive.
    pub fn resolve(&self, name: &str) -> Option<&Definition> {
        self.0.get(self.chain(name).last()?)
    }

    /// The primitive at the end of the chain of typedefs.
    pub fn primitive(&self, name: &str) -> Option<&'static Primitive> {
        Primitive::named(self.chain(name).last()?)
    }

    /// Whether `name` is an integer type.
    pub fn is_integer(&self, name: &str) -> bool {
        self.primitive(name).is_some_and(|primitive| matches!(primitive.class, Class::Signed | Class::Unsigned))
    }

    /// Whether `name` is the handle of an OpenCL object: `typedef struct _cl_mem *cl_mem`.
    pub fn is_handle(&self, name: &str) -> bool {
        let Some(Definition::Alias(CType::Pointer(target))) = self.0.get(name) else { return false };
        target.name().and_then(|tag| tag.strip_prefix('_')) == Some(name)
    }

    /// The size of `ty` on a 64-bit target.
    pub fn size_of(&self, ty: &CType) -> usize {
        match ty {
            CType::Named(name) => match self.resolve(name) {
                Some(Definition::Record(record)) => record.size,
                Some(Definition::Alias(target)) => self.size_of(target),
                // Each function's pointer type is implied by the function.
                None if name.ends_with("_fn") => 8,
                None => self.primitive(name).map_or(0, |primitive| primitive.size),
            },
            CType::Array(element, length) => self.size_of(element) * length,
            CType::Pointer(_) | CType::ConstPointer(_) | CType::Function(_) => 8,
        }
    }

    /// The alignment of `ty` on a 64-bit target.
    pub fn align_of(&self, ty: &CType) -> usize {
        match (ty, ty.name().and_then(|name| self.resolve(name))) {
            (_, Some(Definition::Record(record))) => record.align,
            (_, Some(Definition::Alias(target))) => self.align_of(target),
            (CType::Array(element, _), None) => self.align_of(element),
            (_, None) => self.size_of(ty),
        }
    }
}
