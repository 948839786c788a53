//! Uninitialised values, subscripts, image coordinates, assertions, NaNs and warnings.

use clforge_compiler::abi::Plan;
use clforge_compiler::{Options, Program, Source, Stage};

use super::{ALL, holds, holds_with, reports};

#[test]
fn uses_of_uninitialised_private_values_are_found() {
    holds(&[
        (
            "int x; if (i {{< 64|!= 9}}) x = 1; a[i] = x;",
            "(9) writes 4 bytes at offset 36 of argument `a` (256 bytes): it stores an uninitialised value from private variable `x`",
        ),
        (
            "float sum{{ = 0|}}; for (int n = 0; n < b[i]; n++) sum += n; while (b[i] && sum > 3) sum--;",
            ":3: in kernel `k`, work-item (0) branches on an uninitialised value from private variable `sum`",
        ),
        (
            "int own[8]; for (int n = 0; n < b[i]{{ + 1|}}; n++) own[n] = n; a[i] = fixed[get(own, i % 8) & 7];",
            "(7) makes an address from an uninitialised value from private variable `own`",
        ),
        ("global int *p; if (i {{< 64|!= 9}}) p = a; p[i] = 1;", "(9) makes an address from"),
        ("union { int n; uchar c[4]; } u; u.c[1] = i; a[i] = u.n >> {{8|9}} & 0xff ? b[i] : 1;", "branches on"),
        ("int x; if (l == 3) x = i; a[i] = sub_group_broadcast(x, {{3|4}}) * (l < 16);", "it stores"),
        // The value from an earlier round is gone.
        ("for (int n = 0; n < b[i]; n++) { int x; if (n {{< 7|!= 3}}) x = n; a[i] += x; }", "private variable `x`"),
        (
            "for (int n = 0; n < b[i]; n++) { int own[2]; own[n & 1] = n; a[i] += own[{{n & 1|0}}]; }",
            "private variable `own`",
        ),
        (
            "a[i] = sign_of(i);} int sign_of(int n) { if (n {{>=|>}} 0) return 1; if (n < 0) return -1;",
            "(0) writes 4 bytes at offset 0 of argument `a` (256 bytes): it stores an uninitialised value from the result of `sign_of`",
        ),
    ]);
}

#[test]
fn uses_of_unwritten_global_memory_are_found() {
    holds(&[
        (
            "a[i] = blank[i / {{2|1}}];",
            "(32) writes 4 bytes at offset 128 of argument `a` (256 bytes): it stores an uninitialised value from argument `blank`",
        ),
        ("if (i {{< 64|!= 40}}) blank[i] = 1; barrier(2); if (blank[i ^ 1]) a[i] = 1;", "(41) branches on"),
        ("atomic_inc(blank + {{31|32}});", "offset 128 of argument `blank` (256 bytes): uninitialised"),
        ("scratch[l] = blank[i]; barrier(1); if (i < {{32|33}}) a[i] = scratch[31 - l] + 1;", "(32) writes 4 bytes"),
    ]);
}

#[test]
fn padding_and_unused_components_may_be_copied() {
    holds(&[
        // The first half of `blank` is written, and the second half takes 16 structs or 8 vectors.
        (
            "global Padded *all = (global Padded *)(blank + 32); Padded p; p.c = 1; p.n = i; if (i < 16) all[i] = p; barrier(2); \
             if (i < 16) ((global Padded *)b)[i] = all[15 - i]; \
             if (i < 32) for (int n = 0; n < 4; n++) ((global char *)a)[4 * i + n] = ((global char *)all)[4 * i + n]; \
             if (i == 0 && ((global char *)all)[{{0|1}}]) *svm = 1;",
            "branches on",
        ),
        (
            "float4 v; v.xyz = i; int4 by; by.xyz = 1; global int4 *all = (global int4 *)(blank + 32); \
             if (i < 8) { all[i] = convert_int4(sin(v) * 2) / by; a[i] = vload4(0, (global int *)(all + i)).{{z|w}} + 1; }",
            "it stores",
        ),
        ("Padded p; {{p.c = 1;|}} if (i == 0) *(global Padded *)a = p;", "writes 8 bytes at offset 0"),
    ]);
}

