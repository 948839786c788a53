//! Reads a source for a debugger: copies clang's descriptions, and marks in the code where lines start and variables lie.

use std::path::PathBuf;

use clforge_ir::debug::{Descriptions, Field, Marker, Node, NodeId, quoted};
use clforge_ir::{Global, Map, Op, Set, Type};
use clforge_text::metadata::{Metadata, integer, reference};

use super::body::Body;
use super::header::{Header, KERNEL_BODY_PREFIX};
use super::{Context, Variable};
use crate::llvm_text::{Cursor, symbols, unescape_text};
use crate::translate::ROOT;

/// Fields that speak of the SPIR target or of optimised code, or that list what the code may not use.
const LEFT_OUT: [&str; 10] = [
    "dwarfAddressSpace",
    "cc",
    "keyInstructions",
    "checksum",
    "checksumkind",
    "retainedNodes",
    "retainedTypes",
    "globals",
    "imports",
    "macros",
];

/// Copies nodes from one source's metadata to the program's descriptions.
pub struct Describer<'t> {
    pub descriptions: Descriptions,
    /// Where the sources and headers that came from memory are to be found, by their names.
    paths: &'t Map<String, PathBuf>,
    copied: Map<&'t str, NodeId>,
    /// The module's variables that have descriptions, in its order.
    globals: Vec<DescribedGlobal<'t>>,
}

#[derive(Clone, Copy)]
struct DescribedGlobal<'t> {
    name: &'t str,
    node: NodeId,
    /// Its initial value may lead to something undefined, which only a function that names it may depend on.
    has_pointers: bool,
}

impl<'t> Describer<'t> {
    pub fn new(descriptions: Descriptions, paths: &'t Map<String, PathBuf>) -> Self {
        Self { descriptions, paths, copied: Map::default(), globals: Vec::new() }
    }

    /// The copy of a numbered node, and of all that it leads to.
    fn copy(&mut self, metadata: &Metadata<'t>, name: &'t str) -> NodeId {
        let mut pending = Vec::new();
        let root = self.reserve(name, &mut pending);
        while let Some((name, id)) = pending.pop() {
            let node = metadata.node(name).and_then(|text| self.parse(text, &mut pending));
            self.descriptions[id] = node.unwrap_or_default();
        }
        root
    }

    fn reserve(&mut self, name: &'t str, pending: &mut Vec<(&'t str, NodeId)>) -> NodeId {
        *self.copied.entry(name).or_insert_with(|| pending.push_mut((name, self.descriptions.add(Node::default()))).1)
    }

    fn parse(&mut self, mut text: Cursor<'t>, pending: &mut Vec<(&'t str, NodeId)>) -> Option<Node> {
        let distinct = text.eat_word("distinct");
        text.expect("!").ok()?;
        let kind = text.word();
        let (open, close) = if kind.is_empty() { ("{", "}") } else { ("(", ")") };
        text.expect(open).ok()?;
        let mut fields = Vec::new();
        for mut item in text.items(close).ok()? {
            let mut after_key = item;
            let key = Some(after_key.word()).filter(|_| after_key.eat(":")).inspect(|_| item = after_key).unwrap_or("");
            let numbered = item.rest().strip_prefix('!').filter(|name| name.bytes().all(|byte| byte.is_ascii_digit()));
            let field = match (key, numbered) {
                _ if LEFT_OUT.contains(&key) => continue,
                (_, Some(name)) => Field::Node(self.reserve(name, pending)),
                ("filename", _) => self.file_name(item)?,
                ("name" | "linkageName", _) => Field::Text(item.rest().replacen(KERNEL_BODY_PREFIX, "", 1)),
                _ => Field::text(item.rest()),
            };
            fields.push((key, field));
        }
        Some(Node { distinct, ..Node::new(kind, fields) })
    }

    fn file_name(&self, written: Cursor<'t>) -> Option<Field> {
        let name = unescape_text({ written }.quoted().ok()?);
        Some(match self.paths.get(name.strip_prefix(ROOT).unwrap_or(&name)) {
            Some(path) => Field::Text(quoted(path.as_os_str().as_encoded_bytes())),
            None => Field::text(written.rest()),
        })
    }
}

impl<'t> Context<'t> {
    pub(super) fn describe_globals(&mut self, variables: &[Variable<'t>], globals: &[Global]) {
        let Some(describer) = &mut self.describer else { return };
        for (&(name, line), global) in variables.iter().zip(globals).filter(|(_, global)| !global.external) {
            let expression = self.metadata.link(line, "!dbg");
            let Some(variable) = expression.and_then(|expression| reference(expression, "var:")) else { continue };
            let node = describer.copy(&self.metadata, variable);
            // A string literal has no name.
            if describer.descriptions[node].field("name").is_some() {
                describer.globals.push(DescribedGlobal { name, node, has_pointers: !global.relocations.is_empty() });
            }
        }
    }
}

/// The marking of one function.
pub struct Marking<'t> {
    function: NodeId,
    /// The markers for its variables, until they have been emitted.
    prologue: Option<Prologue<'t>>,
    /// The scope and the line of the last marker, if the code since then has neither branched nor called.
    place: Option<(NodeId, u32)>,
}

struct Prologue<'t> {
    /// Each variable's description, and the name of the value that is its address.
    locals: Vec<(NodeId, &'t str)>,
    globals: Vec<DescribedGlobal<'t>>,
}

