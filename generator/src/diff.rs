//! What changed between two sets of headers.

use crate::document::Document;
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

/// The differences, each list sorted by kind and name.
#[derive(Debug, Default, Serialize)]
pub struct Diff {
    pub added: Vec<Item>,
    pub removed: Vec<Item>,
    pub changed: Vec<Change>,
    /// Queries that the new headers add, and whose type neither they nor the data file give.
    pub untyped_queries: Vec<String>,
    /// New errors that count as such for no better reason than the comment above them. One may be a status.
    pub unconfirmed_errors: Vec<String>,
}

/// A name that only one side has.
#[derive(Debug, Serialize)]
pub struct Item {
    pub kind: &'static str,
    pub name: String,
    #[serde(flatten)]
    pub state: State,
}

/// A name whose value or type differs.
#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: &'static str,
    pub name: String,
    pub old: State,
    pub new: State,
}

/// What is compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct State {
    pub value: Option<serde_json::Value>,
    #[serde(rename = "type")]
    pub c_type: Option<String>,
    #[serde(skip)]
    shown_value: Option<String>,
}

impl Diff {
    pub fn between(old: &Document, new: &Document) -> Self {
        let (mut before, mut diff) = (states(old), Self::default());
        for ((kind, name), state) in states(new) {
            match before.remove(&(kind, name)) {
                None => diff.added.push(Item { kind, name: name.into(), state }),
                Some(old) if old != state => diff.changed.push(Change { kind, name: name.into(), old, new: state }),
                Some(_) => {}
            }
        }
        diff.removed =
            before.into_iter().map(|((kind, name), state)| Item { kind, name: name.into(), state }).collect();
        let known: HashSet<_> = old.untyped_queries.iter().collect();
        diff.untyped_queries = new.untyped_queries.iter().filter(|name| !known.contains(name)).cloned().collect();
        let known: HashSet<_> = old.errors.iter().map(|error| &error.name).collect();
        diff.unconfirmed_errors = new.unconfirmed_errors.iter().filter(|name| !known.contains(name)).cloned().collect();
        diff
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changed.is_empty()
    }
}

fn states(document: &Document) -> BTreeMap<(&'static str, &str), State> {
    let typed = |c_type| State { c_type: Some(c_type), ..State::default() };
    let mut states = BTreeMap::new();
    for constant in document.all_constants() {
        let (value, shown_value) = (Some(constant.value.clone()), Some(constant.exact_value().to_string()));
        states
            .insert(("constant", &*constant.name), State { value, c_type: Some(constant.c_type.clone()), shown_value });
    }
    states.extend(document.queries.iter().map(|query| (("query", &*query.name), typed(query.c_type.clone()))));
    states.extend(document.functions.iter().map(|function| (("function", &*function.name), typed(function.c_type()))));
    let types = document.types.iter().filter(|ty| !ty.is_function_pointer());
    states.extend(types.map(|ty| (("type", &*ty.name), typed(ty.c_type()))));
    states.extend(document.extensions.iter().map(|extension| (("extension", &*extension.name), State::default())));
    states
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.c_type.iter().try_for_each(|c_type| write!(f, " {c_type}"))?;
        self.shown_value.iter().try_for_each(|value| write!(f, " = {value}"))
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (sign, items) in [('+', &self.added), ('-', &self.removed)] {
            for Item { kind, name, state } in items {
                writeln!(f, "{sign} {kind} {name}{}{state}", if state.c_type.is_some() { ":" } else { "" })?;
            }
        }
        for Change { kind, name, old, new } in &self.changed {
            let (old, new) = without_shared_fields(old.to_string(), new.to_string());
            writeln!(f, "~ {kind} {name}:{old} ->{new}")?;
        }
        self.untyped_queries.iter().try_for_each(|name| writeln!(f, "? query {name} has no type yet"))?;
        for name in &self.unconfirmed_errors {
            writeln!(f, "? constant {name} is an error by its heading alone")?;
        }
        writeln!(f, "{} added, {} removed, {} changed", self.added.len(), self.removed.len(), self.changed.len())
    }
}

/// Cuts from two long struct definitions the leading fields that they share.
fn without_shared_fields(old: String, new: String) -> (String, String) {
    let shared = old.split_inclusive(';').zip(new.split_inclusive(';')).take_while(|(a, b)| a == b);
    match shared.map(|(field, _)| field.len()).sum() {
        0..200 => (old, new),
        length => (format!(" {{ ...{}", &old[length..]), format!(" {{ ...{}", &new[length..])),
    }
}
