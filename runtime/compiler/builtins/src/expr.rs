//! A scalar value with operators, each of which appends the instruction that suits its type and sign.

use std::ops;

use clforge_ir::{Access, Binary, Cast, Compare, Op, Target, Type, Unary, Value};

use super::emitter::Emitter;

#[derive(Clone, Copy)]
pub struct Expr<'e> {
    pub emitter: Emitter<'e>,
    pub value: Value,
    pub ty: Type,
    pub signed: bool,
}

/// What may stand beside an expression. A number takes that expression's type.
pub trait Operand<'e>: Copy {
    fn beside(self, other: Expr<'e>) -> Expr<'e>;
}

impl<'e> Operand<'e> for Expr<'e> {
    fn beside(self, _: Expr<'e>) -> Expr<'e> {
        self
    }
}

impl<'e> Operand<'e> for f64 {
    fn beside(self, other: Expr<'e>) -> Expr<'e> {
        other.emitter.float(other.ty, self)
    }
}

impl<'e> Operand<'e> for i64 {
    fn beside(self, other: Expr<'e>) -> Expr<'e> {
        if other.ty.is_float() { (self as f64).beside(other) } else { other.like(other.emitter.int(other.ty, self)) }
    }
}

impl<'e> Expr<'e> {
    pub fn target(self) -> &'e Target {
        self.emitter.target()
    }

    /// A number with this expression's type.
    pub fn same(self, number: impl Operand<'e>) -> Self {
        number.beside(self)
    }

    /// Another expression, with this one's sign.
    pub fn like(self, other: Self) -> Self {
        other.with_sign(self.signed)
    }

    pub fn with_sign(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    pub fn unsigned(self) -> Self {
        self.with_sign(false)
    }

    pub fn constant(self) -> Option<u64> {
        self.emitter.build(|b| b.f.constant(self.value))
    }

    /// The choice for this type: a float, a signed integer or an unsigned one.
    pub fn by_kind<T>(self, float: T, signed: T, unsigned: T) -> T {
        match (self.ty.is_float(), self.signed) {
            (true, _) => float,
            (false, true) => signed,
            (false, false) => unsigned,
        }
    }

    pub fn unary(self, operation: Unary) -> Self {
        self.like(self.emitter.push(Op::Unary(operation), self.ty, &[self]))
    }

    pub fn binary(self, operation: Binary, other: impl Operand<'e>) -> Self {
        self.like(self.emitter.push(Op::Binary(operation), self.ty, &[self, other.beside(self)]))
    }

    pub fn abs(self) -> Self {
        self.by_kind(Some(Unary::FAbs), Some(Unary::Abs), None).map_or(self, |operation| self.unary(operation))
    }

    /// Ignores a NaN beside a number, as `max` does.
    pub fn min(self, other: impl Operand<'e>) -> Self {
        self.extreme(self.by_kind(Binary::FMin, Binary::SMin, Binary::UMin), other.beside(self))
    }

    pub fn max(self, other: impl Operand<'e>) -> Self {
        self.extreme(self.by_kind(Binary::FMax, Binary::SMax, Binary::UMax), other.beside(self))
    }

    /// A constant goes second, where it spares the test for a NaN.
    fn extreme(self, operation: Binary, other: Self) -> Self {
        if self.constant().is_some() { self.like(other.binary(operation, self)) } else { self.binary(operation, other) }
    }

    pub fn clamp(self, low: impl Operand<'e>, high: impl Operand<'e>) -> Self {
        self.max(low).min(high)
    }

    /// Like `min`, but a NaN here stays. It is one instruction on x86, as is `at_least`.
    pub fn at_most(self, limit: impl Operand<'e>) -> Self {
        self.gt(limit).select(self.same(limit), self)
    }

    pub fn at_least(self, limit: impl Operand<'e>) -> Self {
        self.lt(limit).select(self.same(limit), self)
    }

    /// `self * factor + addend`, fused where the CPU can.
    pub fn mul_add(self, factor: impl Operand<'e>, addend: impl Operand<'e>) -> Self {
        // Only an operation whose rounding is settled folds on constants.
        let op = if self.target().has_fma { Op::Fma } else { Op::MulAdd };
        self.emitter.push(op, self.ty, &[self, factor.beside(self), addend.beside(self)])
    }

    fn compare(self, comparison: Compare, other: Self) -> Self {
        self.emitter.push(Op::Compare(comparison), Type::BOOL, &[self, other]).unsigned()
    }

    pub fn eq(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_kind(Compare::FEq, Compare::Eq, Compare::Eq), other.beside(self))
    }

