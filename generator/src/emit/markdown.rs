//! Reference tables in Markdown.

use super::{NOTICE, specification_link};
use crate::model::{Constant, Model};
use crate::output::Files;

pub fn emit(model: &Model) -> Files {
    let mut errors = start("Error codes");
    put!(errors);
    constants(&mut errors, model.errors().into_iter(), false);
    let (mut enums, mut flags) = (start("Enums"), start("Flags"));
    for group in model.groups.iter().filter(|group| group.functions.is_empty()) {
        let out = if group.is_flags { &mut flags } else { &mut enums };
        put!(out, "\n## `{}`\n", group.name);
        constants(out, model.members(group), group.is_flags);
    }
    let mut index = start(&format!("OpenCL {} reference", model.version()));
    put!(index, "\n- [Error codes](errors.md)\n- [Enums](enums.md)\n- [Flags](flags.md)\n- [Info queries](queries.md)");
    put!(index, "- `man/` has a page for each `clGet*Info` function: `man -l man/clGetDeviceInfo.3`");
    let pages =
        [("README", index), ("errors", errors), ("enums", enums), ("flags", flags), ("queries", queries(model))];
    pages.into_iter().map(|(name, text)| (format!("{name}.md"), text)).collect()
}

fn start(title: &str) -> String {
    format!("<!-- {NOTICE} -->\n# {title}\n")
}

fn constants<'a>(out: &mut String, constants: impl Iterator<Item = &'a Constant>, as_bits: bool) {
    put!(out, "| Name | Value | From | Other names |\n|---|---|---|---|");
    for constant in constants {
        let value = match constant.value.integer() {
            Some(bits) if as_bits && bits.count_ones() == 1 => format!("1 << {}", bits.trailing_zeros()),
            _ => constant.value.to_string(),
        };
        let aliases: Vec<_> = constant.aliases.iter().map(|alias| format!("`{alias}`")).collect();
        put!(out, "| `{}` | `{value}` | {} | {} |", constant.name, source(constant), aliases.join(", "));
    }
}

fn queries(model: &Model) -> String {
    let mut out = start("Info queries");
    put!(out, "\n`T[]` is an array of any length, and `char[]` a string that ends with NUL.");
    for family in model.families() {
        put!(
            out,
            "\n## `{}`\n\n| `{}` | Value | Result | From |\n|---|---|---|---|",
            family.functions.join("`, `"),
            family.name
        );
        for (constant, query) in model.members_with_queries(family) {
            let result = query.map_or("not known".to_owned(), |query| format!("`{}`", query.result));
            let input = query.and_then(|query| query.input.as_ref()).map(|input| format!(", given a `{input}`"));
            put!(
                out,
                "| `{}` | `{}` | {result}{} | {} |",
                constant.name,
                constant.value,
                input.unwrap_or_default(),
                source(constant)
            );
        }
    }
    out
}

fn source(constant: &Constant) -> String {
    let escape = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | ' ' | '.' | ',' | '(' | ')' | '-' => c.to_string(),
        '_' => "\\_".to_owned(),
        _ => format!("&#{};", u32::from(c)),
    };
    let label: String = constant.origin.to_string().chars().map(escape).collect();
    format!("[{label}]({})", specification_link(&constant.name, &constant.origin))
}
