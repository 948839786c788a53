//! Branches, loops and the masks that stand in for them where work-items diverge.

use clforge_ir::{Binary, Block, Edge, Map, Op, Type, Unary, Value, Variable};

use super::along_loop::run_in_vectors;
use super::instruction::Instructions;
use super::prefetch::prefetch_in_loop;
use super::values::{Parts, TileValues};
use crate::analysis::{Node, Wait};
use crate::plan::VectorLoop;

/// The most instructions of an arm that are run in vain rather than skipped.
const UNSKIPPED: usize = 12;

/// Appends a function's code for one tile, and gives all the vectors of each of its results.
///
/// `loops` are those that a tile of one work-item runs in vectors of iterations.
pub fn widen<'t>(t: TileValues<'t, '_, '_>, instructions: Instructions<'t>, loops: &'t [VectorLoop]) -> Vec<Parts> {
    let code = t.code;
    let mut control =
        Control { t, instructions, loops, places: Map::default(), variables: Map::default(), masks: Map::default() };
    control.nodes(&code.tree);
    let parts = 0..control.t.tile.parts();
    code.f[code.end]
        .params
        .iter()
        .map(|&result| parts.clone().map(|part| control.t.vector(result, part)).collect())
        .collect()
}

struct Control<'t, 'f, 's> {
    t: TileValues<'t, 'f, 's>,
    instructions: Instructions<'t>,
    loops: &'t [VectorLoop],
    places: Map<Wait, Block>,
    /// The variables behind each block parameter.
    variables: Map<Value, Vec<Variable>>,
    /// The variables that gather the lanes arriving at each label.
    masks: Map<Block, Vec<Variable>>,
}

