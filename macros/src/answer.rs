//! `answer!`: a match on a query's name, whose arms must have the query's type.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Token};

struct Table {
    query: Ident,
    arms: Vec<Arm>,
    otherwise: Expr,
}

struct Arm {
    names: Punctuated<Ident, Token![|]>,
    guard: Option<Expr>,
    value: Expr,
}

impl Parse for Table {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (query, mut arms) = (input.parse()?, Vec::new());
        let mut otherwise = syn::parse_quote!(Err(::clforge_generated::Error::INVALID_VALUE));
        let content;
        syn::braced!(content in input);
        while !content.is_empty() {
            if content.parse::<Option<Token![_]>>()?.is_some() {
                content.parse::<Token![=>]>()?;
                otherwise = content.parse()?;
            } else {
                arms.push(content.parse()?);
            }
            if !content.is_empty() {
                content.parse::<Token![,]>()?;
            }
        }
        Ok(Self { query, arms, otherwise })
    }
}

impl Parse for Arm {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let names = Punctuated::parse_separated_nonempty(input)?;
        let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        input.parse::<Token![=>]>()?;
        Ok(Self { names, guard, value: input.parse()? })
    }
}

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let Table { query, arms, otherwise } = syn::parse2(input)?;
    let query = &query;
    let arms = arms.iter().flat_map(|Arm { names, guard, value }| {
        names.iter().map(move |name| {
            let marker = quote_spanned!(name.span()=> ::clforge_generated::query::#name);
            let reply = quote_spanned!(name.span()=> #query.reply::<#marker>());
            let answer = match value {
                Expr::Closure(syn::ExprClosure { inputs, body, .. }) => quote!({ let #inputs = #reply; #body }),
                value => quote_spanned!(value.span()=> #reply.with(&(#value))),
            };
            let guard = guard.iter();
            quote!(<#marker as ::clforge_generated::query::Query>::VALUE #(if #guard)* => #answer,)
        })
    });
    Ok(quote! {
        match #query.name() {
            #(#arms)*
            _ => #otherwise,
        }
    })
}
