//! Finds the enums, classes and other blocks of a file, whose names say what a short name such as `ReadOnly` means.

use super::tokens::{Kind, Token};
use crate::audit::language::{Language, Syntax};

/// The words that the name of a block follows.
const NAMING: &str = "enum class struct object interface namespace module mod impl extension type";
/// How far before a bracket its name may stand, in tokens.
const MAX_HEADING: usize = 24;

/// A file, or a block in it.
#[derive(Debug, Default)]
pub struct Scope {
    /// An index into the binding's files.
    pub file: usize,
    pub parent: Option<usize>,
    pub name: Option<String>,
    pub is_enum: bool,
    /// The type of its members: `u64` in `struct Flags: u64`.
    pub base: Option<String>,
}

/// Adds the scopes of a file to `scopes`, and returns the index of the one that each token is in.
pub fn assign(tokens: &[Token], language: &Language, file: usize, scopes: &mut Vec<Scope>) -> Vec<usize> {
    // The open scopes, each with its indentation if that rather than a bracket ends it.
    let mut open: Vec<(usize, Option<usize>)> = vec![(scopes.len(), None)];
    scopes.push(Scope { file, ..Scope::default() });
    let mut assigned = Vec::with_capacity(tokens.len());
    for (index, token) in tokens.iter().enumerate() {
        let has_ended = |&mut (_, own): &mut (usize, Option<usize>)| {
            own.is_some_and(|own| token.nesting() < 0 || token.indent.is_some_and(|indent| indent <= own))
        };
        while open.pop_if(has_ended).is_some() {}
        let current = open[open.len() - 1].0;
        assigned.push(current);
        let opened = if token.nesting() > 0 {
            Some((bracketed(&tokens[index.saturating_sub(MAX_HEADING)..index], token, language), None))
        } else {
            let is_candidate = token.indent.is_some() && !language.needs_semicolons() && language.syntax != Syntax::Go;
            is_candidate.then(|| indented(&tokens[index..])).flatten().map(|scope| (scope, token.indent))
        };
        if let Some((scope, indent)) = opened {
            open.push((scopes.len(), indent));
            scopes.push(Scope { file, parent: Some(current), ..scope });
        } else if token.nesting() < 0 && open.len() > 1 {
            open.pop();
            // C names an enum after it: `typedef enum { … } name;`.
            if let Some(name) = tokens.get(index + 1).filter(|name| name.kind == Kind::Word && name.indent.is_none())
                && scopes[current].is_enum
                && language.syntax == Syntax::C
                && tokens.get(index + 2).is_some_and(|end| end.is(";"))
            {
                scopes[current].name = Some(name.text.clone());
            }
        }
        assert!(!open.is_empty(), "the file's own scope stays open");
    }
    assigned
}

/// The scope that `bracket` opens, given the tokens before it.
fn bracketed(before: &[Token], bracket: &Token, language: &Language) -> Scope {
    let mut start = before.iter().rposition(|token| token.is("; { } ]")).map_or(0, |end| end + 1);
    if !language.needs_semicolons() {
        start = start.max(before.iter().rposition(|token| token.indent.is_some()).unwrap_or(0));
    }
    let enumeration = |name: &Token| Scope { name: Some(name.text.clone()), is_enum: true, ..Scope::default() };
    match (&before[start..], language.syntax) {
        ([.., name, word], Syntax::Ada) if word.is("use") => enumeration(name),
        ([.., name, mark], Syntax::Pascal) if mark.is("=") => enumeration(name),
        (heading, _) if bracket.is("{") => named(heading).unwrap_or_default(),
        _ => Scope::default(),
    }
}

/// The scope that a line opens for the lines that are indented below it.
fn indented(tokens: &[Token]) -> Option<Scope> {
    let rest = tokens[1..].iter().take(MAX_HEADING).take_while(|token| token.indent.is_none()).count();
    let line = &tokens[..=rest];
    if line.iter().any(|token| token.is("{")) {
        return None;
    } else if line[0].is("def function proc func sub subroutine") {
        return Some(Scope::default());
    }
    named(line).filter(|_| line.iter().any(|token| token.is("class module enum cenum type")))
}

/// The scope of a heading such as `enum Name : long`, `class Name(IntEnum)` or `const Name = enum(u32)`.
fn named(heading: &[Token]) -> Option<Scope> {
    let is_enum = heading.iter().any(|token| token.is("enum cenum IntEnum IntFlag Flag OptionSet"));
    let is_name = |token: &Token| token.kind == Kind::Word && !token.is(NAMING);
    let assigned =
        heading.iter().position(|token| token.is("=")).and_then(|at| heading[..at].iter().rposition(is_name));
    let keyword = || heading.windows(2).position(|pair| pair[0].is(NAMING) && is_name(&pair[1])).map(|at| at + 1);
    let at = assigned.filter(|_| !heading.iter().any(|token| token.is("new =>"))).or_else(keyword);
    let base = at.and_then(|at| heading.get(at + 1)).filter(|mark| mark.is(":")).and(heading.last());
    let name = at.map(|at| heading[at].text.clone());
    (name.is_some() || is_enum).then(|| Scope {
        name,
        is_enum,
        base: base.map(|ty| ty.text.clone()),
        ..Scope::default()
    })
}
