//! The line table of optimised code: each instruction has the line that it was made from.

use std::path::PathBuf;

use clforge_ir::debug::{Field, Node, NodeId};
use clforge_ir::{Block, Function, Map, Value};

use super::Annotator;
use super::metadata::{Metadata, string};

pub struct LineTable<'d> {
    metadata: Metadata,
    kernel: &'d str,
    unit: NodeId,
    /// Not empty.
    files: Vec<NodeId>,
    /// The function being printed, as a scope in each file.
    scopes: Vec<NodeId>,
    /// The attachment for each file and line in that function.
    known: Map<(u32, u32), String>,
    attachment: String,
}

impl<'d> LineTable<'d> {
    pub fn new(kernel: &'d str, paths: &[PathBuf]) -> Self {
        let mut metadata = Metadata::default();
        let unknown = [PathBuf::from("<unknown>")];
        let file = |path: &PathBuf| {
            let fields = [("filename", string(path.as_os_str().as_encoded_bytes())), ("directory", string(""))];
            metadata.nodes.add(Node::new("DIFile", fields))
        };
        let files: Vec<NodeId> = if paths.is_empty() { &unknown } else { paths }.iter().map(file).collect();
        let fields = [
            ("language", Field::text("DW_LANG_OpenCL")),
            ("file", Field::Node(files[0])),
            ("emissionKind", Field::text("FullDebug")),
        ];
        let unit = metadata.nodes.add(Node::new("DICompileUnit", fields).distinct());
        Self { metadata, kernel, unit, files, scopes: Vec::new(), known: Map::default(), attachment: String::new() }
    }

    fn move_to(&mut self, file: u32, line: u32) {
        let scope = self.scopes.get(file as usize).map_or(self.scopes[0], |&scope| scope);
        self.attachment.clone_from(self.known.entry((file, line)).or_insert_with(|| {
            let location = self.metadata.location(scope, line, None);
            self.metadata.attachment(location)
        }));
    }
}

impl Annotator for LineTable<'_> {
    fn function(&mut self, _: &Function) -> String {
        let function = self.metadata.function(self.kernel, self.unit, self.files[0]);
        let in_file = |&file: &NodeId| {
            let fields = [("scope", Field::Node(function)), ("file", Field::Node(file))];
            let fields = fields.into_iter().chain([("discriminator", Field::text(0))]);
            self.metadata.nodes.add(Node::new("DILexicalBlockFile", fields))
        };
        self.scopes = self.files.iter().map(in_file).collect();
        self.known.clear();
        format!(" !dbg {}", self.metadata.mention(function))
    }

    fn block(&mut self, _: &Function, _: Block) -> String {
        self.move_to(0, 0);
        String::new()
    }

    fn instruction(&mut self, f: &Function, inst: Value, _: &mut dyn FnMut(Value) -> String) -> Option<String> {
        self.move_to(f[inst].location.file, f[inst].location.line);
        None
    }

    fn attachment(&self) -> &str {
        &self.attachment
    }

    fn finish(self: Box<Self>) -> String {
        self.metadata.print()
    }
}