impl<'t> Marking<'t> {
    /// `None` unless the source is read for a debugger and describes this function.
    pub(super) fn new(context: &mut Context<'t>, header: &Header<'t>, lines: &[Cursor<'t>]) -> Option<Self> {
        let (describer, metadata) = (context.describer.as_mut()?, &context.metadata);
        let function = describer.copy(metadata, reference(header.tail, "!dbg")?);
        describer.descriptions[function].link("unit").and(describer.descriptions[function].link("file"))?;
        let declared = lines.iter().filter_map(|&line| declaration(metadata, line));
        let locals = declared.map(|(node, address)| (describer.copy(metadata, node), address)).collect();
        let named: Set<&str> = lines.iter().flat_map(|line| symbols(line.rest())).collect();
        let is_kernel = header.is_kernel || header.tail.after("!kernel_arg_type").is_some();
        let is_visible = |global: &&DescribedGlobal| {
            let owner = owner(&describer.descriptions, global.node);
            let in_scope = owner.map_or(is_kernel, |owner| owner == function);
            named.contains(global.name) || (in_scope && !global.has_pointers)
        };
        let globals = describer.globals.iter().filter(is_visible).copied().collect();
        Some(Self { function, prologue: Some(Prologue { locals, globals }), place: None })
    }
}

/// The function that a variable of the module was declared in, as a `local` one is.
fn owner(descriptions: &Descriptions, global: NodeId) -> Option<NodeId> {
    descriptions[global].link("scope").filter(|&scope| descriptions[scope].kind == "DISubprogram")
}

/// The description and the address in `#dbg_declare(ptr %5, !32, ...)`, or in the call that older releases print for it.
fn declaration<'t>(metadata: &Metadata<'t>, mut line: Cursor<'t>) -> Option<(&'t str, &'t str)> {
    let is_record = line.eat("#dbg_declare(");
    if !is_record && !line.eat("call void @llvm.dbg.declare(") {
        return None;
    }
    let [address, mut variable, ref rest @ ..] = line.items(")").ok()?[..] else { return None };
    let location = if is_record { { *rest.last()? }.name("!").ok()? } else { reference(line, "!dbg")? };
    variable.eat_word("metadata");
    let address = Cursor::new(address.rest().split_once('%')?.1).bare_name().ok()?;
    // What LLVM has inlined, to remove a recursion, counts as a part of its call.
    reference(metadata.node(location)?, "inlinedAt:").is_none().then_some((variable.name("!").ok()?, address))
}

impl<'t> Body<'_, 't> {
    /// Emits the markers that come before the instruction on this line.
    pub(super) fn mark(&mut self, line: Cursor<'t>, starts_block: bool) {
        let Some(mut marking) = self.marking.take() else { return };
        if starts_block {
            marking.place = None;
        }
        let (opcode, place) = (line.peek_word(), self.place_of(line));
        if (place.is_some() || matches!(opcode, "br" | "switch" | "ret" | "unreachable"))
            && let Some(prologue) = marking.prologue.take()
        {
            self.enter(marking.function, prologue);
        }
        if let Some((scope, number)) = place.filter(|_| place != marking.place) {
            Marker::Line(scope, number).emit(&mut self.b);
            // The user may change any variable while the debugger has stopped here.
            self.contents.resume(None);
            marking.place = place;
        }
        if opcode == "ret" {
            Marker::Leave.emit(&mut self.b);
        }
        self.marking = Some(marking);
    }

    fn place_of(&mut self, line: Cursor<'t>) -> Option<(NodeId, u32)> {
        let (describer, metadata) = (self.context.describer.as_mut()?, &self.context.metadata);
        if line.rest().contains("@llvm.lifetime.") || line.rest().contains("@llvm.dbg.") {
            return None;
        }
        let mut location = metadata.link(line, "!dbg")?;
        // No chain of calls is longer than the list of nodes.
        for _ in 0..metadata.count() {
            let Some(site) = reference(location, "inlinedAt:") else { break };
            location = metadata.node(site)?;
        }
        let number = integer(location, "line:").filter(|&number| number > 0)?;
        Some((describer.copy(metadata, reference(location, "scope:")?), number))
    }

    fn enter(&mut self, function: NodeId, Prologue { locals, globals }: Prologue<'t>) {
        Marker::Enter(function).emit(&mut self.b);
        for (variable, address) in locals {
            if let Some(&[address]) = self.values.get(address).map(|scalars| &scalars[..])
                && self.b.ty(address) == Type::PTR
            {
                Marker::Variable(variable, address).emit(&mut self.b);
            }
        }
        let Some(Describer { descriptions, .. }) = &mut self.context.describer else { return };
        for DescribedGlobal { name, node, .. } in globals {
            let address = self.b.push(Op::Global(self.context.globals[name]), Type::PTR, &[]);
            if owner(descriptions, node).is_none() {
                Marker::Global(node, address).emit(&mut self.b);
                continue;
            }
            // A `local` variable has another address in each thread, as a private one has.
            let fields = descriptions[node].copies(&["name", "file", "line", "type"]);
            let local = Node::new("DILocalVariable", fields.into_iter().chain([("scope", Field::Node(function))]));
            Marker::Variable(descriptions.add(local), address).emit(&mut self.b);
        }
    }
}
