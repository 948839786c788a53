//! Gives each function one scope that holds all of it but its parameters, and in that scope the ids of its work-item.
//!
//! gdb compares each inlined call with the function's own description. Unless both have the same members at the top,
//! it takes the variables of inner scopes for further ones that were optimised out, and these can hide the real ones.

use clforge_ir::Map;
use clforge_ir::debug::{Descriptions, Field, ID_BYTES, ID_VARIABLES, Node, NodeId, Steps};

use super::metadata::string;

pub struct Bodies {
    /// By the function.
    bodies: Map<NodeId, Body>,
    id_type: NodeId,
}

#[derive(Clone, Copy)]
pub struct Body {
    pub scope: NodeId,
    /// One for each of the [`ID_VARIABLES`].
    pub ids: [NodeId; ID_VARIABLES.len()],
}

impl Bodies {
    pub fn new(nodes: &mut Descriptions, steps: &Steps) -> Self {
        let mut this = Self { bodies: Map::default(), id_type: id_type(nodes) };
        for call in &steps.calls {
            if !this.bodies.contains_key(&call.function) {
                nodes[call.function].fields.retain(|(key, _)| key != "templateParams");
                let scope = nodes.add(Node::default());
                let ids = ID_VARIABLES.map(|name| this.id_variable(nodes, name, scope));
                this.bodies.insert(call.function, Body { scope, ids });
            }
        }
        for node in nodes.iter_mut().filter(|node| node.field("arg").is_none()) {
            let Some(body) = node.link("scope").and_then(|scope| this.bodies.get(&scope)) else { continue };
            // A type leaves its function altogether.
            node.fields.retain(|(key, _)| key != "scope");
            if node.kind.starts_with("DILexicalBlock") || node.kind == "DILocalVariable" {
                node.fields.push(("scope".into(), Field::Node(body.scope)));
            }
        }
        for (&function, body) in &this.bodies {
            nodes[body.scope] = inner_scope(nodes, function);
        }
        this
    }

    pub fn of(&self, function: NodeId) -> Body {
        self.bodies[&function]
    }

    /// The scope for what the source has in this one.
    pub fn scope(&self, scope: NodeId) -> NodeId {
        self.bodies.get(&scope).map_or(scope, |body| body.scope)
    }

    pub fn id_variable(&self, nodes: &mut Descriptions, name: &str, scope: NodeId) -> NodeId {
        let fields = [
            ("name", string(name)),
            ("scope", Field::Node(scope)),
            ("type", Field::Node(self.id_type)),
            ("flags", Field::text("DIFlagArtificial")),
        ];
        nodes.add(Node::new("DILocalVariable", fields))
    }
}

/// A new scope within this one.
pub fn inner_scope(nodes: &Descriptions, outer: NodeId) -> Node {
    let fields = nodes[outer].copies(&["file"]).into_iter().chain([("scope", Field::Node(outer))]);
    Node::new("DILexicalBlock", fields).distinct()
}

/// `struct { size_t x, y, z; }`, which prints the same in each language that gdb may take the source for.
fn id_type(nodes: &mut Descriptions) -> NodeId {
    let size = |bits: u64| ("size", Field::text(bits));
    let number = [("name", string("size_t")), size(64), ("encoding", Field::text("DW_ATE_unsigned"))];
    let number = nodes.add(Node::new("DIBasicType", number));
    let member = |(offset, name): (u64, &str)| {
        let fields = [
            ("tag", Field::text("DW_TAG_member")),
            ("name", string(name)),
            ("baseType", Field::Node(number)),
            size(64),
            ("offset", Field::text(offset)),
        ];
        nodes.add(Node::new("DIDerivedType", fields))
    };
    let members = [(0, "x"), (64, "y"), (128, "z")].map(member);
    let members = Field::Node(nodes.add(Node::list(members)));
    let fields = [("tag", Field::text("DW_TAG_structure_type")), size(8 * ID_BYTES), ("elements", members)];
    nodes.add(Node::new("DICompositeType", fields))
}
