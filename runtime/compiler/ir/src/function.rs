//! Functions, their blocks and their values.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Map, Op, Range, Type};

/// The result of an instruction, a parameter or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

/// A mutable scalar, reached by [`Op::Get`] and [`Op::Set`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// Where a function starts. Nothing jumps to it.
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place in the source. Line 0 is no place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// An index into [`Module::files`](super::Module::files).
    pub file: u32,
    pub line: u32,
}

/// The definition of a value.
#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: SmallVec<[Value; 4]>,
    pub location: Location,
    /// What an integer is known to lie within.
    pub range: Range,
}

/// A jump, with a value for each of the target's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Vec<Value>,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, args: Vec::new() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the condition holds.
    Branch(Value, [Edge; 2]),
    Return(Vec<Value>),
    /// A work-item that gets here ends.
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The values that it uses itself, apart from those that its edges pass.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    /// Every value that it uses.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    /// Replaces every value that it uses.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Self::Jump(_) | Self::Unreachable => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
}

/// A function. Index it with a [`Value`] or a [`Block`]. Both may be left over, unused or unreachable.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub returns: Vec<Type>,
    pub values: Vec<Inst>,
    pub blocks: Vec<BlockData>,
    pub variables: Vec<Type>,
    /// The [`Op::Field`]s whose values are known, by the number of the function's parameter and the offset.
    pub known_fields: Map<(usize, u32), u64>,
    floating: Map<(Op, Type), Value>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: impl Into<Arc<str>>, params: &[Type], returns: &[Type]) -> Self {
        let mut function = Self {
            name: name.into(),
            returns: returns.to_vec(),
            values: Vec::new(),
            blocks: vec![BlockData::default()],
            variables: Vec::new(),
            known_fields: Map::default(),
            floating: Map::default(),
        };
        for &ty in params {
            function.add_param(Block::ENTRY, ty);
        }
        function
    }

    /// A function with this one's name and signature, and no code.
    pub fn empty_copy(&self) -> Self {
        let params: Vec<Type> = self.params().iter().map(|&param| self[param].ty).collect();
        let mut copy = Self::new(self.name.clone(), &params, &self.returns);
        copy.known_fields = self.known_fields.clone();
        copy
    }

    pub fn params(&self) -> &[Value] {
        &self[Block::ENTRY].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    pub fn add_variable(&mut self, ty: Type) -> Variable {
        self.variables.push(ty);
        Variable(self.variables.len() as u32 - 1)
    }

    /// Makes a value and places it nowhere. Equal floating values, but for allocas, are one value.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = Value(self.values.len() as u32);
        if op.is_unplaced() && !matches!(op, Op::Alloca { .. }) {
            let known = *self.floating.entry((op.clone(), ty)).or_insert(value);
            if known != value {
                return known;
            }
        }
        let range = Range::of(self, &op, ty, args);
        self.values.push(Inst { op, ty, args: args.into(), location: Location::default(), range });
        value
    }

    /// Lets [`create`](Self::create) find the floating values again, after their operations were changed in place.
    pub fn index_unplaced(&mut self) {
        self.floating =
            self.floating.values().map(|&value| ((self[value].op.clone(), self[value].ty), value)).collect();
    }

    /// The bits of a constant that is the same in every lane.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The same, as a signed number.
    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        self.constant(value).map(|bits| self[value].ty.signed(bits))
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    pub fn value_ids(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.values.len() as u32).map(Value)
    }

    /// Every instruction that stands in a block.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flat_map(|block| &block.insts).copied()
    }

    /// Whether any instruction's operation passes the test.
    pub fn contains(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.insts().any(|value| test(&self[value].op))
    }

    /// Every use of a value, with the block in which it happens.
    pub fn uses(&self) -> impl Iterator<Item = (Block, Value)> + '_ {
        self.block_ids().flat_map(move |block| {
            let data = &self[block];
            let args = data.insts.iter().flat_map(|&inst| self[inst].args.iter().copied());
            args.chain(data.terminator.uses()).map(move |value| (block, value))
        })
    }

    /// The number of instructions and blocks.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len() + 1).sum()
    }

    /// For each value the block that defines it. Floating values belong to the entry.
    pub fn defining_blocks(&self) -> Vec<Block> {
        let mut homes = vec![Block::ENTRY; self.values.len()];
        for block in self.block_ids() {
            for value in self[block].params.iter().chain(&self[block].insts) {
                homes[value.index()] = block;
            }
        }
        homes
    }

    /// Replaces every use of each key, following chains of replacements.
    pub fn replace_uses(&mut self, replacements: &Map<Value, Value>) {
        if replacements.is_empty() {
            return;
        }
        let mut table: Vec<Value> = self.value_ids().collect();
        for (old, &new) in replacements {
            table[old.index()] = new;
        }
        let mut resolve = |mut value: Value| {
            while table[value.index()] != value {
                table[value.index()] = table[table[value.index()].index()];
                value = table[value.index()];
            }
            value
        };
        for block in &mut self.blocks {
            for inst in &block.insts {
                self.values[inst.index()].args.iter_mut().for_each(|arg| *arg = resolve(*arg));
            }
            block.terminator.map_uses(&mut resolve);
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
