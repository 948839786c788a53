//! Checks the constants of another binding against the headers.

mod evaluate;
mod extract;

use crate::document::{Constant, Document};
use crate::model::Value;
use anyhow::{Context, Result, ensure};
use evaluate::Evaluator;
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

/// The outcome of an audit.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    /// How many definitions have the right value.
    pub right: usize,
    pub wrong: Vec<Finding>,
    /// Definitions whose value is not a plain expression, and so was not checked.
    pub unchecked: Vec<Finding>,
    /// Definitions of `CL_` names that the headers lack.
    pub unknown: Vec<Finding>,
    /// The constants that the binding lacks.
    pub missing: Vec<String>,
}

/// One definition in the binding.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub found: Option<String>,
    pub expected: Option<String>,
}

impl Audit {
    /// Audits a file, or every text file below a folder apart from hidden and build folders.
    pub fn of(path: &Path, document: &Document) -> Result<Self> {
        let definitions = definitions(path)?;
        let expected: HashMap<_, _> =
            document.all_constants().map(|constant| (constant.name.as_str(), constant)).collect();
        let mut evaluator = Evaluator::new(&definitions);
        let mut audit = Self::default();
        for definition in definitions.iter().filter(|definition| definition.name.starts_with("CL_")) {
            let found = evaluator.value(definition);
            let constant = expected.get(definition.name.as_str());
            let list = match (&found, constant) {
                (Some(found), Some(constant)) if agrees(found, constant) => {
                    audit.right += 1;
                    continue;
                }
                (Some(_), Some(_)) => &mut audit.wrong,
                (None, Some(_)) => &mut audit.unchecked,
                (_, None) => &mut audit.unknown,
            };
            list.push(Finding {
                name: definition.name.clone(),
                file: definition.file.clone(),
                line: definition.line,
                found: found.map(|value| value.to_string()),
                expected: constant.map(|constant| constant.exact_value().to_string()),
            });
        }
        let recognised = audit.right + audit.wrong.len() + audit.unchecked.len();
        ensure!(recognised > 0, "{}: no OpenCL constants are defined here", path.display());
        let defined: HashSet<_> = definitions.iter().map(|definition| &definition.name).collect();
        audit.missing = document
            .all_constants()
            .map(|constant| constant.name.clone())
            .filter(|name| !defined.contains(name))
            .collect();
        Ok(audit)
    }
}

fn definitions(path: &Path) -> Result<Vec<extract::Definition>> {
    ensure!(path.exists(), "{}: no such file or folder", path.display());
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let mut definitions = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_source) {
        let entry = entry.with_context(|| format!("{}: cannot list the folder", path.display()))?;
        if entry.path().is_file() {
            let text = clforge_headers::read_text(entry.path())?;
            if text.contains("CL_") && !text.contains('\0') {
                definitions.extend(extract::definitions(entry.path(), &text)?);
            }
        }
    }
    Ok(definitions)
}

/// Whether `found` is the constant's value. A language without unsigned numbers may give the same bits another sign.
fn agrees(found: &Value, constant: &Constant) -> bool {
    let as_float = |value: &Value| match *value {
        Value::Float(bits) => Some(f64::from_bits(bits)),
        ref other => other.integer().map(|integer| integer as f64),
    };
    match (found, constant.exact_value()) {
        (&Value::Integer(found), Value::Integer(expected)) => {
            let same_bits = |bits: u32| {
                found.min(expected) >= -(1 << (bits - 1))
                    && found.min(expected) < 0
                    && found.abs_diff(expected) == 1 << bits
            };
            let narrow = constant.value_32.as_ref().and_then(|value| value.as_i64()).map(i128::from);
            found == expected || Some(found) == narrow || same_bits(64) || same_bits(32)
        }
        (found, Value::Float(bits)) => as_float(found).is_some_and(|found| {
            let expected = f64::from_bits(bits);
            let same_float = constant.c_type == "cl_float" && found as f32 == expected as f32;
            found == expected || same_float || found.is_nan() && expected.is_nan()
        }),
        (Value::Text(found), Value::Text(expected)) => found.trim_end_matches('\0') == expected,
        _ => false,
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.missing.iter().try_for_each(|name| writeln!(f, "missing: {name}"))?;
        for (label, findings) in [("unknown", &self.unknown), ("unchecked", &self.unchecked), ("wrong", &self.wrong)] {
            for Finding { name, file, line, found, expected } in findings {
                write!(f, "{label}: {file}:{line}: {name}")?;
                match (found, expected) {
                    (Some(found), Some(expected)) => writeln!(f, " is {found}, and should be {expected}")?,
                    _ => writeln!(f)?,
                }
            }
        }
        let Self { right, wrong, unchecked, unknown, missing } = self;
        let [wrong, unchecked, unknown] = [wrong, unchecked, unknown].map(Vec::len);
        writeln!(f, "{right} right, {wrong} wrong, {} missing, {unknown} unknown, {unchecked} unchecked", missing.len())
    }
}
