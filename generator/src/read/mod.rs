//! Reads a set of headers into [`Declarations`]: what they say, before any of it is classified.

mod compiler;
mod cxx;
mod declared;
mod guards;
mod libclang;
pub(crate) mod lines;
mod scan;
mod values;

pub use libclang::has_libclang;

use crate::ctype::Types;
use crate::facts::QueryRow;
use crate::model::{Extension, Function, Origin, Skipped, Spelling, Value, Version};
use anyhow::{Result, ensure};
use clforge_headers::HeaderSet;
use scan::{Macro, Scan};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A macro that has a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Define {
    pub name: String,
    pub value: Value,
    /// The value with 32-bit pointers, where that differs.
    pub value_32: Option<i128>,
    /// The type that the value is cast to, or else the type that the compiler gives it.
    pub c_type: String,
    pub spelling: Spelling,
    /// The macro that it is defined as, if it is no more than that.
    pub same_as: Option<String>,
    /// The words of the comments over its block, nearest first.
    pub headings: Vec<String>,
    pub origin: Origin,
}

/// The contents of a set of headers.
#[derive(Clone, Debug)]
pub struct Declarations {
    pub versions: Vec<Version>,
    pub defines: Vec<Define>,
    pub skipped: Vec<Skipped>,
    pub types: Types,
    pub type_origins: BTreeMap<String, Origin>,
    pub functions: Vec<Function>,
    pub extensions: Vec<Extension>,
    /// From the C++ header, if the set has one.
    pub query_rows: Vec<QueryRow>,
}

impl Declarations {
    /// Reads `headers`. A fault in them is reported with its file and line.
    pub fn read(headers: &HeaderSet) -> Result<Self> {
        let scan = Scan::of(headers)?;
        let query_rows = cxx::query_rows(headers)?;
        let compiler = compiler::Compiler::new(headers, &scan)?;
        let outcomes = values::evaluate(&compiler, headers, &scan)?;
        let declared = compiler.declared()?;
        let (mut defines, mut skipped) = (Vec::new(), Vec::new());
        for (known, outcome) in scan.macros.iter().zip(outcomes) {
            match outcome {
                Ok(evaluated) => defines.push(define(known, evaluated, &scan, &declared.types)),
                Err(reason) => skipped.push(Skipped {
                    name: known.name.clone(),
                    header: known.origin.header.clone(),
                    reason: reason.into(),
                }),
            }
        }
        let cl_h = headers.dir.join("cl.h");
        ensure!(defines.iter().any(|d| d.name == "CL_SUCCESS"), "{}:1: CL_SUCCESS is not defined", cl_h.display());
        let origin = |name: &str| scan.first_uses.get(name).cloned();
        let functions = declared.functions.into_iter().map(|(name, signature)| {
            let spellings = [name.clone(), format!("{name}_fn"), format!("{name}_t"), format!("cl_api_{name}")];
            let origin = spellings.iter().find_map(|spelling| origin(spelling)).unwrap_or_default();
            Function { last_version: scan.last_versions.get(&name).copied(), name, signature, origin }
        });
        Ok(Self {
            versions: scan.versions.iter().copied().collect(),
            defines,
            skipped,
            type_origins: declared.types.0.keys().filter_map(|name| Some((name.clone(), origin(name)?))).collect(),
            functions: functions.collect(),
            types: declared.types,
            extensions: scan.extensions.clone(),
            query_rows,
        })
    }
}

fn define(known: &Macro, evaluated: values::Evaluated, scan: &Scan, types: &Types) -> Define {
    let first = &known.definitions[0];
    let bare: String = first.body.chars().filter(|c| !c.is_whitespace() && !"()".contains(*c)).collect();
    let digits =
        bare.strip_prefix("0x").or(bare.strip_prefix("0X")).map(|hex| hex.trim_end_matches(['u', 'U', 'l', 'L']));
    let spelling = if digits.is_some_and(|hex| hex.len() >= 4 && hex.chars().all(|c| c.is_ascii_hexdigit())) {
        Spelling::Enumerant
    } else if bare.strip_prefix('-').is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit())) {
        Spelling::Negative
    } else if bare.contains("<<") {
        Spelling::Shift
    } else {
        Spelling::Other
    };
    let holds =
        |ty: &&str| types.primitive(ty).zip(evaluated.value.integer()).is_some_and(|(ty, value)| ty.holds(value));
    let cast = lines::words(&first.body).next().filter(holds);
    Define {
        name: known.name.clone(),
        c_type: cast.filter(|name| name.contains('_')).unwrap_or(evaluated.c_type).to_owned(),
        value: evaluated.value,
        value_32: evaluated.value_32,
        spelling,
        same_as: Some(bare).filter(|name| scan.macro_index.contains_key(name)),
        headings: first.headings.clone(),
        origin: known.origin.clone(),
    }
}
