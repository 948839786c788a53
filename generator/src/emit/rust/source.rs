//! Turns tokens into the text of a Rust file.

use crate::names;
use proc_macro2::{Delimiter, Ident, Literal, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{File, Item, MacroDelimiter};

/// `name` as an identifier. A keyword gains an underscore.
pub fn ident(name: &str) -> Ident {
    Ident::new(&names::to_rust_identifier(name), Span::call_site())
}

/// A number without a suffix.
pub fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// A doc comment of `markdown`.
pub fn doc(markdown: &str) -> TokenStream {
    let lines = markdown.lines().map(|line| format!(" {line}").trim_end().to_owned());
    quote!(#(#[doc = #lines])*)
}

/// `Some(value)` or `None`.
pub fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// A file that opens with the one line `about`.
pub fn file(about: &str, items: TokenStream) -> String {
    format!("//! {about}\n\n{}", render(items))
}

/// Formats items, with a blank line around each one that takes several lines.
pub fn render(items: TokenStream) -> String {
    let file: File = syn::parse2(items).expect("the emitters write whole items");
    let (mut out, mut after_long) = (String::new(), false);
    for text in file.items.into_iter().map(render_item) {
        let is_long = text.lines().filter(|line| !line.starts_with("///") && !line.starts_with("#[")).count() > 1;
        if !out.is_empty() && (is_long || after_long) {
            out.push('\n');
        }
        out += &text;
        after_long = is_long;
    }
    out
}

/// prettyplease lets the tokens inside a macro flow like prose. Where they are items or rows, they get lines here.
fn render_item(item: Item) -> String {
    if let Item::Macro(call) = &item
        && let (MacroDelimiter::Brace(_), None, Some(name)) =
            (&call.mac.delimiter, &call.ident, call.mac.path.get_ident())
        && call.attrs.is_empty()
        && syn::parse2::<File>(call.mac.tokens.clone()).is_ok()
    {
        return format!("{name}! {{\n{}}}\n", indent(&render(call.mac.tokens.clone())));
    }
    prettyplease::unparse(&File { shebang: None, frontmatter: None, attrs: Vec::new(), items: vec![item] })
}

fn indent(text: &str) -> String {
    text.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}

/// An exported macro, each of whose arms passes some rows to the macro that its caller names.
///
/// An arm is the tokens before that name, and the rows. Each row gets a line, so that the file diffs well.
pub fn listing(attributes: TokenStream, name: &str, arms: Vec<(TokenStream, Vec<TokenStream>)>) -> String {
    let name = ident(name);
    let head = render(quote!(#attributes #[macro_export] macro_rules! #name {}));
    let mut out = head.trim_end_matches(['\n', '}']).to_owned() + "\n";
    for (selector, rows) in arms {
        put!(out, "    ({}$($callback:ident)::+) => {{ $($callback)::+! {{", one_line(selector));
        rows.into_iter().for_each(|row| put!(out, "        {}", one_line(row).trim_end()));
        put!(out, "    }} }};");
    }
    out + "}\n"
}

/// Spaces tokens as rustfmt would, for the few forms that rows have.
fn one_line(tokens: TokenStream) -> String {
    let mut out = String::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                out += &format!("[{}]", one_line(group.stream()));
            }
            TokenTree::Group(group) => out += &format!("({})", one_line(group.stream())),
            TokenTree::Ident(word) if word == "mut" || word == "const" => out += &format!("{word} "),
            TokenTree::Punct(mark) => match mark.as_char() {
                ':' if mark.spacing() == proc_macro2::Spacing::Joint || out.ends_with(':') => out.push(':'),
                '-' => out += " -",
                mark @ (',' | ';' | ':' | '>') => out.extend([mark, ' ']),
                mark => out.push(mark),
            },
            other => out += &other.to_string(),
        }
    }
    out
}
