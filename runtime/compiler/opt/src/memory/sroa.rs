//! Scalar replacement of aggregates: replaces private allocas by variables, which [`mem2reg`](crate::mem2reg) then puts
//! in registers.
//!
//! An alloca is cut into cells, one for each scalar that is accessed. Where accesses overlap, as in a union, the widest
//! decides and the others take or replace some of its bits. A load outside the alloca gives zero, and such a store does
//! nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use clforge_ir::{
    Access, Address, Binary, Builder, Cast, Compare, Function, Map, Op, Rewriter, Sorting, Space, Type, Value,
    Variable, rewrite,
};

use super::private_uses::{PrivateUses, Use};
use super::{Originals, read_in_place};

/// The longest copy or fill that becomes loads and stores.
const MAX_COPY_BYTES: u64 = 1024;
/// The most elements among which an index chooses with selects.
const MAX_CHOICES: usize = 8;

/// The indices that an array may have and still be split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indices {
    Constant,
    /// In a small array, any index, which then chooses with selects.
    Any,
}

/// Returns whether it changed anything.
pub fn sroa(f: &mut Function, indices: Indices) -> bool {
    read_in_place(f, Originals::Constants) | split(f, indices, &|_, _, _, _| true)
}

/// Splits only the allocas in which checked mode would find no fault.
///
/// With `keeps_results`, a copy to global memory stays one, so that its padding can be told from a result.
pub(crate) fn split_within_bounds(f: &mut Function, keeps_results: bool) -> bool {
    split(f, Indices::Constant, &|op, access, place, size| {
        let align = match op {
            Op::Load(access) | Op::Store(access) => access.align.max(1),
            // Loads in its place would read a struct's padding from local memory.
            Op::Copy { from: Space::Local | Space::Generic, .. } => return false,
            Op::Copy { to: Space::Global | Space::Generic, .. } if keeps_results => return false,
            _ => 1,
        };
        offsets(place, access.bytes, size).next().is_some() && place.offset % i64::from(align) == 0
    })
}

/// `allow` sees each use of an alloca, with its operation, its place and the alloca's size.
fn split(f: &mut Function, indices: Indices, allow: &dyn Fn(&Op, &Use, &Address, u64) -> bool) -> bool {
    let old = &*f;
    let mut private = PrivateUses::new(old);
    let mut slots = Slots::new();
    for (&alloca, (size, uses)) in &private.allocas {
        let accessed = uses.iter().map(|access| {
            let place = private.place(old, access);
            accessed_slots(access, place, *size, indices).filter(|_| allow(&old[access.inst].op, access, place, *size))
        });
        slots.extend(accessed.collect::<Option<Vec<_>>>().map(|all| (alloca, distinct(all))));
    }
    if slots.is_empty() {
        return false;
    }
    private.retain(|alloca, _| slots.contains_key(&alloca));
    share_slots(old, &private, &mut slots);
    let mut splitter = Splitter { old, private: &private, slots, objects: Map::default() };
    *f = rewrite(old, |copier, b, value| splitter.replace(copier, b, value));
    true
}

/// The offset and type of each scalar that is accessed in each alloca.
type Slots = BTreeMap<Value, BTreeSet<(i64, Type)>>;

/// One at a time, since collecting into a set would compile a sort.
fn distinct(accessed: Vec<Vec<(i64, Type)>>) -> BTreeSet<(i64, Type)> {
    let mut slots = BTreeSet::new();
    slots.extend(accessed.into_iter().flatten());
    slots
}

/// The offsets within an object at which an access may be.
fn offsets(place: &Address, bytes: u64, size: u64) -> impl Iterator<Item = i64> + use<> {
    let (step, last) = (Address::stride_of([place]), size as i64 - bytes as i64);
    let (first, last) =
        if step == 0 { (place.offset, last.min(place.offset)) } else { (place.offset.rem_euclid(step), last) };
    (first.max(0)..=last).step_by(step.max(1) as usize)
}

/// `None` if the access keeps the alloca in memory.
fn accessed_slots(access: &Use, place: &Address, size: u64, indices: Indices) -> Option<Vec<(i64, Type)>> {
    let Some(ty) = access.ty else {
        let fits = access.bytes <= MAX_COPY_BYTES && offsets(place, access.bytes, size).next().is_some();
        return (fits && place.indices.is_empty()).then(Vec::new);
    };
    let slots: Vec<_> = offsets(place, access.bytes, size).take(MAX_CHOICES + 1).map(|offset| (offset, ty)).collect();
    (ty != Type::BOOL && (indices == Indices::Any || place.indices.is_empty()) && slots.len() <= MAX_CHOICES)
        .then_some(slots)
}

