//! Turns bindgen's Rust back into C types and signatures.

use crate::ctype::{CType, Definition, Field, PRIMITIVES, Parameter, Record, Signature, Types};
use crate::names;
use anyhow::{Context, Result, bail};
use quote::ToTokens;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;
use syn::{Expr, ForeignItem, GenericArgument, Item, Lit, PathArguments, ReturnType, Type};

/// What bindgen calls unnamed types, and the fields that hold them.
const UNNAMED_TYPE: &str = "_bindgen_ty_";
const UNNAMED_FIELD: &str = "__bindgen_anon_";

/// The declarations of one compilation.
#[derive(Default)]
pub struct Bindings {
    pub types: Types,
    /// From prototypes, then from the typedefs of functions that have none.
    pub functions: Vec<(String, Signature)>,
}

impl Bindings {
    pub fn parse(rust: &str) -> Result<Self> {
        let layouts = layouts(rust);
        let mut bindings = Self::default();
        let mut typedefs = Vec::new();
        for item in syn::parse_file(rust).context("cannot parse bindgen's output")?.items {
            match item {
                Item::Type(item) => typedefs.push((item.ident.to_string(), c_type(&item.ty)?)),
                Item::Struct(item) => bindings.record(item.ident.to_string(), false, item.fields.iter(), &layouts)?,
                Item::Union(item) => {
                    bindings.record(item.ident.to_string(), true, item.fields.named.iter(), &layouts)?
                }
                Item::ForeignMod(block) => block.items.iter().try_for_each(|item| bindings.prototype(item))?,
                _ => {}
            }
        }
        for (name, target) in typedefs {
            bindings.typedef(name, target);
        }
        bindings.place_unnamed_fields();
        bindings.flatten_unions();
        Ok(bindings)
    }

    fn prototype(&mut self, item: &ForeignItem) -> Result<()> {
        if let ForeignItem::Fn(function) = item {
            let name = function.sig.ident.to_string();
            let parameters = function.sig.inputs.iter().filter_map(|input| match input {
                syn::FnArg::Typed(typed) => Some((typed.pat.to_token_stream().to_string(), &*typed.ty)),
                syn::FnArg::Receiver(_) => None,
            });
            if function_of(&name) == Some(&name) {
                self.functions.push((name, signature(parameters, &function.sig.output)?));
            }
        }
        Ok(())
    }

    fn typedef(&mut self, name: String, target: CType) {
        match (function_of(&name), target) {
            (Some(function), CType::Function(signature)) => {
                if self.functions.iter().all(|(known, _)| known != function) {
                    self.functions.push((function.to_owned(), *signature));
                }
            }
            (Some(_), _) => {}
            (None, target) => drop(self.types.0.insert(name, Definition::Alias(target))),
        }
    }

    fn record<'a>(
        &mut self,
        name: String,
        is_union: bool,
        declared: impl Iterator<Item = &'a syn::Field>,
        layouts: &HashMap<&str, usize>,
    ) -> Result<()> {
        let layout = |fact: String| layouts.get(fact.as_str()).copied().unwrap_or(0);
        let (size, align) = (layout(format!("Size of {name}")), layout(format!("Alignment of {name}")));
        let mut fields = Vec::new();
        for field in declared.filter(|_| size > 0) {
            let field_name = field.ident.to_token_stream().to_string();
            let offset = layout(format!("Offset of field: {name}::{field_name}"));
            fields.push(Field { name: names::from_rust_identifier(&field_name), ty: c_type(&field.ty)?, offset });
        }
        self.types.0.insert(name, Definition::Record(Record { is_union, size, align, fields }));
        Ok(())
    }

    /// bindgen gives no offset for a field without a name. It follows the field before it.
    fn place_unnamed_fields(&mut self) {
        let original = self.types.clone();
        for definition in self.types.0.values_mut() {
            let Definition::Record(record @ Record { is_union: false, .. }) = definition else { continue };
            let mut end: usize = 0;
            for field in &mut record.fields {
                if field.name.starts_with(UNNAMED_FIELD) {
                    field.offset = end.next_multiple_of(original.align_of(&field.ty).clamp(1, record.align));
                }
                end = field.offset + original.size_of(&field.ty);
            }
        }
    }

    /// Replaces each union whose first member fills it by that member.
    ///
    /// The headers use unions to give one thing several names, and Rust would ask for `unsafe` to read any of them.
    fn flatten_unions(&mut self) {
        let original = self.types.clone();
        let first_member = |record: &Record| {
            record.fields.first().filter(|first| record.is_union && original.size_of(&first.ty) == record.size).cloned()
        };
        for definition in self.types.0.values_mut() {
            let Definition::Record(record) = definition else { continue };
            if let Some(first) = first_member(record) {
                (record.is_union, record.fields) = (false, vec![first]);
            }
            for field in record.fields.iter_mut().filter(|field| field.name.starts_with(UNNAMED_FIELD)) {
                if let Some(Definition::Record(inner)) = field.ty.name().and_then(|name| original.0.get(name))
                    && let Some(first) = first_member(inner)
                {
                    *field = Field { offset: field.offset, ..first };
                }
            }
        }
        loop {
            let used: String = self.types.0.values().flat_map(mentioned).map(|ty| format!(" {ty} ")).collect();
            let before = self.types.0.len();
            self.types
                .0
                .retain(|name, _| !name.contains(UNNAMED_TYPE) || super::lines::words(&used).any(|w| w == name));
            if self.types.0.len() == before {
                break;
            }
        }
    }
}

