//! Raw constants, and the newtypes of enums, flags and errors.

use super::source::{self, doc, ident};
use super::spell;
use crate::emit::{escape, member_names};
use crate::model::{Constant, Group, Model, Role};
use crate::names;
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::{BTreeMap, HashMap};

/// The constants that belong to no group's file, by the module for their header.
pub fn ungrouped(model: &Model) -> impl Iterator<Item = (String, String)> {
    let mut modules: BTreeMap<_, TokenStream> = BTreeMap::new();
    for constant in &model.constants {
        if constant.role != Role::Error && constant.groups.first().and_then(|group| model.group(group)).is_none() {
            let stem = constant.origin.header.trim_end_matches(".h").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let module = modules.entry(format!("from_{}", stem.to_lowercase())).or_insert_with(spell::imports);
            module.extend(raw(model, constant));
        }
    }
    let about = "The constants of one header that are in no enum or set of flags.";
    modules.into_iter().map(|(name, items)| (name, source::file(about, items)))
}

/// The file of each enum and set of flags, by its typedef.
pub fn groups(model: &Model) -> impl Iterator<Item = (&str, String)> {
    let mut owned: HashMap<&str, Vec<&Constant>> = HashMap::new();
    for constant in &model.constants {
        if let Some(group) = constant.groups.first() {
            owned.entry(group).or_default().push(constant);
        }
    }
    model
        .groups
        .iter()
        .map(move |known| (known.name.as_str(), group(model, known, &owned.remove(&*known.name).unwrap_or_default())))
}

/// `owned` are the constants whose main type the group is.
fn group(model: &Model, group: &Group, owned: &[&Constant]) -> String {
    let (name, newtype) = (&group.name, names::newtype(&group.name));
    let (kind, what) = if group.is_flags { ("flags", "A set of flags") } else { ("enumeration", "A value") };
    let doc = doc(&format!("{what} of `{name}`. Values that the headers do not name are kept as they are."));
    let associated = associated(model, &newtype, name, group.is_flags, &model.members(group).collect::<Vec<_>>());
    let (kind, newtype, typedef, raw) = (ident(kind), ident(&newtype), ident(name), raw_module(model, owned));
    let items = quote! {
        #kind! {
            #doc
            #[doc(alias = #name)]
            pub struct #newtype(pub crate::sys::#typedef);
        }
        #associated
        #raw
    };
    source::file(&format!("`{name}`."), items)
}

/// The file of the error codes.
pub fn errors(model: &Model) -> String {
    let errors = model.errors();
    let (associated, raw) = (associated(model, "Error", "cl_int", false, &errors), raw_module(model, &errors));
    let explanations = errors.iter().filter(|error| error.alias_of.is_none()).filter_map(|error| {
        let (value, meaning) = (spell::value(model, error), error.meaning.as_ref()?);
        let causes = source::option(error.causes.as_ref());
        Some(quote!((#value, #meaning, #causes)))
    });
    let items = quote! {
        #associated
        static EXPLANATIONS: &[Explanation] = &[#(#explanations),*];
        #raw
    };
    format!("{}\n{}", template!("error.rs"), source::render(items))
}

fn associated(model: &Model, newtype: &str, typedef: &str, is_flags: bool, members: &[&Constant]) -> TokenStream {
    let constants = members.iter().zip(member_names(typedef, members)).map(|(member, name)| {
        let prose = member.meaning.iter().chain(&member.causes).map(|text| escape::markdown(text) + " ");
        let link = spell::source(&member.name, &member.origin);
        let doc = doc(&format!("`{}`: {}{link}", member.name, prose.collect::<String>()));
        let (alias, gate) = (spell::alias(name, &member.name), spell::gate(&member.origin));
        let (name, value) = (ident(name), spell::value(model, member));
        quote!(#doc #alias #gate pub const #name: Self = Self(#value);)
    });
    let entries = members.iter().filter_map(|member| {
        let (name, value) = (&member.name, spell::integer(member.value.integer()?));
        Some(quote!((#name, #value)))
    });
    let (newtype, doc) = (ident(newtype), doc("Every name, with its value."));
    quote! {
        impl #newtype {
            #(#constants)*
            #doc
            pub const NAMES: &'static crate::Names = &NAMES;
        }
        static NAMES: crate::Names = crate::Names { c_type: #typedef, is_flags: #is_flags, entries: &[#(#entries),*] };
    }
}

fn raw_module(model: &Model, constants: &[&Constant]) -> TokenStream {
    let constants = constants.iter().map(|constant| raw(model, constant));
    quote! {
        pub(crate) mod raw {
            use crate::sys::types::*;
            #(#constants)*
        }
    }
}

fn raw(model: &Model, constant: &Constant) -> TokenStream {
    let Constant { name, origin, meaning, .. } = constant;
    let (doc, gate) = (spell::described(meaning.as_deref(), name, origin), spell::gate(origin));
    let (name, ty, value) = (ident(name), spell::constant_type(constant), spell::value(model, constant));
    quote!(#doc #gate pub const #name: #ty = #value;)
}
