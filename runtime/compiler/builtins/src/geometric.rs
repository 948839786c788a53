//! Geometric functions, and those that the specification calls common: `clamp`, `mix`, `step` and the like.

use super::call::Like::{Same, SameOrScalar};
use super::call::{Call, Results};
use super::expr::Expr;
use super::float::{fraction_bits, max_exponent, promoting, two_to};
use super::math::rsqrt;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let shape = call.first().filter(|shape| shape.ty.is_float())?;
    match call.name {
        "min" => call.map_with([Same, SameOrScalar], |[x, y]| if has_constant(x, y) { x.min(y) } else { x.at_most(y) }),
        "max" => {
            call.map_with([Same, SameOrScalar], |[x, y]| if has_constant(x, y) { x.max(y) } else { x.at_least(y) })
        }
        "clamp" => call.map_with([Same, SameOrScalar, SameOrScalar], |[x, low, high]| x.clamp(low, high)),
        "degrees" => call.map(promoting(|[x]| x * 1f64.to_degrees())),
        "radians" => call.map(promoting(|[x]| x * 1f64.to_radians())),
        "mix" => call.map_with([Same, Same, SameOrScalar], promoting(|[x, y, a]| (y - x).mul_add(a, x))),
        "step" => call.map_with([SameOrScalar, Same], |[edge, x]| x.lt(edge).select(x.same(0.0), 1.0)),
        "smoothstep" => call.map_with([SameOrScalar, SameOrScalar, Same], promoting(smoothstep)),
        "sign" => call.map(|[x]| x.same(1.0).copy_sign(x).unless(x.eq(0.0), x).unless(x.is_nan(), 0.0)),
        _ if shape.lanes <= 4 => Some(geometric(call)?.iter().map(|result| result.to(shape.ty).canonical()).collect()),
        _ => None,
    }
}

/// `min` and `max` are undefined beside a NaN. Programs use a constant bound to clean one away, which costs nothing.
fn has_constant(x: Expr, y: Expr) -> bool {
    x.constant().or(y.constant()).is_some()
}

fn smoothstep([low, high, x]: [Expr; 3]) -> Expr {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * t.mul_add(-2.0, 3.0)
}

fn geometric<'e>(call: &Call<'e>) -> Results<'e> {
    let (fast, name) = call.name.strip_prefix("fast_").map_or((false, call.name), |name| (true, name));
    let pairs =
        || Some(call.components([Same; 2])?.into_iter().map(|pair| pair.map(Expr::promoted)).collect::<Vec<_>>());
    let vector = || call.map(|[x]| x.promoted());
    // The square of a half neither overflows nor underflows as a float.
    let plain = fast || call.first()?.ty.bits() == 16;
    match (name, fast) {
        ("dot", false) => Some(vec![dot(pairs()?)]),
        ("cross", false) => {
            let p = pairs().filter(|pairs| pairs.len() >= 3)?;
            let minor = |i: usize, j: usize| p[i][0] * p[j][1] - p[j][0] * p[i][1];
            Some([minor(1, 2), minor(2, 0), minor(0, 1), p[0][0].same(0.0)][..p.len()].to_vec())
        }
        ("length", _) => Some(vec![length(&vector()?, plain)]),
        ("distance", _) => Some(vec![length(&pairs()?.iter().map(|&[x, y]| x - y).collect::<Vec<_>>(), plain)]),
        ("normalize", _) => Some(normalize(&vector()?, fast)),
        _ => None,
    }
}

fn dot<'e>(pairs: Vec<[Expr<'e>; 2]>) -> Expr<'e> {
    pairs[1..].iter().fold(pairs[0][0] * pairs[0][1], |sum, &[x, y]| x.mul_add(y, sum))
}

fn squares<'e>(vector: &[Expr<'e>]) -> Expr<'e> {
    dot(vector.iter().map(|&x| [x, x]).collect())
}

/// Whether a sum of squares has overflowed, or lost bits to underflow.
fn is_extreme(sum: Expr) -> Expr {
    let bits = |value: f64| sum.same(value).bits().unsigned();
    let least = bits(sum.min_normal() * two_to(fraction_bits(sum.ty) + 2));
    (sum.bits().unsigned() - least).ge(bits(f64::INFINITY) - least)
}

/// The power of two that brings a vector with such a sum into range, and its reciprocal.
fn rescue(sum: Expr) -> [Expr; 2] {
    let (large, shift) = (sum.gt(1.0), max_exponent(sum.ty) * 3 / 4);
    [-shift, shift].map(|shift| large.select(sum.same(two_to(shift)), two_to(-shift)))
}

fn any_infinite<'e>(vector: &[Expr<'e>]) -> Expr<'e> {
    vector[1..].iter().fold(vector[0].is_infinite(), |any, x| any | x.is_infinite())
}

pub fn length<'e>(vector: &[Expr<'e>], plain: bool) -> Expr<'e> {
    if let [x] = vector {
        return x.abs();
    }
    let sum = squares(vector);
    if plain {
        return sum.sqrt();
    }
    sum.sqrt().unless_rarely(is_extreme(sum), || {
        let [factor, undo] = rescue(sum);
        let scaled: Vec<_> = vector.iter().map(|&x| x * factor).collect();
        (squares(&scaled).sqrt() * undo).unless(any_infinite(vector), f64::INFINITY)
    })
}

fn normalize<'e>(vector: &[Expr<'e>], fast: bool) -> Vec<Expr<'e>> {
    let sum = squares(vector);
    let inverse_length = |sum: Expr<'e>| rsqrt(sum.unless(sum.eq(0.0), 1.0));
    let inverse = if fast { inverse_length(sum) } else { rsqrt(sum) };
    let usual: Vec<_> = vector.iter().map(|&x| x * inverse).collect();
    if fast {
        return usual;
    }
    let padded = |vector: &[Expr<'e>]| [0, 1, 2, 3].map(|lane| vector.get(lane).copied().unwrap_or(sum.same(0.0)));
    let rescued = || {
        let (factor, infinite) = (rescue(sum)[0], any_infinite(vector) & !sum.is_nan());
        // Beside an infinity, which counts as one, every finite component counts as zero.
        let settle = |x: Expr<'e>| x.unless(infinite, (x * 0.0).unless(x.is_infinite(), (1.0 / factor).copy_sign(x)));
        let vector: Vec<_> = vector.iter().map(|&x| settle(x)).collect();
        let inverse = inverse_length(squares(&vector.iter().map(|&x| x * factor).collect::<Vec<_>>()));
        // The factor that shrinks comes last, so that a small component beside a huge one does not underflow early.
        padded(&vector.iter().map(|&x| x * factor.at_least(inverse) * inverse.at_most(factor)).collect::<Vec<_>>())
    };
    sum.emitter.if_else(is_extreme(sum).unary(clforge_ir::Unary::Unlikely), rescued, || padded(&usual))[..vector.len()]
        .to_vec()
}