/// Gives both ends of each copy the same slots, so that a pointer or a double goes through whole.
fn share_slots(f: &Function, private: &PrivateUses, slots: &mut Slots) {
    let mut copies: Map<Value, Vec<(i64, i64, &Address)>> = Map::default();
    for (&alloca, (_, uses)) in &private.allocas {
        for access in uses.iter().filter(|access| matches!(f[access.inst].op, Op::Copy { .. })) {
            if let Some(other) = private.places.get(&f[access.inst].args[1 - access.argument]) {
                copies.entry(alloca).or_default().push((private.place(f, access).offset, access.bytes as i64, other));
            }
        }
    }
    let mut pending: Vec<_> =
        slots.iter().flat_map(|(&alloca, own)| own.iter().map(move |&slot| (alloca, slot))).collect();
    while let Some((alloca, (offset, ty))) = pending.pop() {
        for &(start, bytes, other) in copies.get(&alloca).into_iter().flatten() {
            let slot = (offset - start + other.offset, ty);
            let is_copied = start <= offset && offset + ty.bytes() as i64 <= start + bytes;
            if is_copied && slots.entry(other.root).or_default().insert(slot) {
                pending.push((other.root, slot));
            }
        }
    }
}

/// Aligned integers of up to 32 bits that cover a run of bytes.
fn words(mut start: i64, end: i64) -> impl Iterator<Item = (i64, Type)> {
    std::iter::from_fn(move || {
        let fits = |ty: &Type| start % ty.bytes() as i64 == 0 && start + ty.bytes() as i64 <= end;
        let ty = [Type::I32, Type::I16, Type::I8].into_iter().find(fits)?;
        start += ty.bytes() as i64;
        Some((start - ty.bytes() as i64, ty))
    })
}

/// What an alloca has become: cells that do not overlap, by their offsets.
#[derive(Default)]
struct Cells(BTreeMap<i64, (Type, Variable)>);

impl Cells {
    fn new(f: &mut Function, slots: &BTreeSet<(i64, Type)>) -> Self {
        let mut slots: Vec<_> = slots.iter().copied().collect();
        slots.order_by_key(|&(_, ty)| Reverse((ty.bytes(), ty)));
        let mut cells = Self::default();
        for (offset, ty) in slots {
            if cells.overlapping(offset, ty.bytes()).next().is_none() {
                cells.0.insert(offset, (ty, f.add_variable(ty)));
            }
        }
        cells
    }

    fn overlapping(&self, start: i64, bytes: u64) -> impl Iterator<Item = (i64, Type, Variable)> {
        let near = self.0.range(start - 7..start + bytes as i64);
        near.map(|(&offset, &(ty, variable))| (offset, ty, variable))
            .filter(move |cell| cell.0 + cell.1.bytes() as i64 > start)
    }

    /// The cells that hold a run of bytes, made where there are none yet.
    fn cover(&mut self, f: &mut Function, start: i64, bytes: u64) -> Vec<(i64, Type, Variable)> {
        let (mut covered, mut gaps) = (start, Vec::new());
        for (offset, ty, _) in self.overlapping(start, bytes) {
            gaps.extend(words(covered, offset));
            covered = offset + ty.bytes() as i64;
        }
        gaps.extend(words(covered, start + bytes as i64));
        self.0.extend(gaps.into_iter().map(|(offset, ty)| (offset, (ty, f.add_variable(ty)))));
        self.overlapping(start, bytes).collect()
    }

    /// The accesses that move a run of bytes, by their distance from its start.
    fn parts(&mut self, f: &mut Function, start: i64, bytes: u64) -> Vec<(i64, Type)> {
        let (end, mut parts) = (start + bytes as i64, Vec::new());
        for (offset, ty, _) in self.cover(f, start, bytes) {
            let cell_end = offset + ty.bytes() as i64;
            if start <= offset && cell_end <= end {
                parts.push((offset, ty));
            } else {
                parts.extend(words(offset.max(start), cell_end.min(end)));
            }
        }
        parts.into_iter().map(|(offset, ty)| (offset - start, ty)).collect()
    }

    fn read(&mut self, b: &mut Builder<'_>, start: i64, ty: Type) -> Value {
        let cells = self.cover(b.f, start, ty.bytes());
        let values: Vec<Value> = cells.iter().map(|&(_, _, variable)| b.get(variable)).collect();
        let pieces: Vec<_> = values.into_iter().map(|value| b.piece(value)).collect();
        b.extract_bits(&pieces, (start - cells[0].0) * 8, ty.bits(), ty)
    }