impl Control<'_, '_, '_> {
    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Code(block) => {
                    self.t.code.f[*block].insts.iter().for_each(|&inst| self.instructions.emit(&mut self.t, inst))
                }
                Node::Pass(edge) => {
                    for (&param, &arg) in self.t.code.f[edge.target].params.iter().zip(&edge.args) {
                        let shape = self.t.shape(param);
                        self.t.values[param] =
                            self.t.distinct(shape).map(|part| self.t.shaped(arg, part, shape)).collect();
                    }
                }
                Node::If { condition, arms, .. } if self.t.shape(*condition).is_uniform() => {
                    self.uniform_branch(*condition, arms)
                }
                Node::If { block, condition, arms } => self.divergent_branch(Wait::Arm(*block), *condition, arms),
                Node::Scope { label, body } => self.scope(*label, body),
                Node::Loop { entry, body } => self.repeat(entry, body),
                Node::Go { number, edge } => self.go(*number, edge, self.t.mask.clone()),
            }
        }
    }

    fn uniform_branch(&mut self, condition: Value, arms: &[(bool, Vec<Node>); 2]) {
        let (condition, mask) = (self.t.first(condition, 0), self.t.mask.clone());
        let blocks = [(); 2].map(|()| self.t.b.f.add_block());
        self.t.b.branch(condition, blocks[1], blocks[0]);
        for (truth, arm) in arms {
            self.t.b.switch_to(blocks[usize::from(*truth)]);
            self.t.mask = mask.clone();
            self.nodes(arm);
        }
    }

    fn divergent_branch(&mut self, between: Wait, condition: Value, [first, second]: &[(bool, Vec<Node>); 2]) {
        let outer = self.t.mask.clone();
        let block = self.t.b.f.add_block();
        self.places.insert(between, block);

        self.narrow(&outer, condition, first.0);
        match &first.1[..] {
            // The lanes that go the other way will overwrite what they get here, so the mask at hand will do.
            [Node::Go { number, edge }] => self.go(*number, edge, outer.clone()),
            arm => self.arm(arm, between),
        }
        self.t.b.switch_to(block);
        self.narrow(&outer, condition, second.0);
        match self.t.divergence.onward.get(&between) {
            Some(&otherwise) => self.arm(&second.1, otherwise),
            // The first arm never ends, so whoever gets here has taken the second.
            None => self.nodes(&second.1),
        }
    }

    /// Leaves on those of the `outer` lanes whose condition has this value.
    fn narrow(&mut self, outer: &Option<Parts>, condition: Value, truth: bool) {
        let mask = (0..self.t.tile.parts()).map(|part| {
            let holds = self.t.vector(condition, part);
            let chosen = if truth { holds } else { self.t.b.not(holds) };
            outer.as_ref().map_or(chosen, |outer| self.t.b.binary(Binary::And, outer[part], chosen))
        });
        self.t.mask = Some(mask.collect());
    }

    fn arm(&mut self, arm: &[Node], otherwise: Wait) {
        let f = &self.t.code.f;
        let harmless = |node: &Node| match node {
            Node::Code(block) => {
                f[*block].insts.len() <= UNSKIPPED && f[*block].insts.iter().all(|&inst| is_light(&f[inst].op))
            }
            Node::Pass(_) => true,
            // Unless it leads where skipping would, a jump must have somebody to take along.
            Node::Go { number, edge } => {
                self.t.divergence.routes[*number].detour.unwrap_or(Wait::Label(edge.target)) == otherwise
            }
            Node::If { .. } | Node::Scope { .. } | Node::Loop { .. } => false,
        };
        if !arm.iter().all(harmless) {
            self.skip_if_empty(otherwise);
        }
        self.nodes(arm);
    }

    fn skip_if_empty(&mut self, to: Wait) {
        let Some(mask) = self.t.mask.clone() else { return };
        let (any, onward) = (self.t.b.any(&mask), self.t.b.f.add_block());
        self.t.b.branch(any, onward, self.places[&to]);
        self.t.b.switch_to(onward);
    }

    /// Makes the block and the variables for a label.
    fn open(&mut self, label: Block) {
        let block = self.t.b.f.add_block();
        self.places.insert(Wait::Label(label), block);
        for &param in &self.t.code.f[label].params {
            let undefined = self.t.b.undefined(self.t.register_type(param));
            let variables = self.t.registers(param).iter().map(|_| self.variable(undefined)).collect();
            self.variables.insert(param, variables);
        }
        if self.t.divergence.labels[label].divergent_exit {
            let nobody = self.t.b.bits(self.t.wide(Type::BOOL), 0);
            let variables = (0..self.t.tile.parts()).map(|_| self.variable(nobody)).collect();
            self.masks.insert(label, variables);
        }
    }

    fn variable(&mut self, initial: Value) -> Variable {
        let variable = self.t.b.f.add_variable(self.t.b.ty(initial));
        self.t.b.set(variable, initial);
        variable
    }

    /// Takes up the work-items that have arrived at a label. If none can have gone missing, they are those that `entered`.
    fn gather_mask(&mut self, label: Block, entered: Option<Parts>) {
        self.t.mask = self
            .masks
            .get(&label)
            .map(|variables| variables.iter().map(|&variable| self.t.b.get(variable)).collect())
            .or(entered);
    }

    /// Goes to the end of a label's scope, and on to whoever else waits if nobody has arrived.
    fn close(&mut self, label: Block, entered: Option<Parts>) {
        self.t.b.switch_to(self.places[&Wait::Label(label)]);
        self.gather_mask(label, entered);
        let facts = self.t.divergence.labels[label];
        if facts.divergent_exit && facts.divergent_join {
            self.skip_if_empty(self.t.divergence.onward[&Wait::Label(label)]);
        }
    }

    fn read_params(&mut self, label: Block) {
        for &param in &self.t.code.f[label].params {
            let registers: Parts = self.variables[&param].iter().map(|&variable| self.t.b.get(variable)).collect();
            self.t.values[param] = self.t.divided(param, &registers);
        }
    }

    fn scope(&mut self, label: Block, body: &[Node]) {
        let entered = self.t.mask.clone();
        self.open(label);
        self.nodes(body);
        self.close(label, entered);
        self.read_params(label);
    }

    fn repeat(&mut self, entry: &Edge, body: &[Node]) {
        let (header, entered, top) = (entry.target, self.t.mask.clone(), self.t.b.f.add_block());
        self.open(header);
        self.arrive(entry, false, None);
        let (code, tile) = (self.t.code, self.t.tile);
        let has_free_lanes = |id: usize| tile.lanes == 1 || self.t.divergence.runs_alike(&code.f, &code.loops.all[id]);
        if let Some(vector_loop) = self.loops.iter().find(|vector_loop| vector_loop.header == header)
            && code.loops.headed_by(header).is_some_and(has_free_lanes)
        {
            self.vectors_ahead(vector_loop);
        }
        self.t.b.jump(top, &[]);
        self.t.b.switch_to(top);
        self.gather_mask(header, entered.clone());
        self.read_params(header);
        prefetch_in_loop(&mut self.t, header);
        let nobody = self.t.b.bits(self.t.wide(Type::BOOL), 0);
        self.masks.get(&header).into_iter().flatten().for_each(|&variable| self.t.b.set(variable, nobody));
        self.nodes(body);
        self.close(header, entered);
        self.t.b.jump(top, &[]);
    }

    /// Runs a loop's first iterations in vectors, and leaves the loop if those were all.
    fn vectors_ahead(&mut self, planned: &VectorLoop) {
        let f = &self.t.code.f;
        let variables: Vec<Variable> = f[planned.header].params.iter().map(|param| self.variables[param][0]).collect();
        let initial = variables.iter().map(|&variable| self.t.b.get(variable)).collect();
        let (state, has_ended) = run_in_vectors(&mut self.t, planned, initial);
        variables.into_iter().zip(&state).for_each(|(variable, &value)| self.t.b.set(variable, value));
        let Some(exit) = &planned.exit else { return };
        let [leave, stay] = [(); 2].map(|()| self.t.b.f.add_block());
        self.t.b.branch(has_ended, leave, stay);
        self.t.b.switch_to(leave);
        for (param, &arg) in f[exit.target].params.iter().zip(&exit.args) {
            let next = planned.independent.next.iter().position(|&next| next == arg);
            let value = next.map_or_else(|| self.t.first(arg, 0), |n| state[n]);
            self.t.b.set(self.variables[param][0], value);
        }
        self.t.b.jump(self.places[&Wait::Label(exit.target)], &[]);
        self.t.b.switch_to(stay);
    }

    /// `writing` covers the active lanes, and none that is parked at the label.
    fn go(&mut self, number: usize, edge: &Edge, writing: Option<Parts>) {
        let route = self.t.divergence.routes[number];
        self.arrive(edge, route.joins, writing.filter(|_| route.joins));
        self.t.b.jump(self.places[&route.detour.unwrap_or(Wait::Label(edge.target))], &[]);
    }

    /// Records the active lanes at a label, and their arguments in the lanes of `blend`, or in all.
    fn arrive(&mut self, edge: &Edge, joins: bool, blend: Option<Parts>) {
        let f = &self.t.code.f;
        for (&param, &arg) in
            f[edge.target].params.iter().zip(&edge.args).filter(|&(_, &arg)| f[arg].op != Op::Undefined)
        {
            let shape = self.t.shape(param);
            for (parts, variable) in self.t.registers(param).iter().zip(self.variables[&param].clone()) {
                let mut value = self.t.joined(arg, parts, shape);
                if let Some(blend) = &blend {
                    let [part] = parts[..] else { panic!("vectors that are blended share no register") };
                    let parked = self.t.b.get(variable);
                    value = self.t.b.select(blend[part], value, parked);
                }
                self.t.b.set(variable, value);
            }
        }
        for (part, variable) in self.masks.get(&edge.target).cloned().into_iter().flatten().enumerate() {
            let mut mask = self.t.active(part);
            if joins {
                let parked = self.t.b.get(variable);
                mask = self.t.b.binary(Binary::Or, mask, parked);
            }
            self.t.b.set(variable, mask);
        }
    }
}

fn is_light(op: &Op) -> bool {
    let divides = matches!(*op, Op::Binary(operation) if operation.divides() || operation == Binary::FDiv);
    op.can_speculate() && !divides && *op != Op::Unary(Unary::Sqrt)
}
