//! The types that cross between the host and a kernel.

mod description;
mod numbers;

pub use description::{Field, Type, TypeKind};
pub(crate) use numbers::NUMBERS;
pub use numbers::vector;

/// A type that can cross between the host and a kernel. Derive it for a `#[repr(C)]` struct.
///
/// # Safety
/// Every bit pattern is a value of the type, and it holds no references.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed between the host and a kernel",
    label = "not an OpenCL C type",
    note = "use a number of fixed width such as `u32` or `f32`, a vector such as `Float4`, an array of them, or a struct with `#[derive(Element)]` and `#[repr(C)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// What a launch compares with the kernel's parameter.
    const TYPE: &'static Type;
}

#[diagnostic::do_not_recommend]
// SAFETY: an array is nothing but its items.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const TYPE: &'static Type = &Type { name: "array", size: size_of::<Self>(), kind: TypeKind::Array(T::TYPE) };
}

/// An address in [shared virtual memory](crate::Svm), for a pointer inside a struct. The default is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SvmAddress(pub usize);

#[diagnostic::do_not_recommend]
// SAFETY: it is an integer.
unsafe impl Element for SvmAddress {
    const TYPE: &'static Type = &Type { name: "SvmAddress", size: size_of::<Self>(), kind: TypeKind::Opaque };
}
