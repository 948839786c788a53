//! Races on local and on global memory.

use clforge_compiler::abi::{Plan, Variant};
use clforge_compiler::launch::{Launch, ThisThread};
use clforge_compiler::{Options, Program, Source, Stage};

use super::{ALL, holds, plans, reports};

#[test]
fn races_on_local_memory_are_found() {
    holds(&[
        ("scratch[l] = i; {{barrier(1);|}} a[i] = scratch[l ^ 1];", "data race"),
        (
            "scratch[l] = i; barrier(1); a[i] = scratch[0]; {{barrier(1);|}} if (l == 0 && b[i]) scratch[0] = 1;",
            "data race",
        ),
        (
            "local int flag; if (l < 2) flag = {{1|l}}; barrier(1); a[i] = flag;",
            "local variable `flag` (4 bytes): data race",
        ),
        ("scratch[l] = 0; barrier(1); {{atomic_inc(scratch + l / 4)|scratch[l / 4]++}};", "data race"),
        (
            "scratch[l] = 0; barrier(1); atomic_inc(scratch); {{barrier(1);|}} if (l == 31) a[i] = *scratch;",
            "data race",
        ),
        ("local char bytes[32]; ((i & 32) ? bytes : (local char *)scratch)[l{{| / 2}}] = l;", "data race"),
    ]);
}

#[test]
fn a_report_names_both_accesses() {
    let cases = [
        ("\nif (i == 3) a[5] = 1;\nif (i == 40) svm[0] = a[5];", 40, "argument `a` (256 bytes)", 3),
        (
            "\nif (i == 35) a[5] = 1; if (b[i] == 0) barrier(2);\nif (i == 63) svm[0] = a[5];",
            63,
            "argument `a` (256 bytes)",
            35,
        ),
        (
            "scratch[l] = 0; barrier(1);\nif (i == 35) scratch[5] = 1;\nif (i == 40) svm[0] = scratch[5];",
            40,
            "argument `scratch` (128 bytes)",
            35,
        ),
    ];
    for (body, reader, object, writer) in cases {
        for report in reports(ALL, body, &plans()).0 {
            let expected = format!(
                "<source>:5: in kernel `k`, work-item ({reader}) reads 4 bytes at offset 20 of {object}: \
                 data race with work-item ({writer}), which writes there at <source>:4"
            );
            assert_eq!(report, expected);
        }
    }
}

#[test]
fn races_on_global_memory_within_a_group_are_found() {
    holds(&[
        ("if (i < 4) {{atomic_inc(a + i % 2)|a[i % 2] += 1}};", "argument `a` (256 bytes): data race"),
        ("a[i] = i; {{barrier(2);|}} b[i] = a[i ^ 1];", "data race"),
        ("if (i < 63) a[i] += (a{{| + 1}})[i];", "data race"),
        ("if (i < 2) a[0] = {{1|i}};", "which writes there"),
        // Whichever of the readers goes on to write, another's stamp is there.
        ("int x = a[i / 32]; {{barrier(2);|}} if (l == b[i] - 7) a[i / 32] = x + 1;", "data race"),
        ("((global char *)a)[i{{| / 2}}] = i;", "writes 1 byte"),
        ("if (i < 16) vstore4((int4)i, 0, a + i * {{4|3}});", "writes 16 bytes"),
        ("a[i] = i; {{sub_group_barrier(2)|}}; b[i] = a[i ^ 1];", "data race"),
    ]);
}

#[test]
fn a_barrier_orders_only_the_memory_that_its_flags_name() {
    holds(&[
        (
            "scratch[l] = i;\nbarrier({{CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE}});\na[i] = scratch[l ^ 1];",
            "; the barrier at <source>:4 lacks CLK_LOCAL_MEM_FENCE",
        ),
        (
            "a[i] = i;\nwork_group_barrier({{3|1}}, memory_scope_work_group);\nb[i] = a[i ^ 1]; barrier(2);",
            "; the barrier at <source>:4 lacks CLK_GLOBAL_MEM_FENCE",
        ),
        ("a[i] = i; {{mem_fence(CLK_GLOBAL_MEM_FENCE);|}} barrier(1); b[i] = a[i ^ 1];", "lacks CLK_GLOBAL_MEM_FENCE"),
    ]);
    let report = |options: &str, body: &str| reports(options, body, &[Plan::Plain]).0.remove(0);
    let between_groups = report(ALL, "a[i] = i; barrier(1); b[i] = a[i ^ 32];");
    assert!(between_groups.contains("data race") && !between_groups.contains("lacks"), "{between_groups}");
    assert_eq!(report("-clforge-check=basic", "scratch[l] = i; barrier(2); a[i] = scratch[l ^ 1];"), "");
}

#[test]
fn an_element_for_each_first_id_is_shared_in_a_second_dimension() {
    let options = Options::parse(ALL, Stage::Build).unwrap();
    let source = b"kernel void k(global uint *a) { a[get_global_id(0)] += 1; }";
    let kernel = Program::build(Source::Text(source), &options).unwrap().kernel("k").unwrap();
    let a = crate::Fenced::new(&[0; 8]);
    let launch = Launch::new(&kernel, &crate::range([8, 2], [8, 1]), [a.argument()]);
    let code = kernel.code(&Variant { plan: Plan::Best, facts: launch.facts() }).unwrap();
    // SAFETY: checked code keeps within the buffer.
    let report = unsafe { launch.run_code(&code, &ThisThread) }.unwrap_err().message;
    assert!(report.contains("work-item (0, 0)") && report.contains("work-item (0, 1)"), "{report}");
}

#[test]
fn races_between_groups_are_found() {
    holds(&[
        ("a[i] = i; barrier(2); b[i] = a[i ^ {{31|32}}];", "data race"),
        ("atomic_inc(a{{ + i / 32|}}); barrier(2); b[i] = a[i / 32];", "atomically writes"),
        ("int *p = i & 1 ? (int *)scratch + l : (int *)a + {{i|l}}; *p = i;", "argument `a` (256 bytes): data race"),
        ("global int *all[2] = {b, svm}; all[i & 1][{{i|l}}] = i;", "argument `b` (256 bytes): data race"),
        (
            "static global int total; {{atomic_add(&total, i)|if (l == 0) total += i}};",
            "variable `total` (4 bytes): data race",
        ),
    ]);
}

#[test]
fn what_atomics_and_fences_order_is_no_race() {
    holds(&[
        // A lock.
        (
            "if (l == 0) { while (atomic_cmpxchg(a, 7, 0) != 7) {} {{b[0]++; atomic_xchg(a, 7)|atomic_xchg(a, 7); b[0]++}}; }",
            "data race",
        ),
        // The group that takes the last ticket gathers the results.
        (
            "b[i] = i; barrier(2); if (l == 0) { mem_fence(2); *scratch = atomic_inc(a); } barrier(3); \
             if (*scratch == 8) svm[l] = b[l]; {{|if (i == 0) b[1] = 0;}}",
            "data race",
        ),
        // A flag.
        (
            "global atomic_int *flag = (global atomic_int *)a; if (i == 0) { b[0] = 1; atomic_store(flag, 0); } \
             if (i == 32 {{&& atomic_load(flag) == 0|}}) b[1] = b[0];",
            "data race",
        ),
        // A first guess for an exchange may be out of date.
        (
            "int seen = *a, old; do { old = seen; } while ((seen = atomic_cmpxchg(a, old, old + i)) != old); {{|b[i] = *a; *a = 0;}}",
            "data race",
        ),
    ]);
}
