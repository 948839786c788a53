//! Functions, their blocks and their values.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::cache::Cache;
use super::{Map, Op, Range, Table, Type};

/// The result of an instruction, a parameter or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);

/// A mutable scalar, reached by [`Op::Get`] and [`Op::Set`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "parser", derive(serde::Deserialize))]
pub struct Variable(u32);

entity_impl!(Value);
entity_impl!(Block);
entity_impl!(Variable);

impl Block {
    /// Where a function starts. Nothing jumps to it.
    pub const ENTRY: Self = Self(0);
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

/// A function. Index it with a [`Value`], a [`Block`] or a [`Variable`]. Each may be left over, unused or unreachable.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub returns: Vec<Type>,
    values: Table<Value, Inst>,
    blocks: Table<Block, BlockData>,
    variables: Table<Variable, Type>,
    /// The [`Op::Field`]s whose values are known, by the number of the function's parameter and the offset.
    pub known_fields: Map<(usize, u32), u64>,
    unplaced: Map<(Op, Type), Value>,
    pub(super) cache: Cache,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: impl Into<Arc<str>>, params: &[Type], returns: &[Type]) -> Self {
        let mut function = Self {
            name: name.into(),
            returns: returns.to_vec(),
            values: Table::new(),
            blocks: vec![BlockData::default()].into(),
            variables: Table::new(),
            known_fields: Map::default(),
            unplaced: Map::default(),
            cache: Cache::default(),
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
        self.cache.revision += 1;
        self.blocks.push(BlockData::default())
    }

    /// Removes the blocks after the first `count`. No edge may lead to them from those that stay.
    pub fn truncate_blocks(&mut self, count: usize) {
        self.cache.revision += 1;
        let mut blocks: Vec<BlockData> = std::mem::take(&mut self.blocks).into();
        blocks.truncate(count);
        self.blocks = blocks.into();
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    pub fn add_variable(&mut self, ty: Type) -> Variable {
        self.variables.push(ty)
    }

    /// Forgets the variables, which nothing may get or set any more.
    pub fn clear_variables(&mut self) {
        self.variables.clear();
    }

    /// Makes a value and places it nowhere. Equal unplaced values, but for allocas, are one value.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.values.next_key();
        if op.is_unplaced() && !matches!(op, Op::Alloca { .. }) {
            let known = *self.unplaced.entry((op.clone(), ty)).or_insert(value);
            if known != value {
                return known;
            }
        }
        let range = Range::of(self, &op, ty, args);
        self.cache.revision += 1;
        self.values.push(Inst { op, ty, args: SmallVec::from_slice(args), location: Location::default(), range })
    }

    /// Lets [`create`](Self::create) find the unplaced values again, after their operations were changed in place.
    pub fn index_unplaced(&mut self) {
        self.unplaced =
            self.unplaced.values().map(|&value| ((self[value].op.clone(), self[value].ty), value)).collect();
    }

    /// The bits of a constant that is the same in every lane.
    #[inline]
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
        self.blocks.keys()
    }

    pub fn value_ids(&self) -> impl Iterator<Item = Value> + use<> {
        self.values.keys()
    }

    pub fn variable_ids(&self) -> impl ExactSizeIterator<Item = Variable> + use<> {
        self.variables.keys()
    }

    pub fn blocks(&self) -> impl Iterator<Item = &BlockData> {
        self.blocks.values()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut BlockData> {
        self.cache.revision += 1;
        self.blocks.values_mut()
    }

    /// The definition of every value, placed or not.
    pub fn values(&self) -> impl Iterator<Item = &Inst> {
        self.values.values()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.cache.revision += 1;
        self.values.values_mut()
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// A table with the same entry for each value.
    pub fn per_value<T: Clone>(&self, entry: T) -> Table<Value, T> {
        vec![entry; self.values.len()].into()
    }

    /// A table with the same entry for each block.
    pub fn per_block<T: Clone>(&self, entry: T) -> Table<Block, T> {
        vec![entry; self.blocks.len()].into()
    }

    /// Every instruction that stands in a block.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks().flat_map(|block| &block.insts).copied()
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
        self.blocks().map(|block| block.insts.len() + 1).sum()
    }

    /// Replaces every use of each key, following chains of replacements.
    pub fn replace_uses(&mut self, replacements: &Map<Value, Value>) {
        if replacements.is_empty() {
            return;
        }
        let mut table: Table<Value, Value> = self.value_ids().collect();
        for (&old, &new) in replacements {
            table[old] = new;
        }
        let mut resolve = |mut value: Value| {
            while table[value] != value {
                table[value] = table[table[value]];
                value = table[value];
            }
            value
        };
        self.cache.revision += 1;
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.values[inst].args.iter_mut().for_each(|arg| *arg = resolve(*arg));
            }
            block.terminator.map_uses(&mut resolve);
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        self.cache.revision += 1;
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        self.cache.revision += 1;
        &mut self.blocks[block]
    }
}

impl Index<Variable> for Function {
    type Output = Type;

    fn index(&self, variable: Variable) -> &Type {
        &self.variables[variable]
    }
}
