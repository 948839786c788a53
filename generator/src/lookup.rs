//! Finds names by a name, part of one, or a number, and says what they mean.

use crate::document::{Constant, Document, Extension, Function, Group, Key, Query, Source, Type};
use crate::emit::escape::wrap;
use crate::explain;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::fmt;

/// Khronos hands out the values of enums from here up, so one of those is unlikely to be meant as a mask.
const FIRST_ENUMERANT: i128 = 0x900;
/// A longer list of the functions that give an error would push its meaning off the screen.
const MOST_FUNCTIONS_NAMED: usize = 10;

/// Something that a search found.
#[derive(Debug, Serialize)]
#[serde(tag = "found", rename_all = "snake_case")]
pub enum Match<'a> {
    Error {
        #[serde(flatten)]
        error: &'a Constant,
        /// Those that can give it.
        functions: Vec<&'a str>,
    },
    Constant {
        #[serde(flatten)]
        constant: &'a Constant,
        query: Option<&'a Query>,
    },
    Function {
        #[serde(flatten)]
        function: &'a Function,
        /// Each error with its meaning. They are left out where a search finds many things.
        #[serde(skip)]
        details: Option<Vec<(&'a str, String)>>,
    },
    Type {
        #[serde(flatten)]
        ty: &'a Type,
        /// The names of its values, if it is an enum or a set of flags.
        members: &'a [String],
        /// Its keys, if it is a property list.
        keys: &'a [Key],
    },
    Extension(&'a Extension),
    /// A number as flags of the type `name`.
    Mask {
        name: &'a str,
        flags: Vec<&'a str>,
        /// The bits that have no name, in hexadecimal.
        unnamed: Option<String>,
    },
}

/// Everything with the value `term`, or else the name `term`, or else a name that contains it. Case is ignored.
///
/// A number of several bits is also decoded as each set of flags that has names for them all.
pub fn find<'a>(document: &'a Document, term: &str) -> Vec<Match<'a>> {
    let term = term.trim().to_lowercase();
    if let Some(number) = parse_number(&term) {
        let mut found = with_value(document, number, |_| true);
        if number > 0 && number.count_ones() > 1 && (found.is_empty() || number < FIRST_ENUMERANT) {
            let masks = document.groups.iter().filter(|group| group.flags).map(|group| mask(document, group, number));
            found.extend(masks.filter(|mask| matches!(mask, Match::Mask { unnamed: None, .. })));
        }
        return found;
    }
    let exact = with_name(document, &|name| name.eq_ignore_ascii_case(&term), true);
    if exact.is_empty() { with_name(document, &|name| name.to_lowercase().contains(&term), false) } else { exact }
}

/// What the number `term` means as a value of the enum or set of flags `group`.
pub fn decode<'a>(document: &'a Document, term: &str, group: &str) -> Result<Vec<Match<'a>>> {
    let known = document.groups.iter().find(|known| known.name.eq_ignore_ascii_case(group.trim()));
    let group = known.with_context(|| format!("`{group}` is no enum or set of flags, as `cl_mem_flags` is"))?;
    let number = parse_number(&term.trim().to_lowercase()).with_context(|| format!("`{term}` is not a number"))?;
    let exact = with_value(document, number, |constant| constant.groups.contains(&group.name));
    if !group.flags || !exact.is_empty() {
        return Ok(exact);
    }
    ensure!(number >= 0, "a mask cannot be negative");
    Ok(vec![mask(document, group, number)])
}

fn with_value(document: &Document, number: i128, is_wanted: impl Fn(&Constant) -> bool) -> Vec<Match<'_>> {
    // A negative code is often printed as an unsigned word.
    let signed = u32::try_from(number).map_or(number, |word| (word as i32).into());
    let has = |constant: &Constant, value| constant.exact_value().integer() == Some(value) && is_wanted(constant);
    let errors = document.errors.iter().filter(|found| has(found, signed)).map(|found| error(document, found));
    errors.chain(document.constants.iter().filter(|it| has(it, number)).map(|it| constant(document, it))).collect()
}

fn with_name<'a>(document: &'a Document, fits: &dyn Fn(&str) -> bool, is_exact: bool) -> Vec<Match<'a>> {
    let function = |function: &'a Function| Match::Function {
        function,
        details: function.call.as_ref().filter(|_| is_exact).map(|call| explain::errors(document, call).collect()),
    };
    let ty = |ty: &'a Type| {
        let group = document.groups.iter().find(|group| group.name == ty.name && is_exact);
        let list = document.property_lists.iter().find(|list| list.name == ty.name && is_exact);
        Match::Type {
            ty,
            members: group.map_or(&[], |group| &group.members),
            keys: list.map_or(&[], |list| &list.keys),
        }
    };
    let mut found: Vec<_> = document.errors.iter().filter(|it| fits(&it.name)).map(|it| error(document, it)).collect();
    found.extend(document.constants.iter().filter(|it| fits(&it.name)).map(|it| constant(document, it)));
    found.extend(document.functions.iter().filter(|it| fits(&it.name)).map(function));
    found.extend(document.types.iter().filter(|it| fits(&it.name) && (is_exact || !it.is_function_pointer())).map(ty));
    found.extend(document.extensions.iter().filter(|it| fits(&it.name)).map(Match::Extension));
    found
}

