//! Math functions against the specification's bounds and special values. The reference is correctly rounded in double.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use clforge_ir::{Block, Builder, Function, Terminator, Type};
use fastrand::Rng;
use pxfm::*;

use super::interpreter::{Interpreter, TARGETS, bits_of, mangled, value_of};
use crate::emit;
use crate::float::{fraction_bits, max_exponent, two_to};

const TYPES: [(Type, &str); 2] = [(Type::F32, "f"), (Type::F64, "d")];
const INF: f64 = f64::INFINITY;

/// The random arguments for each function, type and instruction set.
fn samples() -> usize {
    std::env::var("CLFORGE_MATH_SAMPLES").map_or(600, |count| count.parse().unwrap())
}

fn nearest(ty: Type, value: f64) -> f64 {
    value_of(ty, bits_of(ty, value))
}

fn special_values(ty: Type) -> Vec<f64> {
    let (infinity, normal) = (bits_of(ty, INF), 1 << fraction_bits(ty));
    let edges = [1, normal - 1, normal, infinity - 1, bits_of(ty, 1.0) - 1, bits_of(ty, 1.0) + 1]
        .map(|bits| value_of(ty, bits));
    let sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 88.5, 89.3, 709.5, 710.4, 8_388_609.0, 1e18, INF];
    let sizes = sizes.into_iter().map(|size| nearest(ty, size)).chain(edges);
    sizes.flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
}

/// Any number, a moderate one, or one that is close to where functions have roots or change their method.
fn random(rng: &mut Rng, ty: Type) -> f64 {
    let close = 1.0 + (rng.f64() - 0.5) * two_to(-rng.i64(0..fraction_bits(ty)));
    let size = match rng.u8(0..8) {
        0 => value_of(ty, rng.u64(..bits_of(ty, INF))),
        1 => close * [0.5, 1.0, 2.0, SQRT_2, SQRT_2 / 2.0, 0.3466][rng.usize(..6)],
        2 => FRAC_PI_2 * (rng.f64() * two_to(rng.i64(0..42))).round(),
        3 => rng.f64() * two_to(rng.i64(-30..30)),
        _ => rng.f64() * two_to(rng.i64(0..11)),
    };
    nearest(ty, if rng.bool() { size } else { -size })
}

/// The error in units of the last place. A zero or an infinity that the reference gives exactly must be met exactly.
fn error(ty: Type, got: f64, want: f64, exact: bool) -> f64 {
    if got.is_nan() || want.is_nan() || got == nearest(ty, want) && got.is_infinite() {
        return if got.is_nan() == want.is_nan() { 0.0 } else { INF };
    }
    if exact && want == 0.0 && got.to_bits() != want.to_bits() {
        return INF;
    }
    let exponent = i64::from(libm::ilogb(want)).clamp(1 - max_exponent(ty), max_exponent(ty));
    let got = if ty == Type::F32 { got.clamp(-two_to(128), two_to(128)) } else { got };
    (got - want).abs() / two_to(exponent - fraction_bits(ty))
}

/// What a function's second parameter is.
#[derive(Clone, Copy, PartialEq)]
enum Second {
    None,
    Float,
    Int,
}

fn arguments(ty: Type, second: Second, rng: &mut Rng) -> Vec<(f64, f64)> {
    let special = special_values(ty);
    let others = match second {
        Second::None => vec![0.0],
        Second::Float => special.clone(),
        Second::Int => [0, 1, -1, 2, -2, 3, -3, 15, 16, 150, -1075, 2100, i32::MAX, i32::MIN].map(f64::from).to_vec(),
    };
    let mut pairs: Vec<_> = special.iter().flat_map(|&x| others.iter().map(move |&y| (x, y))).collect();
    pairs.extend((0..samples()).map(|_| {
        let x = random(rng, ty);
        // An exponent that takes a power of `x` anywhere in the type's range.
        let in_range = (rng.f64() * 2.0 - 1.0) * max_exponent(ty) as f64 / x.abs().log2();
        let y = if rng.bool() { nearest(ty, in_range) } else { random(rng, ty) };
        (x, if second == Second::Int { f64::from(y as i32) } else { y })
    }));
    pairs
}

