//! A manual page for each `clGet*Info` function.

use super::{NOTICE, specification_link};
use crate::model::{Function, Group, Model};
use crate::output::Files;

/// The revision of the specification that the built-in query types follow. A page needs a date, and must not change daily.
const DATE: &str = "2026-07-31";

/// What fits side by side on a terminal. A longer name or type gets a row to itself.
const COLUMN_WIDTHS: (usize, usize) = (40, 26);

pub fn emit(model: &Model) -> Files {
    let getters = model.functions.iter().filter(|function| function.is_info_getter());
    getters.map(|function| (format!("man/{}.3", function.name), page(model, function))).collect()
}

fn page(model: &Model, Function { name, signature, origin, .. }: &Function) -> String {
    let mut out = format!(
        "'\\\" t\n.\\\" {NOTICE}\n.TH {} 3 {DATE} clforge \"OpenCL {}\"\n",
        name.to_uppercase(),
        model.version()
    );
    put!(out, ".SH NAME\n{name} \\- query OpenCL for information\n.SH SYNOPSIS\n.nf");
    put!(out, "\\fB#include <CL/{}>\\fR\n.sp\n\\fB{} {name}(\\fR", escape(&origin.header), signature.returns);
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let end = if index + 1 == signature.parameters.len() { ");" } else { "," };
        put!(out, "    \\fB{}\\fR \\fI{}\\fR\\fB{end}\\fR", parameter.ty, parameter.name);
    }
    put!(out, ".fi\n.SH DESCRIPTION\nProvided by {}.", escape(&origin.to_string()));
    if let Some(family) = model.families().find(|family| family.functions.contains(name)) {
        queries(&mut out, model, family);
    }
    put!(out, ".SH RETURN VALUE\n.B CL_SUCCESS\nor an error code.");
    put!(out, ".SH SEE ALSO\n.nf\n{}\n.fi", specification_link(name, origin));
    out
}

fn queries(out: &mut String, model: &Model, family: &Group) {
    put!(out, ".PP\nThe\n.B {}\nargument chooses the query.", family.name);
    put!(out, "The function copies the result to the caller's buffer unless that is null,");
    put!(out, "and can also report the result's size in bytes.");
    put!(out, "In the table, T[] is an array of any length,\nand char[] a string that ends with NUL.");
    let mut rows = vec![format!("\\fB{}\\fR\t\\fBReturn type\\fR", family.name)];
    for (constant, query) in model.members_with_queries(family) {
        let result = query.map_or("not known".to_owned(), |query| query.result.to_string());
        let fits = constant.name.len() <= COLUMN_WIDTHS.0 && result.len() <= COLUMN_WIDTHS.1;
        let head = format!("\\fB{}\\fR{}\\fI{result}\\fR", constant.name, if fits { "\t" } else { "\n  " });
        rows.push("_".to_owned());
        rows.extend(head.lines().map(str::to_owned));
        rows.push(format!("  {}, from {}", constant.value, escape(&constant.origin.to_string())));
        let Some(query) = query else { continue };
        rows.extend(query.input.iter().map(|input| format!("  Takes a {input} as input")));
        let values = query.result.element.name().filter(|&name| name != "cl_bool").and_then(|name| model.group(name));
        if let Some(values) = values {
            rows.push(format!("  {}", if values.is_flags { "Any of:" } else { "Named values:" }));
            rows.extend(
                model
                    .members(values)
                    .map(|member| format!("    {} = {}", member.name, escape(&member.value.to_string()))),
            );
        }
    }
    let formats = rows.iter().filter(|row| *row != "_").map(|row| if row.contains('\t') { "l l" } else { "l s" });
    // The table starts at the margin, since the longest names need the whole line.
    put!(out, ".in 0\n.TS\nbox;\n{}.\n{}\n.TE", formats.collect::<Vec<_>>().join("\n"), rows.join("\n"));
}

/// Makes `text` safe to stand in a line of roff or a cell of a table.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' => "\\e".to_owned(),
        '-' => "\\-".to_owned(),
        ' '..='~' => c.to_string(),
        _ if c.is_control() => " ".to_owned(),
        _ => format!("\\[u{:04X}]", u32::from(c)),
    };
    text.chars().map(escape).collect()
}
