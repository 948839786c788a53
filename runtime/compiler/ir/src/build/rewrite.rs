//! Copies code through a [`Builder`], which folds it, while a hook replaces the instructions that it cares for.

use smallvec::SmallVec;

use super::Builder;
use crate::code::{Block, Edge, Function, Map, Op, Table, Terminator, Value, Variable};

/// A new function with the code of `old`. Where the hook returns a value, that stands for the old one; the hook sees
/// each instruction in order, and each unplaced value at its first use.
pub fn rewrite(
    old: &Function,
    mut hook: impl FnMut(&mut Rewriter<'_>, &mut Builder<'_>, Value) -> Option<Value>,
) -> Function {
    rewrite_with(old, &mut hook)
}

/// Not generic, so that it is compiled once.
fn rewrite_with(old: &Function, hook: &mut Hook<'_>) -> Function {
    let mut new = old.empty_copy();
    let params = new.params().to_vec();
    Rewriter::new(old).copy_body(&mut Builder::new(&mut new, Block::ENTRY), &params, None, hook);
    new
}

/// What has become of one function's values and blocks in the function being built.
pub struct Rewriter<'o> {
    pub old: &'o Function,
    /// The old block being copied.
    pub block: Block,
    values: Table<Value, Option<Value>>,
    variables: Map<Variable, Variable>,
}

type Hook<'h> = dyn FnMut(&mut Rewriter<'_>, &mut Builder<'_>, Value) -> Option<Value> + 'h;

impl<'o> Rewriter<'o> {
    pub fn new(old: &'o Function) -> Self {
        Self { old, block: Block::ENTRY, values: old.per_value(None), variables: Map::default() }
    }

    /// For copying blocks within one function, of which `old` is a clone: all that is not copied stands for itself.
    pub fn in_place(old: &'o Function) -> Self {
        let variables = old.variable_ids().map(|variable| (variable, variable)).collect();
        Self { old, block: Block::ENTRY, values: old.value_ids().map(Some).collect(), variables }
    }

    pub fn define(&mut self, old: Value, new: Value) {
        self.values[old] = Some(new);
    }

    /// What stands for an old value. An unplaced one is copied if nothing does yet.
    pub fn value(&mut self, b: &mut Builder<'_>, old: Value) -> Value {
        *self.values[old].get_or_insert_with(|| {
            let inst = &self.old[old];
            // What neither floats nor has been copied stands in a block that is never reached.
            let new = b.f.create(if inst.op.is_unplaced() { inst.op.clone() } else { Op::Undefined }, inst.ty, &[]);
            if matches!(inst.op, Op::Id(_)) {
                b.f[new].range = inst.range;
            }
            if matches!(inst.op, Op::Alloca { .. }) {
                b.f[new].location = inst.location;
            }
            new
        })
    }

    /// What stands for an old instruction's arguments.
    pub fn args(&mut self, b: &mut Builder<'_>, old: Value) -> SmallVec<[Value; 4]> {
        let args = &self.old[old].args;
        args.iter().map(|&arg| self.value(b, arg)).collect()
    }

    /// Appends a copy of an old instruction.
    pub fn copy(&mut self, b: &mut Builder<'_>, old: Value) -> Value {
        let (inst, args) = (&self.old[old], self.args(b, old));
        let mut variable =
            |old: Variable| *self.variables.entry(old).or_insert_with(|| b.f.add_variable(self.old[old]));
        let op = match inst.op {
            Op::Get(old) => Op::Get(variable(old)),
            Op::Set(old) => Op::Set(variable(old)),
            ref op => op.clone(),
        };
        b.location = inst.location;
        b.push(op, inst.ty, &args)
    }

    /// Appends copies of a block's instructions.
    pub fn copy_insts(&mut self, b: &mut Builder<'_>, block: Block, hook: &mut Hook<'_>) {
        let old = self.old;
        self.block = block;
        for &value in &old[block].insts {
            b.location = old[value].location;
            old[value].args.iter().for_each(|&arg| self.offer_unplaced(b, arg, hook));
            let new = hook(self, b, value).unwrap_or_else(|| self.copy(b, value));
            self.define(value, new);
        }
        old[block].terminator.uses().for_each(|value| self.offer_unplaced(b, value, hook));
    }

