//! Describes a host's type, for comparison with a kernel's.

use std::fmt;

use super::numbers::{NUMBERS, RUST_NAMES};

/// The description of an [`Element`](super::Element). It displays as Rust spells it, in backticks.
#[derive(Debug, PartialEq, Eq)]
pub struct Type {
    /// OpenCL C's name for a number or vector, else the Rust name.
    pub name: &'static str,
    /// Its size in bytes.
    pub size: usize,
    /// What it is made of.
    pub kind: TypeKind,
}

/// What a [`Type`] is made of.
#[derive(Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// A scalar or vector of OpenCL C.
    Number,
    /// Items of one type.
    Array(&'static Type),
    /// Named fields.
    Struct(&'static [Field]),
    /// Only its size is compared.
    Opaque,
}

/// A field of a struct.
#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, which is the same in Rust and in the kernel.
    pub name: &'static str,
    /// Its offset in bytes.
    pub offset: usize,
    /// Its type.
    pub ty: &'static Type,
}

impl Type {
    /// The scalar or vector type that OpenCL C calls `name`.
    pub fn number(name: &str) -> Option<&'static Self> {
        NUMBERS.iter().copied().find(|number| number.name == name)
    }

    /// How Rust code spells the type.
    fn rust_name(&self) -> String {
        match self.kind {
            TypeKind::Array(item) => format!("[{}; {}]", item.rust_name(), self.size / item.size.max(1)),
            _ => NUMBERS
                .iter()
                .zip(RUST_NAMES)
                .find(|(number, _)| **number == self)
                .map_or(self.name, |(_, name)| name)
                .to_owned(),
        }
    }

    /// The type without as many levels of array as it takes to fit in `size` bytes.
    pub(crate) fn within(&'static self, size: usize) -> &'static Self {
        match self.kind {
            TypeKind::Array(item) if self.size > size || self.size == item.size => item.within(size),
            _ => self,
        }
    }

    /// For `kernels!`: whether the part at `path` has this offset in its struct and this size, and is the `number`, if
    /// that is not empty, or an array of its `scalar`. An empty step in the path is an array's item.
    #[doc(hidden)]
    pub const fn has_part(&self, path: &[&str], offset: usize, size: usize, number: &str, scalar: &str) -> bool {
        match (path, &self.kind) {
            ([], TypeKind::Array(item)) => self.size == size && (number.is_empty() || same(item.name, scalar)),
            ([], _) => self.size == size && (number.is_empty() || same(self.name, number)),
            ([step, rest @ ..], TypeKind::Array(item)) => {
                step.is_empty() && item.has_part(rest, offset, size, number, scalar)
            }
            ([step, rest @ ..], TypeKind::Struct(fields)) => {
                let mut fields = *fields;
                while let [field, others @ ..] = fields {
                    if same(field.name, step) {
                        let is_placed = !rest.is_empty() || field.offset == offset;
                        return is_placed && field.ty.has_part(rest, offset, size, number, scalar);
                    }
                    fields = others;
                }
                false
            }
            _ => false,
        }
    }
}

/// `==`, which constants cannot use.
const fn same(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([first, left_rest @ ..], [second, right_rest @ ..]) = (left, right) {
        if *first != *second {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", self.rust_name())
    }
}