    fn write(&mut self, b: &mut Builder<'_>, start: i64, value: Value) {
        let (piece, bytes) = (b.piece(value), b.ty(value).bytes());
        for (offset, ty, variable) in self.cover(b.f, start, bytes) {
            let shift = (offset - start) * 8;
            let mut new = b.extract_bits(&[piece], shift, ty.bits(), ty);
            let ones = b.ty(value).all_ones();
            let kept = ty.all_ones() & !if shift < 0 { ones << -shift } else { ones >> shift };
            if kept != 0 {
                let old = b.get(variable);
                let [old, inserted] = [old, new].map(|bits| b.cast(Cast::Bits, bits, ty.as_integer()));
                let rest = b.with(Binary::And, old, kept as i64);
                let merged = b.binary(Binary::Or, rest, inserted);
                new = b.cast(Cast::Bits, merged, ty);
            }
            b.set(variable, new);
        }
    }
}

struct Splitter<'a> {
    old: &'a Function,
    private: &'a PrivateUses,
    slots: Slots,
    objects: Map<Value, Cells>,
}

impl Splitter<'_> {
    fn cells(&mut self, f: &mut Function, place: &Address) -> &mut Cells {
        self.objects.entry(place.root).or_insert_with(|| Cells::new(f, &self.slots[&place.root]))
    }

    fn replace(&mut self, copier: &mut Rewriter<'_>, b: &mut Builder<'_>, value: Value) -> Option<Value> {
        let inst = &self.old[value];
        let [first, second] = [0, 1].map(|n| inst.args.get(n).and_then(|arg| self.private.places.get(arg)));
        let place = first.or(second)?;
        let args = copier.args(b, value);
        match inst.op {
            Op::Load(_) => {
                let choices = self.choices(copier, b, place, inst.ty);
                let mut result = None;
                for (offset, chosen) in choices {
                    let element = self.cells(b.f, place).read(b, offset, inst.ty);
                    result = Some(result.map_or(element, |other| b.select(chosen, element, other)));
                }
                return Some(result.unwrap_or_else(|| b.bits(inst.ty, 0)));
            }
            Op::Store(_) => {
                let ty = b.ty(args[1]);
                for (offset, chosen) in self.choices(copier, b, place, ty) {
                    let cells = self.cells(b.f, place);
                    let before = if place.indices.is_empty() { args[1] } else { cells.read(b, offset, ty) };
                    let after = b.select(chosen, args[1], before);
                    cells.write(b, offset, after);
                }
            }
            Op::Copy { .. } | Op::Fill(_) => self.transfer(b, &inst.op, [first, second], &args)?,
            _ => {}
        }
        Some(b.undefined(inst.ty))
    }

    /// Each offset at which an access may be, with the condition that it is there.
    fn choices(&self, copier: &mut Rewriter<'_>, b: &mut Builder<'_>, place: &Address, ty: Type) -> Vec<(i64, Value)> {
        let (step, mut steps) = (Address::stride_of([place]).max(1), b.int(Type::I32, 0));
        for &(index, scale) in &place.indices {
            let index = copier.value(b, index);
            let narrow = b.resize(index, Type::I32, true);
            let product = b.with(Binary::Mul, narrow, scale / step);
            steps = b.binary(Binary::Add, steps, product);
        }
        let offsets = offsets(place, ty.bytes(), self.private.allocas[&place.root].0);
        offsets
            .map(|offset| (offset, b.compare_with(Compare::Eq, steps, offset.wrapping_sub(place.offset) / step)))
            .collect()
    }

    /// A copy or a fill, of which at least one end is split.
    fn transfer(
        &mut self,
        b: &mut Builder<'_>,
        op: &Op,
        [to, from]: [Option<&Address>; 2],
        args: &[Value],
    ) -> Option<()> {
        let (place, bytes) = (to.or(from)?, b.f.constant(args[2])?);
        let parts = self.cells(b.f, place).parts(b.f, place.offset, bytes);
        let read = |&(offset, ty): &(i64, Type)| match (from, op) {
            (Some(from), _) => self.cells(b.f, from).read(b, from.offset + offset, ty),
            (None, &Op::Copy { from, .. }) => {
                let address = b.offset(args[1], offset);
                b.load(Access { align: 1, ..from.into() }, ty, address)
            }
            (None, _) => {
                let byte = b.resize(args[1], ty.as_integer(), false);
                let repeated = b.with(Binary::Mul, byte, 0x0101_0101_0101_0101);
                b.cast(Cast::Bits, repeated, ty)
            }
        };
        let values: Vec<Value> = parts.iter().map(read).collect();
        for ((offset, _), value) in parts.into_iter().zip(values) {
            if let Some(to) = to {
                self.cells(b.f, to).write(b, to.offset + offset, value);
            } else if let &Op::Copy { to, .. } = op {
                let address = b.offset(args[0], offset);
                b.store(Access { align: 1, ..to.into() }, address, value);
            }
        }
        Some(())
    }
}
