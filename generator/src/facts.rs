//! The data files: what the headers do not say, or say wrongly.

use crate::call::{Direction, Length, Purpose};
use crate::names::{fits, is_identifier};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// The files that a user's own data file adds to. It takes the place of `facts.tsv`.
const BASE_FILES: [(&str, &str); 2] =
    [("calls.tsv", include_str!("../data/calls.tsv")), ("meanings.tsv", include_str!("../data/meanings.tsv"))];

/// Each kind of row, with its columns.
const ROWS: &[&str] = &[
    "query NAME FAMILY TYPE [INPUT]",
    "type NAME TYPE...",
    "heading WORDS TYPE",
    "typedef cl_NAME TYPE",
    "values QUERY GROUP",
    "sizes QUERY QUERY",
    "nullable QUERY...",
    "property LIST KEY TYPE [END]",
    "not-a-key NAME...",
    "parameter FUNCTION NAME WORD...",
    "errors FUNCTION [ERROR...]",
    "release FUNCTION FUNCTION",
    "result-on-failure FUNCTION",
    "replacement FUNCTION FUNCTION",
    "depends EXTENSION NAMES...",
    "promoted EXTENSION NAME",
    "obsoleted EXTENSION NAME",
    "meaning NAME TEXT [CAUSES]",
    "note FUNCTION NAME TEXT",
];

/// The types of one info query, spelled as C.
#[derive(Clone, Debug)]
pub struct QueryRow {
    pub name: String,
    /// The type of the function's `param_name`.
    pub family: String,
    pub result: String,
    pub input: Option<String>,
}

/// One key of a property list.
#[derive(Clone, Debug)]
pub struct PropertyRow {
    pub list: String,
    pub key: String,
    /// The type of its value, spelled as C.
    pub value: String,
    /// The constant that ends a run of values.
    pub end: Option<String>,
}

/// A way in which a parameter departs from the conventions.
#[derive(Clone, Debug)]
pub enum Correction {
    Direction(Direction),
    Nullable(bool),
    Purpose(Purpose),
    Length(Option<Length>),
    Values(String),
    Meaning(String),
}

/// The contents of the data files. Rows about names that a set of headers lacks have no effect on it.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub queries: Vec<QueryRow>,
    /// The types of a constant, the main one first, in place of what its heading says.
    pub types: HashMap<String, Vec<String>>,
    /// The type that a heading means.
    pub headings: HashMap<String, String>,
    /// Types that the headers use without declaring, and the type that each stands for.
    pub typedefs: Vec<(String, String)>,
    /// The group that names the results of a query whose C type is a plain integer.
    pub values: HashMap<String, String>,
    /// The query that gives the sizes of another's buffers.
    pub sizes: HashMap<String, String>,
    /// The core queries whose handle may be null.
    pub nullable: HashSet<String>,
    pub properties: Vec<PropertyRow>,
    /// Constants of a property list's type that are values of some key.
    pub not_keys: HashSet<String>,
    /// By the name of a parameter or an error: patterns of functions, with what holds in them. A later one wins.
    pub corrections: HashMap<String, Vec<(String, Correction)>>,
    /// All the errors of a function.
    pub errors: HashMap<String, Vec<String>>,
    pub releases: HashMap<String, String>,
    pub results_on_failure: HashSet<String>,
    pub replacements: HashMap<String, String>,
    pub depends: HashMap<String, Vec<Vec<String>>>,
    pub promoted: HashMap<String, String>,
    pub obsoleted: HashMap<String, String>,
    /// A sentence about a function, a query or an error.
    pub meanings: HashMap<String, String>,
    /// What usually leads to an error.
    pub causes: HashMap<String, String>,
}

impl Facts {
    /// The data files that this crate was built with.
    pub fn built_in() -> Self {
        Self::with("facts.tsv", include_str!("../data/facts.tsv")).expect("the built-in data files are well-formed")
    }

