//! Has the compiler evaluate every macro that may be a constant.

use super::bindings::Bindings;
use super::compiler::{Compiler, Diagnostic, Width};
use super::lines::words;
use super::probe::{self, Outlook};
use super::scan::Scan;
use crate::model::Value;
use anyhow::{Result, anyhow};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// What the compiler makes of a macro.
pub struct Evaluated {
    pub value: Value,
    pub value_32: Option<i128>,
    pub c_type: &'static str,
}

/// Returns the headers' declarations, and for each of `scan.macros` its value or the reason why it has none.
pub fn evaluate(headers: &HeaderSet, scan: &Scan) -> Result<(Bindings, Vec<Result<Evaluated, String>>)> {
    let compiler = Compiler::new(headers, scan)?;
    let mut outlooks = probe::outlooks(scan);
    let first_outlooks = outlooks.clone();
    let (wide, narrow) = std::thread::scope(|scope| {
        let narrow = scope.spawn(|| narrow_values(&compiler, scan, &first_outlooks));
        (compile(&compiler, headers, scan, &mut outlooks), narrow.join())
    });
    let wide = wide?;
    let narrow = match narrow.unwrap_or_else(|panic| std::panic::resume_unwind(panic))? {
        Ok(values) => values,
        Err(_) => narrow_values(&compiler, scan, &outlooks)?.map_err(|errors| report(headers, &errors[0]))?,
    };
    let outcomes = outlooks.into_iter().enumerate().map(|(index, outlook)| {
        if let Outlook::Skip(reason) = outlook {
            return Err(reason);
        }
        let Some((value, c_type)) = probe::result(index, &wide.values) else {
            let undefined = scan.undefined.contains(&scan.macros[index].name);
            return Err(if undefined {
                "private to its header, which undefines it"
            } else {
                "only defined for some compilers or platforms"
            }
            .into());
        };
        let value_32 = probe::result(index, &narrow).filter(|(narrow, _)| *narrow != value);
        Ok(Evaluated { value, value_32: value_32.and_then(|(narrow, _)| narrow.integer()), c_type })
    });
    let outcomes = outcomes.collect();
    Ok((wide, outcomes))
}

fn candidates(outlooks: &[Outlook]) -> Vec<usize> {
    (0..outlooks.len()).filter(|&index| !matches!(outlooks[index], Outlook::Skip(_))).collect()
}

/// Compiles the headers with all probes. A macro whose probe fails is no constant, and is left out of the next try.
fn compile(compiler: &Compiler, headers: &HeaderSet, scan: &Scan, outlooks: &mut [Outlook]) -> Result<Bindings> {
    let mut isolate = false;
    loop {
        let probes = probe::source(scan, outlooks, &candidates(outlooks), isolate);
        match compiler.run(Width::Bits64, &scan.headers, &probes)? {
            Ok(rust) => return Bindings::parse(&rust),
            Err(errors) if isolate => skip_failures(headers, scan, outlooks, &errors)?,
            Err(_) => {
                compiler.run(Width::Bits64, &scan.headers, "")?.map_err(|errors| report(headers, &errors[0]))?;
                isolate = true;
            }
        }
    }
}

fn skip_failures(headers: &HeaderSet, scan: &Scan, outlooks: &mut [Outlook], errors: &[Diagnostic]) -> Result<()> {
    static CAST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\(\s*([A-Za-z_]\w*)[\s*]*\)\s*[\w(~-]").expect("a valid pattern"));
    let mut places = HashMap::new();
    for (index, known) in scan.macros.iter().enumerate() {
        for definition in &known.definitions {
            places.extend(definition.lines.clone().map(|line| ((definition.header.as_str(), line), index)));
        }
    }
    let before = candidates(outlooks).len();
    let mut failed = Vec::new();
    for error in errors {
        let probed = error.file.strip_prefix(probe::FILE).and_then(|index| index.parse().ok());
        let Some(index) = probed.or_else(|| places.get(&(error.file.as_str(), error.line)).copied()) else { continue };
        let definition = &scan.macros[index].definitions[0];
        let mut casts = CAST.captures_iter(&definition.body).map(|found| found.extract().1);
        if let Some([ty]) =
            casts.find(|[ty]| error.message.contains("undeclared") && error.message.contains(&format!("'{ty}'")))
        {
            let (file, line) = (definition.header.clone(), *definition.lines.start());
            return Err(report(headers, &Diagnostic { file, line, message: format!("unknown type name '{ty}'") }));
        }
        if !matches!(outlooks[index], Outlook::Skip(_)) {
            outlooks[index] = Outlook::Skip("not a constant expression".into());
        }
        failed.push(index);
    }
    probe::spread(scan, outlooks, failed, &Outlook::Skip("not a constant expression".into()));
    if candidates(outlooks).len() < before { Ok(()) } else { Err(report(headers, &errors[0])) }
}

/// Evaluates once more, with 32-bit pointers, the few macros whose value may depend on that.
fn narrow_values(
    compiler: &Compiler,
    scan: &Scan,
    outlooks: &[Outlook],
) -> Result<Result<HashMap<String, Value>, Vec<Diagnostic>>> {
    let mut chosen = candidates(outlooks);
    chosen.retain(|&index| {
        scan.macros[index].definitions.iter().any(|definition| {
            let names_width = |word| matches!(word, "intptr_t" | "uintptr_t" | "size_t" | "sizeof" | "SIZE_MAX");
            definition.guard.tests_pointer_width || words(&definition.body).any(names_width)
        })
    });
    if chosen.is_empty() {
        return Ok(Ok(HashMap::new()));
    }
    let mut needed = scan.headers.clone();
    needed.retain(|header| header == "cl.h" || chosen.iter().any(|&index| scan.macros[index].origin.header == *header));
    match compiler.run(Width::Bits32, &needed, &probe::source(scan, outlooks, &chosen, false))? {
        Ok(rust) => Ok(Ok(Bindings::parse(&rust)?.values)),
        Err(errors) => Ok(Err(errors)),
    }
}

fn report(headers: &HeaderSet, error: &Diagnostic) -> anyhow::Error {
    anyhow!("{}:{}: {}", headers.dir.join(&error.file).display(), error.line, error.message)
}
