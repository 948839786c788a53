//! Relational functions, selection and shuffles.

use clforge_ir::Type;

use super::call::Like::{Mask, Same};
use super::call::{Argument, Call, Results};
use super::expr::Expr;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let shape = call.first()?;
    match (call.name, &call.args[..]) {
        ("select", _) => call.map_with([Same, Same, Mask], |[x, y, choice]| {
            x.unless(if shape.lanes == 1 { choice.ne(0) } else { choice.sign_bit() }, y)
        }),
        ("bitselect", _) => {
            call.map(|[x, y, mask]| (x.bits() ^ ((x.bits() ^ y.bits()) & mask.bits())).reinterpret(x.ty))
        }
        ("any" | "all", [x]) if shape.ty.is_integer() => {
            let combined = x.lanes.iter().copied().reduce(|x, y| if call.name == "any" { x | y } else { x & y })?;
            Some(vec![combined.sign_bit().to(Type::I32)])
        }
        ("shuffle", [x, mask]) => shuffle(&x.lanes, mask),
        ("shuffle2", [x, y, mask]) if x.param == y.param => shuffle(&[&x.lanes[..], &y.lanes].concat(), mask),
        _ if shape.ty.is_float() => {
            // Truth is 1 for a scalar, and all ones for a vector.
            let (ty, signed) = if shape.lanes == 1 { (Type::I32, false) } else { (shape.ty.as_integer(), true) };
            Some(test(call)?.iter().map(|truth| truth.with_sign(signed).to(ty)).collect())
        }
        _ => None,
    }
}

fn test<'e>(call: &Call<'e>) -> Results<'e> {
    match call.name {
        "isequal" => call.map(|[x, y]| x.eq(y)),
        "isnotequal" => call.map(|[x, y]| x.ne(y)),
        "isgreater" => call.map(|[x, y]| x.gt(y)),
        "isgreaterequal" => call.map(|[x, y]| x.ge(y)),
        "isless" => call.map(|[x, y]| x.lt(y)),
        "islessequal" => call.map(|[x, y]| x.le(y)),
        "islessgreater" => call.map(|[x, y]| x.lt(y) | x.gt(y)),
        "isordered" => call.map(|[x, y]| !x.unordered(y)),
        "isunordered" => call.map(|[x, y]| x.unordered(y)),
        "isfinite" => call.map(|[x]| x.is_finite()),
        "isinf" => call.map(|[x]| x.is_infinite()),
        "isnan" => call.map(|[x]| x.is_nan()),
        "isnormal" => call.map(|[x]| x.is_finite() & x.abs().ge(x.min_normal())),
        "signbit" => call.map(|[x]| x.sign_bit()),
        _ => None,
    }
}

fn shuffle<'e>(choices: &[Expr<'e>], mask: &Argument<'e>) -> Results<'e> {
    (choices.len().is_power_of_two() && mask.number()?.ty == choices[0].ty.as_integer()).then_some(())?;
    Some(mask.lanes.iter().map(|&index| pick(choices, index)).collect())
}

/// The choice with this number, which wraps at their count, a power of two.
pub fn pick<'e>(choices: &[Expr<'e>], index: Expr<'e>) -> Expr<'e> {
    match (choices, index.constant()) {
        ([only], _) => *only,
        (_, Some(index)) => choices[index as usize % choices.len()],
        _ => {
            let (low, high) = choices.split_at(choices.len() / 2);
            (index & low.len() as i64).eq(0).select(pick(low, index), pick(high, index))
        }
    }
}
