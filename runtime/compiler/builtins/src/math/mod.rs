//! Math functions, each written once for `float` and `double`. A `half` is computed as a `float`.
//!
//! They are free of branches but for rare arguments, and use as few terms as the specification's bounds allow.

mod approximation;
mod coefficients;
mod exact;
mod exponential;
mod logarithm;
mod power;
mod special;
mod trigonometric;

use std::f64::consts::LOG2_E;

use clforge_ir::{Type, Unary};

pub use self::power::rsqrt;
use self::trigonometric::Unit;
use super::call::Like::{self, Int, Same, SameOrScalar};
use super::call::{Call, Results};
use super::expr::Expr;
use super::float::promoting;
use super::geometric::length;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let ty = call.first()?.ty;
    if call.name == "nan" {
        let float = [Type::F16, Type::F32, Type::F64].into_iter().find(|float| float.as_integer() == ty)?;
        return call.map(|[code]| exact::nan(code, float));
    }
    ty.is_float().then_some(())?;
    match call.name.split_once('_') {
        Some((prefix @ ("native" | "half"), name)) if ty == Type::F32 => {
            Some(relaxed(call, name, prefix == "native")?.into_iter().map(Expr::canonical).collect())
        }
        _ => named(call, call.name),
    }
}

/// The `half_` functions, which need 11 bits, and the `native_` ones, which promise nothing.
fn relaxed<'e>(call: &Call<'e>, name: &str, native: bool) -> Results<'e> {
    let estimates = call.emitter.target().has_estimates;
    match name {
        "recip" if estimates => call.map(|[x]| x.unary(Unary::ReciprocalEstimate)),
        "rsqrt" if estimates => call.map(|[x]| x.unary(Unary::RsqrtEstimate)),
        "sin" if native => call.map(|[x]| trigonometric::native_sin(x, 0.0)),
        "cos" if native => call.map(|[x]| trigonometric::native_sin(x, 0.5)),
        "recip" => call.map(|[x]| 1.0 / x),
        "divide" => call.map(|[x, y]| x / y),
        "exp" => call.map(|[x]| exponential::exp2(x * LOG2_E)),
        "powr" if native => call.map(|[x, y]| exponential::exp2(y * logarithm::log2(x))),
        "sin" | "cos" | "tan" => named(call, name),
        "exp2" | "exp10" | "log" | "log2" | "log10" | "powr" | "rsqrt" | "sqrt" => named(call, name),
        _ => None,
    }
}

fn named<'e>(call: &Call<'e>, name: &str) -> Results<'e> {
    if let Some(function) = unary(name) {
        return call.map(promoting(|[x]| function(x)));
    }
    if let Some((second, function)) = binary(name) {
        return call.map_with([Same, second], promoting(function));
    }
    match name {
        "fabs" => call.map(|[x]| x.abs()),
        "copysign" => call.map(|[x, y]| x.copy_sign(y)),
        "nextafter" => call.map(|pair| exact::nextafter(pair).unless(pair[0].unordered(pair[1]), f64::NAN)),
        "fma" => call.map(|args| exact::fma(args).canonical()),
        "mad" if call.first()?.ty == Type::F16 => call.map(|[x, y, z]| (x * y + z).canonical()),
        "mad" => call.map(|[x, y, z]| x.mul_add(y, z).canonical()),
        "ilogb" => call.map(|[x]| exact::ilogb(x.promoted())),
        "fract" => with_output(call, None, |[x]| exact::fract(x)),
        "modf" => with_output(call, None, |[x]| exact::modf(x.promoted())),
        "sincos" => with_output(call, None, |[x]| trigonometric::sincos(x.promoted())),
        "frexp" => with_output(call, Some(Type::I32), |[x]| exact::frexp(x.promoted())),
        "remquo" => with_output(call, Some(Type::I32), |pair| exact::remquo(pair.map(Expr::promoted))),
        "lgamma_r" => {
            with_output(call, Some(Type::I32), |[x]| [special::lgamma, special::gamma_sign].map(|f| f(x.promoted())))
        }
        _ => None,
    }
}

