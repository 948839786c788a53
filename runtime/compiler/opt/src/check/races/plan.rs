//! Decides, for one address space, how large each object's cells are and which stamps each access reads and leaves.

use clforge_abi::Facts;
use clforge_abi::check::{Role, Roles};
use clforge_ir::alias::Origin;
use clforge_ir::{Address, Binary, EntityRef, Function, Id, Map, Op, Set, Space, Value};
use petgraph::unionfind::UnionFind;

use super::fences::Fences;
use super::ordering::Ordering;
use crate::check::objects::Objects;
use crate::check::touch::{Touch, accesses, root_and_step, steps, touches};

/// The largest cell. Wider vectors take several.
const LARGEST_CELL: u64 = 16;

/// One side of a step that may touch the space.
pub struct Side {
    /// The step's first access.
    pub inst: Value,
    pub touch: Touch,
    pub role: Role,
    /// `None` if it is chosen at run time.
    pub object: Option<Value>,
    /// All that it may meet, in its class of objects.
    pub company: Roles,
    stretch: usize,
    grain: u64,
    /// `None` for a copy or a fill.
    bytes: Option<u64>,
}

/// Objects that one access may touch any of, or that may overlap. They share a size of cell.
#[derive(Clone, Copy)]
pub struct Class {
    pub cell_bytes: u64,
    /// The roles that leave stamps.
    pub stamped: Roles,
}

pub struct Plan {
    pub roots: Vec<Value>,
    pub sides: Vec<Side>,
    /// By the one object in it. `None` is the class of those that cannot be told apart.
    classes: Map<Option<Value>, Class>,
    is_chosen_late: bool,
    may_overlap: bool,
}

impl Plan {
    pub fn new(
        f: &Function,
        objects: &Objects,
        ordering: &Ordering,
        fences: &Fences,
        space: Space,
        facts: &Facts,
    ) -> Self {
        let may_overlap = space == Space::Global && !facts.disjoint;
        let is_watched = |root: &Value| objects.known[root].space == space && !objects.known[root].is_trusted;
        let roots: Vec<Value> = objects.roots.iter().copied().filter(is_watched).collect();
        let (origins, mut sides) = (f.origins(), Vec::new());
        for (step, stretch) in stretches(f, fences) {
            for touch in touches(f, step[0]).into_iter().filter(|touch| [space, Space::Generic].contains(&touch.space))
            {
                let object = match origins[touch.address] {
                    Origin::Object(root) if roots.contains(&root) => Some(root),
                    Origin::Unknown if space == Space::Global => None,
                    Origin::Several | Origin::Unknown if !roots.is_empty() => None,
                    _ => continue,
                };
                // Barriers do not order the accesses of different groups.
                let stretch = if space == Space::Local { stretch } else { 0 };
                let (role, grain) = (ordering.role(step[0], touch), grain(f, &step, touch, objects));
                let (bytes, company) = (touch.bytes.map(|each| each * step.len() as u64), Roles::default());
                sides.push(Side { inst: step[0], touch, role, object, company, stretch, grain, bytes });
            }
        }
        let is_chosen_late = sides.iter().any(|side| side.object.is_none());
        if space == Space::Global && facts.dimensions == Some(1) && facts.small && !is_chosen_late && !may_overlap {
            let shared: Set<Value> = roots.iter().copied().filter(|&root| !is_dealt_out(f, root, &sides)).collect();
            sides.retain(|side| side.object.is_some_and(|root| shared.contains(&root)));
        }
        let mut plan = Self { roots, sides: Vec::new(), classes: Map::default(), is_chosen_late, may_overlap };
        let mut present: Map<(usize, Option<Value>), Roles> = Map::default();
        for side in &sides {
            present.entry((side.stretch, plan.key(f, side.object))).or_default().extend([side.role]);
        }
        for side in &mut sides {
            let key = plan.key(f, side.object);
            side.company = present[&(side.stretch, key)];
            let class =
                plan.classes.entry(key).or_insert(Class { cell_bytes: LARGEST_CELL, stamped: Roles::default() });
            class.cell_bytes = class.cell_bytes.min(side.grain);
            class.stamped.extend(side.leaves_stamp(space).then_some(side.role));
        }
        Self { sides, ..plan }
    }

    fn key(&self, f: &Function, object: Option<Value>) -> Option<Value> {
        object.filter(|&root| !(self.is_chosen_late || (self.may_overlap && f[root].op == Op::Param)))
    }

    /// `None` if nothing touches the object.
    pub fn class(&self, f: &Function, object: Option<Value>) -> Option<Class> {
        self.classes.get(&self.key(f, object)).copied()
    }

    /// What may be done to an object.
    pub fn roles(&self, object: Option<Value>) -> Roles {
        self.sides.iter().filter(|side| side.object.is_none() || side.object == object).map(|side| side.role).collect()
    }
}

impl Side {
    /// In local memory, the stamps of writes also tell that a cell has been written.
    pub fn leaves_stamp(&self, space: Space) -> bool {
        self.company.contested().has(self.role) || (space == Space::Local && self.role.writes())
    }
}

/// Whether each work-item of a small, one-dimensional range keeps to the element of an array that its global id picks.
fn is_dealt_out(f: &Function, root: Value, sides: &[Side]) -> bool {
    let mut element_bytes = None;
    sides.iter().filter(|side| side.object == Some(root)).all(|side| {
        let address = Address::of(f, side.touch.address);
        let (&[(index, scale)], Some(bytes)) = (&address.indices[..], side.bytes) else { return false };
        let is_within = (0..=scale.saturating_sub(bytes as i64)).contains(&address.offset);
        address.root == root
            && f.as_id(index) == Some(Id::Global(0))
            && is_within
            && *element_bytes.get_or_insert(scale) == scale
    })
}

/// The accesses of each step that has any, with a number that it shares with all that no barrier on local memory
/// parts it from.
fn stretches(f: &Function, fences: &Fences) -> Vec<(Vec<Value>, usize)> {
    let (mut joined, mut found) = (UnionFind::<usize>::new(f.block_count()), Vec::new());
    for &block in &f.cfg().order {
        let mut stretch = block.index();
        for step in steps(f, &f[block].insts) {
            if fences.orders(f, step[0], Space::Local) {
                stretch = joined.new_set();
            }
            found.extend(Some((accesses(f, step), stretch)).filter(|(accesses, _)| !accesses.is_empty()));
        }
        for edge in f[block].terminator.edges() {
            joined.union(stretch, edge.target.index());
        }
    }
    found.into_iter().map(|(accesses, stretch)| (accesses, joined.find_mut(stretch))).collect()
}

/// A power of two that divides both the offset and the length of an access that is allowed to happen.
fn grain(f: &Function, accesses: &[Value], touch: Touch, objects: &Objects) -> u64 {
    let (root, step) = root_and_step(f, touch.address);
    let start = if objects.known.contains_key(&root) { step.max(touch.align.into()) } else { touch.align.into() };
    let length = touch.bytes.map(|each| each * accesses.len() as u64).unwrap_or_else(|| {
        let length = f[accesses[0]].args[2];
        let factor = if f[length].op == Op::Binary(Binary::Mul) { f[length].args[1] } else { length };
        f.constant(factor).unwrap_or(1)
    });
    1 << (start | length | LARGEST_CELL).trailing_zeros()
}
