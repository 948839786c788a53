//! A crate with the interface of opencl-sys 0.6, for `[patch.crates-io]`. It has a module for each header.

mod dialect;

use super::NOTICE;
use super::rust::source::{self, ident};
use super::rust::spell::{self, Scope};
use super::rust::{functions, types};
use crate::call::Call;
use crate::ctype::{CType, Definition, Field, Record};
use crate::model::{DISPATCH_TYPE, Function, Model, Origin};
use crate::output::Files;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::{BTreeMap, BTreeSet};

/// The release of opencl-sys whose interface this is. Cargo takes a patch only if its version fits.
const VERSION: &str = "0.6.5";
/// The modules whose items are at the crate's root. The others are public.
const AT_ROOT: [&str; 4] = ["cl", "cl_ext", "cl_gl", "cl_platform"];
/// The module for the types of pointers to core functions.
const CORE_POINTERS: &str = "cl_function_types";

/// The items of each module.
#[derive(Default)]
struct Modules(BTreeMap<String, TokenStream>);

impl Modules {
    fn named(&mut self, name: &str) -> &mut TokenStream {
        self.0.entry(name.to_owned()).or_default()
    }

    /// The module of a header. A name from no header is one that the extensions use without declaring.
    fn of(&mut self, origin: Option<&Origin>) -> &mut TokenStream {
        let stem = origin.and_then(|origin| origin.header.strip_suffix(".h")).filter(|stem| stem.starts_with("cl"));
        // A module cannot have the name of a type.
        let stem =
            stem.map_or("cl_ext", |stem| if matches!(stem, "cl_version" | "cl_half") { "cl_platform" } else { stem });
        self.named(&stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }
}

pub fn emit(model: &Model) -> Files {
    let model = &dialect::of(model);
    let mut modules = Modules::default();
    for (name, definition) in &model.types.0 {
        let item = match definition {
            Definition::Alias(target) => {
                let (name, target) = (ident(name), spell::ty(target, Scope::Local));
                quote!(pub type #name = #target;)
            }
            Definition::Record(record) => with_either_layout(model, name, record),
        };
        modules.of(model.type_origins.get(name)).extend(item);
    }
    for constant in &model.constants {
        let (name, ty, value) = (ident(&constant.name), spell::constant_type(constant), spell::value(model, constant));
        modules.of(Some(&constant.origin)).extend(quote!(pub const #name: #ty = #value;));
    }
    for (name, value) in dialect::UNLISTED.into_iter().filter(|(name, _)| model.constant(name).is_none()) {
        let (name, value) = (ident(name), spell::integer(value));
        modules.of(None).extend(quote!(pub const #name: cl_uint = #value;));
    }
    let mut linked = Modules::default();
    for (function, call) in model.functions_with_calls() {
        let is_core = function.origin.header == "cl.h";
        let module = if is_core { modules.named(CORE_POINTERS) } else { modules.of(Some(&function.origin)) };
        module.extend(pointer_types(function));
        linked.of(Some(&function.origin)).extend(declaration(function, call));
    }
    for (name, declarations) in linked.0 {
        modules.named(&name).extend(quote! {
            #[cfg(feature = "static")]
            #[cfg_attr(target_vendor = "apple", link(name = "OpenCL", kind = "framework"))]
            #[cfg_attr(not(target_vendor = "apple"), link(name = "OpenCL"))]
            unsafe extern "system" { #declarations }
        });
    }
    files(model, modules)
}

fn files(model: &Model, modules: Modules) -> Files {
    let (mut sources, mut root) = (Files::new(), TokenStream::new());
    let all: Vec<_> = modules.0.keys().map(|name| ident(name)).collect();
    for (name, items) in modules.0 {
        let module = ident(&name);
        let is_at_root = AT_ROOT.contains(&name.as_str());
        root.extend(if is_at_root { quote!(mod #module; pub use #module::*;) } else { quote!(pub mod #module;) });
        // Users of opencl-sys reach the core types through these modules too.
        let again = match name.as_str() {
            "cl_icd" => quote!(
                pub use crate::all::*;
            ),
            "cl_layer" if model.dispatch().is_some() => quote!(
                pub use crate::{all::cl_icd_dispatch, cl::*};
            ),
            CORE_POINTERS | "cl_dx9_media_sharing" => quote!(
                pub use crate::cl::*;
            ),
            _ => quote!(),
        };
        let items = quote!(use {crate::all::*, core::ffi::*}; #again #items);
        sources.insert(format!("{name}.rs"), source::file(&format!("The names of `{name}.h`."), items));
    }
    root.extend(quote!(mod all { pub use crate::{#(#all::*),*}; }));
    if let Some(text) = super::rust::version_file(model) {
        let macros = ["make_version", "version_major", "version_minor", "version_patch"];
        let (core, khr) = (macros.map(ident), macros.map(|name| format_ident!("{name}_khr")));
        root.extend(quote!(mod version; pub use version::raw::{#(#core, #core as #khr),*};));
        sources.insert("version.rs".into(), text);
    }
    sources.extend([
        ("lib.rs".into(), format!("{}\n{}", template!("opencl_sys/lib.rs"), source::render(root))),
        ("convention.rs".into(), template!("convention.rs").into()),
        ("unlisted.rs".into(), template!("opencl_sys/unlisted.rs").into()),
    ]);
    let mut files: Files =
        sources.into_iter().map(|(name, text)| (format!("src/{name}"), format!("// {NOTICE}\n{text}"))).collect();
    files.insert("Cargo.toml".into(), manifest(model));
    files
}

/// A struct, and for those that have one, its layout with the feature `CL_HAS_ANON_UNION`.
fn with_either_layout(model: &Model, name: &str, record: &Record) -> TokenStream {
    let plain = structure(model, name, record);
    let Some(changed) = with_anonymous_unions(name, record) else { return plain };
    let (changed, tag) = (structure(model, name, &changed), name.trim_start_matches('_'));
    let alias = (name == "_cl_image_desc").then(|| {
        quote!(
            pub type _cl_image_desc_anon_union = _cl_image_desc;
        )
    });
    let [without, with] = ["plain", "with_unions"].map(|suffix| format_ident!("{tag}_{suffix}"));
    quote! {
        #[cfg(not(feature = "CL_HAS_ANON_UNION"))]
        mod #without { use super::*; #plain }
        #[cfg(not(feature = "CL_HAS_ANON_UNION"))]
        pub use #without::*;
        #[cfg(feature = "CL_HAS_ANON_UNION")]
        mod #with { use {super::*, crate::unlisted::*}; #changed #alias }
        #[cfg(feature = "CL_HAS_ANON_UNION")]
        pub use #with::*;
    }
}

fn structure(model: &Model, name: &str, record: &Record) -> TokenStream {
    let record = types::record(model, name, "", &Record { overlays: Vec::new(), ..record.clone() });
    let name = ident(name);
    quote!(#record zero_by_default!(#name);)
}

/// A record with C's unions as opencl-sys has them, if it has any.
fn with_anonymous_unions(name: &str, record: &Record) -> Option<Record> {
    let mut changed = record.clone();
    if name.ends_with(DISPATCH_TYPE) {
        // A driver of ICD version 2 marks its table with a number in these two slots.
        for field in
            changed.fields.iter_mut().filter(|field| matches!(&*field.name, "clGetPlatformIDs" | "clUnloadCompiler"))
        {
            (field.name, field.ty) = (format!("{}_icd2_tag", field.name), CType::named("intptr_t"));
        }
        return Some(changed);
    }
    let last = changed.fields.last_mut().filter(|_| name == "_cl_image_desc")?;
    let union = format!("{name}__bindgen_ty_1");
    *last = Field { name: "__bindgen_anon_1".into(), ty: CType::named(&union), offset: last.offset };
    Some(changed)
}

/// `clFoo_t` and `clFoo_fn`, which may both be null here.
fn pointer_types(function: &Function) -> TokenStream {
    let (first, second) = (format_ident!("{}_t", function.name), format_ident!("{}_fn", function.name));
    let signature = spell::signature(&functions::with_named_callbacks(function), Scope::Local);
    let callbacks = function.signature.parameters.iter().filter_map(|parameter| {
        let CType::Function(callback) = &parameter.ty else { return None };
        Some((format_ident!("{}_{}", function.name, parameter.name), spell::signature(callback, Scope::Local)))
    });
    let (names, signatures): (Vec<_>, Vec<_>) = callbacks.chain([(first.clone(), signature)]).unzip();
    quote! {
        #(pointer_type! { pub type #names = Option<unsafe extern "C" fn #signatures>; })*
        pub type #second = #first;
    }
}

fn declaration(function: &Function, call: &Call) -> TokenStream {
    let mut signature = functions::with_named_callbacks(function);
    for parameter in signature.parameters.iter_mut().filter(|p| dialect::is_read_only(&function.name, &p.name)) {
        parameter.ty = all_constant(&parameter.ty);
    }
    let core_version = function.origin.requires.filter(|_| function.origin.header == "cl.h");
    let gate = spell::gate(&Origin { requires: core_version, ..Origin::default() });
    let (name, signature) = (ident(&function.name), spell::signature(&signature, Scope::Local));
    let deprecation = spell::deprecation(call);
    quote!(#gate #deprecation pub fn #name #signature;)
}

fn all_constant(ty: &CType) -> CType {
    ty.pointee().map_or_else(|| ty.clone(), |target| CType::ConstPointer(Box::new(all_constant(target))))
}

fn manifest(model: &Model) -> String {
    let mut out = format!(
        "# {NOTICE}\n[package]\nname = \"opencl-sys\"\n\
         description = \"A replacement for opencl-sys, generated from the OpenCL headers by clforge\"\n\
         version = \"{VERSION}\"\nedition = \"2024\"\nrust-version = \"1.85\"\nlicense = \"{}\"\npublish = false\n\n\
         [features]\nstatic = []\nCL_HAS_ANON_UNION = []\n{}\n\
         # Accepted for the crates that pass them on. What they would add is always there.\n\
         CL_ENABLE_BETA_EXTENSIONS = []\nCL_NO_NON_ICD_DISPATCH_EXTENSION_PROTOTYPES = []\n",
        env!("CARGO_PKG_LICENSE"),
        super::rust::version_features(model),
    );
    let extensions = model.functions.iter().flat_map(|function| &function.origin.extensions);
    let features: BTreeSet<_> = extensions.map(|name| name.to_lowercase()).collect();
    features.iter().for_each(|name| put!(out, "{name} = []"));
    out
}
