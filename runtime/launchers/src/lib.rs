//! Typed launchers for OpenCL kernels, checked at compile time. Use it as `clforge::kernels!`.
//!
//! `input` reads the macro's arguments, `flatten` makes one text of the source and its includes, `clang` compiles
//! that, `metadata` and `signature` read the kernels' types from the result, and `emit` writes the Rust.

mod clang;
mod emit;
mod flatten;
mod input;
mod metadata;
mod signature;

use std::path::PathBuf;

use proc_macro::TokenStream;

use input::{Input, Origin};

/// Compiles OpenCL C with clang, and makes a struct with a typed launcher for each kernel.
///
/// The arguments are the struct's name, then the source as a string or as `file = "path"`, then any of
/// `defines(NAME = value, FLAG)`, `include("folder")` and `options("-cl-std=CL3.0")`. Paths are relative to the Rust
/// file, as with `include_str!`. The source and all that it includes become part of your executable.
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
pub fn kernels(input: TokenStream) -> TokenStream {
    syn::parse(input).and_then(|input| expand(&input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: &Input) -> syn::Result<proc_macro2::TokenStream> {
    let (Origin::File(literal) | Origin::Inline(literal)) = &input.origin;
    let at_source = |message: String| syn::Error::new(literal.span(), message);
    let place = literal.span().unwrap();
    let rust_file = place.local_file().unwrap_or_else(|| {
        PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs")
    });
    let folder = rust_file.parent().map(PathBuf::from).unwrap_or_default();

    let mut flattener = flatten::Flattener::new(input.include.iter().map(|path| folder.join(path)).collect());
    match &input.origin {
        Origin::File(path) => flattener.file(&folder.join(path.value())),
        Origin::Inline(text) => flattener.text(&text.value(), &place.file(), place.line(), &folder),
    }
    .map_err(at_source)?;
    let flat = flattener.finish();

    let kernels = clang::compile(&flat.text, input).and_then(|ir| signature::kernels(&ir)).map_err(at_source);
    let dependencies = emit::dependencies(&flat.files);
    let items =
        kernels.map_or_else(syn::Error::into_compile_error, |kernels| emit::launchers(input, &flat.text, &kernels));
    Ok(quote::quote!(#dependencies #items))
}
