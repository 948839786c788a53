//! Reads Rust with its own lexer and parser.

use super::tokens::{self, Kind, Token};
use anyhow::{Result, anyhow, ensure};
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::Lit;

/// How many brackets and operators may be open at once. The parser recurses for each.
const MAX_NESTING: usize = 2000;

/// The tokens of a file, those in the bodies of macros included, and its syntax tree.
pub fn parse(path: &str, text: &str) -> Result<(Vec<Token>, syn::File)> {
    let text = if text.starts_with("#!/") { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
    let stream: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        anyhow!("{path}:{}: a bracket, string or comment is not closed", error.span().start().line)
    })?;
    let mut tokens = Vec::new();
    flatten(stream.clone(), 0, &mut tokens).map_err(|error| anyhow!("{path}:{error}"))?;
    let tree = syn::parse2(stream).map_err(|error| anyhow!("{path}:{}: {error}", error.span().start().line))?;
    Ok((tokens, tree))
}

fn flatten(stream: TokenStream, outer: usize, tokens: &mut Vec<Token>) -> Result<()> {
    let (mut marks, mut nesting, mut generics) = (String::new(), outer, 0usize);
    for tree in stream {
        let line = tree.span().start().line;
        let token = |kind: Kind, text: &str| Token { kind, text: text.to_owned(), line, indent: None };
        nesting += 1;
        ensure!(nesting <= MAX_NESTING, "{line}: nested more deeply than the limit of {MAX_NESTING} tokens");
        match tree {
            TokenTree::Ident(name) => tokens.push(token(Kind::Word, name.to_string().trim_start_matches("r#"))),
            TokenTree::Literal(literal) => tokens.push(match Lit::new(literal.clone()) {
                Lit::Str(text) => token(Kind::Text, &text.value()),
                Lit::CStr(text) => token(Kind::Text, &text.value().to_string_lossy()),
                Lit::ByteStr(text) => token(Kind::Text, &String::from_utf8_lossy(&text.value())),
                _ => token(Kind::Number, &literal.to_string()),
            }),
            TokenTree::Punct(mark) => {
                match mark.as_char() {
                    ';' => (nesting, generics) = (outer, 0),
                    ',' if generics == 0 => nesting = outer,
                    '<' if mark.spacing() == Spacing::Alone && marks.is_empty() => generics += 1,
                    '>' => generics = generics.saturating_sub(1),
                    _ => {}
                }
                marks.push(mark.as_char());
                while (mark.spacing() == Spacing::Alone || mark.as_char() == '\'') && !marks.is_empty() {
                    let length = tokens::mark_length(&marks);
                    tokens.push(token(Kind::Mark, marks.drain(..length).as_str()));
                }
            }
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                let is_attribute = tokens.last().is_some_and(|last| last.is("# !")) && open == "[";
                tokens.push(token(Kind::Mark, open));
                flatten(group.stream(), nesting, tokens)?;
                tokens.push(token(Kind::Mark, close));
                if open == "{" || is_attribute {
                    (nesting, generics) = (outer, 0);
                }
            }
        }
    }
    Ok(())
}
