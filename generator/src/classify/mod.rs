//! Turns [`Declarations`] into the [`Model`], from the headers' structure first and from the data file second.

mod aliases;
mod calls;
mod constants;
mod errors;
mod extensions;
mod headings;
mod parameters;
mod properties;
mod queries;

use crate::ctype::{CType, Definition, Types};
use crate::facts::{Facts, QueryRow};
use crate::model::{Constant, Group, Model, Role, Spelling};
use crate::read::Declarations;
use headings::Context;
use std::collections::{BTreeMap, HashMap};

impl Model {
    /// Classifies what a set of headers declares.
    pub fn new(declarations: Declarations, facts: &Facts) -> Self {
        let Declarations { versions, defines, skipped, mut types, type_origins, functions, extensions, query_rows } =
            declarations;
        let getters = queries::families(&functions);
        let families: HashMap<_, _> = getters.iter().copied().collect();
        let mut rows: Vec<&QueryRow> = facts.queries.iter().chain(&query_rows).collect();
        // The C++ header also lists what clSetKernelExecInfo takes.
        rows.retain(|row| getters.iter().any(|(_, family)| *family == row.family));
        let family_of: HashMap<_, _> = rows.iter().rev().map(|row| (row.name.as_str(), row.family.as_str())).collect();
        let results: HashMap<_, _> = rows.iter().rev().map(|row| (row.name.as_str(), row.result.as_str())).collect();

        let mut lists: HashMap<&str, Vec<String>> = HashMap::new();
        facts.properties.iter().for_each(|row| lists.entry(&row.key).or_default().push(row.list.clone()));

        declare(&mut types, facts.typedefs.clone());
        let context =
            Context { types: &types, facts, families: &families, results: results.clone(), lists: lists.clone() };
        let undeclared = constants::undeclared_types(&defines, &context);
        declare(&mut types, undeclared);
        let context = Context { types: &types, facts, families: &families, results, lists };

        let classify =
            |define: &crate::read::Define| constants::classify(define, family_of.get(&*define.name).copied(), &context);
        let mut constants: Vec<_> = defines.iter().map(classify).collect();
        aliases::link(&mut constants, &defines);
        explain(&mut constants, facts);
        let groups = groups(&constants, &types, &getters);
        let (queries, untyped) = queries::classify(&constants, &groups, &rows, &types, facts);
        let mut model = Self {
            unconfirmed_errors: errors::unconfirmed(&constants),
            extensions,
            versions,
            constants,
            groups,
            queries,
            untyped,
            types,
            type_origins,
            functions,
            calls: Vec::new(),
            property_lists: Vec::new(),
            skipped,
        };
        extensions::complete(&mut model, facts);
        model.property_lists = properties::classify(&model, facts);
        model.calls = calls::classify(&model, facts);
        model
    }
}

/// Gives each constant the prose that the data file has for it, or for another of its names.
fn explain(constants: &mut [Constant], facts: &Facts) {
    for constant in constants {
        let find = |table: &HashMap<String, String>| {
            [&constant.name].into_iter().chain(&constant.aliases).find_map(|name| table.get(name)).cloned()
        };
        (constant.meaning, constant.causes) = (find(&facts.meanings), find(&facts.causes));
    }
}

/// Adds the typedefs that the headers lack.
fn declare(types: &mut Types, typedefs: Vec<(String, String)>) {
    for (name, base) in typedefs {
        if types.knows(&base) {
            types.0.entry(name).or_insert(Definition::Alias(CType::Named(base)));
        }
    }
}

fn groups(constants: &[Constant], types: &Types, getters: &[(&str, &str)]) -> Vec<Group> {
    let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, constant) in constants.iter().enumerate().filter(|(_, constant)| constant.role == Role::Member) {
        constant.groups.iter().for_each(|group| members.entry(group).or_default().push(index));
    }
    let group = |(name, mut members): (&str, Vec<usize>)| {
        members.sort_by_key(|&index| (constants[index].alias_of.is_some(), aliases::preference(&constants[index])));
        // Older headers declare property lists as bit fields too.
        let is_bit = |&index: &usize| constants[index].spelling != Spelling::Enumerant;
        let is_flags = types.chain(name).any(|base| base == "cl_bitfield") && members.iter().any(is_bit);
        let mut functions: Vec<_> =
            getters.iter().filter(|(_, family)| *family == name).map(|(f, _)| f.to_string()).collect();
        functions.sort_by_key(String::len);
        Group { name: name.to_owned(), is_flags, functions, members }
    };
    members.into_iter().map(group).collect()
}
