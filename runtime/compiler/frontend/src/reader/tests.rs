use clforge_abi::signature::{ImageAccess, ParameterKind};
use clforge_ir::{Block, Function, Module, Op, Relocation, Space, Terminator};
use clforge_opt::remove_dead;
use insta::assert_snapshot;

use super::read;
use crate::{Options, Source, Stage, fault, translate};

fn front_end_ir(source: &str, options: &str) -> String {
    let options = Options::parse(options, Stage::Compile).unwrap();
    translate(Source::Text(source.as_bytes()), &options.front_end, &[], |_| ()).unwrap().ir
}

fn verified(text: &str) -> Module {
    let mut module = read(text).unwrap();
    for function in module.functions.values_mut() {
        function.verify().unwrap();
        remove_dead(function);
    }
    module
}

pub fn compiled(source: &str) -> Module {
    verified(&front_end_ir(source, ""))
}

/// The function `f` of a module in LLVM's text.
pub fn function(text: &str) -> Function {
    verified(text).functions.remove("f").unwrap()
}

fn count(function: &Function, test: fn(&Op) -> bool) -> usize {
    function.insts().filter(|&inst| test(&function[inst].op)).count()
}

/// What an instruction on constants yields. Only `%r` may be wider than 64 bits.
fn evaluated(instruction: &str, ty: &str) -> u128 {
    let f = function(&format!("define {ty} @f() {{\n%r = {instruction}\nret {ty} %r\n}}"));
    let Terminator::Return(limbs) = &f[Block::ENTRY].terminator else { panic!("{f}") };
    limbs.iter().rev().fold(0, |high, &limb| high << 64 | u128::from(f.constant(limb).expect(instruction)))
}

#[test]
fn vectors_and_aggregates_become_scalars() {
    assert_snapshot!(function(
        "define { i32, <2 x float> } @f(ptr addrspace(1) %p, <2 x float> %v, i32 %n) {
           %q = getelementptr inbounds { i8, [4 x <3 x float>] }, ptr addrspace(1) %p, i64 1, i32 1, i32 %n
           %wide = load <4 x float>, ptr addrspace(1) %q, align 16
           %two = shufflevector <4 x float> %wide, <4 x float> poison, <2 x i32> <i32 2, i32 0>
           %sum = call fast <2 x float> @llvm.fmuladd.v2f32(<2 x float> %two, <2 x float> %v, <2 x float> splat (float 1.5))
           %out = call spir_func <2 x float> @_Z3sinDv2_f(<2 x float> noundef %sum) #3
           %r = insertvalue { i32, <2 x float> } { i32 7, <2 x float> poison }, <2 x float> %out, 1
           ret { i32, <2 x float> } %r
         }"
    ));
}

#[test]
fn blocks_come_in_any_order_and_a_switch_is_a_search() {
    assert_snapshot!(function(
        "define i32 @f(i32 %0) {
           br label %choose
         done:
           %r = phi i32 [ %twice, %choose ], [ %twice, %choose ], [ 5, %other ], [ %twice, %choose ], [ 0, %dead ]
           ret i32 %r
         dead:
           br label %done
         choose:
           %x = phi i32 [ %0, %1 ]
           %twice = add nsw i32 %x, %x
           switch i32 %x, label %done [
             i32 9, label %other
             i32 -1, label %done
             i32 4, label %done
             i32 2, label %other
           ]
         other:
           br label %done
         }"
    ));
}

#[test]
fn an_odd_integer_touches_only_its_own_bytes() {
    assert_snapshot!(function(
        "define void @f(ptr %from, ptr %to) {
           %x = load i24, ptr %from
           %y = zext i24 %x to i72
           store i72 %y, ptr %to
           ret void
         }"
    ));
}

