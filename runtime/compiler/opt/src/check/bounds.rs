//! Lets an access happen only if it lies within its object, is allowed there and is aligned.
//!
//! Beside each pointer travels an [`Extent`], through offsets, selections and block parameters. So an index that lands
//! in a neighbouring object is found too. A pointer that comes from memory or from an integer has none, and is looked up
//! by the address that it accesses.

use std::mem::offset_of;

use clforge_abi::check::Region;
use clforge_abi::support::{self, State};
use clforge_ir::alias::Origin;
use clforge_ir::{
    Address, Binary, Block, Builder, Cast, Cfg, Compare, Function, Map, Op, Set, Space, Terminator, Type, Value,
};

use super::objects::{Known, Objects};
use super::shadow::{Shadows, Visit};
use super::{Sites, Subject, Test};

/// Where a pointer stands in its object. All are `I64`s but `shadow`.
#[derive(Clone, Copy)]
pub struct Extent {
    pub object: Value,
    pub offset: Value,
    pub readable: Value,
    pub writable: Value,
    /// The object's shadow, or null if it is not in local memory.
    pub shadow: Value,
}

impl Extent {
    fn values(self) -> [Value; 5] {
        [self.object, self.offset, self.readable, self.writable, self.shadow]
    }

    fn of([object, offset, readable, writable, shadow]: [Value; 5]) -> Self {
        Self { object, offset, readable, writable, shadow }
    }

    fn nowhere(b: &mut Builder<'_>) -> Self {
        let (zero, null) = (b.bits(Type::I64, 0), b.bits(Type::PTR, 0));
        Self::of([zero, zero, zero, zero, null])
    }

    fn select(self, b: &mut Builder<'_>, condition: Value, otherwise: Self) -> Self {
        Self::of(std::array::from_fn(|n| b.select(condition, self.values()[n], otherwise.values()[n])))
    }
}

/// One side of an instruction that touches memory.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: Value,
    pub space: Space,
    pub writes: bool,
    /// `None` for a copy or a fill, whose last argument is its length.
    pub bytes: Option<u64>,
    pub align: u16,
}

pub fn touches(f: &Function, inst: Value) -> Vec<Touch> {
    let args = &f[inst].args;
    let scalar = |space, writes, ty: Type, align: u16| {
        let align = if align == 0 { ty.bytes() as u16 } else { align };
        vec![Touch { address: args[0], space, writes, bytes: Some(ty.bytes()), align }]
    };
    let bulk = |n: usize, space| Touch { address: args[n], space, writes: n == 0, bytes: None, align: 1 };
    match f[inst].op {
        Op::Load(access) => scalar(access.space, false, f[inst].ty, access.align),
        Op::Store(access) => scalar(access.space, true, f[args[1]].ty, access.align),
        Op::Atomic(_, space) => scalar(space, true, f[inst].ty, 0),
        Op::Copy { to, from } => vec![bulk(1, from), bulk(0, to)],
        Op::Fill(space) => vec![bulk(0, space)],
        _ => Vec::new(),
    }
}

/// The pointer that an address is built on, and a power of two that divides the distance between them.
pub fn root_and_step(f: &Function, address: Value) -> (Value, u64) {
    let address = Address::of(f, address);
    (address.root, address.alignment(1 << 16) as u64)
}

