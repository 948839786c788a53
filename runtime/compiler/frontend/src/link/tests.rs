use clforge_abi::signature::ParameterKind;
use clforge_ir::{Module, Op};

use super::{check, link};
use crate::reader::tests::compiled;

fn linked(sources: &[&str]) -> Result<Module, String> {
    let mut module = link(sources.iter().map(|source| compiled(source)).collect())?;
    check(&mut module, clforge_builtins::is_builtin, |_, _| None).map(|()| module)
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
        let used = module.functions[name].values().find_map(|inst| match inst.op {
            Op::Global(id) => Some(module.global(id)),
            _ => None,
        });
        used.map(|global| (&*global.name, global.initial[0]))
    };
    assert_eq!([reached("k"), reached("second")], [Some(("table", 1)), Some(("other", 5))]);
}

#[test]
fn each_fault_is_named() {
    let cases: [(&[&str], &str); 9] = [
        (&["__attribute__((overloadable)) int absent(int); int f() { return absent(1); }"], "function `absent(int)`"),
        (&["int absent(int);\nint f() { return absent(1); }"], ":2: error: undefined function `absent`"),
        (&["extern constant int gone[2];\nint f() { return gone[1]; }"], ":2: error: undefined variable `gone`"),
        (&["int f() {\n\n  __asm__(\"nop\"); return 0; }"], "<source>:3: error: inline assembly is not supported"),
        (&["void f() {}", "void f() {}"], "the function `f` is defined more than once"),
        (&["constant int v = 1;", "constant int v = 1;"], "the variable `v` is defined more than once"),
        (&["extern constant long v; int f() { return v; }", "constant int v = 1;"], "`v` has 8 bytes in one"),
        (&["int g(float); int f() { return g(1); }", "int g(int n) { return n; }"], "the call to `g` does not match"),
        (&["int g(); int f() { return g(); }", "int f(); int g() { return f(); }"], "is recursive"),
    ];
    for (sources, expected) in cases {
        let sources = [sources, &["int f(); kernel void k(void) { f(); }"]].concat();
        let log = linked(&sources).unwrap_err();
        assert!(log.contains(expected) && log.lines().count() == 1, "{log}");
    }
}

#[test]
fn a_kernel_has_its_signature() {
    let signatures = super::signatures(&compiled(include_str!("../reader/sample.cl")));
    let [inner, outer] = &signatures[..] else { panic!("{signatures:?}") };
    assert_eq!((&*inner.name, inner.local_memory, outer.local_memory), ("inner", 20, 36));
    assert_eq!(outer.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1)");
    assert_eq!((outer.required_work_group_size, outer.uniform_work_groups), (Some([4, 2, 1]), true));
    let parameters: Vec<_> = outer
        .parameters
        .iter()
        .map(|p| (&*p.name, &*p.type_name, &*p.base_type_name, p.kind, [p.is_const, p.is_restrict, p.is_volatile]))
        .collect();
    let expected = [
        ("out", "float3*", "float3*", ParameterKind::Global, [false, true, false]),
        ("record", "Record", "Record", ParameterKind::Struct { size: 32, align: 16 }, [false; 3]),
        ("pairs", "Alias*", "uint2*", ParameterKind::Local, [true, false, false]),
        ("small", "char3", "char3", ParameterKind::Value { size: 4, lanes: 3 }, [false; 3]),
        ("flags", "int*", "int*", ParameterKind::Global, [false, false, true]),
        ("table", "short*", "short*", ParameterKind::Constant, [true, false, false]),
    ];
    assert_eq!(parameters, expected);
}
