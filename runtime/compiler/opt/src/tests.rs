use clforge_ir::{Function, Op};
use insta::assert_snapshot;

use super::*;
use crate::test_function as function;

fn after(pass: impl FnOnce(&mut Function), text: &str) -> Function {
    let mut f = function(&text.replace("global", "ptr addrspace(1)"));
    simplify(&mut f);
    pass(&mut f);
    simplify(&mut f);
    f
}

/// `for (i = 0; i < n; i++) *sum += a[i]`.
const SUM: &str = "define void @f(global %sum, global %a, i32 %n) {
    entry:
        br label %test
    test:
        %i = phi i32 [ 0, %entry ], [ %next, %body ]
        %again = icmp slt i32 %i, %n
        br i1 %again, label %body, label %done
    body:
        %p = getelementptr float, global %a, i32 %i
        %x = load float, global %p
        %old = load float, global %sum
        %new = fadd float %old, %x
        store float %new, global %sum
        %next = add i32 %i, 1
        br label %test
    done:
        ret void
}";

fn hoisted(disjoint: bool) -> Function {
    let pass = |f: &mut Function| {
        rotate_loops(f);
        simplify(f);
        licm(f, disjoint);
    };
    after(pass, SUM)
}

#[test]
fn a_sum_in_memory_moves_to_a_register_only_if_nothing_else_can_reach_it() {
    assert_snapshot!(hoisted(true));
    assert_eq!(hoisted(false).to_string(), after(rotate_loops, SUM).to_string());
}

#[test]
fn a_counted_loop_unrolls_within_its_budget_and_its_stores_merge() {
    let unrolled = |turns: &str| {
        let pass = |f: &mut Function| {
            unroll(f, UnrollBudget { usual: 40, over_private_array: 40 });
            simplify(f);
            forward_memory(f, true);
        };
        after(pass, &SUM.replace("%i, %n", turns))
    };
    assert_snapshot!(unrolled("%i, 3"));
    assert_eq!(unrolled("%i, 30").to_string(), after(|_| (), &SUM.replace("%i, %n", "%i, 30")).to_string());
}

#[test]
fn neighbours_share_a_narrow_index_only_in_small_objects() {
    let text = "define float @f(global %a, i32 %i) {
        %j = add i32 %i, -1
        %wide_i = zext i32 %i to i64
        %wide_j = zext i32 %j to i64
        %p = getelementptr float, global %a, i64 %wide_i
        %q = getelementptr float, global %a, i64 %wide_j
        %x = load float, global %p
        %y = load float, global %q
        %sum = fadd float %x, %y
        ret float %sum
    }";
    assert_snapshot!(after(|f| flatten_addresses(f, true), text));
    let large = after(|f| flatten_addresses(f, false), text);
    assert_eq!(large.insts().filter(|&inst| matches!(large[inst].op, Op::Cast(_))).count(), 2, "{large}");
}

#[test]
fn a_bumped_pointer_becomes_its_start_and_a_total() {
    let text = "define void @f(global %start, i64 %step, global %end) {
    entry:
        br label %body
    body:
        %p = phi global [ %start, %entry ], [ %next, %body ]
        store i32 0, global %p
        %next = getelementptr i32, global %p, i64 %step
        %again = icmp ult global %next, %end
        br i1 %again, label %body, label %done
    done:
        ret void
    }";
    assert_snapshot!(after(split_inductions, text));
}
