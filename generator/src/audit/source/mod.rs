//! Reads a binding's files into its definitions of constants, and for Rust its types and functions.

mod definitions;
mod guards;
mod rust;
mod scopes;
mod tokens;

pub use definitions::{Definition, Form};
pub use scopes::Scope;
pub use tokens::{Kind, Token};

use super::language::{Language, Syntax};
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// The extensions of prose and build products, whose examples and leftovers are not part of a binding.
const NOT_SOURCE: &str = " md markdown txt rst adoc org pod tex html htm xml svg css log patch diff lock map ipynb cl";

/// One source file.
pub struct File {
    pub path: String,
    pub language: &'static Language,
    /// The syntax tree, if it is Rust.
    pub rust: Option<syn::File>,
    /// The line from which it could not be read, and why.
    pub cut_off: Option<(usize, &'static str)>,
}

/// All that was read.
#[derive(Default)]
pub struct Binding {
    pub files: Vec<File>,
    pub scopes: Vec<Scope>,
    /// In the order of the files and their lines.
    pub definitions: Vec<Definition>,
    /// Every `CL_` name in the code.
    pub mentions: HashSet<String>,
    pub lines_with_numbers: usize,
}

impl Binding {
    /// Reads a file, or every source file below a folder apart from hidden and build folders.
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "{}: no such file or folder", path.display());
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let extension = entry.path().extension().unwrap_or_default();
            let is_prose =
                entry.path().is_file() && NOT_SOURCE.split(' ').any(|own| extension.eq_ignore_ascii_case(own));
            entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules" || is_prose)
        };
        let mut binding = Self::default();
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let entry = entry.with_context(|| format!("{}: cannot list the folder", path.display()))?;
            let (file, language) = (entry.path(), Language::of(entry.path()));
            let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file()) else { continue };
            if metadata.len() > MAX_FILE_BYTES {
                let is_source = entry.depth() == 0 || language.syntax != Syntax::Unknown;
                ensure!(!is_source, "{}: larger than the limit of {} MiB", file.display(), MAX_FILE_BYTES >> 20);
                continue;
            }
            let text = clforge_headers::read_text(file)?;
            if language.syntax != Syntax::Unknown || !text.contains('\0') {
                binding.add(file.display().to_string(), language, &text)?;
            }
        }
        Ok(binding)
    }

    fn add(&mut self, path: String, language: &'static Language, text: &str) -> Result<()> {
        let ((tokens, cut_off), rust) = match (language.syntax == Syntax::Rust).then(|| rust::parse(&path, text)) {
            None => (tokens::split(text, language), None),
            Some(Ok((tokens, tree))) => ((tokens, None), Some(tree)),
            Some(Err(error)) if text.contains("CL_") || text.contains("cl_") => return Err(error),
            // It may be a template or a test's input, which should not stop the audit of the rest.
            Some(Err(_)) => {
                self.files.push(File { path, language, rust: None, cut_off: Some((1, "it does not parse as Rust")) });
                return Ok(());
            }
        };
        let names = tokens.iter().filter(|token| token.kind != Kind::Mark && token.text.starts_with("CL_"));
        self.mentions.extend(names.map(|token| token.text.clone()));
        let lines = tokens.chunk_by(|a, b| a.line == b.line);
        self.lines_with_numbers += lines.filter(|line| line.iter().any(|token| token.kind == Kind::Number)).count();
        let scopes = scopes::assign(&tokens, language, self.files.len(), &mut self.scopes);
        self.definitions.extend(definitions::find(&tokens, language, &scopes, &self.scopes));
        let cut_off =
            cut_off.filter(|_| language.syntax != Syntax::Unknown).map(|line| (line, "this comment never ends"));
        self.files.push(File { path, language, rust, cut_off });
        Ok(())
    }

    pub fn file_of(&self, definition: &Definition) -> &File {
        &self.files[self.scopes[definition.scope].file]
    }
}