#[test]
fn subscripts_that_leave_a_row_or_a_member_are_found() {
    holds(&[
        (
            "local int t[9][4]; (&t[0][0])[l] = i; barrier(1); if (l < 28) a[i] = t[l / 4][l % 4{{| + 1}}];",
            "(3) reads at index 4 of an array of 4: out of range",
        ),
        (
            "struct { int items[3], count; } s = {0}; s.items[i % {{3|4}}] = 1; a[i] = s.count;",
            "(3) writes at index 3 of an array of 3",
        ),
        (
            "global struct { int n; Padded p[2]; } *s = (global void *)b; a[i] = s[1].p[i % 2{{| - 1}}].n;",
            "(0) reads at index -1 of an array of 2",
        ),
        // The end of a row may be pointed to, and an array of one element stands for all that follows.
        (
            "int t[2][2] = {0}; for (int *p = t[i & 1]; p < &t[i & 1][2]; p++) a[i] += *p; \
             global struct { int n, rest[{{1|2}}]; } *s = (global void *)b; a[i] += s->rest[l];",
            "(2) reads at index 2",
        ),
    ]);
}

#[test]
fn image_coordinates_out_of_range_are_found() {
    holds(&[
        (
            "a[i] = read_imagei(picture, (int2)(i % {{8|9}}, 1)).x;",
            "(8) reads an image at x = 8: out of range, as its width is 8",
        ),
        (
            "const sampler_t s = {{CLK_ADDRESS_CLAMP|CLK_ADDRESS_NONE}} + CLK_NORMALIZED_COORDS_TRUE; \
             a[i] = read_imagei(picture, s, (float2)(0.5f, i / 8.0f)).x;",
            "(8) reads an image at y = 4",
        ),
        (
            "if (i < {{32|33}}) write_imagei(picture2, (int2)(i % 8, i / 8), (int4)i);",
            "(32) writes an image at y = 4: out of range, as its height is 4",
        ),
    ]);
}

#[test]
fn a_failed_assertion_is_found() {
    holds(&[(
        "\nassert(i < {{64|60}} && b[i]);",
        "<source>:4: in kernel `k`, work-item (60) fails the assertion `i < 60 && b[i]`",
    )]);
    let report = |options: &str, body: &str| reports(options, body, &[Plan::Plain]).0.remove(0);
    assert!(report(ALL, "\n#include <assert.h>\nassert(i);").contains("(0) fails the assertion `i`"));
    assert_eq!(report("", "assert(i < 0);"), "");
    assert_eq!(report("-clforge-check -DNDEBUG", "assert(i < 0);"), "");
}

#[test]
fn the_line_that_makes_a_nan_or_an_infinity_is_found_on_request() {
    holds_with(
        "-clforge-check=nan",
        &[
            (
                "float x = log(i {{+ 1.0f|- 0.5f}});\na[i] = as_int(x * 2);",
                ":3: in kernel `k`, work-item (0) makes a NaN from finite values",
            ),
            ("float2 v; v.x = i {{+|-}} 5; a[i] = as_int((1 / v).x + INFINITY);", "(5) makes an infinity"),
            // Later operations hide it, or results that are finite add up to an infinity.
            (
                "float x = 3e38f + i, y = x * {{1|2}};\na[i] = as_int(1 / y + exp(-y)); b[i] = as_int(x - 1); svm[i] = as_int(x - 2);",
                ":3: in kernel `k`, work-item (0) makes an infinity",
            ),
            (
                "double x = (i + 1) * {{1e30|1e40}};\nfloat y = x;\na[i] = as_int(y * 0 + 1);",
                ":4: in kernel `k`, work-item (0) makes an infinity",
            ),
        ],
    );
    let body = "float x = sqrt(i - 1.0f);\nx = x * 2;\na[i] = as_int(exp(x));";
    assert_eq!(reports("-clforge-check=nan", body, &[Plan::Plain]).0[0].lines().count(), 1);
}

#[test]
fn warnings_are_added_and_stay_warnings() {
    let source = b"kernel void k(global int *a) { int x; if (a[0]) x = 1; a[1] = x; }";
    let build = |options: &str| Program::build(Source::Text(source), &Options::parse(options, Stage::Build).unwrap());
    assert!(build("-clforge-check -Werror").unwrap().log().contains("warning: variable 'x' is used uninitialized"));
    assert_eq!(build("-Werror").unwrap().log(), "");
    assert!(build("-clforge-check -Werror -Wuninitialized").is_err());
    assert!(Options::parse("-clforge-check=rices", Stage::Build).unwrap_err().log.contains("`rices`"));
}
