//! Real gdb on kernels that were built with `-g`.

use crate::{Ended, Folder, VARIABLES};

/// Runs the host program under gdb. `settings` are variables for it.
fn debug(folder: &Folder, settings: &str, arguments: &str, commands: &str) -> Ended {
    folder.write("commands", &format!("set breakpoint pending on\nset width 0\n{commands}"));
    let gdb = "gdb -nx -batch -iex 'set auto-load off' -x commands";
    folder.shell(&format!("{settings} $CLFORGE exec -- {gdb} --args $PROGRAM {arguments}"))
}

#[test]
fn a_work_item_stops_with_its_variables_and_steps_into_a_helper() {
    let commands = "break source.cl:21 if __global_id.x == 6\nrun
        print i\nprint n\nprint v\nprint v.w\nprint pair\nprint history\nprint tile\nprint primes\nprint out[5]
        print __local_id\nprint __group_id.x
        step\nnext\nprint sum\nprint __global_id.x\nbacktrace\nup\nprint history[1]\ndown
        next\nnext\nset var result = 1000\ncontinue";
    debug(&Folder::new(VARIABLES), "", "-g 8 4 1 k.cl", commands).expect(
        0,
        &[
            "21\t    int result = scaled(v, pair);",
            "$1 = 6\n$2 = 3\n$3 = {6, 1, 2, 3}\n$4 = 3\n$5 = {whole = 3, halves = {0.5, 1.5}}\n",
            "$6 = {10, 15, 25}\n$7 = {20, 25, 30, 35}\n$8 = {2, 3, 5, 7}\n$9 = 58\n",
            "$10 = {x = 2, y = 0, z = 0}\n$11 = 1\n",
            "scaled (v=",
            "5\t    float sum",
            "6\t    return sum",
            "$12 = 10.5\n$13 = 6\n",
            "#0  scaled (",
            "source.cl:6\n#1  k (out=0x",
            "n=3) at ",
            "source.cl:21\n#2 ",
            "clforge_work_groups",
            " launch_kernels (",
            " main (",
            "$14 = 15\n",
            "22\t    out[i] =",
            "out: 28 26 24 22 60 58 1025 54\n",
        ],
    );
}

#[test]
fn each_line_is_reached_as_often_as_it_runs_on_both_sides_of_a_barrier() {
    let commands = "break k\nbreak source.cl:16\nbreak source.cl:18\nbreak scaled
        ignore 1 999\nignore 2 999\nignore 3 999\nignore 4 999\nrun\ninfo breakpoints";
    let hits = ["hit 8 times", "hit 24 times", "hit 24 times", "hit 8 times"];
    debug(&Folder::new(VARIABLES), "", "'-g -cl-opt-disable' 8 4 1 k.cl", commands).expect(0, &hits);
}

#[test]
fn inner_scopes_hide_outer_ones_and_no_variable_is_optimised_out() {
    let folder = Folder::new(
        "int plus(int x, int y) { int sum = x + y; { int sum = 0; x = sum; } return sum; }
        kernel void k(global int *out, int n) {
            struct Own { char c; } own = {'a'};
            int i = plus(100, get_global_id(0));
            for (int i = 0; i < n; i++)
                out[0] = plus(out[0], i);
            out[1] = i + own.c;
        }",
    );
    let commands = "break source.cl:6 if i == 2\nbreak source.cl:7\nrun\ninfo locals
        step\nprint __local_id.x\ninfo locals\nfinish\ncontinue\nprint i\nprint own";
    let parts = ["\ni = 2\ni = 100\n", "plus (x=1, y=2)", "$1 = 0\n", " = 100\n", " = {c = 97 'a'}"];
    let text = debug(&folder, "", "-g 2 1 1 k.cl", commands).expect(0, &parts).text;
    assert!(!text.contains("optimized out"), "{text}");
}

#[test]
fn each_work_item_of_a_sub_group_stops_with_its_own_variables() {
    let folder = Folder::new(
        "kernel void k(global int *out, int n) {
            int own = get_global_id(0) * n, sum = sub_group_reduce_add(own);
            out[get_global_id(0)] = sum - own;
        }",
    );
    let commands = "break source.cl:3 if __global_id.x == 21\nrun\nprint own\nprint sum\ncontinue";
    debug(&folder, "", "'-g -cl-std=CL3.0' 32 32 1 k.cl", commands)
        .expect(0, &["$1 = 63\n$2 = 1128\n", "out: 360 357 "]);
}

#[test]
fn a_crash_shows_its_line_in_a_linked_program_from_a_binary_without_a_cache() {
    let folder = Folder::new(
        "void put(global int *, long);\nkernel void k(global int *out, int n) {\n  put(out, get_global_id(0) / 5);\n}",
    );
    folder.write("put.cl", "void put(global int *größe, long at) {\n  größe[at << 50] = 1;\n}");
    let settings = "HOST=binary CLFORGE_CACHE_MIB=0 TMPDIR=\"$PWD\" LC_ALL=C.UTF-8";
    debug(&folder, settings, "-g 8 8 1 k.cl put.cl", "run\nprint __global_id.x\nup").expect(
        0,
        &[
            "SIGSEGV",
            " put (größe=0x",
            "at=1) at ",
            "2\t  größe[at << 50] = 1;",
            "$1 = 5",
            "3\t  put(out, get_global_id",
        ],
    );
}

#[test]
fn the_variable_stands_for_the_option_also_on_the_built_in_device() {
    let folder =
        Folder::new("kernel void k(global int *out) {\n  int twice = 2 * get_global_id(0);\n  *out = twice;\n}");
    folder.write("commands", "set breakpoint pending on\nbreak k.cl:3\nrun\ncontinue\nprint twice");
    let run = "$CLFORGE run k.cl --global 4 out=zeros:1";
    folder
        .shell(&format!("CLFORGE_SYMBOLS=1 CLFORGE_DEVICE=built-in gdb -nx -batch -x commands --args {run}"))
        .expect(0, &["$1 = 2\n"]);
}

#[test]
fn the_version_for_a_debugger_gives_the_same_results() {
    let cxx = "template <class T> struct Box { T value; T twice() const { return 2 * value; } };
        namespace maths { int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); } }
        global Box<int> made{7};
        kernel void k(global int *out, int n) {
            auto add = [&](int x) { return x + n; };
            int i = get_global_id(0);
            Box<float> box{sin(i * 0.3f) * 0.7f + i};
            out[i] = add(as_int(box.twice())) ^ maths::factorial(i) ^ made.twice() ^ work_group_scan_inclusive_add(i);
        }";
    for (source, language) in [(VARIABLES, ""), (cxx, "-cl-std=CLC++2021")] {
        let folder = Folder::new(source);
        let stepped = folder.shell(&format!("$CLFORGE profile $PROGRAM '-g -cl-opt-disable {language}' 8 4 1 k.cl"));
        stepped.expect(0, &[&folder.results(&format!("'{language}' 8 4 1 k.cl")), ": for debuggers\n"]);
    }
}

#[test]
fn the_version_for_a_debugger_keeps_a_gpus_lock_step() {
    let folder = Folder::new(
        "kernel void k(global int *out, int n) {
            local int sums[8];
            int id = get_local_id(0);
            sums[id] = id;
            for (int step = 4; step > 0; step /= 2)
                if (id < step) sums[id] += sums[id + step];
            out[id] = sums[0];
        }",
    );
    let run = folder.shell("$CLFORGE profile --as-gpu $PROGRAM '-g -cl-opt-disable' 8 8 1 k.cl");
    run.expect(0, &["out: 28 28 28 28 28 28 28 28\n", ": for debuggers\n"]);
}
