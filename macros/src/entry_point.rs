//! `#[entry_point]`: ties a Rust function to slots of the driver's dispatch table.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{FnArg, Ident, ItemFn, Token};

pub fn expand(slots: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let slots = Punctuated::<Ident, Token![,]>::parse_separated_nonempty.parse2(slots)?;
    let function: ItemFn = syn::parse2(item)?;
    let (mut splits, mut arguments) = (Vec::new(), Vec::new());
    for (index, parameter) in function.sig.inputs.iter().enumerate() {
        let FnArg::Typed(parameter) = parameter else {
            return Err(syn::Error::new_spanned(parameter, "an entry point is a free function"));
        };
        let (raw, ty) = (format_ident!("raw_{index}"), &parameter.ty);
        let (as_parameter, rest) = (quote!(<#ty as ffi::Parameter>), quote!(rest));
        splits.push(quote_spanned!(ty.span()=> let (#raw, #rest) = ffi::Split::<#as_parameter::Raw>::split(#rest);));
        arguments.push(quote!(#as_parameter::convert(#raw)?));
    }
    let (name, slots) = (&function.sig.ident, slots.iter());
    let body = quote! {
        use crate::api::ffi;
        #(#splits)*
        unsafe { ffi::Reply::reply(ffi::guard(|| #name(#(#arguments),*)), rest) }
    };
    Ok(quote! {
        #function
        #(impl crate::api::ffi::EntryPoint for crate::api::ffi::slot::#slots {
            #[inline]
            unsafe fn call(rest: Self::Arguments) -> Self::Return { #body }
        })*
    })
}
