//! Pools atomic updates whose effect the kernel cannot see, such as a histogram's.
//!
//! A thread combines them by address in a table of its own, and makes one atomic for each address when the table is
//! full or its work-groups are done. Threads then no longer fight over cache lines.
//!
//! Updates that are scattered over a large buffer seldom meet. Once a full table has shown that, the rest go straight to memory.

use clforge_ir::alias::Origin;
use clforge_ir::{
    Atomic, Binary, Block, Builder, Cast, Compare, Function, Map, Op, Set, Space, SubGroup, Terminator, Type, Unary,
    Value, Variable, rewrite,
};

/// The cache lines that a kernel's tables hold together. They take about 300 KiB of the stack, which every launch has.
const ENTRIES: usize = 4096;
const LINE: i64 = 64;
/// The most tables in one kernel.
const TABLES: usize = 3;
/// The updates that must share one atomic, on average, to pay for the table.
const BREAK_EVEN: i64 = 2;

/// Updates that can be combined with one another.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    combining: Binary,
    /// The operand that changes nothing.
    identity: i64,
    ty: Type,
}

fn kind_of(f: &Function, inst: Value) -> Option<Kind> {
    let (op, ty) = (&f[inst].op, f[inst].ty);
    let (combining, identity) = op.combination(ty).filter(|_| matches!(op, Op::Atomic(_, Space::Global)))?;
    Some(Kind { combining, identity, ty })
}

/// The kinds of all the kernel's global atomics if they can be pooled, or else none. Its arguments must be disjoint.
///
/// No result may be used, nothing else may touch the same buffers, nothing may wait for another thread, and no
/// fence or barrier may follow an update: others would take it as a sign that the update has happened.
pub fn poolable(f: &Function) -> Vec<Kind> {
    let examine = || {
        let (origins, used) = (f.origins(), f.uses().map(|(_, value)| value).collect::<Set<Value>>());
        let (mut kinds, mut by_object) = (Vec::new(), Map::<Value, Option<Kind>>::default());
        for inst in f.insts() {
            let kind = match f[inst].op {
                Op::Load(access) | Op::Store(access) if matches!(access.space, Space::Local | Space::Private) => {
                    continue;
                }
                Op::Atomic(_, Space::Local | Space::Private) | Op::Barrier | Op::Fence(_) | Op::SubGroup(_) => continue,
                Op::Load(access) | Op::Store(access) if !access.volatile => None,
                Op::Atomic(..) => Some(kind_of(f, inst).filter(|_| !used.contains(&inst))?),
                ref op if op.has_effect() => return None,
                _ => continue,
            };
            let Origin::Object(object) = origins[f[inst].args[0]] else { return None };
            (*by_object.entry(object).or_insert(kind) == kind).then_some(())?;
            kinds.extend(kind.filter(|kind| !kinds.contains(kind)));
        }
        (kinds.len() <= TABLES && !orders_an_update(f)).then_some(kinds)
    };
    f.contains(|op| matches!(op, Op::Atomic(_, Space::Global))).then(examine).flatten().unwrap_or_default()
}

fn orders_an_update(f: &Function) -> bool {
    let updates = |inst: &Value| matches!(f[*inst].op, Op::Atomic(_, Space::Global));
    let orders = |inst: &Value| matches!(f[*inst].op, Op::Fence(_) | Op::Barrier | Op::SubGroup(SubGroup::Barrier));
    let successors = |block: Block| f[block].terminator.edges().iter().map(|edge| edge.target);
    let mut pending: Vec<Block> =
        f.block_ids().filter(|&block| f[block].insts.iter().any(updates)).flat_map(successors).collect();
    let mut follows = f.per_block(false);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut follows[block], true) {
            pending.extend(successors(block));
        }
    }
    f.block_ids().any(|block| f[block].insts.iter().skip_while(|inst| !follows[block] && !updates(inst)).any(orders))
}

/// Pools the atomics of an entry function. `kinds` is what [`poolable`] gave for its kernel.
pub fn pool_atomics(entry: &mut Function, kinds: &[Kind]) {
    let entries = (ENTRIES / kinds.len().next_power_of_two()) as i64;
    for &kind in kinds {
        let (old, mut table) = (&*entry, None);
        let mut new = rewrite(old, |copier, b, value| {
            let Op::Atomic(Atomic::Update(operation), _) = old[value].op else { return None };
            kind_of(old, value).filter(|&own| own == kind)?;
            let (args, zero) = (copier.args(b, value), b.int(kind.ty, 0));
            let operand = if operation == Binary::Sub { b.binary(Binary::Sub, zero, args[1]) } else { args[1] };
            table.get_or_insert_with(|| Table::new(b, kind, entries)).update(b, args[0], operand);
            Some(b.undefined(kind.ty))
        });
        let Some(table) = table else { continue };
        let exits: Vec<Block> =
            new.block_ids().filter(|&block| matches!(new[block].terminator, Terminator::Return(_))).collect();
        for exit in exits {
            let mut b = Builder::new(&mut new, exit);
            table.empty(&mut b);
            b.end(Terminator::Return(Vec::new()));
        }
        let zero = Builder::new(&mut new, Block::ENTRY).int(Type::I64, 0);
        for variable in [table.count, table.credit] {
            let start = new.create(Op::Set(variable), Type::VOID, &[zero]);
            new[Block::ENTRY].insts.insert(0, start);
        }
        *entry = new;
    }
}

