//! Typedefs and structs.

use super::source::{self, doc, ident, number};
use super::spell::{self, Scope};
use crate::ctype::{Definition, Field, Record};
use crate::model::{DISPATCH_TYPE, Model};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The file of typedefs, and the file of structs.
pub fn emit(model: &Model) -> (String, String) {
    let (mut typedefs, mut structs) = (spell::imports(), spell::imports());
    let dispatch = model.types.chain(DISPATCH_TYPE).last();
    for (name, definition) in model.types.0.iter().filter(|(name, _)| Some(name.as_str()) != dispatch) {
        let text = match model.type_origins.get(name).filter(|_| name.trim_start_matches('_').starts_with(['c', 'C'])) {
            Some(origin) => spell::source(name.trim_start_matches('_'), origin),
            None => "A stand-in for a type that the OpenCL headers do not declare.".to_owned(),
        };
        let (doc, identifier) = (doc(&text), ident(name));
        match definition {
            Definition::Alias(target) => {
                let target = spell::ty(target, Scope::Local);
                typedefs.extend(quote!(#doc pub type #identifier = #target;));
            }
            Definition::Record(record) if record.fields.is_empty() => {
                structs.extend(quote!(#doc #[repr(C)] pub struct #identifier([u8; 0]);));
            }
            Definition::Record(record) => structs.extend(self::record(model, name, &text, record)),
        }
    }
    (source::file("Typedefs.", typedefs), source::file("Structs, each held to the C compiler's layout.", structs))
}

/// A struct or union with its layout check.
pub fn record(model: &Model, name: &str, about: &str, record: &Record) -> TokenStream {
    let natural = record.fields.iter().map(|field| model.types.align_of(&field.ty)).max().unwrap_or(1);
    let (size, align) = (number(record.size), number(record.align));
    let repr = match record.align.cmp(&natural) {
        std::cmp::Ordering::Greater => quote!(C, align(#align)),
        std::cmp::Ordering::Less => quote!(C, packed(#align)),
        std::cmp::Ordering::Equal => quote!(C),
    };
    let (about, identifier) = (doc(about), ident(name));
    let fields = record.fields.iter().map(|field| {
        let aliases = record.other_names(field);
        let (name, ty) = (ident(&field.name), spell::ty(&field.ty, Scope::Local));
        quote!(#(#[doc(alias = #aliases)])* pub #name: #ty)
    });
    let definition = if record.is_union {
        quote! {
            #[derive(Clone, Copy)]
            #[repr(#repr)]
            pub union #identifier { #(#fields),* }
            impl core::fmt::Debug for #identifier {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result { f.write_str(#name) }
            }
        }
    } else {
        quote!(#[derive(Clone, Copy, Debug)] #[repr(#repr)] pub struct #identifier { #(#fields),* })
    };
    let accessors = record.fields.iter().filter(|_| !record.is_union && record.align >= natural);
    let accessors = accessors.flat_map(|field| record.other_names(field).map(move |other| accessor(field, other)));
    let accessors = Some(accessors.collect::<TokenStream>()).filter(|tokens| !tokens.is_empty()).into_iter();
    let names = record.fields.iter().map(|field| ident(&field.name));
    let offsets = record.fields.iter().map(|field| number(field.offset));
    quote! {
        #about
        #definition
        #(impl #identifier { #accessors })*
        #[cfg(target_pointer_width = "64")]
        const _: () = {
            assert!(size_of::<#identifier>() == #size && align_of::<#identifier>() == #align);
            #(assert!(core::mem::offset_of!(#identifier, #names) == #offsets);)*
        };
    }
}

fn accessor(field: &Field, other: &str) -> TokenStream {
    let doc = doc(&format!("The field `{}`, which C also calls `{other}`.", field.name));
    let (name, ty) = (ident(&field.name), spell::ty(&field.ty, Scope::Local));
    let (get, get_mut) = (ident(other), format_ident!("{other}_mut"));
    quote! {
        #doc
        pub const fn #get(&self) -> #ty { self.#name }
        #doc
        pub const fn #get_mut(&mut self) -> &mut #ty { &mut self.#name }
    }
}
