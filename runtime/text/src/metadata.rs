//! The numbered metadata of an LLVM module's text: `!7 = !DIBasicType(name: "int", size: 32)` and `!8 = !{!7, null}`.
//!
//! A node is its text after the `=`. A key is written as in that text: `name:` for a field, and `!dbg` for what an
//! instruction or a definition attaches.

use rustc_hash::FxHashMap;

use crate::llvm::{Cursor, Result, unescape_text};

/// A module's nodes, by their numbers.
#[derive(Default)]
pub struct Metadata<'t>(FxHashMap<&'t str, Cursor<'t>>);

/// What clang and the SPIR-V translator say of a kernel's parameter. Whatever they leave out is empty.
#[derive(Clone, Default)]
pub struct KernelParameter {
    pub name: String,
    /// As the source writes it.
    pub type_name: String,
    /// Without typedefs.
    pub base_type: String,
    /// `none`, or an image's `read_only`, `write_only` or `read_write`.
    pub access: String,
    qualifiers: String,
}

impl KernelParameter {
    /// Whether it has a qualifier such as `const` or `pipe`.
    pub fn has(&self, qualifier: &str) -> bool {
        self.qualifiers.split(' ').any(|word| word == qualifier)
    }
}

impl<'t> Metadata<'t> {
    /// Takes a line that starts with `!`.
    pub fn define(&mut self, mut line: Cursor<'t>) -> Result<()> {
        let number = line.name("!")?;
        line.expect("=")?;
        self.0.insert(number, line);
        Ok(())
    }

    /// How many nodes there are, which no chain of links without a cycle exceeds.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn node(&self, number: &str) -> Option<Cursor<'t>> {
        self.0.get(number).copied()
    }

    /// The node that a list's entry names, unless the entry is `null`.
    pub fn follow(&self, mut entry: Cursor<'t>) -> Option<Cursor<'t>> {
        self.node(entry.name("!").ok()?)
    }

    /// The node that follows a key.
    pub fn link(&self, text: Cursor<'t>, key: &str) -> Option<Cursor<'t>> {
        self.node(reference(text, key)?)
    }

    /// The entries of the list that follows a key. There are none if there is no such list.
    pub fn list(&self, text: Cursor<'t>, key: &str) -> Result<Vec<Cursor<'t>>> {
        let Some(mut node) = self.link(text, key) else { return Ok(Vec::new()) };
        node.eat_word("distinct");
        node.expect("!{")?;
        node.items("}")
    }

    pub fn strings(&self, text: Cursor<'t>, key: &str) -> Result<Vec<String>> {
        self.list(text, key)?.into_iter().map(|mut entry| entry.name("!").map(unescape_text)).collect()
    }

    pub fn numbers(&self, text: Cursor<'t>, key: &str) -> Result<Vec<u64>> {
        self.list(text, key)?.into_iter().map(number).collect()
    }

    /// The first `count` parameters of the kernel that has this definition.
    pub fn kernel_parameters(&self, definition: Cursor<'t>, count: usize) -> Result<Vec<KernelParameter>> {
        let mut parameters = vec![KernelParameter::default(); count];
        let mut fill = |key, field: fn(&mut KernelParameter) -> &mut String| -> Result<()> {
            for (parameter, value) in parameters.iter_mut().zip(self.strings(definition, key)?) {
                *field(parameter) = value;
            }
            Ok(())
        };
        fill("!kernel_arg_name", |parameter| &mut parameter.name)?;
        fill("!kernel_arg_type", |parameter| &mut parameter.type_name)?;
        fill("!kernel_arg_base_type", |parameter| &mut parameter.base_type)?;
        fill("!kernel_arg_access_qual", |parameter| &mut parameter.access)?;
        fill("!kernel_arg_type_qual", |parameter| &mut parameter.qualifiers)?;
        Ok(parameters)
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

/// A field as it is written, such as `DW_TAG_typedef` or `DIFlagPublic | DIFlagVector`. It is empty if it is absent.
pub fn keywords<'t>(node: Cursor<'t>, key: &str) -> &'t str {
    node.after(key).map_or("", |mut value| value.item().rest())
}

/// A field that holds a string.
pub fn string(node: Cursor<'_>, key: &str) -> Option<String> {
    node.after(key)?.quoted().ok().map(unescape_text)
}

/// A field that holds a number. LLVM leaves out most that are zero.
pub fn integer<T: std::str::FromStr>(node: Cursor<'_>, key: &str) -> Option<T> {
    node.after(key)?.number().ok()
}
