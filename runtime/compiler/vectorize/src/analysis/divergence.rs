//! Finds each value's shape and each jump's route, which depend on one another.
//!
//! Work-items that reach a label while others are still on their way are *parked* there. A jump is a real one unless
//! it would pass parked work-items, or the other arm of a divergent branch: then it parks its own, and control goes to
//! those that wait. So uniform branches and loops stay scalar even inside divergent code. This is Moll and Hack's
//! partial linearisation, on a tree.

use clforge_abi::{Tile, Walk};
use clforge_ir::{Access, Block, Edge, Function, Id, Loop, Map, Op, Set, Space, Table, Type, Value};

use super::context::ContextSlots;
use super::guards::{Guard, guard, guardable, rare_conditions};
use super::shape::{Shape, derive};
use super::structure::{Node, Structured};

/// A place where work-items wait for their turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    /// At the end of a scope, or for a loop's next iteration.
    Label(Block),
    /// For the second arm of the branch that ends this block.
    Arm(Block),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    /// Others may be parked at the label already.
    pub joins: bool,
    /// Where control goes, if not to the label.
    pub detour: Option<Wait>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label {
    /// Work-items may arrive at different times, and are then parked here.
    pub divergent_join: bool,
    /// Fewer may arrive than entered its scope or began its iteration.
    pub divergent_exit: bool,
}

/// Whose differences are asked for.
#[derive(Clone, Copy)]
pub enum Among {
    WorkGroup,
    /// A tile, with the bytes of private memory for each of its vectors.
    Tile(Tile, u64),
}

/// What is known of a value's shape. A block parameter's only ever moves down this list, and then down the lattice.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The walk has not met it, and never will if it stands in no reachable block.
    Unvisited,
    /// A parameter that has been passed only undefined values, for which any shape will do.
    Undefined,
    Known(Shape),
}

pub struct Divergence {
    pub tile: Tile,
    shapes: Table<Value, State>,
    pub guards: Map<Value, Guard>,
    pub routes: Vec<Route>,
    pub labels: Table<Block, Label>,
    /// Where control goes if nobody turns out to be waiting at a place.
    pub onward: Map<Wait, Wait>,
    /// Whether some work-items may have ended when the others reach a barrier.
    pub ended_before_barrier: bool,
    /// Whether some may be elsewhere.
    pub apart_at_barrier: bool,
}

impl Divergence {
    pub fn new(code: &Structured, among: Among, slots: &ContextSlots) -> Self {
        let f = &code.f;
        let tile = match among {
            Among::WorkGroup => Tile { lanes: 64, columns: 2, rows: 2, ..Tile::SCALAR },
            Among::Tile(tile, _) => tile,
        };
        let result = Self {
            tile,
            shapes: f.value_ids().map(|value| initial(code, value, among, tile)).collect(),
            guards: Map::default(),
            routes: vec![Route::default(); code.jumps],
            labels: f.per_block(Label::default()),
            onward: Map::default(),
            ended_before_barrier: false,
            apart_at_barrier: false,
        };
        let mut walker = Walker {
            code,
            slots,
            result,
            among,
            clean: clean_blocks(code, &|op| commits(op, slots, tile)),
            may_guard: (tile.walk == Walk::WholeGroup).then(|| guardable(code)),
            rare: rare_conditions(f),
            open: Vec::new(),
            parked_within: Map::default(),
            changed: true,
        };
        while std::mem::take(&mut walker.changed) {
            walker.walk(&code.tree);
        }
        walker.result
    }

    /// # Panics
    /// If the value is no part of the code that can run.
    pub fn shape(&self, value: Value) -> Shape {
        self.shape_if_reached(value).expect("a value that is used has a shape")
    }

    /// Whether all work-items that enter a loop compute the same in it, from nothing of their own.
    pub fn runs_alike(&self, f: &Function, body: &Loop) -> bool {
        let is_uniform = |&value: &Value| self.shape_if_reached(value).is_some_and(|shape| shape.is_uniform());
        let is_alike = |inst: &Value| {
            !matches!(f[*inst].op, Op::Save(_) | Op::Restore(_) | Op::Atomic(..) | Op::SubGroup(_) | Op::Call(_))
                && f[*inst].args.iter().all(is_uniform)
                && (f[*inst].ty == Type::VOID || is_uniform(inst))
        };
        let all_alike = |&block: &Block| {
            f[block].params.iter().all(is_uniform)
                && f[block].insts.iter().all(is_alike)
                && f[block].terminator.uses().all(|value| is_uniform(&value))
        };
        !self.labels[body.header].divergent_exit && body.blocks.iter().all(all_alike)
    }

