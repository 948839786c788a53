//! Finds the packs: scalars that one vector instruction can compute.

use clforge_ir::{Binary, Block, Function, Map, Op, Scalar, Sorting, Table, Type, Unary, Value};

/// The fewest and the most members of a pack.
const NARROWEST: usize = 4;
const WIDEST: usize = 16;

/// A value for each lane of a vector, or `None` where any will do.
pub type Lanes = Vec<Option<Value>>;

/// Scalars that are alike, in the lanes of one vector. An idle lane computes in vain, which no operation minds.
pub struct Pack(pub Lanes);

impl Pack {
    /// Each with its lane.
    pub fn members(&self) -> impl Iterator<Item = (usize, Value)> {
        self.0.iter().enumerate().filter_map(|(lane, member)| Some((lane, (*member)?)))
    }

    pub fn first(&self) -> Value {
        self.members().next().expect("a pack has members").1
    }

    pub fn map(&self, operand: impl Fn(Value) -> Value) -> Lanes {
        self.0.iter().map(|member| member.map(&operand)).collect()
    }
}

/// An integer that combines many by one operation, in an order that does not matter.
pub struct Reduction {
    pub operation: Binary,
    /// The operands that are the members of packs, and the others.
    pub packed: Vec<Vec<Value>>,
    pub others: Vec<Value>,
}

#[derive(Default)]
pub struct Found {
    pub packs: Vec<Pack>,
    /// Each member's pack and lane.
    pub lanes: Map<Value, (usize, usize)>,
    pub reductions: Map<Value, Reduction>,
}

/// Where an instruction or a parameter stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: Block,
    /// How many instructions with an effect come before it in its block.
    effects: usize,
    position: usize,
}

struct Finder<'f> {
    f: &'f Function,
    places: Table<Value, Option<Place>>,
    incoming: Table<Value, Vec<Value>>,
    found: Found,
}

pub fn find(f: &Function) -> Found {
    let (cfg, mut places) = (f.cfg(), f.per_value(None));
    for &block in &cfg.order {
        let mut effects = 0;
        let params = if block == Block::ENTRY { &[][..] } else { &f[block].params };
        for (position, &value) in params.iter().chain(&f[block].insts).enumerate() {
            places[value] = Some(Place { block, effects, position });
            effects += usize::from(f[value].op.has_effect());
        }
    }
    let mut finder = Finder { f, places, incoming: f.incoming(), found: Found::default() };
    for run in cfg.order.iter().flat_map(|&block| store_runs(f, block)) {
        in_packs(&run).for_each(|stores| finder.grow(stores));
    }
    for body in &f.loops().all {
        let edges = body.blocks.iter().flat_map(|&block| f[block].terminator.edges());
        finder.grow_from_carried(
            edges.filter(|edge| edge.target == body.header).flat_map(|edge| &edge.args).copied().collect(),
        );
    }

    let mut uses = f.per_value(0u32);
    f.uses().for_each(|(_, value)| uses[value] += 1);
    // From the end, the sum of a vector's components is met before any sum within one component.
    let mut is_inner = f.per_value(false);
    for &root in cfg.order.iter().rev().flat_map(|&block| f[block].insts.iter().rev()) {
        if !is_inner[root] && !finder.found.lanes.contains_key(&root) {
            finder.grow_from_tree(root, &uses, &mut is_inner);
        }
    }
    finder.found
}

/// Cuts a list into the widest packs. A few may be left over.
fn in_packs(mut values: &[Value]) -> impl Iterator<Item = &[Value]> {
    std::iter::from_fn(move || {
        let width = (values.len() >= NARROWEST).then(|| WIDEST.min(1 << values.len().ilog2()))?;
        values.split_off(..width)
    })
}

