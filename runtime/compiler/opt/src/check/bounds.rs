//! Lets an access happen only if it lies within its object, is allowed there and is aligned.
//!
//! Beside each pointer travels an [`Extent`], through offsets, selections and block parameters. So an index that lands
//! in a neighbouring object is found too. A pointer that comes from memory or from an integer has none, and is looked up
//! by the address that it accesses. An access that passes goes on to the [`Races`] and the [`Marks`].

use std::sync::Arc;

use clforge_abi::check::{Region, Test};
use clforge_abi::{Facts, support};
use clforge_ir::alias::{Origin, Origins};
use clforge_ir::{Binary, Block, Builder, Cast, Compare, Function, Map, Op, Set, Space, Terminator, Type, Value};

use super::extent::{Extent, Visit};
use super::objects::{Known, Objects};
use super::races::Races;
use super::sites::{Sites, Subject};
use super::steering::steering_loads;
use super::touch::{Touch, accesses, root_and_step, steps, touches};
use super::uninitialised::Marks;

pub fn check_accesses(f: &mut Function, objects: &Objects, sites: &mut Sites<'_>, facts: &Facts, sub_group_size: u16) {
    let (cfg, origins) = (f.cfg(), f.origins());
    let (steering, marks) = (steering_loads(f), Marks::plan(f, objects, sites, facts));
    let races = Races::plan(f, objects, sites, facts, sub_group_size);
    let (extents, results) = Default::default();
    let mut checker = Checker { objects, sites, origins, races, marks, steering, extents, results };
    let pointers: Map<Block, Vec<usize>> =
        cfg.order[1..].iter().map(|&block| (block, checker.add_parameters(f, block))).collect();
    for &block in &cfg.order {
        let (insts, mut terminator) = (std::mem::take(&mut f[block].insts), std::mem::take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        if block == Block::ENTRY {
            checker.start(b, facts);
        }
        for step in steps(b.f, &insts) {
            checker.rebuild(b, step);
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

struct Checker<'a, 'm> {
    objects: &'a Objects,
    sites: &'a mut Sites<'m>,
    origins: Arc<Origins>,
    races: Races,
    marks: Marks,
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
            self.extents.insert(f[block].params[n], Extent::of(Extent::TYPES.map(|ty| f.add_param(block, ty))));
        }
        pointers
    }

    /// Gives each object its extent.
    fn start(&mut self, b: &mut Builder<'_>, facts: &Facts) {
        for &root in &self.objects.roots {
            let Known { number, space, size, .. } = self.objects.known[&root];
            let (listed, nowhere) = (Extent::listed(b, number, facts.small), Extent::nowhere(b));
            let (object, size) = (b.bits(Type::I64, number as u64), size.map(|size| b.bits(Type::I64, size)));
            let [offset, readable, writable] =
                size.map_or([listed.offset, listed.readable, listed.writable], |size| [nowhere.offset, size, size]);
            let writable = if space == Space::Constant { nowhere.writable } else { writable };
            let may_be_buffer = space == Space::Global && size.is_none();
            let forbids_writes = if may_be_buffer { listed.forbids_writes } else { nowhere.forbids_writes };
            let space = Extent::space(b, space);
            let mut extent = Extent { object, offset, readable, writable, forbids_writes, space, ..nowhere };
            self.marks.attach(b, root, &mut extent, listed);
            self.races.attach(b, root, &mut extent, listed, self.marks.has(root));
            self.extents.insert(root, extent);
        }
        self.races.start(b);
    }

    /// A null or undefined pointer has room for nothing.
    fn extent(&self, b: &mut Builder<'_>, pointer: Value) -> Extent {
        self.extents.get(&pointer).copied().unwrap_or_else(|| Extent::nowhere(b))
    }

    fn rebuild(&mut self, b: &mut Builder<'_>, step: &[Value]) {
        b.location = b.f[step[0]].location;
        let accesses = accesses(b.f, step);
        for &inst in step.iter().filter(|inst| !accesses.contains(inst)) {
            if !self.marks.expand_requirement(b, self.sites, inst) {
                b.append(inst);
                self.follow(b, inst);
            }
        }
        let Some(&first) = accesses.first() else { return };
        let is_tested = |touch: &Touch| !self.objects.trusts(&self.origins, touch.address);
        let tested: Vec<Touch> = touches(b.f, first).into_iter().filter(is_tested).collect();
        tested.iter().for_each(|touch| self.marks.check_address(b, self.sites, touch.address));
        let results = self.guard(b, &accesses, &tested, &mut Vec::new());
        let yielding = accesses.into_iter().filter(|&inst| b.f[inst].ty != Type::VOID);
        self.results.extend(yielding.zip(results));
    }

    fn follow(&mut self, b: &mut Builder<'_>, inst: Value) {
        let args = b.f[inst].args.clone();
        let extent = match b.f[inst].op {
            Op::Index(scale) => self.extent(b, args[0]).indexed(b, args[1], scale),
            Op::Select if b.ty(inst) == Type::PTR => {
                let (if_true, if_false) = (self.extent(b, args[1]), self.extent(b, args[2]));
                if_true.select(b, args[0], if_false)
            }
            Op::Barrier => return self.races.pass_barrier(b, inst),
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
        let Some((&touch, later)) = sides.split_first() else { return self.make(b, accesses, passed) };
        let extent = if self.origins[touch.address] == Origin::Unknown {
            self.locate(b, touch)
        } else {
            self.extent(b, touch.address)
        };
        let bytes = match touch.bytes {
            Some(each) => b.bits(Type::I64, each * accesses.len() as u64),
            None => b.f[accesses[0]].args[2],
        };
        let subject = Subject { object: extent.object, offset: extent.offset, bytes, ..Subject::none(b) };
        let allowed = self.is_allowed(b, touch, extent, bytes);
        passed.push(Visit { touch, extent, subject });
        let test = Test::Access { writes: touch.writes, align: touch.align };
        b.if_else(allowed, |b, allowed| {
            if allowed {
                if touch.writes && b.f.constant(extent.forbids_writes) != Some(0) {
                    self.sites.report_if(b, extent.forbids_writes, test, Some(subject));
                }
                return self.guard(b, accesses, later, passed);
            }
            let site = self.sites.add(b.location, test);
            let stop = subject.report(b, site);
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

    /// Makes accesses that are within bounds, with their stamps and marks. Yields their results.
    fn make(&mut self, b: &mut Builder<'_>, accesses: &[Value], visits: &[Visit]) -> Vec<Value> {
        self.races.before(b, self.sites, accesses, visits);
        let mut results = Vec::new();
        if self.marks.before(b, self.sites, accesses, visits) {
            for &inst in accesses {
                let (op, ty, args) = (b.f[inst].op.clone(), b.f[inst].ty, b.f[inst].args.clone());
                results.extend(Some(b.push(op, ty, &args)).filter(|_| ty != Type::VOID));
            }
        }
        self.races.after(b, self.sites, accesses, visits);
        self.marks.after(b, self.sites, accesses, visits, results)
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
            let field = |b: &mut Builder<'_>, field: usize, ty: Type| {
                let field = b.offset(region, field as i64);
                b.load(Space::Constant, ty, field)
            };
            let start = field(b, std::mem::offset_of!(Region, address), Type::I64);
            let offset = b.binary(Binary::Sub, address, start);
            found = Extent::of_region(b, field).indexed(b, offset, 1);
            found = self.marks.limit(b, found);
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
                found = extent.indexed(b, offset, 1).select(b, is_inside, found);
            }
        }
        found
    }
}
