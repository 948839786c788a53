//! The checks that checked mode always makes.

use clforge_compiler::abi::Plan;

use super::{ALL, ITEMS, UNTOUCHED, holds, plans, reports};

#[test]
fn a_report_names_each_line_once_and_the_access_does_not_happen() {
    let (reports, memory) = reports(ALL, "\na[i + 2] = i;\nb[i] = fixed[i - 1] + 1;", &plans());
    for report in reports {
        let lines: Vec<&str> = report.lines().map(|line| line.split_once(':').unwrap().1).collect();
        let expected = [
            "4: in kernel `k`, work-item (62) writes 4 bytes at offset 256 of argument `a` (256 bytes): out of bounds",
            "5: in kernel `k`, work-item (0) reads 4 bytes at offset -4 of argument `fixed` (256 bytes): out of bounds",
        ];
        assert_eq!(lines, expected);
    }
    assert_eq!(memory[ITEMS - 1..][..3], [61, 1, UNTOUCHED + 1]);
}

#[test]
fn accesses_outside_each_kind_of_object_are_found() {
    holds(&[
        (
            "int own[5] = {i, 2, 3}; a[i] = get(own, i % {{5|6}});",
            "offset 20 of private variable `own` (20 bytes): out of",
        ),
        ("int own[2], n = {{1|2}}; own[n] = i; a[i] = own[1];", "writes 4 bytes at offset 8 of private variable `own`"),
        ("constant short table[] = {1, 2, 3}; a[i] = table[i % {{3|4}}];", "offset 6 of constant variable `table`"),
        ("local int tile[32]; tile[l{{| + 1}}] = i;", "offset 128 of local variable `tile`"),
        ("scratch[l{{| - 1}}] = i;", "offset -4 of argument `scratch`"),
        ("a[i] = svm[i - {{64|65}}];", "offset -4 of argument `svm` (512 bytes)"),
    ]);
}

#[test]
fn pointers_are_followed_through_choices_memory_and_built_ins() {
    holds(&[
        (
            "global int *p = i & 1 ? a : b; for (int n = 0; n < fixed[0]; n++) p++; p[i - {{7|6}}] = 1;",
            "offset 256 of argument `a`",
        ),
        (
            "int own[3] = {0}; int *all[2] = {own, svm}; a[i] = all[i & 1][{{2|3}}];",
            "offset 12 of private variable `own`",
        ),
        ("global int *all[2] = {b, svm}; a[i] = all[i & 1][{{63|64}}];", "offset 512 of argument `svm`"),
        ("a[i] = vload3(0, b + i % {{62|63}}).z;", "out of bounds"),
        ("atomic_inc(a + i{{|+ 1}});", "writes 4 bytes at offset 256 of argument `a`"),
        (
            "event_t e = async_work_group_copy(scratch, b, {{32|33}}, 0); wait_group_events(1, &e);",
            "writes 132 bytes at offset 0",
        ),
    ]);
}

#[test]
fn null_misaligned_and_read_only_accesses_are_found() {
    holds(&[
        ("if ({{null|i}}) a[i] = null[i];", "argument `null`, which is a null pointer"),
        (
            "global int *p = i > {{63|62}} ? 0 : a; p[i] = 1;",
            "work-item (63) writes 4 bytes at offset 252 of a null pointer",
        ),
        (
            "if (i == 5) *(global int4 *)(a + {{4|2}}) = 1;",
            "16 bytes at offset 8 of argument `a` (256 bytes): misaligned",
        ),
        (
            "struct {{__attribute__((packed))|}} P { int n; }; a[i] = ((global struct P *)((global char *)b + i))->n;",
            "misaligned",
        ),
        ("{{b|fixed}}[i] = 1;", "argument `fixed` (256 bytes): the memory is read-only"),
    ]);
}

#[test]
fn a_huge_kernel_is_checked_like_any_other() {
    let rounds = "x = x * 3 + b[x & 63];".repeat(700);
    let (reports, memory) = reports(ALL, &format!("uint x = i; {rounds} a[i + 1] = x;"), &[Plan::Plain]);
    assert!(reports[0].contains("work-item (63) writes 4 bytes at offset 256 of argument `a`"), "{reports:?}");
    assert_eq!(memory[1], (0..700).fold(0, |x: i32, _| x.wrapping_mul(3).wrapping_add(UNTOUCHED)));
}

