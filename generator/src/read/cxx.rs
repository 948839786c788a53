//! Reads the types of info queries from the C++ header, in any of its generations.

use super::guards::Guards;
use super::lines;
use crate::facts::QueryRow;
use anyhow::{Result, ensure};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// Newest first. A release may also carry an older one.
const CXX_HEADERS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];

/// The rows of the C++ headers' tables, with their types spelled as C.
pub fn query_rows(headers: &HeaderSet) -> Result<Vec<QueryRow>> {
    static ROW: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?:\bF|PARAM_TRAITS_?)\s*\(\s*(cl_\w+)\s*,\s*(CL_\w+)\s*,([\w\s:<>*,]+)\)")
            .expect("a valid pattern")
    });
    let mut rows = Vec::new();
    for (name, text) in CXX_HEADERS.iter().filter_map(|name| headers.files.get_key_value(*name)) {
        let code = code(&headers.dir.join(name).display().to_string(), text)?;
        let meanings = meanings(&code);
        rows.extend(ROW.captures_iter(&code).map(|row| row.extract().1).map(|[family, name, ty]| QueryRow {
            name: name.into(),
            family: family.into(),
            result: c_spelling(ty, &meanings, 0),
            input: None,
        }));
    }
    Ok(rows)
}

fn code(path: &str, text: &str) -> Result<String> {
    let mut guards = Guards::default();
    let mut code = String::new();
    for line in lines::split(path, text)? {
        guards.follow(path, &line)?;
        code.extend([&line.code, "\n"]);
    }
    guards.finish(path)?;
    ensure!(!code.trim().is_empty(), "{path}:1: no code; is the file cut off?");
    Ok(code)
}

/// What each class or enum wraps or derives from, and what each alias of an array stands for.
fn meanings(code: &str) -> HashMap<&str, &str> {
    static MEANING: LazyLock<Regex> = LazyLock::new(|| {
        let class = r"(?:class|enum)\s+(\w+)\s*:\s*(?:public\s+)?(?:detail::Wrapper<)?(\w+)";
        Regex::new(&format!(r"(?-u){class}|using\s+(\w+)\s*=\s*(array<[\w\s,]+>)")).expect("a valid pattern")
    });
    MEANING.captures_iter(code).map(|found| found.extract().1).map(|[name, meaning]| (name, meaning)).collect()
}

fn c_spelling(cxx: &str, meanings: &HashMap<&str, &str>, depth: usize) -> String {
    let mut text = cxx.trim();
    while let Some(rest) = ["cl::", "std::", "detail::", "::"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        text = rest;
    }
    if depth > 8 {
        return text.to_owned();
    }
    let inner = |text| c_spelling(text, meanings, depth + 1);
    match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
        Some(("vector" | "VECTOR_CLASS", element)) => format!("{}[]", inner(element).replace("[]", "*")),
        Some(("size_t", length)) => format!("size_t[{}]", length.trim()),
        Some(("array", arguments)) => {
            let (element, length) = arguments.split_once(',').unwrap_or((arguments, ""));
            format!("{}[{}]", inner(element), length.trim())
        }
        _ => match text {
            "string" | "STRING_CLASS" => "char[]".to_owned(),
            "size_type" => "size_t".to_owned(),
            _ => meanings.get(text).map_or_else(|| text.to_owned(), |meaning| inner(meaning)),
        },
    }
}
