//! The data file: what the headers do not say, or say wrongly.

use anyhow::{Result, bail};
use std::collections::HashMap;
use std::path::Path;

/// The types of one info query, spelled as C.
#[derive(Clone, Debug)]
pub struct QueryRow {
    pub name: String,
    /// The type of the function's `param_name`.
    pub family: String,
    pub result: String,
    pub input: Option<String>,
}

/// The contents of a data file. Rows about names that a set of headers lacks have no effect on it.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub queries: Vec<QueryRow>,
    /// The type of a constant, in place of what its heading says.
    pub types: HashMap<String, String>,
    /// The type that a heading means.
    pub headings: HashMap<String, String>,
    /// Types that the headers use without declaring, and the type that each stands for.
    pub typedefs: Vec<(String, String)>,
}

impl Facts {
    /// The data file that this crate was built with.
    pub fn built_in() -> Self {
        Self::parse("facts.tsv", include_str!("../data/facts.tsv")).expect("the built-in data file is well-formed")
    }

    /// Reads a data file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &clforge_headers::read_text(path)?)
    }

    fn parse(path: &str, text: &str) -> Result<Self> {
        let mut facts = Self::default();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            let columns: Vec<_> = line.split('\t').map(str::trim).filter(|column| !column.is_empty()).collect();
            let is_name = |text: &str| crate::read::lines::words(text).next() == Some(text) && text.starts_with("cl_");
            match columns[..] {
                _ if line.is_empty() || line.starts_with('#') => {}
                ["query", name, family, result, ref input @ ..] if input.len() <= 1 => facts.queries.push(QueryRow {
                    name: name.into(),
                    family: family.into(),
                    result: result.into(),
                    input: input.first().map(|&input| input.into()),
                }),
                ["type", name, ty] => drop(facts.types.insert(name.into(), ty.into())),
                ["heading", words, ty] => drop(facts.headings.insert(words.into(), ty.into())),
                ["typedef", name, ty] if is_name(name) => facts.typedefs.push((name.into(), ty.into())),
                _ => bail!(
                    "{path}:{number}: expected, with tabs between: `query NAME FAMILY TYPE [INPUT]`, `type NAME TYPE`, \
                     `heading WORDS TYPE` or `typedef cl_NAME TYPE`"
                ),
            }
        }
        Ok(facts)
    }
}