    pub fn shape_if_reached(&self, value: Value) -> Option<Shape> {
        match self.shapes[value] {
            State::Unvisited => None,
            State::Undefined => Some(Shape::UNIFORM),
            State::Known(shape) => Some(shape),
        }
    }
}

/// What is known before the walk: the shapes of unplaced values and of the kernel's arguments.
fn initial(code: &Structured, value: Value, among: Among, tile: Tile) -> State {
    let along = |step: u64| Shape { stride: Some(1), step: Some(step as i64), ..Shape::UNIFORM };
    let shape = match (&code.f[value].op, among) {
        (Op::Const(bits), _) => Shape::UNIFORM.with_zeros(bits.trailing_zeros()),
        (
            Op::Id(Id::Position(_) | Id::Lane | Id::PrivateOffset) | Op::Alloca { space: Space::Private, .. },
            Among::WorkGroup,
        ) => Shape::VARYING,
        (Op::Id(Id::Position(0)), Among::Tile(tile, _)) => along(tile.lanes.into()).with_zeros(tile.width().ilog2()),
        (Op::Id(Id::Position(1)), _) => Shape { pitch: Some(1), ..Shape::UNIFORM },
        (Op::Id(Id::Lane), _) => along(0),
        (Op::Id(Id::PrivateOffset), Among::Tile(_, bytes)) => {
            Shape { step: Some(bytes as i64), pitch: None, ..Shape::UNIFORM }
        }
        (op, _) if op.is_unplaced() => Shape::UNIFORM,
        (Op::Param, _) if let Some(n) = code.f.params().iter().position(|&param| param == value) => code.arguments[n],
        (Op::Param, _) => return State::Undefined,
        _ => return State::Unvisited,
    };
    State::Known(shape.within(tile))
}

/// Whether a tile that has run this instruction can no longer start again.
fn commits(op: &Op, slots: &ContextSlots, tile: Tile) -> bool {
    let is_whole_group = tile.walk == Walk::WholeGroup;
    match op {
        // A work-group that starts again has no use for what its local memory held.
        Op::Store(Access { space: Space::Local, .. })
        | Op::Atomic(_, Space::Local | Space::Private)
        | Op::Barrier
        | Op::Fence(_)
            if is_whole_group =>
        {
            false
        }
        Op::Store(access) if access.space == Space::Private => slots.has_barriers(),
        // A fault that is reported twice is listed once.
        Op::Support { name, .. } if **name == *clforge_abi::support::REPORT => false,
        _ => op.has_effect(),
    }
}

/// For each block, whether no work-item of the tile can have changed memory by its start.
///
/// Divergent arms run one after the other, so this goes by the order of the tree and not by the function's edges.
fn clean_blocks(code: &Structured, commits: &dyn Fn(&Op) -> bool) -> Table<Block, bool> {
    fn mark(
        code: &Structured,
        commits: &dyn Fn(&Op) -> bool,
        nodes: &[Node],
        clean: &mut bool,
        marks: &mut Table<Block, bool>,
    ) {
        let commits_in = |block: &Block| code.f[*block].insts.iter().any(|&inst| commits(&code.f[inst].op));
        for node in nodes {
            match node {
                Node::Code(block) => marks[*block] = std::mem::replace(clean, *clean && !commits_in(block)),
                Node::If { arms, .. } => arms.iter().for_each(|(_, arm)| mark(code, commits, arm, clean, marks)),
                Node::Scope { body, .. } => mark(code, commits, body, clean, marks),
                Node::Loop { entry, body } => {
                    *clean = *clean
                        && !code
                            .loops
                            .of(entry.target)
                            .is_some_and(|id| code.loops.all[id].blocks.iter().any(commits_in));
                    mark(code, commits, body, clean, marks);
                }
                Node::Pass(_) | Node::Go { .. } => {}
            }
        }
    }
    let mut marks = code.f.per_block(false);
    mark(code, commits, &code.tree, &mut true, &mut marks);
    marks
}

struct Walker<'c> {
    code: &'c Structured,
    slots: &'c ContextSlots,
    result: Divergence,
    among: Among,
    clean: Table<Block, bool>,
    /// `None` if any value may have a guard.
    may_guard: Option<Table<Value, bool>>,
    rare: Map<Value, bool>,
    /// The places around the current node, outermost first, and whether anybody may be waiting at each.
    open: Vec<(Wait, bool)>,
    /// For each loop, the places at which an earlier iteration may have parked somebody.
    parked_within: Map<Block, Set<Wait>>,
    changed: bool,
}

