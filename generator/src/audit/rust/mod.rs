//! Checks the typedefs, structs and function signatures of a binding in Rust.

mod shape;

pub use shape::Types;

use super::source::Binding;
use super::{Audit, Finding, Subject};
use crate::document::{self, Document, Function};
use crate::model::DISPATCH_TYPE;
use quote::{ToTokens, quote};
use shape::Shape;
use std::collections::HashMap;
use syn::visit::{self, Visit};
use syn::{FnArg, Ident, ReturnType, Type};

/// What a binding has, and what it should have.
pub struct Mismatch {
    /// The parameter or field that it is about.
    part: Option<String>,
    found: String,
    expected: String,
}

impl Mismatch {
    fn between(found: &Shape, expected: &Shape, c_type: &str) -> Self {
        Self { part: None, found: found.to_string(), expected: format!("{expected} ({c_type})") }
    }

    fn about(self, part: String) -> Self {
        Self { part: Some(part), ..self }
    }

    /// `finding`, saying this.
    pub fn of(self, finding: Finding) -> Finding {
        Finding { part: self.part, found: Some(self.found), expected: Some(self.expected), ..finding }
    }
}

/// Why a declaration is not known to be right.
enum Fault {
    Wrong(Mismatch),
    Unchecked(&'static str),
}

const UNKNOWN_TYPE: Fault = Fault::Unchecked("the size of a type in it is not known");

/// Adds the findings to `audit`.
pub fn judge(binding: &Binding, document: &Document, types: &Types, audit: &mut Audit) {
    let functions = document.functions.iter().map(|function| (function.name.as_str(), function)).collect();
    for (index, file) in binding.files.iter().enumerate() {
        let mut checker = Checker { types, functions: &functions, file: index, path: &file.path, audit };
        file.rust.iter().for_each(|tree| checker.visit_file(tree));
    }
}

struct Checker<'a> {
    types: &'a Types<'a>,
    functions: &'a HashMap<&'a str, &'a Function>,
    file: usize,
    path: &'a str,
    audit: &'a mut Audit,
}

