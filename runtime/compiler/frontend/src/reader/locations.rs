//! The source lines that `!dbg` attachments name.

use clforge_ir::{Location, Map};
use clforge_text::metadata::{Metadata, integer, reference, string};

use crate::llvm_text::Cursor;
use crate::translate::ROOT;

#[derive(Default)]
pub struct Locations<'t> {
    pub files: Vec<String>,
    /// The number in `files` of each scope's file, and of each file's node.
    file_numbers: Map<&'t str, u32>,
}

impl<'t> Locations<'t> {
    /// The place that a line's `!dbg` attachment names.
    pub fn of(&mut self, metadata: &Metadata<'t>, line: Cursor<'t>) -> Option<Location> {
        let node = metadata.link(line, "!dbg")?;
        let line = integer(node, "line:")?;
        Some(Location { file: self.file_of(metadata, reference(node, "scope:")?)?, line })
    }

    fn file_of(&mut self, metadata: &Metadata<'t>, scope: &'t str) -> Option<u32> {
        if let Some(&number) = self.file_numbers.get(scope) {
            return Some(number);
        }
        let file = reference(metadata.node(scope)?, "file:").unwrap_or(scope);
        let name = string(metadata.node(file)?, "filename:")?;
        let number = *self.file_numbers.entry(file).or_insert_with(|| {
            self.files.push(name.strip_prefix(ROOT).unwrap_or(&name).to_owned());
            self.files.len() as u32 - 1
        });
        self.file_numbers.insert(scope, number);
        Some(number)
    }
}
