//! Marker types, run-time tables and listing macros for info queries.

use super::constants::member_names;
use super::spell::{self, IMPORTS, Scope};
use crate::ctype::{CType, Class, Definition};
use crate::model::{Count, DataType, Group, Model, VERSION_TYPE};
use crate::names;
use std::collections::{BTreeMap, HashMap};

/// The file of one family.
pub fn family(model: &Model, family: &Group) -> String {
    let newtype = names::newtype(&family.name);
    let mut out =
        format!("//! The queries of `{}`.\n\n{IMPORTS}use super::{{describe::*, types}};\n\n", family.functions[0]);
    let mut table = String::new();
    for (index, query) in model.queries_of(family).enumerate() {
        let constant = &model.constants[query.constant];
        let (name, value, origin) = (&constant.name, &constant.value, &constant.origin);
        let input = query.input.as_ref().map_or("()".to_owned(), |input| rust_type(model, input, Scope::Local));
        let output = rust_type(model, &query.result, Scope::Local);
        put!(out, "query! {{\n    /// `{}`: {}", query.result, spell::source(name, origin));
        put!(out, "    {name}: {newtype}[{index}] = {value}, {input} => {output}\n}}");
        let input =
            query.input.as_ref().map_or("None".to_owned(), |input| format!("Some(types::{})", constant_name(input)));
        put!(
            table,
            "    QueryInfo {{ name: \"{name}\", value: {value}, output: types::{}, input: {input}, version: {:?}, \
             extension: {:?}, beta: {}, alias_of: {:?} }},",
            constant_name(&query.result),
            origin.version.map(|version| (version.0, version.1)),
            origin.extensions.first(),
            origin.beta,
            constant.alias_of,
        );
    }
    put!(out, "\nimpl Sealed for crate::{newtype} {{}}");
    put!(out, "\nimpl Family for crate::{newtype} {{\n    const FUNCTION: &'static str = \"{}\";", family.functions[0]);
    put!(out, "    const QUERIES: &'static [QueryInfo] = &TABLE;\n}}\n");
    put!(out, "static TABLE: [QueryInfo; {}] = [\n{table}];", model.queries_of(family).count());
    out
}

/// The file of the run-time descriptions of result types.
pub fn descriptions(model: &Model) -> String {
    let used = model.queries.iter().flat_map(|query| [&query.result].into_iter().chain(&query.input));
    let by_name: BTreeMap<_, _> = used.map(|ty| (constant_name(ty), ty)).collect();
    let mut out = format!("//! The types of queries' results.\n\n{IMPORTS}use super::describe::*;\n\n");
    by_name.iter().for_each(|(name, ty)| put!(out, "pub const {name}: Type = {};", description(model, ty)));
    out
}

/// The file of the macro that lists queries.
pub fn listing(model: &Model) -> String {
    let mut out = String::from(
        "//! Lists of queries, for macros.\n\n\
         /// Calls a macro once, with `method_name, CL_NAME, OutputType;` for each query of a family.\n\
         ///\n\
         /// Queries that are in beta or that take an input are left out. `CL_NAME` is in [`query`](crate::query) when the\n\
         /// feature of its version is on.\n\
         #[macro_export]\nmacro_rules! for_each_query {\n",
    );
    let mut beta = String::new();
    for family in model.families() {
        let members: Vec<_> = model.members(family).collect();
        let short: HashMap<_, _> = family.members.iter().zip(member_names(&family.name, &members)).collect();
        put!(out, "    ({}, $($callback:ident)::+) => {{ $($callback)::+! {{", names::newtype(&family.name));
        for query in model.queries_of(family).filter(|query| query.input.is_none()) {
            let constant = &model.constants[query.constant];
            let mut method = short[&query.constant].to_lowercase();
            if names::to_rust_identifier(&method) != method {
                method = names::to_rust_identifier(&constant.name["CL_".len()..].to_lowercase());
            }
            let rows = if constant.origin.beta { &mut beta } else { &mut out };
            put!(rows, "        {method}, {}, {};", constant.name, rust_type(model, &query.result, Scope::Exported));
        }
        put!(out, "    }} }};");
    }
    put!(out, "}}");
    let body = format!("$($callback)::+! {{\n{beta}    }}");
    for (condition, body) in [("feature = \"beta\"", &*body), ("not(feature = \"beta\")", "")] {
        put!(
            out,
            "\n/// Like [`for_each_query`], for the queries of every beta extension. Without `beta`, it does nothing."
        );
        put!(out, "#[cfg({condition})]\n#[macro_export]\nmacro_rules! for_each_beta_query {{");
        put!(out, "    ($($callback:ident)::+) => {{ {body} }};\n}}");
    }
    out
}

