//! Function pointer types, linked declarations and the ICD dispatch table.

use super::source::{self, doc, ident};
use super::spell::{self, Scope};
use super::types;
use crate::ctype::{CType, Signature};
use crate::model::{DISPATCH_TYPE, Function, Model};
use quote::{format_ident, quote};

/// A function's signature with each callback by the name of its type, whose calling convention this crate chooses.
pub fn with_named_callbacks(function: &Function) -> Signature {
    let mut signature = function.signature.clone();
    for parameter in signature.parameters.iter_mut().filter(|parameter| matches!(parameter.ty, CType::Function(_))) {
        parameter.ty = CType::Named(format!("{}_{}", function.name, parameter.name));
    }
    signature
}

/// The file of function pointer types.
pub fn pointer_types(model: &Model) -> String {
    let mut items = spell::imports();
    for (function @ Function { name, origin, .. }, call) in model.functions_with_calls() {
        let about = spell::described(call.summary.as_deref(), name, origin);
        let signature = spell::signature(&with_named_callbacks(function), Scope::Local);
        let (pointer, nullable) = (format_ident!("{name}_t"), format_ident!("{name}_fn"));
        let or_null = doc(&format!("A [`{pointer}`], or null."));
        items.extend(quote! {
            pointer_type! { #about pub type #pointer = unsafe extern "C" fn #signature; }
            #or_null
            pub type #nullable = Option<#pointer>;
        });
        for parameter in &function.signature.parameters {
            let CType::Function(callback) = &parameter.ty else { continue };
            let about = doc(&format!("The `{}` of [`{pointer}`].", parameter.name));
            let (name, signature) =
                (format_ident!("{name}_{}", parameter.name), spell::signature(callback, Scope::Local));
            items.extend(quote!(pointer_type! { #about pub type #name = Option<unsafe extern "C" fn #signature>; }));
        }
    }
    source::file("The type of each function: `_t` for a pointer to it, and `_fn` for one that may be null.", items)
}

/// The file of declarations that link to the system's library.
pub fn linked(model: &Model) -> String {
    let declarations = model.functions_with_calls().filter(|(_, call)| call.exported).map(|(function, call)| {
        let doc = spell::described(call.summary.as_deref(), &function.name, &function.origin);
        let (gate, deprecation) = (spell::gate(&function.origin), spell::deprecation(call));
        let (name, signature) =
            (ident(&function.name), spell::signature(&with_named_callbacks(function), Scope::Local));
        quote!(#doc #gate #deprecation pub fn #name #signature;)
    });
    let imports = spell::imports();
    let items = quote!(#imports linked! { unsafe extern "C" { #(#declarations)* } });
    source::file("The functions that an ICD loader exports, to be resolved by the linker.", items)
}

/// The file of the dispatch table, if the headers have one.
pub fn dispatch(model: &Model) -> Option<String> {
    let table = model.dispatch()?;
    let name = model.types.chain(DISPATCH_TYPE).last()?;
    let about = "The table that the first word of every OpenCL object points to.\n\n\
                 An older driver's table is shorter: read a slot only if the platform's version has that function.";
    let (imports, record) = (spell::imports(), types::record(model, name, about, table));
    let rows = table.fields.iter().filter_map(|field| model.function(&field.name)).map(|function| {
        let signature = with_named_callbacks(function);
        let parameters = spell::parameters(&signature, Scope::Exported);
        let is_void = signature.returns.name() == Some("void");
        let returns = if is_void { quote!(()) } else { spell::ty(&signature.returns, Scope::Exported) };
        let name = ident(&function.name);
        quote!(#name(#(#parameters),*) -> #returns;)
    });
    let about = doc(
        "Calls a macro once, with `name(parameter: Type, …) -> Type;` for each slot of the dispatch table in turn.\n\n\
         A function that returns nothing has `-> ()`.",
    );
    let listing = source::listing(about, "for_each_dispatch_slot", vec![(quote!(), rows.collect())]);
    let file = source::file("The ICD dispatch table.", quote!(#imports #record));
    Some(format!("{file}\n{}\n{listing}", template!("dispatch.rs")))
}
