//! The functions in clang's output, found without reading their instructions.

use crate::llvm_text::{DECLARED_BY_SOURCE, symbols};

/// A `define` or a `declare` line.
pub struct Heading<'t> {
    pub line: &'t str,
    /// As LLVM spells it, without the sigil and any quotes.
    pub name: &'t str,
    /// The lines up to the closing brace. A declaration has none.
    pub body: &'t str,
}

impl Heading<'_> {
    fn keywords(&self) -> &str {
        self.line.split('@').next().unwrap_or_default()
    }

    pub fn is_kernel(&self) -> bool {
        self.keywords().contains(" spir_kernel ")
    }

    pub fn is_from_source(&self) -> bool {
        !self.body.is_empty() || self.keywords().contains(DECLARED_BY_SOURCE)
    }
}

pub fn headings(text: &str) -> Vec<Heading<'_>> {
    let heading = |start: usize| {
        let (line, rest) = text[start + 1..].split_once('\n')?;
        let body = match line.split(' ').next()? {
            "define" => &rest[..memchr::memmem::find(rest.as_bytes(), b"\n}")?],
            "declare" => "",
            _ => return None,
        };
        Some(Heading { line, name: symbols(line).next()?, body })
    };
    memchr::memmem::find_iter(text.as_bytes(), b"\nde").filter_map(heading).collect()
}
