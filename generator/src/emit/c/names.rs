//! One header that gives C and C++ programs the names of errors, enums and flags.

use crate::model::{Constant, Model};
use std::collections::HashSet;

pub fn header(model: &Model) -> String {
    let mut out = template!("names.h").to_owned();
    name_function(&mut out, "error", "int32_t", &distinct(model.errors().into_iter()));
    for group in &model.groups {
        let stem = group.name.strip_prefix("cl_").filter(|stem| *stem != "error").unwrap_or(&group.name);
        let members = distinct(model.members(group));
        name_function(
            &mut out,
            stem,
            model.types.primitive(&group.name).map_or("int64_t", |primitive| primitive.c),
            &members,
        );
        if group.is_flags {
            put!(out, "\nstatic inline size_t CLFORGE_NAME({stem}_names)(uint64_t bits, char *text, size_t size) {{");
            put!(out, "    static const struct clforge_flag flags[] = {{");
            members.iter().for_each(|(value, name)| put!(out, "        {{{}, \"{name}\"}},", literal(*value)));
            put!(out, "        {{0, NULL}}\n    }};\n    return clforge_flag_names(flags, bits, text, size);\n}}");
        }
    }
    out + "\n#endif\n"
}

/// Each value with the first of its names.
fn distinct<'a>(constants: impl Iterator<Item = &'a Constant>) -> Vec<(i128, &'a str)> {
    let mut seen = HashSet::new();
    constants.filter_map(|c| Some((c.value.integer().filter(|&value| seen.insert(value))?, c.name.as_str()))).collect()
}

fn name_function(out: &mut String, stem: &str, c_type: &str, names: &[(i128, &str)]) {
    put!(out, "\nstatic inline const char *CLFORGE_NAME({stem}_name)({c_type} value) {{\n    switch (value) {{");
    names.iter().for_each(|(value, name)| put!(out, "    case {}: return \"{name}\";", literal(*value)));
    put!(out, "    default: return CLFORGE_UNKNOWN;\n    }}\n}}");
}

fn literal(value: i128) -> String {
    if value < 0 { value.to_string() } else { format!("0x{value:X}") }
}
