//! The modules of enums, exceptions, objects, structs, queries and property keys.

use super::spell::{self, Crossing, docstring};
use super::{IMPORTS, Module};
use crate::ctype::{CType, Definition};
use crate::emit::member_names;
use crate::model::{Constant, Count, DISPATCH_TYPE, Model, Query};
use crate::names;
use std::collections::{HashMap, HashSet};

const TYPE_MODULES: &str = "from .enums import *\nfrom .objects import *\nfrom .structs import *\n";

/// The docstring of a constant.
fn about(constant: &Constant) -> String {
    let meaning = constant.meaning.as_ref().map(|meaning| format!("{meaning} ")).unwrap_or_default();
    docstring("    ", [format!("{meaning}`{}`, from {}.", constant.name, constant.origin)])
}

pub fn enums(model: &Model) -> String {
    let mut module = Module::default();
    for group in model.groups.iter().filter(|group| spell::is_enum(model, &group.name)) {
        let class = spell::class(model, &group.name);
        let out = module.define(&class);
        put!(out, "class {class}({}):", if group.is_flags { "enum.IntFlag" } else { "Enum" });
        put!(out, "{}", docstring("    ", [format!("`{}`.", group.name)]));
        let members: Vec<_> = model.members(group).collect();
        for (member, name) in members.iter().zip(member_names(&group.name, &members)) {
            put!(out, "    {} = {}", spell::identifier(name), member.value);
            out.extend(member.meaning.is_some().then(|| about(member)));
        }
    }
    module.finish("The enums and the sets of flags.", "import enum\n\nfrom ._bases import Enum\n")
}

pub fn errors(model: &Model) -> String {
    let mut module = Module::default();
    let class = |name: &str| format!("{}Error", names::newtype(&name.to_lowercase()));
    for error in model.errors().into_iter().filter(|error| error.value.integer() != Some(0)) {
        let name = class(&error.name);
        let out = module.define(&name);
        if let Some(preferred) = &error.alias_of {
            put!(out, "{name} = {}", class(preferred));
            continue;
        }
        // The docstring is a part of the message, so it stays on one line.
        let prose = error.meaning.iter().chain(&error.causes).map(String::as_str).collect::<Vec<_>>().join(" ");
        put!(out, "class {name}(Error):\n    \"\"\"{}\"\"\"\n", crate::emit::escape::python(&prose));
        put!(out, "    _name = \"{}\"\n    code = {}", error.name, error.value);
    }
    module.finish("An exception for each error code.", "from ._exceptions import Error\n")
}

pub fn objects(model: &Model) -> String {
    let mut module = Module::default();
    for name in model.types.0.keys().filter(|name| model.types.is_handle(name)) {
        let class = spell::class(model, name);
        let out = module.define(&class);
        *out += &format!("class {class}(Handle):\n{}", docstring("    ", [format!("A `{name}`.")]));
        if let Some((retain, release)) = model.reference_counters(name) {
            put!(out, "\n    _retain = \"{}\"\n    _release = \"{}\"", retain.name, release.name);
        }
    }
    module.finish("A class for each kind of OpenCL object.", "from ._bases import Handle\n")
}

pub fn structs(model: &Model) -> String {
    let mut module = Module::default();
    let mut defined = HashSet::from_iter(model.types.chain(DISPATCH_TYPE));
    model.types.0.keys().for_each(|name| define_struct(model, name, &mut module, &mut defined));
    module.finish("The structs.", &format!("{IMPORTS}\nfrom ._bases import Struct\n"))
}

/// Defines `name` if it is a struct, after those that it holds. A union is the bytes that it takes.
fn define_struct<'a>(model: &'a Model, name: &'a str, module: &mut Module, defined: &mut HashSet<&'a str>) {
    let Some(Definition::Record(record)) = model.types.resolve(name) else { return };
    if record.fields.is_empty() || !defined.insert(name) {
        return;
    }
    let class = spell::class(model, name);
    if let Some(tag) = model.types.chain(name).last().filter(|&tag| tag != name) {
        define_struct(model, tag, module, defined);
        if spell::class(model, tag) != class {
            put!(module.define(&class), "{class} = {}", spell::class(model, tag));
        }
        return;
    }
    let (mut annotations, mut fields) = (String::new(), String::new());
    for field in record.fields.iter().filter(|_| !record.is_union) {
        let mut element = &field.ty;
        while let CType::Array(inner, _) = element {
            element = inner;
        }
        element.name().into_iter().for_each(|name| define_struct(model, name, module, defined));
        let Crossing { c_type, kind, .. } = spell::crossing(model, &field.ty, None).expect("a field has a size");
        // ctypes gives a field as it is in C.
        let kind = match c_type.as_str() {
            "c_void_p" => "int | None",
            "c_char_p" => "bytes | None",
            "c_char" => "bytes",
            _ if field.ty.name().is_some_and(|name| model.types.is_integer(name)) => "int",
            _ => &kind,
        };
        for name in [field.name.as_str()].into_iter().chain(record.other_names(field)) {
            put!(annotations, "    {}: {kind}", spell::identifier(name));
        }
        put!(fields, "        (\"{}\", {c_type}),", spell::identifier(&field.name));
    }
    if record.is_union {
        put!(fields, "        (\"words\", c_uint{} * {}),", 8 * record.align.min(8), record.size / record.align.min(8));
    }
    let out = module.define(&class);
    put!(out, "class {class}(Struct):\n{}", docstring("    ", [format!("`{}`.", name.trim_start_matches('_'))]));
    if record.fields.iter().any(|field| model.types.align_of(&field.ty) > record.align) {
        put!(out, "    _pack_ = {}", record.align);
    }
    put!(out, "{annotations}    _fields_ = [\n{fields}    ]");
    for field in record.fields.iter().filter(|_| !record.is_union) {
        for other in record.other_names(field) {
            put!(out, "\n\n{class}.{} = {class}.{}", spell::identifier(other), spell::identifier(&field.name));
        }
    }
}

