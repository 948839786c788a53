//! Judges a binding's constants.
//!
//! `CL_DEVICE_NAME = 0` can only be meant as OpenCL's constant. `Gpu = 1` may belong to an enum of the binding's own,
//! so a short name is called wrong only in a scope that is seen to hold OpenCL's values.

use super::evaluate::{self, Outcome};
use super::language::Syntax;
use super::names::{self, ENUMERANTS, Index};
use super::number::{Number, Width};
use super::rust::Types;
use super::source::{Binding, Definition, Form};
use super::{Audit, Finding, Subject};
use crate::document::{Constant, Document, Kind};
use crate::model::Value;
use std::collections::{BTreeMap, HashMap, HashSet};

/// How many enclosing scopes lend their names.
const MAX_NAMED_SCOPES: usize = 4;

/// How sure it is that a definition is meant as the constant whose name it has.
#[derive(Clone, Copy, PartialEq)]
enum Intent {
    Certain,
    Doubtful,
}

/// Adds the findings to `audit`, and returns the names of the constants that the binding defines.
pub fn judge<'a>(binding: &Binding, document: &'a Document, types: &Types, audit: &mut Audit) -> HashSet<&'a str> {
    let constants: HashMap<_, _> =
        document.all_constants().map(|constant| (constant.name.as_str(), constant)).collect();
    let judge =
        Judge { binding, types, outcomes: evaluate::evaluate(binding, &constants), index: Index::new(document) };
    let mut matches: BTreeMap<usize, (&Constant, Intent)> = BTreeMap::new();
    let mut scopes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let settings: HashSet<_> = document.skipped.iter().map(|skipped| skipped.name.as_str()).collect();
    for (number, definition) in binding.definitions.iter().enumerate() {
        let name = definition.name.as_str();
        match constants.get(name) {
            Some(&constant) if definition.form != Form::Entry => {
                _ = matches.insert(number, (constant, Intent::Certain))
            }
            None if name.starts_with("CL_") && !name.contains(char::is_lowercase) => {
                let is_setting =
                    settings.contains(name) || name.starts_with("CL_HPP_") || name.ends_with("OPENCL_VERSION");
                if !is_setting && matches!(judge.outcomes[number].value(), Some(Value::Integer(_))) {
                    audit.unknown.push(judge.finding(number, None));
                }
                continue;
            }
            _ => {}
        }
        scopes.entry(definition.scope).or_default().push(number);
    }
    for (scope, members) in scopes {
        for (number, matched) in judge.short_names(scope, &members) {
            matches.entry(number).or_insert(matched);
        }
    }
    matches.iter().for_each(|(&number, &(constant, intent))| judge.verdict(number, constant, intent, audit));
    matches.values().map(|(constant, _)| constant.name.as_str()).collect()
}

struct Judge<'a, 'b> {
    binding: &'b Binding,
    types: &'b Types<'b>,
    outcomes: Vec<Outcome>,
    index: Index<'a>,
}

