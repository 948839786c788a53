//! Typed launchers for OpenCL kernels, checked at compile time. Use it as `clforge::kernels!`.
//!
//! `input` reads the macro's arguments, and `flatten` makes one text of the source and its includes. The crate
//! `clforge-declarations` has clang find the kernels' types, from which `emit`, `structs` and `checks` write the Rust.

mod checks;
mod embed;
mod emit;
mod flatten;
mod input;
mod names;
mod structs;
mod text;

use std::path::PathBuf;

use clforge_declarations::{Kernel, Passing, Request};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Result};

use input::Input;
use text::{Environment, Piece};

/// Compiles OpenCL C with clang, and makes a struct with a typed launcher for each kernel.
///
/// The arguments are the struct's name, then the source: a string, `file = "path"`, or what `include_str!`, `env!` and
/// `concat!` make. Paths are relative to the Rust file. The source and all that it includes become part of your
/// executable, and clang's warnings become rustc's. Any of these may follow:
///
/// | Argument | Effect |
/// |---|---|
/// | `defines(NAME = value, FLAG)` | Defines macros |
/// | `include("folder")` | Searches more folders |
/// | `options("-cl-std=CL3.0")` | Passes options. `"-w"` turns the warnings off |
/// | `structs`, `structs(Ball, Wall)` | Defines the Rust structs that the kernels take: all, or those named |
/// | `read_only(kernel.parameter)` | Takes `&` for a pointer that lacks `const`, as `ReadOnly` does |
/// | `targets(avx512, avx2, sse2)` | Embeds machine code, so that the built-in device needs no LLVM. Needs the `embed` feature |
///
/// | Parameter | Argument |
/// |---|---|
/// | `float`, `int4`, a struct | `f32`, `Int4`, your `Element` of that name in upper camel case |
/// | `global const T *`, `constant T *` | `&DeviceSlice<T>`: a buffer, a sub-buffer or shared virtual memory |
/// | `global T *` | `&mut DeviceSlice<T>` |
/// | `local T *` | `Local<T>` |
/// | `read_only image2d_t`, `write_only image2d_t` | `&Image<P>`, `&mut Image<P>` |
/// | `sampler_t` | `&Sampler` |
#[proc_macro]
pub fn kernels(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).map_or_else(Error::into_compile_error, |input| expand(&input)).into()
}

fn expand(input: &Input) -> TokenStream {
    // A source that another macro has passed on may have no file.
    let rust_file = [input.source.span, input.name.span()].into_iter().find_map(|span| span.unwrap().local_file());
    let rust_file = rust_file.unwrap_or_else(|| {
        PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs")
    });
    let folder = rust_file.parent().map(PathBuf::from).unwrap_or_default();
    let mut environment = Environment { folder, files: Vec::new(), variables: Vec::new() };
    let items = flat_source(input, &mut environment).and_then(|source| items(input, &source));
    let (dependencies, items) = (emit::dependencies(&environment), items.unwrap_or_else(Error::into_compile_error));
    quote!(#dependencies #items)
}

/// The source with its includes written out.
fn flat_source(input: &Input, environment: &mut Environment) -> Result<String> {
    let folders = input.include.iter().map(|path| environment.path(path)).collect::<Result<_>>()?;
    let (mut flattener, at_source) =
        (flatten::Flattener::new(folders), |message| Error::new(input.source.span, message));
    let (mut text, mut start) = (String::new(), None);
    for (index, piece) in input.source.pieces.iter().enumerate() {
        let (value, is_last) = (environment.value(piece)?, index + 1 == input.source.pieces.len());
        // A file that makes whole lines keeps its name in diagnostics, and its folder for its own includes.
        let file = match piece {
            Piece::File(path) if (text.is_empty() || text.ends_with('\n')) && (is_last || value.ends_with('\n')) => {
                Some(environment.path(path)?)
            }
            _ => None,
        };
        if file.is_none() {
            start.get_or_insert(if let Piece::Literal(_, span) = piece { *span } else { input.source.span });
            text += &value;
        }
        if let Some(place) = start.take_if(|_| is_last || file.is_some()).map(proc_macro2::Span::unwrap) {
            let text = std::mem::take(&mut text);
            flattener.text(&text, &place.file(), place.line(), &environment.folder).map_err(at_source)?;
        }
        file.map_or(Ok(()), |path| flattener.file(&path)).map_err(at_source)?;
    }
    let flat = flattener.finish();
    environment.files.extend(flat.files);
    Ok(flat.text)
}

fn items(input: &Input, source: &str) -> Result<TokenStream> {
    let at_source = |message| Error::new(input.source.span, message);
    let request = Request { text: source, defines: &input.defines, folders: &[], options: &input.options };
    let description = clforge_declarations::describe(request).map_err(at_source)?;
    let kernels = clforge_declarations::kernels(&description.types).map_err(at_source)?;
    check_read_only(input, &kernels)?;
    let warnings = emit::warnings(&description.warnings, input.source.span);
    let launchers = emit::launchers(input, source, &kernels, &embed::statement(input, source, &kernels)?);
    let structs = structs::define_or_check(input, &kernels)?;
    Ok(quote!(#warnings #launchers #structs))
}

fn check_read_only(input: &Input, kernels: &[Kernel]) -> Result<()> {
    let buffers = || {
        let all = kernels.iter().flat_map(|kernel| kernel.parameters.iter().map(move |parameter| (kernel, parameter)));
        all.filter(|(_, parameter)| matches!(parameter.passing, Passing::Memory { .. }))
    };
    match input.read_only.iter().find(|path| !buffers().any(|(kernel, parameter)| path.is(kernel, parameter))) {
        Some(path) => Err(Error::new(path.1.span(), format_args!("no kernel `{}` has a buffer `{}`", path.0, path.1))),
        None => Ok(()),
    }
}
