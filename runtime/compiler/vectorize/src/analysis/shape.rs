//! How a value differs among the work-items of a tile, and how each operation changes that.

use clforge_abi::Tile;
use clforge_ir::{Binary, Cast, Compare, Function, Op, Range, Space, SubGroup, Type, Value};

/// Low bits are followed no further than this.
const ZEROS: u32 = 16;
/// An address that moves more from one lane or vector to the next counts as unrelated, so that no index can wrap.
const FARTHEST: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// What each lane adds to the one before it. A value with a stride is kept as its first lane.
    pub stride: Option<i64>,
    /// What each vector of a row adds to the one before it.
    pub step: Option<i64>,
    /// What each row adds to the one before it.
    pub pitch: Option<i64>,
    /// The trailing zero bits of the first lane: of a row if there is a step, otherwise of each vector.
    pub zeros: u32,
    /// Whether the differences come from data, and not from ids alone.
    pub loaded: bool,
}

impl Shape {
    pub const UNIFORM: Self = Self { stride: Some(0), step: Some(0), pitch: Some(0), zeros: 0, loaded: false };
    pub const VARYING: Self = Self { stride: None, step: None, pitch: None, zeros: 0, loaded: true };

    /// Whether the whole tile has one value.
    pub fn is_uniform(self) -> bool {
        self.is_flat() && self.pitch == Some(0)
    }

    /// Whether each row has one value.
    pub fn is_flat(self) -> bool {
        self.stride == Some(0) && self.step == Some(0)
    }

    /// The last lane of a row less the first, if the row is evenly spaced.
    pub fn span(self, tile: Tile) -> Option<i64> {
        let stride = self.stride.filter(|stride| stride.unsigned_abs() < FARTHEST)?;
        (tile.columns == 1 || self.step == Some(stride * i64::from(tile.lanes)))
            .then(|| stride * (tile.width() as i64 - 1))
    }

    /// How many of a tile's vectors must be computed. The others repeat one of those, or lie whole steps from it.
    pub fn copies(self, tile: Tile) -> u16 {
        (if self.step.is_none() { tile.columns } else { 1 }) * if self.pitch.is_none() { tile.rows } else { 1 }
    }

    pub fn with_zeros(self, zeros: u32) -> Self {
        Self { zeros: zeros.min(ZEROS), ..self }
    }

    pub fn zeros_of_each_vector(self) -> u32 {
        self.step.map_or(self.zeros, |step| self.zeros.min(step.trailing_zeros()))
    }

    pub fn join(self, other: Self) -> Self {
        let same = |a: Option<i64>, b: Option<i64>| a.filter(|_| a == b);
        let step = same(self.step, other.step);
        let zeros = |shape: Self| if step.is_some() { shape.zeros } else { shape.zeros_of_each_vector() };
        Self {
            stride: same(self.stride, other.stride),
            pitch: same(self.pitch, other.pitch),
            step,
            zeros: zeros(self).min(zeros(other)),
            ..Self::mix([self, other])
        }
    }

    /// The shape of any function of these.
    pub fn mix(shapes: impl IntoIterator<Item = Self>) -> Self {
        shapes.into_iter().fold(Self::UNIFORM, |all, shape| Self {
            stride: all.stride.filter(|_| shape.stride == Some(0)),
            step: all.step.filter(|_| shape.step == Some(0)),
            pitch: all.pitch.filter(|_| shape.pitch == Some(0)),
            zeros: 0,
            loaded: all.loaded || shape.loaded,
        })
    }

    /// Drops the distinctions that a tile cannot show.
    pub fn within(mut self, tile: Tile) -> Self {
        if tile.lanes == 1 {
            self.stride = Some(0);
        }
        if self.stride.is_none() {
            let same = |delta: Option<i64>| delta.filter(|&delta| delta == 0);
            (self.step, self.pitch, self.zeros) = (same(self.step), same(self.pitch), 0);
        }
        if tile.columns == 1 {
            self.step = Some(0);
        }
        if tile.rows == 1 {
            self.pitch = Some(0);
        }
        self.loaded &= !self.is_uniform();
        self
    }

    /// Applies a rule to the stride, the step and the pitch.
    fn each(self, rule: impl Fn(i64) -> Option<i64>) -> Self {
        Self {
            stride: self.stride.and_then(&rule),
            step: self.step.and_then(&rule),
            pitch: self.pitch.and_then(&rule),
            zeros: 0,
            ..self
        }
    }

