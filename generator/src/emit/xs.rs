//! The tables that Perl's OpenCL module includes.

use crate::model::{Constant, Count, DataType, Model, Role, Spelling, Value};
use crate::output::Files;
use std::cmp::Reverse;

pub fn emit(model: &Model) -> Files {
    let all = || model.constants.iter();
    // The module searches these two from the end, so the name to prefer for a value goes last.
    let mut enumerants: Vec<_> =
        all().filter(|c| c.spelling == Spelling::Enumerant && c.origin.header != "cl_platform.h").collect();
    enumerants.sort_by_key(|c| (c.role == Role::Member, c.alias_of.is_none(), c.origin.version.map(Reverse)));
    let mut errors: Vec<_> = all().filter(|c| c.role == Role::Error && c.name != "CL_SUCCESS").collect();
    errors.sort_by_key(|error| error.alias_of.is_none());
    let row = |query: &crate::model::Query| {
        format!("{}, {}, {}\n", query.family, model.constants[query.constant].name, old_spelling(&query.result))
    };
    Files::from([
        ("constiv.h".into(), table("const_iv", all().filter(|c| matches!(c.value, Value::Integer(_))))),
        ("constnv.h".into(), table("const_nv", all().filter(|c| matches!(c.value, Value::Float(_))))),
        ("enumstr.h".into(), table("const_iv", enumerants.into_iter())),
        ("errstr.h".into(), format!("const_iv(SUCCESS)\n{}", table("const_iv", errors.into_iter()))),
        ("getinfo.txt".into(), model.queries.iter().map(row).collect()),
    ])
}

fn table<'a>(entry: &str, constants: impl Iterator<Item = &'a Constant>) -> String {
    let names = constants.filter_map(|constant| constant.name.strip_prefix("CL_"));
    names.map(|name| format!("#ifdef CL_{name}\n{entry}({name})\n#endif\n")).collect()
}

/// A type as the first C++ header spelled it, which is all that the module's reader knows.
fn old_spelling(ty: &DataType) -> String {
    let c = ty.element.to_string();
    let element = match (c.as_str(), ty.count) {
        ("char", Count::Any) => return "STRING_CLASS".to_owned(),
        ("size_t", Count::Exactly(length)) => return format!("cl::size_t<{length}>"),
        ("size_t", Count::One) => "::size_t",
        ("size_t", _) => " ::size_t",
        ("cl_device_id", Count::Any) => "Device",
        ("cl_context", Count::One) => "cl::Context",
        ("cl_command_queue", Count::One) => "cl::CommandQueue",
        ("cl_mem", Count::One) => "cl::Memory",
        ("cl_program", Count::One) => "cl::Program",
        ("unsigned char*" | "const char*", _) => "char *",
        ("unsigned char", _) => "cl_uchar",
        (other, _) => other,
    };
    if ty.count == Count::One { element.to_owned() } else { format!("VECTOR_CLASS<{element}>") }
}
