//! Marker types, run-time tables and listing macros for info queries.

use super::source::{self, doc, ident, number, option};
use super::spell::{self, Scope};
use crate::ctype::{CType, Class, Definition};
use crate::emit::{escape, member_names};
use crate::model::{Count, DataType, Group, Model, Query, VERSION_TYPE};
use crate::names;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::{BTreeMap, HashMap};

/// The file of one family.
pub fn family(model: &Model, family: &Group) -> String {
    let (newtype, function) = (ident(&names::newtype(&family.name)), &family.functions[0]);
    let markers = model.queries_of(family).enumerate().map(|(index, query)| {
        let constant = &model.constants[query.constant];
        let meaning = constant.meaning.as_ref().map(|text| escape::markdown(text) + " ").unwrap_or_default();
        let doc = doc(&format!("`{}`: {meaning}{}", query.result, spell::source(&constant.name, &constant.origin)));
        let input = query.input.as_ref().map_or(quote!(()), |input| rust_type(model, input, Scope::Local));
        let (output, index) = (rust_type(model, &query.named_result(), Scope::Local), number(index));
        let (marker, name, value) = (ident(&constant.name), &constant.name, spell::value(model, constant));
        quote! {
            #doc
            pub struct #marker;
            impl Sealed for #marker {}
            impl Query for #marker {
                type Family = crate::#newtype;
                type Output = #output;
                type Input = #input;
                const VALUE: u32 = #value;
                const NAME: &'static str = #name;
                const INFO: &'static QueryInfo = &TABLE[#index];
            }
        }
    });
    let rows: Vec<_> = model.queries_of(family).map(|query| row(model, query)).collect();
    let (imports, count) = (spell::imports(), number(rows.len()));
    let items = quote! {
        #imports
        use super::{describe::*, types};
        #(#markers)*
        impl Sealed for crate::#newtype {}
        impl Family for crate::#newtype {
            const FUNCTION: &'static str = #function;
            const QUERIES: &'static [QueryInfo] = &TABLE;
        }
        static TABLE: [QueryInfo; #count] = [#(#rows),*];
    };
    source::file(&format!("The queries of `{function}`."), items)
}

