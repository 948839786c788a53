//! Finds the definitions of constants in a binding's source.

use crate::read::lines;
use anyhow::{Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};
use regex::{Captures, Regex};
use std::path::Path;
use std::sync::LazyLock;
use syn::visit::{self, Visit};
use syn::{Expr, Ident};

/// Languages with C's comments.
const C_LIKE: [&str; 15] =
    ["c", "cc", "cpp", "cs", "d", "go", "h", "hpp", "java", "js", "kt", "scala", "swift", "ts", "zig"];
/// Longer values are not constants, and could nest deeply enough to exhaust the stack.
const MAX_EXPRESSION_BYTES: usize = 1000;

/// A name and what it is set to.
pub struct Definition {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub expression: Option<Expr>,
}

pub fn definitions(path: &Path, text: &str) -> Result<Vec<Definition>> {
    let mut found = Found { file: path.display().to_string(), definitions: Vec::new() };
    match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "rs" => {
            let parsed = syn::parse_file(text)
                .map_err(|error| anyhow!("{}:{}: {error}", found.file, error.span().start().line))?;
            found.visit_file(&parsed);
        }
        extension if C_LIKE.contains(&extension) => {
            lines::split(&found.file, text)?.iter().for_each(|line| found.line(line.first, &line.code));
        }
        _ => text.lines().zip(1..).for_each(|(line, number)| found.line(number, without_script_comment(line))),
    }
    Ok(found.definitions)
}

fn without_script_comment(line: &str) -> &str {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#|--|//|/\*|\(\*").expect("a valid pattern"));
    let start = if line.trim_start().starts_with("#define") { line.find('#').unwrap_or(0) + 1 } else { 0 };
    COMMENT.find_at(line, start).map_or(line, |comment| &line[..comment.start()])
}

struct Found {
    file: String,
    definitions: Vec<Definition>,
}

impl Found {
    fn add(&mut self, name: &Ident, expression: Option<Expr>) {
        let (file, line) = (self.file.clone(), name.span().start().line);
        self.definitions.push(Definition { name: name.to_string(), file, line, expression });
    }

    /// Takes `#define NAME value`, or each `NAME = value` with or without a type between.
    fn line(&mut self, line: usize, code: &str) {
        static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?x)^\s*\#\s*define\s+(CL_\w+)\s+(\S.*) | \b(CL_\w+)(?:\s*:{1,2}[\w.\s]*?|\s+[\w.]+)?\s*:?=>?\s*([^=;,{}\[\s][^;,{}]*)")
                .expect("a valid pattern")
        });
        for [name, value] in DEFINITION.captures_iter(code).map(|found| found.extract().1) {
            let expression = Some(value)
                .filter(|value| value.len() <= MAX_EXPRESSION_BYTES)
                .and_then(|value| syn::parse_str(&as_rust(value)).ok());
            self.definitions.push(Definition { name: name.into(), file: self.file.clone(), line, expression });
        }
    }

    /// Takes each `NAME = value` in the body of a macro such as `bitflags!`.
    fn tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is = |token: &TokenTree, marks: &str| matches!(token, TokenTree::Punct(punct) if marks.contains(punct.as_char()));
        for statement in tokens.split(|token| is(token, ";,")) {
            let equals = statement.iter().position(|token| is(token, "="));
            let (left, right) = statement.split_at(equals.unwrap_or(statement.len()));
            let name = left.iter().find_map(|token| match token {
                TokenTree::Ident(name) if name.to_string().starts_with("CL_") => Some(name),
                _ => None,
            });
            match (name, right.get(1..).and_then(|value| syn::parse2(value.iter().cloned().collect()).ok())) {
                (Some(name), Some(expression)) => self.add(name, Some(expression)),
                _ => statement.iter().for_each(|token| {
                    if let TokenTree::Group(group) = token {
                        self.tokens(group.stream());
                    }
                }),
            }
        }
    }
}

impl Visit<'_> for Found {
    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.add(&item.ident, Some((*item.expr).clone()));
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.add(&item.ident, Some((*item.expr).clone()));
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.add(&item.ident, Some(item.expr.clone()));
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        if let Some((_, expression)) = &variant.discriminant {
            self.add(&variant.ident, Some(expression.clone()));
        }
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        self.tokens(item.mac.tokens.clone());
        visit::visit_item_macro(self, item);
    }
}

/// Rewrites an expression of a C-like language so that it parses as Rust.
fn as_rust(expression: &str) -> String {
    static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?x) (?<text>"[^"]*")
            | \(\s*(?:unsigned|signed|u?int|u?long|u?short|double|float|size_t|u?int\w+_t|cl_\w+)(?:\s+(?:int|long))*\s*\)
            | \b(?<hex>0[xX][0-9A-Fa-f_]+)[uUlLn]*\b
            | \b(?<float>[0-9]+\.[0-9]+(?:[eE][-+]?[0-9]+)?)[fFdD]?\b
            | \b0(?<octal>[0-7]+)[uUlL]*\b
            | \b(?<decimal>[0-9]+)[uUlLn]+\b
            | (?<not>~) | ^\s*\+"#,
        )
        .expect("a valid pattern")
    });
    let rewrite = |found: &Captures| {
        let kept = ["text", "float", "decimal"].iter().find_map(|name| Some(found.name(name)?.as_str().to_owned()));
        kept.or_else(|| Some(found.name("hex")?.as_str().to_lowercase()))
            .or_else(|| Some(format!("0o{}", found.name("octal")?.as_str())))
            .unwrap_or_else(|| if found.name("not").is_some() { "!" } else { "" }.to_owned())
    };
    FOREIGN.replace_all(expression, rewrite).into_owned()
}
