//! The table of functions that are found at run time, with a method to call each.

use super::functions::with_named_callbacks;
use super::source::{self, doc, ident, number};
use super::spell::{self, Scope};
use crate::call::{Call, Failure, Purpose};
use crate::emit::loading::{self, Entry};
use crate::model::{Function, Model};
use crate::output::Files;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::HashMap;

/// The files of the `loader` module.
pub fn emit(model: &Model) -> Files {
    let mut root = template!("loader.rs").to_owned();
    let mut files = Files::from([("loader/table.rs".into(), table(model))]);
    for (module, about, is_core) in [
        ("core_calls", "Calls of core functions.", true),
        ("extension_calls", "Calls of extensions' functions.", false),
    ] {
        let functions =
            model.functions_with_calls().filter(|(function, _)| function.origin.version.is_some() == is_core);
        let (imports, methods) = (spell::imports(), functions.map(|(function, call)| method(function, call)));
        let items = quote!(#imports use super::{CallError, Functions}; impl Functions { #(#methods)* });
        files.insert(format!("loader/{module}.rs"), source::file(about, items));
    }
    let mut optional = |module: &str, text: &str| {
        put!(root, "\nmod {module};");
        files.insert(format!("loader/{module}.rs"), text.into());
    };
    if loading::is_possible(model) {
        optional("platform", template!("loader_platform.rs"));
    }
    if model.dispatch().is_some() {
        optional("dispatch", template!("loader_dispatch.rs"));
    }
    files.insert("loader/mod.rs".into(), root);
    files
}

fn table(model: &Model) -> String {
    let fields = model.functions.iter().map(|function| {
        let (name, ty) = (ident(&function.name), format_ident!("{}_fn", function.name));
        quote!(pub #name: #ty)
    });
    let codes: HashMap<_, _> = model.errors().into_iter().map(|error| (&error.name, error)).collect();
    let rows = loading::entries(model).map(|Entry { function, call, since, is_core, needs_listing }| {
        let Function { name, origin, .. } = function;
        let c_name = proc_macro2::Literal::c_string(&std::ffi::CString::new(name.as_str()).expect("an identifier"));
        let (since, extensions) = (spell::version(since), &origin.extensions);
        let (is_exported, needs_listing) = (call.exported, !needs_listing.is_empty());
        let slot = source::option(model.slot(name).map(number));
        let errors = call.errors.iter().map(|error| spell::value(model, codes[error]));
        quote! {
            FunctionInfo {
                name: #c_name, since: #since, is_core: #is_core, extensions: &[#(#extensions),*],
                is_exported: #is_exported, slot: #slot, errors: &[#(#errors),*], needs_listing: #needs_listing,
            }
        }
    });
    let about = doc("A pointer to each OpenCL function, or `None` for one that is missing.\n\n\
         Each has a method of the same name, which turns a missing function or an error code into a [`CallError`].");
    let (rows_about, count) =
        (doc("Each function, in the order of the fields of [`Functions`]."), number(model.functions.len()));
    let items = quote! {
        use {super::{CallError, FunctionInfo}, crate::sys::*};
        pub(super) const COUNT: usize = #count;
        #about
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Functions { #(#fields),* }
        #rows_about
        pub static FUNCTIONS: [FunctionInfo; COUNT] = [#(#rows),*];
    };
    source::file("The table of functions.", items)
}

fn method(function: &Function, call: &Call) -> TokenStream {
    let mut signature = with_named_callbacks(function);
    // A function that can return both an object and an error keeps its parameter for the error.
    let takes_code = call.failure == Failure::Parameter && !call.result_on_failure;
    let is_code = |index: usize| takes_code && call.parameters[index].purpose == Purpose::ErrorCode;
    let code = (0..call.parameters.len()).find(|&index| is_code(index)).map(|index| signature.parameters.remove(index));
    let code = code.map(|parameter| ident(&parameter.name));
    let (name, arguments) = (ident(&function.name), function.signature.parameters.iter().map(|it| ident(&it.name)));
    let (parameters, returns) =
        (spell::parameters(&signature, Scope::Local), spell::ty(&signature.returns, Scope::Local));
    let returns =
        if call.failure == Failure::Status || signature.returns.name() == Some("void") { quote!(()) } else { returns };
    let invocation = quote!(self.#name(#(#arguments),*));
    let body = match code {
        Some(code) => quote!(call!(#code, #invocation)),
        None if call.failure == Failure::Status => quote!(call!(status #invocation)),
        None => quote!(call!(#invocation)),
    };
    let about = spell::described(call.summary.as_deref(), &function.name, &function.origin);
    let notes = [
        call.release.as_ref().map(|release| format!("Pass the result to `{release}` in the end.")),
        call.result_on_failure
            .then(|| "A call that fails may still give a result, so the code is yours to check.".into()),
        (call.failure == Failure::Null).then(|| "The result is null if the call fails.".into()),
    ];
    let notes = notes.into_iter().flatten().map(|note| doc(&format!("\n{note}")));
    let (gate, deprecation) = (spell::gate(&function.origin), spell::deprecation(call));
    quote! {
        #about #(#notes)* #gate #deprecation
        #[inline]
        pub unsafe fn #name(&self #(, #parameters)*) -> Result<#returns, CallError> { #body }
    }
}
