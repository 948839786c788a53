//! Finds names by a name, part of one, or a number.

use crate::document::{Constant, Document, Extension, Function, Query, Source, Type};
use serde::Serialize;
use std::fmt;

/// Something that a search found.
#[derive(Debug, Serialize)]
#[serde(tag = "found", rename_all = "snake_case")]
pub enum Match<'a> {
    Error(&'a Constant),
    Constant {
        #[serde(flatten)]
        constant: &'a Constant,
        query: Option<&'a Query>,
    },
    Function(&'a Function),
    Type(&'a Type),
    Extension(&'a Extension),
}

/// Everything with the value `term`, or else the name `term`, or else a name that contains it. Case is ignored.
pub fn find<'a>(document: &'a Document, term: &str) -> Vec<Match<'a>> {
    let constant = |constant: &'a Constant| Match::Constant {
        constant,
        query: document.queries.iter().find(|query| query.name == constant.name),
    };
    let mut found: Vec<_> =
        document.errors.iter().map(Match::Error).chain(document.constants.iter().map(constant)).collect();
    let term = term.trim().to_lowercase();
    if let Some(number) = parse_number(&term) {
        // A negative code is often printed as an unsigned word.
        let signed = u32::try_from(number).map_or(number, |word| (word as i32).into());
        found.retain(|found| match found {
            Match::Error(error) => error.exact_value().integer() == Some(signed),
            Match::Constant { constant, .. } => constant.exact_value().integer() == Some(number),
            _ => false,
        });
        return found;
    }
    found.extend(document.functions.iter().map(Match::Function));
    found.extend(document.types.iter().map(Match::Type));
    found.extend(document.extensions.iter().map(Match::Extension));
    found.retain(|found| found.name().to_lowercase().contains(&term));
    if found.iter().any(|found| found.name().len() == term.len()) {
        found.retain(|found| found.name().len() == term.len());
    }
    found
}

fn parse_number(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some(sign * i128::from(magnitude.ok()?))
}

impl Match<'_> {
    pub fn name(&self) -> &str {
        match self {
            Self::Error(constant) | Self::Constant { constant, .. } => &constant.name,
            Self::Function(function) => &function.name,
            Self::Type(ty) => &ty.name,
            Self::Extension(extension) => &extension.name,
        }
    }
}

impl fmt::Display for Match<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        let (constant, kind, query) = match *self {
            Self::Function(function) => {
                return write!(f, "{name}: {}\n    {}", function.c_type(), source(&function.source));
            }
            Self::Type(ty) => return write!(f, "{name}: {}", ty.c_type()),
            Self::Extension(extension) => return write!(f, "{name}: extension, in {}", extension.header),
            Self::Error(error) => (error, "error code", None),
            Self::Constant { constant, query } => (constant, constant.c_type.as_str(), query),
        };
        write!(f, "{name} = {}\n    {kind}, {}", constant.exact_value(), source(&constant.source))?;
        if let Some(query) = query {
            write!(f, "\n    {} returns {}", query.function, query.c_type)?;
        }
        if constant.aliases.is_empty() { Ok(()) } else { write!(f, "\n    also {}", constant.aliases.join(", ")) }
    }
}

fn source(source: &Source) -> String {
    let version = source.version.iter().map(|version| format!("OpenCL {version}"));
    let beta = source.beta.then(|| "beta".to_owned());
    version
        .chain(source.extensions.iter().cloned())
        .chain(beta)
        .chain([source.header.clone()])
        .collect::<Vec<_>>()
        .join(", ")
}
