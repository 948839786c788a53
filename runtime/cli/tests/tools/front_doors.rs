//! `clforge exec` and `clforge check`.

use crate::Folder;

const RIGHT: &str = "kernel void k(global int *out, int n) { out[get_global_id(0)] = n; }";

#[test]
fn exec_overrides_the_loaders_settings_and_becomes_the_program() {
    let folder = Folder::new(RIGHT);
    folder.shell("OCL_ICD_VENDORS=/nowhere $CLFORGE exec -- $PROGRAM -w 2 2 1 k.cl").expect(0, &["out: 3 3\n"]);
    folder.shell("$CLFORGE exec sh -c 'echo \"$@\"; exit 5' sh -cl-mad-enable -w").expect(5, &["-cl-mad-enable -w\n"]);
    folder.shell("CLFORGE_DRIVER=gone.so $CLFORGE exec true").expect(1, &["CLFORGE_DRIVER names gone.so"]);
}

#[test]
fn a_loader_that_reads_both_variables_gets_the_platform_once() {
    let folder = Folder::new(RIGHT);
    folder.write("khronos.c", include_str!("khronos.c"));
    folder.shell("cc khronos.c -o ask -ldl && $CLFORGE exec ./ask").expect(0, &["1 platform, skipped by ocl-icd"]);
    // A driver without the relay still reaches Khronos' loader.
    let alone =
        "ln \"$CLFORGE_DRIVER\" lone.so || cp \"$CLFORGE_DRIVER\" lone.so; CLFORGE_DRIVER=lone.so $CLFORGE exec ./ask";
    folder.shell(alone).expect(0, &["1 platform, taken by ocl-icd"]);
}

#[test]
fn a_program_that_asks_for_a_gpu_can_be_given_the_device() {
    let folder = Folder::new(RIGHT);
    folder.shell("HOST=gpu $CLFORGE exec $PROGRAM '' 2 2 1 k.cl").expect(2, &["error -1 from"]);
    folder.shell("HOST=gpu $CLFORGE exec --as-gpu $PROGRAM '' 2 2 1 k.cl").expect(0, &["out: 3 3\n"]);
}

#[test]
fn the_built_in_device_needs_no_driver() {
    let folder = Folder::new(RIGHT);
    let run = "mkdir bin; ln \"$CLFORGE\" bin || cp \"$CLFORGE\" bin
        CLFORGE_DRIVER= CLFORGE_DEVICE=gpu bin/clforge profile bin/clforge run k.cl --global 2 out=zeros:2 n=4";
    folder.shell(run).expect(0, &["is not installed with this command", "\nKernel ", "\nk  "]);
}

#[test]
fn check_fails_a_program_that_ignores_its_errors() {
    let folder = Folder::new(RIGHT);
    folder.shell("$CLFORGE check $PROGRAM '' 2 2 1 k.cl").expect(0, &["out: 3 3\n", "no faults found"]);
    folder.shell("$CLFORGE check true").expect(0, &["ran no kernel"]);
    folder.write("k.cl", &RIGHT.replace("(0)]", "(0) + 1]"));
    let summary = ["clforge check: 1 fault found\n  <source>:1: `k` writes 4 bytes", "out of bounds (in 2 launches)\n"];
    folder.shell("$CLFORGE check --json found.json $PROGRAM '' 2 2 2 k.cl").expect(1, &summary);
    folder.shell("grep -c 'out of bounds' found.json").expect(0, &["2\n"]);
    let stopped = folder.shell("$CLFORGE check --stop $PROGRAM '' 2 2 2 k.cl").expect(1, &["1 fault found"]);
    assert!(!stopped.text.contains("out: "));
}

#[test]
fn check_lets_a_program_go_on_that_would_end_at_a_failed_launch() {
    let folder =
        Folder::new("void put(global int *p) { *p = 5; }\nkernel void k(global int *a) { put(a);\nput(a + 1); }");
    let parts = ["a = [5]", "1 fault found", "out of bounds (called from k.cl:3)\n"];
    folder.shell("$CLFORGE check --json found.json $CLFORGE run k.cl zeros:1").expect(1, &parts);
    folder.shell("cat found.json").expect(0, &[r#""callers":[{"file":"k.cl","line":3}]"#]);
}

#[test]
fn a_misspelt_list_of_checks_is_pointed_out() {
    let run =
        |list: &str| Folder::new(RIGHT).shell(&format!("CLFORGE_CHECK={list} $CLFORGE exec $PROGRAM '' 2 2 1 k.cl"));
    run("races,nans").expect(0, &["in CLFORGE_CHECK, `nans` is none of", "out: 3 3\n"]);
    assert_eq!(run("1").text, "out: 3 3\n");
}
