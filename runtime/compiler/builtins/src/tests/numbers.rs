//! Integer functions and conversions against arithmetic in 128 bits.

use clforge_ir::Type;
use clforge_ir::mangling::Shape;
use fastrand::Rng;

use super::interpreter::{Interpreter, TARGETS, bits_of, value_of};

const INTEGERS: [(&str, &str); 8] = [
    ("char", "c"),
    ("uchar", "h"),
    ("short", "s"),
    ("ushort", "t"),
    ("int", "i"),
    ("uint", "j"),
    ("long", "l"),
    ("ulong", "m"),
];
const FLOATS: [(&str, &str); 3] = [("half", "Dh"), ("float", "f"), ("double", "d")];

fn number(shape: Shape, bits: u64) -> i128 {
    if shape.signed { shape.ty.signed(bits).into() } else { (bits & shape.ty.all_ones()).into() }
}

fn saturated(shape: Shape, value: i128) -> i128 {
    let greatest = shape.ty.all_ones() >> u32::from(shape.signed);
    value.clamp(number(shape, !greatest), greatest.into())
}

/// Mostly numbers beside a power of two, where the limits of types and the ties of roundings lie.
fn random_bits(rng: &mut Rng) -> u64 {
    let near_power =
        (1u64 << rng.u32(..64)).wrapping_add(rng.u64(..2) << rng.u32(..64)).wrapping_add_signed(rng.i64(-1..=1));
    let size = if rng.u8(..3) == 0 { rng.u64(..) >> rng.u32(..64) } else { near_power };
    if rng.bool() { size } else { size.wrapping_neg() }
}

#[test]
fn integer_functions_agree_with_wide_arithmetic() {
    type Reference = fn(Shape, [i128; 3]) -> i128;
    let functions: [(&str, usize, Reference); 9] = [
        ("abs", 1, |_, [x, ..]| x.abs()),
        ("abs_diff", 2, |_, [x, y, _]| (x - y).abs()),
        ("add_sat", 2, |shape, [x, y, _]| saturated(shape, x + y)),
        ("sub_sat", 2, |shape, [x, y, _]| saturated(shape, x - y)),
        ("hadd", 2, |_, [x, y, _]| (x + y) >> 1),
        ("rhadd", 2, |_, [x, y, _]| (x + y + 1) >> 1),
        ("mul_hi", 2, |shape, [x, y, _]| x.wrapping_mul(y) >> shape.ty.bits()),
        ("mad_hi", 3, |shape, [x, y, z]| (x.wrapping_mul(y) >> shape.ty.bits()) + z),
        ("mad_sat", 3, |shape, [x, y, z]| saturated(shape, x.saturating_mul(y).saturating_add(z))),
    ];
    let rng = &mut Rng::with_seed(1);
    for ((name, count, reference), (ty, code)) in functions.into_iter().flat_map(|f| INTEGERS.map(|ty| (f, ty))) {
        let (shape, mut function) = (Shape::named(ty).unwrap(), Interpreter::of(name, &code.repeat(count), TARGETS[0]));
        for _ in 0..400 {
            let args = [(); 3].map(|()| random_bits(rng));
            let want = reference(shape, args.map(|bits| number(shape, bits))) as u64 & shape.ty.all_ones();
            assert_eq!(function.call(&args), [want], "{name} of {ty} {args:x?}");
        }
    }
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    let [mut signed, mut unsigned] =
        ["bitfield_extract_signed", "bitfield_extract_unsigned"].map(|name| Interpreter::of(name, "hjj", TARGETS[0]));
    let mut insert = Interpreter::of("bitfield_insert", "hhjj", TARGETS[0]);
    for (offset, count, want) in
        [(0, 8, [0xb4, 0xb4, 0x0f]), (8, 0, [0, 0, 0xb4]), (2, 3, [0xfd, 5, 0xbc]), (5, 2, [1, 1, 0xf4])]
    {
        let args = [0xb4, offset, count];
        assert_eq!(
            [signed.call(&args), unsigned.call(&args), insert.call(&[0xb4, 0x0f, offset, count])].concat(),
            want
        );
    }
}

#[test]
fn dot_products_extend_each_side_by_its_own_sign() {
    let dot = |name: &str, params: &str, args: &[u64]| Interpreter::of(name, params, TARGETS[0]).call(args)[0] as i32;
    assert_eq!(dot("dot", "Dv4_hDv4_c", &[255, 1, 2, 3, 255, 4, 5, 6]), -255 + 4 + 10 + 18);
    assert_eq!(dot("dot_4x8packed_su_int", "jj", &[0x80ff, 0x02ff]), -255 - 256);
    assert_eq!(dot("dot_acc_sat_4x8packed_ss_int", "jji", &[0x80, 0x7f, 0x8000_0001]), i32::MIN);
    assert_eq!(dot("dot_acc_sat_4x8packed_uu_uint", "jjj", &[0x80, 0x7f, 0xffff_ff00]), -1);
    assert_eq!(dot("__spirv_SUDotKHR_Rint", "Dv4_cS_", &[255, 1, 2, 3, 255, 4, 5, 6]), -255 + 4 + 10 + 18);
    assert_eq!(dot("__spirv_UDotAccSatKHR_Ruint", "iiii", &[0x80, 0x7f, 0xffff_ff00, 0]), -1);
}