impl Checker<'_> {
    /// Reports the first mistake among `checks`, or else whether they could all be made.
    fn report(&mut self, name: &Ident, subject: Subject, checks: impl IntoIterator<Item = Result<(), Fault>>) {
        let finding = Finding::new(&name.to_string(), self.path, name.span().start().line, subject);
        match checks.into_iter().filter_map(Result::err).min_by_key(|fault| matches!(fault, Fault::Unchecked(_))) {
            None => self.audit.count_right(false),
            Some(Fault::Wrong(mismatch)) => self.audit.wrong.push(mismatch.of(finding)),
            Some(Fault::Unchecked(reason)) => self.audit.unchecked.push(Finding { reason: Some(reason), ..finding }),
        }
    }

    fn compare(&self, found: Option<Shape>, c_type: &str, part: Option<String>) -> Result<(), Fault> {
        let (found, expected) = found.zip(self.types.of_c(c_type)).ok_or(UNKNOWN_TYPE)?;
        if found.fits(&expected) {
            Ok(())
        } else {
            Err(Fault::Wrong(Mismatch { part, ..Mismatch::between(&found, &expected, c_type) }))
        }
    }

    fn signature(&mut self, name: &Ident, symbol: &str, parameters: &[&Type], returns: &ReturnType) {
        let Some(function) = self.functions.get(symbol) else { return };
        let shape = |ty: &Type| self.types.of_rust(ty, self.file);
        let mut checks = vec![equal(parameters.len(), function.parameters.len(), "the number of parameters")];
        for (ty, expected) in parameters.iter().zip(&function.parameters) {
            checks.push(self.compare(shape(ty), &expected.c_type, Some(format!("the parameter {}", expected.name))));
        }
        let result = if let ReturnType::Type(_, ty) = returns { shape(ty) } else { Some(Shape::Void) };
        checks.push(self.compare(result, &function.returns, Some("the result".to_owned())));
        let excuse = |fault: Fault| if function.source.beta { Fault::Unchecked(super::BETA) } else { fault };
        self.report(name, Subject::Signature, checks.into_iter().map(|check| check.map_err(excuse)));
    }

    fn function(&mut self, signature: &syn::Signature, attributes: &[syn::Attribute]) {
        let link_name =
            attributes.iter().filter(|attribute| attribute.path().is_ident("link_name")).find_map(|attribute| {
                Some(
                    syn::parse2::<syn::LitStr>(attribute.meta.require_name_value().ok()?.value.to_token_stream())
                        .ok()?
                        .value(),
                )
            });
        let parameters: Vec<_> = signature
            .inputs
            .iter()
            .filter_map(|input| if let FnArg::Typed(parameter) = input { Some(&*parameter.ty) } else { None })
            .collect();
        let symbol = link_name.unwrap_or_else(|| signature.ident.to_string());
        self.signature(&signature.ident, &symbol, &parameters, &signature.output);
    }

    /// Checks a field or an alias that is named after a function, such as `clFinish_fn`, and is a pointer to one.
    fn function_pointer(&mut self, name: &Ident, ty: &Type) {
        let Type::FnPtr(function) = shape::argument(ty).unwrap_or(ty) else { return };
        let text = name.to_string();
        let symbol = text.trim_start_matches("PFN_").trim_start_matches("pfn_").trim_start_matches("cl_api_");
        let parameters: Vec<_> = function.inputs.iter().map(|parameter| &parameter.ty).collect();
        self.signature(name, symbol.trim_end_matches("_fn").trim_end_matches("_t"), &parameters, &function.output);
    }

    /// Lays a `#[repr(C)]` struct out, and compares it with the header's.
    fn layout(&self, item: &syn::ItemStruct, expected: &document::Type) -> Result<(), Fault> {
        let (mut end, mut align) = (0usize, 1);
        for field in &item.fields {
            let is_conditional = field.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
            let shape = self.types.of_rust(&field.ty, self.file).filter(|_| !is_conditional).ok_or(UNKNOWN_TYPE)?;
            let offset = end.checked_next_multiple_of(shape.align()).ok_or(UNKNOWN_TYPE)?;
            (end, align) = (offset.checked_add(shape.size()).ok_or(UNKNOWN_TYPE)?, align.max(shape.align()));
            if let Some(own) =
                expected.fields.iter().find(|own| field.ident.as_ref().is_some_and(|name| *name == own.name))
            {
                self.compare(Some(shape), &own.c_type, Some(format!("the field {}", own.name)))?;
                equal(offset, own.offset.unwrap_or(offset), &format!("the offset of {}", own.name))?;
            }
        }
        // The dispatch table grows with each version, and an older one is no mistake.
        let may_be_shorter = expected.name.ends_with(DISPATCH_TYPE);
        let size = end.checked_next_multiple_of(align.max(expected.align)).ok_or(UNKNOWN_TYPE)?;
        if may_be_shorter { Ok(()) } else { equal(size, expected.size, "the size") }
    }
}

fn equal(found: usize, expected: usize, part: &str) -> Result<(), Fault> {
    let mismatch = || Mismatch { part: None, found: found.to_string(), expected: expected.to_string() };
    if found == expected { Ok(()) } else { Err(Fault::Wrong(mismatch().about(part.to_owned()))) }
}

impl Visit<'_> for Checker<'_> {
    fn visit_foreign_item_fn(&mut self, item: &syn::ForeignItemFn) {
        self.function(&item.sig, &item.attrs);
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        if item.sig.abi.is_some() {
            self.function(&item.sig, &item.attrs);
        }
        visit::visit_item_fn(self, item);
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        self.function_pointer(&item.ident, &item.ty);
        let name = item.ident.to_string();
        if name.starts_with("cl_") && self.types.of_c(&name).is_some_and(|shape| !matches!(shape, Shape::Block { .. }))
        {
            let check = self.compare(self.types.of_rust(&item.ty, self.file), &name, None);
            self.report(&item.ident, Subject::Width, [check]);
        }
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        item.fields.iter().for_each(|field| field.ident.iter().for_each(|name| self.function_pointer(name, &field.ty)));
        let is_c = item.attrs.iter().any(|attribute| {
            attribute.path().is_ident("repr") && attribute.meta.to_token_stream().to_string().contains('C')
        });
        let name = item.ident.to_string();
        let expected = [format!("_{name}"), name]
            .iter()
            .filter_map(|name| self.types.headers.get(name.as_str()))
            .find(|ty| !ty.fields.is_empty())
            .copied();
        if let Some(expected) = expected.filter(|_| is_c) {
            let check = self.layout(item, expected);
            self.report(&item.ident, Subject::Width, [check]);
        }
    }

    /// A macro often wraps plain items, or the contents of an `extern` block.
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let body = &item.mac.tokens;
        if let Ok(items) = syn::parse2(quote!(extern { #body })).or_else(|_| syn::parse2::<syn::File>(body.clone())) {
            self.visit_file(&items);
        }
    }
}