    /// The same where lanes differ only in their low bits, with no carry out of them. The rule also gets their count.
    fn each_aligned(self, tile: Tile, rule: impl Fn(i64, u32) -> Option<i64>) -> Self {
        let apply = |delta: i64, span: Option<i64>, zeros: u32| {
            let bits = 64 - span?.leading_zeros();
            if delta == 0 { Some(0) } else { rule(delta, bits).filter(|_| delta > 0 && bits <= zeros) }
        };
        let in_vector =
            self.stride.filter(|&stride| stride >= 0).and_then(|stride| stride.checked_mul(i64::from(tile.lanes) - 1));
        let in_row = || in_vector?.checked_add(self.step?.checked_mul(i64::from(tile.columns) - 1)?);
        let stride = self.stride.and_then(|stride| apply(stride, in_vector, self.zeros_of_each_vector()));
        let step = self.step.and_then(|step| if step == 0 { Some(0) } else { apply(step, in_row(), self.zeros) });
        Self { stride, step, ..Self::mix([self]) }
    }

    /// Takes from `other` what this one does not know.
    fn or(self, other: Self) -> Self {
        Self {
            stride: self.stride.or(other.stride),
            step: self.step.or(other.step),
            pitch: self.pitch.or(other.pitch),
            ..self
        }
    }
}

/// The shape of an instruction's result.
pub fn derive(f: &Function, value: Value, tile: Tile, of: impl Fn(Value) -> Shape) -> Shape {
    let inst = &f[value];
    let mixed = Shape::mix(inst.args.iter().map(|&arg| of(arg)));
    let arg = |n: usize| of(inst.args[n]);
    let shape = match inst.op {
        Op::Binary(operation) if inst.ty.is_integer() && inst.ty != Type::BOOL => {
            binary(f, value, operation, tile, [arg(0), arg(1)])
        }
        Op::Cast(Cast::Truncate) if inst.ty != Type::BOOL => {
            arg(0).each(|delta| Some(inst.ty.signed(delta as u64))).with_zeros(arg(0).zeros.min(inst.ty.bits() - 1))
        }
        Op::Cast(Cast::Bits) if !inst.ty.is_float() && !f[inst.args[0]].ty.is_float() => arg(0),
        Op::Cast(kind @ (Cast::ZeroExtend | Cast::SignExtend)) => {
            let shape = unwrapped(f, inst.args[0], arg(0), tile, kind == Cast::SignExtend);
            shape.with_zeros(if shape.step.is_some() { arg(0).zeros } else { arg(0).zeros_of_each_vector() })
        }
        Op::Index(scale) => {
            let bytes = |base: Option<i64>, index: Option<i64>| {
                index?.checked_mul(scale)?.checked_add(base?).filter(|n| n.unsigned_abs() < FARTHEST)
            };
            Shape {
                stride: bytes(arg(0).stride, arg(1).stride),
                step: bytes(arg(0).step, arg(1).step),
                pitch: bytes(arg(0).pitch, arg(1).pitch),
                ..mixed
            }
        }
        Op::Select if arg(0).stride == Some(0) => {
            let arms = arg(1).join(arg(2));
            if arg(0).step == Some(0) {
                Shape { pitch: arms.pitch.filter(|_| arg(0).pitch == Some(0)), loaded: mixed.loaded, ..arms }
            } else {
                Shape { stride: arms.stride, ..mixed }
            }
        }
        Op::Compare(Compare::Eq | Compare::Ne) => {
            let level = |a: Option<i64>, b: Option<i64>| (a? == b?).then_some(0);
            Shape { stride: level(arg(0).stride, arg(1).stride), step: level(arg(0).step, arg(1).step), ..mixed }
        }
        Op::Load(access) => Shape { loaded: access.space != Space::Private || mixed.loaded, ..mixed },
        Op::SubGroup(SubGroup::Ballot) => Shape { stride: Some(0), ..Shape::VARYING },
        Op::SubGroup(SubGroup::Reduce(_, lanes)) if u16::from(lanes) >= tile.lanes => {
            Shape { stride: Some(0), ..Shape::VARYING }
        }
        Op::SubGroup(SubGroup::Shuffle) => {
            Shape { stride: arg(1).stride.filter(|&stride| stride == 0), ..Shape::VARYING }
        }
        Op::Store(_) | Op::Save(_) => mixed,
        Op::Fence(_) | Op::Barrier => Shape::UNIFORM,
        ref op if op.is_pure() => mixed,
        _ => Shape::VARYING,
    };
    shape.within(tile)
}