fn row(model: &Model, query: &Query) -> TokenStream {
    let constant = &model.constants[query.constant];
    let (name, value, origin) = (&constant.name, spell::value(model, constant), &constant.origin);
    let output = constant_name(&query.named_result());
    let input = option(query.input.as_ref().map(constant_name).map(|name| quote!(types::#name)));
    let (version, extension) = (option(origin.version.map(spell::version)), option(origin.extensions.first()));
    let (beta, alias_of) = (origin.beta, option(constant.alias_of.as_ref()));
    quote! {
        QueryInfo {
            name: #name, value: #value, output: types::#output, input: #input,
            version: #version, extension: #extension, beta: #beta, alias_of: #alias_of,
        }
    }
}

/// The file of the run-time descriptions of result types.
pub fn descriptions(model: &Model) -> String {
    let used = model.queries.iter().flat_map(|query| [query.named_result()].into_iter().chain(query.input.clone()));
    let by_name: BTreeMap<_, _> = used.map(|ty| (constant_name(&ty), ty)).collect();
    let (names, descriptions) = (by_name.keys(), by_name.values().map(|ty| description(model, ty)));
    let imports = spell::imports();
    let items = quote!(#imports use super::describe::*; #(pub const #names: Type = #descriptions;)*);
    source::file("The types of queries' results.", items)
}

/// The file of the macros that list queries.
pub fn listing(model: &Model) -> String {
    let arms = model.families().map(|family| {
        let members: Vec<_> = model.members(family).collect();
        let short: HashMap<_, _> = family.members.iter().zip(member_names(&family.name, &members)).collect();
        let is_listed = |query: &&Query| query.input.is_none() && !model.constants[query.constant].origin.beta;
        let rows = model.queries_of(family).filter(is_listed).map(|query| {
            let name = &model.constants[query.constant].name;
            let mut method = short[&query.constant].to_lowercase();
            if names::to_rust_identifier(&method) != method {
                method = name["CL_".len()..].to_lowercase();
            }
            let (method, name) = (ident(&method), ident(name));
            let output = rust_type(model, &query.named_result(), Scope::Exported);
            quote!(#method, #name, #output;)
        });
        let newtype = ident(&names::newtype(&family.name));
        (quote!(#newtype,), rows.collect())
    });
    let about = doc("Calls a macro once, with `method_name, CL_NAME, OutputType;` for each query of a family.\n\n\
         Queries that are in beta or that take an input are left out. `CL_NAME` is in [`query`](crate::query) when the\n\
         feature of its version is on.");
    let mut out =
        format!("//! Lists of queries, for macros.\n\n{}", source::listing(about, "for_each_query", arms.collect()));
    let about = doc("Calls a macro once, with `CL_NAME,` for every query of every family.\n\n\
         Those of beta extensions are among them when the `beta` feature is on.");
    for (condition, with_beta) in [(quote!(feature = "beta"), true), (quote!(not(feature = "beta")), false)] {
        let constants = model.queries.iter().map(|query| &model.constants[query.constant]);
        let names =
            constants.filter(|constant| with_beta || !constant.origin.beta).map(|constant| ident(&constant.name));
        let arms = vec![(quote!(), names.map(|name| quote!(#name,)).collect())];
        out += &format!("\n{}", source::listing(quote!(#about #[cfg(#condition)]), "for_each_query_name", arms));
    }
    out
}

fn constant_name(ty: &DataType) -> Ident {
    let name =
        ty.to_string().replace("[]", "_array").replace('*', "_pointer").replace(['[', ' '], "_").replace(']', "");
    format_ident!("{name}_type")
}

fn is_version(model: &Model, name: &str) -> bool {
    name.starts_with(VERSION_TYPE) && model.version_bits().is_some()
}

fn rust_type(model: &Model, ty: &DataType, scope: Scope) -> TokenStream {
    let root = scope.root();
    let element = match ty.element.name() {
        _ if ty.is_string() => return quote!(str),
        Some(name) if is_version(model, name) => quote!(#root::Version),
        Some("unsigned char") => quote!(u8),
        // A `bool` is narrower than a `cl_bool`.
        Some("cl_bool") if ty.count != Count::One => spell::ty(&ty.element, scope),
        _ if ty.is_property_list() => spell::ty(&ty.element, scope),
        _ => spell::meaningful_type(model, &ty.element, scope),
    };
    match ty.count {
        Count::One => element,
        Count::Exactly(length) => {
            let length = number(length);
            quote!([#element; #length])
        }
        Count::Any => quote!([#element]),
    }
}

fn description(model: &Model, ty: &DataType) -> TokenStream {
    let (c_name, element, rust) = (ty.to_string(), element(model, &ty.element), spell::ty(&ty.element, Scope::Local));
    let count = match ty.count {
        Count::One => quote!(One),
        Count::Exactly(length) => quote!(Exactly(#length)),
        Count::Any => quote!(Any),
    };
    quote!(Type { c_name: #c_name, element: Element::#element, element_size: size_of::<#rust>(), count: Count::#count })
}

fn element(model: &Model, ty: &CType) -> TokenStream {
    let name = match ty {
        CType::Named(name) => name.as_str(),
        _ if ty.is_string() => return quote!(CString),
        _ => return quote!(Pointer),
    };
    match (model.types.resolve(name), model.types.primitive(name)) {
        _ if name == "cl_bool" => quote!(Bool),
        _ if name == "char" => quote!(Char),
        _ if is_version(model, name) => quote!(Version),
        (Some(Definition::Record(record)), _) => {
            let fields = record.fields.iter().map(|field| {
                let ty = match &field.ty {
                    CType::Array(element, length) => {
                        DataType { element: *element.clone(), count: Count::Exactly(*length) }
                    }
                    other => DataType { element: other.clone(), count: Count::One },
                };
                let (record, c_name, name, ty) =
                    (ident(name), &field.name, ident(&field.name), description(model, &ty));
                quote!(Field { name: #c_name, offset: core::mem::offset_of!(#record, #name), ty: #ty })
            });
            quote!(Struct(&[#(#fields),*]))
        }
        (_, Some(primitive)) if model.group(name).is_some() => {
            let (newtype, signed) = (ident(&names::newtype(name)), primitive.class == Class::Signed);
            quote!(Named { names: crate::#newtype::NAMES, signed: #signed })
        }
        (_, Some(primitive)) => match primitive.class {
            Class::Signed => quote!(Signed),
            Class::Float => quote!(Float),
            _ if primitive.size == 1 => quote!(Byte),
            _ => quote!(Unsigned),
        },
        _ if name.starts_with("cl_") => quote!(Handle),
        _ => quote!(Pointer),
    }
}
