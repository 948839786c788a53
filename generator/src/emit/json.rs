//! `opencl.json`, with each element of its arrays on one line, so that it greps and diffs well.

use crate::document::Document;
use crate::model::Model;
use crate::output::Files;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::io::{Result, Write};

pub fn emit(model: &Model) -> Files {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, LinePerElement { depth: 0 });
    Document::of(model).serialize(&mut serializer).expect("the document is plain data");
    Files::from([("opencl.json".into(), String::from_utf8_lossy(&bytes).into_owned() + "\n")])
}

/// Breaks lines in the outermost object and its arrays.
struct LinePerElement {
    depth: usize,
}

impl LinePerElement {
    fn open<W: Write + ?Sized>(&mut self, writer: &mut W, bracket: &str) -> Result<()> {
        self.depth += 1;
        writer.write_all(bracket.as_bytes())
    }

    fn close<W: Write + ?Sized>(&mut self, writer: &mut W, bracket: &str) -> Result<()> {
        self.separate(writer, true)?;
        self.depth -= 1;
        writer.write_all(bracket.as_bytes())
    }

    fn separate<W: Write + ?Sized>(&self, writer: &mut W, first: bool) -> Result<()> {
        write!(writer, "{}{}", if first { "" } else { "," }, if self.depth <= 2 { "\n" } else { "" })
    }
}

impl Formatter for LinePerElement {
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> Result<()> {
        self.open(writer, "[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> Result<()> {
        self.separate(writer, first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> Result<()> {
        self.close(writer, "]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> Result<()> {
        self.open(writer, "{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> Result<()> {
        self.separate(writer, first)
    }

    fn end_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> Result<()> {
        self.close(writer, "}")
    }
}
