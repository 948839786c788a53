//! Compares the user's structs with the kernel's, while the crate compiles.

use clforge_declarations::{Field, Type};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::names::{rust_name, rust_type};

/// Assertions that the Rust struct of this one's name has its layout. Errors point at `span`.
pub fn check(ty: &Type, span: Span) -> Option<TokenStream> {
    let (host, mut assertions) = (rust_type(ty, span)?, Vec::new());
    assert_part(ty, Place { label: rust_name(ty), path: Vec::new(), offset: 0, size: ty.size() }, &mut assertions);
    let assertions = assertions.iter().map(|(arguments, message)| {
        quote_spanned!(span=> ::core::assert!(<#host as ::clforge::Element>::TYPE.has_part(#arguments), "{}", #message);)
    });
    Some(quote!(const _: () = { #(#assertions)* };))
}

/// Where a part lies: its offset is within the enclosing struct.
struct Place {
    label: String,
    path: Vec<String>,
    offset: usize,
    size: usize,
}

/// Adds the arguments of `has_part`, and the message, for a part and all within it. Fields come first, since a wrong
/// field explains a wrong size.
fn assert_part(ty: &Type, place: Place, assertions: &mut Vec<(TokenStream, String)>) {
    let Place { label, path, offset, size } = place;
    let within =
        |step: &str, label, offset, size| Place { label, path: [&path[..], &[step.to_owned()]].concat(), offset, size };
    let (mut scalar, mut number) = ("", String::new());
    match ty {
        Type::Struct { fields, .. } => {
            for field in fields.iter().filter(|field| is_compared(field)) {
                assert_part(
                    &field.ty,
                    within(&field.name, format!("{label}.{}", field.name), field.offset, field.ty.size()),
                    assertions,
                );
            }
        }
        Type::Array(item, count @ 1..) => {
            assert_part(item, within("", format!("{label}[0]"), 0, size / count), assertions)
        }
        Type::Number { scalar: lane, lanes } => (scalar, number) = (lane.c, lane.c_name(*lanes)),
        _ => {}
    }
    let message = match (ty, path.last().map(String::as_str)) {
        (_, None) => format!(
            "`{label}` must take {size} bytes, as in the kernel: remove fields that the kernel lacks, or add `_padding`"
        ),
        (Type::Struct { .. }, Some("")) => format!("`{label}` must take {size} bytes, as in the kernel"),
        (_, Some("")) => format!("`{label}` must be a `{}`, as in the kernel", rust_name(ty)),
        (Type::Struct { .. }, _) => format!("`{label}` must take {size} bytes at offset {offset}, as in the kernel"),
        _ => format!("`{label}` must be a `{}` at offset {offset}, as in the kernel", rust_name(ty)),
    };
    assertions.push((quote!(&[#(#path),*], #offset, #size, #number, #scalar), message));
}

/// Whether a Rust struct must have this field. For the others it has padding, or nothing.
pub fn is_compared(field: &Field) -> bool {
    let has_rust_name =
        !matches!(field.name.as_str(), "" | "self" | "Self" | "super" | "crate") && !field.name.contains('$');
    has_rust_name && !field.name.starts_with('_') && field.ty.size() > 0
}
