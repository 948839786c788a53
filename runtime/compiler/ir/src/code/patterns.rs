//! Questions about one value that a look at its definition answers.

use super::evaluate::{evaluate, float, is_mode_independent};
use super::{Binary, Cast, Compare, Function, Id, Op, Type, Unary, Value};

impl Function {
    /// Whether a condition, or a mask, is true only where something [`Unary::Unlikely`] is.
    pub fn is_unlikely(&self, condition: Value) -> bool {
        fn within(f: &Function, value: Value, depth: u32) -> bool {
            let inner = |&arg: &Value| depth > 0 && within(f, arg, depth - 1);
            let args = &f[value].args;
            match f[value].op {
                Op::Unary(Unary::Unlikely) => true,
                Op::Binary(Binary::And) => args.last().is_some_and(inner) || inner(&args[0]),
                Op::Binary(Binary::Or) | Op::MaskBits | Op::Splat => args.iter().all(inner),
                Op::Compare(Compare::Ne) => f.constant(args[1]) == Some(0) && inner(&args[0]),
                _ => false,
            }
        }
        within(self, condition, 12)
    }

    /// Whether [`Unary::Canonical`] is sure to leave a float as it is.
    pub fn is_canonical(&self, value: Value) -> bool {
        let inst = &self[value];
        match inst.op {
            Op::Const(bits) => {
                evaluate(&Op::Unary(Unary::Canonical), inst.ty, inst.ty, &[bits]) == Some(bits)
                    && is_mode_independent(inst.ty, bits)
            }
            Op::Binary(Binary::FMin | Binary::FMax) => self.is_number(inst.args[1]),
            ref op => matches!(
                op,
                Op::Unary(Unary::Canonical) | Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat) | Op::Undefined
            ),
        }
    }

    /// Whether a value is a constant float that is no NaN.
    pub fn is_number(&self, value: Value) -> bool {
        self.constant(value).and_then(|bits| float(self[value].ty, bits)).is_some_and(|number| !number.is_nan())
    }

    /// A float before it was made canonical, for a use that cannot tell one NaN from another.
    pub fn before_canonical(&self, value: Value) -> Value {
        if self[value].op == Op::Unary(Unary::Canonical) { self[value].args[0] } else { value }
    }

    /// A value before the casts that pass the test, which sees each cast's kind and result type.
    pub fn before_casts(&self, mut value: Value, passes: impl Fn(Cast, Type) -> bool) -> Value {
        while matches!(self[value].op, Op::Cast(kind) if passes(kind, self[value].ty)) {
            value = self[value].args[0];
        }
        value
    }

    /// The id that a value is, if it has only been resized to integers of 32 bits or more.
    pub fn as_id(&self, value: Value) -> Option<Id> {
        let resizes = |kind: Cast| matches!(kind, Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend);
        match self[self.before_casts(value, |kind, ty| resizes(kind) && ty.bits() >= 32)].op {
            Op::Id(id) => Some(id),
            _ => None,
        }
    }

    /// A pointer as a base and a constant number of bytes from it.
    pub fn split_offset(&self, pointer: Value) -> (Value, i64) {
        let inst = &self[pointer];
        match (&inst.op, inst.args.get(1).and_then(|&index| self.signed_constant(index))) {
            (Op::Index(scale), Some(index)) if self[inst.args[0]].ty == inst.ty => {
                (inst.args[0], index.wrapping_mul(*scale))
            }
            _ => (pointer, 0),
        }
    }

    /// The bits of each lane, if they are constants.
    pub fn known_lanes(&self, value: Value) -> Option<Vec<u64>> {
        match &self[value].op {
            Op::Lanes(lanes) => Some(lanes.to_vec()),
            &Op::Const(bits) => Some(vec![bits; self[value].ty.lanes.into()]),
            _ => None,
        }
    }
}