    /// What a hook makes of an unplaced value is kept only if it floats too: otherwise it belongs to its block.
    fn offer_unplaced(&mut self, b: &mut Builder<'_>, old: Value, hook: &mut Hook<'_>) {
        let settled = self.values[old].is_some_and(|new| b.f[new].op.is_unplaced());
        if self.old[old].op.is_unplaced()
            && !settled
            && let Some(new) = hook(self, b, old)
        {
            self.define(old, new);
        }
    }

    /// Appends the whole function, with `args` for its parameters. Its returns jump to `exit`, if there is one.
    pub fn copy_body(&mut self, b: &mut Builder<'_>, args: &[Value], exit: Option<Block>, hook: &mut Hook<'_>) {
        let (old, cfg) = (self.old, self.old.cfg());
        let mut blocks: Table<Block, Option<Block>> = old.per_block(None);
        blocks[Block::ENTRY] = Some(b.block());
        old.params().iter().zip(args).for_each(|(&param, &arg)| self.define(param, arg));
        // A block that only retreating edges still reach is copied in a later round.
        let mut done = old.per_block(false);
        let mut again = true;
        while std::mem::take(&mut again) {
            for &block in &cfg.order {
                let Some(new) = blocks[block].filter(|_| !done[block]) else { continue };
                done[block] = true;
                if new != b.block() {
                    b.switch_to(new);
                }
                self.copy_insts(b, block, hook);
                self.copy_terminator(b, block, exit, |this, b, edge| {
                    again |= cfg.retreats(block, edge.target) && !done[edge.target];
                    let sole = cfg.predecessors(edge.target).len() == 1;
                    this.enter(b, edge, sole, &mut blocks[edge.target])
                });
            }
        }
    }

    /// The new edge for an old one. `target` is made if need be; if the edge is its `sole` one, without parameters.
    pub fn enter(&mut self, b: &mut Builder<'_>, edge: &Edge, sole: bool, target: &mut Option<Block>) -> Edge {
        let mut args: Vec<Value> = edge.args.iter().map(|&arg| self.value(b, arg)).collect();
        let target = *target.get_or_insert_with(|| {
            let (block, old) = (b.f.add_block(), self.old);
            let params = if sole { std::mem::take(&mut args) } else { b.params_like(block, &args) };
            for (&old_param, param) in old[edge.target].params.iter().zip(params) {
                if !sole {
                    b.f[param].range = old[old_param].range;
                }
                self.define(old_param, param);
            }
            block
        });
        Edge { target, args }
    }

    /// Ends the current block as an old one ends. `follow` is asked only for the edges that can be taken.
    pub fn copy_terminator(
        &mut self,
        b: &mut Builder<'_>,
        block: Block,
        exit: Option<Block>,
        mut follow: impl FnMut(&mut Self, &mut Builder<'_>, &Edge) -> Edge,
    ) {
        let old = self.old;
        let taken = match &old[block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => {
                let condition = self.value(b, *condition);
                let Some(truth) = b.f.constant(condition) else {
                    let (if_true, if_false) = (follow(self, b, &edges[0]), follow(self, b, &edges[1]));
                    return b.branch(condition, if_true, if_false);
                };
                &edges[usize::from(truth == 0)]
            }
            Terminator::Return(values) => {
                let args = values.iter().map(|&value| self.value(b, value)).collect();
                return b.end(match exit {
                    Some(target) => Terminator::Jump(Edge { target, args }),
                    None => Terminator::Return(args),
                });
            }
            Terminator::Unreachable => return b.end(Terminator::Unreachable),
        };
        let edge = follow(self, b, taken);
        b.end(Terminator::Jump(edge));
    }
}
