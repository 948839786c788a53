//! The `clforge-generated` crate. Its hand-written parts are in `templates/`.

mod constants;
mod functions;
mod queries;
mod spell;
mod types;

use super::NOTICE;
use crate::model::Model;
use crate::names;
use crate::output::Files;

pub fn emit(model: &Model) -> Files {
    let mut sources = Files::new();
    let mut root = include_str!("../../../templates/lib.rs").to_owned();
    let mut sys = String::from("//! The C API under its C names.\n\n");
    let mut sys_module = |sources: &mut Files, name: &str, attribute: &str, text: String| {
        put!(sys, "{attribute}pub(crate) mod {name};\n{attribute}pub use {name}::*;");
        sources.insert(format!("sys/{name}.rs"), text);
    };
    let (typedefs, structs) = types::emit(model);
    sys_module(&mut sources, "types", "", typedefs);
    sys_module(&mut sources, "structs", "", structs);
    sys_module(&mut sources, "functions", "", functions::pointer_types(model));
    sys_module(&mut sources, "linked", "#[cfg(feature = \"link\")]\n", functions::linked(model));
    for (name, text) in
        functions::dispatch(model).map(|text| ("dispatch".into(), text)).into_iter().chain(constants::ungrouped(model))
    {
        sys_module(&mut sources, &name, "", text);
    }

    put!(sys, "\npub use crate::error::raw::*;");
    sources.insert("error.rs".into(), constants::errors(model));
    if let Some((minor, patch)) = version_bits(model) {
        let bits = format!(
            "//! Packed version numbers.\n\nconst MINOR_BITS: u32 = {minor};\nconst PATCH_BITS: u32 = {patch};\n\n"
        );
        sources.insert("version.rs".into(), bits + include_str!("../../../templates/version.rs"));
        put!(root, "\nmod version;\npub use version::Version;");
        put!(sys, "pub use crate::version::raw::*;");
    }
    let mut groups = String::from("//! One module for each enum and set of flags.\n\n");
    put!(root);
    for (name, text) in constants::groups(model) {
        put!(groups, "pub mod {name};");
        put!(root, "pub use groups::{name}::{};", names::newtype(name));
        put!(sys, "pub use crate::groups::{name}::raw::*;");
        sources.insert(format!("groups/{name}.rs"), text);
    }
    add_queries(&mut sources, model);
    sources.extend([
        ("lib.rs".into(), root),
        ("sys/mod.rs".into(), sys),
        ("groups/mod.rs".into(), groups),
        ("macros.rs".into(), include_str!("../../../templates/macros.rs").into()),
        ("names.rs".into(), include_str!("../../../templates/names.rs").into()),
    ]);

    // Git on Windows may have changed the templates' line ends.
    let source = |(path, text): (String, String)| {
        (format!("src/{path}"), format!("// {NOTICE}\n{}", text.replace("\r\n", "\n")))
    };
    let mut files: Files = sources.into_iter().map(source).collect();
    files.insert("Cargo.toml".into(), manifest(model));
    files.insert("rustfmt.toml".into(), format!("# {NOTICE}\ndisable_all_formatting = true\n"));
    files
}

fn add_queries(sources: &mut Files, model: &Model) {
    let mut root = String::from(
        "//! A marker type for each info query, under its C name.\n\n\
         mod describe;\nmod listing;\nmod types;\n\npub use describe::{Count, Element, Family, Field, Query, QueryInfo, Type};\n",
    );
    for family in model.families() {
        put!(root, "\n#[allow(dead_code)]\nmod {};", family.name);
        for constant in model.queries_of(family).map(|query| &model.constants[query.constant]) {
            put!(root, "{}pub use {}::{};", spell::gate(&constant.origin, ""), family.name, constant.name);
        }
        sources.insert(format!("query/{}.rs", family.name), queries::family(model, family));
    }
    sources.extend([
        ("query/mod.rs".into(), root),
        ("query/describe.rs".into(), include_str!("../../../templates/describe.rs").into()),
        ("query/types.rs".into(), queries::descriptions(model)),
        ("query/listing.rs".into(), queries::listing(model)),
    ]);
}

/// The widths of the minor and patch numbers in a `cl_version`, if the headers have that type.
fn version_bits(model: &Model) -> Option<(i128, i128)> {
    let bits = |name| model.constant(name)?.value.integer();
    bits("CL_VERSION_MINOR_BITS").zip(bits("CL_VERSION_PATCH_BITS"))
}

fn manifest(model: &Model) -> String {
    let mut out = format!(
        "# {NOTICE}\n[package]\nname = \"clforge-generated\"\n\
         description = \"OpenCL constants, types and signatures, generated from the headers\"\n\
         version = \"{}\"\nedition = \"2024\"\nrust-version = \"1.85\"\nlicense = \"{}\"\n\
         include = [\"src\"]\n\n\
         # Stated, so that Cargo still loads a workspace in which the sources have yet to be generated.\n\
         [lib]\npath = \"src/lib.rs\"\n\n[features]\ndefault = [\"{}\"]\n",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_LICENSE"),
        model.version().macro_name(),
    );
    for (index, version) in model.versions.iter().enumerate() {
        let previous: Vec<_> =
            model.versions[..index].last().map(|previous| previous.macro_name()).into_iter().collect();
        put!(out, "{} = {previous:?}", version.macro_name());
    }
    out + "beta = []\nlink = []\n"
}
