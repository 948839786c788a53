//! Rust's names for the names and types of OpenCL C.

use std::collections::HashSet;

use clforge_declarations::Type;
use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// A Rust name for a C name that is not among `taken`.
pub fn identifier(name: &str, taken: &mut HashSet<String>) -> Ident {
    let mut name = name.replace(|character: char| !character.is_alphanumeric(), "_");
    if name.chars().all(|character| character == '_') {
        name += "unnamed";
    }
    while name == "gen" || syn::parse_str::<Ident>(&name).is_err() || !taken.insert(name.clone()) {
        name.push('_');
    }
    Ident::new(&name, Span::call_site())
}

/// The type as a path, with the user's structs named at `span`. It is `None` where the kernel takes any type.
pub fn rust_type(ty: &Type, span: Span) -> Option<TokenStream> {
    let name = || syn::parse_str::<Ident>(&rust_name(ty)).ok().map(|name| Ident::new(&name.to_string(), span));
    match ty {
        Type::Unknown => None,
        Type::Pointer => Some(quote!(::clforge::SvmAddress)),
        Type::Number { scalar, lanes: 1 } if scalar.c == "half" => Some(quote!(::clforge::f16)),
        Type::Number { lanes: 1, .. } | Type::Struct { .. } => name().map(|name| quote!(#name)),
        Type::Number { .. } => name().map(|name| quote!(::clforge::vector::#name)),
        Type::Array(item, count) => rust_type(item, span).map(|item| quote!([#item; #count])),
    }
}

/// The type as a message names it.
pub fn rust_name(ty: &Type) -> String {
    match ty {
        Type::Number { scalar, lanes: 1 } => scalar.rust.to_owned(),
        Type::Number { scalar, lanes } => scalar.c_name(*lanes).to_upper_camel_case(),
        Type::Array(item, count) => format!("[{}; {count}]", rust_name(item)),
        // A name that already suits Rust stays, acronyms and all.
        Type::Struct { name, .. } if name.starts_with(char::is_uppercase) && !name.contains('_') => name.clone(),
        Type::Struct { name, .. } => name.to_upper_camel_case(),
        Type::Pointer | Type::Unknown => "SvmAddress".to_owned(),
    }
}
