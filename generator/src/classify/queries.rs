//! Gives each info query its function and types.

use crate::ctype::{CType, Types};
use crate::facts::{Facts, QueryRow};
use crate::model::{Constant, Count, DataType, Function, Group, Query, Role};
use std::collections::{HashMap, HashSet};

/// Each `clGet*Info` function with the type of its `param_name`.
pub fn families(functions: &[Function]) -> Vec<(&str, &str)> {
    let getters = functions.iter().filter(|function| function.is_info_getter());
    let family = |function: &'_ Function| {
        let parameters = &function.signature.parameters;
        parameters
            .iter()
            .rposition(|parameter| parameter.ty.name().is_some_and(|ty| ty.starts_with("cl_") && ty.contains("_info")))
    };
    getters.filter_map(|f| Some((f.name.as_str(), f.signature.parameters[family(f)?].ty.name()?))).collect()
}

/// Returns the typed queries, and the names of those that no row gives a known type. Earlier rows win.
pub fn classify(
    constants: &[Constant],
    groups: &[Group],
    rows: &[&QueryRow],
    types: &Types,
    facts: &Facts,
) -> (Vec<Query>, Vec<String>) {
    let mut rows_of: HashMap<&str, Vec<&QueryRow>> = HashMap::new();
    rows.iter().for_each(|row| rows_of.entry(&row.name).or_default().push(row));
    let values: HashMap<_, _> = constants.iter().filter_map(|c| Some((c.name.as_str(), c.value.integer()?))).collect();
    let families: HashMap<_, _> = groups.iter().filter(|g| !g.functions.is_empty()).map(|g| (&g.name, g)).collect();
    let group_names: HashSet<_> = groups.iter().map(|group| group.name.as_str()).collect();
    let (mut queries, mut untyped) = (Vec::new(), Vec::new());
    for (index, constant) in constants.iter().enumerate().filter(|(_, constant)| constant.role == Role::Member) {
        let Some(family) = constant.groups.iter().find_map(|name| families.get(name)) else { continue };
        let names = [&constant.name].into_iter().chain(&constant.aliases);
        let typed = names.filter_map(|name| rows_of.get(name.as_str())).flatten().find_map(|row| {
            let input = row.input.as_deref().map(|input| data_type(input, types, &values));
            Some((data_type(&row.result, types, &values)?, input.map_or(Some(None), |input| input.map(Some))?))
        });
        let Some((result, input)) = typed else {
            untyped.push(constant.name.clone());
            continue;
        };
        let suffix = constant.name.rsplit('_').next().unwrap_or_default();
        let function = family.functions.iter().find(|name| name.ends_with(suffix)).unwrap_or(&family.functions[0]);
        let group = facts.values.get(&constant.name).map(String::as_str).or(result.element.name());
        let is_as_wide = |name| types.size_of(&CType::named(name)) == types.size_of(&result.element);
        let is_handle = result.element.name().is_some_and(|name| types.is_handle(name));
        // Only the core's handles are known never to be null.
        let may_be_null = facts.nullable.contains(&constant.name) || constant.origin.version.is_none();
        queries.push(Query {
            nullable: result.count == Count::One && (is_handle && may_be_null || result.element.pointee().is_some()),
            constant: index,
            family: family.name.clone(),
            function: function.clone(),
            values: group.filter(|name| group_names.contains(name) && is_as_wide(name)).map(str::to_owned),
            sizes: facts.sizes.get(&constant.name).filter(|name| values.contains_key(name.as_str())).cloned(),
            result,
            input,
        });
    }
    (queries, untyped)
}

/// Parses `T`, `T[]` or `T[N]`, unless `T` or `N` is unknown to these headers.
fn data_type(text: &str, types: &Types, values: &HashMap<&str, i128>) -> Option<DataType> {
    let (element, count) = match text.strip_suffix(']').and_then(|text| text.rsplit_once('[')) {
        None => (text, Count::One),
        Some((element, "")) => (element, Count::Any),
        Some((element, length)) => {
            let length = length.parse().ok().or_else(|| usize::try_from(*values.get(length)?).ok())?;
            (element, Count::Exactly(length))
        }
    };
    let element = c_type(element.trim(), types)?;
    (types.size_of(&element) > 0).then_some(DataType { element, count })
}

/// Parses a name with any number of `*`, unless the name is unknown to these headers.
pub fn c_type(text: &str, types: &Types) -> Option<CType> {
    let Some(target) = text.strip_suffix('*').map(str::trim) else {
        return types.knows(text).then(|| CType::named(text));
    };
    Some(match target.strip_prefix("const ").filter(|name| !name.ends_with('*')) {
        Some(name) => CType::ConstPointer(Box::new(c_type(name, types)?)),
        None => CType::Pointer(Box::new(c_type(target, types)?)),
    })
}
