//! Writes the struct, its launchers, and the checks of the user's structs.

use std::collections::HashSet;
use std::path::PathBuf;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::input::{Input, Origin};
use crate::signature::{Kernel, Parameter, Passing, Type};

/// The longest tuple that is a list of arguments.
const TUPLE: usize = 16;

/// Makes Cargo rebuild when one of the files changes.
pub fn dependencies(files: &[PathBuf]) -> TokenStream {
    let paths = files.iter().map(|path| path.display().to_string());
    quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)*)
}

pub fn launchers(input: &Input, source: &str, kernels: &[Kernel]) -> TokenStream {
    let Input {
        attributes, visibility, name, options, origin: Origin::File(literal) | Origin::Inline(literal), ..
    } = input;
    let emitter = Emitter { span: literal.span() };
    let mut taken = HashSet::from(["new", "config", "from_program", "SOURCE"].map(String::from));
    let methods: Vec<_> = kernels.iter().map(|kernel| Emitter::identifier(&kernel.name, &mut taken)).collect();
    let launchers = kernels.iter().zip(&methods).map(|(kernel, method)| emitter.launcher(kernel, method));
    let kernel_names = kernels.iter().map(|kernel| &kernel.name);
    let defines = input.defines.iter().map(|(name, value)| quote!(config.define(#name, #value);));
    let checks = emitter.checks(kernels);
    quote! {
        #(#attributes)*
        #[derive(::core::fmt::Debug)]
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
                config
            }

            /// The kernels of a program that was built from `config`. If its types differ, launches fail.
            pub fn from_program(program: &::clforge::TrustedProgram) -> ::clforge::Result<Self> {
                ::core::result::Result::Ok(Self { #(#methods: program.kernel(#kernel_names)?,)* })
            }

            #(#launchers)*
        }

        #checks
    }
}

struct Emitter {
    /// The source's literal, where errors about the user's structs point.
    span: Span,
}

impl Emitter {
    /// A Rust name for a C name that is not among `taken`.
    fn identifier(name: &str, taken: &mut HashSet<String>) -> Ident {
        let mut name = name.replace(|character: char| !character.is_alphanumeric(), "_");
        if name.chars().all(|character| character == '_') {
            name += "unnamed";
        }
        while name == "gen" || syn::parse_str::<Ident>(&name).is_err() || !taken.insert(name.clone()) {
            name.push('_');
        }
        Ident::new(&name, Span::call_site())
    }

    fn launcher(&self, kernel: &Kernel, method: &Ident) -> TokenStream {
        let mut taken = HashSet::new();
        // As a parameter, `N` would be a pattern for any constant of that name beside the macro.
        let names: Vec<_> = kernel
            .parameters
            .iter()
            .map(|parameter| Self::identifier(&parameter.name.to_lowercase(), &mut taken))
            .collect();
        let mut generics = Vec::new();
        let types: Vec<_> = kernel.parameters.iter().map(|parameter| self.argument(parameter, &mut generics)).collect();
        let declarations: Vec<_> = kernel.parameters.iter().map(|parameter| parameter.declaration.as_str()).collect();
        let documentation = format!("Prepares a launch of `{}({})`.", kernel.name, declarations.join(", "));
        let (list_type, list) = (
            joined(&types, |a, b| quote!(::clforge::Joined<#a, #b>)),
            joined(&names, |a, b| quote!(::clforge::Joined(#a, #b))),
        );
        quote! {
            #[doc = #documentation]
            pub fn #method<'a, #(#generics: ::clforge::Element),*>(&'a mut self, #(#names: #types),*) -> ::clforge::Launch<'a, #list_type> {
                self.#method.with(#list)
            }
        }
    }

    /// Where the kernel takes any type, this adds a type parameter.
    fn argument(&self, parameter: &Parameter, generics: &mut Vec<Ident>) -> TokenStream {
        let mut name = |ty: &Type| {
            self.rust_type(ty).unwrap_or_else(|| {
                let generic = quote::format_ident!("Item{}", generics.len());
                generics.push(generic.clone());
                quote!(#generic)
            })
        };
        let borrow = |writable: bool| if writable { quote!(&'a mut) } else { quote!(&'a) };
        match &parameter.passing {
            Passing::Value(ty) => name(ty),
            Passing::Memory { element, writable } => {
                let (borrow, element) = (borrow(*writable), name(element));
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

    fn rust_type(&self, ty: &Type) -> Option<TokenStream> {
        let name = || syn::parse_str::<Ident>(&rust_name(ty)).ok().map(|name| Ident::new(&name.to_string(), self.span));
        match ty {
            Type::Unknown => None,
            Type::Pointer => Some(quote!(::clforge::SvmAddress)),
            Type::Number { scalar, lanes: 1 } if scalar.c == "half" => Some(quote!(::clforge::f16)),
            Type::Number { lanes: 1, .. } | Type::Struct { .. } => name().map(|name| quote!(#name)),
            Type::Number { .. } => name().map(|name| quote!(::clforge::vector::#name)),
            Type::Array(item, count) => self.rust_type(item).map(|item| quote!([#item; #count])),
        }
    }

    /// Compares each struct that a kernel takes with the user's struct of that name.
    fn checks(&self, kernels: &[Kernel]) -> TokenStream {
        let mut structs = Vec::new();
        for parameter in kernels.iter().flat_map(|kernel| &kernel.parameters) {
            if let Passing::Value(ty) | Passing::Memory { element: ty, .. } | Passing::Local(ty) = &parameter.passing {
                let mut ty = ty;
                while let Type::Array(item, _) = ty {
                    ty = item;
                }
                if !structs.contains(&ty) {
                    structs.push(ty);
                }
            }
        }
        let check = |ty: &Type| {
            let (Type::Struct { size, .. }, Some(host)) = (ty, self.rust_type(ty)) else { return None };
            let mut assertions = Vec::new();
            assert_part(ty, Place { label: rust_name(ty), path: Vec::new(), offset: 0, size: *size }, &mut assertions);
            let assertions = assertions.iter().map(|(arguments, message)| {
                quote_spanned!(self.span=> ::core::assert!(<#host as ::clforge::Element>::TYPE.has_part(#arguments), "{}", #message);)
            });
            Some(quote!(const _: () = { #(#assertions)* };))
        };
        structs.into_iter().filter_map(check).collect()
    }
}

/// Where a part lies: its offset is within the enclosing struct.
struct Place {
    label: String,
    path: Vec<String>,
    offset: usize,
    size: usize,
}

/// Adds the arguments of `has_part`, and the message, for a part and all within it. Fields come first, since a wrong
/// field explains a wrong size.
fn assert_part(ty: &Type, place: Place, assertions: &mut Vec<(TokenStream, String)>) {
    let Place { label, path, offset, size } = place;
    let within =
        |step: &str, label, offset, size| Place { label, path: [&path[..], &[step.to_owned()]].concat(), offset, size };
    let (mut scalar, mut number) = ("", String::new());
    match ty {
        Type::Struct { fields, .. } => {
            for field in fields.iter().filter(|field| !field.name.is_empty() && !field.name.starts_with('_')) {
                assert_part(
                    &field.ty,
                    within(&field.name, format!("{label}.{}", field.name), field.offset, field.size),
                    assertions,
                );
            }
        }
        Type::Array(item, count @ 1..) => {
            assert_part(item, within("", format!("{label}[0]"), 0, size / count), assertions)
        }
        Type::Number { scalar: lane, lanes } => (scalar, number) = (lane.c, c_name(lane.c, *lanes)),
        _ => {}
    }
    let message = match (ty, path.last().map(String::as_str)) {
        (_, None) => format!(
            "`{label}` must take {size} bytes, as in the kernel: remove fields that the kernel lacks, or add `_padding`"
        ),
        (Type::Struct { .. }, Some("")) => format!("`{label}` must take {size} bytes, as in the kernel"),
        (_, Some("")) => format!("`{label}` must be a `{}`, as in the kernel", rust_name(ty)),
        (Type::Struct { .. }, _) => format!("`{label}` must take {size} bytes at offset {offset}, as in the kernel"),
        _ => format!("`{label}` must be a `{}` at offset {offset}, as in the kernel", rust_name(ty)),
    };
    assertions.push((quote!(&[#(#path),*], #offset, #size, #number, #scalar), message));
}

fn c_name(scalar: &str, lanes: usize) -> String {
    if lanes == 1 { scalar.to_owned() } else { format!("{scalar}{lanes}") }
}

fn rust_name(ty: &Type) -> String {
    match ty {
        Type::Number { scalar, lanes: 1 } => scalar.rust.to_owned(),
        Type::Number { scalar, lanes } => c_name(scalar.c, *lanes).to_upper_camel_case(),
        Type::Array(item, count) => format!("[{}; {count}]", rust_name(item)),
        // A name that already suits Rust stays, acronyms and all.
        Type::Struct { name, .. } if name.starts_with(char::is_uppercase) && !name.contains('_') => name.clone(),
        Type::Struct { name, .. } => name.to_upper_camel_case(),
        Type::Pointer | Type::Unknown => "SvmAddress".to_owned(),
    }
}

/// A tuple of the items, or several tuples that `join` puts together.
fn joined(items: &[impl quote::ToTokens], join: fn(TokenStream, TokenStream) -> TokenStream) -> TokenStream {
    items.chunks(TUPLE).map(|items| quote!((#(#items,)*))).reduce(join).unwrap_or_else(|| quote!(()))
}
