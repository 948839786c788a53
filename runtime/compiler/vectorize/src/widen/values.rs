//! What a region's values have become in the code for one tile.
//!
//! Each value becomes one scalar or vector for each part of the tile in which it can differ. A value with a stride is
//! kept as its first lane, and spread over a vector only where something needs that.

use clforge_abi::Tile;
use clforge_ir::shuffles::{concatenate, slice};
use clforge_ir::{Binary, Builder, Cast, Id, Linear, Map, Op, Scalar, Table, Target, Type, Value, Variable};
use smallvec::SmallVec;

use super::calls::Returns;
use super::prefetch::Ahead;
use super::vector_memory::{Addresses, Spread, VectorMemory};
use crate::analysis::{Analysed, ContextSlots, Divergence, Shape, SharedRegisters, Structured};
use crate::regions::Scratch;

/// Something for each vector of a tile, row by row.
pub type Parts = SmallVec<[Value; 4]>;

/// What the code around a tile provides.
pub struct Surroundings<'s> {
    pub target: &'s Target,
    pub slots: &'s ContextSlots,
    pub scratch: &'s Scratch,
    pub params: Vec<Value>,
    /// The value of each unplaced operation but the constants. Ids are those of the tile's first work-item.
    pub unplaced: Map<Op, Value>,
    /// What each iteration of a loop around barriers adds to the context slots that count them.
    pub steps: Map<u32, i64>,
    /// Whether any code so far notes addresses to prefetch.
    pub has_noted: bool,
    /// For a whole work-group, the [`Op::Object`] that stands for the local memory at each offset.
    pub objects: Map<u64, Value>,
    /// The bytes from one row's private memory to the next's.
    pub slot_row: Value,
    /// For each of the work-group's context slots, what it held when the region began, and where to leave what it will hold.
    pub shared: Map<u32, (Value, Variable)>,
    pub returns: Returns,
    /// How many more gathers may first try windows of memory. That makes them faster, and their code twice as long.
    pub windows: usize,
    /// What the region's accesses may prefetch.
    pub ahead: Option<Ahead>,
    /// Stack space for one vector each.
    pub temporaries: Vec<Value>,
}

pub struct TileValues<'t, 'f, 's> {
    pub b: &'t mut Builder<'f>,
    pub code: &'t Structured,
    pub divergence: &'t Divergence,
    pub sharing: SharedRegisters,
    pub around: &'t mut Surroundings<'s>,
    pub tile: Tile,
    /// For each of the region's values, what it is in each of its [distinct](Self::distinct) parts.
    pub values: Table<Value, Parts>,
    /// The active lanes, unless all are. Only code that can do no harm runs with none.
    pub mask: Option<Parts>,
}

impl<'t, 'f, 's> TileValues<'t, 'f, 's> {
    /// `mask` tells the work-items that exist, of a tile with one vector.
    pub fn new(
        b: &'t mut Builder<'f>,
        region: &'t Analysed<'t>,
        around: &'t mut Surroundings<'s>,
        mask: Option<Value>,
    ) -> Self {
        let (code, divergence) = (region.code, &region.divergence);
        assert!(mask.is_none() || divergence.tile.parts() == 1, "only a single vector is partly filled");
        let mut values = code.f.per_value(Parts::new());
        code.f.params().iter().zip(&around.params).for_each(|(&param, &value)| values[param].push(value));
        Self {
            b,
            code,
            divergence,
            sharing: SharedRegisters::new(region, around.target),
            around,
            tile: divergence.tile,
            values,
            mask: mask.map(|mask| smallvec::smallvec![mask]),
        }
    }

    pub fn memory(&mut self) -> VectorMemory<'_, 'f> {
        VectorMemory {
            b: self.b,
            target: self.around.target,
            lanes: self.tile.lanes,
            temporaries: &mut self.around.temporaries,
        }
    }

    /// As [`Builder::if_else`], for arms that need the tile.
    pub fn if_else(&mut self, condition: Value, arm: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        Builder::if_else_in(self, |this, step| step(this.b), condition, arm)
    }

