//! Appends instructions to a function, folding what is known and sharing what a block has already computed.

use smallvec::SmallVec;

use crate::code::evaluate::float_bits;
use crate::code::{
    Access, Binary, Block, Cast, Compare, Edge, Function, Id, Location, Map, Op, Space, Terminator, Type, Unary, Value,
    Variable,
};

/// How many computed values a builder keeps room for from one block to the next.
const KEPT_SLOTS: usize = 200;

pub struct Builder<'f> {
    pub f: &'f mut Function,
    /// Given to each new instruction.
    pub location: Location,
    block: Block,
    computed: Map<(Op, Type, SmallVec<[Value; 4]>), Value>,
}

impl<'f> Builder<'f> {
    /// Starts at the end of a block.
    pub fn new(f: &'f mut Function, block: Block) -> Self {
        Self { f, location: Location::default(), block, computed: Map::default() }
    }

    pub fn block(&self) -> Block {
        self.block
    }

    /// Goes on at the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
        // Clearing takes time for each slot, so one long block must not leave its large table to many short ones.
        self.computed.clear();
        self.computed.shrink_to(KEPT_SLOTS);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.f[value].ty
    }

    /// Appends any instruction. The result may be a simpler or an older value.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if op.is_unplaced() {
            return self.f.create(op, ty, args);
        }
        if let Some(folded) = self.fold(&op, ty, args).or_else(|| self.fold_range(&op, ty, args)) {
            return folded;
        }
        let key = op.is_pure().then(|| (op.clone(), ty, SmallVec::from_slice(args)));
        if let Some(&value) = key.as_ref().and_then(|key| self.computed.get(key)) {
            return value;
        }
        let value = self.f.create(op, ty, args);
        self.f[value].location = self.location;
        self.f[self.block].insts.push(value);
        if let Some(key) = key {
            self.computed.insert(key, value);
        }
        value
    }

    /// Appends an instruction that exists already and stands in no block.
    pub fn append(&mut self, inst: Value) {
        self.f[self.block].insts.push(inst);
    }

    /// A constant with these bits, less those that the type has no room for.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.f.create(Op::Const(bits & ty.all_ones()), ty, &[])
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.bits(ty, value as u64)
    }

    /// The constant nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.bits(ty, float_bits(ty, value))
    }

    pub fn boolean(&mut self, truth: bool) -> Value {
        self.bits(Type::BOOL, truth.into())
    }

    /// A constant vector.
    pub fn lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.bits(ty, lanes[0]);
        }
        self.f.create(Op::Lanes(lanes.iter().map(|lane| lane & ty.all_ones()).collect()), ty, &[])
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.f.create(Op::Undefined, ty, &[])
    }

    pub fn id(&mut self, id: Id) -> Value {
        self.f.create(Op::Id(id), Type::I64, &[])
    }

    pub fn alloca(&mut self, space: Space, size: u64, align: u64) -> Value {
        self.f.create(Op::Alloca { size, align, space, name: None }, Type::PTR, &[])
    }

    pub fn unary(&mut self, operation: Unary, x: Value) -> Value {
        self.push(Op::Unary(operation), self.ty(x), &[x])
    }

    pub fn binary(&mut self, operation: Binary, x: Value, y: Value) -> Value {
        self.push(Op::Binary(operation), self.ty(x), &[x, y])
    }

    /// An integer operation with a constant on its right.
    pub fn with(&mut self, operation: Binary, x: Value, constant: i64) -> Value {
        let y = self.int(self.ty(x), constant);
        self.binary(operation, x, y)
    }

    /// Flips every bit.
    pub fn not(&mut self, x: Value) -> Value {
        self.with(Binary::Xor, x, -1)
    }

    pub fn compare(&mut self, comparison: Compare, x: Value, y: Value) -> Value {
        self.push(Op::Compare(comparison), Type::BOOL.with_lanes(self.ty(x).lanes), &[x, y])
    }

    /// An integer comparison with a constant on its right.
    pub fn compare_with(&mut self, comparison: Compare, x: Value, constant: i64) -> Value {
        let y = self.int(self.ty(x), constant);
        self.compare(comparison, x, y)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn cast(&mut self, kind: Cast, x: Value, to: Type) -> Value {
        self.push(Op::Cast(kind), to, &[x])
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, x: Value, to: Type, signed: bool) -> Value {
        let extend = if signed { Cast::SignExtend } else { Cast::ZeroExtend };
        self.cast(if to.bits() < self.ty(x).bits() { Cast::Truncate } else { extend }, x, to)
    }

    /// `pointer + index * scale`, for a signed `I32` or `I64` index.
    pub fn index(&mut self, pointer: Value, index: Value, scale: i64) -> Value {
        let lanes = self.ty(pointer).lanes.max(self.ty(index).lanes);
        self.push(Op::Index(scale), Type::PTR.with_lanes(lanes), &[pointer, index])
    }

    /// `pointer + bytes`.
    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes);
        self.index(pointer, bytes, 1)
    }

    pub fn load(&mut self, access: impl Into<Access>, ty: Type, address: Value) -> Value {
        self.push(Op::Load(access.into()), ty, &[address])
    }

    pub fn store(&mut self, access: impl Into<Access>, address: Value, value: Value) {
        self.push(Op::Store(access.into()), Type::VOID, &[address, value]);
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.push(Op::Get(variable), self.f[variable], &[])
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.push(Op::Set(variable), Type::VOID, &[value]);
    }

    /// Ends the current block.
    pub fn end(&mut self, terminator: Terminator) {
        self.f[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.end(Terminator::Jump(Edge { target, args: args.to_vec() }));
    }

    /// Ends the current block with a branch, or with a jump if the condition is known.
    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        let (if_true, if_false) = (if_true.into(), if_false.into());
        self.end(match (self.f.constant(condition), self.negated(condition)) {
            _ if if_true == if_false => Terminator::Jump(if_true),
            _ if self.f[condition].op == Op::Undefined => Terminator::Jump(if_false),
            (Some(truth), _) => Terminator::Jump(if truth != 0 { if_true } else { if_false }),
            (None, Some(opposite)) => Terminator::Branch(opposite, [if_false, if_true]),
            (None, None) => Terminator::Branch(condition, [if_true, if_false]),
        });
    }

    /// Goes to the target whose number, counting from `first`, is `selector`. Greater numbers go to the last.
    pub fn dispatch(&mut self, selector: Value, first: usize, targets: &[Block]) {
        if let [only] = targets {
            return self.jump(*only, &[]);
        }
        let (low, high) = targets.split_at(targets.len() / 2);
        let [below, above] = [(); 2].map(|()| self.f.add_block());
        let is_low = self.compare_with(Compare::SLt, selector, (first + low.len()) as i64);
        self.branch(is_low, below, above);
        for (block, first, targets) in [(below, first, low), (above, first + low.len(), high)] {
            self.switch_to(block);
            self.dispatch(selector, first, targets);
        }
    }

    /// Builds `arm(true)` and `arm(false)`, and yields the values of the one that ran. If the condition is known, only
    /// that arm is built.
    pub fn if_else(&mut self, condition: Value, arm: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        Self::if_else_in(self, |b, step| step(b), condition, arm)
    }

    /// The same for arms that need all of the builder's owner. `lend` calls its second argument with the builder.
    pub fn if_else_in<Owner>(
        owner: &mut Owner,
        lend: impl Fn(&mut Owner, &mut dyn FnMut(&mut Builder<'_>)),
        condition: Value,
        mut arm: impl FnMut(&mut Owner, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        Self::branches(owner, &lend, condition, &mut arm)
    }

    /// Takes its closures by reference, so that it is compiled once for each owner and not for each call.
    #[expect(clippy::type_complexity)]
    fn branches<Owner>(
        owner: &mut Owner,
        lend: &dyn Fn(&mut Owner, &mut dyn FnMut(&mut Builder<'_>)),
        condition: Value,
        arm: &mut dyn FnMut(&mut Owner, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let (mut known, mut blocks) = (None, [Block::ENTRY; 3]);
        lend(owner, &mut |b| {
            known = b.f.constant(condition);
            if known.is_none() {
                blocks = blocks.map(|_| b.f.add_block());
                b.branch(condition, blocks[0], blocks[1]);
            }
        });
        if let Some(truth) = known {
            return arm(owner, truth != 0);
        }
        let ([if_true, if_false, join], mut values) = (blocks, Vec::new());
        for (block, truth) in [(if_true, true), (if_false, false)] {
            lend(owner, &mut |b| b.switch_to(block));
            values = arm(owner, truth);
            lend(owner, &mut |b| b.jump(join, &values));
        }
        lend(owner, &mut |b| {
            b.switch_to(join);
            values = b.params_like(join, &values);
        });
        values
    }

    /// Builds code that runs only if the condition holds.
    pub fn if_then(&mut self, condition: Value, mut body: impl FnMut(&mut Self)) {
        self.if_else(condition, |b, truth| {
            if truth {
                body(b);
            }
            Vec::new()
        });
    }

    /// Builds `while test(state) { state = body(state) }`, and yields the last state.
    pub fn while_loop(
        &mut self,
        initial: &[Value],
        test: impl FnOnce(&mut Self, &[Value]) -> Value,
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let [header, inside, after] = [(); 3].map(|()| self.f.add_block());
        let state = self.params_like(header, initial);
        self.jump(header, initial);
        self.switch_to(header);
        let again = test(self, &state);
        self.branch(again, inside, after);
        self.switch_to(inside);
        let next = body(self, &state);
        self.jump(header, &next);
        self.switch_to(after);
        state
    }

    /// Builds `for (i = start; i < end; i += step) body(i)`, on signed integers.
    pub fn for_loop(&mut self, start: Value, end: Value, step: i64, body: impl FnOnce(&mut Self, Value)) {
        self.while_loop(
            &[start],
            |b, state| b.compare(Compare::SLt, state[0], end),
            |b, state| {
                body(b, state[0]);
                vec![b.with(Binary::Add, state[0], step)]
            },
        );
    }

    /// Gives a block a parameter of each value's type.
    pub fn params_like(&mut self, block: Block, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.f.add_param(block, self.f[value].ty)).collect()
    }
}