#[test]
fn a_fault_in_a_helper_function_names_the_calls_that_led_there() {
    holds(&[
        (
            "\na[i] = get(b, i);\nsvm[i] = get(b, i{{| + 1}});",
            ":1: in kernel `k`, work-item (63) reads 4 bytes at offset 256 of argument `b` (256 bytes): out of bounds (called from <source>:5)",
        ),
        (
            "\na[i] = second(b, i{{ - 1|}});} \nint second(const int *p, int n) { return get(p, n + 1);",
            "out of bounds (called from <source>:5, from <source>:4)",
        ),
    ]);
    let report = reports(ALL, "a[i] = get(b, i) + b[i + 1];", &[Plan::Plain]).0.remove(0);
    assert!(report.ends_with("out of bounds"), "{report}");
}

#[test]
fn a_search_that_runs_off_the_end_stops() {
    for search in [
        "while (b[n] != 5) n++;",
        "for (long k = 0; k < LONG_MAX; k++) if (b[n++] == 5) break;",
        "for (int found = 0; found < 1; n++) if (b[n] == 5) { svm[i] = 1; found++; }",
        "for (int found = 0; found < 1; n++) for (int k = 0; k < b[0]; k++) if (b[n] == 5) { svm[i] = 1; found++; }",
    ] {
        let (reports, _) = reports(ALL, &format!("int n = i; {search} a[i] = n;"), &[Plan::Best]);
        assert!(reports[0].contains("out of bounds"), "{search}: {reports:?}");
    }
}

#[test]
fn a_trap_is_found() {
    holds(&[("if (i > {{63|60}}) __builtin_trap();", "work-item (61) stopped: ")]);
}

#[test]
fn barriers_that_only_some_reach_are_found() {
    holds(&[
        ("if (i < {{32|33}} * b[i] / 7) barrier(CLK_LOCAL_MEM_FENCE);", "only part of its work-group"),
        (
            "for (int n = 0; n < b[i]{{| + (l == 31)}}; n++) barrier(CLK_LOCAL_MEM_FENCE);",
            "only part of its work-group",
        ),
        ("if (i {{/ 32|% 2}}) { a[i] = 1; barrier(1); } else { barrier(1); b[i] = 2; }", "only part of its work-group"),
    ]);
}

#[test]
fn reads_of_unwritten_local_memory_are_found() {
    holds(&[
        (
            "if (i {{< 64|!= 40}}) scratch[l] = 1; barrier(1); a[i] = scratch[31 - l];",
            "work-item (55) reads 4 bytes at offset 32",
        ),
        (
            "local Padded p[32]; p[l].c = 1; p[l].n = 2; barrier(1); Padded q = p[0]; a[i] = q.n + ((local char *)p)[{{0|1}}];",
            "uninitialised",
        ),
    ]);
}

#[test]
fn division_by_zero_is_found() {
    holds(&[
        ("a[i] = 100 / (i - {{64|63}});", "work-item (63) divides an integer by zero"),
        ("int2 by = (int2)(1, {{1|0}}); a[i] = ((int2)5 % by).y;", "divides an integer by zero"),
    ]);
}

#[test]
fn each_further_check_is_made_only_if_it_is_chosen() {
    let body = "\na[0] = i;\nb[i] = blank[63];\nread_imagei(picture, (int2)(i, 0));\nsvm[i] = 1 / (i - 1.0f);\nnull[i] = 1;\n\
         int own[2][2] = {0}, x = own[i / 64][i / 63 * 2];";
    for (list, expected) in [
        ("basic", &[8][..]),
        ("races", &[4, 8]),
        ("uninitialised", &[5, 8]),
        ("images,races", &[4, 6, 8]),
        ("arrays", &[8, 9]),
        ("nan", &[4, 5, 6, 7, 8, 9]),
    ] {
        let report = reports(&format!("-clforge-check={list}"), body, &[Plan::Plain]).0.remove(0);
        let lines: Vec<u32> = report.lines().map(|line| line.split(':').nth(1).unwrap().parse().unwrap()).collect();
        assert_eq!(lines, expected, "{list}: {report}");
    }
}
