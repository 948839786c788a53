use clforge_ir::{Module, Op};

use super::{check, link};
use crate::reader::tests::compiled;

fn linked(sources: &[&str]) -> Result<Module, String> {
    let module = link(sources.iter().map(|source| compiled(source)).collect())?;
    check(&module, clforge_builtins::is_builtin).map(|()| module)
}

#[test]
fn shared_names_meet_and_private_ones_stay_apart() {
    let module = linked(&[
        "extern constant int table[]; int second(int); static int own(int n) { return table[n]; }
         kernel void k(global int *p) { *p = own(*p) + second(*p); }",
        "static constant int other[2] = {5, 6}; constant int table[3] = {1, 2, 3};
         static int own(int n) { return other[n]; } int second(int n) { return own(n); }",
    ])
    .unwrap();
    let reached = |caller: &str| {
        let f = &module.functions[caller];
        let Some(Op::Call(name)) = f.insts().map(|inst| &f[inst].op).find(|op| matches!(op, Op::Call(_))) else {
            panic!("{f}")
        };
        let used = module.functions[name].values.iter().find_map(|inst| match inst.op {
            Op::Global(id) => Some(module.global(id)),
            _ => None,
        });
        used.map(|global| (&*global.name, global.initial[0]))
    };
    assert_eq!([reached("k"), reached("second")], [Some(("table", 1)), Some(("other", 5))]);
}

#[test]
fn each_fault_is_named() {
    let cases: [(&[&str], &str); 8] = [
        (&["__attribute__((overloadable)) int absent(int); int f() { return absent(1); }"], "function `absent(int)`"),
        (&["int absent(int);\nint f() { return absent(1); }"], ":2: error: undefined function `absent`"),
        (&["extern constant int gone[2];\nint f(int n) { return gone[n]; }"], ":2: error: undefined variable `gone`"),
        (&["void f() {}", "void f() {}"], "the function `f` is defined more than once"),
        (&["constant int v = 1;", "constant int v = 1;"], "the variable `v` is defined more than once"),
        (&["extern constant long v; long f() { return v; }", "constant int v = 1;"], "`v` has 8 bytes in one"),
        (&["int g(float); int f() { return g(1); }", "int g(int n) { return n; }"], "the call to `g` does not match"),
        (&["int g(int); int f(int n) { return g(n); }", "int f(int); int g(int n) { return f(n); }"], "is recursive"),
    ];
    for (sources, expected) in cases {
        let log = linked(sources).unwrap_err();
        assert!(log.contains(expected) && log.lines().count() == 1, "{log}");
    }
}