pub fn queries(model: &Model) -> String {
    let mut module = Module::default();
    for family in model.families() {
        let class = spell::class(model, &family.name);
        let out = module.define(&class);
        put!(out, "class {class}:\n{}", docstring("    ", [format!("The queries of `{}`.", family.functions[0])]));
        let members: Vec<_> = model.members(family).collect();
        let names: HashMap<_, _> =
            members.iter().map(|it| &it.name).zip(member_names(&family.name, &members)).collect();
        for (constant, query) in model.members_with_queries(family) {
            let typed = query.and_then(|query| typed_query(model, query));
            let (result, arguments) = typed.unwrap_or_else(|| ("bytes".into(), "c_char, bytes, None".into()));
            let name = spell::identifier(names[&constant.name]);
            put!(
                out,
                "    {name}: Final[Query[{class}, {result}]] = Query(\"{}\", {}, {arguments})",
                constant.name,
                constant.value
            );
            *out += &about(constant);
        }
    }
    let imports = format!("{IMPORTS}\nfrom ._bases import Query, Version\n{TYPE_MODULES}");
    module.finish("The queries of each `get_*_info` function. One whose type is not known gives bytes.", &imports)
}

/// The type of a query's result, and the arguments that tell `Query` how to read it.
fn typed_query(model: &Model, query: &Query) -> Option<(String, String)> {
    let count = match query.result.count {
        Count::One => "1".to_owned(),
        Count::Exactly(length) => length.to_string(),
        // The caller chooses the number of dimensions by the room that it gives.
        Count::Any if query.input.is_some() => "3".to_owned(),
        Count::Any => "None".to_owned(),
    };
    let is_list = !matches!(query.result.count, Count::One | Count::Exactly(1));
    let Crossing { c_type, kind, .. } = spell::result(model, &query.result.element, query.values.as_deref())?;
    Some(match query.sizes.as_ref().and_then(|sizes| model.constant(sizes)) {
        Some(sizes) => ("list[bytes]".into(), format!("c_void_p, bytes, None, sizes={}", sizes.value)),
        None if query.result.is_string() => ("str".into(), "c_char, str, None".into()),
        None if is_list && model.types.size_of(&query.result.element) == 1 => {
            ("bytes".into(), format!("c_char, bytes, {count}"))
        }
        None if is_list => (format!("list[{kind}]"), format!("{c_type}, {kind}, {count}")),
        None if query.nullable && kind != "int" => (format!("{kind} | None"), format!("{c_type}, {kind}, 1")),
        None => (kind.clone(), format!("{c_type}, {kind}, 1")),
    })
}

pub fn properties(model: &Model) -> String {
    let mut module = Module::default();
    for list in &model.property_lists {
        let class = spell::class(model, &list.name);
        let out = module.define(&class);
        *out += &format!("class {class}:\n{}", docstring("    ", [format!("The keys of `{}`.", list.name)]));
        let constants: Vec<_> = list.keys.iter().map(|key| &model.constants[key.constant]).collect();
        for ((key, constant), name) in list.keys.iter().zip(&constants).zip(member_names(&list.name, &constants)) {
            let Crossing { c_type, kind, accepts } =
                spell::crossing(model, &key.value, None).expect("a value has a size");
            let (accepts, end) = match key.end {
                Some(end) => (format!("Sequence[{accepts}]"), format!(", end={}", model.constants[end].value)),
                None => (accepts, String::new()),
            };
            let (name, arguments) = (spell::identifier(name), format!("{}, {c_type}, {kind}{end}", constant.value));
            put!(out, "\n    {name}: Final[Key[{class}, {accepts}]] = Key(\"{}\", {arguments})", constant.name);
            *out += &about(constant);
        }
    }
    module.finish("The keys of each property list.", &format!("{IMPORTS}\nfrom ._bases import Key\n{TYPE_MODULES}"))
}