    /// The active lanes of a part, as a value even if all are.
    pub fn active(&mut self, part: usize) -> Value {
        self.b.mask_or_all(self.mask_of(part), self.tile.lanes)
    }

    /// A value as the last active lane of a part has it.
    pub fn of_an_active_lane(&mut self, value: Value, part: usize, mask: Option<Value>) -> Value {
        if self.shape(value).stride == Some(0) {
            return self.first(value, part);
        }
        let mask = self.b.mask_or_all(mask, self.tile.lanes);
        let bits = self.b.mask_bits(mask);
        let bits = self.b.with(Binary::Or, bits, 1);
        let leading = self.b.unary(clforge_ir::Unary::LeadingZeros, bits);
        let (last, vector) = (self.b.with(Binary::Xor, leading, 63), self.vector(value, part));
        self.b.lane(vector, last)
    }

    /// A part's addresses, with as narrow an index as is known to do.
    pub fn addresses(&mut self, pointer: Value, offset: i64, part: usize) -> Addresses {
        let f = &self.code.f;
        let (base, index, scale) = match (self.shape(pointer).stride, &f[pointer].op) {
            (Some(stride), _) => (self.first(pointer, part), self.b.sequence(self.wide(Type::I32), 0, stride), 1),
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

    /// The same with the index in two parts, if it has 32 bits and counts from a base that all lanes share.
    pub fn spread(&mut self, pointer: Value, offset: i64, part: usize) -> Option<Spread> {
        let f = &self.code.f;
        let (&Op::Index(scale @ (1 | 2 | 4 | 8)), &[root, index]) = (&f[pointer].op, &f[pointer].args[..]) else {
            return None;
        };
        (self.shape(root).stride == Some(0) && f[index].ty == Type::I32).then_some(())?;
        let sum = Linear::of(f, index, Type::I32);
        let mut sums = [self.b.int(Type::I32, sum.constant), self.b.int(self.wide(Type::I32), 0)];
        let mut distances = 4;
        for (term, factor) in sum.terms {
            let varies = self.shape(term).stride != Some(0);
            let (term, sum) =
                (if varies { self.vector(term, part) } else { self.first(term, part) }, &mut sums[usize::from(varies)]);
            distances |= if varies { factor } else { 0 };
            let term = self.b.resize(term, self.b.ty(*sum), true);
            let product = self.b.with(Binary::Mul, term, factor);
            *sum = self.b.binary(Binary::Add, *sum, product);
        }
        let (root, alignment) = (self.first(root, part), ((scale as u64) << distances.trailing_zeros()).min(8));
        Some(Spread {
            base: self.b.offset(root, offset),
            scale: scale as u8,
            shared: sums[0],
            spread: sums[1],
            alignment,
        })
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.divergence.shape(value)
    }

    pub fn wide(&self, ty: Type) -> Type {
        ty.with_lanes(self.tile.lanes)
    }

    /// The parts that must be computed for a shape. The others repeat one of them, or lie whole steps from it.
    pub fn distinct(&self, shape: Shape) -> impl Iterator<Item = usize> + use<> {
        let columns = usize::from(self.tile.columns);
        (0..self.tile.parts()).filter(move |part| {
            (shape.step.is_none() || part % columns == 0) && (shape.pitch.is_none() || *part < columns)
        })
    }

    /// The number of the distinct part that a part follows from, and its distance from that.
    pub fn source(&self, shape: Shape, part: usize) -> (usize, i64) {
        let columns = usize::from(self.tile.columns);
        let along = |delta: Option<i64>, n: usize| delta.map_or((n, 0), |delta| (0, delta.wrapping_mul(n as i64)));
        let ((row, down), (column, across)) = (along(shape.pitch, part / columns), along(shape.step, part % columns));
        (row * if shape.step.is_none() { columns } else { 1 } + column, down.wrapping_add(across))
    }

    pub fn kept(&mut self, value: Value, number: usize) -> Value {
        let inst = &self.code.f[value];
        match inst.op {
            Op::Id(Id::PrivateOffset) => {
                let above = self.b.with(Binary::Mul, self.around.slot_row, number as i64);
                self.b.binary(Binary::Add, self.around.unplaced[&inst.op], above)
            }
            Op::Scratch(offset) if let Some(&object) = self.around.objects.get(&offset) => object,
            Op::Scratch(offset) => self.b.offset(self.around.unplaced[&Op::Scratch(0)], offset as i64),
            Op::Id(_) | Op::State | Op::Variables => self.around.unplaced[&inst.op],
            ref op if op.is_unplaced() => self.b.push(op.clone(), inst.ty, &[]),
            _ => self.values[value][number],
        }
    }

    /// The first lane of a part of a value that has a stride.
    pub fn first(&mut self, value: Value, part: usize) -> Value {
        let (number, distance) = self.source(self.shape(value), part);
        let kept = self.kept(value, number);
        self.advance(kept, distance)
    }

    pub fn advance(&mut self, value: Value, distance: i64) -> Value {
        match self.b.ty(value).scalar {
            _ if distance == 0 => value,
            Scalar::Ptr => self.b.offset(value, distance),
            _ => self.b.with(Binary::Add, value, distance),
        }
    }

    /// All lanes of a part of any value.
    pub fn vector(&mut self, value: Value, part: usize) -> Value {
        let shape = self.shape(value);
        let (number, distance) = self.source(shape, part);
        let kept = self.kept(value, number);
        let Some(stride) = shape.stride else { return kept };
        if stride == 0 {
            let first = self.advance(kept, distance);
            return self.b.splat(first, self.tile.lanes);
        }
        let ty = self.b.ty(kept);
        let distances = self.b.sequence(self.wide(ty.as_integer()), distance, stride);
        if ty == Type::PTR {
            return self.b.index(kept, distances, 1);
        }
        let firsts = self.b.splat(kept, self.tile.lanes);
        self.b.binary(Binary::Add, firsts, distances)
    }

    /// A part of a value, in the form in which a value of this shape is kept.
    pub fn shaped(&mut self, value: Value, part: usize, shape: Shape) -> Value {
        if shape.stride.is_some() { self.first(value, part) } else { self.vector(value, part) }
    }

    pub fn mask_of(&self, part: usize) -> Option<Value> {
        self.mask.as_ref().map(|mask| mask[part])
    }

    /// A value's distinct parts, in runs that [share a register](SharedRegisters).
    pub fn registers(&self, value: Value) -> Vec<SmallVec<[usize; 4]>> {
        let parts: Vec<usize> = self.distinct(self.shape(value)).collect();
        parts.chunks(self.sharing.of(value).into()).map(SmallVec::from_slice).collect()
    }

    /// Some parts of a value end to end, in the form in which a value of this shape is kept.
    pub fn joined(&mut self, value: Value, parts: &[usize], shape: Shape) -> Value {
        if parts.len() > 1 && self.shape(value).is_uniform() {
            let only = self.first(value, 0);
            return self.b.splat(only, self.tile.lanes * parts.len() as u16);
        }
        let pieces: Parts = parts.iter().map(|&part| self.shaped(value, part, shape)).collect();
        concatenate(self.b, &pieces)
    }

    /// The parts of a value, from its registers.
    pub fn divided(&mut self, value: Value, registers: &[Value]) -> Parts {
        let (count, lanes) = (usize::from(self.sharing.of(value)), usize::from(self.tile.lanes));
        if count == 1 {
            return registers.into();
        }
        let parts = registers.iter().flat_map(|&register| (0..count).map(move |n| (register, n * lanes)));
        parts.map(|(register, start)| slice(self.b, register, start..start + lanes)).collect()
    }

    /// The type of a value's registers.
    pub fn register_type(&self, value: Value) -> Type {
        let ty = self.code.f[value].ty;
        if self.shape(value).stride.is_some() { ty } else { ty.with_lanes(self.tile.lanes * self.sharing.of(value)) }
    }

    /// One register of an instruction that treats each lane alike.
    pub fn lanewise(&mut self, value: Value, parts: &[usize]) -> Value {
        let (inst, shape) = (&self.code.f[value], self.shape(value));
        let args: Parts = inst.args.iter().map(|&arg| self.joined(arg, parts, shape)).collect();
        self.b.push(inst.op.clone(), self.register_type(value), &args)
    }
}
