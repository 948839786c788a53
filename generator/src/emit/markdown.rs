//! The reference in Markdown: tables of constants, and a page for each function.

use super::escape::{markdown, markdown_text};
use super::{NOTICE, specification_link};
use crate::document::{self, Document};
use crate::explain;
use crate::model::{Constant, Function, Model, Origin};
use crate::output::Files;

pub fn emit(model: &Model, document: &Document) -> Files {
    let (mut enums, mut flags) = (start("Enums"), start("Flags"));
    for group in model.groups.iter().filter(|group| group.functions.is_empty()) {
        let out = if group.is_flags { &mut flags } else { &mut enums };
        put!(out, "\n## `{}`\n", group.name);
        constants(out, &model.members(group).collect::<Vec<_>>(), group.is_flags);
    }
    let mut index = start(&format!("OpenCL {} reference", model.version()));
    put!(index, "\n- [Functions](functions.md)\n- [Error codes](errors.md)\n- [Enums](enums.md)\n- [Flags](flags.md)");
    put!(index, "- [Info queries](queries.md)\n- [Property lists](properties.md)\n- [Extensions](extensions.md)");
    put!(index, "- `man/` has a manual page for each function: `man -l man/clGetDeviceInfo.3`");
    let pages = [
        ("README", index),
        ("functions", function_index(model)),
        ("errors", errors(model, document)),
        ("enums", enums),
        ("flags", flags),
        ("queries", queries(model)),
        ("properties", properties(document)),
        ("extensions", extensions(model, document)),
    ];
    let functions = model.functions.iter().zip(&document.functions);
    let functions = functions
        .map(|(it, described)| (format!("functions/{}.md", it.name), function(model, document, it, described)));
    pages.into_iter().map(|(name, text)| (format!("{name}.md"), text)).chain(functions).collect()
}

fn start(title: &str) -> String {
    format!("<!-- {NOTICE} -->\n# {title}\n")
}

fn function_index(model: &Model) -> String {
    let mut out = start("Functions");
    put!(out, "\n| Function | Does | From |\n|---|---|---|");
    for (Function { name, origin, .. }, call) in model.functions_with_calls() {
        let does = call.summary.iter().cloned().chain(explain::deprecation(call)).collect::<Vec<_>>().join(" ");
        put!(out, "| [`{name}`](functions/{name}.md) | {} | {} |", markdown(&does), markdown_text(&origin.to_string()));
    }
    out
}

fn function(model: &Model, document: &Document, function: &Function, described: &document::Function) -> String {
    let Function { name, signature, origin, .. } = function;
    let call = described.call.as_ref().expect("the document is this model's");
    let mut out = start(&format!("`{name}`"));
    call.summary.iter().for_each(|summary| put!(out, "\n{}", markdown(summary)));
    let parameters: Vec<_> =
        signature.parameters.iter().map(|it| format!("\n    {}", it.ty.declare(&it.name))).collect();
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(",") };
    put!(out, "\n```c\n{} {name}({parameters});\n```", signature.returns);
    put!(
        out,
        "\n{} [Specification]({})",
        markdown(&explain::availability(described)),
        specification_link(name, origin)
    );
    if !described.parameters.is_empty() {
        put!(out, "\n## Parameters\n\n| Name | Is |\n|---|---|");
    }
    for parameter in &described.parameters {
        let group = parameter.usage.as_ref().and_then(|usage| model.group(usage.values.as_ref()?));
        let link = group.filter(|group| group.name != "cl_bool").map(|group| match &group.functions[..] {
            [] if model.property_list(&group.name).is_some() => format!(" [Keys](../properties.md#{})", group.name),
            [] => format!(" [Values](../{}.md#{})", if group.is_flags { "flags" } else { "enums" }, group.name),
            functions => format!(" [Queries](../queries.md#{})", functions.join("-").to_lowercase()),
        });
        put!(
            out,
            "| `{}` | {}{} |",
            parameter.name,
            markdown(&explain::parameter(described, parameter)),
            link.unwrap_or_default()
        );
    }
    put!(out, "\n## Result\n\n{}", markdown(&explain::result(described)));
    if !call.errors.is_empty() {
        put!(out, "\n## Errors\n");
        explain::caveat(call).iter().for_each(|caveat| put!(out, "{caveat}\n"));
        put!(out, "| Error | Means |\n|---|---|");
    }
    for (error, meaning) in explain::errors(document, call) {
        put!(out, "| [`{error}`](../errors.md#{}) | {} |", error.to_lowercase(), markdown(&meaning));
    }
    out
}

