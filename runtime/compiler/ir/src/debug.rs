//! What a debugger is told of a kernel, on its way from the reader to the printer.
//!
//! clang describes functions, scopes, variables and types as a graph of metadata, which [`Descriptions`] carries along
//! almost untouched. The code refers to that graph through [`Marker`]s. A marker is a call with an effect, so no pass
//! needs to know of it, and none moves a load or a store across it.

use std::fmt::Write;

use crate::{Builder, Function, Op, Type, Value};

/// When a kernel runs as the version that a debugger can step through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stepping {
    #[default]
    Never,
    /// As `-g` asks.
    UnderDebugger,
    /// As `-g -cl-opt-disable` asks.
    Always,
}

/// An index into [`Descriptions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

/// One node of LLVM's metadata, such as `!DIBasicType(name: "int", size: 32)`.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Empty for a list, whose fields have no names either.
    pub kind: String,
    pub distinct: bool,
    pub fields: Vec<(String, Field)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    Node(NodeId),
    /// As LLVM's text spells it.
    Text(String),
}

impl Field {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }
}

impl Node {
    pub fn new<'k>(kind: &str, fields: impl IntoIterator<Item = (&'k str, Field)>) -> Self {
        Self::with_fields(kind, &mut fields.into_iter())
    }

    /// Not generic, so that it is compiled once.
    fn with_fields(kind: &str, fields: &mut dyn Iterator<Item = (&str, Field)>) -> Self {
        let fields = fields.map(|(key, field)| (key.to_owned(), field)).collect();
        Self { kind: kind.to_owned(), distinct: false, fields }
    }

    pub fn list(items: impl IntoIterator<Item = NodeId>) -> Self {
        Self::new("", items.into_iter().map(|item| ("", Field::Node(item))))
    }

    /// The same, but never merged with an equal node.
    pub fn distinct(self) -> Self {
        Self { distinct: true, ..self }
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|(own, _)| own == key).map(|(_, field)| field)
    }

    /// The node that a field names.
    pub fn link(&self, key: &str) -> Option<NodeId> {
        if let Field::Node(node) = self.field(key)? { Some(*node) } else { None }
    }

    /// Those of these fields that it has.
    pub fn copies<'k>(&self, keys: &[&'k str]) -> Vec<(&'k str, Field)> {
        keys.iter().filter_map(|&key| Some((key, self.field(key)?.clone()))).collect()
    }
}

/// The nodes of all sources of a program.
#[derive(Clone, Debug, Default)]
pub struct Descriptions(Vec<Node>);

impl Descriptions {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.0.push(node);
        NodeId(self.0.len() as u32 - 1)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.0.iter_mut()
    }
}

impl std::ops::Index<NodeId> for Descriptions {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.0 as usize]
    }
}

impl std::ops::IndexMut<NodeId> for Descriptions {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.0 as usize]
    }
}

/// Any bytes as a string of LLVM's text, with its quotes.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2) + "\"";
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// An instruction that only informs the debugger. The reader makes all but the last.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    /// A function has stored its parameters, and starts.
    Enter(NodeId),
    /// A variable of the running function lies at this address.
    Variable(NodeId, Value),
    /// A variable at program scope does.
    Global(NodeId, Value),
    /// The code that follows belongs to this line of this scope.
    Line(NodeId, u32),
    /// The running function returns.
    Leave,
    /// The work-item whose frame is at this address has reached the step of this number in the [`Steps`].
    Step(u32, Value),
}

/// Starts the name of each marker's call. No function of the run-time support has a space in its name.
const PREFIX: &str = "debug ";

impl Marker {
    pub fn emit(self, b: &mut Builder<'_>) -> Value {
        let (name, number, operand) = match self {
            Self::Enter(function) => ("enter", function.0, None),
            Self::Variable(variable, address) => ("variable", variable.0, Some(address)),
            Self::Global(variable, address) => ("global", variable.0, Some(address)),
            Self::Line(scope, line) => ("line", scope.0, Some(b.bits(Type::I32, line.into()))),
            Self::Leave => ("leave", 0, None),
            Self::Step(number, frame) => ("step", number, Some(frame)),
        };
        let args: Vec<Value> = [b.bits(Type::I32, number.into())].into_iter().chain(operand).collect();
        b.push(Op::Support { name: format!("{PREFIX}{name}").into(), pure: false }, Type::VOID, &args)
    }

    /// The marker that an instruction is.
    pub fn of(f: &Function, inst: Value) -> Option<Self> {
        let Op::Support { name, .. } = &f[inst].op else { return None };
        let (name, args) = (name.strip_prefix(PREFIX)?, &f[inst].args);
        let number = f.constant(args[0])? as u32;
        Some(match name {
            "enter" => Self::Enter(NodeId(number)),
            "variable" => Self::Variable(NodeId(number), args[1]),
            "global" => Self::Global(NodeId(number), args[1]),
            "line" => Self::Line(NodeId(number), f.constant(args[1])? as u32),
            "leave" => Self::Leave,
            "step" => Self::Step(number, args[1]),
            _ => return None,
        })
    }
}

/// The variables that every function gets, with the ids of its work-item. A frame starts with three `u64`s for each.
pub const ID_VARIABLES: [&str; 3] = ["__global_id", "__local_id", "__group_id"];
/// The bytes of one of those.
pub const ID_BYTES: u64 = 24;

/// Where a debugger may stop in a kernel whose calls have been inlined, and what it can see there.
#[derive(Debug, Default)]
pub struct Steps {
    /// The kernel itself, then each inlined call after its caller.
    pub calls: Vec<Call>,
    /// `None` stands for the code between two work-items.
    pub steps: Vec<Option<Step>>,
}

#[derive(Debug)]
pub struct Call {
    pub function: NodeId,
    /// Where it is called. The kernel has no such place.
    pub site: Option<Step>,
    pub variables: Vec<(NodeId, Home)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// An index into [`Steps::calls`].
    pub call: usize,
    pub scope: NodeId,
    pub line: u32,
}

/// Where a variable is, by an offset into the frame that holds all of a work-item's private memory.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    At(u64),
    /// The frame holds its address.
    Behind(u64),
}