fn unary(name: &str) -> Option<fn(Expr) -> Expr> {
    Some(match name {
        "acos" => |x| Unit::Radians.acos(x),
        "acosh" => logarithm::acosh,
        "acospi" => |x| Unit::HalfTurns.acos(x),
        "asin" => |x| Unit::Radians.asin(x),
        "asinh" => logarithm::asinh,
        "asinpi" => |x| Unit::HalfTurns.asin(x),
        "atan" => |x| Unit::Radians.atan(x),
        "atanh" => logarithm::atanh,
        "atanpi" => |x| Unit::HalfTurns.atan(x),
        "cbrt" => power::cbrt,
        "ceil" => |x| x.ceil(),
        "cos" => trigonometric::cos,
        "cosh" => exponential::cosh,
        "cospi" => trigonometric::cospi,
        "erf" => special::erf,
        "erfc" => special::erfc,
        "exp" => exponential::exp,
        "exp10" => exponential::exp10,
        "exp2" => exponential::exp2,
        "expm1" => exponential::expm1,
        "floor" => |x| x.floor(),
        "lgamma" => special::lgamma,
        "log" => logarithm::log,
        "log10" => logarithm::log10,
        "log1p" => logarithm::log1p,
        "log2" => logarithm::log2,
        "logb" => |x| x.split_exponent().1,
        "rint" => |x| x.rint(),
        "round" => exact::round,
        "rsqrt" => power::rsqrt,
        "sin" => trigonometric::sin,
        "sinh" => exponential::sinh,
        "sinpi" => trigonometric::sinpi,
        "sqrt" => |x| x.sqrt(),
        "tan" => trigonometric::tan,
        "tanh" => exponential::tanh,
        "tanpi" => trigonometric::tanpi,
        "tgamma" => special::tgamma,
        "trunc" => |x| x.trunc(),
        _ => return None,
    })
}

type OfPair = fn([Expr; 2]) -> Expr;

/// The type of the second parameter, and the function.
fn binary(name: &str) -> Option<(Like, OfPair)> {
    Some(match name {
        "atan2" => (Same, |pair| Unit::Radians.atan2(pair)),
        "atan2pi" => (Same, |pair| Unit::HalfTurns.atan2(pair)),
        "fdim" => (Same, |[x, y]| (x - y).unless(x.le(y), 0.0)),
        "fmax" | "fmax_common" => (SameOrScalar, |[x, y]| x.max(y)),
        "fmin" | "fmin_common" => (SameOrScalar, |[x, y]| x.min(y)),
        "fmod" => (Same, exact::fmod),
        "hypot" => (Same, |[x, y]| length(&[x, y], false)),
        "ldexp" => (Int, exact::ldexp),
        "maxmag" => (Same, |[x, y]| x.max(y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)),
        "minmag" => (Same, |[x, y]| x.min(y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)),
        "pow" => (Same, power::pow),
        "pown" => (Int, power::pown),
        "powr" => (Same, power::powr),
        "remainder" => (Same, |pair| exact::remquo(pair)[0]),
        "rootn" => (Int, power::rootn),
        _ => return None,
    })
}

/// A function that stores a second result through its last argument. That result's type is `stored`, or the first's.
fn with_output<'e, const N: usize>(
    call: &Call<'e>,
    stored: Option<Type>,
    function: fn([Expr<'e>; N]) -> [Expr<'e>; 2],
) -> Results<'e> {
    let (shape, output) = (call.first()?, call.args.get(N)?.pointer()?);
    let stored = stored.unwrap_or(shape.ty);
    (call.args.len() == N + 1 && output.target.ty == stored && output.target.lanes == shape.lanes).then_some(())?;
    let results: Vec<_> = call.leading([Same; N])?.into_iter().map(function).collect();
    for (&[_, second], lane) in results.iter().zip(0..) {
        output.address.offset(lane * stored.bytes()).store(output.space, second.to(stored).canonical());
    }
    Some(results.iter().map(|[first, _]| first.to(shape.ty).canonical()).collect())
}
