//! Simplifications of an instruction that is about to be made. Each gives exactly the result that it replaces.

use smallvec::SmallVec;

use super::Builder;
use super::shuffles::slice;
use crate::code::evaluate::{evaluate, float, is_mode_independent};
use crate::code::{Binary, Cast, Compare, Op, Range, Scalar, Type, Unary, Value};

impl Builder<'_> {
    pub(super) fn fold(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        if let Some(constant) = self.fold_constants(op, ty, args) {
            return Some(constant);
        }
        match (op, args) {
            (&Op::Binary(operation), &[x, y]) => self.fold_binary(operation, ty, x, y),
            (&Op::Compare(comparison), &[x, y]) => self.fold_compare(comparison, ty, x, y),
            (&Op::Cast(kind), &[x]) => self.fold_cast(kind, ty, x),
            (Op::Select, &[condition, x, y]) => self.fold_select(ty, condition, x, y),
            (Op::Unary(Unary::Canonical), &[x]) => self.f.is_canonical(x).then_some(x),
            (Op::Unary(Unary::Abs), &[x]) => self.f[x].range.is_natural().then_some(x),
            (&Op::Index(scale), &[pointer, index]) => self.fold_index(scale, ty, pointer, index),
            (&Op::Field(offset), &[record]) => {
                let param = self.f.params().iter().position(|&param| param == record)?;
                let bits = *self.f.known_fields.get(&(param, offset))?;
                Some(self.bits(ty, bits))
            }
            (Op::Load(access), &[address]) if !access.volatile && !ty.is_vector() => self.read_constant(ty, address),
            (Op::Splat, &[x]) => match self.f[x].op {
                _ if !ty.is_vector() => Some(x),
                ref op @ (Op::Const(_) | Op::Undefined) => Some(self.f.create(op.clone(), ty, &[])),
                _ => None,
            },
            (Op::Extract, &[vector, lane]) => match &self.f[vector].op {
                _ if !self.ty(vector).is_vector() => Some(vector),
                Op::Splat => Some(self.f[vector].args[0]),
                &Op::Const(bits) => Some(self.bits(ty, bits)),
                Op::Lanes(lanes) => {
                    let bits = *lanes.get(self.f.constant(lane)? as usize)?;
                    Some(self.bits(ty, bits))
                }
                _ => None,
            },
            (Op::Shuffle(picks), &[x, y]) if let Some((x, y)) = self.f.known_lanes(x).zip(self.f.known_lanes(y)) => {
                let both = [x, y].concat();
                Some(self.lanes(ty, &picks.iter().map(|&pick| both[usize::from(pick)]).collect::<Vec<_>>()))
            }
            (Op::Shuffle(picks), &[x, y]) => self.fold_shuffle(picks, [x, y]),
            (Op::MaskBits, &[mask]) => {
                let on = self.f.known_lanes(mask)?;
                Some(self.bits(ty, on.iter().rev().fold(0, |bits, &lane| bits << 1 | lane)))
            }
            _ => None,
        }
    }

    fn fold_constants(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(*args.first()?);
        if from.lanes != ty.lanes || !args.iter().all(|&arg| matches!(self.f[arg].op, Op::Const(_) | Op::Lanes(_))) {
            return None;
        }
        let lane = |n: usize| {
            let bits = |&arg: &Value| match &self.f[arg].op {
                Op::Lanes(lanes) => Some(lanes[n]),
                _ => self.f.constant(arg),
            };
            let args: SmallVec<[u64; 4]> = args.iter().map(bits).collect::<Option<_>>()?;
            let result = evaluate(op, ty, from, &args)?;
            let only_moves = matches!(
                op,
                Op::Cast(Cast::Bits)
                    | Op::Unary(Unary::FNeg | Unary::FAbs)
                    | Op::Binary(Binary::CopySign)
                    | Op::Lookup(_)
            );
            (only_moves || (args.iter().all(|&arg| is_mode_independent(from, arg)) && is_mode_independent(ty, result)))
                .then_some(result)
        };
        let lanes = (0..ty.lanes.into()).map(lane).collect::<Option<SmallVec<[u64; 16]>>>()?;
        Some(self.lanes(ty, &lanes))
    }

    /// A shuffle of shuffles that only puts a run of one vector's lanes together again.
    fn fold_shuffle(&mut self, picks: &[u16], operands: [Value; 2]) -> Option<Value> {
        let pick = |[x, y]: [Value; 2], number: u16| {
            let lanes = self.ty(x).lanes;
            (if number < lanes { x } else { y }, usize::from(number % lanes))
        };
        let origin = |&number: &u16| {
            let (vector, lane) = pick(operands, number);
            let (Op::Shuffle(inner), &[x, y]) = (&self.f[vector].op, &self.f[vector].args[..]) else { return None };
            Some(pick([x, y], inner[lane]))
        };
        let (source, start) = origin(&picks[0])?;
        let is_run = picks.iter().zip(start..).all(|(number, lane)| origin(number) == Some((source, lane)));
        is_run.then(|| slice(self, source, start..start + picks.len()))
    }

    /// The arguments of a value, if this operation made it.
    pub fn made_by(&self, value: Value, operation: Binary) -> Option<(Value, Value)> {
        let inst = &self.f[value];
        (inst.op == Op::Binary(operation)).then(|| (inst.args[0], inst.args[1]))
    }

    /// The value of which this one is the complement.
    pub fn negated(&self, value: Value) -> Option<Value> {
        let (x, y) = self.made_by(value, Binary::Xor)?;
        (self.f.constant(y) == Some(self.ty(value).all_ones())).then_some(x)
    }

    fn fold_binary(&mut self, operation: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
        use Binary::*;
        let is_constant = |value: Value| self.f.constant(value).is_some();
        if operation.commutes() && (is_constant(x), x) > (is_constant(y), y) {
            return Some(self.binary(operation, y, x));
        }
        if let Some(folded) = self.f.constant(y).and_then(|c| self.fold_with_constant(operation, ty, x, y, c)) {
            return Some(folded);
        }
        let (a, b) = (self.f[x].range, self.f[y].range);
        let natural = a.is_natural() && b.is_natural();
        let opposite = self.negated(x) == Some(y) || self.negated(y) == Some(x);
        Some(match operation {
            And | Or | SMin | SMax | UMin | UMax if x == y => x,
            Sub | Xor if x == y => self.bits(ty, 0),
            And if opposite => self.bits(ty, 0),
            Or if opposite => self.bits(ty, u64::MAX),
            SMin | SMax if a.high <= b.low || b.high <= a.low => {
                if (a.high <= b.low) == (operation == SMin) {
                    x
                } else {
                    y
                }
            }
            UMin if natural => self.binary(SMin, x, y),
            UMax if natural => self.binary(SMax, x, y),
            SDiv if natural => self.binary(UDiv, x, y),
            SRem if natural => self.binary(URem, x, y),
            AShr if a.is_natural() => self.binary(LShr, x, y),
            URem if natural && a.high < b.low => x,
            UDiv | URem if ty.scalar == Scalar::I64 && natural && a.union(b).fits(Type::I32) => {
                self.in_32_bits(operation, x, y)
            }
            And | Or | Xor
                if ty.scalar == Scalar::I64 && b.low < b.high && natural && a.union(b).high <= u32::MAX.into() =>
            {
                self.in_32_bits(operation, x, y)
            }
            // C's `(a < b) | (c < d)` widens both truths first.
            And | Or | Xor if let (Some(p), Some(q)) = (self.widened_truth(x), self.widened_truth(y)) => {
                let both = self.binary(operation, p, q);
                self.cast(Cast::ZeroExtend, both, ty)
            }
            Sub => match self.made_by(x, Add)? {
                (kept, other) | (other, kept) if other == y => kept,
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The truth value that an integer is, as 0 or 1.
    fn widened_truth(&self, value: Value) -> Option<Value> {
        let inst = &self.f[value];
        (inst.op == Op::Cast(Cast::ZeroExtend)).then(|| inst.args[0]).filter(|&own| self.ty(own).scalar == Scalar::Bool)
    }

    /// An operation on 64-bit numbers whose upper halves are zero, as is the result's. Narrow lanes go twice as fast.
    fn in_32_bits(&mut self, operation: Binary, x: Value, y: Value) -> Value {
        let wide = self.ty(x);
        let [x, y] = [x, y].map(|value| self.resize(value, Type::I32.with_lanes(wide.lanes), false));
        let result = self.binary(operation, x, y);
        self.resize(result, wide, false)
    }

    fn fold_with_constant(&mut self, operation: Binary, ty: Type, x: Value, y: Value, c: u64) -> Option<Value> {
        use Binary::*;
        let (ones, range) = (ty.all_ones(), self.f[x].range);
        Some(match operation {
            Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft if c == 0 => x,
            Mul | And if c == 0 => y,
            Or if c == ones => y,
            And if c == ones => x,
            And if range.is_natural() && (c + 1).is_power_of_two() && range.high as u64 <= c => x,
            Mul | SDiv | UDiv if c == 1 => x,
            Sub => self.with(Add, x, c.wrapping_neg() as i64),
            Shl if c < ty.bits().into() => self.with(Mul, x, 1 << c),
            UDiv if c.is_power_of_two() => self.with(LShr, x, c.ilog2().into()),
            URem if c.is_power_of_two() => self.with(And, x, c as i64 - 1),
            Xor if c == ones && matches!(self.f[x].op, Op::Compare(_)) => {
                let (Op::Compare(comparison), &[p, q]) = (&self.f[x].op, &self.f[x].args[..]) else { return None };
                let inverse = match comparison {
                    Compare::Eq => Compare::Ne,
                    Compare::Ne => Compare::Eq,
                    Compare::SLt => Compare::SLe,
                    Compare::SLe => Compare::SLt,
                    Compare::ULt => Compare::ULe,
                    Compare::ULe => Compare::ULt,
                    _ => return None,
                };
                self.compare(inverse, q, p)
            }
            Add | Mul | And | Or | Xor => {
                let (inner, first) = self.made_by(x, operation)?;
                self.f.constant(first)?;
                let both = self.binary(operation, first, y);
                self.binary(operation, inner, both)
            }
            FDiv if ty.scalar != Scalar::F16 => {
                // Only a power of two has an exact reciprocal.
                let divisor = float(ty, c)?;
                (divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs())).then_some(())?;
                let reciprocal = self.float(ty, divisor.recip());
                self.binary(FMul, x, reciprocal)
            }
            FMul if float(ty, c) == Some(1.0) => x,
            _ => return None,
        })
    }

    fn fold_compare(&mut self, comparison: Compare, ty: Type, x: Value, y: Value) -> Option<Value> {
        use Compare::*;
        let from = self.ty(x);
        if !from.is_integer() {
            return None;
        }
        let (a, b) = (self.f[x].range, self.f[y].range);
        let ordered = matches!(comparison, SLt | SLe) || (a.is_natural() && b.is_natural());
        let known = match comparison {
            _ if x == y => Some(matches!(comparison, Eq | SLe | ULe)),
            Eq | Ne if a.high < b.low || b.high < a.low => Some(comparison == Ne),
            SLt | ULt if ordered && (a.high < b.low || a.low >= b.high) => Some(a.high < b.low),
            SLe | ULe if ordered && (a.high <= b.low || a.low > b.high) => Some(a.high <= b.low),
            _ => None,
        };
        if let Some(truth) = known {
            return Some(self.bits(ty, truth.into()));
        }
        if matches!(comparison, Eq | Ne) && self.f.constant(x).is_some() {
            return Some(self.compare(comparison, y, x));
        }
        if let (Eq | Ne, Some(0), Op::Cast(Cast::ZeroExtend | Cast::SignExtend)) =
            (comparison, self.f.constant(y), &self.f[x].op)
        {
            let source = self.f[x].args[0];
            if self.ty(source) == ty {
                return Some(if comparison == Ne { source } else { self.not(source) });
            }
        }
        if let (Eq | Ne, Some(p), Some(q)) = (comparison, self.widened_truth(x), self.widened_truth(y)) {
            let differ = self.binary(Binary::Xor, p, q);
            return Some(if comparison == Ne { differ } else { self.not(differ) });
        }
        // A test of some bits of a wide value is made where they are, and its result is likely to select wide values.
        let is_wide = |(whole, _): (Value, Value)| self.f[whole].range == Range::full(from);
        if matches!(comparison, Eq | Ne) && self.made_by(x, Binary::And).is_some_and(is_wide) {
            return None;
        }
        // Narrow lanes compare twice as fast. Both orders survive the truncation of values that fit.
        let both = a.union(b);
        let fits_unsigned = both.is_natural() && both.high <= u32::MAX.into();
        let comparison = match comparison {
            SLt if !both.fits(Type::I32) => ULt,
            SLe if !both.fits(Type::I32) => ULe,
            same => same,
        };
        (from.scalar == Scalar::I64 && (both.fits(Type::I32) || fits_unsigned)).then(|| {
            let narrow = Type::I32.with_lanes(ty.lanes);
            let (x, y) = (self.resize(x, narrow, true), self.resize(y, narrow, true));
            self.compare(comparison, x, y)
        })
    }

    fn fold_cast(&mut self, kind: Cast, ty: Type, x: Value) -> Option<Value> {
        use Cast::*;
        let (from, range) = (self.ty(x), self.f[x].range);
        if from == ty {
            return Some(x);
        }
        if self.f[x].op == Op::Undefined && matches!(kind, Bits | Truncate) {
            return Some(self.undefined(ty));
        }
        if let Op::Cast(inner) = self.f[x].op {
            let source = self.f[x].args[0];
            match (kind, inner) {
                (Bits, Bits) if self.ty(source) == ty => return Some(source),
                (Truncate, Truncate | ZeroExtend | SignExtend) => {
                    return Some(self.resize(source, ty, inner == SignExtend));
                }
                (ZeroExtend | SignExtend, ZeroExtend) | (SignExtend, SignExtend) => {
                    return Some(self.cast(inner, source, ty));
                }
                (ZeroExtend | SignExtend, Truncate) => {
                    let before = self.f[source].range;
                    if before.fits(from) && (kind == SignExtend || before.is_natural()) {
                        return Some(self.resize(source, ty, true));
                    }
                }
                _ => {}
            }
        }
        match kind {
            Truncate => self.narrow_step(ty, x),
            SignExtend if range.is_natural() => Some(self.cast(ZeroExtend, x, ty)),
            UnsignedToFloat if range.is_natural() => Some(self.cast(SignedToFloat, x, ty)),
            SignedToFloat if from.scalar == Scalar::I64 && range.fits(Type::I32) => {
                let narrow = self.cast(Truncate, x, Type::I32.with_lanes(ty.lanes));
                Some(self.cast(kind, narrow, ty))
            }
            _ => None,
        }
    }

    /// The sum in `i += get_global_size(0)`, which C makes in 64 bits, in the bits of `i`.
    fn narrow_step(&mut self, ty: Type, sum: Value) -> Option<Value> {
        let (x, y) = self.made_by(sum, Binary::Add)?;
        let is_widened = |value: Value| {
            matches!(self.f[value].op, Op::Cast(Cast::ZeroExtend | Cast::SignExtend))
                && (&self.f[self.f[value].args[0]].op, self.ty(self.f[value].args[0])) == (&Op::Param, ty)
        };
        (is_widened(x) || is_widened(y)).then(|| {
            let [x, y] = [x, y].map(|value| self.cast(Cast::Truncate, value, ty));
            self.binary(Binary::Add, x, y)
        })
    }

    fn fold_select(&mut self, ty: Type, condition: Value, x: Value, y: Value) -> Option<Value> {
        if let Some(truth) = self.f.constant(condition) {
            return Some(if truth != 0 { x } else { y });
        }
        if x == y || self.f[y].op == Op::Undefined {
            return Some(x);
        }
        if self.f[x].op == Op::Undefined {
            return Some(y);
        }
        if let Some(opposite) = self.negated(condition) {
            return Some(self.select(opposite, y, x));
        }
        if ty == self.ty(condition) {
            return match (self.f.constant(x), self.f.constant(y)) {
                (Some(1), _) => Some(self.binary(Binary::Or, condition, y)),
                (_, Some(0)) => Some(self.binary(Binary::And, condition, x)),
                (Some(_), _) | (_, Some(_)) => {
                    let opposite = self.not(condition);
                    let (operation, other) =
                        if self.f.constant(x).is_some() { (Binary::And, y) } else { (Binary::Or, x) };
                    Some(self.binary(operation, opposite, other))
                }
                _ => None,
            };
        }
        let (&Op::Compare(comparison), &[p, q]) = (&self.f[condition].op, &self.f[condition].args[..]) else {
            return None;
        };
        let is_among_them = (p, q) == (x, y) || (p, q) == (y, x);
        let (least, greatest) = match comparison {
            Compare::Eq | Compare::Ne if is_among_them && ty.is_integer() => {
                return Some(if comparison == Compare::Eq { y } else { x });
            }
            Compare::SLt | Compare::SLe => (Binary::SMin, Binary::SMax),
            Compare::ULt | Compare::ULe if ty.is_integer() => (Binary::UMin, Binary::UMax),
            _ => return None,
        };
        is_among_them.then(|| self.binary(if p == x { least } else { greatest }, x, y))
    }

    fn fold_index(&mut self, scale: i64, ty: Type, pointer: Value, index: Value) -> Option<Value> {
        if ty != self.ty(pointer) {
            return None;
        }
        let bytes = if scale == 0 { 0 } else { self.f.signed_constant(index)?.wrapping_mul(scale) };
        let (base, before) = self.f.split_offset(pointer);
        let canonical = scale == 1 && self.ty(index) == Type::I64 && base == pointer && bytes != 0;
        (!canonical).then(|| self.offset(base, before.wrapping_add(bytes)))
    }

    fn read_constant(&mut self, ty: Type, address: Value) -> Option<Value> {
        let (base, offset) = self.f.split_offset(address);
        let Op::Data(data) = &self.f[base].op else { return None };
        let bytes = data.get(usize::try_from(offset).ok()?..)?.get(..ty.bytes() as usize)?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        (ty != Type::PTR).then(|| self.bits(ty, bits))
    }

    /// The constant that an integer's bounds pin it to.
    pub(super) fn fold_range(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let range = Range::of(self.f, op, ty, args);
        (ty.is_integer() && range.low == range.high).then(|| self.int(ty, range.low))
    }
}