impl<'a> Judge<'a, '_> {
    fn finding(&self, number: usize, constant: Option<&Constant>) -> Finding {
        let definition = &self.binding.definitions[number];
        Finding {
            constant: constant.map(|constant| constant.name.clone()).filter(|name| *name != definition.name),
            found: self.outcomes[number].value().map(|value| value.to_string()),
            expected: constant.map(|constant| constant.exact_value().to_string()),
            ..Finding::new(&definition.name, &self.binding.file_of(definition).path, definition.line, Subject::Value)
        }
    }

    /// The width of the type that a definition is declared with, in bits.
    fn declared_bits(&self, definition: &Definition) -> Option<usize> {
        let (ty, language) = (definition.ty.as_deref()?, self.binding.file_of(definition).language);
        match language.syntax {
            Syntax::Rust => self.types.integer_bits(ty, self.binding.scopes[definition.scope].file),
            _ => Width::named(ty, &language.arithmetic[0]).map(|width| width.bits as usize),
        }
    }

    fn is_right(&self, number: usize, constant: &Constant) -> bool {
        let is_wide = || self.declared_bits(&self.binding.definitions[number]) == Some(64);
        self.outcomes[number].value().is_some_and(|found| agrees(&found, constant, is_wide))
    }

    /// The constants that the definitions of one scope stand for.
    fn short_names(&self, scope: usize, members: &[usize]) -> Vec<(usize, (&'a Constant, Intent))> {
        let Binding { scopes, definitions, .. } = self.binding;
        let enclosing = std::iter::successors(Some(&scopes[scope]), |scope| Some(&scopes[scope.parent?]));
        let words: Vec<_> =
            enclosing.take(MAX_NAMED_SCOPES).map_while(|scope| scope.name.as_deref()).flat_map(names::words).collect();
        let names: Vec<_> = members.iter().map(|&number| definitions[number].name.as_str()).collect();
        let reading = self.index.read(&words, &names, |at, constant| self.is_right(members[at], constant));
        let integer = |number: usize| self.outcomes[number].value()?.integer();
        let best = |(&number, constants): (&usize, &Vec<&'a Constant>)| {
            let right = constants.iter().find(|constant| self.is_right(number, constant));
            let first = *constants.first()?;
            let paraphrased = || self.index.paraphrased(&words, &definitions[number].name, integer(number)?, first);
            Some((number, right.copied().or_else(paraphrased).unwrap_or(first)))
        };
        let matched: Vec<_> = members.iter().zip(&reading.constants).filter_map(best).collect();

        let looks_official = |&(number, constant): &(usize, &Constant)| {
            let both = integer(number).zip(constant.exact_value().integer());

            self.is_right(number, constant)
                || both.is_some_and(|(a, b)| a.max(b) < 0 || ENUMERANTS.contains(&a) && ENUMERANTS.contains(&b))
        };
        let values: Vec<_> = matched.iter().filter_map(|&(number, _)| integer(number)).collect();
        let official = matched.iter().filter(|pair| looks_official(pair)).count();
        let is_enum = scopes[scope].is_enum || scopes[scope].base.is_some() && reading.is_named_after_group;
        let counts_up =
            values.len() > 1 && values[0] < 2 && values.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        // Any enum may have a few of OpenCL's words with small numbers, most of all one that counts from 0 or 1.
        let may_be_chance =
            reading.is_guessed && (counts_up || official < 3) && values.iter().all(|value| (0..16).contains(value));
        let holds_opencl_values = if may_be_chance {
            official == values.len()
        } else if counts_up {
            2 * official > values.len()
        } else {
            official > 0 && 2 * official >= values.len() || is_enum && reading.is_named_after_group
        };
        // Beside names with `CL_`, those without it are likely to be the binding's helpers.
        let has_prefixes = !is_enum && names.iter().any(|name| name.starts_with("CL_"));
        let intent = |pair @ &(number, constant): &(usize, &'a Constant)| {
            let (name, value) = (&definitions[number].name, self.outcomes[number].value());
            let is_constant_name = is_enum || name.starts_with(char::is_uppercase) && !self.index.is_type(name);
            let is_other_kind =
                matches!(value, Some(Value::Text(_))) != matches!(constant.exact_value(), Value::Text(_));
            let is_helper = has_prefixes && !name.starts_with("CL_") && !self.is_right(number, constant);
            let is_telling = is_enum && reading.is_named_after_group
                || name.contains('_') && !name.contains(char::is_lowercase) && definitions[number].form != Form::Entry;
            match holds_opencl_values {
                _ if value.is_some() && is_other_kind => None,
                _ if (value.is_none() && !is_enum || is_helper) && names::words(name).len() == 1 => None,
                true if is_helper && !looks_official(pair) => is_telling.then_some(Intent::Doubtful),
                true => (is_constant_name || looks_official(pair)).then_some(Intent::Certain),
                false => is_telling.then_some(Intent::Doubtful),
            }
            .map(|intent| (number, (constant, intent)))
        };
        matched.iter().filter_map(intent).collect()
    }

    fn verdict(&self, number: usize, constant: &Constant, intent: Intent, audit: &mut Audit) {
        let (definition, finding) = (&self.binding.definitions[number], self.finding(number, Some(constant)));
        // Bindings use `CL_VERSION_1_2` and its like for numbers of their own.
        let marks_version =
            constant.name.strip_prefix("CL_VERSION_").is_some_and(|rest| rest.starts_with(char::is_numeric));
        let reason = match (&self.outcomes[number], self.is_right(number, constant)) {
            (Outcome::Known(_), true) if intent == Intent::Certain => {
                let is_rust = self.binding.file_of(definition).language.syntax == Syntax::Rust;
                let bits = self.declared_bits(definition).filter(|_| is_rust);
                return match bits.and_then(|bits| self.types.constant_mismatch(constant, bits)) {
                    Some(mismatch) => audit.wrong.push(mismatch.of(Finding { subject: Subject::Width, ..finding })),
                    None => {
                        audit.count_right(constant.exact_value().integer().is_some_and(|value| matches!(value, 0 | 1)))
                    }
                };
            }
            _ if marks_version => return,
            _ if definition.form == Form::Fallback => "it is a fallback for headers that lack the name",
            (Outcome::Ambiguous, _) => "its value depends on the language",
            (Outcome::Unread, _) => "its value is not a plain expression",
            _ if intent == Intent::Doubtful => "it may be a number of the binding's own",
            (Outcome::Known(Number::Text(_)), _) if constant.kind != Kind::String => {
                "it may be a row in a table of names"
            }
            (Outcome::Borrowed(_), true) => "its value comes from outside these files",
            _ if constant.name.ends_with("_EXTENSION_VERSION") => "it may be another revision of the extension",
            _ if constant.source.beta && constant.value.as_i64().is_some_and(|value| (0..16).contains(&value)) => {
                super::BETA
            }
            _ => return audit.wrong.push(finding),
        };
        audit.unchecked.push(Finding { reason: Some(reason), ..finding });
    }
}

/// Whether `found` is the constant's value. A language without unsigned numbers may give the same bits another sign,
/// but a 64-bit -1 does not have the bits of 0xFFFFFFFF.
fn agrees(found: &Value, constant: &Constant, is_wide: impl Fn() -> bool) -> bool {
    let as_float = |value: &Value| match *value {
        Value::Float(bits) => Some(f64::from_bits(bits)),
        ref other => other.integer().map(|integer| integer as f64),
    };
    match (found, constant.exact_value()) {
        (&Value::Integer(found), Value::Integer(expected)) => {
            let same_bits = |bits: u32| {
                (-(1 << (bits - 1))..0).contains(&found.min(expected)) && found.abs_diff(expected) == 1 << bits
            };
            let narrow = constant.value_32.as_ref().and_then(|value| value.as_i64()).map(i128::from);
            found == expected || Some(found) == narrow || same_bits(64) || same_bits(32) && (found > 0 || !is_wide())
        }
        (found, Value::Float(bits)) => as_float(found).is_some_and(|found| {
            let expected = f64::from_bits(bits);
            let same_float = constant.c_type == "cl_float" && found as f32 == expected as f32;
            found == expected || same_float || found.is_nan() && expected.is_nan()
        }),
        (Value::Text(found), Value::Text(expected)) => found.trim_end_matches('\0') == expected,
        (&Value::Float(found), Value::Integer(expected)) => f64::from_bits(found) == expected as f64,
        _ => false,
    }
}