/// A bound of 0 asks for the correctly rounded result.
fn check(name: &str, second: Second, bound: f64, reference: impl Fn(f64, f64) -> f64) -> Vec<String> {
    let mut faults = Vec::new();
    for (ty, code) in TYPES {
        let pairs = arguments(ty, second, &mut Rng::with_seed(7));
        let wanted: Vec<f64> = pairs.iter().map(|&(x, y)| reference(x, y)).collect();
        let (special, params) = (pairs.len() - samples(), [code, ["", code, "i"][second as usize]].concat());
        // For doubles the reference is itself up to half a unit off.
        let allowed = if ty == Type::F64 && bound > 0.0 { bound - 0.5 } else { bound };
        for target in &TARGETS {
            let mut function = Interpreter::of(name, &params, target);
            let errors = pairs.iter().zip(&wanted).enumerate().map(|(number, (&(x, y), &want))| {
                let y_bits = if second == Second::Int { y as i64 as u64 } else { bits_of(ty, y) };
                let got = value_of(ty, function.call(&[bits_of(ty, x), y_bits])[0]);
                let want = if bound == 0.0 { nearest(ty, want) } else { want };
                (error(ty, got, want, number < special || bound == 0.0), x, y, got, want)
            });
            let (worst, x, y, got, want) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let line = format!(
                "{name} {ty} in {} bits: {worst:.2} ulp at ({x:e}, {y:e}): {got:e} for {want:e}",
                target.vector_bits
            );
            println!("{line}");
            faults.extend((worst > allowed).then_some(line));
        }
    }
    faults
}

