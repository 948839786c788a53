//! Finds races on local memory, and reads of local memory that nothing wrote.
//!
//! A local object is cut into cells as small as its smallest access. Its shadow has a stamp for each cell's last writer,
//! and after those one for each cell's readers. A stamp names a work-item and counts the barriers before the access.
//! Lanes of one vector stamp a cell at the same moment, so each reads its stamp back to see whether another's won.

use clforge_abi::MAX_WORK_GROUP_SIZE;
use clforge_abi::check::{LOCAL_PADDING, STAMP_BYTES};
use clforge_ir::alias::Origin;
use clforge_ir::{
    Atomic, Binary, Builder, Cast, Cfg, Compare, EntityRef, Function, Map, Op, Set, Space, SubGroup, Type, Value,
    Variable,
};
use petgraph::unionfind::UnionFind;

use super::bounds::{Extent, Touch, root_and_step, touches};
use super::objects::Objects;
use super::{Sites, Subject, Test, place_in_group};

/// Set in a stamp that stands for more than one work-item. The bits below hold the local linear id.
const SEVERAL: i64 = MAX_WORK_GROUP_SIZE as i64;
/// Set in a writer's stamp by an atomic operation.
const ATOMIC: i64 = SEVERAL * 2;
/// Added to a stamp at each barrier. Once the count is full, all work-items have one stamp, and no more races are found.
const PHASE: i64 = ATOMIC * 2;

/// An access that has passed the test of its bounds.
#[derive(Clone, Copy)]
pub struct Visit {
    pub touch: Touch,
    pub extent: Extent,
    pub subject: Subject,
}

/// What else may happen to an access's object between the same two barriers.
#[derive(Clone, Copy)]
struct Company {
    cell_bytes: u64,
    is_surely_local: bool,
    is_read: bool,
    is_written: bool,
}

pub struct Shadows {
    /// The bytes in a cell of each local object that is accessed.
    cell_bytes: Map<Value, u64>,
    /// By the instruction, and whether it is the side that writes.
    company: Map<(Value, bool), Company>,
    /// Holds a stamp's count of barriers.
    phase: Variable,
    /// Work-items whose local linear ids agree but for these bits count as one.
    ignored_bits: i64,
}

/// For each instruction that touches memory, a number that it shares with all that no barrier parts it from.
fn stretches(f: &Function, cfg: &Cfg) -> Vec<(Value, usize)> {
    let (mut joined, mut accesses) = (UnionFind::<usize>::new(f.block_count()), Vec::new());
    for &block in &cfg.order {
        let mut stretch = block.index();
        for &inst in &f[block].insts {
            if f[inst].op == Op::Barrier {
                stretch = joined.new_set();
            } else if !touches(f, inst).is_empty() {
                accesses.push((inst, stretch));
            }
        }
        for edge in f[block].terminator.edges() {
            joined.union(stretch, edge.target.index());
        }
    }
    accesses.into_iter().map(|(inst, stretch)| (inst, joined.find_mut(stretch))).collect()
}

/// A power of two that divides both the offset and the length of an access that is allowed to happen.
fn grain(f: &Function, inst: Value, touch: Touch, objects: &Objects) -> u64 {
    let (root, step) = root_and_step(f, touch.address);
    let start = if objects.known.contains_key(&root) { step.max(touch.align.into()) } else { touch.align.into() };
    let length = touch.bytes.unwrap_or_else(|| {
        let length = f[inst].args[2];
        let factor = if f[length].op == Op::Binary(Binary::Mul) { f[length].args[1] } else { length };
        f.constant(factor).unwrap_or(1)
    });
    1 << (start | length | 8).trailing_zeros()
}

/// The built-ins make an atomic load or store a volatile one that promises no alignment.
fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Atomic(..))
        || matches!(op, Op::Load(access) | Op::Store(access) if access.volatile && access.align == 0)
}

