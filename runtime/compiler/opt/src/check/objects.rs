//! The objects that a kernel can name: its arguments, the program's variables and its private arrays.

use clforge_abi::check::Object;
use clforge_abi::entry::parameter_sources;
use clforge_abi::signature::{KernelSignature, ParameterKind};
use clforge_ir::alias::{Origin, Origins};
use clforge_ir::{Cast, Function, Map, Module, Op, Set, Space, Type, Value};

use super::sites::place;

#[derive(Clone, Copy)]
pub struct Known {
    /// Its number in reports. 0 is for an address that lies in no object.
    pub number: usize,
    pub space: Space,
    /// `None` for an argument, whose size only the launch knows.
    pub size: Option<u64>,
    /// It is an image, or a built-in's own memory, and no access to it is tested.
    pub is_trusted: bool,
}

#[derive(Default)]
pub struct Objects {
    /// By the parameter or unplaced value that points to each.
    pub known: Map<Value, Known>,
    /// The keys of `known`, in order.
    pub roots: Vec<Value>,
    /// The objects that a pointer from memory or from an integer may point into, and that no launch has the address of.
    pub escaped: Vec<Value>,
    pub described: Vec<Object>,
    /// The name of each argument.
    arguments: Vec<String>,
}

impl Objects {
    pub fn new(f: &Function, module: &Module, signature: &KernelSignature) -> Self {
        let arguments = signature.parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let mut objects = Self { arguments, ..Self::default() };
        for ((index, _), &param) in
            parameter_sources(signature).zip(f.params()).filter(|&(_, &param)| f[param].ty == Type::PTR)
        {
            let (space, is_trusted) = match signature.parameters[index].kind {
                ParameterKind::Global => (Space::Global, false),
                ParameterKind::Constant => (Space::Constant, false),
                ParameterKind::Local => (Space::Local, false),
                _ => (Space::Private, true),
            };
            objects.add(param, Known { number: 1 + index, space, size: None, is_trusted });
        }
        for (_, value) in f.uses().filter(|&(_, value)| f[value].op.is_unplaced()) {
            let described = if objects.known.contains_key(&value) { None } else { describe(f, module, value) };
            if let Some((space, size, description)) = described {
                let number = 1 + signature.parameters.len() + objects.described.len();
                let is_trusted = matches!(f[value].op, Op::Data(_) | Op::Alloca { space: Space::Local, .. });
                objects.add(value, Known { number, space, size: Some(size), is_trusted });
                objects.described.push(Object { description, size, writable: space != Space::Constant });
            }
        }
        objects.find_escaped(f);
        objects
    }

    /// Whether no access through the pointer is tested.
    pub fn trusts(&self, origins: &Origins, pointer: Value) -> bool {
        matches!(origins.get(pointer), Some(Origin::Object(root)) if self.known.get(root).is_none_or(|known| known.is_trusted))
    }

    /// What a report calls an object.
    pub fn description(&self, root: Value) -> String {
        let index = self.known[&root].number - 1;
        match self.arguments.get(index) {
            Some(name) => format!("argument `{name}`"),
            None => self.described[index - self.arguments.len()].description.clone(),
        }
    }

    fn add(&mut self, root: Value, known: Known) {
        self.known.insert(root, known);
        self.roots.push(root);
    }

    fn find_escaped(&mut self, f: &Function) {
        let origins = f.origins();
        let leaked = f.insts().filter_map(|inst| match f[inst].op {
            Op::Store(_) | Op::Atomic(..) => f[inst].args.last(),
            Op::Cast(Cast::Bits) => f[inst].args.first(),
            _ => None,
        });
        let mut escaped = Set::default();
        let mut all_may = false;
        for &pointer in leaked.filter(|&&value| f[value].ty == Type::PTR) {
            match origins[pointer] {
                Origin::Object(object) => drop(escaped.insert(object)),
                Origin::Several | Origin::Unknown => all_may = true,
                Origin::Nothing => {}
            }
        }
        // A pointer also loses its origin where it meets one that has none.
        let is_unknown = |&value: &Value| origins[value] == Origin::Unknown;
        all_may |= f.insts().any(|inst| f[inst].op == Op::Select && is_unknown(&inst));
        all_may |= f.blocks().flat_map(|block| &block.params).any(is_unknown);
        let needs_search = |root: &Value| {
            let known = self.known[root];
            let is_in_table = known.size.is_none() && known.space != Space::Local;
            !known.is_trusted && !is_in_table && (all_may || escaped.contains(root))
        };
        self.escaped = self.roots.iter().copied().filter(needs_search).collect();
    }
}

/// The space, the size and the description of the object that an unplaced value points to.
pub fn describe(f: &Function, module: &Module, value: Value) -> Option<(Space, u64, String)> {
    Some(match &f[value].op {
        Op::Alloca { size, space, name: Some(name), .. } => (*space, *size, format!("private variable `{name}`")),
        &Op::Alloca { size, space, .. } => {
            (space, size, format!("a private variable of the function at {}", place(&module.files, f[value].location)))
        }
        Op::Data(bytes) => (Space::Constant, bytes.len() as u64, "a table".into()),
        &Op::Global(id) => {
            // Clang calls a function's own variable `function.name`, and may add a number.
            let global = module.global(id);
            let name = global.name.rsplit('.').find(|part| !part.starts_with(|c: char| c.is_ascii_digit()));
            let space = format!("{:?}", global.space).to_lowercase();
            let description = match name {
                Some(name) if !global.name.starts_with(".str") => format!("{space} variable `{name}`"),
                _ => "a string literal".into(),
            };
            (global.space, global.size, description)
        }
        _ => return None,
    })
}
