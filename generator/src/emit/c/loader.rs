//! One header that finds OpenCL's functions at run time.
//!
//! It spells each type as what its typedef stands for, so that it goes with any release of the OpenCL headers, or none.

use crate::call::{Failure, Purpose};
use crate::ctype::{CType, Definition, Signature};
use crate::emit::loading::{self, Entry};
use crate::model::Model;
use std::collections::BTreeSet;

pub fn header(model: &Model) -> String {
    let mut speller = Speller { model, tags: BTreeSet::new() };
    let [mut fields, mut flags, mut stubs, mut rows] = <[String; 4]>::default();
    for entry in loading::entries(model) {
        let Entry { function, call, since, is_core, needs_listing } = entry;
        let name = &function.name;
        let pointer = speller.function(&function.signature, &format!("(CLFORGE_CALL *{name})"));
        let head = speller.function(&function.signature, &format!("CLFORGE_CALL clforge_missing_{name}"));
        let (Some(pointer), Some(head)) = (pointer, head) else {
            put!(fields, "    /* {name} is left out: it takes a struct by value. */");
            continue;
        };
        call.summary.iter().for_each(|summary| put!(fields, "    /* {} */", comment(summary)));
        put!(fields, "    {pointer};");
        put!(flags, "        bool {name};");
        put!(stubs, "static inline {head} {{\n   {}\n}}", stub_body(&entry));
        put!(
            rows,
            "        CLFORGE_ENTRY({name}, {}, {is_core}, {}, \"{}\"),",
            10 * u32::from(since.0) + u32::from(since.1),
            call.exported,
            needs_listing.join(" ")
        );
    }
    let mut declarations = String::new();
    for constant in loading::CONSTANTS.iter().filter_map(|name| model.constant(name)) {
        put!(declarations, "#define CLFORGE_{} ({})", &constant.name["CL_".len()..], constant.value);
    }
    put!(declarations);
    speller.tags.iter().for_each(|tag| put!(declarations, "{tag};"));
    // The fields hold prose, so they go in last.
    let parts =
        [("declarations", declarations), ("flags", flags), ("stubs", stubs), ("rows", rows), ("fields", fields)];
    parts
        .iter()
        .fold(template!("loader.h").to_owned(), |text, (name, part)| text.replacen(&format!("@{name}\n"), part, 1))
}

/// The statements of the function that stands in for a missing one.
fn stub_body(Entry { function, call, .. }: &Entry) -> String {
    let mut out = String::new();
    for (parameter, usage) in function.signature.parameters.iter().zip(&call.parameters) {
        out += &match usage.purpose {
            Purpose::ErrorCode => format!("\n    if ({0}) *{0} = CLFORGE_INVALID_OPERATION;", parameter.name),
            _ => format!(" (void){};", parameter.name),
        };
    }
    out + match call.failure {
        Failure::Status => "\n    return CLFORGE_INVALID_OPERATION;",
        _ if function.signature.returns.name() == Some("void") => "",
        _ => "\n    return 0;",
    }
}

/// Prose in ASCII that neither ends a comment nor starts one, and has no trigraph.
fn comment(prose: &str) -> String {
    let ascii: String =
        prose.chars().map(|c| if c.is_ascii() { c.into() } else { c.escape_unicode().to_string() }).collect();
    ascii.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

struct Speller<'a> {
    model: &'a Model,
    /// The structs that have been named, which need declaring.
    tags: BTreeSet<String>,
}

impl Speller<'_> {
    /// `returns declarator(parameters)`, unless a type cannot be spelled without its definition.
    fn function(&mut self, signature: &Signature, declarator: &str) -> Option<String> {
        let mut parameters = Vec::new();
        for parameter in &signature.parameters {
            parameters.push(match self.resolve(&parameter.ty, false)? {
                CType::Function(callback) => {
                    self.function(&callback, &format!("(CLFORGE_CALL *{})", parameter.name))?
                }
                ty => format!("{ty} {}", parameter.name),
            });
        }
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        let returns = self.resolve(&signature.returns, false).filter(|ty| !matches!(ty, CType::Function(_)))?;
        Some(format!("{returns} {declarator}({parameters})"))
    }

    /// `ty` without typedefs. What a pointer points to is `void` where OpenCL's headers do not give its tag.
    fn resolve(&mut self, ty: &CType, is_pointed_to: bool) -> Option<CType> {
        let unknown = is_pointed_to.then(|| CType::named("void"));
        match ty {
            CType::Pointer(target) => Some(CType::Pointer(Box::new(self.resolve(target, true)?))),
            CType::ConstPointer(target) => Some(CType::ConstPointer(Box::new(self.resolve(target, true)?))),
            CType::Function(_) if !is_pointed_to => Some(ty.clone()),
            CType::Function(_) | CType::Array(..) => unknown,
            CType::Named(name) => match self.model.types.0.get(name) {
                // Direct3D's and VA-API's own headers may define their types otherwise than the stand-ins do.
                Some(_) if is_pointed_to && !name.starts_with(['c', '_']) => unknown,
                Some(Definition::Alias(target)) => self.resolve(target, is_pointed_to),
                Some(Definition::Record(record)) if is_pointed_to && name.starts_with('_') => {
                    let tag = format!("{} {name}", if record.is_union { "union" } else { "struct" });
                    self.tags.insert(tag.clone());
                    Some(CType::Named(tag))
                }
                None if self.model.types.knows(name) => Some(CType::Named(name.replace("_Bool", "bool"))),
                _ => unknown,
            },
        }
    }
}