    /// The built-in data files, with the one at `path` in the place of `facts.tsv`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::with(&path.display().to_string(), &clforge_headers::read_text(path)?)
    }

    fn with(path: &str, text: &str) -> Result<Self> {
        let mut facts = Self::default();
        for (path, text) in BASE_FILES.into_iter().chain([(path, text)]) {
            for (line, number) in text.lines().map(str::trim).zip(1..) {
                if !line.is_empty() && !line.starts_with('#') {
                    let columns: Vec<_> = line.split('\t').map(str::trim).filter(|text| !text.is_empty()).collect();
                    facts.add(&columns).with_context(|| format!("{path}:{number}"))?;
                }
            }
        }
        Ok(facts)
    }

    fn add(&mut self, columns: &[&str]) -> Result<()> {
        let set = |table: &mut HashMap<_, _>, key: &str, value: &str| drop(table.insert(key.into(), prose(value)));
        let words = |columns: &[&str]| -> Vec<String> {
            columns.iter().flat_map(|column| column.split_whitespace()).map(str::to_owned).collect()
        };
        let optional = |rest: &[&str]| rest.first().map(|&text| text.to_owned());
        match *columns {
            ["query", name, family, result, ref input @ ..] if input.len() <= 1 => self.queries.push(QueryRow {
                name: name.into(),
                family: family.into(),
                result: result.into(),
                input: optional(input),
            }),
            ["type", name, ref types @ ..] if !types.is_empty() => {
                self.types.insert(name.into(), types.iter().map(|&ty| ty.into()).collect());
            }
            ["heading", words, ty] => set(&mut self.headings, words, ty),
            ["typedef", name, ty] if is_identifier(name) && name.starts_with("cl_") => {
                self.typedefs.push((name.into(), ty.into()));
            }
            ["values", query, group] => set(&mut self.values, query, group),
            ["sizes", query, sizes] => set(&mut self.sizes, query, sizes),
            ["property", list, key, value, ref end @ ..] if end.len() <= 1 => self.properties.push(PropertyRow {
                list: list.into(),
                key: key.into(),
                value: value.into(),
                end: optional(end),
            }),
            ["nullable", ref queries @ ..] => self.nullable.extend(words(queries)),
            ["not-a-key", ref names @ ..] => self.not_keys.extend(words(names)),
            ["parameter", function, name, ref rest @ ..] if !rest.is_empty() => {
                for word in words(rest) {
                    self.correct(function, name, Correction::parse(&word)?);
                }
            }
            ["errors", function, ref errors @ ..] => drop(self.errors.insert(function.into(), words(errors))),
            ["release", function, release] => set(&mut self.releases, function, release),
            ["result-on-failure", function] => drop(self.results_on_failure.insert(function.into())),
            ["replacement", old, new] => set(&mut self.replacements, old, new),
            ["depends", extension, ref choices @ ..] if !choices.is_empty() => {
                check_names(&words(choices))?;
                self.depends.insert(extension.into(), choices.iter().map(|&choice| words(&[choice])).collect());
            }
            [kind @ ("promoted" | "obsoleted"), extension, name] => {
                check_names(&[name.into()])?;
                set(if kind == "promoted" { &mut self.promoted } else { &mut self.obsoleted }, extension, name);
            }
            ["meaning", name, text, ref causes @ ..] if causes.len() <= 1 => {
                set(&mut self.meanings, name, text);
                causes.iter().for_each(|causes| set(&mut self.causes, name, causes));
            }
            ["note", function, name, text] => self.correct(function, name, Correction::Meaning(prose(text))),
            _ => match ROWS.iter().find(|row| row.split(' ').next() == columns.first().copied()) {
                Some(row) => bail!("expected `{row}`, with tabs between the columns"),
                None => bail!("expected, with tabs between the columns, one of:\n    {}", ROWS.join("\n    ")),
            },
        }
        Ok(())
    }

    /// What the rows say of a parameter or an error in one function, in the rows' order.
    pub fn corrections_of(&self, function: &str, name: &str) -> impl Iterator<Item = &Correction> {
        let rows = self.corrections.get(name).into_iter().flatten();
        rows.filter(move |(pattern, _)| fits(pattern, function)).map(|(_, correction)| correction)
    }

    fn correct(&mut self, function: &str, parameter: &str, correction: Correction) {
        self.corrections.entry(parameter.into()).or_default().push((function.into(), correction));
    }
}

impl Correction {
    fn parse(word: &str) -> Result<Self> {
        Ok(match (word, word.split_once('=')) {
            ("in", _) => Self::Direction(Direction::In),
            ("out", _) => Self::Direction(Direction::Out),
            ("nullable", _) => Self::Nullable(true),
            ("required", _) => Self::Nullable(false),
            ("address", _) => Self::Purpose(Purpose::Address),
            ("bytes", _) => Self::Purpose(Purpose::Bytes),
            ("on-request", _) => Self::Purpose(Purpose::OnRequest),
            (_, Some(("length", "unknown"))) => Self::Length(None),
            (_, Some(("length", text))) => {
                Self::Length(Some(text.parse().map_or_else(|_| Length::Parameter(text.into()), Length::Fixed)))
            }
            (_, Some(("values", group))) => Self::Values(group.into()),
            _ => bail!(
                "expected `in`, `out`, `nullable`, `required`, `address`, `bytes`, `on-request`, `length=…` or \
                 `values=…`, but found `{word}`"
            ),
        })
    }
}

fn check_names(names: &[String]) -> Result<()> {
    ensure!(names.iter().all(|name| is_identifier(name)), "expected names of extensions, or such as CL_VERSION_1_2");
    Ok(())
}

/// Text for one line of any output.
fn prose(text: &str) -> String {
    text.replace(char::is_control, " ")
}