impl Shadows {
    pub fn plan(
        f: &mut Function,
        cfg: &Cfg,
        objects: &Objects,
        origins: &clforge_ir::alias::Origins,
        sub_group_size: u16,
    ) -> Self {
        let is_watched = |root: &Value| {
            objects.known.get(root).is_some_and(|known| known.space == Space::Local && !known.is_trusted)
        };
        let locals: Vec<Value> = objects.roots.iter().copied().filter(is_watched).collect();
        // Each access to local memory, with its object if that is known.
        let mut accesses: Vec<(Value, usize, Touch, Option<Value>)> = Vec::new();
        for (inst, stretch) in stretches(f, cfg) {
            for touch in
                touches(f, inst).into_iter().filter(|touch| matches!(touch.space, Space::Local | Space::Generic))
            {
                match origins[touch.address] {
                    Origin::Object(root) if is_watched(&root) => accesses.push((inst, stretch, touch, Some(root))),
                    Origin::Several | Origin::Unknown if !locals.is_empty() => {
                        accesses.push((inst, stretch, touch, None))
                    }
                    _ => {}
                }
            }
        }
        let is_chosen_late = accesses.iter().any(|access| access.3.is_none());
        let (mut sizes, mut present) = (Map::<Option<Value>, u64>::default(), Set::default());
        for &(inst, stretch, touch, object) in &accesses {
            let size = sizes.entry(object.filter(|_| !is_chosen_late)).or_insert(8);
            *size = grain(f, inst, touch, objects).min(*size);
            present.insert((stretch, object.filter(|_| !is_chosen_late), touch.writes));
        }
        let company = accesses.iter().map(|&(inst, stretch, touch, object)| {
            let (is_surely_local, object) = (object.is_some(), object.filter(|_| !is_chosen_late));
            let [is_read, is_written] = [false, true].map(|writes| present.contains(&(stretch, object, writes)));
            ((inst, touch.writes), Company { cell_bytes: sizes[&object], is_surely_local, is_read, is_written })
        });
        // Atomics with fences can order accesses, and so can a sub-group's barrier. Stamps cannot tell when they do.
        let has_locks =
            f.contains(|op| matches!(op, Op::Fence(_))) && accesses.iter().any(|access| is_atomic(&f[access.0].op));
        let ignored_bits = match (has_locks, f.contains(|op| *op == Op::SubGroup(SubGroup::Barrier))) {
            (true, _) => SEVERAL - 1,
            (false, true) => i64::from(sub_group_size) - 1,
            (false, false) => 0,
        };
        let size_of = |root: Value| Some((root, *sizes.get(&Some(root).filter(|_| !is_chosen_late))?));
        let (company, cell_bytes) = (company.collect(), locals.into_iter().filter_map(size_of).collect());
        Self { cell_bytes, company, phase: f.add_variable(Type::I32), ignored_bits }
    }

    /// Gives an object of `size` bytes a cleared shadow, if it needs one. Otherwise it yields null.
    pub fn create(&self, b: &mut Builder<'_>, root: Value, size: Value) -> Value {
        let Some(&cell_bytes) = self.cell_bytes.get(&root) else { return b.bits(Type::PTR, 0) };
        let padded = padded(b, size);
        let shadow = match b.f.constant(padded) {
            Some(padded) => b.alloca(Space::Local, padded / cell_bytes * 2 * STAMP_BYTES as u64, LOCAL_PADDING),
            None => b.index(root, padded, 1),
        };
        let (cells, (item, count)) = (cell_number(b, padded, cell_bytes), place_in_group(b));
        let cells = b.resize(cells, Type::I32, false);
        let (end, zero) = (b.with(Binary::Mul, cells, 2), b.bits(Type::I32, 0));
        let clear = |b: &mut Builder<'_>, start: &[Value]| {
            let n = b.binary(Binary::Add, start[0], item);
            let is_inside = b.compare(Compare::SLt, n, end);
            b.if_then(is_inside, |b| {
                let stamp = b.index(shadow, n, STAMP_BYTES);
                b.store(Space::Local, stamp, zero);
            });
            vec![b.binary(Binary::Add, start[0], count)]
        };
        b.while_loop(&[zero], |b, start| b.compare(Compare::SLt, start[0], end), clear);
        shadow
    }

    pub fn start(&self, b: &mut Builder<'_>) {
        if !self.cell_bytes.is_empty() {
            let first = b.int(Type::I32, PHASE);
            b.set(self.phase, first);
            b.push(Op::Barrier, Type::VOID, &[]);
        }
    }

    pub fn pass_barrier(&self, b: &mut Builder<'_>) {
        let before = b.get(self.phase);
        let capped = b.with(Binary::UMin, before, -2 * PHASE);
        let after = b.with(Binary::Add, capped, PHASE);
        b.set(self.phase, after);
    }

    fn own_stamp(&self, b: &mut Builder<'_>) -> Value {
        let (phase, (item, _)) = (b.get(self.phase), place_in_group(b));
        let (is_full, zero) = (b.compare_with(Compare::Eq, phase, -PHASE), b.bits(Type::I32, 0));
        let kept = b.int(Type::I32, !self.ignored_bits);
        let kept = b.select(is_full, zero, kept);
        let item = b.binary(Binary::And, item, kept);
        b.binary(Binary::Or, phase, item)
    }

    /// Makes the accesses, and stamps the local memory that they touch. Yields their results.
    pub fn around(
        &self,
        b: &mut Builder<'_>,
        sites: &mut Sites<'_>,
        accesses: &[Value],
        visits: &[Visit],
    ) -> Vec<Value> {
        let mut watch = |b: &mut Builder<'_>, is_done: bool| {
            for &visit in visits {
                let Some(&company) = self.company.get(&(accesses[0], visit.touch.writes)) else { continue };
                let mut watcher = Watcher { sites, accesses, visit, company, own: self.own_stamp(b) };
                let is_local = if company.is_surely_local {
                    b.boolean(true)
                } else {
                    b.compare_with(Compare::Ne, visit.extent.shadow, 0)
                };
                b.if_then(is_local, |b| if is_done { watcher.after(b) } else { watcher.before(b) });
            }
        };
        watch(b, false);
        let mut results = Vec::new();
        for &inst in accesses {
            let (op, ty, args) = (b.f[inst].op.clone(), b.f[inst].ty, b.f[inst].args.clone());
            results.extend(Some(b.push(op, ty, &args)).filter(|_| ty != Type::VOID));
        }
        if matches!(b.f[accesses[0]].op, Op::Store(_)) && !is_atomic(&b.f[accesses[0]].op) {
            watch(b, true);
        }
        results
    }
}

