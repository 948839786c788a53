//! The numbered metadata of an LLVM module's text: `!7 = !DIBasicType(name: "int", size: 32)` and `!8 = !{!7, null}`.

use std::collections::HashMap;

pub struct Metadata<'a>(HashMap<&'a str, &'a str>);

/// A node's text. That of `null` or of a missing node is empty.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: &'a str,
    all: &'a Metadata<'a>,
}

impl<'a> Metadata<'a> {
    pub fn new(module: &'a str) -> Self {
        Self(module.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.split_once(" = ")).collect())
    }

    /// The node that a reference such as `!7` names, or else the operand itself.
    pub fn node(&'a self, operand: &'a str) -> Node<'a> {
        Node { text: self.0.get(operand).copied().unwrap_or(if operand == "null" { "" } else { operand }), all: self }
    }
}

impl<'a> Node<'a> {
    pub fn is_null(self) -> bool {
        self.text.is_empty()
    }

    /// The parts between the outer brackets. LLVM writes a quote inside a string as `\22`.
    fn parts(self) -> impl Iterator<Item = &'a str> {
        let inner =
            self.text.split_once(['(', '{']).and_then(|(_, rest)| rest.strip_suffix([')', '}'])).unwrap_or_default();
        let mut quoted = false;
        let is_separator = move |character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        };
        inner.split(is_separator).map(str::trim).filter(|part| !part.is_empty())
    }

    /// The items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.parts().map(move |part| self.all.node(part))
    }

    /// A named field.
    pub fn get(self, key: &str) -> Self {
        self.all.node(self.parts().find_map(|part| part.strip_prefix(key)?.strip_prefix(": ")).unwrap_or_default())
    }

    /// A word, or a string without its quotes.
    pub fn word(self) -> &'a str {
        self.text.trim_start_matches('!').trim_matches('"')
    }

    /// A string, with LLVM's escapes undone.
    pub fn string(self) -> String {
        let mut pieces = self.word().split('\\');
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(digits, 16).ok().into_iter().chain(rest.bytes()));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// A number such as `32` or `i32 1`. LLVM leaves out fields that are zero.
    pub fn number(self) -> usize {
        self.text.rsplit(' ').next().and_then(|digits| digits.parse().ok()).unwrap_or(0)
    }
}