pub fn check_accesses(f: &mut Function, objects: &Objects, sites: &mut Sites<'_>, sub_group_size: u16) {
    let cfg = f.cfg();
    let origins = f.origins();
    let (shadows, steering) = (Shadows::plan(f, &cfg, objects, &origins, sub_group_size), steering_loads(f, &cfg));
    let mut checker =
        Checker { objects, sites, origins, shadows, steering, extents: Map::default(), results: Map::default() };
    let pointers: Map<Block, Vec<usize>> =
        cfg.order[1..].iter().map(|&block| (block, checker.add_parameters(f, block))).collect();
    for &block in &cfg.order {
        let (insts, mut terminator) = (std::mem::take(&mut f[block].insts), std::mem::take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        if block == Block::ENTRY {
            checker.start(b);
        }
        let mut rest = &insts[..];
        while !rest.is_empty() {
            let (step, later) = rest.split_at(run_length(b.f, rest));
            checker.rebuild(b, step);
            rest = later;
        }
        for edge in terminator.edges_mut() {
            for &n in &pointers[&edge.target] {
                edge.args.extend(checker.extent(b, edge.args[n]).values());
            }
        }
        b.end(terminator);
    }
    // Each guarded instruction was copied, so its own result is used nowhere but here.
    f.replace_uses(&checker.results);
}

/// The instructions in loops whose results decide a branch there. Were one to yield 0 for ever, its loop might not end.
fn steering_loads(f: &Function, cfg: &Cfg) -> Set<Value> {
    let (loops, incoming, defining) = (f.loops(), f.incoming(), f.defining_blocks());
    let in_loops = cfg.order.iter().filter(|&&block| loops.of(block).is_some());
    let mut pending: Vec<Value> = in_loops.flat_map(|&block| f[block].terminator.operands()).copied().collect();
    let mut steering = Set::default();
    while let Some(value) = pending.pop() {
        if loops.of(defining[value]).is_some() && steering.insert(value) {
            pending.extend(f[value].args.iter().chain(&incoming[value]));
        }
    }
    steering
}

/// How many instructions share the first one's test: the loads or stores of one vector's lanes, and their addresses.
fn run_length(f: &Function, insts: &[Value]) -> usize {
    let first = &f[insts[0]];
    let (Op::Load(_) | Op::Store(_), &[Touch { address, bytes: Some(bytes), writes, .. }]) =
        (&first.op, &touches(f, insts[0])[..])
    else {
        return 1;
    };
    let (base, mut next) = f.split_offset(address);
    let mut length = 1;
    for (n, &inst) in insts.iter().enumerate().skip(1).take(32).take_while(|_| first.ty != Type::PTR) {
        if matches!(f[inst].op, Op::Index(_)) && f.split_offset(inst).0 == base {
            continue;
        }
        next = next.wrapping_add(bytes as i64);
        let follows = |touch: &Touch| {
            (touch.writes, touch.bytes) == (writes, Some(bytes)) && f.split_offset(touch.address) == (base, next)
        };
        let is_alike =
            std::mem::discriminant(&f[inst].op) == std::mem::discriminant(&first.op) && f[inst].ty == first.ty;
        if !is_alike || f[inst].location != first.location || !touches(f, inst).iter().all(follows) {
            break;
        }
        length = n + 1;
    }
    length
}

struct Checker<'a, 'm> {
    objects: &'a Objects,
    sites: &'a mut Sites<'m>,
    origins: std::sync::Arc<clforge_ir::alias::Origins>,
    shadows: Shadows,
    steering: Set<Value>,
    extents: Map<Value, Extent>,
    results: Map<Value, Value>,
}

impl Checker<'_, '_> {
    /// Yields the places of the block's pointers, each of which now has an extent among its last parameters.
    fn add_parameters(&mut self, f: &mut Function, block: Block) -> Vec<usize> {
        let pointers: Vec<usize> =
            (0..f[block].params.len()).filter(|&n| f[f[block].params[n]].ty == Type::PTR).collect();
        for &n in &pointers {
            let types = [Type::I64, Type::I64, Type::I64, Type::I64, Type::PTR];
            self.extents.insert(f[block].params[n], Extent::of(types.map(|ty| f.add_param(block, ty))));
        }
        pointers
    }

    fn start(&mut self, b: &mut Builder<'_>) {
        for &root in &self.objects.roots {
            let Known { number, space, size, .. } = self.objects.known[&root];
            let (object, zero) = (b.bits(Type::I64, number as u64), b.bits(Type::I64, 0));
            let [offset, readable, writable] = match size.map(|size| b.bits(Type::I64, size)) {
                Some(size) => [zero, size, size],
                None => {
                    let state = b.push(Op::State, Type::PTR, &[]);
                    let table = b.push(Op::Field(offset_of!(State, regions) as u32), Type::PTR, &[state]);
                    let fields =
                        [offset_of!(Region, start), offset_of!(Region, readable), offset_of!(Region, writable)];
                    fields.map(|field| {
                        b.push(Op::Field((number * size_of::<Region>() + field) as u32), Type::I64, &[table])
                    })
                }
            };
            let writable = if space == Space::Constant { zero } else { writable };
            let shadow = self.shadows.create(b, root, readable);
            self.extents.insert(root, Extent { object, offset, readable, writable, shadow });
        }
        self.shadows.start(b);
    }

    /// A null or undefined pointer has room for nothing.
    fn extent(&self, b: &mut Builder<'_>, pointer: Value) -> Extent {
        self.extents.get(&pointer).copied().unwrap_or_else(|| Extent::nowhere(b))
    }

    fn rebuild(&mut self, b: &mut Builder<'_>, step: &[Value]) {
        b.location = b.f[step[0]].location;
        let (accesses, others): (Vec<Value>, Vec<Value>) =
            step.iter().partition(|&&inst| !touches(b.f, inst).is_empty());
        for inst in others {
            b.append(inst);
            self.follow(b, inst);
        }
        let Some(&first) = accesses.first() else { return };
        let is_trusted = |touch: &Touch| match self.origins.get(touch.address) {
            Some(Origin::Object(root)) => self.objects.known.get(root).is_none_or(|known| known.is_trusted),
            _ => false,
        };
        let tested: Vec<Touch> = touches(b.f, first).into_iter().filter(|touch| !is_trusted(touch)).collect();
        let results = self.guard(b, &accesses, &tested, &mut Vec::new());
        let yielding = accesses.into_iter().filter(|&inst| b.f[inst].ty != Type::VOID);
        self.results.extend(yielding.zip(results));
    }

    fn follow(&mut self, b: &mut Builder<'_>, inst: Value) {
        let args = b.f[inst].args.clone();
        let extent = match b.f[inst].op {
            Op::Index(scale) => {
                let (extent, index) = (self.extent(b, args[0]), b.resize(args[1], Type::I64, true));
                let bytes = b.with(Binary::Mul, index, scale);
                Extent { offset: b.binary(Binary::Add, extent.offset, bytes), ..extent }
            }
            Op::Select if b.ty(inst) == Type::PTR => {
                let (if_true, if_false) = (self.extent(b, args[1]), self.extent(b, args[2]));
                if_true.select(b, args[0], if_false)
            }
            Op::Barrier => return self.shadows.pass_barrier(b),
            _ => return,
        };
        self.extents.insert(inst, extent);
    }

    /// Tests each side that is left, then makes the accesses. Yields their results, which are zero if a test failed.
    fn guard(
        &mut self,
        b: &mut Builder<'_>,
        accesses: &[Value],
        sides: &[Touch],
        passed: &mut Vec<Visit>,
    ) -> Vec<Value> {
        let Some((&touch, later)) = sides.split_first() else {
            return self.shadows.around(b, self.sites, accesses, passed);
        };
        let extent = if self.origins[touch.address] == Origin::Unknown {
            self.locate(b, touch)
        } else {
            self.extent(b, touch.address)
        };
        let bytes = match touch.bytes {
            Some(each) => b.bits(Type::I64, each * accesses.len() as u64),
            None => b.f[accesses[0]].args[2],
        };
        let subject = Subject { object: extent.object, offset: extent.offset, bytes };
        let allowed = self.is_allowed(b, touch, extent, bytes);
        passed.push(Visit { touch, extent, subject });
        b.if_else(allowed, |b, allowed| {
            if allowed {
                return self.guard(b, accesses, later, passed);
            }
            let stop = self.sites.report(b, Test::Access { writes: touch.writes, align: touch.align }, Some(subject));
            if accesses.iter().any(|inst| self.steering.contains(inst)) {
                let [end, onward] = [(); 2].map(|()| b.f.add_block());
                b.f[end].terminator = Terminator::Return(Vec::new());
                b.branch(stop, end, onward);
                b.switch_to(onward);
            }
            let types: Vec<Type> = accesses.iter().map(|&inst| b.ty(inst)).filter(|&ty| ty != Type::VOID).collect();
            types.into_iter().map(|ty| b.bits(ty, 0)).collect()
        })
    }

    /// All but the last comparison are usually the same for every work-item.
    fn is_allowed(&self, b: &mut Builder<'_>, touch: Touch, extent: Extent, bytes: Value) -> Value {
        let (room, zero) = (if touch.writes { extent.writable } else { extent.readable }, b.bits(Type::I64, 0));
        let (root, step) = root_and_step(b.f, touch.address);
        let is_own = match self.origins[touch.address] {
            Origin::Object(object) => self.objects.known[&object].size.is_some(),
            _ => false,
        };
        // The address of the kernel's own object is left alone, since a private one may be laid out in another way.
        let position = match (is_own, step >= touch.align.into()) {
            (true, true) => self.extent(b, root).offset,
            (true, false) => extent.offset,
            (false, is_aligned_to_root) => {
                b.cast(Cast::Bits, if is_aligned_to_root { root } else { touch.address }, Type::I64)
            }
        };
        let misalignment = b.with(Binary::And, position, i64::from(touch.align) - 1);
        let (is_aligned, fits) = (b.compare(Compare::Eq, misalignment, zero), b.compare(Compare::ULe, bytes, room));
        let (is_possible, last) = (b.binary(Binary::And, is_aligned, fits), b.binary(Binary::Sub, room, bytes));
        let starts = b.with(Binary::Add, last, 1);
        let starts = b.select(is_possible, starts, zero);
        let (is_inside, is_empty) =
            (b.compare(Compare::ULt, extent.offset, starts), b.compare(Compare::Eq, bytes, zero));
        b.binary(Binary::Or, is_inside, is_empty)
    }

    /// Finds the object that holds the address or, failing that, the pointer that the address is built on.
    fn locate(&self, b: &mut Builder<'_>, touch: Touch) -> Extent {
        let [address, root] =
            [touch.address, root_and_step(b.f, touch.address).0].map(|pointer| b.cast(Cast::Bits, pointer, Type::I64));
        let mut found = Extent { offset: address, ..Extent::nowhere(b) };
        if !matches!(touch.space, Space::Private | Space::Local) {
            let state = b.push(Op::State, Type::PTR, &[]);
            let region =
                b.push(Op::Support { name: support::LOCATE.into(), pure: false }, Type::PTR, &[state, address, root]);
            let fields = [
                offset_of!(Region, object),
                offset_of!(Region, address),
                offset_of!(Region, readable),
                offset_of!(Region, writable),
            ];
            let [object, start, readable, writable] = fields.map(|field| {
                let field = b.offset(region, field as i64);
                b.load(Space::Constant, Type::I64, field)
            });
            found = Extent { object, offset: b.binary(Binary::Sub, address, start), readable, writable, ..found };
        }
        let may_hold = |object: &&Value| match (touch.space, self.objects.known[object].space) {
            (Space::Generic, _) | (Space::Global, Space::Constant) => true,
            (accessed, space) => accessed == space,
        };
        for sought in [root, address] {
            for object in self.objects.escaped.iter().filter(may_hold) {
                let (extent, start) = (self.extents[object], b.cast(Cast::Bits, *object, Type::I64));
                let [offset, distance] = [address, sought].map(|pointer| b.binary(Binary::Sub, pointer, start));
                let is_inside = b.compare(Compare::ULt, distance, extent.readable);
                found = Extent { offset, ..extent }.select(b, is_inside, found);
            }
        }
        found
    }
}