#[test]
fn integers_of_every_width_compute_as_rust_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for bits in (2..=128).chain([24, 48, 96, 128].repeat(10)) {
        let (mask, ty) = (u128::MAX >> (128 - bits), format!("i{bits}"));
        let signed = |x: u128| (x << (128 - bits)) as i128 >> (128 - bits);
        let (x, y, n) = (random.u128(..) & mask, random.u128(..) & mask | 1, u128::from(random.u32(..bits)));
        let mut cases = vec![
            ("add", y, x.wrapping_add(y)),
            ("sub", y, x.wrapping_sub(y)),
            ("mul", y, x.wrapping_mul(y)),
            ("xor", y, x ^ y),
            ("shl", n, x << n),
            ("lshr", n, x >> n),
            ("ashr", n, (signed(x) >> n) as u128),
        ];
        if bits <= 64 {
            cases.extend([("urem", y, x % y), ("sdiv", y, (signed(x) / signed(y)) as u128)]);
        }
        for (opcode, y, expected) in cases {
            let text = format!("{opcode} {ty} {}, {}", signed(x), signed(y));
            assert_eq!(evaluated(&text, &ty), expected & mask, "{text}");
        }
        for (predicate, expected) in [("slt", signed(x) < signed(y)), ("uge", x >= y), ("ne", x != y)] {
            let text = format!("icmp {predicate} {ty} {}, {}", signed(x), signed(y));
            assert_eq!(evaluated(&text, "i1"), expected.into(), "{text}");
        }
        assert_eq!(evaluated(&format!("sext {ty} {} to i128", signed(x)), "i128"), signed(x) as u128);
    }
}

#[test]
fn intrinsics_and_literals_keep_their_bits() {
    let cases = [
        ("bitcast <3 x i16> <i16 1, i16 -2, i16 3> to i48", "i48", 0x0003_fffe_0001),
        ("bitcast <4 x i1> <i1 true, i1 false, i1 true, i1 true> to i4", "i4", 0b1101),
        ("bitcast float 0x36A0000000000000 to i32", "i32", 1),
        ("bitcast float 0xFFF4000020000000 to i32", "i32", 0xffa0_0001),
        ("bitcast half 0xH3E00 to i16", "i16", 0x3e00),
        ("bitcast float f0x3EAAAAAB to i32", "i32", 0x3eaa_aaab),
        ("bitcast float 7.038531e-26 to i32", "i32", 0x15ae_43fd),
        ("bitcast float +nan(0x3FFFFF) to i32", "i32", 0x7fff_ffff),
        ("bitcast <2 x half> <half -inf, half +snan(0x1)> to i32", "i32", 0x7c01_fc00),
        ("bitcast double -qnan to i64", "i64", 0xfff8 << 48),
        ("call i1 @llvm.is.fpclass.f32(float noundef f0x7F800000, /* (pinf) */ i32 512)", "i1", 1),
        ("call float @llvm.minimum.f32(float 0.0, float -0.0)", "float", 1 << 31),
        ("fcmp ueq double 0x7FF8000000000000, 1.0e+00", "i1", 1),
        ("call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 9)", "i8", 3),
        ("call i8 @llvm.fshr.i8(i8 1, i8 16, i8 0)", "i8", 16),
        ("call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)", "i1", 1),
        ("call i1 @llvm.is.fpclass.f32(float -0.0, i32 991)", "i1", 0),
        (
            "call { i64, i1 } @llvm.smul.with.overflow.i64(i64 4611686018427387904, i64 2)",
            "{ i64, i1 }",
            1 << 64 | 1 << 63,
        ),
        ("call { i64, i1 } @llvm.smul.with.overflow.i64(i64 4611686018427387904, i64 -2)", "{ i64, i1 }", 1 << 63),
    ];
    for (instruction, ty, expected) in cases {
        assert_eq!(evaluated(instruction, ty), expected, "{instruction}");
    }
}

#[test]
fn images_and_samplers_from_spirv_are_told_by_their_type_names() {
    let module = verified(
        r#"define spir_kernel void @f(ptr addrspace(1) %i, ptr addrspace(2) %s) !kernel_arg_base_type !0 !kernel_arg_access_qual !1 {
             %r = call float @_Z11read_imagef14ocl_image1d_ro11ocl_sampleri(ptr addrspace(1) %i, ptr addrspace(2) %s, i32 0)
             ret void
           }
           !0 = !{!"image1d_t", !"sampler_t"}
           !1 = !{!"read_only", !"none"}"#,
    );
    let kinds: Vec<_> = module.kernels[0].signature.parameters.iter().map(|parameter| parameter.kind).collect();
    assert_eq!(kinds, [ParameterKind::Image(ImageAccess::ReadOnly), ParameterKind::Sampler]);
    assert_snapshot!(module.functions["f"]);
}

