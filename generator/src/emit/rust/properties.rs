//! A typed builder for each property list.

use super::source::{self, doc, ident};
use super::spell::{self, Scope};
use crate::emit::member_names;
use crate::model::{Key, Model, PropertyList};
use crate::names;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The file of the builders.
pub fn emit(model: &Model) -> String {
    let builders = model.property_lists.iter().filter(|list| !list.keys.is_empty()).map(|list| builder(model, list));
    let imports = spell::imports();
    source::file("A builder for each property list.", quote!(#imports use super::*; #(#builders)*))
}

fn builder(model: &Model, list: &PropertyList) -> TokenStream {
    let constants: Vec<_> = list.keys.iter().map(|key| &model.constants[key.constant]).collect();
    let methods = list.keys.iter().zip(member_names(&list.name, &constants));
    let methods = methods.map(|(key, name)| method(model, list, key, name));
    let (name, typedef) = (format_ident!("{}Builder", names::newtype(&list.name)), ident(&list.name));
    let (c_name, doc) = (&list.name, doc(&format!("Builds a list of `{}` with up to `N` elements.", list.name)));
    quote! {
        builder! { #doc #[doc(alias = #c_name)] pub struct #name(#typedef); }
        impl<const N: usize> #name<N> { #(#methods)* }
    }
}

fn method(model: &Model, list: &PropertyList, key: &Key, short_name: &str) -> TokenStream {
    let constant = &model.constants[key.constant];
    let name = if ["NEW", "BUILD"].contains(&short_name) { &constant.name } else { short_name };
    let (ty, word) = match key.value.name() {
        // The newtype of the list's own type names its keys, and not their values.
        Some(name) if name == list.name => (spell::ty(&key.value, Scope::Local), quote!(value as u64)),
        name => (
            spell::meaningful_type(model, &key.value, Scope::Local),
            match name {
                Some("cl_float") => quote!(value.to_bits() as u64),
                Some(name) if name != "cl_bool" && model.group(name).is_some() => quote!(value.0 as u64),
                _ => quote!(value as u64),
            },
        ),
    };
    let word_of =
        |index: usize| spell::integer(model.constants[index].value.integer().map_or(0, |n| i128::from(n as u64)));
    let (c_name, number) = (&constant.name, word_of(key.constant));
    let (parameter, body) = match key.end.map(word_of) {
        None => (quote!(value: #ty), quote!(self.0.one(#c_name, #number, #word))),
        Some(end) => {
            (quote!(values: &[#ty]), quote!(self.0.many(#c_name, #number, values.iter().map(|&value| #word), #end)))
        }
    };
    let doc = doc(&format!("Adds `{c_name}`: {}", spell::source(c_name, &constant.origin)));
    let (name, gate) = (ident(&name.to_lowercase()), spell::gate(&constant.origin));
    quote! {
        #doc #[doc(alias = #c_name)] #gate
        #[inline]
        pub fn #name(self, #parameter) -> Self { Self(#body) }
    }
}
