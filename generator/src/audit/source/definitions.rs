//! Finds each place where a name is given a value.

use super::guards::{Branch, Guards};
use super::scopes::Scope;
use super::tokens::{Kind, Token};
use crate::audit::language::{Language, Syntax};

/// Longer values are not constants, and could nest deeply enough to exhaust the stack.
const MAX_VALUE_TOKENS: usize = 200;
/// How far before its `=` a declaration may start.
const MAX_DECLARATION_TOKENS: usize = 16;
const OPERATORS: &str = "| + - << >> & * ^ or shl .|. |||";

/// How a name is given its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// `NAME = value`, `#define NAME value` and the like.
    Declaration,
    /// `NAME: value` or `NAME => value`, which may as well be a row of some other table.
    Entry,
    /// A `#define` with an operator and no brackets around it, which other expressions take as text.
    BareMacro,
    /// A `#define` for when the OpenCL headers lack the name.
    Fallback,
}

/// A name and what it is set to.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub line: usize,
    /// An index into the binding's scopes.
    pub scope: usize,
    pub form: Form,
    /// The name of the type that it is declared with.
    pub ty: Option<String>,
    /// Empty if it is too long.
    pub value: Vec<Token>,
}

/// The definitions in a file. `scope_of` gives each token's index into `scopes`.
pub fn find(tokens: &[Token], language: &Language, scope_of: &[usize], scopes: &[Scope]) -> Vec<Definition> {
    let mut finder = Finder { tokens, language, scope_of, scopes, found: Vec::new(), iota: (0, 0, Vec::new()) };
    let (mut guards, mut index) = (Guards::default(), 0);
    while let Some(token) = tokens.get(index) {
        if token.is("#") && token.indent.is_some() {
            let length = tokens[index + 1..].iter().take_while(|token| token.indent.is_none()).count();
            let directive = &tokens[index + 1..][..length];
            guards.follow(directive);
            if let [define, _name, value @ ..] = directive
                && define.is("define")
                && !value.is_empty()
                && guards.branch() != Branch::Dead
            {
                let mut depth = 0;
                let is_bare = value.iter().enumerate().any(|(at, token)| {
                    depth += token.nesting();
                    at > 0 && depth == 0 && token.is(OPERATORS)
                });
                let form = match guards.branch() {
                    Branch::Fallback => Form::Fallback,
                    _ if is_bare => Form::BareMacro,
                    _ => Form::Declaration,
                };
                finder.add(index + 2, form, None, if value.len() <= MAX_VALUE_TOKENS { value } else { &[] });
            }
            index += length;
        } else if guards.branch() != Branch::Dead {
            finder.look_at(index);
        }
        index += 1;
    }
    finder.found
}

struct Finder<'a> {
    tokens: &'a [Token],
    language: &'a Language,
    scope_of: &'a [usize],
    scopes: &'a [Scope],
    found: Vec<Definition>,
    /// In Go: the last `const` group's scope, how many names it has had, and the value that a bare name repeats.
    iota: (usize, usize, Vec<Token>),
}

impl<'a> Finder<'a> {
    fn add(&mut self, name: usize, form: Form, ty: Option<&Token>, value: &[Token]) {
        let (scope, mut value) = (self.scope_of[name], value.to_vec());
        if self.language.syntax == Syntax::Go {
            let count = if self.iota.0 == scope && self.scopes[scope].parent.is_some() { self.iota.1 } else { 0 };
            self.iota = (scope, count + 1, value.clone());
            for token in value.iter_mut().filter(|token| token.is("iota")) {
                (token.kind, token.text) = (Kind::Number, count.to_string());
            }
        }
        let ty = ty.map(|ty| ty.text.clone()).or_else(|| self.scopes[scope].base.clone());
        let Token { text, line, .. } = &self.tokens[name];
        self.found.push(Definition { name: text.clone(), line: *line, scope, form, ty, value });
    }