/// The lists of stores to one element after another, with no other access between them.
fn store_runs(f: &Function, block: Block) -> Vec<Vec<Value>> {
    let accesses: Vec<Value> = f[block].insts.iter().copied().filter(|&inst| !f[inst].op.is_pure()).collect();
    let runs = accesses.chunk_by(|&a, &b| matches!(f[a].op, Op::Store(_)) && are_alike(f, a, b) && adjoin(f, a, b));
    runs.filter(|run| run.len() >= NARROWEST).map(<[Value]>::to_vec).collect()
}

fn are_alike(f: &Function, a: Value, b: Value) -> bool {
    let kind = |value: Value| match f[value].op {
        Op::Load(access) => Op::Load(clforge_ir::Access { align: 0, ..access }),
        Op::Store(access) => Op::Store(clforge_ir::Access { align: 0, ..access }),
        ref op => op.clone(),
    };
    let types = |value: Value| f[value].args.iter().map(|&arg| f[arg].ty).chain([f[value].ty]);
    kind(a) == kind(b) && types(a).eq(types(b))
}

/// Whether the second of two stores is to the element after the first's.
fn adjoin(f: &Function, a: Value, b: Value) -> bool {
    let (ty, (base, offset)) = (f[f[a].args[1]].ty, f.split_offset(f[a].args[0]));
    ty != Type::BOOL && f.split_offset(f[b].args[0]) == (base, offset.wrapping_add(ty.bytes() as i64))
}

/// Loads as the lanes of one. Its first and last lanes must be among them, so that it cannot fault.
pub fn in_memory_order(f: &Function, loads: &[Value], lanes: usize) -> Option<Pack> {
    let (ty, place) = (f[loads[0]].ty, |load: Value| f.split_offset(f[load].args[0]));
    let (base, start) = loads.iter().map(|&load| place(load)).min()?;
    let at = |lane: usize| (base, start.wrapping_add(lane as i64 * ty.bytes() as i64));
    let pack = Pack((0..lanes).map(|lane| loads.iter().copied().find(|&load| place(load) == at(lane))).collect());
    (ty != Type::BOOL && pack.0[lanes - 1].is_some() && pack.members().count() == loads.len()).then_some(pack)
}

/// The arguments of an instruction that become vectors with it.
pub fn packed_operands(f: &Function, inst: Value) -> std::ops::Range<usize> {
    usize::from(matches!(f[inst].op, Op::Load(_) | Op::Store(_)))..f[inst].args.len()
}

fn has_vector_form(f: &Function, value: Value) -> bool {
    let inst = &f[value];
    let mut types = inst.args[packed_operands(f, value)].iter().map(|&arg| f[arg].ty).chain([inst.ty]);
    types.all(|ty| !ty.is_vector() && ty.scalar != Scalar::Ptr)
        && match inst.op {
            Op::Load(access) | Op::Store(access) => !access.volatile,
            Op::Unary(operation) => !matches!(operation, Unary::Unlikely | Unary::Opaque),
            Op::Param | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) => true,
            Op::Select | Op::Fma | Op::MulAdd | Op::Lookup(_) => true,
            _ => false,
        }
}

