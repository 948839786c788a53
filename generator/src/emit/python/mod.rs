//! A typed Python package on ctypes. Its hand-written parts, in `templates/python/`, serve all functions alike.

mod classes;
mod functions;
mod spell;

use super::{NOTICE, loading};
use crate::model::{Model, Value};
use crate::output::Files;

const PACKAGE: &str = "clforge_opencl";

/// The start of a module that spells types.
const IMPORTS: &str = "from __future__ import annotations

from ctypes import (
    Array, c_char, c_char_p, c_double, c_float, c_int8, c_int16, c_int32, c_int64, c_long, c_size_t, c_ssize_t,
    c_uint8, c_uint16, c_uint32, c_uint64, c_ulong, c_void_p,
)
from typing import Any, Callable, Final, Literal, Sequence, TypeVar
";

/// A module under construction.
#[derive(Default)]
struct Module {
    exports: Vec<String>,
    body: String,
}

impl Module {
    /// Starts the definition of a class or a function that the package exports.
    fn define(&mut self, name: &str) -> &mut String {
        self.exports.push(name.to_owned());
        self.body += "\n\n";
        &mut self.body
    }

    fn finish(self, about: &str, imports: &str) -> String {
        let exports: String = self.exports.iter().map(|name| format!("    \"{name}\",\n")).collect();
        format!("\"\"\"{about}\"\"\"\n\n{imports}\n__all__ = [\n{exports}]\n{}", self.body)
    }
}

pub fn emit(model: &Model) -> Files {
    if !loading::is_possible(model) {
        return Files::new();
    }
    let modules = [
        ("__init__", template!("python/__init__.py").to_owned()),
        ("_bases", template!("python/_bases.py").to_owned()),
        ("_call", template!("python/_call.py").to_owned()),
        ("_callbacks", template!("python/_callbacks.py").to_owned()),
        ("_exceptions", template!("python/_exceptions.py").to_owned()),
        ("_library", template!("python/_library.py").to_owned()),
        ("_memory", template!("python/_memory.py").to_owned()),
        ("_values", template!("python/_values.py").to_owned()),
        ("_table", table(model)),
        ("constants", constants(model)),
        ("enums", classes::enums(model)),
        ("errors", classes::errors(model)),
        ("objects", classes::objects(model)),
        ("structs", classes::structs(model)),
        ("queries", classes::queries(model)),
        ("properties", classes::properties(model)),
        ("functions", functions::emit(model)),
    ];
    let file = |(name, text)| (format!("{PACKAGE}/{name}.py"), format!("# {NOTICE}\n{text}"));
    let mut files: Files = modules.into_iter().map(file).collect();
    files.insert(format!("{PACKAGE}/py.typed"), String::new());
    files.insert("pyproject.toml".into(), project());
    files
}

fn constants(model: &Model) -> String {
    let mut out = String::from(
        "\"\"\"Every constant, under its C name.\"\"\"\n\nimport sys as _sys\nfrom typing import Final as _Final\n\n",
    );
    for constant in &model.constants {
        let narrow = constant.value_32.map(|value| format!(" if _sys.maxsize > 2**32 else {}", Value::Integer(value)));
        put!(out, "{}: _Final = {}{}", constant.name, spell::value(&constant.value), narrow.unwrap_or_default());
    }
    out
}

fn table(model: &Model) -> String {
    let [minor, patch] = model.version_bits().unwrap_or_default();
    let mut out =
        format!("{}\n\nMINOR_BITS, PATCH_BITS = {minor}, {patch}\n\nFUNCTIONS = {{\n", template!("python/_table.py"));
    let boolean = |value| if value { "True" } else { "False" };
    for entry in loading::entries(model) {
        let (name, since) = (&entry.function.name, entry.since);
        let (is_core, is_exported) = (boolean(entry.is_core), boolean(entry.call.exported));
        put!(
            out,
            "    \"{name}\": Function(({}, {}), {is_core}, {is_exported}, {:?}),",
            since.0,
            since.1,
            entry.needs_listing
        );
    }
    out + "}\n"
}

fn project() -> String {
    format!(
        "# {NOTICE}\n[project]\nname = \"{}\"\ndescription = \"OpenCL for Python, typed, generated from the headers\"\n\
         version = \"{}\"\nrequires-python = \">=3.10\"\nlicense = \"{}\"\n\n\
         [build-system]\nrequires = [\"flit_core>=3.11\"]\nbuild-backend = \"flit_core.buildapi\"\n",
        PACKAGE.replace('_', "-"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_LICENSE"),
    )
}