/// A list of cache lines with the combined operands for each of their elements, and an index from a line's low bits to its
/// likely entry. Updates of neighbouring elements then find their entry, which makes the search easy to predict.
///
/// The index needs no clearing, as what it says is checked against the list.
struct Table {
    kind: Kind,
    /// How many lines it holds: a power of two. Its index has twice as many places.
    entries: i64,
    index: Value,
    lines: Value,
    operands: Value,
    count: Variable,
    /// The updates that it has taken, less [`BREAK_EVEN`] for each atomic that it has made. Below zero, it takes no new line.
    credit: Variable,
}

impl Table {
    fn new(b: &mut Builder<'_>, kind: Kind, entries: i64) -> Self {
        let [index, lines, operands] = [2 * Type::I16.bytes(), Type::I64.bytes(), LINE as u64]
            .map(|bytes| b.alloca(Space::Private, entries as u64 * bytes, 64));
        let [count, credit] = [(); 2].map(|()| b.f.add_variable(Type::I64));
        Self { kind, entries, index, lines, operands, count, credit }
    }

    /// Where an entry's line and its operands are.
    fn entry(&self, b: &mut Builder<'_>, number: Value) -> [Value; 2] {
        [b.index(self.lines, number, Type::I64.bytes() as i64), b.index(self.operands, number, LINE)]
    }

    /// The operands of a line that nothing has updated.
    fn untouched(&self, b: &mut Builder<'_>) -> Value {
        let Kind { ty, identity, .. } = self.kind;
        b.int(ty.with_lanes((LINE as u64 / ty.bytes()) as u16), identity)
    }

    fn earn(&self, b: &mut Builder<'_>, amount: i64) {
        let credit = b.get(self.credit);
        let credit = b.with(Binary::Add, credit, amount);
        b.set(self.credit, credit);
    }

    fn write(&self, b: &mut Builder<'_>, address: Value, operand: Value) {
        b.push(Op::Atomic(Atomic::Update(self.kind.combining), Space::Global), self.kind.ty, &[address, operand]);
    }

    fn update(&self, b: &mut Builder<'_>, address: Value, operand: Value) {
        let (ty, bits) = (self.kind.ty, b.cast(Cast::Bits, address, Type::I64));
        // The lowest bits stay with the line, so even an address that is not aligned comes together again.
        let within = b.with(Binary::And, bits, LINE - ty.bytes() as i64);
        let line = b.binary(Binary::Xor, bits, within);
        let place = b.with(Binary::LShr, bits, LINE.ilog2().into());
        let place = b.with(Binary::And, place, 2 * self.entries - 1);
        let place = b.index(self.index, place, 2);
        let guess = b.load(Space::Private, Type::I16, place);
        let guess = b.resize(guess, Type::I64, false);
        let guess = b.with(Binary::And, guess, self.entries - 1);
        let ([key, _], count) = (self.entry(b, guess), b.get(self.count));
        let key = b.load(Space::Private, Type::I64, key);
        let (listed, same) = (b.compare(Compare::ULt, guess, count), b.compare(Compare::Eq, key, line));
        let found = b.binary(Binary::And, listed, same);
        b.if_else(found, |b, found| {
            if found {
                self.combine(b, guess, within, operand);
                return Vec::new();
            }
            let credit = b.get(self.credit);
            let is_in_debt = b.compare_with(Compare::SLt, credit, 0);
            b.if_else(is_in_debt, |b, is_in_debt| {
                if is_in_debt {
                    self.write(b, address, operand);
                } else {
                    let number = self.append(b, place, line);
                    self.combine(b, number, within, operand);
                }
                Vec::new()
            })
        });
    }

    /// Takes an operand for the element that lies so many bytes within an entry's line.
    fn combine(&self, b: &mut Builder<'_>, number: Value, within: Value, operand: Value) {
        let [_, operands] = self.entry(b, number);
        let total = b.index(operands, within, 1);
        let before = b.load(Space::Private, self.kind.ty, total);
        let after = b.binary(self.kind.combining, before, operand);
        b.store(Space::Private, total, after);
        self.earn(b, 1);
    }

    /// Gives the number of the new entry.
    fn append(&self, b: &mut Builder<'_>, place: Value, line: Value) -> Value {
        let count = b.get(self.count);
        let full = b.compare_with(Compare::Eq, count, self.entries);
        let full = b.unary(Unary::Unlikely, full);
        b.if_then(full, |b| self.empty(b));
        let number = b.get(self.count);
        let ([key, operands], short, untouched) =
            (self.entry(b, number), b.resize(number, Type::I16, false), self.untouched(b));
        for (at, field) in [(place, short), (key, line), (operands, untouched)] {
            b.store(Space::Private, at, field);
        }
        let count = b.with(Binary::Add, number, 1);
        b.set(self.count, count);
        number
    }

    fn empty(&self, b: &mut Builder<'_>) {
        let (zero, count, ty) = (b.int(Type::I64, 0), b.get(self.count), self.kind.ty);
        b.for_loop(zero, count, 1, |b, number| {
            let ([key, operands], untouched) = (self.entry(b, number), self.untouched(b));
            let (line, totals) =
                (b.load(Space::Private, Type::PTR, key), b.load(Space::Private, b.ty(untouched), operands));
            // The other elements may not even belong to the buffer.
            let changed = b.compare(Compare::Ne, totals, untouched);
            b.for_active_lanes(changed, |b, element| {
                let [address, total] = [line, operands].map(|start| b.index(start, element, ty.bytes() as i64));
                let total = b.load(Space::Private, ty, total);
                self.write(b, address, total);
                self.earn(b, -BREAK_EVEN);
            });
        });
        b.set(self.count, zero);
    }
}