/// What remains of an integer's shape once it is read as a signed or unsigned number, which must not wrap between lanes.
pub fn unwrapped(f: &Function, value: Value, shape: Shape, tile: Tile, signed: bool) -> Shape {
    let (range, full) = (f[value].range, Range::full(f[value].ty));
    let slack = i128::from(full.high) - i128::from(full.low) - (i128::from(range.high) - i128::from(range.low));
    let bounded = shape.each(|delta| {
        (delta == 0 || ((signed || range.is_natural()) && i128::from(delta).abs() <= slack)).then_some(delta)
    });
    bounded.or(shape.each_aligned(tile, |delta, bits| (bits < f[value].ty.bits()).then_some(delta)))
}

fn binary(f: &Function, value: Value, operation: Binary, tile: Tile, [a, b]: [Shape; 2]) -> Shape {
    use Binary::*;
    let (ty, args, mixed) = (f[value].ty, &f[value].args, Shape::mix([a, b]));
    let constant = f.signed_constant(args[1]);
    let wrap = |delta: i64| Some(ty.signed(delta as u64));
    let pair = |rule: fn(i64, i64) -> i64| Shape {
        stride: a.stride.zip(b.stride).and_then(|(x, y)| wrap(rule(x, y))),
        step: a.step.zip(b.step).and_then(|(x, y)| wrap(rule(x, y))),
        pitch: a.pitch.zip(b.pitch).and_then(|(x, y)| wrap(rule(x, y))),
        ..mixed
    };
    // For a commutative operation with one side that is the same along each row.
    let (moving, still) = if b.is_flat() { (a, b) } else { (b, a) };
    let shape = match (operation, constant) {
        (Add, _) => pair(i64::wrapping_add),
        (Sub, _) => pair(i64::wrapping_sub),
        (Mul, Some(by)) => a.each(|delta| wrap(delta.wrapping_mul(by))),
        (Xor, Some(-1)) => a.each(|delta| wrap(delta.wrapping_neg())),
        (LShr | AShr, Some(by @ 0..63)) => {
            let whole = unwrapped(f, args[0], a, tile, operation == AShr)
                .each(|delta| (delta % (1 << by) == 0).then_some(delta >> by));
            whole.or(a.each_aligned(tile, |_, bits| (i64::from(bits) <= by).then_some(0)))
        }
        (And, Some(mask)) => {
            let beyond =
                a.each(|delta| (mask >= 0 && delta.trailing_zeros() >= 64 - mask.leading_zeros()).then_some(0));
            beyond.or(a.each_aligned(tile, |delta, bits| {
                (mask.trailing_ones() >= bits).then_some(delta).or((mask.trailing_zeros() >= bits).then_some(0))
            }))
        }
        (Or | Xor, Some(low @ 0..))
            if a.stride.is_some_and(|stride| {
                64 - low.leading_zeros() <= stride.trailing_zeros().min(a.zeros_of_each_vector())
            }) =>
        {
            a
        }
        (And | Or | Xor, _) if still.is_flat() => moving.each_aligned(tile, |delta, bits| {
            (bits <= still.zeros).then_some(if operation == And { 0 } else { delta })
        }),
        (UDiv | URem, Some(by @ 1..)) => a.each_aligned(tile, |delta, bits| {
            (bits <= by.trailing_zeros()).then_some(if operation == UDiv { 0 } else { delta })
        }),
        _ => mixed,
    };
    let follows_rows = matches!((operation, constant), (Add | Sub, _) | (Mul, Some(_)));
    let shape =
        Shape { pitch: if follows_rows { shape.pitch } else { mixed.pitch }, loaded: mixed.loaded, ..shape }.or(mixed);
    let [x, y] =
        [a, b].map(|operand| if shape.step.is_some() { operand.zeros } else { operand.zeros_of_each_vector() });
    shape.with_zeros(
        match (operation, constant) {
            (Add | Sub | Or | Xor | URem | SMin | SMax | UMin | UMax, _) => x.min(y),
            (Mul, _) => x + y,
            (And, _) => x.max(y),
            (Shl, _) => x,
            (LShr | AShr, Some(by @ 0..63)) => x.saturating_sub(by as u32),
            _ => 0,
        }
        .min(ty.bits() - 1),
    )
}
