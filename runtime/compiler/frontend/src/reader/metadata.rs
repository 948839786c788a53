//! Numbered metadata: source lines, and the lists that describe kernels.

use clforge_ir::{Location, Map};

use super::Result;
use crate::llvm_text::{Cursor, unescape_text};
use crate::translate::ROOT;

#[derive(Default)]
pub struct Metadata<'t> {
    pub nodes: Map<&'t str, Cursor<'t>>,
    pub files: Vec<String>,
    /// The number in `files` of each scope's file, and of each file's node.
    file_numbers: Map<&'t str, u32>,
}

impl<'t> Metadata<'t> {
    /// The place that a line's `!dbg` attachment names.
    pub fn location(&mut self, line: Cursor<'t>) -> Option<Location> {
        let node = *self.nodes.get(reference(line, "!dbg")?)?;
        let line = node.after("line:")?.number().ok()?;
        Some(Location { file: self.file_of(reference(node, "scope:")?)?, line })
    }

    fn file_of(&mut self, scope: &'t str) -> Option<u32> {
        if let Some(&number) = self.file_numbers.get(scope) {
            return Some(number);
        }
        let file = reference(*self.nodes.get(scope)?, "file:").unwrap_or(scope);
        let name = self.nodes.get(file)?.after("filename:")?.quoted().ok()?;
        let number = *self.file_numbers.entry(file).or_insert_with(|| {
            self.files.push(unescape_text(name.strip_prefix(ROOT).unwrap_or(name)));
            self.files.len() as u32 - 1
        });
        self.file_numbers.insert(scope, number);
        Some(number)
    }

    /// The entries of the list that a line attaches under this key. There are none if it attaches no such list.
    pub fn list(&self, line: Cursor<'t>, key: &str) -> Result<Vec<Cursor<'t>>> {
        let Some(mut node) = reference(line, key).and_then(|id| self.nodes.get(id)).copied() else {
            return Ok(Vec::new());
        };
        node.eat_word("distinct");
        node.expect("!{")?;
        node.items("}")
    }

    pub fn strings(&self, line: Cursor<'t>, key: &str) -> Result<Vec<String>> {
        self.list(line, key)?.into_iter().map(|mut entry| entry.name("!").map(unescape_text)).collect()
    }

    pub fn numbers(&self, line: Cursor<'t>, key: &str) -> Result<Vec<u64>> {
        self.list(line, key)?.into_iter().map(number).collect()
    }
}

/// The value of an entry such as `i32 4`. LLVM prints it with a sign.
pub fn number(mut entry: Cursor<'_>) -> Result<u64> {
    let is_narrow = entry.word() == "i32";
    let value: i64 = entry.number()?;
    Ok(if is_narrow { (value as u32).into() } else { value as u64 })
}

/// The number of the node that follows a key.
pub fn reference<'t>(text: Cursor<'t>, key: &str) -> Option<&'t str> {
    text.after(key)?.name("!").ok()
}
