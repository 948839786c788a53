//! Emits a region's code for one tile of work-items.
//!
//! Each value becomes one scalar or vector for each part of the tile in which it can differ. A value with a stride is
//! kept as its first lane, and spread over a vector only where something needs that.

mod bets;
mod control;
mod cross_lane;
mod gather;
mod masked;
mod memory;
mod serial;

use std::sync::Arc;

use clforge_abi::Tile;
use clforge_ir::{Binary, Block, Builder, Compare, Id, Map, Op, Scalar, Set, Target, Type, Value, Variable};
pub use cross_lane::combination;
use smallvec::SmallVec;

use super::access::Transfer;
use super::barriers::Slots;
use super::divergence::{Divergence, Wait};
use super::place::Scratch;
use super::shape::Shape;
use super::structure::Structured;

/// Something for each vector of a tile, row by row.
type Parts = SmallVec<[Value; 4]>;

/// A region, analysed for a tile.
pub struct Analysed<'r> {
    pub code: &'r Structured,
    pub divergence: Divergence,
    pub transfers: Map<Value, Vec<Transfer>>,
}

/// What the code around a tile provides.
pub struct Surroundings<'s> {
    pub target: &'s Target,
    pub slots: &'s Slots,
    pub scratch: &'s Scratch,
    pub params: Vec<Value>,
    /// The value of each floating operation but the constants. Ids are those of the tile's first work-item.
    pub floating: Map<Op, Value>,
    /// The bytes from one row's private memory to the next's.
    pub slot_row: Value,
    /// For each shared slot, what it held when the region began, and where to leave what it will hold.
    pub shared: Map<u32, (Value, Variable)>,
    /// The result types of each function that can be called.
    pub returns: Map<Arc<str>, Vec<Type>>,
    /// Stack space for one vector each.
    pub temporaries: Vec<Value>,
}

/// Appends the region's code. `mask` tells the work-items that exist, of a tile with one vector; a lost bet goes to `retry`.
pub fn widen(
    b: &mut Builder<'_>,
    region: &Analysed<'_>,
    around: &mut Surroundings<'_>,
    mask: Option<Value>,
    retry: Block,
) {
    let (code, tile) = (region.code, region.divergence.tile);
    let mut widener = Widener {
        b,
        code,
        divergence: &region.divergence,
        transfers: &region.transfers,
        around,
        tile,
        retry,
        values: vec![Parts::new(); code.f.values.len()],
        mask: mask.map(|mask| smallvec::smallvec![mask]),
        places: Map::default(),
        variables: Map::default(),
        masks: Map::default(),
        results: Map::default(),
        used: code.f.uses().map(|(_, value)| value).collect(),
    };
    for (param, &value) in code.f.params().iter().zip(&widener.around.params) {
        widener.values[param.index()].push(value);
    }
    widener.nodes(&code.tree);
}

struct Widener<'w, 'f, 's> {
    b: &'w mut Builder<'f>,
    code: &'w Structured,
    divergence: &'w Divergence,
    transfers: &'w Map<Value, Vec<Transfer>>,
    around: &'w mut Surroundings<'s>,
    tile: Tile,
    retry: Block,
    /// For each of the region's values, what it is in each of its [distinct](Self::distinct) parts.
    values: Vec<Parts>,
    /// The active lanes, unless all are. Only code that can do no harm runs with none.
    mask: Option<Parts>,
    places: Map<Wait, Block>,
    /// The variables behind each block parameter.
    variables: Map<Value, Vec<Variable>>,
    /// The variables that gather the lanes arriving at each label.
    masks: Map<Block, Vec<Variable>>,
    /// What each call returned.
    results: Map<Value, Vec<Parts>>,
    used: Set<Value>,
}

