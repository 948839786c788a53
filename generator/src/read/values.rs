//! Gives each macro its value, from the compiler, or the reason why it has none.

use super::compiler::{Compiler, Probed, TARGET_32, TARGET_64};
use super::lines::words;
use super::scan::{Macro, Scan, is_extension_marker};
use crate::model::Value;
use anyhow::{Result, bail};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

const DECORATIONS: [&str; 5] = ["__attribute__", "__declspec", "__stdcall", "__cdecl", "__extension__"];
const DECORATION: &str = "decorates declarations";
const NO_VALUE: &str = "has no value: an include guard, a switch or a decoration";
const FRAGMENT: &str = "no expression: it has a semicolon, a brace or an unmatched bracket";
const NOT_CONSTANT: &str = "not a constant expression";

/// What the compiler makes of a macro.
#[derive(Clone)]
pub struct Evaluated {
    pub value: Value,
    pub value_32: Option<i128>,
    pub c_type: &'static str,
}

/// For each of `scan.macros`, its value or the reason why it has none.
pub fn evaluate(compiler: &Compiler, headers: &HeaderSet, scan: &Scan) -> Result<Vec<Result<Evaluated, &'static str>>> {
    let reasons = reasons_to_skip(scan);
    let candidates: Vec<_> = (0..reasons.len()).filter(|&index| reasons[index].is_none()).collect();
    let (wide, narrow) = (compiler.probe(TARGET_64, &candidates)?, compiler.probe(TARGET_32, &candidates)?);
    let mut outcomes: Vec<_> = reasons.into_iter().map(|reason| Err(reason.unwrap_or(NOT_CONSTANT))).collect();
    for ((index, wide), narrow) in candidates.into_iter().zip(wide).zip(narrow) {
        let known = &scan.macros[index];
        outcomes[index] = match (wide, narrow) {
            (Probed::Constant(value, c_type), Probed::Constant(narrow, _)) if narrow != value => {
                Ok(Evaluated { value, value_32: narrow.integer(), c_type })
            }
            (Probed::Constant(value, c_type), _) => Ok(Evaluated { value, value_32: None, c_type }),
            (Probed::Other(error), _) => refuse_unknown_cast(headers, known, &error).map(|()| Err(NOT_CONSTANT))?,
            (Probed::Undefined, _) if scan.undefined.contains(&known.name) => {
                Err("private to its header, which undefines it")
            }
            (Probed::Undefined, _) => Err("only defined for some compilers or platforms"),
        };
    }
    Ok(outcomes)
}

/// A cast to a type that does not exist is a fault in the header, where any other unknown name may be the user's to define.
fn refuse_unknown_cast(headers: &HeaderSet, known: &Macro, error: &str) -> Result<()> {
    static CAST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\(\s*([A-Za-z_]\w*)[\s*]*\)\s*[\w(~-]").expect("a valid pattern"));
    for definition in &known.definitions {
        for (_, [ty]) in CAST.captures_iter(&definition.body).map(|found| found.extract()) {
            if error.contains(&format!("undeclared identifier '{ty}'")) {
                bail!(
                    "{}:{}: unknown type name '{ty}'",
                    headers.dir.join(&definition.header).display(),
                    definition.line
                );
            }
        }
    }
    Ok(())
}

/// What the text of each macro already tells. A macro that is made of a decoration is one too.
fn reasons_to_skip(scan: &Scan) -> Vec<Option<&'static str>> {
    let mut reasons: Vec<_> = scan.macros.iter().map(reason_to_skip).collect();
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, known) in scan.macros.iter().enumerate() {
        for word in known.definitions.iter().flat_map(|definition| words(&definition.body)) {
            users.entry(word).or_default().push(index);
        }
    }
    let spreads = |reason: Option<&str>| matches!(reason, Some(DECORATION | NO_VALUE | FRAGMENT));
    let mut pending: Vec<_> = (0..reasons.len()).filter(|&index| spreads(reasons[index])).collect();
    while let Some(index) = pending.pop() {
        for user in users.remove(scan.macros[index].name.as_str()).unwrap_or_default() {
            if reasons[user].is_none() {
                reasons[user] = Some(if reasons[index] == Some(FRAGMENT) { FRAGMENT } else { DECORATION });
                pending.push(user);
            }
        }
    }
    reasons
}

fn reason_to_skip(known: &Macro) -> Option<&'static str> {
    let any = |test: &dyn Fn(&str) -> bool| known.definitions.iter().any(|definition| test(&definition.body));
    // These would carry the compiler past the end of the macro's probe.
    let is_fragment = |body: &str| {
        !body.contains(['"', '\''])
            && (body.contains(['{', '}', ';']) || body.matches('(').count() != body.matches(')').count())
    };
    let reasons = [
        (known.definitions.iter().any(|definition| definition.is_function_like), "function-like macro"),
        (any(&|body| is_extension_marker(&known.name, body)), "marks an extension, and is listed as one"),
        (any(&|body| DECORATIONS.iter().any(|word| body.contains(word))), DECORATION),
        (any(&str::is_empty), NO_VALUE),
        (!known.name.starts_with("CL_"), "private to the headers: the name does not start with CL_"),
        (known.name == "CL_TARGET_OPENCL_VERSION", "chosen by the program that includes the headers"),
        (any(&|body| body.contains("__LINE__") || body.contains("__FILE__")), "depends on where it is used"),
        (any(&is_fragment), FRAGMENT),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
