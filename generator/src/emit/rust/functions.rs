//! Function pointer types, linked declarations and the ICD dispatch table.

use super::spell::{self, IMPORTS, Scope};
use super::types;
use crate::ctype::CType;
use crate::model::{DISPATCH_TYPE, Function, Model};
use crate::names;

/// The file of function pointer types.
pub fn pointer_types(model: &Model) -> String {
    let mut out = format!(
        "//! The type of each function: `_t` for a pointer to it, and `_fn` for one that may be null.\n\n{IMPORTS}"
    );
    for Function { name, signature, origin } in &model.functions {
        put!(out, "\n/// {}", spell::source(name, origin));
        put!(out, "pub type {name}_t = function!({});", spell::signature(signature, Scope::Local));
        put!(out, "/// A [`{name}_t`], or null.\npub type {name}_fn = Option<{name}_t>;");
        for parameter in signature.parameters.iter().filter(|parameter| matches!(parameter.ty, CType::Function(_))) {
            put!(out, "/// The `{}` of [`{name}_t`].", parameter.name);
            put!(out, "pub type {name}_{} = {};", parameter.name, spell::ty(&parameter.ty, Scope::Local));
        }
    }
    out
}

/// The file of declarations that link to the system's library.
pub fn linked(model: &Model) -> String {
    let mut out = format!("//! The functions, to be resolved by the linker.\n\n{IMPORTS}\nlinked! {{\n");
    for Function { name, signature, origin } in &model.functions {
        put!(out, "    /// {}", spell::source(name, origin));
        put!(out, "{}    pub fn {name}{};", spell::gate(origin, "    "), spell::signature(signature, Scope::Local));
    }
    out + "}\n"
}

/// The file of the dispatch table, if the headers have one.
pub fn dispatch(model: &Model) -> Option<String> {
    let table = model.dispatch()?;
    let name = model.types.chain(DISPATCH_TYPE).last()?;
    let mut out = format!("//! The ICD dispatch table.\n\n{IMPORTS}");
    let doc = "The table that the first word of every OpenCL object points to.\n///\n\
               /// An older driver's table is shorter: read a slot only if the platform's version has that function.";
    types::record(&mut out, model, name, doc, table);
    put!(out, "\nimpl {name} {{\n    /// A table with every slot null.");
    put!(out, "    // SAFETY: each field is a pointer or an optional function, for which zero is null.");
    put!(out, "    pub const EMPTY: Self = unsafe {{ core::mem::zeroed() }};\n}}\n");
    put!(
        out,
        "/// Calls a macro once, with `name(parameter: Type, …) -> Type;` for each slot of the dispatch table in turn."
    );
    put!(out, "///\n/// A function that returns nothing has `-> ()`.");
    put!(
        out,
        "#[macro_export]\nmacro_rules! for_each_dispatch_slot {{\n    ($($callback:ident)::+) => {{ $($callback)::+! {{"
    );
    for function in table.fields.iter().filter_map(|field| model.function(&field.name)) {
        let mut signature = function.signature.clone();
        // Callbacks go by name, since their calling convention is chosen inside this crate.
        for parameter in signature.parameters.iter_mut().filter(|parameter| matches!(parameter.ty, CType::Function(_)))
        {
            parameter.ty = CType::Named(format!("{}_{}", function.name, parameter.name));
        }
        let unit = if signature.returns.name() == Some("void") { " -> ()" } else { "" };
        put!(
            out,
            "        {}{}{unit};",
            names::to_rust_identifier(&function.name),
            spell::signature(&signature, Scope::Exported)
        );
    }
    put!(out, "    }} }};\n}}");
    Some(out)
}