fn padded(b: &mut Builder<'_>, size: Value) -> Value {
    let raised = b.with(Binary::Add, size, LOCAL_PADDING as i64 - 1);
    b.with(Binary::And, raised, -(LOCAL_PADDING as i64))
}

/// Divides by the size of a cell, through the sums and products that made the offset, so that neighbours stay so.
fn cell_number(b: &mut Builder<'_>, bytes: Value, cell_bytes: u64) -> Value {
    fn exactly(b: &mut Builder<'_>, bytes: Value, by: i64, depth: u32) -> Option<Value> {
        if let Some(constant) = b.f.signed_constant(bytes) {
            return (constant % by == 0).then(|| b.int(Type::I64, constant / by));
        }
        if let Some((x, factor)) = b.made_by(bytes, Binary::Mul) {
            let factor = exactly(b, factor, by, 0)?;
            return Some(b.binary(Binary::Mul, x, factor));
        }
        let (x, y) = b.made_by(bytes, Binary::Add).filter(|_| depth > 0)?;
        let (x, y) = (exactly(b, x, by, depth - 1)?, exactly(b, y, by, depth - 1)?);
        Some(b.binary(Binary::Add, x, y))
    }
    exactly(b, bytes, cell_bytes as i64, 6).unwrap_or_else(|| b.with(Binary::LShr, bytes, cell_bytes.ilog2().into()))
}

/// Stamps the cells of one access.
struct Watcher<'a, 'm> {
    sites: &'a mut Sites<'m>,
    accesses: &'a [Value],
    visit: Visit,
    company: Company,
    own: Value,
}

