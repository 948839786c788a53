//! `get_info!`. The generated marker types carry each query's family and type, so rustc does the checking.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Ident, Token};

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let (object, name) = arguments.parse2(input).map_err(|error| {
        syn::Error::new(error.span(), "expected an object and a query's C name: `get_info!(device, CL_DEVICE_NAME)`")
    })?;
    let object = quote::quote!((#object));
    Ok(quote_spanned!(name.span()=> #object.info(::clforge::query::#name)))
}

fn arguments(input: ParseStream<'_>) -> syn::Result<(Expr, Ident)> {
    let object = input.parse()?;
    input.parse::<Token![,]>()?;
    let name = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((object, name))
}
