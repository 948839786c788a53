//! Builds the entry function: loops over work-groups, their regions and their tiles, around the widened code.
//!
//! A region has up to two versions. The fast one takes whole tiles. The general one takes one vector under a mask, for
//! what is left at a group's edges and for tiles that fail a guard.

use std::mem::offset_of;

use clforge_abi::entry::{Geometry, argument_offsets, parameter_sources};
use clforge_abi::signature::{KernelSignature, ParameterKind};
use clforge_abi::{ENTRY, MAX_WORK_GROUP_SIZE, Plan, Tile, Walk};
use clforge_ir::{
    Binary, Block, Builder, Compare, Function, Id, Map, Op, Range, Sorting, Target, Terminator, Type, Value, sorted_set,
};

use super::backlog::{Backlog, computes, copies, steps};
use super::calls::returns_of;
use super::control::widen;
use super::instruction::Instructions;
use super::prefetch::Ahead;
use super::values::{Surroundings, TileValues};
use crate::analysis::{Analysed, Limit, NEXT, Structured, limits};
use crate::plan::Choice;
use crate::regions::{Arrangement, Grouping};

/// The gathers of one region that try windows, in code that is soon replaced.
const INTERIM_WINDOWS: usize = 8;

pub fn entry_function(choice: &Choice, signature: &KernelSignature, callees: &[Function], target: &Target) -> Function {
    let arranged = &choice.arrangement;
    let mut f = Function::new(ENTRY, &[Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64], &[]);
    let [geometry, arguments, scratch, first, end] = [0, 1, 2, 3, 4].map(|n| f.params()[n]);
    let mut b = Builder::new(&mut f, Block::ENTRY);
    let around = Surroundings {
        target,
        slots: &arranged.slots,
        scratch: &arranged.scratch,
        params: read_arguments(&mut b, signature, &arranged.regions[0].f, [geometry, arguments, scratch]),
        unplaced: [(Op::Scratch(0), scratch), (Op::Id(Id::Lane), b.int(Type::I64, 0))].into_iter().collect(),
        slot_row: b.int(Type::I64, 0),
        shared: Map::default(),
        returns: returns_of(callees),
        windows: 0,
        ahead: None,
        objects: Map::default(),
        steps: steps(&arranged.regions),
        has_noted: false,
        temporaries: Vec::new(),
    };
    let local_size = arranged.facts.local_size.filter(|_| arranged.grouping == Grouping::AsEnqueued);
    let is_local = |(index, _): (usize, u8)| signature.parameters[index].kind == ParameterKind::Local;
    let local_params = parameter_sources(signature).map(is_local).collect();
    let mut walker = Walker { b, around, arranged, choice, number: 0, tile: choice.tile, local_size, local_params };
    walker.read_geometry(geometry);
    walker.groups(first, end);
    f
}

fn read_arguments(
    b: &mut Builder<'_>,
    signature: &KernelSignature,
    kernel: &Function,
    [geometry, arguments, scratch]: [Value; 3],
) -> Vec<Value> {
    let offsets: Vec<usize> = argument_offsets(signature).map(|bytes| bytes.start).collect();
    let read = |((index, lane), &param): ((usize, u8), &Value)| {
        let (offset, ty) = (offsets[index], kernel[param].ty);
        match signature.parameters[index].kind {
            ParameterKind::Struct { .. } | ParameterKind::Image(_) => b.offset(arguments, offset as i64),
            ParameterKind::Local => {
                let start = b.push(Op::Field(offset_of!(Geometry, local_arguments) as u32), Type::I64, &[geometry]);
                let own = b.push(Op::Field(offset as u32), Type::I64, &[arguments]);
                let both = b.binary(Binary::Add, start, own);
                b.index(scratch, both, 1)
            }
            _ => b.push(Op::Field(offset as u32 + u32::from(lane) * ty.bytes() as u32), ty, &[arguments]),
        }
    };
    parameter_sources(signature).zip(kernel.params()).map(read).collect()
}

