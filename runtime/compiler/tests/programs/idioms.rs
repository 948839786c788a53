//! C and C++ as people write them. The files in `idioms/` hold kernels that check themselves.

use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{ErrorKind, Program};

use crate::{answer, answering, build, compile, link};

fn with_checks(source: &str, options: &str) -> Program {
    let source = format!("{}#line 1\n{source}", include_str!("idioms/check.h"));
    build(&source, options).unwrap_or_else(|error| panic!("{error}"))
}

fn assert_passes(program: &Program) {
    assert!(program.kernels().len() > 0);
    for kernel in program.kernels() {
        assert_eq!(answer(program, kernel.name()), 0, "the line that failed in `{}`", kernel.name());
    }
}

/// Declares a test that runs every kernel of a file, once for each string of options.
macro_rules! self_checking {
    ($($test:ident: $file:literal $options:expr;)*) => {$(
        #[test]
        fn $test() {
            for options in $options {
                assert_passes(&with_checks(include_str!(concat!("idioms/", $file)), options));
            }
        }
    )*};
}

self_checking! {
    an_overload_of_a_built_in_hides_no_other: "overloads.cl" [""];
    long_long_has_every_operation: "long_long.cl" [""];
    clangs_own_built_ins_and_empty_assembly_work: "clang.cl" [""];
    code_that_cannot_run_may_hold_anything: "unreached.cl" ["", "-clforge-check"];
    recursion_that_can_be_a_loop_is_one: "recursion.cl" ["", "-clforge-check"];
    variables_have_the_alignment_that_they_ask_for: "aligned.cl" ["-cl-std=CL2.0"];
    blocks_can_be_called: "blocks.cl" ["-cl-std=CL2.0", "-cl-std=CL2.0 -clforge-check"];
    cxx_for_opencl_works: "classes.clcpp" ["-cl-std=CLC++", "-cl-std=CLC++2021 -clforge-check"];
    extensions_work_in_the_default_language: "extensions.cl" ["-Werror"];
}

#[test]
fn an_overload_that_hides_in_any_way_is_found() {
    let declarations = [
        "static int fabs(int x) { return 50; }",
        "__attribute__((overloadable)) half fabs(half);",
        "__attribute__((overloadable)) int2 fabs(int2 x) { return x; }",
    ];
    for declaration in declarations {
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{declaration}\n");
        let program = build(&(source + &answering("fabs(*out * 1e6f)")), "").unwrap();
        assert_eq!(answer(&program, "k"), 1_000_000, "{declaration}");
    }
}

#[test]
fn what_can_run_and_is_not_supported_is_named() {
    let cases = [
        ("int absent(void); int f(int n) { return n > 5 ? absent() : 0; }", "undefined function `absent`"),
        ("extern constant int v; int f(int n) { return v; }", "undefined variable `v`"),
        ("float cbrtf(float); int f(int n) { return cbrtf(n); }", "undefined function `cbrtf`"),
        ("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }", "`f` is recursive"),
        ("int f(int n) { char a[2] __attribute__((aligned(8192))); return (ulong)a; }", "past the limit of 4096"),
        ("int f(int n) { return n; } __attribute__((destructor)) void end(void) {}", "a global destructor"),
        (
            "int f(int n); __attribute__((intel_reqd_sub_group_size(4))) kernel void g() {}",
            "intel_reqd_sub_group_size(4)",
        ),
    ];
    for (source, expected) in cases {
        let error = build(&format!("{source} {}", answering("f(*out)")), "").unwrap_err();
        assert!(matches!(error.kind, ErrorKind::Compile | ErrorKind::Link) && error.log.contains(expected), "{error}");
    }
}

#[test]
fn constructors_run_by_priority_across_modules_and_from_a_binary() {
    let part = |priority: u32, digit: u32| {
        let constructor =
            format!("__attribute__((constructor({priority}))) static void set() {{ v = v * 10 + {digit}; }}");
        let options = clforge_compiler::Options::parse("-cl-std=CL2.0", clforge_compiler::Stage::Compile).unwrap();
        let source = format!("__attribute__((weak)) global int v; {constructor}");
        Program::compile(clforge_compiler::Source::Text(source.as_bytes()), &options, &[]).unwrap()
    };
    let user = compile(&format!("extern constant int v; {}", answering("*(volatile constant int *)&v")));
    let program = link(&[part(300, 3), user, part(200, 1), part(200, 2)], "").unwrap();
    let reopened = Program::from_binary(&program.to_binary().unwrap()).unwrap();
    assert_eq!([&program, &program, &reopened].map(|program| answer(program, "k")), [123; 3]);
    assert_eq!(program.kernels().len(), 1);
}

#[test]
fn a_trap_fails_the_launch_and_ends_its_work_item() {
    let source = "void stop(void) {\n__builtin_trap(); }
                  kernel void k(global int *out) { int i = get_global_id(0); if (i == 5) stop(); out[i] = 1; }";
    let (kernel, mut out) = (build(source, "").unwrap().kernel("k").unwrap(), [0i32; 8]);
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [8, 1, 1], local: None };
    let argument = Argument::buffer(out.as_mut_ptr().cast(), size_of_val(&out));
    // SAFETY: the kernel touches only the array, which outlives the launch.
    let error = unsafe { Launch::new(&kernel, &range, [argument]).run(&ThisThread) }.unwrap_err().to_string();
    assert!(error.contains("(5)") && error.contains("<source>:2: the kernel called __builtin_trap()"), "{error}");
    assert_eq!(out, [1, 1, 1, 1, 1, 0, 1, 1]);
}