impl Finder<'_> {
    /// Makes packs of these values, and of their operands, as far as they allow.
    fn grow(&mut self, seed: &[Value]) {
        let (f, mut pending) = (self.f, vec![seed.iter().copied().map(Some).collect::<Lanes>()]);
        while let Some(mut values) = pending.pop() {
            let is_new = |value: &Value| self.places[*value].is_some() && !self.found.lanes.contains_key(value);
            values.iter_mut().for_each(|lane| *lane = lane.filter(is_new).filter(|&value| has_vector_form(f, value)));
            let Some(pack) = self.as_pack(&values) else {
                if values.len() > NARROWEST && values.iter().flatten().count() > 2 {
                    pending.extend([values.split_off(values.len() / 2), values]);
                }
                continue;
            };
            let (first, number) = (pack.first(), self.found.packs.len());
            pending.extend(packed_operands(f, first).map(|n| pack.map(|member| f[member].args[n])));
            pending.extend((0..self.incoming[first].len()).map(|n| pack.map(|member| self.incoming[member][n])));
            self.found.lanes.extend(pack.members().map(|(lane, member)| (member, (number, lane))));
            self.found.packs.push(pack);
        }
    }

    /// The values that are alike, in the order of their components, if they fill more than half of the lanes.
    fn as_pack(&self, values: &[Option<Value>]) -> Option<Pack> {
        let f = self.f;
        let go_together = |a: Value, b: Value| {
            // A load moves down to the last of its pack.
            let stretch = |own: Place| (own.block, matches!(f[a].op, Op::Load(_)).then_some(own.effects));
            self.places[a].map(stretch) == self.places[b].map(stretch) && are_alike(f, a, b)
        };
        let with = |model: Value| {
            let own = |(n, &lane): (usize, &Option<Value>)| {
                lane.filter(|&value| go_together(model, value) && !values[..n].contains(&lane))
            };
            Some(Pack(values.iter().enumerate().map(own).collect()))
                .filter(|pack| 2 * pack.members().count() > values.len())
        };
        let mut pack = values.iter().flatten().find_map(|&model| with(model))?;
        let mut members: Vec<Value> = pack.members().map(|(_, member)| member).collect();
        match f[members[0]].op {
            Op::Load(_) => pack = in_memory_order(f, &members, values.len())?,
            // The order of a block's parameters says nothing about their components.
            Op::Param => {}
            Op::Store(_) => assert_eq!(members.len(), values.len(), "the stores of a run are alike"),
            _ if members.is_sorted_by_key(|&member| self.places[member]) => {}
            _ => {
                members.order_by_key(|&member| self.places[member]);
                pack = Pack((0..values.len()).map(|lane| members.get(lane).copied()).collect());
            }
        }
        Some(pack)
    }

    /// Starts from what a loop hands to its next iteration, such as a vector of sums.
    fn grow_from_carried(&mut self, mut carried: Vec<Value>) {
        let f = self.f;
        carried.retain(|&value| self.places[value].is_some());
        carried.order_by_key(|&value| self.places[value]);
        for alike in carried.chunk_by(|&a, &b| are_alike(f, a, b)) {
            in_packs(alike).for_each(|values| self.grow(values));
        }
    }

    /// Starts from the leaves of a tree of one operation, such as `a.x + a.y + a.z + a.w`.
    fn grow_from_tree(&mut self, root: Value, uses: &Table<Value, u32>, is_inner: &mut Table<Value, bool>) {
        let (f, ty) = (self.f, self.f[root].ty);
        let Op::Binary(operation) = f[root].op else { return };
        let reorders = operation.combination(ty).is_some_and(|(own, _)| own == operation)
            && (ty != Type::BOOL || matches!(operation, Binary::And | Binary::Or));
        if ty.is_vector() || !(reorders || operation == Binary::FAdd) {
            return;
        }
        let block = |value: Value| self.places[value].map(|place| place.block);
        let (mut pending, mut leaves) = (f[root].args.to_vec(), Vec::new());
        while let Some(value) = pending.pop() {
            let is_free = uses[value] == 1 && block(value) == block(root) && !self.found.lanes.contains_key(&value);
            if is_free && f[value].op == f[root].op {
                is_inner[value] = true;
                pending.extend(&f[value].args);
            } else {
                leaves.push(value);
            }
        }
        if leaves.len() < NARROWEST {
            return;
        }
        leaves.order_by_key(|&leaf| self.places[leaf]);
        let (mut packed, mut others) = (Vec::new(), Vec::new());
        for alike in leaves.chunk_by(|&a, &b| are_alike(f, a, b)) {
            others.extend(&alike[in_packs(alike).map(<[Value]>::len).sum()..]);
            for values in in_packs(alike) {
                self.grow(values);
                if 2 * values.iter().filter(|value| self.found.lanes.contains_key(value)).count() > values.len() {
                    packed.push(values.to_vec());
                } else {
                    others.extend(values);
                }
            }
        }
        if reorders && !packed.is_empty() {
            self.found.reductions.insert(root, Reduction { operation, packed, others });
        }
    }
}
