//! Float operations in a form whose bits are the same at every width, and whatever is known to be constant.
//!
//! LLVM leaves open what a conversion out of range gives, which of two zeros a minimum picks, and what a folded NaN
//! holds. It also folds as if subnormal numbers were never flushed.

use clforge_ir::evaluate::{canonical_nan, float};
use clforge_ir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Type, Unary, Value, rewrite};

use crate::isa::Isa;

/// A narrow result is cut from an `I32`. Without an instruction for it, an unsigned one comes from two signed ones.
pub fn to_integer(b: &mut Builder<'_>, isa: Isa, kind: Cast, mut x: Value, to: Type) -> Value {
    if b.ty(x).scalar == Scalar::F16 {
        x = b.cast(Cast::FloatResize, x, Type::F32.with_lanes(to.lanes));
    }
    if to.bits() < 32 {
        let word = b.cast(Cast::FloatToSigned, x, Type::I32.with_lanes(to.lanes));
        return b.resize(word, to, true);
    }
    if kind == Cast::FloatToSigned || matches!(isa, Isa::Avx512 | Isa::Neon) {
        return b.cast(kind, x, to);
    }
    // What is too large for a signed integer converts to the sign bit alone, and the rest is added to that.
    let sign_bit = b.float(b.ty(x), 2f64.powi(to.bits() as i32 - 1));
    let beyond = b.binary(Binary::FSub, x, sign_bit);
    let [low, high] = [x, beyond].map(|part| b.cast(Cast::FloatToSigned, part, to));
    let is_large = b.with(Binary::AShr, low, i64::from(to.bits()) - 1);
    let rest = b.binary(Binary::And, high, is_large);
    b.binary(Binary::Or, low, rest)
}

/// Arithmetic on `half` is done in `float`, which has bits enough to round a sum or a product twice and be right. LLVM
/// would take some vectors apart for it.
pub fn on_halves(b: &mut Builder<'_>, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
    let is_half = |ty: Type| ty.scalar == Scalar::F16;
    let (wide, from) = (Type::F32.with_lanes(ty.lanes), b.ty(*args.first()?));
    let computes = op.is_float_arithmetic() && !matches!(op, Op::Cast(_));
    let result = match op {
        Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat) if is_half(ty) => b.push(op.clone(), wide, args),
        _ if is_half(from) && (computes || matches!(op, Op::Compare(_))) => {
            let args: Vec<Value> = args.iter().map(|&arg| b.cast(Cast::FloatResize, arg, wide)).collect();
            b.push(op.clone(), if computes { wide } else { ty }, &args)
        }
        _ => return None,
    };
    Some(if is_half(ty) { b.cast(Cast::FloatResize, result, ty) } else { result })
}

fn compare(b: &mut Builder<'_>, comparison: Compare, x: Value, y: Value) -> Value {
    let ty = Type::BOOL.with_lanes(b.ty(x).lanes);
    on_halves(b, &Op::Compare(comparison), ty, &[x, y]).unwrap_or_else(|| b.compare(comparison, x, y))
}

/// `FMin` or `FMax`. The first selection is one instruction on x86, and beside a constant it is the only one.
pub fn extreme(b: &mut Builder<'_>, operation: Binary, x: Value, y: Value) -> Value {
    let x_wins =
        if operation == Binary::FMin { compare(b, Compare::FLt, x, y) } else { compare(b, Compare::FLt, y, x) };
    let (picked, y_is_nan) = (b.select(x_wins, x, y), compare(b, Compare::FUnordered, y, y));
    b.select(y_is_nan, x, picked)
}

pub fn canonical(b: &mut Builder<'_>, mut x: Value) -> Value {
    let ty = b.ty(x);
    let is_nan = if ty.scalar == Scalar::F16 {
        let (bits, infinity) = (b.cast(Cast::Bits, x, ty.as_integer()), b.float(ty, f64::INFINITY));
        let (size, infinity) =
            (b.with(Binary::And, bits, i16::MAX.into()), b.cast(Cast::Bits, infinity, ty.as_integer()));
        b.compare(Compare::SLt, infinity, size)
    } else {
        // Where `x * 1` has been or may be folded, this flushes a subnormal number as the multiplication would have.
        if !is_sure_to_compute(b.f, x) {
            let nothing = b.float(ty, -0.0);
            let nothing = opaque(b, nothing);
            x = b.binary(Binary::FAdd, x, nothing);
        }
        b.compare(Compare::FUnordered, x, x)
    };
    let nan = b.bits(ty, canonical_nan(ty));
    b.select(is_nan, nan, x)
}

/// Whether a value comes from arithmetic that has no neutral constant.
fn is_sure_to_compute(f: &Function, value: Value) -> bool {
    let is_neutral = |&arg: &Value| {
        f.constant(arg).and_then(|bits| float(f[arg].ty, bits)).is_some_and(|c| c == 0.0 || c.abs() == 1.0)
    };
    f[value].op.is_float_arithmetic() && !f[value].args.iter().any(is_neutral)
}

/// The same bits, of which `llc` can tell nothing.
fn opaque(b: &mut Builder<'_>, constant: Value) -> Value {
    let (ty, zero) = (b.ty(constant), b.int(Type::I32, 0));
    let zero = b.unary(Unary::Opaque, zero);
    let zero = b.resize(zero, ty.element().as_integer(), false);
    let (zeros, bits) = (b.splat(zero, ty.lanes), b.cast(Cast::Bits, constant, ty.as_integer()));
    let same = b.binary(Binary::Xor, zeros, bits);
    b.cast(Cast::Bits, same, ty)
}

/// Leaves to the CPU each float operation on constants that we would not fold, so that LLVM does not either.
pub fn hide_constants(f: &mut Function) {
    let old = &*f;
    let would_fold = |inst: Value| {
        let (op, args) = (&old[inst].op, &old[inst].args);
        let computes = op.is_float_arithmetic()
            || matches!(op, Op::Compare(_) | Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned));
        computes && args.iter().all(|&arg| old[arg].ty.is_float() && matches!(old[arg].op, Op::Const(_) | Op::Lanes(_)))
    };
    if old.insts().any(would_fold) {
        *f = rewrite(old, |copier, b, value| {
            let mut args = would_fold(value).then(|| copier.args(b, value))?;
            args[0] = opaque(b, args[0]);
            Some(b.push(old[value].op.clone(), old[value].ty, &args))
        });
    }
}
