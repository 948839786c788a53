//! Writes the struct and its launchers.

use std::collections::HashSet;

use clforge_declarations::{Kernel, Parameter, Passing, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::input::Input;
use crate::names::{identifier, rust_type};
use crate::text::Environment;

/// The longest tuple that is a list of arguments.
const TUPLE: usize = 16;

/// Makes Cargo rebuild when one of the files or variables changes.
pub fn dependencies(Environment { files, variables, .. }: &Environment) -> TokenStream {
    let paths = files.iter().map(|path| path.display().to_string());
    quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)* #(const _: &str = ::core::env!(#variables);)*)
}

/// Shows clang's warnings as one of rustc's. Using something deprecated is the only way that a macro has.
pub fn warnings(text: &str, span: Span) -> Option<TokenStream> {
    let (note, name) = (format!("clang warns:\n{text}"), Ident::new("OPENCL_C", span));
    (!text.is_empty()).then(|| {
        quote_spanned!(span=> const _: () = {
            #[deprecated(note = #note)]
            const #name: () = ();
            #name
        };)
    })
}

/// `embedding` is a statement that adds machine code to `config`, or nothing.
pub fn launchers(input: &Input, source: &str, kernels: &[Kernel], embedding: &TokenStream) -> TokenStream {
    let Input { attributes, visibility, name, options, .. } = input;
    let emitter = Emitter { input };
    let mut taken = HashSet::from(["new", "config", "from_program", "SOURCE"].map(String::from));
    let methods: Vec<_> = kernels.iter().map(|kernel| identifier(&kernel.name, &mut taken)).collect();
    let launchers = kernels.iter().zip(&methods).map(|(kernel, method)| emitter.launcher(kernel, method));
    let kernel_names = kernels.iter().map(|kernel| &kernel.name);
    let defines = input.defines.iter().map(|(name, value)| quote!(config.define(#name, #value);));
    quote! {
        #(#attributes)*
        #[derive(::core::fmt::Debug, ::core::clone::Clone)]
        #[allow(non_snake_case, dead_code)]
        #visibility struct #name {
            #(#[doc = "The kernel itself, for its queries."] pub #methods: ::clforge::Kernel,)*
        }

        #[allow(non_snake_case, dead_code, clippy::too_many_arguments, clippy::type_complexity)]
        impl #name {
            /// The source, with its includes written out.
            pub const SOURCE: &'static str = #source;

            /// Builds the kernels for all the context's devices.
            ///
            /// # Safety
            /// This trusts them: see `clforge::Program::trust`.
            pub unsafe fn new(context: &::clforge::Context) -> ::clforge::Result<Self> {
                let program = Self::config(context).build()?;
                // SAFETY: the caller's promise.
                Self::from_program(&unsafe { program.trust() })
            }

            /// The source with its defines and options, for a build of your own.
            pub fn config(context: &::clforge::Context) -> ::clforge::ProgramConfig {
                #[allow(unused_mut)]
                let mut config = ::clforge::Program::configure(context, Self::SOURCE);
                #(#defines)*
                #(config.option(#options);)*
                #embedding
                config
            }

            /// The kernels of a program that was built from `config`. If its types differ, launches fail.
            pub fn from_program(program: &::clforge::TrustedProgram) -> ::clforge::Result<Self> {
                ::core::result::Result::Ok(Self { #(#methods: program.kernel(#kernel_names)?,)* })
            }

            #(#launchers)*
        }
    }
}

struct Emitter<'a> {
    input: &'a Input,
}

impl Emitter<'_> {
    fn launcher(&self, kernel: &Kernel, method: &Ident) -> TokenStream {
        let mut taken = HashSet::new();
        // As a parameter, `N` would be a pattern for any constant of that name beside the macro.
        let names: Vec<_> =
            kernel.parameters.iter().map(|parameter| identifier(&parameter.name.to_lowercase(), &mut taken)).collect();
        let mut generics = Vec::new();
        let (mut types, mut passed_types, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for (parameter, name) in kernel.parameters.iter().zip(&names) {
            let is_only_read = self.input.read_only.iter().any(|path| path.is(kernel, parameter));
            let ty = self.argument(parameter, is_only_read, &mut generics);
            passed_types.push(if is_only_read { quote!(::clforge::ReadOnly<#ty>) } else { ty.clone() });
            passed.push(if is_only_read { quote!(::clforge::ReadOnly(#name)) } else { quote!(#name) });
            types.push(ty);
        }
        let declarations: Vec<_> = kernel.parameters.iter().map(|parameter| parameter.declaration.as_str()).collect();
        let documentation = format!("Prepares a launch of `{}({})`.", kernel.name, declarations.join(", "));
        let (list_type, list) = (
            joined(&passed_types, |a, b| quote!(::clforge::Joined<#a, #b>)),
            joined(&passed, |a, b| quote!(::clforge::Joined(#a, #b))),
        );
        quote! {
            #[doc = #documentation]
            pub fn #method<'a, #(#generics: ::clforge::Element),*>(&'a mut self, #(#names: #types),*) -> ::clforge::Launch<'a, #list_type> {
                self.#method.with(#list)
            }
        }
    }

    /// Where the kernel takes any type, this adds a type parameter.
    fn argument(&self, parameter: &Parameter, is_only_read: bool, generics: &mut Vec<Ident>) -> TokenStream {
        let mut name = |ty: &Type| {
            rust_type(ty, self.input.source.span).unwrap_or_else(|| {
                let generic = quote::format_ident!("Item{}", generics.len());
                generics.push(generic.clone());
                quote!(#generic)
            })
        };
        let borrow = |writable: bool| if writable { quote!(&'a mut) } else { quote!(&'a) };
        match &parameter.passing {
            Passing::Value(ty) => name(ty),
            Passing::Memory { element, writable } => {
                let (borrow, element) = (borrow(*writable && !is_only_read), name(element));
                quote!(#borrow ::clforge::DeviceSlice<#element>)
            }
            Passing::Local(element) => {
                let element = name(element);
                quote!(::clforge::Local<#element>)
            }
            Passing::Image { writable } => {
                let (borrow, pixel) = (borrow(*writable), name(&Type::Unknown));
                quote!(#borrow ::clforge::Image<#pixel>)
            }
            Passing::Sampler => quote!(&'a ::clforge::Sampler),
        }
    }
}

/// A tuple of the items, or several tuples that `join` puts together.
fn joined(items: &[impl quote::ToTokens], join: fn(TokenStream, TokenStream) -> TokenStream) -> TokenStream {
    items.chunks(TUPLE).map(|items| quote!((#(#items,)*))).reduce(join).unwrap_or_else(|| quote!(()))
}
