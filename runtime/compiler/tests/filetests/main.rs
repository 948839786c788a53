//! Runs each `.ir` file under `filetests/` through the steps that it names, and compares the result with its end.
//!
//! ```text
//! ; What the file shows.
//! ; run: rotate_loops, simplify, licm
//! ; facts: small, disjoint, local 64 1 1
//! function k ...
//! ; ---- gives ----
//! ; function k ...
//! ```
//!
//! `steps.rs` lists the steps, and `case.rs` the settings. `CLFORGE_BLESS=1` writes the results into the files. No LLVM is needed.

mod analyses;
mod case;
mod steps;

use std::fs;
use std::path::{Path, PathBuf};

use case::Case;
use clforge_ir::text::parse;

const DIVIDER: &str = "; ---- gives ----\n";

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let within = |path: PathBuf| if path.is_dir() { files(&path, extension) } else { vec![path] };
    paths.into_iter().flat_map(within).filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn cases() -> impl Iterator<Item = (PathBuf, String)> {
    files(Path::new("filetests"), "ir").into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn each_file_gives_what_it_ends_with() {
    let mut stale = Vec::new();
    for (path, text) in cases() {
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        let output =
            std::panic::catch_unwind(|| Case::new(input).run()).unwrap_or_else(|_| panic!("in {}", path.display()));
        let output: String = output.lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n").collect();
        if output == expected {
            continue;
        }
        if clforge_ir::is_switched_on("CLFORGE_BLESS") {
            fs::write(&path, format!("{input}{DIVIDER}{output}")).unwrap();
        } else {
            let diff = similar::TextDiff::from_lines(expected, &output);
            stale.push(format!("{}\n{}", path.display(), diff.unified_diff()));
        }
    }
    assert!(stale.is_empty(), "{}\nIf that is right, run this again with CLFORGE_BLESS=1.", stale.join("\n"));
}

#[test]
fn every_pass_and_analysis_has_a_file() {
    let used: Vec<String> =
        cases().flat_map(|(_, text)| case::setting(&text, "run").map(str::to_owned).collect::<Vec<_>>()).collect();
    let used: Vec<&str> = used.iter().map(|step| step.split(' ').next().unwrap()).collect();
    let folders = [
        "ir/src/analysis",
        "opt/src/ssa",
        "opt/src/loops",
        "opt/src/memory",
        "vectorize/src/analysis",
        "vectorize/src/regions",
    ];
    for path in folders.iter().flat_map(|folder| files(Path::new(folder), "rs")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let step = steps::COVERED_BY.iter().find(|(file, _)| *file == name).map_or(name, |(_, step)| step);
        assert!(name == "mod" || used.contains(&step), "no file test runs {}", path.display());
    }
}

#[test]
fn bad_text_is_refused_with_its_line() {
    let in_block = |line: &str| format!("function f\nb0(x: i32):\n{line}\nreturn");
    for (line, message) in [
        ("y: i32 = Add x, z", "`z` is not defined"),
        ("y: i32 = Plus x, x", "`Plus` is no operation"),
        ("y: i32 = Add x, i32 1.5", "`1.5` is no i32"),
        ("x: i32 = Abs x", "defined twice"),
        ("y: int = Abs x", "expected a type"),
        ("jump nowhere()", "no block `nowhere`"),
        ("y: ptr = Index(4 x", "expected an operation"),
    ] {
        let error = parse(&in_block(line)).unwrap_err();
        assert!(error.line == 3 && error.message.contains(message), "{line}: {error}");
    }
}

#[test]
fn the_verifier_names_what_is_wrong() {
    for (lines, message) in [
        ("y: i32 = FAdd x, x", "has the wrong types"),
        ("y: i64 = Truncate x", "has the wrong types"),
        ("y: i32 = Load(Global) x", "has the wrong types"),
        ("y: <4 x float> = Gather(4) p, <8 x i32> 0, <4 x i1> true", "has the wrong types"),
        ("y: i32 = Param", "is out of place"),
        ("jump b1(p)\nb1(y: i32):", "passes the wrong types"),
        ("branch c, b1(), b2()\nb1():\ny: i32 = Abs x\njump b2()\nb2():\nz: i32 = Abs y", "not available"),
    ] {
        let f = &parse(&format!("function f\nb0(x: i32, p: ptr, c: i1):\n{lines}\nreturn")).unwrap()[0];
        assert!(f.verify().is_err_and(|fault| fault.contains(message)), "{lines}");
    }
}

#[test]
fn an_analysis_is_kept_until_its_input_changes() {
    use std::sync::Arc;

    let mut f =
        parse("function f\nb0(p: ptr):\nq: ptr = Index(1) p, i64 4\njump b1()\nb1():\nreturn").unwrap().remove(0);
    let (cfg, origins) = (f.cfg(), f.origins());
    assert!(Arc::ptr_eq(&cfg, &f.cfg()) && Arc::ptr_eq(&origins, &f.origins()));
    f[clforge_ir::Block::ENTRY].insts.clear();
    assert!(Arc::ptr_eq(&cfg, &f.cfg()) && !Arc::ptr_eq(&origins, &f.origins()));
    f[clforge_ir::Block::ENTRY].terminator = clforge_ir::Terminator::Unreachable;
    assert_eq!((cfg.order.len(), f.cfg().order.len()), (2, 1));
}

#[test]
fn any_tangle_becomes_reducible_at_a_linear_size() {
    let mut random = fastrand::Rng::with_seed(3);
    for blocks in (2..40).chain([400]) {
        let mut text = String::from("function f\nentry(p: ptr):\njump b0()\n");
        for n in 0..blocks {
            let [a, b] = [(); 2].map(|()| random.usize(..blocks));
            text += &format!("b{n}():\nc{n}: i1 = Load(Global, volatile) p\nbranch c{n}, b{a}(), b{b}()\n");
        }
        let mut f = parse(&text).unwrap().remove(0);
        clforge_opt::make_reducible(&mut f);
        f.verify().unwrap();
        assert!(!clforge_opt::make_reducible(&mut f));
        assert!(f.cfg().order.len() <= 5 * blocks + 1);
    }
}
