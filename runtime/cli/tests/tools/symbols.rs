//! What profilers read: the libraries from which the optimised code of `-g` runs. `perf` itself needs privileges.

use std::fs;

use crate::{Folder, VARIABLES};

const HASHES: &str = "kernel void k(global int *out, int n) {
    int i = get_global_id(0), x = i;
    for (int round = 0; round < 50 * n; round++)
        x = x * 31 + (x >> 7);
    out[i] = x;
}";

#[test]
fn each_version_is_mapped_from_a_library_with_its_name_and_its_source_lines() {
    let folder = Folder::new(HASHES);
    let commands = "catch syscall exit_group\nrun\ninfo proc mappings";
    folder.write("commands", commands);
    // Under another name, gdb is no debugger to the driver.
    let watched = "ln -s \"$(command -v gdb)\" watcher && $CLFORGE exec ./watcher -nx -batch -x commands --args";
    let mappings = folder.shell(&format!("{watched} $PROGRAM -g 1000000 64 20 k.cl")).expect(0, &["out: "]).text;
    let is_code = |line: &&str| line.contains("r-xp") && line.contains(".debug/k-");
    assert!(mappings.lines().filter(is_code).count() >= 2, "{mappings}");

    assert_eq!(folder.shell("readelf --all cache/*.debug/k-*.so 2>&1 >/dev/null").expect(0, &[]).text, "");
    let listing = folder.shell("objdump -d -S cache/*.debug/k-*.so");
    let listing = listing.expect(0, &["<k [baseline]>:", "x = x * 31 + (x >> 7);"]);
    listing.expect(0, &["<k [width ", "x = x * 31 + (x >> 7);"]);
}

#[test]
fn files_for_tools_count_towards_the_size_of_the_cache_and_are_mended() {
    let folder = Folder::new(HASHES);
    let expected = folder.results("-g 8 4 1 k.cl");
    folder
        .shell("for file in cache/*.debug/*.so cache/*.debug/0/source.cl; do echo damaged > $file; done")
        .expect(0, &[]);
    assert_eq!(folder.results("-g 8 4 1 k.cl"), expected);
    folder.shell("cat cache/*.debug/0/source.cl").expect(0, &[HASHES]);

    let old = folder.path(&format!("cache/{}.debug", "0".repeat(32)));
    fs::create_dir_all(old.join("0")).and(fs::write(old.join("0/source.cl"), vec![0; 1 << 20])).unwrap();
    fs::write(folder.path("cache/clforge.tally"), [0; 64]).unwrap();
    folder.shell("CLFORGE_CACHE_MIB=1 $CLFORGE exec $PROGRAM '-g -DNEW' 8 4 1 k.cl").expect(0, &[&expected]);
    assert!(!old.exists());
}

#[test]
fn without_a_cache_the_option_leaves_no_file_and_says_nothing() {
    let folder = Folder::new(HASHES);
    let run = folder.shell("CLFORGE_CACHE_MIB=0 TMPDIR=\"$PWD\" $CLFORGE exec $PROGRAM -g 8 4 1 k.cl; ls");
    assert_eq!(run.text, folder.results("'' 8 4 1 k.cl") + "k.cl\n");
}

#[test]
fn the_option_changes_no_instruction_of_the_optimised_code() {
    let folder = Folder::new(VARIABLES);
    let [plain, with_lines] = ["-w", "--option=-g"].map(|option| {
        folder.shell(&format!("$CLFORGE build k.cl --device built-in --emit asm {option}")).expect(0, &["ret"]).text
    });
    let instructions = |text: &str| -> Vec<String> {
        let is_instruction =
            |line: &&str| line.strip_prefix('\t').is_some_and(|line| line.starts_with(char::is_lowercase));
        text.lines().filter(is_instruction).map(String::from).collect()
    };
    assert!(with_lines.contains("\t.loc\t") && !plain.contains("\t.loc\t") && instructions(&plain).len() > 20);
    assert_eq!(instructions(&plain), instructions(&with_lines));
}
