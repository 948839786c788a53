//! The macro's arguments.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Ident, Lit, LitStr, Result, Token, Visibility, parenthesized};

pub struct Input {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub origin: Origin,
    /// Names, and values in OpenCL C.
    pub defines: Vec<(String, String)>,
    pub include: Vec<String>,
    pub options: Vec<String>,
}

pub enum Origin {
    File(LitStr),
    Inline(LitStr),
}

const USAGE: &str = "write `kernels!(Name, \"source\")` or `kernels!(Name, file = \"path.cl\")`";

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let (name, origin) = head(input).map_err(|error| Error::new(error.span(), USAGE))?;
        let (mut defines, mut include, mut options) = (Vec::new(), Vec::new(), Vec::new());
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "defines" => defines.extend(list(input, define)?),
                "include" => include.extend(list(input, |input| Ok(input.parse::<LitStr>()?.value()))?),
                "options" => options.extend(list(input, option)?),
                _ => return Err(Error::new(key.span(), "expected `defines(..)`, `include(..)` or `options(..)`")),
            }
        }
        Ok(Self { attributes, visibility, name, origin, defines, include, options })
    }
}

fn head(input: ParseStream<'_>) -> Result<(Ident, Origin)> {
    let name = input.parse()?;
    input.parse::<Token![,]>()?;
    if input.peek(LitStr) {
        return Ok((name, Origin::Inline(input.parse()?)));
    }
    let key: Ident = input.parse()?;
    if key != "file" {
        return Err(Error::new(key.span(), USAGE));
    }
    input.parse::<Token![=]>()?;
    Ok((name, Origin::File(input.parse()?)))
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
