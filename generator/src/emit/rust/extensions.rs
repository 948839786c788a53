//! The name of each extension, and a table of what is known of them.

use super::source::{self, doc, ident};
use super::spell;
use crate::model::{Extension, Model};
use proc_macro2::Literal;
use quote::quote;

/// The file of the `extension` module.
pub fn emit(model: &Model) -> String {
    let constant = |extension: &Extension| {
        let upper = extension.name.to_uppercase();
        ident(upper.strip_prefix("CL_").filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(&upper))
    };
    let names = model.extensions.iter().map(|extension @ Extension { name, origin, .. }| {
        let (doc, constant) = (doc(&spell::source(name, origin)), constant(extension));
        quote!(#doc #[doc(alias = #name)] pub const #constant: &str = #name;)
    });
    let rows = model.extensions.iter().map(|extension| {
        let (name, is_beta) = (constant(extension), extension.origin.beta);
        let revision = extension.revision.map(|numbers| numbers.map(Literal::u32_unsuffixed));
        let revision = source::option(revision.map(|numbers| quote!((#(#numbers),*))));
        let depends = extension.depends.iter().map(|names| quote!(&[#(#names),*]));
        let [promoted, obsoleted] =
            [&extension.promoted_to, &extension.obsoleted_by].map(|it| source::option(it.as_ref()));
        quote! {
            Extension {
                name: #name, revision: #revision, is_beta: #is_beta, depends: &[#(#depends),*],
                promoted_to: #promoted, obsoleted_by: #obsoleted,
            }
        }
    });
    let about = doc("Every extension that the headers name, whatever features are on.");
    let items = quote!(#(#names)* #about pub static ALL: &[Extension] = &[#(#rows),*];);
    format!("{}\n{}", template!("extension.rs"), source::render(items))
}
