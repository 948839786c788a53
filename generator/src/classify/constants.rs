//! Gives each constant its role, type and groups.

use super::headings::{Context, Heading};
use crate::ctype::Types;
use crate::model::{Constant, Role, Spelling, VERSION_TYPE};
use crate::read::Define;
use std::collections::HashMap;

/// Khronos hands out error codes for extensions from here down. No other constant is written so.
const FIRST_EXTENSION_ERROR: i128 = -1000;

/// The types that headings name without a typedef, each with the type that its values call for.
pub fn undeclared_types(defines: &[Define], context: &Context) -> Vec<(String, String)> {
    let mut found: HashMap<String, &str> = HashMap::new();
    for define in defines {
        if let (Some(Heading::Undeclared(name)), Some(_)) = (context.heading(define), define.value.integer()) {
            let base = found.entry(name).or_insert("cl_uint");
            if define.spelling == Spelling::Shift {
                *base = "cl_bitfield";
            }
        }
    }
    found.into_iter().map(|(name, base)| (name, base.to_owned())).collect()
}

/// Classifies `define`. `family` is the query family that a table of queries puts it in.
pub fn classify(define: &Define, family: Option<&str>, context: &Context) -> Constant {
    let mut constant = Constant {
        name: define.name.clone(),
        value: define.value.clone(),
        value_32: define.value_32,
        c_type: define.c_type.clone(),
        spelling: define.spelling,
        role: Role::Plain,
        groups: Vec::new(),
        aliases: Vec::new(),
        alias_of: None,
        meaning: None,
        causes: None,
        origin: define.origin.clone(),
    };
    let Some(value) = define.value.integer() else { return constant };
    // An extension's own name and version stand wherever they like.
    if define.name.ends_with("_EXTENSION_VERSION") && context.types.knows(VERSION_TYPE) {
        constant.c_type = VERSION_TYPE.to_owned();
        return constant;
    }
    let holds = |name: &String| context.types.primitive(name).is_some_and(|primitive| primitive.holds(value));
    let stated = context.facts.types.get(&define.name).filter(|names| names.iter().any(holds));
    let heading = stated.cloned().map(Heading::Types).or_else(|| context.heading(define));
    let ends_list = define.name.contains("_LIST_END");
    let under_errors = heading == Some(Heading::Errors) && family.is_none() && holds(&"int".to_owned());
    let in_error_range = is_in_error_range(&constant);
    if !ends_list && stated.is_none() && (under_errors || in_error_range && define.origin.header != "cl_platform.h") {
        (constant.role, constant.c_type) = (Role::Error, "cl_int".to_owned());
        return constant;
    }
    let mut types = match heading {
        Some(Heading::Types(types)) => types,
        _ => Vec::new(),
    };
    let is_family = |name: &String| context.families.values().any(|family| family == name);
    if family.is_some() || ends_list {
        types.retain(|name| !is_family(name) || Some(name.as_str()) == family);
    }
    types.extend(family.map(str::to_owned).filter(|family| !types.contains(family)));
    if is_group(&define.c_type, context.types) && !types.contains(&define.c_type) {
        types.insert(0, define.c_type.clone());
    }
    let lists = context.lists.get(define.name.as_str()).into_iter().flatten();
    types.extend(Vec::from_iter(lists.filter(|&list| !types.contains(list)).cloned()));
    types.retain(holds);
    if let Some(first) = types.first() {
        constant.c_type.clone_from(first);
    }
    types.retain(|name| is_group(name, context.types));
    constant.role = if types.is_empty() || ends_list { Role::Plain } else { Role::Member };
    constant.groups = types;
    constant
}

/// Whether a constant's value alone shows it to be an error.
pub fn is_in_error_range(constant: &Constant) -> bool {
    constant.spelling == Spelling::Negative && constant.value.integer() <= Some(FIRST_EXTENSION_ERROR)
}

/// Whether a typedef stands for a set of named values, rather than for a number.
fn is_group(name: &str, types: &Types) -> bool {
    let is_scalar = types.chain(name).nth(1).is_none_or(|base| !base.starts_with("cl_") && base != "intptr_t");
    !is_scalar && !name.starts_with(VERSION_TYPE) && !matches!(name, "cl_bitfield" | "cl_properties")
}
