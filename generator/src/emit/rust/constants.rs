//! Raw constants, and the newtypes of enums, flags and errors.

use super::spell::{self, IMPORTS};
use crate::model::{Constant, Group, Model, Role};
use crate::names;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The constants that belong to no group's file, by the module for their header.
pub fn ungrouped(model: &Model) -> BTreeMap<String, String> {
    let groups: HashSet<_> = model.groups.iter().map(|group| &group.name).collect();
    let mut modules = BTreeMap::new();
    for constant in &model.constants {
        if constant.role != Role::Error && !constant.groups.first().is_some_and(|group| groups.contains(group)) {
            let stem = constant.origin.header.trim_end_matches(".h").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let start =
                || format!("//! The constants of one header that are in no enum or set of flags.\n\n{IMPORTS}\n");
            raw(modules.entry(format!("from_{}", stem.to_lowercase())).or_insert_with(start), model, constant, "");
        }
    }
    modules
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
    let mut out = format!("//! `{name}`.\n\n");
    let (kind, what) = if group.is_flags { ("flags", "A set of flags") } else { ("enumeration", "A value") };
    put!(out, "{kind}! {{\n    /// {what} of `{name}`. Values that the headers do not name are kept as they are.");
    put!(out, "    {newtype}(crate::sys::{name})\n}}");
    associated(&mut out, model, &newtype, name, group.is_flags, &model.members(group).collect::<Vec<_>>());
    raw_module(&mut out, model, owned.iter().copied());
    out
}

/// The file of the error codes.
pub fn errors(model: &Model) -> String {
    let mut out = format!("//! Error codes.\n\n{}", include_str!("../../../templates/error.rs"));
    associated(&mut out, model, "Error", "cl_int", false, &model.errors());
    raw_module(&mut out, model, model.errors().into_iter());
    out
}

/// The names of a group's members within its newtype. Where two would be the same, the later keeps its C name.
pub fn member_names<'a>(typedef: &str, members: &[&'a Constant]) -> Vec<&'a str> {
    let mut taken = HashSet::from(["NAMES", "FUNCTION", "QUERIES"]);
    let name = |member: &&'a Constant| {
        Some(names::member(typedef, &member.name)).filter(|name| taken.insert(name)).unwrap_or(&member.name)
    };
    members.iter().map(name).collect()
}

fn associated(out: &mut String, model: &Model, newtype: &str, typedef: &str, is_flags: bool, members: &[&Constant]) {
    put!(out, "\nimpl {newtype} {{");
    for (member, name) in members.iter().zip(member_names(typedef, members)) {
        put!(out, "    /// `{}`: {}", member.name, spell::source(&member.name, &member.origin));
        put!(
            out,
            "{}    pub const {name}: Self = Self({});",
            spell::gate(&member.origin, "    "),
            spell::value(model, member)
        );
    }
    put!(out, "\n    /// Every name, with its value.");
    put!(out, "    pub const NAMES: &'static crate::Names = &NAMES;\n}}\n");
    put!(out, "static NAMES: crate::Names = crate::Names {{ c_type: \"{typedef}\", is_flags: {is_flags}, entries: &[");
    members.iter().for_each(|member| put!(out, "    (\"{}\", {}),", member.name, member.value));
    put!(out, "] }};");
}

fn raw_module<'a>(out: &mut String, model: &Model, constants: impl Iterator<Item = &'a Constant>) {
    put!(out, "\npub(crate) mod raw {{\n    use crate::sys::types::*;\n");
    constants.for_each(|constant| raw(out, model, constant, "    "));
    put!(out, "}}");
}

fn raw(out: &mut String, model: &Model, constant: &Constant, indent: &str) {
    let Constant { name, origin, .. } = constant;
    let (ty, value) = (spell::constant_type(constant), spell::value(model, constant));
    put!(out, "{indent}/// {}", spell::source(name, origin));
    put!(out, "{}{indent}pub const {name}: {ty} = {value};", spell::gate(origin, indent));
}
