//! The numbered metadata of an LLVM module's text: `!7 = !DIBasicType(name: "int", size: 32)` and `!8 = !{!7, null}`.

use std::collections::HashMap;

use clforge_text::llvm::{Cursor, unescape_text};

pub struct Metadata<'a>(HashMap<&'a str, &'a str>);

/// A node's text. That of `null` or of a missing node is empty.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: Cursor<'a>,
    all: &'a Metadata<'a>,
}

impl<'a> Metadata<'a> {
    pub fn new(module: &'a str) -> Self {
        Self(module.lines().filter(|line| line.starts_with('!')).filter_map(|line| line.split_once(" = ")).collect())
    }

    /// The node that a reference such as `!7` names, or else the operand itself.
    pub fn node(&'a self, operand: &'a str) -> Node<'a> {
        let text = self.0.get(operand).copied().unwrap_or(if operand == "null" { "" } else { operand });
        Node { text: Cursor::new(text), all: self }
    }
}

impl<'a> Node<'a> {
    pub fn is_null(self) -> bool {
        self.text.peek().is_none()
    }

    /// The items of a list.
    pub fn items(mut self) -> Vec<Self> {
        let items = self.text.expect("!{").and_then(|()| self.text.items("}")).unwrap_or_default();
        items.into_iter().map(|item| self.all.node(item.rest())).collect()
    }

    /// A named field.
    pub fn get(self, key: &str) -> Self {
        self.all.node(self.text.after(&format!("{key}:")).map_or("", |mut value| value.item().rest()))
    }

    /// What a function's definition attaches under a key such as `!dbg`.
    pub fn attached(self, key: &str) -> Self {
        self.all.node(self.text.after(key).and_then(|value| value.rest().split(' ').next()).unwrap_or(""))
    }

    /// Keywords such as `DW_TAG_typedef`, as they stand.
    pub fn word(self) -> &'a str {
        self.text.rest()
    }

    pub fn string(mut self) -> String {
        self.text.eat("!");
        self.text.quoted().map(unescape_text).unwrap_or_default()
    }

    /// A number such as `32` or `i32 1`. LLVM leaves out fields that are zero.
    pub fn number(mut self) -> usize {
        self.text.eat_word("i32");
        self.text.number().unwrap_or(0)
    }
}