struct Walker<'f, 's> {
    b: Builder<'f>,
    around: Surroundings<'s>,
    arranged: &'s Arrangement<'s>,
    choice: &'s Choice<'s>,
    /// The region that is being built, and its tile.
    number: usize,
    tile: Tile,
    local_size: Option<[u64; 3]>,
    /// For each of the kernel's parameters, whether it points to local memory.
    local_params: Vec<bool>,
}

impl<'s> Walker<'_, 's> {
    fn id(&self, id: Id) -> Value {
        self.around.unplaced[&Op::Id(id)]
    }

    fn define(&mut self, id: Id, value: Value) {
        self.around.unplaced.insert(Op::Id(id), value);
    }

    fn read_geometry(&mut self, geometry: Value) {
        let mut fields = vec![
            (Op::Id(Id::Dimensions), offset_of!(Geometry, dimensions)),
            (Op::State, offset_of!(Geometry, state)),
            (Op::Variables, offset_of!(Geometry, variables)),
        ];
        for d in 0..3 {
            let arrays = [
                (Id::GlobalSize(d), offset_of!(Geometry, global_size)),
                (Id::GlobalOffset(d), offset_of!(Geometry, offset)),
                (Id::EnqueuedLocalSize(d), offset_of!(Geometry, local_size)),
                (Id::GroupCount(d), offset_of!(Geometry, groups)),
            ];
            fields.extend(arrays.map(|(id, offset)| (Op::Id(id), offset + 8 * usize::from(d))));
        }
        for (op, offset) in fields {
            let ty = if matches!(op, Op::Id(_)) { Type::I64 } else { Type::PTR };
            self.around.unplaced.insert(op, self.b.push(Op::Field(offset as u32), ty, &[geometry]));
        }
    }

    /// Builds `i = start; do { body(i); i += step } while (i < end)`, or just the body if that runs once.
    fn repeat(&mut self, start: Value, end: Value, step: u64, body: impl FnOnce(&mut Self, Value)) {
        let length = self.b.binary(Binary::Sub, end, start);
        if self.b.f.constant(length).is_some_and(|length| length <= step) {
            return body(self, start);
        }
        let [top, after] = [(); 2].map(|()| self.b.f.add_block());
        let counter = self.b.f.add_param(top, Type::I64);
        let (first, last) = (self.b.f[start].range, self.b.f[end].range);
        if first.is_natural() && last.is_natural() {
            self.b.f[counter].range = Range::new(first.low, first.high.max(last.high - 1));
        }
        self.b.jump(top, &[start]);
        self.b.switch_to(top);
        body(self, counter);
        let next = self.b.with(Binary::Add, counter, step as i64);
        let again = self.b.compare(Compare::ULt, next, end);
        self.b.branch(again, clforge_ir::Edge { target: top, args: vec![next] }, after);
        self.b.switch_to(after);
    }

    fn groups(&mut self, first: Value, end: Value) {
        let counts = [0, 1, 2].map(|d| self.id(Id::GroupCount(d)));
        let mut rest = first;
        let ids = counts.map(|count| {
            let (variable, own) = (self.b.f.add_variable(Type::I64), self.b.binary(Binary::URem, rest, count));
            self.b.set(variable, own);
            rest = self.b.binary(Binary::UDiv, rest, count);
            variable
        });
        self.repeat(first, end, 1, |this, _| {
            for (d, &variable) in (0..).zip(&ids) {
                let group = this.b.get(variable);
                let size = this.size_of_group(d, group);
                this.define(Id::Group(d), group);
                this.define(Id::LocalSize(d), size);
            }
            match &this.choice.whole_group {
                Some(whole) => this.whole_group(whole),
                None => this.regions(),
            }
            let (mut carry, zero) = (this.b.int(Type::I64, 1), this.b.int(Type::I64, 0));
            for ((d, variable), count) in (0..).zip(ids).zip(counts) {
                let next = this.b.binary(Binary::Add, this.id(Id::Group(d)), carry);
                let wraps = this.b.compare(Compare::Eq, next, count);
                let next = this.b.select(wraps, zero, next);
                this.b.set(variable, next);
                carry = this.b.resize(wraps, Type::I64, false);
            }
        });
        self.b.end(Terminator::Return(Vec::new()));
    }

    fn size_of_group(&mut self, d: u8, group: Value) -> Value {
        if let Some(size) = self.local_size {
            return self.b.bits(Type::I64, size[usize::from(d)]);
        }
        let full = self.id(Id::EnqueuedLocalSize(d));
        let before = self.b.binary(Binary::Mul, group, full);
        let left = self.b.binary(Binary::Sub, self.id(Id::GlobalSize(d)), before);
        self.b.binary(Binary::UMin, full, left)
    }

    /// Runs a work-group as one tile, or by its regions if that fails a guard.
    fn whole_group(&mut self, whole: &'s Arrangement<'s>) {
        let (cut, params) = (self.arranged, self.around.params.clone());
        let [retry, done] = [(); 2].map(|()| self.b.f.add_block());
        for (param, _) in self.around.params.iter_mut().zip(&self.local_params).filter(|(_, is_local)| **is_local) {
            *param = self.b.push(Op::Object, Type::PTR, &[*param]);
        }
        for offset in sorted_set(whole.scratch.local_objects.keys().copied().collect()) {
            let start = self.b.offset(self.around.unplaced[&Op::Scratch(0)], offset as i64);
            self.around.objects.insert(offset, self.b.push(Op::Object, Type::PTR, &[start]));
        }
        (self.number, self.tile, self.around.windows) = (0, self.choice.tile, usize::MAX);
        self.arrange(whole);
        self.around.ahead = Ahead::of(&whole.regions[0], self.tile, self.local_size);
        let (code, zero, extents) =
            (whole.analyse(&whole.regions[0], self.tile), self.b.int(Type::I64, 0), self.extents());
        self.run(&code, [zero; 3], extents, None, retry);
        self.b.jump(done, &[]);

        (self.around.params, self.around.objects) = (params, Map::default());
        self.arrange(cut);
        if !code.divergence.guards.is_empty() {
            self.b.switch_to(retry);
            self.regions();
            self.b.jump(done, &[]);
        }
        self.b.switch_to(done);
    }

    fn arrange(&mut self, arranged: &'s Arrangement<'s>) {
        (self.arranged, self.around.slots, self.around.scratch) = (arranged, &arranged.slots, &arranged.scratch);
    }

    fn regions(&mut self) {
        let regions = &self.arranged.regions;
        let shared = (0..).zip(&self.arranged.slots.all).filter(|&(slot, _)| self.arranged.slots.is_shared(slot));
        let variables: Vec<_> = shared.map(|(slot, &(ty, _))| (slot, self.b.f.add_variable(ty))).collect();
        for &(_, variable) in &variables {
            let undefined = self.b.undefined(self.b.f[variable]);
            self.b.set(variable, undefined);
        }
        let starts: Vec<Block> = regions.iter().map(|_| self.b.f.add_block()).collect();
        let done = self.b.f.add_block();
        let is_hot = matches!(self.choice.plan, Plan::Best | Plan::Tile(_));
        let backlog = is_hot.then(|| Backlog::new(&mut self.b, self.arranged)).flatten();
        self.b.jump(starts[0], &[]);
        for (number, (region, &start)) in regions.iter().zip(&starts).enumerate() {
            // Each has room for one width.
            if self.choice.region_tiles[number].lanes != self.tile.lanes {
                self.around.temporaries.clear();
            }
            (self.number, self.tile) = (number, self.choice.region_tiles[number]);
            self.around.windows = if self.choice.plan == Plan::Interim { INTERIM_WINDOWS } else { usize::MAX };
            self.b.switch_to(start);
            self.around.ahead = match backlog {
                _ if self.arranged.depths[number] == 0 => Ahead::of(region, self.tile, self.local_size),
                Some(backlog) if copies(self.arranged, number) => {
                    backlog.clear(&mut self.b);
                    Some(Ahead::Iteration(backlog))
                }
                _ => backlog.filter(|_| self.around.has_noted && computes(self.arranged, number)).map(Ahead::Noted),
            };
            self.around.shared =
                variables.iter().map(|&(slot, variable)| (slot, (self.b.get(variable), variable))).collect();
            let next = self.around.shared.get(&NEXT).map(|&(_, variable)| variable);
            let ended = self.b.int(Type::I32, 0);
            next.into_iter().for_each(|next| self.b.set(next, ended));
            self.tiles(region);
            let f = &region.f;
            let mut successors: Vec<u64> = f
                .insts()
                .filter(|&inst| f[inst].op == Op::Save(NEXT))
                .filter_map(|inst| f.constant(f[inst].args[0]))
                .collect();
            successors.order();
            successors.dedup();
            for (successor, next) in successors.into_iter().zip(next.into_iter().cycle()) {
                let (next, otherwise) = (self.b.get(next), self.b.f.add_block());
                let chosen = self.b.compare_with(Compare::Eq, next, successor as i64);
                self.b.branch(chosen, starts[successor as usize], otherwise);
                self.b.switch_to(otherwise);
            }
            self.b.jump(done, &[]);
        }
        self.b.switch_to(done);
    }

    /// The work-group's length along each axis.
    fn extents(&mut self) -> [Value; 3] {
        let [x, y, z] = self.tile.walk.dimensions().map(|d| self.id(Id::LocalSize(d as u8)));
        if self.tile.walk != Walk::Linear {
            return [x, y, z];
        }
        let (plane, one) = (self.b.binary(Binary::Mul, x, y), self.b.int(Type::I64, 1));
        [self.b.binary(Binary::Mul, plane, z), one, one]
    }

    /// How far along each axis to go. The first work-item always runs, to say which region comes next.
    fn busy_extents(&mut self, region: &Structured, limits: &[Limit], mut extents: [Value; 3]) -> [Value; 3] {
        for &Limit { axis, bound, signed, past } in limits {
            if self.b.f.constant(extents[axis]).is_some_and(|extent| axis == 0 && extent <= self.tile.lanes.into()) {
                continue;
            }
            let bound = self.known_ahead(&region.f, bound);
            let bound = self.b.resize(bound, Type::I64, signed);
            let bound = if signed { self.b.with(Binary::SMax, bound, 0) } else { bound };
            let bound = self.b.with(Binary::UMin, bound, MAX_WORK_GROUP_SIZE as i64);
            let bound = self.b.with(Binary::Add, bound, past);
            let bound = self.b.with(Binary::UMax, bound, 1);
            extents[axis] = self.b.binary(Binary::UMin, extents[axis], bound);
        }
        extents
    }

    fn known_ahead(&mut self, region: &Function, value: Value) -> Value {
        let inst = &region[value];
        match inst.op {
            Op::Id(id) => self.id(id),
            Op::Restore(slot) => self.around.shared[&slot].0,
            _ if let Some(n) = region.params().iter().position(|&param| param == value) => self.around.params[n],
            _ => {
                let args: Vec<Value> = inst.args.iter().map(|&arg| self.known_ahead(region, arg)).collect();
                self.b.push(inst.op.clone(), inst.ty, &args)
            }
        }
    }

    fn tiles(&mut self, region: &Structured) {
        let (tile, extents, zero) = (self.tile, self.extents(), self.b.int(Type::I64, 0));
        let fast = self.arranged.analyse(region, tile);
        let is_own = |(_, value): (Block, Value)| match region.f[value].op {
            Op::Id(id) => matches!(id, Id::Position(_) | Id::PrivateOffset),
            Op::Restore(slot) => !self.arranged.slots.is_shared(slot),
            _ => false,
        };
        let limits = limits(region, &self.arranged.slots);
        if limits.is_none() && !region.f.uses().any(is_own) {
            return self.run(&fast, [zero; 3], extents, None, Block::ENTRY);
        }
        let busy = self.busy_extents(region, &limits.unwrap_or_default(), extents);
        let sizes = [tile.width(), tile.rows.into()];
        let divides = [0, 1].map(|axis| {
            sizes[axis] == 1 || self.b.f.constant(busy[axis]).is_some_and(|extent| extent % sizes[axis] == 0)
        });
        let too_short = (0..2).any(|axis| self.b.f.constant(busy[axis]).is_some_and(|extent| extent < sizes[axis]));
        let has_fast = !too_short && (tile.parts() > 1 || !fast.divergence.guards.is_empty() || divides == [true; 2]);
        let has_general = divides != [true; 2] || !fast.divergence.guards.is_empty();
        let general = has_general.then(|| self.arranged.analyse(region, tile.single()));
        self.repeat(zero, busy[2], 1, |this, z| {
            this.repeat(zero, busy[1], sizes[1], |this, y| {
                this.repeat(zero, busy[0], sizes[0], |this, x| {
                    let [whole, retry, next] = [(); 3].map(|()| this.b.f.add_block());
                    let mut fits = this.b.boolean(has_fast);
                    let ends = [(0, x), (1, y)].map(|(axis, start)| {
                        let end = this.b.with(Binary::Add, start, sizes[axis] as i64);
                        if divides[axis] {
                            return end;
                        }
                        let inside = this.b.compare(Compare::ULe, end, busy[axis]);
                        fits = this.b.binary(Binary::And, fits, inside);
                        this.b.binary(Binary::UMin, end, busy[axis])
                    });
                    this.b.branch(fits, whole, retry);
                    if has_fast {
                        this.b.switch_to(whole);
                        this.run(&fast, [x, y, z], extents, None, retry);
                        this.b.jump(next, &[]);
                    }
                    if let Some(general) = &general {
                        this.b.switch_to(retry);
                        // Few tiles fail a guard, so their code had better be short than fast.
                        if has_fast && !fast.divergence.guards.is_empty() {
                            this.around.windows = 0;
                        }
                        this.vectors(general, [x, y, z], ends, extents);
                        this.b.jump(next, &[]);
                    }
                    this.b.switch_to(next);
                });
            });
        });
    }

    /// Runs what there is of a tile, one vector at a time.
    fn vectors(&mut self, region: &Analysed<'_>, [x, y, z]: [Value; 3], mut ends: [Value; 2], extents: [Value; 3]) {
        let lanes = self.tile.lanes;
        if self.tile.columns == 1 {
            ends[0] = self.b.with(Binary::Add, x, lanes.into());
        }
        self.repeat(y, ends[1], 1, |this, y| {
            this.repeat(x, ends[0], lanes.into(), |this, x| {
                let always_full =
                    lanes == 1 || this.b.f.constant(extents[0]).is_some_and(|extent| extent % u64::from(lanes) == 0);
                let mask = (!always_full).then(|| {
                    let (ty, left) = (Type::I32.with_lanes(lanes), this.b.binary(Binary::Sub, extents[0], x));
                    let left = this.b.resize(left, Type::I32, false);
                    let (numbers, left) = (this.b.sequence(ty, 0, 1), this.b.splat(left, lanes));
                    this.b.compare(Compare::SLt, numbers, left)
                });
                this.run(region, [x, y, z], extents, mask, Block::ENTRY);
            });
        });
    }

    fn run(
        &mut self,
        region: &Analysed<'_>,
        position: [Value; 3],
        extents: [Value; 3],
        mask: Option<Value>,
        retry: Block,
    ) {
        (0..).zip(position).for_each(|(axis, value)| self.define(Id::Position(axis), value));
        let (b, lanes, bytes) = (&mut self.b, i64::from(self.tile.lanes), self.arranged.scratch.private_bytes as i64);
        let (slot, row) = if self.arranged.slots.has_barriers() {
            let padded = b.with(Binary::Add, extents[0], lanes - 1);
            let (row, column) = (b.with(Binary::UDiv, padded, lanes), b.with(Binary::UDiv, position[0], lanes));
            let planes = b.binary(Binary::Mul, position[2], extents[1]);
            let rows = b.binary(Binary::Add, planes, position[1]);
            let above = b.binary(Binary::Mul, rows, row);
            (b.binary(Binary::Add, above, column), row)
        } else {
            (b.int(Type::I64, 0), b.int(Type::I64, self.tile.columns.into()))
        };
        let slot = b.with(Binary::Mul, slot, bytes);
        self.around.slot_row = b.with(Binary::Mul, row, bytes);
        self.define(Id::PrivateOffset, slot);
        widen(
            TileValues::new(&mut self.b, region, &mut self.around, mask),
            Instructions::new(region, retry),
            &self.choice.vector_loops[self.number],
        );
    }
}
