//! A SPIR-V module that is being rewritten: what its ids stand for, and a way to add to each of its sections.

use clforge_ir::{Map, Set};
use spirv::{Decoration, LinkageType, Op};

use super::{HEADER_WORDS, instructions};

pub type Id = u32;

/// The place of the bound on ids in the header.
const BOUND: usize = 3;

pub struct Editor<'m> {
    header: Vec<u32>,
    /// The instruction that declares each type, with the operands after its id.
    types: Map<Id, (Op, &'m [u32])>,
    type_of: Map<Id, Id>,
    integers: Map<Id, u64>,
    /// Types, constants and imports by their instruction, less its id.
    declared: Map<(Op, Vec<u32>), Id>,
    /// The ids whose instructions are gone. Their names and decorations go too.
    removed: Set<Id>,
    /// The rewritten instructions so far.
    code: Vec<u32>,
    new_sets: Vec<u32>,
    new_decorations: Vec<u32>,
    new_declarations: Vec<u32>,
    new_functions: Vec<u32>,
}

impl<'m> Editor<'m> {
    /// Learns the module's ids. The output starts empty.
    pub fn new(words: &'m [u32]) -> Self {
        let mut editor = Self {
            header: words[..HEADER_WORDS].to_vec(),
            types: Map::default(),
            type_of: Map::default(),
            integers: Map::default(),
            declared: Map::default(),
            removed: Set::default(),
            code: Vec::with_capacity(words.len()),
            new_sets: Vec::new(),
            new_decorations: Vec::new(),
            new_declarations: Vec::new(),
            new_functions: Vec::new(),
        };
        instructions(words).flatten().for_each(|(op, operands)| editor.learn(op, operands));
        editor
    }

    fn learn(&mut self, op: Op, operands: &'m [u32]) {
        match (op, operands) {
            (_, &[id, ref rest @ ..]) if op == Op::ExtInstImport || declares_type(op) => {
                self.types.extend(declares_type(op).then_some((id, (op, rest))));
                self.declared.insert((op, rest.to_vec()), id);
            }
            // Names and decorations come before all types. After those, an instruction that starts with one has a result.
            (_, &[ty, id, ref rest @ ..]) if self.types.contains_key(&ty) => {
                self.type_of.insert(id, ty);
                let is_integer = matches!(self.types[&ty].0, Op::TypeInt);
                if is_integer && matches!(op, Op::Constant | Op::SpecConstant | Op::ConstantNull) {
                    self.integers.insert(id, rest.iter().take(2).rfold(0, |high, &word| high << 32 | u64::from(word)));
                }
            }
            _ => {}
        }
    }

    pub fn type_of(&self, value: Id) -> Option<Id> {
        self.type_of.get(&value).copied()
    }

    pub fn definition(&self, ty: Id) -> Option<(Op, &'m [u32])> {
        self.types.get(&ty).copied()
    }

    /// The value of an integer constant.
    pub fn integer(&self, value: Id) -> Option<u64> {
        self.integers.get(&value).copied()
    }

    /// The type and the number of a vector's components.
    pub fn vector(&self, ty: Id) -> Option<(Id, u32)> {
        match self.definition(ty)? {
            (Op::TypeVector, &[component, length @ 1..=16]) => Some((component, length)),
            _ => None,
        }
    }

    /// The type of the member that these indices name in an aggregate, if it is a vector.
    pub fn vector_at(&self, aggregate: Id, path: &[u32]) -> Option<Id> {
        let member = |ty, &index: &u32| match self.definition(ty)? {
            (Op::TypeStruct, members) => members.get(index as usize).copied(),
            (Op::TypeArray, &[element, _]) => Some(element),
            _ => None,
        };
        path.iter().try_fold(self.type_of(aggregate)?, member).filter(|&ty| self.vector(ty).is_some())
    }