impl Watcher<'_, '_> {
    /// Gives `test` the addresses of each cell's two stamps. Yields whether each of its answers was true for any cell.
    fn any_cell<const N: usize>(
        &self,
        b: &mut Builder<'_>,
        test: impl Fn(&mut Builder<'_>, Value, Value) -> [Value; N],
    ) -> [Value; N] {
        let (Visit { extent, subject, .. }, cell_bytes) = (self.visit, self.company.cell_bytes);
        let padded = padded(b, extent.readable);
        let [first, count, all] = [extent.offset, subject.bytes, padded].map(|bytes| cell_number(b, bytes, cell_bytes));
        let start = b.index(extent.shadow, first, STAMP_BYTES);
        let visit = |b: &mut Builder<'_>, n: Value, found: &[Value]| -> [Value; N] {
            let writer = b.index(start, n, STAMP_BYTES);
            let readers = b.index(writer, all, STAMP_BYTES);
            let answers = test(b, writer, readers);
            std::array::from_fn(|k| b.binary(Binary::Or, found[k], answers[k]))
        };
        let none = [b.boolean(false); N];
        if let Some(count @ ..=16) = b.f.constant(count) {
            return (0..count).fold(none, |found, n| {
                let n = b.bits(Type::I64, n);
                visit(b, n, &found)
            });
        }
        let initial = [&[b.bits(Type::I64, 0)], &none[..]].concat();
        let step = |b: &mut Builder<'_>, state: &[Value]| {
            [&[b.with(Binary::Add, state[0], 1)], &visit(b, state[0], &state[1..])[..]].concat()
        };
        let last = b.while_loop(&initial, |b, state| b.compare(Compare::SLt, state[0], count), step);
        std::array::from_fn(|k| last[k + 1])
    }

    /// Whether a stamp is another work-item's, from between the same barriers.
    fn is_rival(&self, b: &mut Builder<'_>, stamp: Value) -> Value {
        let difference = b.binary(Binary::Xor, stamp, self.own);
        let difference = b.with(Binary::And, difference, !ATOMIC);
        let less_one = b.with(Binary::Sub, difference, 1);
        b.compare_with(Compare::ULt, less_one, PHASE - 1)
    }

    /// Stores `new` over `old`, marked as several work-items' if that was a rival's or another lane stores there too.
    fn join(&self, b: &mut Builder<'_>, address: Value, old: Value, new: Value) {
        b.store(Space::Local, address, new);
        b.push(Op::Fence(false), Type::VOID, &[]);
        let (kept, was_rival) = (b.load(Space::Local, Type::I32, address), self.is_rival(b, old));
        let has_lost = b.compare(Compare::Ne, kept, new);
        let is_shared = b.binary(Binary::Or, was_rival, has_lost);
        b.if_then(is_shared, |b| {
            let several = b.with(Binary::Or, new, SEVERAL);
            b.store(Space::Local, address, several);
        });
    }

    fn before(&mut self, b: &mut Builder<'_>) {
        let op = b.f[self.accesses[0]].op.clone();
        let (writes, is_atomic, company) = (self.visit.touch.writes, is_atomic(&op), self.company);
        let [has_unwritten, has_written, meets_reader, meets_writer, meets_atomic] =
            self.any_cell(b, |b, writer, readers| {
                let (never, stamp) = (b.boolean(false), b.load(Space::Local, Type::I32, writer));
                let (is_unwritten, flag) = (b.compare_with(Compare::Eq, stamp, 0), b.with(Binary::And, stamp, ATOMIC));
                let is_rival = if company.is_written { self.is_rival(b, stamp) } else { never };
                let was_atomic = b.compare_with(Compare::Ne, flag, 0);
                let mut meets_reader = never;
                if company.is_read && company.is_written {
                    let seen = b.load(Space::Local, Type::I32, readers);
                    if writes {
                        meets_reader = self.is_rival(b, seen);
                    } else if !is_atomic {
                        self.join(b, readers, seen, self.own);
                    }
                }
                if writes && is_atomic {
                    let new = b.with(Binary::Or, self.own, ATOMIC);
                    self.join(b, writer, stamp, new);
                } else if writes {
                    b.store(Space::Local, writer, self.own);
                }
                let (meets_writer, meets_atomic) =
                    (b.select(was_atomic, never, is_rival), b.select(was_atomic, is_rival, never));
                [is_unwritten, b.not(is_unwritten), meets_reader, meets_writer, meets_atomic]
            });
        let mut races = meets_reader;
        if !is_atomic {
            races = b.binary(Binary::Or, races, meets_atomic);
        }
        if matches!(op, Op::Store(_)) && !is_atomic {
            self.report_if_different(b, meets_writer);
        } else {
            races = b.binary(Binary::Or, races, meets_writer);
        }
        self.sites.report_if(b, races, Test::Race { writes }, Some(self.visit.subject));
        let is_unwritten = match op {
            // A copy may carry a struct's padding along.
            Op::Copy { .. } if !writes => {
                let is_blank = b.not(has_written);
                b.binary(Binary::And, is_blank, has_unwritten)
            }
            Op::Atomic(Atomic::Exchange, _) => return,
            Op::Load(_) | Op::Atomic(..) => has_unwritten,
            _ => return,
        };
        self.sites.report_if(b, is_unwritten, Test::Written, Some(self.visit.subject));
    }

    /// Finds a store that another lane made to the same cell.
    fn after(&mut self, b: &mut Builder<'_>) {
        b.push(Op::Fence(false), Type::VOID, &[]);
        let [has_lost] = self.any_cell(b, |b, writer, _| {
            let kept = b.load(Space::Local, Type::I32, writer);
            [b.compare(Compare::Ne, kept, self.own)]
        });
        self.report_if_different(b, has_lost);
    }

    /// Work-items that all store one value, as in setting a flag, get the same result in any order.
    fn report_if_different(&mut self, b: &mut Builder<'_>, meets_writer: Value) {
        b.if_then(meets_writer, |b| {
            let mut differs = b.boolean(false);
            for &store in self.accesses {
                let (address, value) = (b.f[store].args[0], b.f[store].args[1]);
                let ty = b.ty(value).as_integer();
                let (held, stored) = (b.load(Space::Local, ty, address), b.cast(Cast::Bits, value, ty));
                let here = b.compare(Compare::Ne, held, stored);
                differs = b.binary(Binary::Or, differs, here);
            }
            self.sites.report_if(b, differs, Test::Race { writes: true }, Some(self.visit.subject));
        });
    }
}
