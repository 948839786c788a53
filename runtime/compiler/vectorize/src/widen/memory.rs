//! Loads and stores, by each [`Method`], and the slots that carry values across barriers.
//!
//! No lane that is off may fault, or change memory. Where there is no masked instruction for the job,
//! such lanes are pointed at spare stack space.

use clforge_ir::shuffles::{concatenate, deinterleave, interleave, shuffle, slice};
use clforge_ir::{Access, Binary, Builder, Cast, Compare, Id, Op, Scalar, Space, Type, Value};

use super::serial::spill;
use super::{Parts, Widener};
use crate::access::{Method, Transfer};
use crate::place::stored_type;
use crate::shape::Shape;

/// `base + index * scale` in each lane.
#[derive(Clone, Copy)]
pub(super) struct Addresses {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
}

impl Widener<'_, '_, '_> {
    pub(super) fn transfer(&mut self, transfer: &Transfer) {
        let f = &self.code.f;
        if transfer.method == Method::Serial {
            let (_, only) = transfer.members[0];
            self.values[only.index()] = self.serially(only);
            return;
        }
        if transfer.method == Method::AcrossRows {
            return self.across_rows(transfer);
        }
        // Parts that agree in address and value need one access between them.
        let shape = Shape::mix(
            transfer
                .members
                .iter()
                .flat_map(|&(_, member)| &f[member].args)
                .map(|&arg| self.shape(arg))
                .chain([self.shape(transfer.base)]),
        );
        for (number, part) in self.distinct(shape).enumerate() {
            let sharing = (0..self.tile.parts()).filter(|&other| self.source(shape, other).0 == number);
            let masks: Option<Parts> = self.mask.as_ref().map(|mask| sharing.map(|other| mask[other]).collect());
            let mask =
                masks.map(|masks| masks[1..].iter().fold(masks[0], |all, &mask| self.b.binary(Binary::Or, all, mask)));
            if transfer.stores {
                self.store(transfer, part, mask, (shape.step, shape.pitch) == (Some(0), Some(0)));
                continue;
            }
            for (&(_, member), loaded) in
                transfer.members.iter().zip(self.load(transfer, part, mask, shape.is_uniform()))
            {
                let loaded = self.reinterpret(loaded, f[member].ty);
                self.values[member.index()].push(loaded);
            }
        }
    }

    fn across_rows(&mut self, transfer: &Transfer) {
        if self.mask.is_some() {
            return self.transfer(&Transfer { method: Method::Scattered, ..transfer.clone() });
        }
        let (member, columns) = (transfer.members[0].1, usize::from(self.tile.columns));
        let (inst, rows) = (&self.code.f[member], usize::from(self.tile.rows));
        let mut loaded: Vec<Vec<Value>> = Vec::new();
        for column in 0..columns {
            let addresses = self.lane_addresses(transfer, column, None);
            if transfer.stores {
                let values: Vec<Value> =
                    (0..rows).map(|row| self.vector(inst.args[1], row * columns + column)).collect();
                self.store_runs(transfer.access, &addresses, &values);
            } else {
                loaded.push(self.load_runs(transfer.access, &addresses, inst.ty.with_lanes(rows as u16)));
            }
        }
        self.values[member.index()] = self
            .distinct(self.shape(member))
            .filter_map(|part| Some(loaded.get(part % columns)?[part / columns]))
            .collect();
    }

    /// Reads a short vector at each lane's address, and gives a vector for each of its elements.
    fn load_runs(&mut self, access: Access, addresses: &[Value], run: Type) -> Vec<Value> {
        let (length, run) = (run.lanes, run.with_lanes(run.lanes.next_power_of_two()));
        let wanted = (length < run.lanes).then(|| {
            let wanted: Vec<u64> = (0..run.lanes).map(|element| (element < length).into()).collect();
            self.b.lanes(Type::BOOL.with_lanes(run.lanes), &wanted)
        });
        let load = |&address: &Value| match wanted {
            Some(wanted) => self.b.push(Op::MaskedLoad, run, &[address, wanted]),
            None => self.b.load(access, run, address),
        };
        let runs: Vec<Value> = addresses.iter().map(load).collect();
        let vectors: Vec<Value> =
            runs.chunks(runs.len() / usize::from(run.lanes)).map(|runs| concatenate(self.b, runs)).collect();
        deinterleave(self.b, &vectors)
    }

    fn store_runs(&mut self, access: Access, addresses: &[Value], values: &[Value]) {
        let (vectors, run, lanes) = (interleave(self.b, values), values.len(), addresses.len());
        for (lane, &address) in addresses.iter().enumerate() {
            let start = lane * run % lanes;
            let value = slice(self.b, vectors[lane * run / lanes], start..start + run);
            self.b.store(access, address, value);
        }
    }

    /// The same bits as another type of the same size.
    fn reinterpret(&mut self, value: Value, element: Type) -> Value {
        let lanes = self.b.ty(value).lanes;
        let to = element.with_lanes(lanes);
        let through_integer = self.b.ty(value) != to && [self.b.ty(value).scalar, to.scalar].contains(&Scalar::Ptr);
        let value = if through_integer { self.b.cast(Cast::Bits, value, to.as_integer()) } else { value };
        self.b.cast(Cast::Bits, value, to)
    }

    /// The first lane's address for a transfer's first member.
    fn start(&mut self, transfer: &Transfer, part: usize) -> Value {
        let base = self.first(transfer.base, part);
        self.b.offset(base, transfer.members[0].0)
    }

    /// An address that is safe to use even if the mask is empty.
    pub(super) fn unless_idle(&mut self, address: Value, mask: Option<Value>) -> Value {
        let Some(mask) = mask else { return address };
        let (any, spare) = (self.any(&[mask]), self.temporary(0));
        self.b.select(any, address, spare)
    }

    /// A value for each member. `whole_tile` says that the mask cannot be empty.
    fn load(&mut self, transfer: &Transfer, part: usize, mask: Option<Value>, whole_tile: bool) -> Vec<Value> {
        let (access, element) = (transfer.access, self.code.f[transfer.members[0].1].ty);
        let (ty, lanes, size) = (self.wide(element), usize::from(self.tile.lanes), transfer.size as i64);
        match transfer.method {
            Method::Shared | Method::Serial => {
                let address = self.start(transfer, part);
                let address = self.unless_idle(address, mask.filter(|_| !whole_tile));
                vec![self.b.load(access, element, address)]
            }
            Method::Contiguous => {
                let address = self.start(transfer, part);
                let offsets: Vec<i64> =
                    transfer.members.iter().map(|(offset, _)| offset - transfer.members[0].0).collect();
                self.load_vectors(access, ty, address, &offsets, mask)
            }
            Method::Reversed => {
                let (address, mask) = self.reversed(transfer, part, mask);
                let loaded = self.load_vector(access, ty, address, mask);
                vec![shuffle(self.b, [loaded; 2], (0..lanes).rev())]
            }
            Method::Interleaved(count) => {
                let pieces = self.records(transfer, part, mask, count);
                let vectors: Vec<Value> =
                    pieces.into_iter().map(|(address, mask)| self.load_vector(access, ty, address, mask)).collect();
                let fields = deinterleave(self.b, &vectors);
                transfer
                    .members
                    .iter()
                    .map(|(offset, _)| fields[((offset - transfer.members[0].0) / size) as usize])
                    .collect()
            }
            Method::Scattered if !self.by_lanes(transfer, mask) => {
                let addresses = self.addresses(transfer.base, transfer.members[0].0, part);
                if self.may_be_close(transfer) && self.can_permute(ty, addresses) {
                    return vec![self.gather_nearby(ty, addresses, mask)];
                }
                self.unless_contiguous(transfer, addresses, mask, |this, address| {
                    vec![match address {
                        Some(address) => this.load_vector(access, ty, address, mask),
                        None if this.around.target.has_gather => this.gather(ty, addresses, mask),
                        None => {
                            let addresses = this.lane_addresses(transfer, part, mask);
                            this.load_runs(access, &addresses, element)[0]
                        }
                    }]
                })
            }
            Method::Transposed if self.goes_as_words(transfer) => {
                let addresses = self.addresses(transfer.base, transfer.members[0].0, part);
                let (words, count) = (self.gather(self.wide(Type::I64), addresses, mask), transfer.members.len());
                let elements = self.b.cast(Cast::Bits, words, element.with_lanes((lanes * count) as u16));
                (0..count)
                    .map(|field| shuffle(self.b, [elements; 2], (0..lanes).map(|lane| lane * count + field)))
                    .collect()
            }
            Method::Transposed | Method::Scattered | Method::AcrossRows => {
                let addresses = self.lane_addresses(transfer, part, mask);
                self.load_runs(access, &addresses, element.with_lanes(transfer.members.len() as u16))
            }
        }
    }

    fn store(&mut self, transfer: &Transfer, part: usize, mask: Option<Value>, whole_tile: bool) {
        let f = &self.code.f;
        let (access, first) = (transfer.access, f[transfer.members[0].1].args[1]);
        let (lanes, size) = (usize::from(self.tile.lanes), transfer.size as i64);
        if transfer.method == Method::Shared {
            let (address, value) = (self.start(transfer, part), self.of_an_active_lane(first, part, mask));
            let address = self.unless_idle(address, mask.filter(|_| !whole_tile));
            return self.b.store(access, address, value);
        }
        let as_first = |&(_, member): &(i64, Value)| {
            let value = self.vector(f[member].args[1], part);
            self.reinterpret(value, f[first].ty)
        };
        let values: Vec<Value> = transfer.members.iter().map(as_first).collect();
        match transfer.method {
            Method::Contiguous | Method::Shared | Method::Serial => {
                let address = self.start(transfer, part);
                self.store_vector(access, address, values[0], mask);
            }
            Method::Reversed => {
                let (address, mask) = self.reversed(transfer, part, mask);
                let value = shuffle(self.b, [values[0]; 2], (0..lanes).rev());
                self.store_vector(access, address, value, mask);
            }
            Method::Interleaved(count) => {
                let mut fields = vec![self.b.undefined(self.b.ty(values[0])); count];
                for ((offset, _), value) in transfer.members.iter().zip(values) {
                    fields[((offset - transfer.members[0].0) / size) as usize] = value;
                }
                for (value, (address, mask)) in
                    interleave(self.b, &fields).into_iter().zip(self.records(transfer, part, mask, count))
                {
                    self.store_vector(access, address, value, mask);
                }
            }
            Method::Scattered if !self.by_lanes(transfer, mask) => {
                let addresses = self.addresses(transfer.base, transfer.members[0].0, part);
                self.unless_contiguous(transfer, addresses, mask, |this, address| {
                    let Addresses { base, index, scale } = addresses;
                    if let Some(address) = address {
                        this.store_vector(access, address, values[0], mask);
                    } else if size >= 4 && this.around.target.has_scatter {
                        let mask = this.mask_or_all(mask);
                        this.b.push(Op::Scatter(scale), Type::VOID, &[base, index, values[0], mask]);
                    } else {
                        let addresses = this.lane_addresses(transfer, part, mask);
                        this.store_runs(access, &addresses, &values);
                    }
                    Vec::new()
                });
            }
            Method::Transposed if self.goes_as_words(transfer) => {
                let Addresses { base, index, scale } = self.addresses(transfer.base, transfer.members[0].0, part);
                let (vectors, mask) = (interleave(self.b, &values), self.mask_or_all(mask));
                let elements = concatenate(self.b, &vectors);
                let words = self.b.cast(Cast::Bits, elements, self.wide(Type::I64));
                self.b.push(Op::Scatter(scale), Type::VOID, &[base, index, words, mask]);
            }
            Method::Transposed | Method::Scattered | Method::AcrossRows => {
                let addresses = self.lane_addresses(transfer, part, mask);
                self.store_runs(access, &addresses, &values);
            }
        }
    }

    /// Whether each lane's run is one 64-bit element for the CPU's gather or scatter.
    fn goes_as_words(&self, transfer: &Transfer) -> bool {
        transfer.size * transfer.members.len() as u64 == 8 && self.has_instruction_for(transfer)
    }

    fn has_instruction_for(&self, transfer: &Transfer) -> bool {
        if transfer.stores { self.around.target.has_scatter } else { self.around.target.has_gather }
    }

    /// Whether single elements go one lane at a time, and not through the CPU's gather or scatter.
    fn by_lanes(&self, transfer: &Transfer, mask: Option<Value>) -> bool {
        let has_instruction = (transfer.size >= 4 || !transfer.stores) && self.has_instruction_for(transfer);
        let evenly = self.shape(transfer.base).stride.is_some() && mask.is_none();
        !self.may_be_close(transfer) && (!has_instruction || (evenly && transfer.size < 4))
    }

    /// Whether the addresses are made from ids in a way that we cannot follow, and so worth a look as the kernel runs.
    fn may_be_close(&self, transfer: &Transfer) -> bool {
        let (shape, f) = (self.shape(transfer.base), &self.code.f);
        let in_table = f[transfer.base].args.first().is_some_and(|&root| matches!(f[root].op, Op::Data(_)));
        shape.stride.is_none() && !shape.loaded && transfer.access.space != Space::Private && !in_table
    }

    /// The lowest address and the mask of an access whose lanes go downwards.
    fn reversed(&mut self, transfer: &Transfer, part: usize, mask: Option<Value>) -> (Value, Option<Value>) {
        let (highest, lanes) = (self.start(transfer, part), usize::from(self.tile.lanes));
        (
            self.b.offset(highest, -(transfer.size as i64) * (lanes as i64 - 1)),
            mask.map(|mask| shuffle(self.b, [mask; 2], (0..lanes).rev())),
        )
    }

    /// The address and the mask of each vector of a run of records with `count` fields.
    fn records(
        &mut self,
        transfer: &Transfer,
        part: usize,
        mask: Option<Value>,
        count: usize,
    ) -> Vec<(Value, Option<Value>)> {
        let (start, lanes, size) = (self.start(transfer, part), usize::from(self.tile.lanes), transfer.size as i64);
        let fields: Vec<usize> =
            transfer.members.iter().map(|(offset, _)| ((offset - transfer.members[0].0) / size) as usize).collect();
        let last = (lanes - 1) * count + fields[fields.len() - 1];
        // What lies between two elements that are read belongs to the same object.
        let wanted = |element: usize| {
            fields.contains(&(element % count)) || (!transfer.stores && mask.is_none() && element <= last)
        };
        let piece = |n: usize| {
            let elements = n * lanes..(n + 1) * lanes;
            let wanted: Vec<u64> = elements.clone().map(|element| wanted(element).into()).collect();
            let wanted = self.b.lanes(self.wide(Type::BOOL), &wanted);
            let active = mask.map(|mask| shuffle(self.b, [mask; 2], elements.map(|element| element / count)));
            (
                self.b.offset(start, (n * lanes) as i64 * size),
                Some(active.map_or(wanted, |active| self.b.binary(Binary::And, active, wanted))),
            )
        };
        (0..count).map(piece).collect()
    }

    /// A part's addresses, with as narrow an index as is known to do.
    pub(super) fn addresses(&mut self, pointer: Value, offset: i64, part: usize) -> Addresses {
        let f = &self.code.f;
        let (base, index, scale) = match (self.shape(pointer).stride, &f[pointer].op) {
            (Some(stride), _) => (self.first(pointer, part), self.sequence(Type::I32, 0, stride), 1),
            (None, &Op::Index(scale @ (1 | 2 | 4 | 8))) if self.shape(f[pointer].args[0]).stride == Some(0) => {
                (self.first(f[pointer].args[0], part), self.vector(f[pointer].args[1], part), scale as u8)
            }
            (None, _) => {
                let pointers = self.vector(pointer, part);
                (self.b.bits(Type::PTR, 0), self.b.cast(Cast::Bits, pointers, self.wide(Type::I64)), 1)
            }
        };
        Addresses { base: self.b.offset(base, offset), index, scale }
    }

    /// Each lane's own address.
    fn lane_addresses(&mut self, transfer: &Transfer, part: usize, mask: Option<Value>) -> Vec<Value> {
        let lanes = 0..i64::from(self.tile.lanes);
        if let (Some(stride), None) = (self.shape(transfer.base).stride, mask) {
            let start = self.start(transfer, part);
            return lanes.map(|lane| self.b.offset(start, lane * stride)).collect();
        }
        let Addresses { base, index, scale } = self.addresses(transfer.base, transfer.members[0].0, part);
        let spilled = mask.map_or(index, |mask| {
            let (pointers, spare) = (self.b.index(base, index, scale.into()), self.temporary(0));
            let spare = self.splat(spare);
            self.b.select(mask, pointers, spare)
        });
        let (place, ty) = (self.temporary(1), self.b.ty(spilled).element());
        spill(self.b, place, spilled);
        let address = |lane: i64| {
            let at = self.b.offset(place, lane * ty.bytes() as i64);
            let own = self.b.load(Space::Private, ty, at);
            if mask.is_some() { own } else { self.b.index(base, own, scale.into()) }
        };
        lanes.map(address).collect()
    }

    /// Builds `access(Some(address))` for when the active lanes turn out to be contiguous, which indices made from ids
    /// often are, and `access(None)` for when they are not.
    fn unless_contiguous(
        &mut self,
        transfer: &Transfer,
        Addresses { base, index, scale }: Addresses,
        mask: Option<Value>,
        mut access: impl FnMut(&mut Self, Option<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        if !self.may_be_close(transfer) || transfer.size < scale.into() {
            return access(self, None);
        }
        let first = self.first_lane(index);
        let (firsts, steps) =
            (self.splat(first), self.sequence(self.b.ty(first), 0, transfer.size as i64 / i64::from(scale)));
        let expected = self.b.binary(Binary::Add, firsts, steps);
        let astray = self.b.compare(Compare::Ne, index, expected);
        let astray = mask.map_or(astray, |mask| self.b.binary(Binary::And, astray, mask));
        let (any_astray, address) = (self.any(&[astray]), self.b.index(base, first, scale.into()));
        self.either(any_astray, |this, astray| access(this, (!astray).then_some(address)))
    }

    /// As [`Builder::if_else`], for arms that need the widener.
    pub(super) fn either(&mut self, condition: Value, arm: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        Builder::if_else_in(self, |this| this.b, condition, arm)
    }

    /// A value as the last active lane of a part has it.
    fn of_an_active_lane(&mut self, value: Value, part: usize, mask: Option<Value>) -> Value {
        if self.shape(value).stride == Some(0) {
            return self.first(value, part);
        }
        let mask = self.mask_or_all(mask);
        let bits = self.mask_bits(mask);
        let bits = self.b.with(Binary::Or, bits, 1);
        let leading = self.b.unary(clforge_ir::Unary::LeadingZeros, bits);
        let (last, vector) = (self.b.with(Binary::Xor, leading, 63), self.vector(value, part));
        self.lane(vector, last)
    }

    fn slot_address(&mut self, slot: u32, part: usize) -> Value {
        let columns = usize::from(self.tile.columns);
        let row = self.b.with(Binary::Mul, self.around.slot_row, (part / columns) as i64);
        let start = self.b.binary(Binary::Add, self.around.floating[&Op::Id(Id::PrivateOffset)], row);
        let start = self.b.index(self.around.floating[&Op::Scratch(0)], start, 1);
        self.b.offset(
            start,
            (self.around.scratch.slot_offsets[slot as usize]
                + (part % columns) as u64 * self.around.scratch.private_bytes) as i64,
        )
    }

    pub(super) fn carried(&mut self, slot: u32) -> Parts {
        let ty = self.wide(self.around.slots.all[slot as usize].0);
        if let Some(&(value, _)) = self.around.shared.get(&slot) {
            return smallvec::smallvec![value];
        }
        let parts = 0..self.tile.parts();
        let load = |part: usize| {
            let address = self.slot_address(slot, part);
            let stored = self.b.load(Space::Private, stored_type(ty), address);
            if ty.scalar == Scalar::Bool { self.b.compare_with(Compare::SLt, stored, 0) } else { stored }
        };
        parts.map(load).collect()
    }

    pub(super) fn carry(&mut self, slot: u32, value: Value) {
        if let Some(&(_, variable)) = self.around.shared.get(&slot) {
            // Every active work-item has the same value, even where this region alone cannot show it.
            let mut chosen = self.of_an_active_lane(value, 0, self.mask_of(0));
            for (part, mask) in
                self.mask.clone().filter(|_| !self.shape(value).is_uniform()).into_iter().flatten().enumerate().skip(1)
            {
                let (any, own) = (self.any(&[mask]), self.of_an_active_lane(value, part, Some(mask)));
                chosen = self.b.select(any, own, chosen);
            }
            return self.b.set(variable, chosen);
        }
        for part in 0..self.tile.parts() {
            let (address, vector) = (self.slot_address(slot, part), self.vector(value, part));
            let ty = self.b.ty(vector);
            let stored = if ty.scalar == Scalar::Bool { self.b.resize(vector, stored_type(ty), true) } else { vector };
            self.store_slot(address, stored, self.mask_of(part));
        }
    }
}
