//! A manual page for each `clGet*Info` function.

use super::{NOTICE, specification_link};
use crate::model::{Function, Group, Model};
use crate::output::Files;

/// The revision of the specification that the built-in query types follow. A page needs a date, and must not change daily.
const DATE: &str = "2026-07-31";

pub fn emit(model: &Model) -> Files {
    let getters = model.functions.iter().filter(|function| function.is_info_getter());
    getters.map(|function| (format!("man/{}.3", function.name), page(model, function))).collect()
}

fn page(model: &Model, Function { name, signature, origin }: &Function) -> String {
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
    put!(
        out,
        "The function copies the result to the caller's buffer unless that is null,\nand can also report the result's size in bytes."
    );
    put!(out, "In the table, T[] is an array of any length, and char[] a string that ends with NUL.");
    // One column, since the longest names fill a terminal's width by themselves.
    put!(out, ".TS\nl.\n\\fB{}\\fR and the type of its result", family.name);
    for (constant, query) in model.members_with_queries(family) {
        let result = query.map_or("type not known".to_owned(), |query| query.result.to_string());
        put!(out, "_\n\\fB{}\\fR\n    \\fI{result}\\fR", constant.name);
        put!(out, "    Query {}, from {}", constant.value, escape(&constant.origin.to_string()));
        let Some(query) = query else { continue };
        query.input.iter().for_each(|input| put!(out, "    Takes a {input} as input"));
        if let Some(values) =
            query.result.element.name().filter(|&name| name != "cl_bool").and_then(|name| model.group(name))
        {
            put!(out, "    {}", if values.is_flags { "Any of:" } else { "Named values:" });
            for member in model.members(values) {
                put!(out, "        {} = {}", member.name, escape(&member.value.to_string()));
            }
        }
    }
    put!(out, ".TE");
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
