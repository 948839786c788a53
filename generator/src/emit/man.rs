//! A manual page for each function.

use super::escape::{roff, roff_text, wrap};
use super::{NOTICE, specification_link};
use crate::document::{self, Document};
use crate::explain;
use crate::model::{Function, Group, Model};
use crate::output::Files;

/// The revision of the specification that the built-in data files follow. A page needs a date, and must not change daily.
const DATE: &str = "2026-07-31";

/// What fits side by side on a terminal. A longer name or type gets a row to itself.
const COLUMN_WIDTHS: (usize, usize) = (40, 26);
/// What fits a row of a table.
const ROW_WIDTH: usize = 64;

pub fn emit(model: &Model, document: &Document) -> Files {
    let functions = model.functions.iter().zip(&document.functions);
    functions.map(|(it, described)| (format!("man/{}.3", it.name), page(model, document, it, described))).collect()
}

fn page(model: &Model, document: &Document, function: &Function, described: &document::Function) -> String {
    let Function { name, signature, origin, .. } = function;
    let mut out = format!(
        "'\\\" t\n.\\\" {NOTICE}\n.TH {} 3 {DATE} clforge \"OpenCL {}\"\n",
        name.to_uppercase(),
        model.version()
    );
    put!(out, ".nh\n.ad l");
    let call = described.call.as_ref().expect("the document is this model's");
    let summary = call.summary.as_deref().unwrap_or("A function of OpenCL.");
    let first_sentence = summary.split(". ").next().unwrap_or_default().trim_end_matches('.').replace('`', "");
    put!(out, ".SH NAME\n{name} \\-\n{}\n.SH SYNOPSIS\n.nf", roff(&first_sentence));
    put!(out, "\\fB#include <CL/{}>\\fR\n.sp\n\\fB{} {name}(\\fR", roff_text(&origin.header), signature.returns);
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let comma = if index + 1 == signature.parameters.len() { "" } else { "," };
        put!(out, "    \\fB{}\\fR{comma}", parameter.ty.declare(&format!("\\fI{}\\fB", parameter.name)));
    }
    put!(out, "\\fB);\\fR\n.fi\n.SH DESCRIPTION\n{}\n.PP\n{}", roff(summary), roff(&explain::availability(described)));
    if !described.parameters.is_empty() {
        put!(out, ".SH PARAMETERS");
    }
    for parameter in &described.parameters {
        put!(out, ".TP\n.I {}\n{}", parameter.name, roff(&explain::parameter(described, parameter)));
    }
    if let Some(family) = model.families().find(|family| family.functions.contains(name)) {
        queries(&mut out, model, family);
    }
    for list in explain::property_lists(document, described) {
        put!(out, ".SH PROPERTIES\nThe keys of\n.BR {} :", list.name);
        list.keys.iter().for_each(|key| {
            put!(out, ".TP\n.B {}\n{}", key.name, roff(&format!("Takes {}.", explain::key_value(key))))
        });
    }
    put!(out, ".SH RETURN VALUE\n{}", roff(&explain::result(described)));
    if !call.errors.is_empty() {
        put!(out, ".SH ERRORS");
        explain::caveat(call).iter().for_each(|caveat| put!(out, "{}", roff(caveat)));
    }
    for (error, meaning) in explain::errors(document, call) {
        put!(out, ".TP\n.B {error}\n{}", roff(if meaning.is_empty() { "See the specification." } else { &meaning }));
    }
    put!(out, ".SH SEE ALSO");
    call.release.iter().chain(&call.replacement).for_each(|other| put!(out, ".BR {other} (3)"));
    put!(out, ".nf\n{}\n.fi", specification_link(name, origin));
    out
}

fn queries(out: &mut String, model: &Model, family: &Group) {
    put!(out, ".SH QUERIES\nIn the table, T[] is an array of any length,\nand char[] a string that ends with NUL.");
    let mut rows = vec![format!("\\fB{}\\fR\t\\fBReturn type\\fR", family.name)];
    let prose = |text: &Option<String>, indent: usize| {
        let lines = wrap(&text.as_deref().unwrap_or_default().replace('`', ""), ROW_WIDTH - indent);
        lines.into_iter().map(move |line| format!("{:indent$}{}", "", roff_text(&line)))
    };
    for (constant, query) in model.members_with_queries(family) {
        let result = query.map_or("not known".to_owned(), |query| query.result.to_string());
        let fits = constant.name.len() <= COLUMN_WIDTHS.0 && result.len() <= COLUMN_WIDTHS.1;
        let head = format!("\\fB{}\\fR{}\\fI{result}\\fR", constant.name, if fits { "\t" } else { "\n  " });
        rows.push("_".to_owned());
        rows.extend(head.lines().map(str::to_owned));
        rows.extend(prose(&constant.meaning, 2));
        rows.push(format!("  {}, from {}", constant.value, roff_text(&constant.origin.to_string())));
        let Some(query) = query else { continue };
        rows.extend(query.input.iter().map(|input| format!("  Takes a {input} as input")));
        let Some(values) = query.values.as_deref().filter(|&name| name != "cl_bool").and_then(|name| model.group(name))
        else {
            continue;
        };
        rows.push(format!("  {}", if values.is_flags { "Any of:" } else { "Named values:" }));
        for member in model.members(values) {
            rows.push(format!("    {} = {}", member.name, roff_text(&member.value.to_string())));
            rows.extend(prose(&member.meaning, 6));
        }
    }
    let formats = rows.iter().filter(|row| *row != "_").map(|row| if row.contains('\t') { "l l" } else { "l s" });
    // The table starts at the margin, since the longest names need the whole line.
    put!(out, ".in 0\n.TS\nbox;\n{}.\n{}\n.TE", formats.collect::<Vec<_>>().join("\n"), rows.join("\n"));
}
