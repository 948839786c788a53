//! Branches, loops and the masks that stand in for them where work-items diverge.

use clforge_ir::{Binary, Block, Edge, Op, Type, Unary, Value, Variable};

use super::{Parts, Widener};
use crate::divergence::Wait;
use crate::structure::Node;

/// The most instructions of an arm that are run in vain rather than skipped.
const UNGUARDED: usize = 12;

impl Widener<'_, '_, '_> {
    pub(super) fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Code(block) => self.code.f[*block].insts.iter().for_each(|&inst| self.instruction(inst)),
                Node::Pass(edge) => {
                    for (&param, &arg) in self.code.f[edge.target].params.iter().zip(&edge.args) {
                        let shape = self.shape(param);
                        self.values[param.index()] =
                            self.distinct(shape).map(|part| self.shaped(arg, part, shape)).collect();
                    }
                }
                Node::If { condition, arms, .. } if self.shape(*condition).is_uniform() => {
                    self.uniform_branch(*condition, arms)
                }
                Node::If { block, condition, arms } => self.divergent_branch(Wait::Arm(*block), *condition, arms),
                Node::Scope { label, body } => self.scope(*label, body),
                Node::Loop { entry, body } => self.repeat(entry, body),
                Node::Go { number, edge } => self.go(*number, edge, self.mask.clone()),
            }
        }
    }

    fn uniform_branch(&mut self, condition: Value, arms: &[(bool, Vec<Node>); 2]) {
        let (condition, mask) = (self.first(condition, 0), self.mask.clone());
        let blocks = [(); 2].map(|()| self.b.f.add_block());
        self.b.branch(condition, blocks[1], blocks[0]);
        for (truth, arm) in arms {
            self.b.switch_to(blocks[usize::from(*truth)]);
            self.mask = mask.clone();
            self.nodes(arm);
        }
    }

    fn divergent_branch(&mut self, between: Wait, condition: Value, [first, second]: &[(bool, Vec<Node>); 2]) {
        let outer = self.mask.clone();
        let block = self.b.f.add_block();
        self.places.insert(between, block);

        self.narrow(&outer, condition, first.0);
        match &first.1[..] {
            // The lanes that go the other way will overwrite what they get here, so the mask at hand will do.
            [Node::Go { number, edge }] => self.go(*number, edge, outer.clone()),
            arm => self.arm(arm, between),
        }
        self.b.switch_to(block);
        self.narrow(&outer, condition, second.0);
        match self.divergence.onward.get(&between) {
            Some(&otherwise) => self.arm(&second.1, otherwise),
            // The first arm never ends, so whoever gets here has taken the second.
            None => self.nodes(&second.1),
        }
    }

    /// Leaves on those of the `outer` lanes whose condition has this value.
    fn narrow(&mut self, outer: &Option<Parts>, condition: Value, truth: bool) {
        let mask = (0..self.tile.parts()).map(|part| {
            let holds = self.vector(condition, part);
            let chosen = if truth { holds } else { self.b.not(holds) };
            outer.as_ref().map_or(chosen, |outer| self.b.binary(Binary::And, outer[part], chosen))
        });
        self.mask = Some(mask.collect());
    }

    fn arm(&mut self, arm: &[Node], otherwise: Wait) {
        let f = &self.code.f;
        let harmless = |node: &Node| match node {
            Node::Code(block) => {
                f[*block].insts.len() <= UNGUARDED && f[*block].insts.iter().all(|&inst| is_light(&f[inst].op))
            }
            Node::Pass(_) => true,
            // Unless it leads where skipping would, a jump must have somebody to take along.
            Node::Go { number, edge } => {
                self.divergence.routes[*number].detour.unwrap_or(Wait::Label(edge.target)) == otherwise
            }
            Node::If { .. } | Node::Scope { .. } | Node::Loop { .. } => false,
        };
        if !arm.iter().all(harmless) {
            self.skip_if_empty(otherwise);
        }
        self.nodes(arm);
    }

    fn skip_if_empty(&mut self, to: Wait) {
        let Some(mask) = self.mask.clone() else { return };
        let (any, onward) = (self.any(&mask), self.b.f.add_block());
        self.b.branch(any, onward, self.places[&to]);
        self.b.switch_to(onward);
    }

    /// Makes the block and the variables for a label.
    fn open(&mut self, label: Block) {
        let block = self.b.f.add_block();
        self.places.insert(Wait::Label(label), block);
        for &param in &self.code.f[label].params {
            let (shape, ty) = (self.shape(param), self.code.f[param].ty);
            let undefined = self.b.undefined(if shape.stride.is_some() { ty } else { self.wide(ty) });
            let variables = self.distinct(shape).map(|_| self.variable(undefined)).collect();
            self.variables.insert(param, variables);
        }
        if self.divergence.labels[label.index()].leaks {
            let nobody = self.b.bits(self.wide(Type::BOOL), 0);
            let variables = (0..self.tile.parts()).map(|_| self.variable(nobody)).collect();
            self.masks.insert(label, variables);
        }
    }

    fn variable(&mut self, initial: Value) -> Variable {
        let variable = self.b.f.add_variable(self.b.ty(initial));
        self.b.set(variable, initial);
        variable
    }

    /// Takes up the work-items that have arrived at a label. If none can have gone missing, they are those that `entered`.
    fn gather_mask(&mut self, label: Block, entered: Option<Parts>) {
        self.mask = self
            .masks
            .get(&label)
            .map(|variables| variables.iter().map(|&variable| self.b.get(variable)).collect())
            .or(entered);
    }

    /// Goes to the end of a label's scope, and on to whoever else waits if nobody has arrived.
    fn close(&mut self, label: Block, entered: Option<Parts>) {
        self.b.switch_to(self.places[&Wait::Label(label)]);
        self.gather_mask(label, entered);
        let facts = self.divergence.labels[label.index()];
        if facts.leaks && facts.parks {
            self.skip_if_empty(self.divergence.onward[&Wait::Label(label)]);
        }
    }

    fn read_params(&mut self, label: Block) {
        for param in &self.code.f[label].params {
            self.values[param.index()] = self.variables[param].iter().map(|&variable| self.b.get(variable)).collect();
        }
    }

    fn scope(&mut self, label: Block, body: &[Node]) {
        let entered = self.mask.clone();
        self.open(label);
        self.nodes(body);
        self.close(label, entered);
        self.read_params(label);
    }

    fn repeat(&mut self, entry: &Edge, body: &[Node]) {
        let (header, entered, top) = (entry.target, self.mask.clone(), self.b.f.add_block());
        self.open(header);
        self.arrive(entry, false, None);
        self.b.jump(top, &[]);
        self.b.switch_to(top);
        self.gather_mask(header, entered.clone());
        self.read_params(header);
        let nobody = self.b.bits(self.wide(Type::BOOL), 0);
        self.masks.get(&header).into_iter().flatten().for_each(|&variable| self.b.set(variable, nobody));
        self.nodes(body);
        self.close(header, entered);
        self.b.jump(top, &[]);
    }

    /// `writing` covers the active lanes, and none that is parked at the label.
    fn go(&mut self, number: usize, edge: &Edge, writing: Option<Parts>) {
        let route = self.divergence.routes[number];
        self.arrive(edge, route.joins, writing.filter(|_| route.joins));
        self.b.jump(self.places[&route.detour.unwrap_or(Wait::Label(edge.target))], &[]);
    }

    /// Records the active lanes at a label, and their arguments in the lanes of `blend`, or in all.
    fn arrive(&mut self, edge: &Edge, joins: bool, blend: Option<Parts>) {
        let f = &self.code.f;
        for (&param, &arg) in
            f[edge.target].params.iter().zip(&edge.args).filter(|&(_, &arg)| f[arg].op != Op::Undefined)
        {
            let shape = self.shape(param);
            for (part, variable) in self.distinct(shape).zip(self.variables[&param].clone()) {
                let mut value = self.shaped(arg, part, shape);
                if let Some(blend) = &blend {
                    let parked = self.b.get(variable);
                    value = self.b.select(blend[part], value, parked);
                }
                self.b.set(variable, value);
            }
        }
        for (part, variable) in self.masks.get(&edge.target).cloned().into_iter().flatten().enumerate() {
            let mut mask = self.mask_or_all(self.mask_of(part));
            if joins {
                let parked = self.b.get(variable);
                mask = self.b.binary(Binary::Or, mask, parked);
            }
            self.b.set(variable, mask);
        }
    }
}

fn is_light(op: &Op) -> bool {
    let divides = matches!(*op, Op::Binary(operation) if operation.divides() || operation == Binary::FDiv);
    op.can_speculate() && !divides && *op != Op::Unary(Unary::Sqrt)
}
