//! Conversions, with every rounding and with saturation.

use clforge_ir::mangling::Shape;
use clforge_ir::{Cast, Type, Unary};

use super::call::{Call, Results};
use super::expr::Expr;
use super::float::fraction_bits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Even,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// Takes a suffix such as `_rtz` off a name.
    pub fn split(name: &str) -> (&str, Option<Self>) {
        let modes = [("_rte", Self::Even), ("_rtz", Self::Zero), ("_rtp", Self::Up), ("_rtn", Self::Down)];
        modes.iter().find_map(|&(suffix, mode)| Some((name.strip_suffix(suffix)?, Some(mode)))).unwrap_or((name, None))
    }
}

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let (name, rounding) = Rounding::split(call.name.strip_prefix("convert_")?);
    let (name, saturated) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let to = Shape::named(name)?;
    (to.lanes == call.first()?.lanes && to.ty != Type::BOOL && !(saturated && to.ty.is_float())).then_some(())?;
    call.map(|[x]| match (x.ty.is_float(), to.ty.is_float()) {
        (false, false) if saturated => saturate(x, to.ty, to.signed),
        (false, false) => x.to(to.ty),
        (false, true) => integer_to_float(x, to.ty, rounding.unwrap_or(Rounding::Even)),
        (true, true) if x.ty == to.ty => x,
        (true, true) => resize_float(x, to.ty, rounding.unwrap_or(Rounding::Even)).canonical(),
        (true, false) => float_to_integer(x.promoted(), to, rounding.unwrap_or(Rounding::Zero), saturated),
    })
}

/// The least and the greatest value of an integer type.
fn limits(ty: Type, signed: bool) -> (i128, i128) {
    let ones = i128::from(ty.all_ones());
    if signed { (-(ones >> 1) - 1, ones >> 1) } else { (0, ones) }
}

/// The nearest value of another integer type.
pub fn saturate(x: Expr, to: Type, signed: bool) -> Expr {
    let ((least, greatest), (low, high)) = (limits(x.ty, x.signed), limits(to, signed));
    let x = if least < low { x.max(low as i64) } else { x };
    let x = if greatest > high { x.min(high as i64) } else { x };
    x.to(to).with_sign(signed)
}

fn float_to_integer<'e>(x: Expr<'e>, to: Shape, rounding: Rounding, saturated: bool) -> Expr<'e> {
    let (low, high) = limits(to.ty, to.signed);
    let raise = |x: Expr<'e>| if to.signed { x.max(low as f64).unless(x.is_nan(), 0.0) } else { x.max(0.0) };
    if saturated && rounding == Rounding::Even && to.ty.bits() < 32 {
        return raise(x).at_most(high as f64).nearest_multiple(1.0).1.to(to.ty);
    }
    let x = match rounding {
        Rounding::Even => x.rint(),
        Rounding::Zero => x,
        Rounding::Up => x.ceil(),
        Rounding::Down => x.floor(),
    };
    let truncate = |x| match (to.ty.bits(), to.signed) {
        (..32, _) => Expr::to(x, Type::I32).to(to.ty),
        (_, true) => x.to(to.ty),
        (_, false) => x.cast(Cast::FloatToUnsigned, to.ty),
    };
    if !saturated {
        return truncate(x);
    }
    let raised = raise(x);
    if i64::from(to.ty.bits()) <= fraction_bits(x.ty) {
        return truncate(raised.at_most(high as f64));
    }
    truncate(raised).unless(x.ge((high + 1) as f64), high as i64)
}

fn integer_to_float(x: Expr, to: Type, rounding: Rounding) -> Expr {
    if to == Type::F16 {
        // Every integer within the range of a half is a float.
        return resize_float(integer_to_float(x, Type::F32, rounding), to, rounding);
    }
    let excess = i64::from(x.ty.bits()) - fraction_bits(to) - 1;
    if rounding == Rounding::Even || excess <= 0 {
        return x.to(to);
    }
    let (size, negative) = (x.abs().unsigned(), x.lt(0));
    let dropped = (size.same(excess) - size.unary(Unary::LeadingZeros)).with_sign(true).max(0);
    let kept = size & (size.same(-1) << dropped);
    let away = match rounding {
        Rounding::Up => kept.ne(size) & !negative,
        Rounding::Down => kept.ne(size) & negative,
        _ => negative.same(0),
    };
    let rounded = (kept.to(to).bits() + away.to(to.as_integer())).reinterpret(to);
    rounded.unless(negative, -rounded)
}

/// Converts between floating-point types, rounding once.
pub fn resize_float(x: Expr, to: Type, rounding: Rounding) -> Expr {
    if to.bits() >= x.ty.bits() {
        return x.to(to);
    }
    if (x.ty, to) == (Type::F64, Type::F16) {
        // Rounding to odd keeps all that the second rounding needs, and no CPU of ours converts in one step.
        let cut = resize_float(x, Type::F32, Rounding::Zero);
        let odd = cut.bits() | cut.to(x.ty).ne(x).to(Type::I32);
        return resize_float(odd.reinterpret(Type::F32), to, rounding);
    }
    let nearest = x.to(to);
    let (bits, back) = (nearest.bits(), nearest.to(x.ty));
    let upward = || (bits >> i64::from(to.bits() - 1)) | 1;
    match rounding {
        Rounding::Even => return nearest,
        Rounding::Zero => bits.unless(back.abs().gt(x.abs()), bits - 1),
        Rounding::Up => bits.unless(back.lt(x), bits + upward()),
        Rounding::Down => bits.unless(back.gt(x), bits - upward()),
    }
    .reinterpret(to)
}
