//! The macro's arguments.

use clforge_declarations::{Kernel, Parameter};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, Lit, LitStr, Result, Token, Visibility, parenthesized, token};

use crate::text::{Piece, Text};

pub struct Input {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub source: Text,
    /// Names, and values in OpenCL C.
    pub defines: Vec<(String, String)>,
    pub include: Vec<Text>,
    pub options: Vec<String>,
    pub structs: Structs,
    pub read_only: Vec<ParameterPath>,
    /// The instruction sets to embed machine code for.
    pub targets: Vec<Ident>,
}

/// The structs that the macro defines.
pub enum Structs {
    All,
    Named(Vec<Ident>),
}

/// `kernel.parameter`
pub struct ParameterPath(pub Ident, pub Ident);

impl ParameterPath {
    pub fn is(&self, kernel: &Kernel, parameter: &Parameter) -> bool {
        self.0.unraw() == kernel.name && self.1.unraw() == parameter.name
    }
}

const USAGE: &str = "write `kernels!(Name, \"source\")` or `kernels!(Name, file = \"path.cl\")`";
const KEYS: &str = "expected `defines(..)`, `include(..)`, `options(..)`, `structs`, `read_only(..)` or `targets(..)`";

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let name = input.parse().and_then(|name| input.parse::<Token![,]>().map(|_| name));
        let (name, source) = (name.map_err(|error| Error::new(error.span(), USAGE))?, source(input)?);
        let (defines, include, options, read_only, targets) = Default::default();
        let structs = Structs::Named(Vec::new());
        let mut parsed =
            Self { attributes, visibility, name, source, defines, include, options, structs, read_only, targets };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "defines" => parsed.defines.extend(list(input, define)?),
                "include" => parsed.include.extend(list(input, Text::parse)?),
                "options" => parsed.options.extend(list(input, option)?),
                "structs" if input.peek(token::Paren) => parsed.structs = Structs::Named(list(input, Ident::parse)?),
                "structs" => parsed.structs = Structs::All,
                "read_only" => parsed.read_only.extend(list(input, parameter_path)?),
                "targets" => parsed.targets.extend(list(input, Ident::parse)?),
                _ => return Err(Error::new(key.span(), KEYS)),
            }
        }
        Ok(parsed)
    }
}

fn source(input: ParseStream<'_>) -> Result<Text> {
    if !input.peek2(Token![=]) {
        return input.parse();
    }
    let key: Ident = input.parse()?;
    if key != "file" {
        return Err(Error::new(key.span(), USAGE));
    }
    input.parse::<Token![=]>()?;
    input.parse().map(|path: Text| Text { span: path.span, pieces: vec![Piece::File(path)] })
}

fn parameter_path(input: ParseStream<'_>) -> Result<ParameterPath> {
    let parse = || {
        Ok(ParameterPath(Ident::parse_any(input)?, input.parse::<Token![.]>().and_then(|_| Ident::parse_any(input))?))
    };
    parse().map_err(|error: Error| Error::new(error.span(), "write `read_only(kernel.parameter)`"))
}

fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let content;
    parenthesized!(content in input);
    Ok(content.parse_terminated(item, Token![,])?.into_iter().collect())
}

fn define(input: ParseStream<'_>) -> Result<(String, String)> {
    let name = input.call(Ident::parse_any)?.unraw().to_string();
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, "1".to_owned()));
    }
    const EXPECTED: &str = "expected a number, a `bool`, or one line of OpenCL C in a string";
    let value = match input.parse().map_err(|error| Error::new(error.span(), EXPECTED))? {
        Lit::Str(text) if !text.value().contains(['\n', '\r', '\0']) => text.value(),
        Lit::Int(number) if !number.suffix().starts_with('f') => number.base10_digits().to_owned(),
        Lit::Int(number) => float(&format!("{}.0", number.base10_digits()), number.suffix()),
        Lit::Float(number) => float(number.base10_digits(), number.suffix()),
        Lit::Bool(value) => u8::from(value.value).to_string(),
        other => return Err(Error::new(other.span(), EXPECTED)),
    };
    Ok((name, value))
}

fn float(digits: &str, suffix: &str) -> String {
    format!("{digits}{}", if suffix == "f32" { "f" } else { "" })
}

fn option(input: ParseStream<'_>) -> Result<String> {
    let option: LitStr = input.parse()?;
    match option.value() {
        text if text.starts_with("-D") => Err(Error::new(option.span(), "write `defines(NAME = value)` instead")),
        text if text.starts_with("-I") => Err(Error::new(option.span(), "write `include(\"folder\")` instead")),
        text if text.contains(char::is_whitespace) => Err(Error::new(option.span(), "give each option its own string")),
        text => Ok(text),
    }
}
