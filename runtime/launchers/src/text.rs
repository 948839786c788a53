//! Strings as the macro takes them: a literal, or what `include_str!`, `env!` and `concat!` make.
//!
//! A macro sees its arguments before other macros in them are expanded, so it does the work of those three itself.

use std::path::{Path, PathBuf};

use proc_macro2::Span;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Lit, LitStr, Macro, Result, Token};

pub struct Text {
    pub pieces: Vec<Piece>,
    pub span: Span,
}

pub enum Piece {
    Literal(String, Span),
    Variable(LitStr),
    File(Text),
}

impl Parse for Text {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        const EXPECTED: &str = "expected a string, `include_str!(..)`, `env!(..)` or `concat!(..)`";
        if input.peek(Lit) {
            let (value, span) = match input.parse()? {
                Lit::Str(text) => (text.value(), text.span()),
                Lit::Int(number) => (number.base10_digits().to_owned(), number.span()),
                Lit::Float(number) => (number.base10_digits().to_owned(), number.span()),
                Lit::Char(character) => (character.value().to_string(), character.span()),
                other => return Err(Error::new(other.span(), EXPECTED)),
            };
            return Ok(Self { pieces: vec![Piece::Literal(value, span)], span });
        }
        let start = input.span();
        let call: Macro = input.parse().map_err(|_| Error::new(start, EXPECTED))?;
        let name = call.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
        let mut arguments = call.parse_body_with(Punctuated::<Self, Token![,]>::parse_terminated)?.into_iter();
        let pieces = match (name.as_str(), arguments.len()) {
            ("concat", _) => arguments.flat_map(|text| text.pieces).collect(),
            ("include_str", 1) => arguments.map(Piece::File).collect(),
            ("env", 1 | 2) => match arguments.next().map(|name| name.pieces).as_deref() {
                Some([Piece::Literal(name, span)]) => vec![Piece::Variable(LitStr::new(name, *span))],
                _ => return Err(Error::new(start, "`env!` takes a variable's name in a string")),
            },
            _ => return Err(Error::new(start, EXPECTED)),
        };
        Ok(Self { pieces, span: call.span() })
    }
}

/// Gives texts their values, and notes what those depend on.
pub struct Environment {
    /// That of the Rust file, to which paths are relative.
    pub folder: PathBuf,
    pub files: Vec<PathBuf>,
    pub variables: Vec<LitStr>,
}

impl Environment {
    pub fn path(&mut self, text: &Text) -> Result<PathBuf> {
        let path = text.pieces.iter().map(|piece| self.value(piece)).collect::<Result<String>>()?;
        Ok(self.folder.join(path))
    }

    pub fn value(&mut self, piece: &Piece) -> Result<String> {
        match piece {
            Piece::Literal(text, _) => Ok(text.clone()),
            Piece::Variable(name) => {
                self.variables.push(name.clone());
                let unset = |error| Error::new(name.span(), format_args!("{}: {error}", name.value()));
                std::env::var(name.value()).map_err(unset)
            }
            Piece::File(path) => {
                let (identity, text) = read(&self.path(path)?).map_err(|message| Error::new(path.span, message))?;
                self.files.push(identity);
                Ok(text)
            }
        }
    }
}

/// A file's canonical path, and its text.
pub fn read(path: &Path) -> std::result::Result<(PathBuf, String), String> {
    let read = || Ok((path.canonicalize()?, std::fs::read(path)?));
    let (identity, bytes) =
        read().map_err(|error: std::io::Error| format!("cannot read {}: {error}", path.display()))?;
    Ok((identity, clforge_text::without_mark(&String::from_utf8_lossy(&bytes)).to_owned()))
}