fn constant_name(ty: &DataType) -> String {
    let name =
        ty.to_string().replace("[]", "_array").replace('*', "_pointer").replace(['[', ' '], "_").replace(']', "");
    format!("{name}_type")
}

fn is_version(model: &Model, name: &str) -> bool {
    name.starts_with(VERSION_TYPE) && super::version_bits(model).is_some()
}

fn rust_type(model: &Model, ty: &DataType, scope: Scope) -> String {
    if ty.is_string() {
        return "str".to_owned();
    }
    let element = match ty.element.name() {
        Some("cl_bool") if ty.count == Count::One => "bool".to_owned(),
        Some(name) if is_version(model, name) => format!("{}Version", scope.root()),
        // Every other entry of a property list is a value rather than a name.
        Some(name)
            if model.group(name).is_some()
                && name != "cl_bool"
                && !(name.contains("_propert") && ty.count == Count::Any) =>
        {
            format!("{}{}", scope.root(), names::newtype(name))
        }
        Some("unsigned char") => "u8".to_owned(),
        _ => spell::ty(&ty.element, scope),
    };
    match ty.count {
        Count::One => element,
        Count::Exactly(length) => format!("[{element}; {length}]"),
        Count::Any => format!("[{element}]"),
    }
}

fn description(model: &Model, ty: &DataType) -> String {
    let (element, rust) = (element(model, &ty.element), spell::ty(&ty.element, Scope::Local));
    format!(
        "Type {{ c_name: \"{ty}\", element: Element::{element}, element_size: size_of::<{rust}>(), count: Count::{:?} }}",
        ty.count
    )
}

fn element(model: &Model, ty: &CType) -> String {
    let name = match ty {
        CType::Named(name) => name.as_str(),
        CType::ConstPointer(target) if target.name() == Some("char") => return "CString".to_owned(),
        _ => return "Pointer".to_owned(),
    };
    let kind = match (model.types.resolve(name), model.types.primitive(name)) {
        _ if name == "cl_bool" => "Bool",
        _ if name == "char" => "Char",
        _ if is_version(model, name) => "Version",
        (Some(Definition::Record(record)), _) => {
            let fields = record.fields.iter().map(|field| {
                let ty = match &field.ty {
                    CType::Array(element, length) => {
                        DataType { element: *element.clone(), count: Count::Exactly(*length) }
                    }
                    other => DataType { element: other.clone(), count: Count::One },
                };
                let offset = format!("core::mem::offset_of!({name}, {})", names::to_rust_identifier(&field.name));
                format!(
                    "\n    Field {{ name: \"{}\", offset: {offset}, ty: {} }},",
                    field.name,
                    description(model, &ty)
                )
            });
            return format!("Struct(&[{}\n])", fields.collect::<String>());
        }
        (_, Some(primitive)) if model.group(name).is_some() => {
            let signed = primitive.class == Class::Signed;
            return format!("Named {{ names: crate::{}::NAMES, signed: {signed} }}", names::newtype(name));
        }
        (_, Some(primitive)) => match primitive.class {
            Class::Signed => "Signed",
            Class::Float => "Float",
            _ if primitive.size == 1 => "Byte",
            _ => "Unsigned",
        },
        _ if name.starts_with("cl_") => "Handle",
        _ => "Pointer",
    };
    kind.to_owned()
}
