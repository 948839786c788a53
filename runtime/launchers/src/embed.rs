//! Compiles the kernels for the built-in device while the crate compiles, and puts the binary in the executable.

use clforge_declarations::{Kernel, Type};
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{Error, Result};

use crate::input::Input;

/// The statement that gives `config` the binary, or nothing if no targets were named.
pub fn statement(input: &Input, source: &str, kernels: &[Kernel]) -> Result<TokenStream> {
    let Some(first) = input.targets.first() else { return Ok(TokenStream::new()) };
    let binary = Literal::byte_string(&compile(input, source).map_err(|message| Error::new(first.span(), message))?);
    let mut layouts = Vec::new();
    for parameter in kernels.iter().flat_map(|kernel| &kernel.parameters) {
        if let Some(ty) = parameter.passing.element().filter(|ty| **ty != Type::Unknown) {
            add_layouts(parameter.type_name.clone(), ty, 0, &mut layouts);
        }
    }
    let layouts = layouts.into_iter().map(|(_, layout)| layout);
    Ok(quote!(config.embed(#binary, ::std::vec![#(#layouts),*]);))
}

/// Adds what a launch would otherwise ask the compiler about a type and all within it, each under its label.
fn add_layouts(label: String, ty: &Type, offset: usize, layouts: &mut Vec<(String, TokenStream)>) {
    if layouts.iter().any(|(known, _)| *known == label) {
        return;
    }
    let (size, alignment, mut number) = (ty.size(), ty.alignment(), String::new());
    match ty {
        Type::Number { scalar, lanes } => number = scalar.c_name(*lanes),
        Type::Array(item, _) => add_layouts(format!("{label}[0]"), item, 0, layouts),
        Type::Struct { fields, .. } => fields
            .iter()
            .for_each(|field| add_layouts(format!("{label}.{}", field.name), &field.ty, field.offset, layouts)),
        Type::Unknown | Type::Pointer => {}
    }
    let layout = quote!(::clforge::KnownLayout {
        label: #label.into(), size: #size, alignment: #alignment, offset: #offset, number: #number.into(),
    });
    layouts.push((label, layout));
}

#[cfg(all(feature = "embed", target_os = "linux"))]
fn compile(input: &Input, source: &str) -> std::result::Result<std::sync::Arc<[u8]>, String> {
    use clforge_compiler::{Options, Program, Source, Stage};

    // As `Config::define` writes them.
    let define = |(name, value): &(String, String)| format!("#undef {name}\n#define {name} {value} /**/\n");
    let text = input.defines.iter().map(define).collect::<String>() + source;
    let targets: Vec<_> = input.targets.iter().map(ToString::to_string).collect();
    let options = format!("{} -clforge-target={}", input.options.join(" "), targets.join(","));
    let build = || Program::build(Source::Text(text.as_bytes()), &Options::parse(options, Stage::Build)?)?.to_binary();
    build().map_err(|error| format!("the built-in device cannot build this:\n{}", error.log.trim_end()))
}

#[cfg(not(all(feature = "embed", target_os = "linux")))]
fn compile(_: &Input, _: &str) -> std::result::Result<Vec<u8>, String> {
    Err("`targets` needs clforge's `embed` feature, and a build on Linux".to_owned())
}