impl Widener<'_, '_, '_> {
    fn shape(&self, value: Value) -> Shape {
        self.divergence.shape(value)
    }

    fn wide(&self, ty: Type) -> Type {
        ty.with_lanes(self.tile.lanes)
    }

    /// The parts that must be computed for a shape. The others repeat one of them, or lie whole steps from it.
    fn distinct(&self, shape: Shape) -> impl Iterator<Item = usize> + use<> {
        let columns = usize::from(self.tile.columns);
        (0..self.tile.parts()).filter(move |part| {
            (shape.step.is_none() || part % columns == 0) && (shape.pitch.is_none() || *part < columns)
        })
    }

    /// The number of the distinct part that a part follows from, and its distance from that.
    fn source(&self, shape: Shape, part: usize) -> (usize, i64) {
        let columns = usize::from(self.tile.columns);
        let along = |delta: Option<i64>, n: usize| delta.map_or((n, 0), |delta| (0, delta.wrapping_mul(n as i64)));
        let ((row, down), (column, across)) = (along(shape.pitch, part / columns), along(shape.step, part % columns));
        (row * if shape.step.is_none() { columns } else { 1 } + column, down.wrapping_add(across))
    }

    fn kept(&mut self, value: Value, number: usize) -> Value {
        let inst = &self.code.f[value];
        match inst.op {
            Op::Id(Id::PrivateOffset) => {
                let above = self.b.with(Binary::Mul, self.around.slot_row, number as i64);
                self.b.binary(Binary::Add, self.around.floating[&inst.op], above)
            }
            Op::Scratch(offset) => self.b.offset(self.around.floating[&Op::Scratch(0)], offset as i64),
            Op::Id(_) | Op::State | Op::Variables => self.around.floating[&inst.op],
            ref op if op.is_unplaced() => self.b.push(op.clone(), inst.ty, &[]),
            _ => self.values[value.index()][number],
        }
    }

    /// The first lane of a part of a value that has a stride.
    fn first(&mut self, value: Value, part: usize) -> Value {
        let (number, distance) = self.source(self.shape(value), part);
        let kept = self.kept(value, number);
        self.advance(kept, distance)
    }

    fn advance(&mut self, value: Value, distance: i64) -> Value {
        match self.b.ty(value).scalar {
            _ if distance == 0 => value,
            Scalar::Ptr => self.b.offset(value, distance),
            _ => self.b.with(Binary::Add, value, distance),
        }
    }

    /// All lanes of a part of any value.
    fn vector(&mut self, value: Value, part: usize) -> Value {
        let shape = self.shape(value);
        let (number, distance) = self.source(shape, part);
        let kept = self.kept(value, number);
        let Some(stride) = shape.stride else { return kept };
        if stride == 0 {
            let first = self.advance(kept, distance);
            return self.splat(first);
        }
        let ty = self.b.ty(kept);
        let distances = self.sequence(ty.as_integer(), distance, stride);
        if ty == Type::PTR {
            return self.b.index(kept, distances, 1);
        }
        let firsts = self.splat(kept);
        self.b.binary(Binary::Add, firsts, distances)
    }

    /// A part of a value, in the form in which a value of this shape is kept.
    fn shaped(&mut self, value: Value, part: usize, shape: Shape) -> Value {
        if shape.stride.is_some() { self.first(value, part) } else { self.vector(value, part) }
    }

    fn splat(&mut self, scalar: Value) -> Value {
        self.b.push(Op::Splat, self.wide(self.b.ty(scalar)), &[scalar])
    }

    /// The constant vector `start, start + stride, ...`.
    fn sequence(&mut self, ty: Type, start: i64, stride: i64) -> Value {
        let lanes: Vec<u64> =
            (0..self.tile.lanes.into()).map(|lane| start.wrapping_add(stride.wrapping_mul(lane)) as u64).collect();
        self.b.lanes(self.wide(ty), &lanes)
    }

    fn lane(&mut self, vector: Value, lane: Value) -> Value {
        self.b.push(Op::Extract, self.b.ty(vector).element(), &[vector, lane])
    }

    fn first_lane(&mut self, vector: Value) -> Value {
        let zero = self.b.int(Type::I64, 0);
        self.lane(vector, zero)
    }

    fn mask_of(&self, part: usize) -> Option<Value> {
        self.mask.as_ref().map(|mask| mask[part])
    }

    fn mask_or_all(&mut self, mask: Option<Value>) -> Value {
        mask.unwrap_or_else(|| self.b.bits(self.wide(Type::BOOL), 1))
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        self.b.push(Op::MaskBits, Type::I64, &[mask])
    }

    /// Whether a lane of any of these masks is on.
    fn any(&mut self, masks: &[Value]) -> Value {
        let all = masks[1..].iter().fold(masks[0], |all, &mask| self.b.binary(Binary::Or, all, mask));
        let bits = self.mask_bits(all);
        self.b.compare_with(Compare::Ne, bits, 0)
    }

    fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.b.compare_with(Compare::Eq, bits, (u64::MAX >> (64 - self.tile.lanes)) as i64)
    }

    fn instruction(&mut self, value: Value) {
        let (inst, shape) = (&self.code.f[value], self.shape(value));
        self.b.location = inst.location;
        let parts = match inst.op {
            _ if let Some(&bet) = self.divergence.bets.get(&value) => self.check_bet(value, bet),
            Op::Load(_) | Op::Store(_) => {
                return self.transfers.get(&value).into_iter().flatten().for_each(|transfer| self.transfer(transfer));
            }
            Op::Restore(slot) => self.carried(slot),
            Op::Save(slot) => return self.carry(slot, inst.args[0]),
            Op::SubGroup(operation) => self.across_sub_group(value, operation),
            Op::Atomic(..) if let Some(parts) = self.combined_atomic(value) => parts,
            Op::Result(n) => self.results[&inst.args[0]][n as usize].clone(),
            Op::Call(_) => return self.call(value),
            Op::Atomic(..) | Op::Support { pure: false, .. } => self.serially(value),
            Op::Support { .. } | Op::Field(_) if shape.stride.is_none() => self.serially(value),
            Op::Compare(comparison) if let Some(parts) = self.narrow_compare(value, comparison) => parts,
            _ => self.distinct(shape).map(|part| self.lanewise(value, part)).collect(),
        };
        self.values[value.index()] = parts;
    }

    /// Compares 64-bit ids with a uniform bound in 32-bit lanes, by clamping the bound to just past their range.
    fn narrow_compare(&mut self, value: Value, comparison: Compare) -> Option<Parts> {
        let (f, shape) = (&self.code.f, self.shape(value));
        let moving = usize::from(self.shape(f[value].args[0]).is_flat());
        let (ids, bound) = (f[value].args[moving], f[value].args[1 - moving]);
        let (stride, range) = (self.shape(ids).stride?, f[ids].range);
        let fits = f[ids].ty == Type::I64 && range.is_natural() && range.high < i32::MAX.into();
        if !fits || shape.stride.is_some() || !self.shape(bound).is_flat() {
            return None;
        }
        let parts = self.distinct(shape);
        let one = |part: usize| {
            let mut bound = self.first(bound, part);
            if matches!(comparison, Compare::SLt | Compare::SLe) {
                bound = self.b.with(Binary::SMax, bound, -1);
                bound = self.b.with(Binary::SMin, bound, range.high + 1);
            } else {
                bound = self.b.with(Binary::UMin, bound, range.high + 1);
            }
            let (number, distance) = self.source(self.shape(ids), part);
            let mut args = [self.kept(ids, number), bound].map(|wide| {
                let narrow = self.b.resize(wide, Type::I32, true);
                self.splat(narrow)
            });
            let distances = self.sequence(Type::I32, distance, stride);
            args[0] = self.b.binary(Binary::Add, args[0], distances);
            self.b.compare(comparison, args[moving], args[1 - moving])
        };
        Some(parts.map(one).collect())
    }

    /// One part of an instruction that treats each lane alike.
    fn lanewise(&mut self, value: Value, part: usize) -> Value {
        let (inst, shape) = (&self.code.f[value], self.shape(value));
        let args: Parts = inst.args.iter().map(|&arg| self.shaped(arg, part, shape)).collect();
        self.b.push(inst.op.clone(), if shape.stride.is_some() { inst.ty } else { self.wide(inst.ty) }, &args)
    }
}