#[test]
fn variables_have_their_initial_bytes_and_pointers() {
    let module = compiled(include_str!("sample.cl"));
    let named = |name: &str| module.globals.iter().find(|global| &*global.name == name).unwrap();
    let records = named("records");
    let words = [1f32.to_bits(), 2f32.to_bits(), (-0.5f32).to_bits(), 0, b'a'.into(), 1, -2i32 as u32, 3];
    assert_eq!(records.initial[..], *words.map(u32::to_le_bytes).as_flattened());
    assert_eq!((records.space, records.size, records.align), (Space::Constant, 64, 16));
    let [first, second]: [Relocation; 2] = named("names").relocations[..].try_into().unwrap();
    assert_eq!((first.offset, first.addend, &module.global(first.target).initial[..]), (0, 0, &b" a\\\n\0"[..]));
    assert_eq!((second.offset, second.addend), (8, 1));
}

#[test]
fn writing_some_components_leaves_the_others_alone() {
    let stores = |body: &str| {
        let module = compiled(&format!("kernel void f(global int4 *p, global int *q) {{ {body} }}"));
        count(&module.functions["f"], |op| matches!(op, Op::Store(_)))
    };
    assert_eq!(stores("p[1].x = 1;"), 1);
    assert_eq!(stores("int a = p[1].y; if (a) p[1].zw = a + get_global_id(0);"), 2);
    assert_eq!(stores("*(global int3 *)p = 1;"), 3);
    assert_eq!(stores("p[1][*q] = 1;"), 1);
    assert_eq!(stores("((volatile global int4 *)p)->y = 1;"), 1);
    assert_eq!(stores("int4 v = *p; *q = 0; v.x = 1; *p = v;"), 5);
}

#[test]
fn only_contractions_that_the_source_allows_are_fused() {
    let fused = |pragma: &str, options: &str| {
        let source = format!("{pragma}\nfloat f(float a, float b, float c) {{ return a * b + c; }}");
        count(&function(&front_end_ir(&source, options)), |op| *op == Op::MulAdd)
    };
    assert_eq!(fused("", ""), 1);
    assert_eq!(fused("#pragma OPENCL FP_CONTRACT OFF", ""), 0);
    assert_eq!(fused("#pragma OPENCL FP_CONTRACT OFF", "-cl-opt-disable"), 0);
    let flagged = |product: &str, sum: &str| {
        let body = format!("%p = fmul {product} float %a, %a\n%r = fsub {sum} float 1.0, %p\nret float %r");
        count(&function(&format!("define float @f(float %a) {{\n{body}\n}}")), |op| *op == Op::MulAdd)
    };
    assert_eq!([flagged("contract", "fast"), flagged("nsz", "contract"), flagged("fast", "")], [1, 0, 0]);
}

#[test]
fn a_variable_that_nests_without_end_is_a_fault() {
    let deep = format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(5000), "]".repeat(5000));
    for text in [&*deep, "%a = type { %a }\n@g = global %a undef"] {
        assert!(fault::message(&read(text).unwrap().globals[0].name).unwrap().contains("nests more than"));
    }
}

#[test]
fn damaged_text_is_refused_or_read_into_valid_functions() {
    let text = front_end_ir(include_str!("sample.cl"), "");
    let code = text.find("\n!").unwrap();
    let words: Vec<&str> = text[..code].split_inclusive([' ', '(', '\n']).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..400 {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..3) {
            let replacement = if random.bool() { "" } else { words[random.usize(..words.len())] };
            damaged[random.usize(..words.len())] = replacement;
        }
        match read(&(damaged.concat() + &text[code..])) {
            Err(_) => refused += 1,
            Ok(module) => {
                module.functions.values().for_each(|function| function.verify().unwrap());
                let is_fault = |op: &Op| matches!(op, Op::Call(name) if fault::message(name).is_some());
                refused += usize::from(module.functions.values().any(|function| function.contains(is_fault)));
            }
        }
    }
    assert!(refused > 100, "{refused}");
}
