//! The layout of floating-point types, and the exact operations on them that other built-ins share.

use clforge_ir::{Binary, Op, Type, Unary};

use super::expr::{Expr, Operand};

/// The stored bits of a type's significand.
pub fn fraction_bits(ty: Type) -> i64 {
    match ty {
        Type::F16 => 10,
        Type::F32 => 23,
        _ => 52,
    }
}

/// The largest exponent, which is also the bias.
pub fn max_exponent(ty: Type) -> i64 {
    (1 << (i64::from(ty.bits()) - fraction_bits(ty) - 2)) - 1
}

pub fn two_to(exponent: i64) -> f64 {
    libm::ldexp(1.0, exponent as i32)
}

impl<'e> Expr<'e> {
    /// The choice for a `float`, or for a `double`.
    pub fn by_width<T>(self, float: T, double: T) -> T {
        if self.ty == Type::F64 { double } else { float }
    }

    pub fn min_normal(self) -> f64 {
        two_to(1 - max_exponent(self.ty))
    }

    /// A `half` as a `float`, which is how we compute with it. Any other type stays.
    pub fn promoted(self) -> Self {
        if self.ty == Type::F16 { self.to(Type::F32) } else { self }
    }

    /// A result that was computed, as the program is to see it.
    pub fn canonical(self) -> Self {
        if self.ty.is_float() { self.unary(Unary::Canonical) } else { self }
    }

    /// An argument of a function whose result is the same for every NaN, once it is [canonical](Self::canonical).
    pub fn any_nan(self) -> Self {
        self.like(self.emitter.make(|b| b.f.before_canonical(self.value)))
    }

    pub fn is_nan(self) -> Self {
        self.unordered(self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn copy_sign(self, from: Self) -> Self {
        self.binary(Binary::CopySign, from)
    }

    /// Negates where the highest bit of `from`, an integer or a float of the same width, is set.
    pub fn flip_sign(self, from: Self) -> Self {
        (self.bits() ^ (from.bits() & (1 << (self.ty.bits() - 1)))).reinterpret(self.ty)
    }

    /// `self * factor + addend`, rounded once on every CPU.
    pub fn fma(self, factor: impl Operand<'e>, addend: impl Operand<'e>) -> Self {
        self.emitter.push(Op::Fma, self.ty, &[self, factor.beside(self), addend.beside(self)])
    }

    /// Without a rounding instruction, LLVM would call a function for each lane.
    fn rounds_natively(self) -> bool {
        self.target().has_rounding
    }

    pub fn rint(self) -> Self {
        if self.rounds_natively() {
            return self.unary(Unary::RoundToEven);
        }
        let (size, whole) = (self.abs(), two_to(fraction_bits(self.ty)));
        self.unless(size.lt(whole), (size + whole - whole).copy_sign(self))
    }

    pub fn floor(self) -> Self {
        if self.rounds_natively() {
            return self.unary(Unary::Floor);
        }
        let nearest = self.rint();
        nearest.unless(nearest.gt(self), nearest - 1.0)
    }

    pub fn ceil(self) -> Self {
        if self.rounds_natively() { self.unary(Unary::Ceil) } else { -(-self).floor() }
    }

    pub fn trunc(self) -> Self {
        if self.rounds_natively() { self.unary(Unary::RoundToZero) } else { self.abs().floor().copy_sign(self) }
    }
}

/// Applies arithmetic on `float`s or `double`s to `half`s too, and makes the result canonical.
pub fn promoting<'e, const N: usize>(
    function: impl Fn([Expr<'e>; N]) -> Expr<'e>,
) -> impl Fn([Expr<'e>; N]) -> Expr<'e> {
    move |args| function(args.map(|arg| arg.any_nan().promoted())).to(args[0].ty).canonical()
}