fn error<'a>(document: &'a Document, error: &'a Constant) -> Match<'a> {
    Match::Error { error, functions: explain::givers(document, &error.name) }
}

fn constant<'a>(document: &'a Document, constant: &'a Constant) -> Match<'a> {
    Match::Constant { constant, query: document.queries.iter().find(|query| query.name == constant.name) }
}

fn mask<'a>(document: &'a Document, group: &'a Group, mut bits: i128) -> Match<'a> {
    let mut flags = Vec::new();
    for member in group.members.iter().filter_map(|name| document.constants.iter().find(|it| it.name == *name)) {
        if let Some(bit) = member.exact_value().integer().filter(|bit| bit.count_ones() == 1 && bits & bit != 0) {
            bits &= !bit;
            flags.push(member.name.as_str());
        }
    }
    Match::Mask { name: &group.name, unnamed: (bits != 0 || flags.is_empty()).then(|| format!("0x{bits:X}")), flags }
}

fn parse_number(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some(sign * i128::from(magnitude.ok()?))
}

impl Match<'_> {
    pub fn name(&self) -> &str {
        match self {
            Self::Error { error: constant, .. } | Self::Constant { constant, .. } => &constant.name,
            Self::Function { function, .. } => &function.name,
            Self::Type { ty, .. } => &ty.name,
            Self::Extension(extension) => &extension.name,
            Self::Mask { name, .. } => name,
        }
    }

    /// The first line, after the name, and the paragraphs below it.
    fn parts(&self) -> (String, Vec<String>) {
        match self {
            Self::Error { error, functions } => {
                let givers = match functions.len() {
                    0 => None,
                    1..=MOST_FUNCTIONS_NAMED => Some(format!("Given by {}.", functions.join(", "))),
                    count => Some(format!("Given by {count} functions, which --json lists.")),
                };
                describe_constant(error, "error code", None, givers)
            }
            Self::Constant { constant, query } => {
                let result = query.map(|query| format!("{} returns {}", query.function, query.c_type));
                describe_constant(constant, &constant.c_type, result, None)
            }
            Self::Function { function, details } => {
                let mut lines = vec![source(&function.source)];
                lines.extend(function.call.as_ref().and_then(|call| call.summary.clone()));
                lines.extend(function.call.as_ref().and_then(explain::deprecation));
                if let Some(errors) = details {
                    let parameters = function.parameters.iter();
                    lines.extend(parameters.map(|it| format!("{}: {}", it.name, explain::parameter(function, it))));
                    lines.push(format!("Returns: {}", explain::result(function)));
                    lines.extend(errors.iter().map(|(name, meaning)| format!("{name}: {meaning}")));
                    lines.extend(function.call.as_ref().and_then(explain::caveat).map(str::to_owned));
                }
                (format!(": {}", function.c_type()), lines)
            }
            Self::Type { ty, members, keys } => {
                let mut lines: Vec<_> =
                    keys.iter().map(|key| format!("{} takes {}", key.name, explain::key_value(key))).collect();
                lines.extend(members.iter().filter(|name| keys.iter().all(|key| key.name != **name)).cloned());
                (format!(": {}", ty.c_type()), lines)
            }
            Self::Extension(extension) => {
                (format!(": extension, in {}", extension.header), vec![explain::relations(extension)])
            }
            Self::Mask { flags, unnamed, .. } => {
                let parts: Vec<_> = flags.iter().copied().chain(unnamed.as_deref()).collect();
                (format!(": {}", parts.join(" | ")), Vec::new())
            }
        }
    }
}

fn describe_constant(
    constant: &Constant,
    kind: &str,
    result: Option<String>,
    givers: Option<String>,
) -> (String, Vec<String>) {
    let lines = [
        Some(format!("{kind}, {}", source(&constant.source))),
        result,
        (!constant.aliases.is_empty()).then(|| format!("also {}", constant.aliases.join(", "))),
        constant.meaning.clone(),
        constant.causes.as_ref().map(|causes| format!("Usual causes: {causes}")),
        givers,
    ];
    (format!(" = {}", constant.exact_value()), lines.into_iter().flatten().collect())
}

impl fmt::Display for Match<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, paragraphs) = self.parts();
        write!(f, "{}{head}", self.name())?;
        for paragraph in paragraphs {
            for (index, line) in wrap(&paragraph.replace('`', ""), 110).iter().enumerate() {
                write!(f, "\n{}{line}", if index == 0 { "    " } else { "        " })?;
            }
        }
        Ok(())
    }
}

fn source(source: &Source) -> String {
    let origin = explain::origin(source);
    if origin.starts_with(&source.header) { origin } else { format!("{origin}, {}", source.header) }
}
