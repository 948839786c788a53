//! The traits of queries, and descriptions of their types for use at run time.

use crate::Names;

/// Other crates cannot name this trait, so they cannot implement those that require it.
pub trait Sealed {}

/// An info query, such as [`CL_DEVICE_NAME`](super::CL_DEVICE_NAME).
///
/// Unsafe code may trust what a query says of its types, since no other crate can implement this trait:
///
/// ```compile_fail,E0277
/// use clforge_generated::query::{CL_DEVICE_NAME, Query, QueryInfo};
///
/// struct Forged;
/// impl Query for Forged {
///     type Family = clforge_generated::DeviceInfo;
///     type Output = &'static u8;
///     type Input = ();
///     const VALUE: u32 = CL_DEVICE_NAME::VALUE;
///     const NAME: &'static str = "forged";
///     const INFO: &'static QueryInfo = CL_DEVICE_NAME::INFO;
/// }
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not an OpenCL info query")]
pub trait Query: Sealed {
    /// The enum that the query belongs to, which tells the function and the kind of object.
    type Family: Family;
    /// The result: a number, `bool` for `cl_bool`, `str`, a newtype, a handle, a pointer, a struct, or an array or
    /// slice of those. Apart from `bool` and `str`, it has the layout of the bytes that the driver writes.
    type Output: ?Sized;
    /// What the function takes as `input_value`, or `()`.
    type Input: ?Sized;
    /// The `param_name` to pass.
    const VALUE: u32;
    /// The C name.
    const NAME: &'static str;
    /// The query's row in [`Family::QUERIES`].
    const INFO: &'static QueryInfo;
}

/// The `param_name` type of a `clGet*Info` function, such as [`DeviceInfo`](crate::DeviceInfo).
pub trait Family: Copy + Sealed {
    /// The name of the function.
    const FUNCTION: &'static str;
    /// Each of its queries whose type is known, whatever features are on.
    const QUERIES: &'static [QueryInfo];
}

/// One query, described for use at run time.
#[derive(Debug)]
pub struct QueryInfo {
    /// The C name.
    pub name: &'static str,
    /// The `param_name` to pass.
    pub value: u32,
    /// The type of the result.
    pub output: Type,
    /// The type of `input_value`, for a query that takes one.
    pub input: Option<Type>,
    /// The major and minor number of the core version that added it.
    pub version: Option<(u8, u8)>,
    /// The extension that provides it.
    pub extension: Option<&'static str>,
    /// Whether that extension is still in beta.
    pub beta: bool,
    /// The name to prefer, if this is a second name for the same query.
    pub alias_of: Option<&'static str>,
}

/// The type of a result or a field.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    /// As C spells it, such as `size_t[3]`.
    pub c_name: &'static str,
    /// What each element is.
    pub element: Element,
    /// The size of one element in bytes.
    pub element_size: usize,
    /// How many elements there are.
    pub count: Count,
}

/// How many elements a [`Type`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// One, and not in an array.
    One,
    /// An array of this length.
    Exactly(usize),
    /// As many as the driver reports.
    Any,
}

/// How to read one element of a [`Type`].
#[derive(Clone, Copy, Debug)]
pub enum Element {
    /// A `cl_bool`.
    Bool,
    /// A byte of a string that ends with NUL.
    Char,
    /// A byte of binary data.
    Byte,
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
    /// A floating-point number.
    Float,
    /// A `cl_version`.
    Version,
    /// An integer that is a value of an enum, a set of flags, or an entry of a property list.
    Named {
        /// The names of its values.
        names: &'static Names,
        /// Whether the integer is signed.
        signed: bool,
    },
    /// An OpenCL object.
    Handle,
    /// A pointer to a string that ends with NUL and that the driver owns.
    CString,
    /// Any other pointer.
    Pointer,
    /// A struct with these fields.
    Struct(&'static [Field]),
}

/// A field of an [`Element::Struct`].
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The C name.
    pub name: &'static str,
    /// Its distance in bytes from the start of the struct.
    pub offset: usize,
    /// Its type.
    pub ty: Type,
}
