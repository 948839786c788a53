//! `#[derive(Element)]`: describes a struct's layout, for comparison with a kernel's.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Meta};

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(
            name.span(),
            "only a struct can be an `Element`, since a kernel may write any bits; use an integer",
        ));
    };
    if !has_fixed_layout(&input) {
        return Err(Error::new(name.span(), "add `#[repr(C)]`, or Rust may order the fields unlike the kernel"));
    }
    // Naming each field's description is what requires it to be an `Element`, padding included.
    let description = |ty: &syn::Type| quote_spanned!(ty.span()=> <#ty as ::clforge::Element>::TYPE);
    let body = match &data.fields {
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
            let inner = description(&fields.unnamed[0].ty);
            quote!({
                assert!(#inner.size == ::core::mem::size_of::<Self>(), "a wrapper must have the size of its field");
                #inner
            })
        }
        Fields::Named(fields) if !fields.named.is_empty() => {
            let (mut padding, mut described) = (Vec::new(), Vec::new());
            for (field, ty) in
                fields.named.iter().filter_map(|field| Some((field.ident.as_ref()?, description(&field.ty))))
            {
                match field.unraw().to_string() {
                    text if text.starts_with('_') => padding.push(ty),
                    text => described.push(quote!(::clforge::Field { name: #text, offset: ::core::mem::offset_of!(Self, #field), ty: #ty })),
                }
            }
            let text = name.unraw().to_string();
            quote!({
                #(let _ = #padding;)*
                &::clforge::Type { name: #text, size: ::core::mem::size_of::<Self>(), kind: ::clforge::TypeKind::Struct(&[#(#described),*]) }
            })
        }
        _ => return Err(Error::new(name.span(), "give the struct named fields, as it has in the kernel")),
    };
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        // SAFETY: the struct is made of `Element`s, which take any bits and hold no references.
        #[automatically_derived]
        unsafe impl #parameters ::clforge::Element for #name #arguments #bounds {
            const TYPE: &'static ::clforge::Type = #body;
        }
    })
}

fn has_fixed_layout(input: &DeriveInput) -> bool {
    let is_fixed = |token| matches!(token, TokenTree::Ident(word) if word == "C" || word == "transparent");
    input.attrs.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("repr") => list.tokens.clone().into_iter().any(is_fixed),
        _ => false,
    })
}
