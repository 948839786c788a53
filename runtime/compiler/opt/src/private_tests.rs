use clforge_ir::{Cfg, Function};
use insta::assert_snapshot;

use super::{make_reducible, read_in_place, simplify, sroa};
use crate::test_function as function;

fn after(pass: impl FnOnce(&mut Function) -> bool, text: &str) -> Function {
    let mut f = function(text);
    assert!(pass(&mut f));
    f.verify().unwrap();
    simplify(&mut f);
    f
}

const SMALL_ARRAY: &str = "define i32 @f(i32 %i, i32 %x) {
    %a = alloca [3 x i32]
    call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 12, i1 false)
    %p = getelementptr [3 x i32], ptr %a, i32 0, i32 %i
    store i32 %x, ptr %p
    %q = getelementptr i32, ptr %p, i32 1
    %r = load i32, ptr %q
    ret i32 %r
}";

#[test]
fn a_small_array_is_selected_from_only_on_request() {
    assert!(!sroa(&mut function(SMALL_ARRAY), false));
    assert!(!sroa(&mut function(&SMALL_ARRAY.replace("[3 x", "[9 x")), true));
    assert_snapshot!(after(|f| sroa(f, true), SMALL_ARRAY));
}

#[test]
fn copies_keep_pointers_and_doubles_whole() {
    let text = "define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out, double %x) {
        %a = alloca [24 x i8]
        %b = alloca [24 x i8]
        %c = alloca [24 x i8]
        call void @llvm.memcpy.p0.p1.i64(ptr %a, ptr addrspace(1) %in, i64 22, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 24, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 24, i1 false)
        %p = load ptr addrspace(1), ptr %c
        %field = getelementptr i8, ptr %c, i64 8
        store double %x, ptr %field
        call void @llvm.memcpy.p1.p0.i64(ptr addrspace(1) %p, ptr %c, i64 22, i1 false)
        ret void
    }";
    assert_snapshot!(after(|f| sroa(f, false), text));
}

#[test]
fn a_union_shares_its_bits_and_what_lies_outside_is_harmless() {
    let text = "define { i32, i16, i32 } @f() {
        %u = alloca [2 x i32]
        %byte1 = getelementptr i8, ptr %u, i64 1
        %byte3 = getelementptr i8, ptr %u, i64 3
        %word1 = getelementptr i8, ptr %u, i64 4
        %past = getelementptr i8, ptr %u, i64 6
        store float 1.0, ptr %u
        store i32 258, ptr %word1
        store i8 5, ptr %byte1
        store i32 -1, ptr %past
        %a = load i32, ptr %u
        %b = load i16, ptr %byte3
        %c = load i32, ptr %past
        %r = insertvalue { i32, i16, i32 } undef, i32 %a, 0
        %s = insertvalue { i32, i16, i32 } %r, i16 %b, 1
        %t = insertvalue { i32, i16, i32 } %s, i32 %c, 2
        ret { i32, i16, i32 } %t
    }";
    let expected = format!("return {}, {}, 0\n", 0x3f80_0500, 0x023f);
    let f = after(|f| sroa(f, false), text).to_string();
    assert!(f.ends_with(&expected), "{f}");
}

#[test]
fn an_address_that_escapes_stays_in_memory() {
    let escaping = SMALL_ARRAY.replace("ret i32", "call void @g(ptr %q)\nret i32");
    assert!(!sroa(&mut function(&escaping), true));
}

#[test]
fn only_a_kernels_struct_is_read_in_place() {
    let text = "define i32 @f(ptr byval([99 x i32]) %s, i64 %i) {
        %copy = alloca [99 x i32]
        call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %s, i64 396, i1 false)
        %p = getelementptr i32, ptr %copy, i64 %i
        %r = load i32, ptr %p
        ret i32 %r
    }";
    assert!(!read_in_place(&mut function(text), false));
    assert!(!read_in_place(&mut function(&text.replace("ret i32", "store i32 0, ptr %s\nret i32")), true));
    assert_snapshot!(after(|f| read_in_place(f, true), text));
}

#[test]
fn a_cycle_with_two_entries_gets_one_header() {
    let text = "define i32 @f(i1 %c, i32 %n) {
      start:
        br i1 %c, label %a, label %b
      a:
        %x = phi i32 [ 0, %start ], [ %y, %b ]
        %next = add i32 %x, 3
        br label %b
      b:
        %y = phi i32 [ 1, %start ], [ %next, %a ]
        %again = icmp slt i32 %y, %n
        br i1 %again, label %a, label %done
      done:
        ret i32 %y
    }";
    let mut f = after(make_reducible, text);
    assert!(!make_reducible(&mut f));
    assert_snapshot!(f);
}

#[test]
fn any_tangle_becomes_reducible_at_a_linear_size() {
    let mut random = fastrand::Rng::with_seed(3);
    for blocks in (2..40).chain([400]) {
        let mut text = String::from("define void @f(ptr %p) {\nbr label %b0\n");
        for n in 0..blocks {
            let [a, b] = [(); 2].map(|()| random.usize(..blocks));
            text += &format!("b{n}:\n%c{n} = load volatile i1, ptr %p\nbr i1 %c{n}, label %b{a}, label %b{b}\n");
        }
        let mut f = function(&(text + "}"));
        make_reducible(&mut f);
        f.verify().unwrap();
        assert!(!make_reducible(&mut f));
        assert!(Cfg::new(&f).order.len() <= 5 * blocks + 1);
    }
}