    /// The size of a number's type.
    pub fn bytes(&self, ty: Id) -> Option<u64> {
        match self.definition(ty)? {
            (Op::TypeInt | Op::TypeFloat, &[bits @ 8..=64, ..]) => Some(u64::from(bits) / 8),
            _ => None,
        }
    }

    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        match self.definition(self.type_of(pointer)?)? {
            (Op::TypePointer, &[_, pointee]) => Some(pointee),
            _ => None,
        }
    }

    pub fn new_id(&mut self) -> Id {
        let id = self.header[BOUND];
        self.header[BOUND] = id.saturating_add(1);
        id
    }

    /// Appends an instruction to the output.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        encode(&mut self.code, op, &[operands]);
    }

    /// Appends an instruction that has a result, and yields that.
    pub fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.new_id();
        encode(&mut self.code, op, &[&[ty, id], operands]);
        id
    }

    pub fn remove(&mut self, id: Id) {
        self.removed.insert(id);
    }

    /// The id of a declaration, which `add` makes if it is new.
    fn intern(&mut self, op: Op, operands: &[u32], add: impl FnOnce(&mut Self, Id)) -> Id {
        if let Some(&id) = self.declared.get(&(op, operands.to_vec())) {
            return id;
        }
        let id = self.new_id();
        self.declared.insert((op, operands.to_vec()), id);
        add(self, id);
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.intern(op, operands, |this, id| encode(&mut this.new_declarations, op, &[&[id], operands]))
    }

    pub fn constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = [&[ty], operands].concat();
        self.intern(op, &key, |this, id| encode(&mut this.new_declarations, op, &[&[ty, id], operands]))
    }

    /// An integer, or a vector of equal ones.
    pub fn small_integer(&mut self, ty: Id, value: u32) -> Id {
        if let Some((component, length)) = self.vector(ty).filter(|&(component, _)| self.bytes(component).is_some()) {
            let component = self.small_integer(component, value);
            return self.constant(Op::ConstantComposite, ty, &vec![component; length as usize]);
        }
        let is_long = self.bytes(ty) == Some(8) || self.declared.get(&(Op::TypeInt, vec![64, 0])) == Some(&ty);
        self.constant(Op::Constant, ty, &[value, 0][..1 + usize::from(is_long)])
    }

    pub fn instruction_set(&mut self, name: &str) -> Id {
        let name = string(name);
        self.intern(Op::ExtInstImport, &name, |this, id| encode(&mut this.new_sets, Op::ExtInstImport, &[&[id], &name]))
    }

    /// A function without parameters that the module leaves undefined.
    pub fn import(&mut self, name: &str, returns: Id) -> Id {
        let (name, ty) = (string(name), self.ty(Op::TypeFunction, &[returns]));
        self.intern(Op::Function, &name, |this, id| {
            let linkage = [&[id, Decoration::LinkageAttributes as u32], &name[..], &[LinkageType::Import as u32]];
            encode(&mut this.new_decorations, Op::Decorate, &linkage);
            encode(&mut this.new_functions, Op::Function, &[&[returns, id, 0, ty]]);
            encode(&mut this.new_functions, Op::FunctionEnd, &[]);
        })
    }

    /// The output, with each addition in its section.
    pub fn finish(mut self) -> Vec<u32> {
        let code = [&self.header[..], &self.code].concat();
        let mut words = self.header;
        for (op, operands) in instructions(&code).flatten() {
            match (op, operands) {
                (Op::Name | Op::Decorate, [target, ..]) if self.removed.contains(target) => continue,
                (Op::MemoryModel, _) => words.append(&mut self.new_sets),
                (Op::Function, _) => words.extend(self.new_declarations.drain(..).chain(self.new_functions.drain(..))),
                _ if declares_type(op) => words.append(&mut self.new_decorations),
                _ => {}
            }
            encode(&mut words, op, &[operands]);
        }
        words
    }
}

fn declares_type(op: Op) -> bool {
    (Op::TypeVoid as u32..=Op::TypePipe as u32).contains(&(op as u32))
}

fn encode(words: &mut Vec<u32>, op: Op, operands: &[&[u32]]) {
    let length = 1 + operands.iter().map(|part| part.len() as u32).sum::<u32>();
    words.push(length << 16 | op as u32);
    words.extend(operands.iter().copied().flatten());
}

/// A string's bytes and a NUL, four to a word.
fn string(text: &str) -> Vec<u32> {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    [text.as_bytes(), b"\0"].concat().chunks(4).map(word).collect()
}

pub fn starts_with(string: &[u32], prefix: &str) -> bool {
    string.iter().flat_map(|word| word.to_le_bytes()).take(prefix.len()).eq(prefix.bytes())
}