impl Walker<'_> {
    fn walk(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Code(block) => self.code(*block),
                Node::Pass(edge) => self.arrive(edge, false),
                Node::If { block, condition, arms: [(_, first), (_, second)] } => {
                    if self.result.shape(*condition).is_uniform() {
                        self.walk(first);
                    } else {
                        self.enclose(Wait::Arm(*block), true, first);
                    }
                    self.walk(second);
                }
                Node::Scope { label, body } => self.enclose(Wait::Label(*label), false, body),
                Node::Loop { entry, body } => {
                    self.arrive(entry, false);
                    let earlier = self.parked_within.remove(&entry.target).unwrap_or_default();
                    self.open.iter_mut().for_each(|(place, waiting)| *waiting |= earlier.contains(place));
                    let before = self.waiting().len();
                    self.enclose(Wait::Label(entry.target), false, body);
                    let after = self.waiting();
                    self.changed |= after.len() != before;
                    self.parked_within.insert(entry.target, after);
                }
                Node::Go { number, edge } => self.go(*number, edge),
            }
        }
    }

    fn waiting(&self) -> Set<Wait> {
        self.open.iter().filter(|(_, waiting)| *waiting).map(|&(place, _)| place).collect()
    }

    fn enclose(&mut self, place: Wait, waiting: bool, body: &[Node]) {
        self.open.push((place, waiting));
        self.walk(body);
        self.open.pop();
        if let Some(&(next, _)) = self.open.iter().rfind(|(_, waiting)| *waiting) {
            self.result.onward.insert(place, next);
        }
    }

    fn go(&mut self, number: usize, edge: &Edge) {
        let depth = self
            .open
            .iter()
            .rposition(|&(place, _)| place == Wait::Label(edge.target))
            .expect("a jump lies within the scope of its label");
        let detour = self.open[depth + 1..].iter().rfind(|(_, waiting)| *waiting).map(|&(place, _)| place);
        let joins = self.open[depth].1;
        if detour.is_some() {
            self.open[depth].1 = true;
            self.result.labels[edge.target].divergent_join = true;
            for (place, _) in &self.open[depth + 1..] {
                if let Wait::Label(passed) = place {
                    self.result.labels[*passed].divergent_exit = true;
                }
            }
        }
        self.result.routes[number] = Route { joins, detour };
        self.arrive(edge, joins);
    }

    fn arrive(&mut self, edge: &Edge, joins: bool) {
        let f = &self.code.f;
        for (&param, &arg) in
            f[edge.target].params.iter().zip(&edge.args).filter(|&(_, &arg)| f[arg].op != Op::Undefined)
        {
            let (before, passed) = (self.result.shapes[param], self.result.shape(arg));
            let passed = if joins { Shape { loaded: passed.loaded, ..Shape::VARYING } } else { passed };
            let joined = if let State::Known(before) = before { before.join(passed) } else { passed };
            let after = State::Known(joined.within(self.result.tile));
            self.changed |= after != before;
            self.result.shapes[param] = after;
        }
    }

    fn code(&mut self, block: Block) {
        let (f, tile) = (&self.code.f, self.result.tile);
        let mut clean = tile.speculate && self.clean[block];
        for &inst in &f[block].insts {
            let (result, op) = (&self.result, &f[inst].op);
            let mut shape = match op {
                Op::Restore(slot) if !self.slots.is_shared(*slot) => {
                    Shape { loaded: false, ..Shape::VARYING }.within(tile)
                }
                Op::Load(access) if access.volatile && matches!(self.among, Among::WorkGroup) => Shape::VARYING,
                Op::SubGroup(_) if matches!(self.among, Among::WorkGroup) => Shape::VARYING,
                _ => derive(f, inst, tile, |arg| result.shape(arg)),
            };
            let can_gain = clean && (shape.stride.is_none() || (matches!(op, Op::Compare(_)) && !shape.is_uniform()));
            let rare =
                || self.rare.get(&inst).filter(|_| op.is_pure()).map(|&truth| (Guard::Never(truth), Shape::UNIFORM));
            let agreed = |arg: Value| result.guards.contains_key(&arg);
            let usual = || {
                guard(f, inst, tile, |arg| result.shape(arg), agreed)
                    .filter(|_| self.may_guard.as_ref().is_none_or(|values| values[inst]))
            };
            match can_gain.then(|| rare().or_else(usual)).flatten() {
                Some((guard, better)) => {
                    shape = better.within(tile);
                    self.result.guards.insert(inst, guard);
                }
                None if clean => drop(self.result.guards.remove(&inst)),
                None => {}
            }
            self.result.shapes[inst] = State::Known(shape);
            clean &= !commits(op, self.slots, tile);
            if *op == Op::Barrier {
                self.result.ended_before_barrier |= self.open[0].1;
                self.result.apart_at_barrier |= self.open[1..].iter().any(|(_, waiting)| *waiting);
            }
        }
    }
}