fn errors(model: &Model, document: &Document) -> String {
    let mut out = start("Error codes");
    put!(out);
    constants(&mut out, &model.errors(), false);
    for error in model.errors() {
        put!(out, "\n## `{}`\n\n`{}`. {}", error.name, error.value, meaning(error));
        error.causes.iter().for_each(|causes| put!(out, "\nUsual causes: {}", markdown(causes)));
        let givers =
            explain::givers(document, &error.name).into_iter().map(|name| format!("[`{name}`](functions/{name}.md)"));
        let givers: Vec<_> = givers.collect();
        if !givers.is_empty() {
            put!(out, "\nGiven by:\n{}.", givers.join(",\n"));
        }
    }
    out
}

fn constants(out: &mut String, constants: &[&Constant], as_bits: bool) {
    let has_meanings = constants.iter().any(|constant| constant.meaning.is_some());
    let (heading, rule) = if has_meanings { (" Means |", "---|") } else { ("", "") };
    put!(out, "| Name | Value |{heading} From | Other names |\n|---|---|{rule}---|---|");
    for constant in constants {
        let value = match constant.value.integer() {
            Some(bits) if as_bits && bits.count_ones() == 1 => format!("1 << {}", bits.trailing_zeros()),
            _ => constant.value.to_string(),
        };
        let meaning = if has_meanings { format!(" {} |", meaning(constant)) } else { String::new() };
        let aliases: Vec<_> = constant.aliases.iter().map(|alias| format!("`{alias}`")).collect();
        let source = source(&constant.name, &constant.origin);
        put!(out, "| `{}` | `{value}` |{meaning} {source} | {} |", constant.name, aliases.join(", "));
    }
}

fn queries(model: &Model) -> String {
    let mut out = start("Info queries");
    put!(out, "\n`T[]` is an array of any length, and `char[]` a string that ends with NUL.");
    for family in model.families() {
        put!(out, "\n## `{}`\n", family.functions.join("`, `"));
        put!(out, "| `{}` | Value | Result | Means | From |\n|---|---|---|---|---|", family.name);
        for (constant @ Constant { name, value, origin, .. }, query) in model.members_with_queries(family) {
            let result = query.map_or("not known".to_owned(), |query| format!("`{}`", query.result));
            let input = query.and_then(|query| query.input.as_ref()).map(|input| format!(", given a `{input}`"));
            let input = input.unwrap_or_default();
            put!(out, "| `{name}` | `{value}` | {result}{input} | {} | {} |", meaning(constant), source(name, origin));
        }
    }
    out
}

fn properties(document: &Document) -> String {
    let mut out = start("Property lists");
    put!(out, "\nEach key is followed by its value, and a key of 0 ends the list.");
    for list in document.property_lists.iter().filter(|list| !list.keys.is_empty()) {
        put!(out, "\n## `{}`\n\n| Key | Takes |\n|---|---|", list.name);
        list.keys.iter().for_each(|key| put!(out, "| `{}` | {} |", key.name, markdown(&explain::key_value(key))));
    }
    out
}

fn extensions(model: &Model, document: &Document) -> String {
    let mut out = start("Extensions");
    put!(out, "\n| Extension | Revision | Relations |\n|---|---|---|");
    for (extension, described) in model.extensions.iter().zip(&document.extensions) {
        let revision = extension.revision.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
        let relations = markdown(&explain::relations(described));
        let origin = Origin { extensions: vec![extension.name.clone()], ..extension.origin.clone() };
        put!(out, "| {} | {} | {relations} |", source(&extension.name, &origin), revision.unwrap_or_default());
    }
    out
}

fn meaning(constant: &Constant) -> String {
    markdown(constant.meaning.as_deref().unwrap_or_default())
}

fn source(name: &str, origin: &Origin) -> String {
    format!("[{}]({})", markdown_text(&origin.to_string()), specification_link(name, origin))
}
