//! Makes and prints nodes of LLVM's debug metadata.

use std::fmt::Write;

use clforge_ir::Set;
use clforge_ir::debug::{Descriptions, Field, Node, NodeId, quoted};

/// The nodes of one module. Only those that the code leads to are printed.
#[derive(Default)]
pub struct Metadata {
    pub nodes: Descriptions,
    mentioned: Vec<NodeId>,
}

pub fn string(bytes: impl AsRef<[u8]>) -> Field {
    Field::Text(quoted(bytes.as_ref()))
}

/// The printer has node 0 for itself.
fn spell(node: NodeId) -> String {
    format!("!{}", node.0 + 1)
}

impl Metadata {
    pub fn new(nodes: Descriptions) -> Self {
        Self { nodes, mentioned: Vec::new() }
    }

    /// How the code names a node.
    pub fn mention(&mut self, node: NodeId) -> String {
        self.mentioned.push(node);
        spell(node)
    }

    /// What ends the line of an instruction at this location.
    pub fn attachment(&mut self, location: NodeId) -> String {
        format!(", !dbg {}", self.mention(location))
    }

    /// A line in a scope. `site` is the location of the inlined call that the scope is in.
    pub fn location(&mut self, scope: NodeId, line: u32, site: Option<NodeId>) -> NodeId {
        let fields = [("line", Field::text(line)), ("scope", Field::Node(scope))];
        let site = site.map(|site| ("inlinedAt", Field::Node(site)));
        self.nodes.add(Node::new("DILocation", fields.into_iter().chain(site)))
    }

    /// A function of which nothing is known but its name.
    pub fn function(&mut self, name: &str, unit: NodeId, file: NodeId) -> NodeId {
        let types = self.nodes.add(Node::new("", [("", Field::text("null"))]));
        let ty = self.nodes.add(Node::new("DISubroutineType", [("types", Field::Node(types))]));
        let links = [("scope", file), ("file", file), ("type", ty), ("unit", unit)];
        let links = links.map(|(key, node)| (key, Field::Node(node)));
        let own = [("name", string(name)), ("spFlags", Field::text("DISPFlagDefinition"))];
        self.nodes.add(Node::new("DISubprogram", own.into_iter().chain(links)).distinct())
    }

    pub fn print(mut self) -> String {
        let flags = [("Debug Info Version", 3), ("Dwarf Version", 4)].map(|(key, value)| {
            let fields = ["i32 2".into(), format!("!\"{key}\""), format!("i32 {value}")];
            let flag = self.nodes.add(Node::new("", fields.map(|field| ("", Field::Text(field)))));
            self.mention(flag)
        });
        let (mut text, mut units, mut printed) = (String::new(), Vec::new(), Set::default());
        while let Some(id) = self.mentioned.pop() {
            if !printed.insert(id) {
                continue;
            }
            let Node { kind, distinct, fields } = &self.nodes[id];
            units.extend((kind == "DICompileUnit").then(|| spell(id)));
            let field = |(key, field): &(String, Field)| {
                let value = match field {
                    Field::Text(text) => text.clone(),
                    &Field::Node(node) => spell(*self.mentioned.push_mut(node)),
                };
                if key.is_empty() { value } else { format!("{key}: {value}") }
            };
            let fields = fields.iter().map(field).collect::<Vec<_>>().join(", ");
            let (open, close) = if kind.is_empty() { ('{', '}') } else { ('(', ')') };
            let distinct = if *distinct { "distinct " } else { "" };
            _ = writeln!(text, "{} = {distinct}!{kind}{open}{fields}{close}", spell(id));
        }
        format!("!llvm.dbg.cu = !{{{}}}\n!llvm.module.flags = !{{{}}}\n{text}", units.join(", "), flags.join(", "))
    }
}
