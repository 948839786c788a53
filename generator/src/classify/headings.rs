//! Works out what the comment over a block of defines says about them.

use crate::ctype::Types;
use crate::facts::Facts;
use crate::model::Spelling;
use crate::names;
use crate::read::Define;
use std::collections::HashMap;

/// The longest heading, in words. Longer comments are prose, and name types in passing.
const MAX_WORDS: usize = 12;

/// What a heading says of the constants under it.
#[derive(Clone, Debug, PartialEq)]
pub enum Heading {
    Errors,
    /// They are values of these types.
    Types(Vec<String>),
    /// They are values of a type that the headers name but do not declare.
    Undeclared(String),
}

/// What headings are resolved against.
pub struct Context<'a> {
    pub types: &'a Types,
    pub facts: &'a Facts,
    /// The query family that each `clGet*Info` function takes.
    pub families: &'a HashMap<&'a str, &'a str>,
    /// The result type of each query.
    pub results: HashMap<&'a str, &'a str>,
    /// The property lists that the data file makes each constant a key of.
    pub lists: HashMap<&'a str, Vec<String>>,
}

impl Context<'_> {
    /// What the nearest heading that says anything says about `define`.
    pub fn heading(&self, define: &Define) -> Option<Heading> {
        define.headings.iter().find_map(|text| self.resolve(text, define))
    }

    fn resolve(&self, text: &str, define: &Define) -> Option<Heading> {
        let extensions = &define.origin.extensions;
        let words: Vec<_> = text.split(' ').collect();
        let one = |name: &str| Heading::Types(vec![name.to_owned()]);
        if let Some(name) = self.facts.headings.get(text).filter(|name| self.types.is_integer(name)) {
            return Some(one(name));
        } else if words.len() > MAX_WORDS && !text.starts_with("cl_") {
            return None;
        } else if words.iter().take(3).any(|word| matches!(word.to_lowercase().as_str(), "error" | "errors")) {
            return Some(Heading::Errors);
        }
        let named = words.iter().filter(|word| word.starts_with("cl_") && self.types.is_integer(word));
        let named: Vec<_> = named.map(|&word| word.to_owned()).collect();
        if !named.is_empty() {
            return Some(Heading::Types(named));
        }
        let mentioned =
            |table: &HashMap<&str, &'_ str>| words.iter().find_map(|word| table.get(word).map(|ty| ty.to_string()));
        // A heading that names a function may head its queries or their results. A query is named after its family.
        let heads_queries = |family: &String| {
            define.spelling == Spelling::Enumerant
                && names::member(family, &define.name).len() + "CL_".len() < define.name.len()
        };
        let result = mentioned(&self.results).filter(|ty| self.types.is_integer(ty));
        if let Some(ty) = result.or_else(|| mentioned(self.families).filter(heads_queries)) {
            return Some(one(&ty));
        }
        let ([name] | [name, "bitfield"]) = words[..] else { return None };
        let stem = name.strip_prefix("cl_").filter(|_| !self.types.knows(name))?;
        if extensions.iter().any(|extension| extension == name) {
            return None;
        }
        // Headings now and then leave out the vendor, or the first word, of the typedef that they mean.
        let with_vendor = extensions.iter().map(|extension| format!("{name}_{}", names::vendor(extension)));
        let longer = self.types.0.keys().filter(|known| known.splitn(3, '_').nth(2) == Some(stem)).cloned();
        let meant = with_vendor.chain(longer).find(|known| self.types.is_integer(known));
        Some(meant.map_or_else(|| Heading::Undeclared(name.to_owned()), |name| one(&name)))
    }
}