type Round = fn(f64) -> f64;
const ROUNDINGS: [(&str, Round); 4] =
    [("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

fn random_float(rng: &mut Rng, ty: Type) -> u64 {
    let moderate = random_bits(rng) as i64 as f64 * libm::ldexp(1.0, rng.i32(-1..2) * rng.i32(0..70));
    let special = [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 1e300, -1e-300][rng.usize(..6)];
    bits_of(ty, if rng.u8(..10) == 0 { special } else { moderate })
}

#[test]
fn conversions_to_integers_round_and_saturate() {
    let rng = &mut Rng::with_seed(2);
    for ((to, _), (from, code)) in
        INTEGERS.into_iter().flat_map(|to| INTEGERS.iter().chain(&FLOATS).map(move |from| (to, from)))
    {
        let [target, source] = [to, from].map(|name| Shape::named(name).unwrap());
        for ((suffix, round), isa) in ROUNDINGS.into_iter().flat_map(|mode| [(mode, TARGETS[0]), (mode, TARGETS[2])]) {
            let mut function = Interpreter::of(&format!("convert_{to}_sat{suffix}"), code, isa);
            for _ in 0..60 {
                let bits = if source.ty.is_float() { random_float(rng, source.ty) } else { random_bits(rng) };
                let exact =
                    if source.ty.is_float() { round(value_of(source.ty, bits)) as i128 } else { number(source, bits) };
                let got = number(target, function.call(&[bits])[0]);
                assert_eq!(got, saturated(target, exact), "{from} {bits:#x} to {to}{suffix}");
            }
        }
    }
}

#[test]
fn conversions_to_floats_give_the_neighbour_that_the_mode_names() {
    let rng = &mut Rng::with_seed(4);
    for ((to, _), (from, code)) in
        FLOATS.into_iter().flat_map(|to| INTEGERS.iter().chain(&FLOATS).map(move |from| (to, from)))
    {
        let (ty, source) = (Shape::named(to).unwrap().ty, Shape::named(from).unwrap());
        let mut functions =
            ROUNDINGS.map(|(suffix, _)| Interpreter::of(&format!("convert_{to}{suffix}"), code, TARGETS[0]));
        for _ in 0..500 {
            let bits = if source.ty.is_float() { random_float(rng, source.ty) } else { random_bits(rng) };
            let results = functions.each_mut().map(|function| function.call(&[bits])[0]);
            let [even, zero, up, down] = results.map(|bits| value_of(ty, bits));
            // How far a result lies above the argument, exactly.
            let excess = |result: f64| match source.ty.is_float() {
                true if result == value_of(source.ty, bits) => 0.0,
                true => result - value_of(source.ty, bits),
                false => (result as i128).saturating_sub(number(source, bits)) as f64,
            };
            let context = format!("{from} {bits:#x} to {to}: {results:x?}");
            if source.ty.is_float() && value_of(source.ty, bits).is_nan() {
                assert!([even, zero, up, down].iter().all(|result| result.is_nan()), "{context}");
                continue;
            }
            let (above, below) = (excess(up), -excess(down));
            assert!(above >= 0.0 && below >= 0.0 && (above == 0.0) == (below == 0.0), "{context}");
            assert!(results[2].abs_diff(results[3]) <= 1, "{context}");
            assert_eq!(zero, if up.abs() < down.abs() { up } else { down }, "{context}");
            if up.is_finite() && down.is_finite() {
                let upward = above < below || (above == below && results[2] % 2 == 0);
                assert_eq!(even, if upward { up } else { down }, "{context}");
            }
        }
    }
}

#[test]
fn relations_are_one_for_scalars_and_all_ones_for_vectors() {
    let call = |name: &str, params: &str, args: &[u64]| Interpreter::of(name, params, TARGETS[0]).call(args);
    let [nan, one] = [f64::NAN, 1.0].map(f64::to_bits);
    assert_eq!(call("isnotequal", "dd", &[nan, nan]), [1]);
    assert_eq!(call("isnan", "Dv2_d", &[nan, one]), [u64::MAX, 0]);
    assert_eq!(call("select", "iii", &[5, 6, 1]), [6]);
    assert_eq!(call("select", "Dv2_iS_Dv2_j", &[5, 5, 6, 6, 1, 1 << 31]), [5, 6]);
    assert_eq!(call("shuffle2", "Dv2_iS_Dv4_j", &[10, 11, 12, 13, 3, 4, 2, 0xffff_fffd]), [13, 10, 12, 11]);
}

#[test]
fn three_components_are_packed_unless_aligned() {
    let mut memory = [0u16; 8];
    let address = memory.as_mut_ptr() as u64;
    Interpreter::of("vstore3", "Dv3_tmPt", TARGETS[0]).call(&[1, 2, 3, 1, address]);
    assert_eq!(memory, [0, 0, 0, 1, 2, 3, 0, 0]);
    let halves = [1.0, -2.0, 1e9].map(|value| bits_of(Type::F32, value));
    Interpreter::of("vstorea_half3_rtz", "Dv3_fmPDh", TARGETS[0]).call(&[&halves[..], &[1, address]].concat());
    assert_eq!(memory, [0, 0, 0, 1, 0x3c00, 0xc000, 0x7bff, 0]);
}
