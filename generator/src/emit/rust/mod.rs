//! The `clforge-generated` crate. Its hand-written parts are in `templates/`.

mod constants;
mod extensions;
pub(super) mod functions;
mod loader;
mod properties;
mod queries;
pub(super) mod source;
pub(super) mod spell;
pub(super) mod types;

use super::NOTICE;
use crate::model::Model;
use crate::names;
use crate::output::Files;
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use source::ident;

pub fn emit(model: &Model) -> Files {
    let mut sources = loader::emit(model);
    let (mut root, mut sys, mut groups) =
        (TokenStream::new(), add_sys_modules(&mut sources, model), TokenStream::new());
    sys.extend(quote!(
        pub use crate::error::raw::*;
    ));
    if let Some(text) = version_file(model) {
        sources.insert("version.rs".into(), text);
        root.extend(quote!(
            mod version;
            pub use version::Version;
        ));
        sys.extend(quote!(
            pub use crate::version::raw::*;
        ));
    }
    for (name, text) in constants::groups(model) {
        let (module, newtype) = (ident(name), ident(&names::newtype(name)));
        groups.extend(quote!(pub mod #module;));
        root.extend(quote!(pub use groups::#module::#newtype;));
        sys.extend(quote!(pub use crate::groups::#module::raw::*;));
        sources.insert(format!("groups/{name}.rs"), text);
    }
    add_queries(&mut sources, model);
    sources.extend([
        ("lib.rs".into(), format!("{}\n{}", template!("lib.rs"), source::render(root))),
        ("sys/mod.rs".into(), source::file("The C API under its C names.", sys)),
        ("groups/mod.rs".into(), source::file("One module for each enum and set of flags.", groups)),
        ("error.rs".into(), constants::errors(model)),
        ("extension.rs".into(), extensions::emit(model)),
        ("properties/mod.rs".into(), template!("properties.rs").into()),
        ("properties/builders.rs".into(), properties::emit(model)),
        ("macros.rs".into(), format!("{}\n{}", template!("macros.rs"), template!("convention.rs"))),
        ("names.rs".into(), template!("names.rs").into()),
    ]);

    let source = |(path, text): (String, String)| (format!("src/{path}"), format!("// {NOTICE}\n{text}"));
    let mut files: Files = sources.into_iter().map(source).collect();
    files.insert("Cargo.toml".into(), manifest(model));
    files.insert("README.md".into(), format!("<!-- {NOTICE} -->\n# clforge-generated\n\n{ABOUT}\n"));
    files.insert("rustfmt.toml".into(), format!("# {NOTICE}\ndisable_all_formatting = true\n"));
    files
}

const ABOUT: &str = "OpenCL's constants, types, signatures and typed queries, with a loader that finds the library at run \
                     time.\nThe crate is `no_std`, and has no dependencies and no build script.";

/// The file of packed version numbers, if the headers have them.
pub(super) fn version_file(model: &Model) -> Option<String> {
    let [minor, patch] = model.version_bits()?.map(Literal::u32_unsuffixed);
    let bits = quote!(const MINOR_BITS: u32 = #minor; const PATCH_BITS: u32 = #patch;);
    Some(format!("{}\n{}", source::file("Packed version numbers.", bits), template!("version.rs")))
}

/// Adds the files of `sys`, and returns the items that bring them in.
fn add_sys_modules(sources: &mut Files, model: &Model) -> TokenStream {
    let (typedefs, structs) = types::emit(model);
    let fixed = [
        ("types", Some(typedefs)),
        ("structs", Some(structs)),
        ("functions", Some(functions::pointer_types(model))),
        ("linked", Some(functions::linked(model))),
        ("dispatch", functions::dispatch(model)),
    ];
    let fixed = fixed.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?)));
    let add = |(name, text): (String, String)| {
        let (module, gate) = (ident(&name), (name == "linked").then(|| quote!(#[cfg(feature = "link")])));
        sources.insert(format!("sys/{name}.rs"), text);
        quote!(#gate pub(crate) mod #module; #gate pub use #module::*;)
    };
    fixed.chain(constants::ungrouped(model)).map(add).collect()
}

fn add_queries(sources: &mut Files, model: &Model) {
    let mut root = quote! {
        mod describe;
        mod listing;
        mod types;
        pub use describe::{Count, Element, Family, Field, Query, QueryInfo, Type};
    };
    for family in model.families() {
        let module = ident(&family.name);
        root.extend(quote!(#[allow(dead_code)] mod #module;));
        for constant in model.queries_of(family).map(|query| &model.constants[query.constant]) {
            let (gate, name) = (spell::gate(&constant.origin), ident(&constant.name));
            root.extend(quote!(#gate pub use #module::#name;));
        }
        sources.insert(format!("query/{}.rs", family.name), queries::family(model, family));
    }
    sources.extend([
        ("query/mod.rs".into(), source::file("A marker type for each info query, under its C name.", root)),
        ("query/describe.rs".into(), template!("describe.rs").into()),
        ("query/types.rs".into(), queries::descriptions(model)),
        ("query/listing.rs".into(), queries::listing(model)),
    ]);
}

fn manifest(model: &Model) -> String {
    let out = format!(
        "# {NOTICE}\n[package]\nname = \"clforge-generated\"\n\
         description = \"OpenCL constants, types and signatures, generated from the headers\"\n\
         version = \"{}\"\nedition = \"2024\"\nrust-version = \"1.85\"\nlicense = \"{}\"\n\
         readme = \"README.md\"\nkeywords = [\"opencl\", \"gpgpu\", \"ffi\"]\ncategories = [\"external-ffi-bindings\"]\n\
         include = [\"/src\", \"/LICENSE-*\"]\n\n[package.metadata.docs.rs]\nall-features = true\n\n\
         # Stated, so that Cargo still loads a workspace in which the sources have yet to be generated.\n\
         [lib]\npath = \"src/lib.rs\"\n\n[features]\ndefault = [\"{}\"]\n",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_LICENSE"),
        model.version().macro_name(),
    );
    out + &version_features(model) + "beta = []\nlink = []\n"
}

/// A line of a manifest for each OpenCL version, which turns on the one before.
pub(super) fn version_features(model: &Model) -> String {
    let mut out = String::new();
    for (index, version) in model.versions.iter().enumerate() {
        let previous: Vec<_> =
            model.versions[..index].last().map(|previous| previous.macro_name()).into_iter().collect();
        put!(out, "{} = {previous:?}", version.macro_name());
    }
    out
}