type Unary = (&'static str, f64, fn(f64) -> f64);
type Binary = (&'static str, Second, f64, fn(f64, f64) -> f64);

fn assert_unary(functions: &[Unary]) {
    let faults: Vec<_> =
        functions.iter().flat_map(|&(name, bound, f)| check(name, Second::None, bound, |x, _| f(x))).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

fn assert_binary(functions: &[Binary]) {
    let faults: Vec<_> = functions.iter().flat_map(|&(name, second, bound, f)| check(name, second, bound, f)).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn exponentials_and_logarithms_are_within_bounds() {
    assert_unary(&[
        ("exp", 3.0, f_exp),
        ("exp2", 3.0, f_exp2),
        ("exp10", 3.0, f_exp10),
        ("expm1", 3.0, f_expm1),
        ("sinh", 4.0, f_sinh),
        ("cosh", 4.0, f_cosh),
        ("tanh", 5.0, f_tanh),
        ("log", 3.0, f_log),
        ("log2", 3.0, f_log2),
        ("log10", 3.0, f_log10),
        ("log1p", 2.0, f_log1p),
        ("asinh", 4.0, f_asinh),
        ("acosh", 4.0, f_acosh),
        ("atanh", 5.0, f_atanh),
    ]);
}

fn sinpi(x: f64) -> f64 {
    if x.fract() == 0.0 { 0f64.copysign(x) } else { f_sinpi(x) }
}

fn cospi(x: f64) -> f64 {
    f_cospi(x) + 0.0
}

#[test]
fn huge_floats_beside_a_quarter_turn_keep_their_precision() {
    // The first is the float that comes closest to a multiple of `pi / 2`.
    for (x, target) in [16_367_173.0 * two_to(72), f32::MAX.into(), 524_288.062_5].into_iter().zip(&TARGETS) {
        for (name, want) in [("sin", f_sin(x)), ("cos", f_cos(x)), ("half_sin", f_sin(x))] {
            let got = value_of(Type::F32, Interpreter::of(name, "f", target).call(&[bits_of(Type::F32, x)])[0]);
            assert!(error(Type::F32, got, want, true) < 2.0, "{name}({x:e}) is {got:e}, not {want:e}");
        }
    }
}

#[test]
fn trigonometric_functions_are_within_bounds() {
    assert_unary(&[
        ("sin", 4.0, f_sin),
        ("cos", 4.0, f_cos),
        ("tan", 5.0, f_tan),
        ("sinpi", 4.0, sinpi),
        ("cospi", 4.0, cospi),
        ("tanpi", 6.0, |x| if (2.0 * (x % 2.0)).fract() == 0.0 { sinpi(x) / cospi(x) } else { f_tanpi(x) }),
        ("asin", 4.0, f_asin),
        ("acos", 4.0, f_acos),
        // The specification allows 5, but pyopencl's tests fail beyond about 2.
        ("atan", 2.0, f_atan),
        ("asinpi", 5.0, f_asinpi),
        ("acospi", 5.0, f_acospi),
        ("atanpi", 5.0, f_atanpi),
    ]);
    assert_binary(&[("atan2", Second::Float, 6.0, f_atan2), ("atan2pi", Second::Float, 6.0, f_atan2pi)]);
}

fn powr(x: f64, y: f64) -> f64 {
    let undefined = (y == 0.0 && (x == 0.0 || x == INF)) || (x == 1.0 && y.is_infinite());
    if undefined || x < 0.0 || x.is_nan() || y.is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    let (root, lost) = (x.abs().powf(n.recip()), n.recip().mul_add(-n, 1.0) / n);
    let root = if root == 0.0 || root == INF { root } else { root.mul_add(lost * x.abs().ln(), root) };
    if odd { root.copysign(x) } else { root }
}

#[test]
fn powers_and_roots_are_within_bounds() {
    assert_unary(&[
        ("rsqrt", 2.0, |x| if x == 0.0 { x.recip() } else { f_rsqrt(x) }),
        ("cbrt", 2.0, f_cbrt),
        ("sqrt", 0.0, f64::sqrt),
    ]);
    assert_binary(&[
        ("pow", Second::Float, 16.0, f64::powf),
        ("powr", Second::Float, 16.0, powr),
        ("pown", Second::Int, 16.0, f64::powf),
        ("rootn", Second::Int, 16.0, rootn),
        ("hypot", Second::Float, 4.0, f64::hypot),
    ]);
}

#[test]
fn powers_with_a_constant_exponent_are_within_bounds() {
    let rng = &mut Rng::with_seed(3);
    for y in [-2.0, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 5.0, 11.0, 15.0, 16.0] {
        let mut function = Function::new("f", &[Type::F32], &[Type::F32]);
        let mut b = Builder::new(&mut function, Block::ENTRY);
        let args = [b.f.params()[0], b.float(Type::F32, y)];
        let results = emit(&mut b, TARGETS[0], &mangled("pow", "ff"), &args).unwrap();
        b.end(Terminator::Return(results));
        let mut function = Interpreter::new(function);
        for (x, _) in arguments(Type::F32, Second::None, rng) {
            let got = value_of(Type::F32, function.call(&[bits_of(Type::F32, x)])[0]);
            assert!(error(Type::F32, got, x.powf(y), x == 0.0) <= 16.0, "pow({x}, {y}) is {got}");
        }
    }
}

#[test]
fn error_and_gamma_functions_are_within_bounds() {
    assert_unary(&[("erf", 16.0, libm::erf), ("erfc", 16.0, f_erfc), ("tgamma", 16.0, f_tgamma)]);
}

/// The specification sets no bound. Ours is relative but near the roots on the negative side.
#[test]
fn lgamma_is_close_and_has_the_sign_of_gamma() {
    for ((ty, code), target) in TYPES.into_iter().flat_map(|ty| TARGETS.iter().map(move |target| (ty, target))) {
        let (mut function, mut sign) = (Interpreter::of("lgamma_r", &format!("{code}Pi"), target), 9i32);
        for (x, _) in arguments(ty, Second::None, &mut Rng::with_seed(5)) {
            let got = value_of(ty, function.call(&[bits_of(ty, x), &raw mut sign as u64])[0]);
            let ((want, wanted_sign), pole) = (libm::lgamma_r(x), x <= 0.0 && x.floor() == x);
            let near_root = x < 0.0 && (got - want).abs() < 200.0 * two_to(-fraction_bits(ty));
            assert!(near_root || error(ty, got, want, true) < 24.0, "lgamma({x:e}) in {ty} is {got:e}, not {want:e}");
            assert_eq!(sign, if pole { 0 } else { wanted_sign }, "the sign of gamma({x})");
        }
    }
}

#[test]
fn exact_functions_are_exact() {
    assert_unary(&[
        ("floor", 0.0, f64::floor),
        ("ceil", 0.0, f64::ceil),
        ("trunc", 0.0, f64::trunc),
        ("rint", 0.0, f64::round_ties_even),
        ("round", 0.0, f64::round),
        ("logb", 0.0, |x| if x != 0.0 && x.is_finite() { libm::ilogb(x).into() } else { x.abs().log2() }),
    ]);
    assert_binary(&[
        ("fmod", Second::Float, 0.0, libm::fmod),
        ("remainder", Second::Float, 0.0, libm::remainder),
        ("fdim", Second::Float, 0.0, libm::fdim),
        ("ldexp", Second::Int, 0.0, |x, n| libm::scalbn(x, n as i32)),
    ]);
}

#[test]
fn second_results_are_stored() {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    for ((ty, code), target) in TYPES.into_iter().flat_map(|ty| TARGETS.iter().map(move |target| (ty, target))) {
        let with_output = |name: &str, params: String| {
            let mut function = Interpreter::of(name, &params, target);
            move |args: &[f64]| {
                let mut stored = 0u64;
                let args: Vec<_> = args.iter().map(|&arg| bits_of(ty, arg)).chain([&raw mut stored as u64]).collect();
                (value_of(ty, function.call(&args)[0]), stored)
            }
        };
        let (mut frexp, mut remquo) =
            (with_output("frexp", format!("{code}Pi")), with_output("remquo", format!("{code}{code}Pi")));
        let [mut modf, mut fract] = ["modf", "fract"].map(|name| with_output(name, format!("{code}P{code}")));
        for (x, y) in arguments(ty, Second::Float, &mut Rng::with_seed(11)) {
            let (got, want) = (frexp(&[x]), libm::frexp(x));
            assert!(same(got.0, want.0) && got.1 as i32 == want.1, "frexp({x:e}) is {got:?}");
            let (got, want) = (modf(&[x]), libm::modf(x));
            assert!(same(got.0, want.0) && same(value_of(ty, got.1), want.1), "modf({x:e}) is {got:?}");
            let (got, want) = (remquo(&[x, y]), libm::remquo(x, y));
            assert!(same(got.0, want.0) && got.1 as i32 == want.1 % 128, "remquo({x:e}, {y:e}) is {got:?}");
            let (got, below_one) = (fract(&[x]), value_of(ty, bits_of(ty, 1.0) - 1));
            let want = if x == 0.0 || x.is_infinite() {
                0f64.copysign(x)
            } else {
                nearest(ty, x - x.floor()).clamp(0.0, below_one)
            };
            assert!(same(got.0, want) && same(value_of(ty, got.1), x.floor()), "fract({x:e}) is {got:?}");
        }
    }
}

#[test]
fn results_that_users_expect_to_be_exact_are() {
    let cases: [(&str, &[f64], f64); 13] = [
        ("cos", &[0.0], 1.0),
        ("sin", &[FRAC_PI_2], 1.0),
        ("exp", &[0.0], 1.0),
        ("exp2", &[10.0], 1024.0),
        ("log2", &[1024.0], 10.0),
        ("log10", &[1000.0], 3.0),
        ("cbrt", &[27.0], 3.0),
        ("pow", &[2.0, 10.0], 1024.0),
        ("pow", &[4.0, -0.5], 0.5),
        ("tanh", &[30.0], 1.0),
        ("tgamma", &[8.0], 5040.0),
        ("atanpi", &[1.0], 0.25),
        ("hypot", &[3.0, 4.0], 5.0),
    ];
    let mut faults = Vec::new();
    for ((ty, code), target) in TYPES.into_iter().flat_map(|ty| TARGETS.iter().map(move |target| (ty, target))) {
        for (name, args, want) in cases {
            let bits: Vec<_> = args.iter().map(|&arg| bits_of(ty, arg)).collect();
            let got = value_of(ty, Interpreter::of(name, &code.repeat(args.len()), target).call(&bits)[0]);
            faults.extend(
                (got != want).then(|| format!("{name}{args:?} in {ty} in {} bits is {got}", target.vector_bits)),
            );
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn exp_of_a_float_is_mostly_the_nearest_float() {
    for target in &TARGETS {
        let mut exp = Interpreter::of("exp", "f", target);
        let is_nearest =
            |&x: &f32| exp.call(&[x.to_bits().into()])[0] == u64::from((f64::from(x).exp() as f32).to_bits());
        let nearest = (-1000..1000).map(|n| n as f32 * 0.0731).filter(is_nearest).count();
        assert!(nearest > 1700, "{nearest} of 2000 in {} bits", target.vector_bits);
    }
}

#[test]
fn powers_and_square_roots_of_small_whole_numbers_are_exact() {
    let mut faults = Vec::new();
    for ((ty, code), target) in TYPES.into_iter().flat_map(|ty| TARGETS.iter().map(move |target| (ty, target))) {
        let mut pow = Interpreter::of("pow", &code.repeat(2), target);
        for base in 1..=100u32 {
            let powers =
                (1..24).map_while(|n| Some((base, f64::from(n), base.checked_pow(n).filter(|&p| p < 1 << 24)?)));
            for (x, y, want) in powers.chain([(base * base, 0.5, base)]) {
                let got = value_of(ty, pow.call(&[bits_of(ty, x.into()), bits_of(ty, y)])[0]);
                if got != f64::from(want) {
                    faults.push(format!("pow({x}, {y}) in {ty} in {} bits is {got}", target.vector_bits));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    let (ty, target) = (Type::F32, TARGETS[1]);
    let apply = |name: &str, vector: [f64; 3]| -> Vec<f64> {
        let results = Interpreter::of(name, "Dv3_f", target).call(&vector.map(|x| bits_of(ty, x)));
        results.iter().map(|&bits| value_of(ty, bits)).collect()
    };
    for scale in [-149, -100, -60, 0, 64, 120].map(two_to) {
        let vector = [3.0 * scale, 0.0, -4.0 * scale];
        assert_eq!(apply("length", vector), [5.0 * scale]);
        assert_eq!(apply("normalize", vector), [0.6, 0.0, -0.8].map(|x| nearest(ty, x)));
    }
    let small = nearest(ty, 1e-15);
    assert_eq!(apply("normalize", [small, two_to(70), 0.0]), [small * two_to(-70), 1.0, 0.0]);
    assert!(apply("normalize", [f64::NAN, INF, 1.0]).iter().all(|x| x.is_nan()));
    assert_eq!(apply("normalize", [0.0; 3]), [0.0; 3]);
    assert_eq!(apply("normalize", [5.0, -INF, 0.0]), [0.0, -1.0, 0.0]);
}

#[test]
fn native_and_half_functions_have_at_least_thirteen_bits() {
    let functions: [Unary; 11] = [
        ("sin", 1.0, f64::sin),
        ("cos", 1.0, f64::cos),
        ("tan", 0.0, f64::tan),
        ("exp", 0.0, f64::exp),
        ("exp2", 0.0, f64::exp2),
        ("exp10", 0.0, f_exp10),
        ("log", 0.0, f64::ln),
        ("log2", 0.0, f64::log2),
        ("recip", 0.0, f64::recip),
        ("rsqrt", 0.0, f_rsqrt),
        ("sqrt", 0.0, f64::sqrt),
    ];
    for ((name, least_scale, reference), target) in
        functions.into_iter().flat_map(|f| TARGETS.iter().map(move |t| (f, t)))
    {
        for (prefix, least_scale) in [("native", least_scale), ("half", 0.0)] {
            let mut function = Interpreter::of(&format!("{prefix}_{name}"), "f", target);
            for x in (1..300).map(|step| nearest(Type::F32, f64::from(step) * 0.123)) {
                let (got, want) = (value_of(Type::F32, function.call(&[bits_of(Type::F32, x)])[0]), reference(x));
                assert!(
                    (got - want).abs() <= want.abs().max(least_scale) * two_to(-13),
                    "{prefix}_{name}({x}) is {got}"
                );
            }
        }
    }
}

#[test]
fn halves_are_rounded_once_and_stay_in_their_own_range() {
    let call = |name: &str, params: &str, args: &[u64]| Interpreter::of(name, params, TARGETS[1]).call(args)[0];
    // 1.5 * (1 + 2^-10) is a tie, which the least subnormal must break.
    assert_eq!([0x0001, 0x8001].map(|nudge| call("fma", "DhDhDh", &[0x3e00, 0x3c01, nudge])), [0x3e02, 0x3e01]);
    assert_eq!(call("nextafter", "DhDh", &[0, 0xbc00]), 0x8001);
    assert_eq!(call("isnormal", "Dh", &[0x03ff]), 0);
    assert_eq!(call("fract", "DhPDh", &[0x8001, &mut 0u16 as *mut u16 as u64]), 0x3bff);
    assert_eq!(call("exp", "Dh", &[0x3c00]), 0x4170);
}