    /// Adds the definition that the token at `index` is the name or the `=` of, if any.
    fn look_at(&mut self, index: usize) {
        let (syntax, token, after) = (self.language.syntax, &self.tokens[index], &self.tokens[index + 1..]);
        let previous = index.checked_sub(1).map(|previous| &self.tokens[previous]);
        let follows = |marks: &str| previous.is_some_and(|previous| previous.is(marks));
        let is_r_arrow = syntax == Syntax::Unknown && token.is("<") && after.first().is_some_and(|next| next.is("-"));
        if token.is("=") || token.is(":=") && syntax != Syntax::Pascal || is_r_arrow {
            if let Some((name, ty)) = self.declared(index) {
                self.add(name, Form::Declaration, ty, self.value(index + 1 + usize::from(is_r_arrow)));
            }
            return;
        } else if !matches!(token.kind, Kind::Word | Kind::Text) {
            return;
        }
        let scope = self.scope_of[index];
        let starts_item = token.indent.is_some() || follows("{ ( , ; constant");
        let is_quoted = token.kind == Kind::Text && token.text.starts_with("CL_");
        let is_defined = index >= 2 && self.tokens[index - 2].is("define");
        let is_member = self.scopes[scope].is_enum && follows("{ , ]");
        match after {
            [name, ..] if syntax == Syntax::Lisp && token.text.starts_with("def") && name.kind == Kind::Word => {
                self.add(index + 1, Form::Declaration, None, self.value(index + 2));
            }
            [number, close, ..]
                if syntax == Syntax::Lisp && follows(":") && number.kind == Kind::Number && close.is(")") =>
            {
                self.add(index, Form::Entry, None, &after[..1]);
            }
            // Erlang's and PHP's `define(NAME, value)`.
            [open, _name, comma, ..] if token.is("define") && open.is("(") && comma.is(",") => {
                self.add(index + 2, Form::Declaration, None, self.value(index + 4));
            }
            [mark, ..] if mark.is(": =>") && starts_item && syntax != Syntax::Rust => {
                let value = self.value(index + 2);
                let is_annotation = self.tokens.get(index + 2 + value.len()).is_some_and(|end| end.is("= :="));
                if !is_annotation && value.iter().any(|token| token.kind == Kind::Number) {
                    self.add(index, if follows("constant") { Form::Declaration } else { Form::Entry }, None, value);
                }
            }
            // A row of a table, such as `("NAME", value)` or `table["NAME"] = value`.
            [close, equals, ..] if is_quoted && close.is("]") && equals.is("=") => {
                self.add(index, Form::Entry, None, self.value(index + 3));
            }
            [comma, next, ..]
                if is_quoted && comma.is(",") && (next.kind == Kind::Number || next.is("-")) && !is_defined =>
            {
                self.add(index, Form::Entry, None, self.value(index + 2));
            }
            [open, next, ..]
                if syntax == Syntax::C
                    && open.is("{")
                    && token.text.starts_with("CL_")
                    && next.kind == Kind::Number =>
            {
                self.add(index, Form::Declaration, previous, self.value(index + 2));
            }
            [mark, ..] if mark.is("::") && starts_item && syntax == Syntax::Unknown => {
                self.add(index, Form::Entry, None, self.value(index + 2));
            }
            // Java's and Kotlin's `NAME(value)`. The argument need not be the OpenCL value.
            [open, ..] if open.is("(") && is_member && syntax != Syntax::Rust => {
                self.add(index, Form::Entry, None, self.value(index + 2));
            }
            [end, ..] if end.is(", }") && is_member => self.count_on(index),
            [end, ..]
                if syntax == Syntax::Go && token.indent.is_some() && end.indent.is_some() && self.iota.0 == scope =>
            {
                self.add(index, Form::Declaration, None, &self.iota.2.clone());
            }
            _ => {}
        }
    }

    /// Adds a member of an enum that has no value of its own, and so is one more than the member before it.
    fn count_on(&mut self, index: usize) {
        let Some(last) = self.found.last().filter(|last| last.scope == self.scope_of[index]) else { return };
        let token = |kind: Kind, text: &str| Token { kind, text: text.to_owned(), ..self.tokens[index].clone() };
        let value = [token(Kind::Word, &last.name), token(Kind::Mark, "+"), token(Kind::Number, "1")];
        self.add(index, last.form, None, &value);
    }

    /// The index of the name that the `=` at `equals` sets, and the name of its type.
    fn declared(&self, equals: usize) -> Option<(usize, Option<&'a Token>)> {
        let mut start = equals;
        // A `]` ends an attribute, unless it is the end of a type such as `Final[int]`.
        let is_boundary = |at: usize| self.tokens[at].is("; , { } ( =") || self.tokens[at].is("]") && at + 1 < equals;
        while start > equals.saturating_sub(MAX_DECLARATION_TOKENS) && !is_boundary(start - 1) {
            start -= 1;
            if self.tokens[start].indent.is_some() {
                break;
            }
        }
        let left = &self.tokens[start..equals];
        // Where `=` also compares.
        if left.iter().any(|token| token.is("if elif elsif while until when and or not assert") && token.text != "OR") {
            return None;
        }
        // `case NAME: x = 1` sets `x`, but Swift's `case name = 1` is a member of an enum.
        if left.first()?.is("case") && left.iter().any(|token| token.is(":")) {
            return None;
        }
        let annotation = |marks: &str| left.iter().position(|token| token.is(marks)).filter(|&at| at > 0);
        let end = match self.language.syntax {
            Syntax::C | Syntax::Java | Syntax::Fortran => None,
            Syntax::Go => Some(1 + usize::from(left.first()?.is("const var"))).filter(|&end| end < left.len()),
            Syntax::Unknown => left.iter().position(|token| token.text.starts_with("CL_")).map(|at| at + 1),
            Syntax::Basic => annotation("as"),
            _ => annotation(": ::"),
        };
        // Nim exports a name with `*`.
        let at = left[..end.unwrap_or(left.len())].iter().rposition(|token| !token.is("*"))?;
        let ty = match end {
            Some(end) => left[end..]
                .last()
                .filter(|_| left[end..].iter().all(|token| token.kind == Kind::Word || token.is(": :: ."))),
            None => left[..at].last().filter(|_| matches!(self.language.syntax, Syntax::C | Syntax::Java)),
        };
        let is_type_alias = left[..at].last().is_some_and(|word| word.is("type using alias typealias"));
        (left[at].kind == Kind::Word && !is_type_alias).then_some((start + at, ty))
    }

    /// The expression that starts at `start`.
    fn value(&self, start: usize) -> &'a [Token] {
        let tokens = self.tokens.get(start..).unwrap_or_default();
        let mut depth = 0;
        for (length, token) in tokens.iter().enumerate().take(MAX_VALUE_TOKENS) {
            let is_joined =
                || self.language.needs_semicolons() || tokens[length - 1].is(OPERATORS) || token.is("| .|.");
            // In F# and OCaml, `|` also starts the next case.
            let starts_case = || token.is("|") && tokens.get(length + 2).is_some_and(|mark| mark.is("="));
            let ends_line = length > 0 && token.indent.is_some() && (!is_joined() || token.is("#"));
            if depth == 0 && (ends_line || starts_case() || token.nesting() < 0 || token.is(", ; = := end")) {
                return &tokens[..length];
            }
            depth += token.nesting();
        }
        if tokens.len() <= MAX_VALUE_TOKENS { tokens } else { &[] }
    }
}