    pub fn ne(self, other: impl Operand<'e>) -> Self {
        !self.eq(other)
    }

    pub fn lt(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_kind(Compare::FLt, Compare::SLt, Compare::ULt), other.beside(self))
    }

    pub fn le(self, other: impl Operand<'e>) -> Self {
        self.compare(self.by_kind(Compare::FLe, Compare::SLe, Compare::ULe), other.beside(self))
    }

    pub fn gt(self, other: impl Operand<'e>) -> Self {
        self.like(other.beside(self)).lt(self)
    }

    pub fn ge(self, other: impl Operand<'e>) -> Self {
        self.like(other.beside(self)).le(self)
    }

    pub fn unordered(self, other: Self) -> Self {
        self.compare(Compare::FUnordered, other)
    }

    /// Whether the highest bit is set, whatever the type.
    pub fn sign_bit(self) -> Self {
        self.bits().with_sign(true).lt(0)
    }

    /// Chooses by this condition.
    pub fn select(self, if_true: Self, if_false: impl Operand<'e>) -> Self {
        if_true.like(self.emitter.push(Op::Select, if_true.ty, &[self, if_true, if_false.beside(if_true)]))
    }

    /// This value, but for where the condition holds.
    pub fn unless(self, condition: Self, replacement: impl Operand<'e>) -> Self {
        self.like(condition.select(replacement.beside(self), self))
    }

    /// The same for a replacement that is seldom needed: it is computed only when it is.
    pub fn unless_rarely(self, condition: Self, replacement: impl FnOnce() -> Self) -> Self {
        self.emitter.if_else(condition.unary(Unary::Unlikely), || [replacement()], || [self])[0]
    }

    pub fn cast(self, kind: Cast, to: Type) -> Self {
        self.like(self.emitter.push(Op::Cast(kind), to, &[self]))
    }

    /// Converts as a cast in C does. A float becomes a signed integer.
    pub fn to(self, to: Type) -> Self {
        match (self.ty.is_float(), to.is_float()) {
            (true, true) => self.cast(Cast::FloatResize, to),
            (true, false) => self.cast(Cast::FloatToSigned, to).with_sign(true),
            (false, true) => self.cast(if self.signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, to),
            (false, false) => self.like(self.emitter.make(|b| b.resize(self.value, to, self.signed))),
        }
    }

    /// The integer with the same bits. A float's is signed.
    pub fn bits(self) -> Self {
        self.cast(Cast::Bits, self.ty.as_integer()).with_sign(self.signed || self.ty.is_float())
    }

    pub fn reinterpret(self, to: Type) -> Self {
        self.cast(Cast::Bits, to)
    }

    /// This pointer plus `index * scale` bytes.
    pub fn index(self, index: Self, scale: u64) -> Self {
        self.emitter.push(Op::Index(scale as i64), Type::PTR, &[self, index])
    }

    pub fn offset(self, bytes: u64) -> Self {
        self.emitter.make(|b| b.offset(self.value, bytes as i64))
    }

    pub fn load(self, access: impl Into<Access>, ty: Type) -> Self {
        self.emitter.push(Op::Load(access.into()), ty, &[self])
    }

    pub fn store(self, access: impl Into<Access>, value: Self) {
        self.emitter.effect(Op::Store(access.into()), &[self, value]);
    }
}

/// Implements an operator, given its operation for floats, for signed and for unsigned integers.
macro_rules! operators {
    ($($name:ident $method:ident: $float:ident $signed:ident $unsigned:ident;)*) => {$(
        impl<'e, T: Operand<'e>> ops::$name<T> for Expr<'e> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(self.by_kind(Binary::$float, Binary::$signed, Binary::$unsigned), other)
            }
        }

        impl<'e> ops::$name<Expr<'e>> for f64 {
            type Output = Expr<'e>;

            fn $method(self, other: Expr<'e>) -> Expr<'e> {
                ops::$name::$method(other.same(self), other)
            }
        }
    )*};
}

operators! {
    Add add: FAdd Add Add;
    Sub sub: FSub Sub Sub;
    Mul mul: FMul Mul Mul;
    Div div: FDiv SDiv UDiv;
    BitAnd bitand: And And And;
    BitOr bitor: Or Or Or;
    BitXor bitxor: Xor Xor Xor;
    Shl shl: Shl Shl Shl;
    Shr shr: AShr AShr LShr;
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary(Unary::FNeg) } else { self.same(0) - self }
    }
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
