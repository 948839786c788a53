//! Typedefs and structs.

use super::spell::{self, IMPORTS, Scope};
use crate::ctype::{Definition, Record};
use crate::model::{DISPATCH_TYPE, Model};
use crate::names;

/// The file of typedefs, and the file of structs.
pub fn emit(model: &Model) -> (String, String) {
    let mut typedefs = format!("//! Typedefs.\n\n{IMPORTS}\n");
    let mut structs = format!("//! Structs, each held to the C compiler's layout.\n\n{IMPORTS}");
    let dispatch = model.types.chain(DISPATCH_TYPE).last();
    for (name, definition) in model.types.0.iter().filter(|(name, _)| Some(name.as_str()) != dispatch) {
        let doc = match model.type_origins.get(name).filter(|_| name.trim_start_matches('_').starts_with(['c', 'C'])) {
            Some(origin) => spell::source(name.trim_start_matches('_'), origin),
            None => "A stand-in for a type that the OpenCL headers do not declare.".to_owned(),
        };
        match definition {
            Definition::Alias(target) => {
                put!(typedefs, "/// {doc}\npub type {name} = {};", spell::ty(target, Scope::Local))
            }
            Definition::Record(record) if record.fields.is_empty() => {
                put!(structs, "\n/// {doc}\n#[repr(C)]\npub struct {name}([u8; 0]);");
            }
            Definition::Record(record) => self::record(&mut structs, model, name, &doc, record),
        }
    }
    (typedefs, structs)
}

/// Writes a struct or union with its layout check.
pub fn record(out: &mut String, model: &Model, name: &str, doc: &str, record: &Record) {
    let natural = record.fields.iter().map(|field| model.types.align_of(&field.ty)).max().unwrap_or(1);
    let repr = match record.align {
        align if align > natural => format!("C, align({align})"),
        align if align < natural => format!("C, packed({align})"),
        _ => "C".to_owned(),
    };
    let (keyword, debug) = if record.is_union { ("union", "") } else { ("struct", ", Debug") };
    put!(out, "\n/// {doc}\n#[derive(Clone, Copy{debug})]\n#[repr({repr})]\npub {keyword} {name} {{");
    let mut layout = format!("layout!({name}: size {}, align {}", record.size, record.align);
    for field in &record.fields {
        let field_name = names::to_rust_identifier(&field.name);
        put!(out, "    pub {field_name}: {},", spell::ty(&field.ty, Scope::Local));
        let separator = if record.fields.len() > 4 { "\n    " } else { " " };
        layout += &format!(",{separator}{field_name} {}", field.offset);
    }
    put!(out, "}}\n{layout});");
    if record.is_union {
        put!(out, "impl core::fmt::Debug for {name} {{");
        put!(
            out,
            "    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {{ f.write_str(\"{name}\") }}\n}}"
        );
    }
}
