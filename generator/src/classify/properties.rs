//! Finds the property lists, and gives each its keys and the types of their values.

use super::{parameters, queries};
use crate::ctype::CType;
use crate::facts::Facts;
use crate::model::{Key, Model, PropertyList};
use std::collections::{BTreeSet, HashMap};

pub fn classify(model: &Model, facts: &Facts) -> Vec<PropertyList> {
    let parameters = model.functions.iter().flat_map(|function| &function.signature.parameters);
    let lists: BTreeSet<_> = parameters.filter_map(|parameter| parameters::property_list(model, parameter)).collect();
    let rows: HashMap<_, _> = facts.properties.iter().map(|row| ((&*row.list, &*row.key), row)).collect();
    let index: HashMap<_, _> = model.constants.iter().zip(0..).map(|(known, index)| (&known.name, index)).collect();
    let list = |&name: &&str| {
        // An extension's list that has no keys of its own takes those of the core list that it is named after.
        let core = || model.group(name.rsplit_once('_')?.0).filter(|core| lists.contains(core.name.as_str()));
        let keys = model.group(name).or_else(core).into_iter().flat_map(|group| {
            group.members.iter().filter_map(|&constant| {
                let key = &model.constants[constant].name;
                let row = rows.get(&(&*group.name, &**key));
                let value = row.and_then(|row| queries::c_type(&row.value, &model.types));
                // Headers that lack the end of a run of values cannot have that key written.
                let end = row.and_then(|row| row.end.as_ref()).map_or(Some(None), |end| index.get(end).map(Some))?;
                let value = value.filter(|value| fits_an_element(model, value)).unwrap_or_else(|| CType::named(name));
                (!facts.not_keys.contains(key)).then_some(Key { constant, value, end: end.copied() })
            })
        });
        PropertyList { name: name.to_owned(), keys: keys.collect() }
    };
    lists.iter().map(list).collect()
}

fn fits_an_element(model: &Model, ty: &CType) -> bool {
    ty.name().is_none_or(|name| model.types.is_integer(name) || model.types.is_handle(name) || name == "cl_float")
}