fn mentioned(definition: &Definition) -> Vec<&CType> {
    match definition {
        Definition::Alias(target) => vec![target],
        Definition::Record(record) => record.fields.iter().map(|field| &field.ty).collect(),
    }
}

/// The function that `name` is, or is the type of, in any of the spellings that the headers have used.
fn function_of(name: &str) -> Option<&str> {
    let name = ["cl_api_", "pfn_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let name = ["_t", "_fn"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    name.strip_prefix("cl")?.starts_with(|c: char| c.is_ascii_uppercase()).then_some(name)
}

/// The sizes, alignments and offsets in bindgen's layout checks, by the label of the check.
fn layouts(rust: &str) -> HashMap<&str, usize> {
    static CHECK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\["([^"]+)"\] \[[^\]]* - ([0-9]+)usize\]"#).expect("a valid pattern"));
    let checks = CHECK.captures_iter(rust).map(|found| found.extract().1);
    checks.filter_map(|[label, number]| Some((label, number.parse().ok()?))).collect()
}

fn signature<'a>(parameters: impl Iterator<Item = (String, &'a Type)>, output: &ReturnType) -> Result<Signature> {
    let parameter =
        |(name, ty): (String, _)| Ok(Parameter { name: names::from_rust_identifier(&name), ty: c_type(ty)? });
    let returns = match output {
        ReturnType::Default => CType::named("void"),
        ReturnType::Type(_, ty) => c_type(ty)?,
    };
    Ok(Signature { parameters: parameters.map(parameter).collect::<Result<_>>()?, returns })
}

fn c_type(ty: &Type) -> Result<CType> {
    Ok(match ty {
        Type::Ptr(pointer) => match pointer.mutability {
            syn::PointerMutability::Const(_) => CType::ConstPointer(Box::new(c_type(&pointer.elem)?)),
            syn::PointerMutability::Mut(_) => CType::Pointer(Box::new(c_type(&pointer.elem)?)),
        },
        Type::Array(syn::TypeArray { elem, len: Expr::Lit(syn::ExprLit { lit: Lit::Int(length), .. }), .. }) => {
            CType::Array(Box::new(c_type(elem)?), length.base10_parse()?)
        }
        Type::FnPtr(function) => {
            let name =
                |input: &syn::NamedArg| input.name.as_ref().map(|(name, _)| name.to_string()).unwrap_or_default();
            let parameters = function.inputs.iter().map(|input| (name(input), &input.ty));
            CType::Function(Box::new(signature(parameters, &function.output)?))
        }
        Type::Path(path) => {
            let last = path.path.segments.last().context("an empty path")?;
            let name = last.ident.to_string();
            if let PathArguments::AngleBracketed(generics) = &last.arguments
                && let (true, Some(GenericArgument::Type(inner))) = (name == "Option", generics.args.first())
            {
                return c_type(inner);
            }
            match (PRIMITIVES.iter().find(|primitive| primitive.rust == name), function_of(&name)) {
                (Some(primitive), _) => CType::named(primitive.c),
                (None, Some(function)) => CType::Named(format!("{function}_fn")),
                (None, None) => CType::Named(name),
            }
        }
        Type::Never(_) => CType::named("void"),
        other => bail!("bindgen wrote a type that has no C spelling: {}", other.to_token_stream()),
    })
}
