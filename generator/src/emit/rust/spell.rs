//! How types, values and attributes are written in Rust.

use super::source::{doc, ident, number};
use crate::call::Call;
use crate::ctype::{CType, Primitive, Signature};
use crate::emit::{escape, specification_link};
use crate::model::{Constant, Model, Origin, Value, Version};
use crate::names;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// Where a type is written, which decides the paths in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// In a module that has the [`imports`].
    Local,
    /// In the expansion of an exported macro.
    Exported,
}

impl Scope {
    /// The path of the crate's root.
    pub fn root(self) -> TokenStream {
        if self == Self::Local { quote!(crate) } else { quote!($crate) }
    }
}

/// What a file needs for types in [`Scope::Local`].
pub fn imports() -> TokenStream {
    quote!(
        use {crate::sys::*, core::ffi::*};
    )
}

pub fn ty(c_type: &CType, scope: Scope) -> TokenStream {
    match c_type {
        CType::Named(name) => {
            let primitive = Primitive::named(name).map(|primitive| primitive.rust);
            let name = ident(primitive.unwrap_or(name));
            match (primitive, scope) {
                (Some(rust), Scope::Exported) if rust.starts_with("c_") => quote!(::core::ffi::#name),
                (None, Scope::Exported) => quote!($crate::sys::#name),
                _ => quote!(#name),
            }
        }
        CType::Pointer(target) | CType::ConstPointer(target) => {
            let target = ty(target, scope);
            if let CType::Pointer(_) = c_type { quote!(*mut #target) } else { quote!(*const #target) }
        }
        CType::Array(element, length) => {
            let (element, length) = (ty(element, scope), number(*length));
            quote!([#element; #length])
        }
        CType::Function(function) => {
            let signature = signature(function, scope);
            quote!(Option<function!(#signature)>)
        }
    }
}

/// The type that says most about a value: `bool`, the newtype of its group, or else its C type.
pub fn meaningful_type(model: &Model, c_type: &CType, scope: Scope) -> TokenStream {
    match c_type.name() {
        Some("cl_bool") => quote!(bool),
        Some(name) if model.group(name).is_some() => {
            let (root, newtype) = (scope.root(), ident(&names::newtype(name)));
            quote!(#root::#newtype)
        }
        _ => ty(c_type, scope),
    }
}

/// `name: Type` for each parameter.
pub fn parameters(signature: &Signature, scope: Scope) -> impl Iterator<Item = TokenStream> {
    signature.parameters.iter().map(move |parameter| {
        let (name, ty) = (ident(&parameter.name), ty(&parameter.ty, scope));
        quote!(#name: #ty)
    })
}

/// `(name: Type, …) -> Type`.
pub fn signature(signature: &Signature, scope: Scope) -> TokenStream {
    let (parameters, returns) = (parameters(signature, scope), ty(&signature.returns, scope));
    match signature.returns.name() {
        Some("void") => quote!((#(#parameters),*)),
        _ => quote!((#(#parameters),*) -> #returns),
    }
}

/// The Rust type of a constant.
pub fn constant_type(constant: &Constant) -> TokenStream {
    if let Value::Text(_) = constant.value { quote!(&str) } else { ty(&CType::named(&constant.c_type), Scope::Local) }
}

/// An integer, in hexadecimal where OpenCL writes it so.
pub fn integer(value: i128) -> TokenStream {
    Value::Integer(value).to_string().parse().expect("an integer is a literal")
}

/// The value of a constant, as an expression of [`constant_type`].
pub fn value(model: &Model, constant: &Constant) -> TokenStream {
    let rust = ident(model.types.primitive(&constant.c_type).map_or("f64", |primitive| primitive.rust));
    match (&constant.value, constant.value_32) {
        (&Value::Integer(wide), Some(narrow)) => {
            let narrow = integer(narrow);
            quote!((if cfg!(target_pointer_width = "64") { #wide } else { #narrow }) as #rust)
        }
        (&Value::Integer(value), None) => integer(value),
        (&Value::Float(bits), _) => match f64::from_bits(bits) {
            value if value.is_nan() => quote!(#rust::NAN),
            f64::INFINITY => quote!(#rust::INFINITY),
            f64::NEG_INFINITY => quote!(#rust::NEG_INFINITY),
            value => {
                // `Debug` gives the shortest digits that read back the same, with an exponent where that is shorter.
                let digits = if rust == "f32" { format!("{:?}", value as f32) } else { format!("{value:?}") };
                digits.parse().expect("a finite float is a literal")
            }
        },
        (Value::Text(text), _) => quote!(#text),
    }
}

/// `(major, minor)`.
pub fn version(Version(major, minor): Version) -> TokenStream {
    let (major, minor) = (Literal::u8_unsuffixed(major), Literal::u8_unsuffixed(minor));
    quote!((#major, #minor))
}

/// A link to the specification of `name`, labelled with where it comes from.
pub fn source(name: &str, origin: &Origin) -> String {
    let label: String =
        origin.to_string().chars().filter(|c| c.is_ascii_alphanumeric() || " _.,()-".contains(*c)).collect();
    format!("[{label}]({})", specification_link(name, origin))
}

/// The doc comment of a name: what it means, if that is known, and where it comes from.
pub fn described(meaning: Option<&str>, name: &str, origin: &Origin) -> TokenStream {
    let meaning = meaning.map(|meaning| escape::markdown(meaning) + " ").unwrap_or_default();
    doc(&(meaning + &source(name, origin)))
}

/// The attribute that lets the docs' search find an item called `name` by its C name.
pub fn alias(name: &str, c_name: &str) -> Option<TokenStream> {
    (name != c_name).then(|| quote!(#[doc(alias = #c_name)]))
}

/// The attribute that keeps an item to the features that it needs.
pub fn gate(origin: &Origin) -> Option<TokenStream> {
    let features = origin.requires.map(Version::macro_name).into_iter().chain(origin.beta.then(|| "beta".into()));
    match &features.collect::<Vec<_>>()[..] {
        [] => None,
        [one] => Some(quote!(#[cfg(feature = #one)])),
        all => Some(quote!(#[cfg(all(#(feature = #all),*))])),
    }
}

/// The attribute that warns of a function, in builds for the version that deprecated it or a later one.
pub fn deprecation(call: &Call) -> Option<TokenStream> {
    let since = call.deprecated.as_ref()?;
    let feature = format!("CL_VERSION_{}", since.replace('.', "_"));
    let advice = call.replacement.as_ref().map(|replacement| format!("; use `{replacement}`")).unwrap_or_default();
    let note = format!("since OpenCL {since}{advice}");
    Some(quote!(#[cfg_attr(feature = #feature, deprecated = #note)]))
}
