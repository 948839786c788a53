//! Macro definitions.
//!
//! Drivers disagree on how `-D` is quoted, and some cannot pass a space or a quote at all. So definitions are written
//! as `#define` lines before the source, in a form that nothing in a value can break out of.

use std::fmt::Write;

use crate::{Error, ErrorCode, Result};

/// A value of a macro. A float keeps its type, an integer is plain digits, `bool` is 1 or 0, and a string is
/// OpenCL C, such as `float4`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the value of a macro",
    note = "pass a number, a `bool`, a string of OpenCL C, or `Quoted(text)` for a string literal"
)]
pub trait DefineValue {
    /// The macro's body.
    fn to_source(&self) -> String;
}

/// Text that a kernel sees as a string literal.
#[derive(Clone, Copy, Debug)]
pub struct Quoted<T>(pub T);

macro_rules! values {
    ($($($type:ty),+ => |$value:ident| $source:expr;)*) => {$($(
        impl DefineValue for $type {
            fn to_source(&self) -> String {
                let $value = self;
                $source
            }
        }
    )+)*};
}

values! {
    str, String, i8, u8, i16, u16, u32, isize => |value| value.to_string();
    // C reads the least integer as the negation of one that is too large for the type.
    i32, i64 => |value| if *value == Self::MIN { format!("({} - 1)", value + 1) } else { value.to_string() };
    u64, usize => |value| if i64::try_from(*value).is_ok() { value.to_string() } else { format!("{value}UL") };
    bool => |value| u8::from(*value).to_string();
    f32 => |value| if value.is_finite() { format!("{value:?}f") } else { not_finite(f64::from(*value)).to_owned() };
    f64 => |value| if value.is_finite() { format!("{value:?}") } else { format!("((double){})", not_finite(*value)) };
}

fn not_finite(value: f64) -> &'static str {
    match value {
        f64::INFINITY => "INFINITY",
        f64::NEG_INFINITY => "(-INFINITY)",
        _ => "NAN",
    }
}

impl<T: DefineValue + ?Sized> DefineValue for &T {
    fn to_source(&self) -> String {
        (**self).to_source()
    }
}

impl<T: AsRef<str>> DefineValue for Quoted<T> {
    fn to_source(&self) -> String {
        let mut literal = String::from('"');
        for character in self.0.as_ref().chars() {
            // Two question marks may begin a trigraph.
            let _ = match character {
                '"' | '\\' | '?' => write!(literal, "\\{character}"),
                _ if character.is_ascii_control() => write!(literal, "\\{:03o}", u32::from(character)),
                _ => literal.write_char(character),
            };
        }
        literal + "\""
    }
}

/// The name without any parameters.
pub(super) fn identifier(name: &str) -> &str {
    name.split('(').next().unwrap_or(name).trim()
}

/// The lines that define one macro.
pub(super) fn directive(name: &str, value: &str) -> Result<String> {
    let refuse = |cause| Err(Error::new("Config::define", ErrorCode::INVALID_BUILD_OPTIONS, cause));
    let (name, identifier) = (name.trim(), identifier(name));
    let in_word = |character: char| character.is_alphanumeric() || character == '_';
    let parameters = &name[identifier.len()..];
    let listed = parameters.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if !identifier.starts_with(|first: char| !first.is_numeric())
        || !identifier.chars().all(in_word)
        || !(parameters.is_empty() || listed.is_some_and(|list| list.chars().all(|c| in_word(c) || ", .".contains(c))))
    {
        return refuse(format!("{name:?} is not a name for a macro"));
    }
    if value.contains('\0') {
        return refuse(format!("the value of {identifier} holds a NUL character"));
    }
    // The comment keeps a backslash at the end of the value from joining the next line to this one.
    Ok(format!("#undef {identifier}\n#define {name} {} /**/\n", on_one_line(value)))
}

/// The same tokens without line breaks, and without comments, which could run past the end or hide the rest.
fn on_one_line(value: &str) -> String {
    let value = value.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    let (mut line, mut rest, mut quote) = (String::new(), value.as_str(), None);
    while let Some(character) = rest.chars().next() {
        let mut taken = character.len_utf8();
        match (quote, character) {
            (None, '/') if rest.starts_with("//") || rest.starts_with("/*") => {
                let end = if rest.starts_with("//") { "\n" } else { "*/" };
                taken = rest[2..].find(end).map_or(rest.len(), |position| 2 + position + end.len());
                line.push(' ');
            }
            (None, '\n') => line.push(' '),
            (Some(_), '\n') => line.push_str("\\n"),
            (Some(_), '\\') if rest[1..].starts_with(['"', '\'', '\\']) => {
                taken = 2;
                line.push_str(&rest[..2]);
            }
            _ => {
                if quote == Some(character) {
                    quote = None;
                } else if quote.is_none() && matches!(character, '"' | '\'') {
                    quote = Some(character);
                }
                line.push(character);
            }
        }
        rest = &rest[taken..];
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_type() {
        let sources =
            [2.0_f32.to_source(), 1e-7.to_source(), i32::MIN.to_source(), u64::MAX.to_source(), true.to_source()];
        assert_eq!(sources, ["2.0f", "1e-7", "(-2147483647 - 1)", "18446744073709551615UL", "1"]);
    }

    #[test]
    fn comments_and_line_breaks_go_but_literals_stay() {
        assert_eq!(on_one_line("1 // one\r\n+ 2 /* open"), "1  + 2  ");
        assert_eq!(on_one_line("\"a // \\\" b\n\" '\"' \\\n/**/x"), "\"a // \\\" b\\n\" '\"'  x");
    }

    #[test]
    fn only_identifiers_with_parameters_are_names() {
        for name in ["A", "_b1", "F(x, y)", "G(...)", " größe "] {
            assert!(directive(name, "1").is_ok(), "{name}");
        }
        for name in ["", "1A", "A B", "A=1", "F(x", "F (x)", "F(x)\n#error", "F(/*)", "-w"] {
            assert!(directive(name, "1").is_err(), "{name}");
        }
    }
}
