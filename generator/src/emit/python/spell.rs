//! How names, types and values are written in Python.

use crate::ctype::{CType, Class, Definition};
use crate::emit::escape;
use crate::model::{Function, Model, VERSION_TYPE, Value};
use crate::names;
use heck::ToSnakeCase;

/// Python's keywords that C allows as names, and the names that generated functions use themselves.
const RESERVED: &[&str] = &[
    "and", "as", "assert", "async", "await", "call", "class", "def", "del", "elif", "except", "finally", "from",
    "global", "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "result", "try", "warnings",
    "with", "yield", "False", "None", "True",
];

/// How a value of a C type crosses between the languages.
pub struct Crossing {
    /// The ctypes type.
    pub c_type: String,
    /// The Python class.
    pub kind: String,
    /// What an argument may be.
    pub accepts: String,
}

/// The name of a parameter or a field.
pub fn identifier(name: &str) -> String {
    if RESERVED.contains(&name) { format!("{name}_") } else { name.to_owned() }
}

/// The class for a typedef or a struct: `cl_device_id` gives `Device`.
pub fn class(model: &Model, name: &str) -> String {
    let stem = if model.types.is_handle(name) { name.trim_end_matches("_id") } else { name.trim_start_matches('_') };
    names::newtype(stem)
}

/// `clGetDeviceIDsFromD3D10KHR` gives `get_device_ids_from_d3d10_khr`.
pub fn function(function: &Function) -> String {
    let stem = names::function_without_vendor(&function.name, &function.origin.extensions);
    let words = [("IDs", "Ids"), ("D3D", "D3d"), ("2D", "2d"), ("3D", "3d"), ("DX9", "Dx9"), ("GLsync", "GlSync")];
    let spaced = words.iter().fold(stem["cl".len()..].to_owned(), |name, (from, to)| name.replace(from, to));
    identifier(&format!("{spaced}_{}", function.name[stem.len()..].to_lowercase()).to_snake_case())
}

/// Whether a group is a Python enum, rather than a class of queries or of keys.
pub fn is_enum(model: &Model, name: &str) -> bool {
    let is_plain = model.group(name).is_some_and(|group| group.functions.is_empty());
    is_plain && name != "cl_bool" && model.property_list(name).is_none()
}

/// How `ty` crosses, if it has a size. `values` is the group that names its values.
pub fn crossing(model: &Model, ty: &CType, values: Option<&str>) -> Option<Crossing> {
    let plain = |c_type: &str, kind: &str| Crossing { c_type: c_type.into(), kind: kind.into(), accepts: kind.into() };
    let name = match ty {
        _ if ty.is_string() => return Some(plain("c_char_p", "str")),
        CType::Named(name) => name.as_str(),
        CType::Array(element, length) => {
            let c_type = format!("{} * {length}", crossing(model, element, None)?.c_type);
            return Some(plain(&c_type, if element.name() == Some("char") { "bytes" } else { "Array[Any]" }));
        }
        _ => return Some(plain("c_void_p", "int")),
    };
    let Some(primitive) = model.types.primitive(name) else {
        return match model.types.resolve(name) {
            _ if model.types.is_handle(name) => Some(plain("c_void_p", &class(model, name))),
            Some(Definition::Alias(target)) => crossing(model, target, values),
            Some(Definition::Record(record)) => {
                let class = class(model, model.types.chain(name).last()?);
                (!record.fields.is_empty()).then(|| plain(&class, &class))
            }
            None => Some(plain("c_void_p", "int")),
        };
    };
    let c_type = match (primitive.c, primitive.class) {
        (_, Class::Void) => return None,
        ("intptr_t", _) => "c_ssize_t".to_owned(),
        ("char" | "size_t" | "float" | "double" | "long", _) => format!("c_{}", primitive.c),
        ("unsigned long", _) => "c_ulong".to_owned(),
        (_, class) => format!("c_{}int{}", if class == Class::Unsigned { "u" } else { "" }, 8 * primitive.size),
    };
    Some(match values.or(Some(name)).filter(|name| is_enum(model, name)).and_then(|name| model.group(name)) {
        _ if name == "cl_bool" => plain(&c_type, "bool"),
        Some(group) => {
            let kind = class(model, &group.name);
            // A status that no enum names is an error code.
            let others = if group.is_flags {
                " | Literal[0]"
            } else if group.name != name {
                " | int"
            } else {
                ""
            };
            Crossing { c_type, accepts: format!("{kind}{others}"), kind }
        }
        None => plain(&c_type, if primitive.class == Class::Float { "float" } else { "int" }),
    })
}

/// Like [`crossing`], for a value that only goes from C to Python.
pub fn result(model: &Model, ty: &CType, values: Option<&str>) -> Option<Crossing> {
    let mut crossing = crossing(model, ty, values)?;
    if ty.name().is_some_and(|name| name.starts_with(VERSION_TYPE)) && model.version_bits().is_some() {
        crossing.kind = "Version".to_owned();
    }
    Some(crossing)
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Text(text) => format!("\"{}\"", escape::python(text)),
        &Value::Float(bits) if !f64::from_bits(bits).is_finite() => format!("float(\"{value}\")"),
        _ => value.to_string(),
    }
}

/// A docstring of some paragraphs, each line after `indent`.
pub fn docstring<S: AsRef<str>>(indent: &str, paragraphs: impl IntoIterator<Item = S>) -> String {
    let wrap = |paragraph: S| {
        let lines = paragraph.as_ref().lines().flat_map(|line| escape::wrap(&escape::python(line), 110));
        lines.collect::<Vec<_>>().join(&format!("\n{indent}"))
    };
    let text = paragraphs.into_iter().map(wrap).filter(|text| !text.is_empty()).collect::<Vec<_>>();
    let text = text.join(&format!("\n\n{indent}"));
    let end = if text.contains('\n') { format!("\n{indent}") } else { String::new() };
    format!("{indent}\"\"\"{text}{end}\"\"\"\n")
}
