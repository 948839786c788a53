//! The Rust structs for those that kernels take: the macro defines each, or checks the user's.

use clforge_declarations::{Field, Kernel, Type};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, Result};

use crate::checks::{check, is_compared};
use crate::input::{Input, Structs};
use crate::names::{rust_name, rust_type};

pub fn define_or_check(input: &Input, kernels: &[Kernel]) -> Result<TokenStream> {
    let (mut taken, span) = (Vec::new(), input.source.span);
    for ty in kernels.iter().flat_map(|kernel| &kernel.parameters).filter_map(|parameter| parameter.passing.element()) {
        add_struct(ty, &mut taken);
    }
    // The list grows as it is walked, until it has every struct within those that the kernels take.
    let (mut all, mut next) = (taken.clone(), 0);
    while let Some(Type::Struct { fields, .. }) = all.get(next).copied() {
        fields.iter().filter(|field| is_compared(field)).for_each(|field| add_struct(&field.ty, &mut all));
        next += 1;
    }
    if let Structs::Named(names) = &input.structs {
        if let Some(name) = names.iter().find(|name| !all.iter().any(|ty| **name == rust_name(ty))) {
            let known: Vec<_> = all.iter().map(|ty| rust_name(ty)).collect();
            return Err(Error::new(name.span(), format_args!("the kernels take no such struct; they take {known:?}")));
        }
        all.retain(|ty| names.iter().any(|name| *name == rust_name(ty)));
    }
    let definitions = all.iter().filter_map(|ty| define(ty, input));
    Ok(definitions.chain(taken.iter().filter_map(|ty| check(ty, span))).collect())
}

/// Adds the struct that `ty` is, or is an array of.
fn add_struct<'a>(ty: &'a Type, structs: &mut Vec<&'a Type>) {
    match ty {
        Type::Array(item, _) => add_struct(item, structs),
        Type::Struct { .. } if !structs.contains(&ty) => structs.push(ty),
        _ => {}
    }
}

/// Bytes that have no field in Rust, such as a union's, are fields whose names begin with `_`.
fn define(ty: &Type, Input { visibility, source, .. }: &Input) -> Option<TokenStream> {
    let Type::Struct { name: c_name, size, alignment, fields } = ty else { return None };
    let is_packed = fields.iter().any(|field| field.ty.alignment() > *alignment);
    // Where the kernel has data, Rust must have a field: a move may leave padding behind.
    let has_hidden_data = fields.is_empty() || !fields.iter().all(is_compared);
    let implied = |alignment: usize| if is_packed || has_hidden_data { 1 } else { alignment };
    let fields: Vec<&Field> = fields.iter().filter(|field| is_compared(field)).collect();
    let (mut declarations, mut end) = (Vec::new(), 0_usize);
    let pad = |end: usize, start: usize, alignment: usize| {
        let (name, bytes) = (format_ident!("_bytes{end}"), start - end);
        (end.next_multiple_of(alignment) < start)
            .then(|| quote!(#[doc = "Padding, or bytes that Rust has no type for."] pub #name: [u8; #bytes]))
    };
    for Field { name, offset, ty } in &fields {
        declarations.extend(pad(end, *offset, implied(ty.alignment())));
        let (documentation, name) = (format!("The kernel's `{name}`."), Ident::new_raw(name, Span::call_site()));
        let rust = if is_packed { unaligned(ty, source.span) } else { rust_type(ty, source.span) }?;
        declarations.push(quote!(#[doc = #documentation] pub #name: #rust));
        end = offset + ty.size();
    }
    declarations.extend(pad(end, *size, implied(*alignment)));

    let (name, documentation) = (rust_type(ty, source.span)?, format!("The kernel's `{c_name}`."));
    // A struct that states its alignment cannot be a field of a packed one, so it does only where it must.
    let (natural, stated) =
        (fields.iter().map(|field| field.ty.alignment()).fold(1, usize::max), Literal::usize_unsuffixed(*alignment));
    let layout = if is_packed { Some(quote!(packed)) } else { (natural < *alignment).then(|| quote!(align(#stated))) };
    Some(quote! {
        #[doc = #documentation]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq, ::clforge::Element)]
        #[repr(C, #layout)]
        #[allow(non_snake_case, non_camel_case_types, dead_code)]
        #visibility struct #name { #(#declarations,)* }

        impl ::core::default::Default for #name {
            fn default() -> Self {
                // SAFETY: any bits are an `Element`.
                unsafe { ::core::mem::zeroed() }
            }
        }
    })
}

/// A field's type in a packed struct, which cannot hold a vector type.
fn unaligned(ty: &Type, span: Span) -> Option<TokenStream> {
    match ty {
        &Type::Number { scalar, lanes: lanes @ 2.. } => {
            rust_type(&Type::Array(Box::new(Type::Number { scalar, lanes: 1 }), lanes.next_power_of_two()), span)
        }
        Type::Array(item, count) => unaligned(item, span).map(|item| quote!([#item; #count])),
        _ => rust_type(ty, span),
    }
}
