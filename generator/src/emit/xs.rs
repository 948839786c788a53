//! The tables that Perl's OpenCL module includes.

use crate::ctype::{CType, Class, Definition, Types};
use crate::model::{Constant, Count, DataType, Model, Query, Role, Spelling, Value};
use crate::output::Files;
use std::cmp::Reverse;

/// The integer types that the module's `gengetinfo` can convert. It stops at a row with any other.
const MAPPED_INTEGERS: &str = "cl_char cl_uchar cl_short cl_ushort cl_int cl_uint cl_long cl_ulong cl_bool cl_bitfield \
    cl_addressing_mode cl_build_status cl_command_queue_properties cl_command_type cl_context_properties \
    cl_device_exec_capabilities cl_device_fp_config cl_device_local_mem_type cl_device_mem_cache_type cl_device_type \
    cl_filter_mode cl_GLenum cl_GLint cl_GLuint cl_kernel_arg_access_qualifier cl_kernel_arg_address_qualifier \
    cl_kernel_arg_type_qualifier cl_mem_flags cl_mem_object_type cl_program_binary_type";

pub fn emit(model: &Model) -> Files {
    let all = || model.constants.iter();
    // The module searches these two from the end, so the name to prefer for a value goes last.
    let mut enumerants: Vec<_> =
        all().filter(|c| c.spelling == Spelling::Enumerant && c.origin.header != "cl_platform.h").collect();
    enumerants.sort_by_key(|c| (c.role == Role::Member, c.alias_of.is_none(), c.origin.version.map(Reverse)));
    let mut errors: Vec<_> = all().filter(|c| c.role == Role::Error && c.name != "CL_SUCCESS").collect();
    errors.sort_by_key(|error| error.alias_of.is_none());
    // The module defines NAN itself, since CL_NAN need not be a constant expression.
    let floats = all().filter(|c| matches!(c.value, Value::Float(_)) && c.name != "CL_NAN");
    Files::from([
        ("constiv.h".into(), table("const_iv", all().filter(|c| matches!(c.value, Value::Integer(_))))),
        ("constnv.h".into(), table("const_nv", floats)),
        ("default.h".into(), all().filter_map(fallback).collect()),
        ("enumstr.h".into(), table("const_iv", enumerants.into_iter())),
        ("errstr.h".into(), format!("const_iv(SUCCESS)\n{}", table("const_iv", errors.into_iter()))),
        ("getinfo.txt".into(), model.queries.iter().map(|query| row(model, query)).collect()),
    ])
}

fn table<'a>(entry: &str, constants: impl Iterator<Item = &'a Constant>) -> String {
    let names = constants.filter_map(|constant| constant.name.strip_prefix("CL_"));
    names.map(|name| format!("#ifdef CL_{name}\n{entry}({name})\n#endif\n")).collect()
}

/// Defines a constant where the headers at hand are too old to. The module takes `CL_VERSION_1_2` and its like to mean
/// that the functions of that version are declared, so those have no fallback.
fn fallback(constant: &Constant) -> Option<String> {
    let name = &constant.name;
    let marks_version = name.strip_prefix("CL_VERSION_").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let literal = |value: i128| match value {
        ..0 => format!("({value})"),
        0..=0x7FFF_FFFF => Value::Integer(value).to_string(),
        _ => format!("0x{value:X}ULL"),
    };
    let wide =
        literal(constant.value.integer().filter(|_| !marks_version && constant.origin.header != "cl_platform.h")?);
    let value = match constant.value_32 {
        Some(narrow) => format!("(sizeof (void *) == 8 ? {wide} : {})", literal(narrow)),
        None => wide,
    };
    Some(format!("#ifndef {name}\n#define {name} {value}\n#endif\n"))
}

fn row(model: &Model, query: &Query) -> String {
    let name = &model.constants[query.constant].name;
    let ty = match name.as_str() {
        // The module has methods of its own for these two, and passes over their rows.
        "CL_IMAGE_FORMAT" => "cl_image_format".to_owned(),
        "CL_PROGRAM_BINARIES" => "VECTOR_CLASS<char *>".to_owned(),
        _ => old_spelling(&query.result, &model.types),
    };
    format!("{}, {name}, {ty}\n", query.family)
}

/// A type of the same size that the module can convert, spelled as the first C++ header did.
fn old_spelling(ty: &DataType, types: &Types) -> String {
    let element = match (ty.element.name(), ty.count) {
        _ if ty.is_string() => return "STRING_CLASS".to_owned(),
        (Some("size_t"), Count::Exactly(length)) => return format!("cl::size_t<{length}>"),
        (Some("size_t"), Count::One) => "::size_t",
        (Some("size_t"), _) => " ::size_t",
        (Some("cl_device_id"), Count::Any) => "Device",
        (Some(handle @ ("cl_platform_id" | "cl_device_id")), _) => handle,
        // The module can make an object of one such handle, but not of each in a list.
        (Some("cl_context"), Count::One) => "cl::Context",
        (Some("cl_command_queue"), Count::One) => "cl::CommandQueue",
        (Some("cl_mem"), Count::One) => "cl::Memory",
        (Some("cl_program"), Count::One) => "cl::Program",
        _ => match mapped_scalar(&ty.element, types) {
            Some(scalar) => scalar,
            None => return format!("VECTOR_CLASS<{}>", struct_element(&ty.element, types)),
        },
    };
    if ty.count == Count::One { element.to_owned() } else { format!("VECTOR_CLASS<{element}>") }
}

/// The nearest type to an integer or a pointer that the module can convert.
fn mapped_scalar<'a>(ty: &'a CType, types: &'a Types) -> Option<&'a str> {
    let Some(name) = ty.name() else { return (!matches!(ty, CType::Array(..))).then_some("void*") };
    if let Some(Definition::Alias(target)) = types.resolve(name) {
        return mapped_scalar(target, types);
    }
    let primitive = types.primitive(name)?;
    let mapped = || MAPPED_INTEGERS.split(' ');
    types.chain(name).find(|name| mapped().any(|known| known == *name)).or_else(|| match primitive.c {
        "size_t" => Some("::size_t"),
        "intptr_t" => Some("cl_context_properties"),
        _ => mapped().find(|known| {
            let is_like = |class: Class, size: usize| class == primitive.class && size == primitive.size;
            types.primitive(known).is_some_and(|known| is_like(known.class, known.size))
        }),
    })
}

/// What a struct is read as a list of: its fields if they have one type, or else its bytes.
fn struct_element<'a>(ty: &'a CType, types: &'a Types) -> &'a str {
    let Some(Definition::Record(record)) = ty.name().and_then(|name| types.resolve(name)) else { return "cl_uchar" };
    let first = record.fields.first().map(|field| &field.ty);
    let common = first.filter(|&first| !record.is_union && record.fields.iter().all(|field| field.ty == *first));
    common.and_then(|ty| mapped_scalar(ty, types)).unwrap_or("cl_uchar")
}
