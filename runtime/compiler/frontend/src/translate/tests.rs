use std::collections::BTreeSet;
use std::fs;

use super::*;
use crate::{Options, Stage, features};

fn unit(source: &[u8], options: &str, headers: &[(&str, &str)]) -> Result<Unit> {
    let headers: Vec<_> =
        headers.iter().map(|(name, text)| Header { name: name.as_bytes(), text: text.as_bytes() }).collect();
    translate(Source::Text(source), &Options::parse(options, Stage::Compile)?.front_end, &headers, |_| ())
}

/// Compiles `head`, and returns the value that `VALUE` then has.
fn value(head: &str, options: &str, headers: &[(&str, &str)]) -> (i32, Unit) {
    let unit = unit(format!("{head}\nconstant int answer = VALUE;").as_bytes(), options, headers).unwrap();
    let digits = unit.ir.split_once("constant i32 ").unwrap().1.split(',').next().unwrap();
    (digits.parse().unwrap(), unit)
}

/// Lets files grow old enough for a translation to trust their dates.
fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(30));
}

#[test]
fn a_kernels_macros_are_exactly_the_feature_list() {
    for (version, has_features) in [("1.1", false), ("1.2", false), ("2.0", true), ("3.0", true), ("3.1", true)] {
        let mut options = Options::parse(format!("-cl-std=CL{version}"), Stage::Build).unwrap().front_end;
        options.flags.push("-dM".into());
        let clang =
            Clang::start(Toolchain::installed().unwrap(), "-E", Source::Text(b""), &options, &[], Declarations::Table)
                .unwrap();
        let listing = clang.finish().unwrap().ir;
        let defined: BTreeSet<_> = listing.lines().filter_map(|line| line.split(' ').nth(1)).collect();

        let language = features::language_features()
            .filter(|feature| has_features || feature.name.contains("dot_product") || feature.name.contains("clock"));
        let mut expected: BTreeSet<_> = features::extensions().chain(language).map(|feature| feature.name).collect();
        // clang's header uses the second to choose overloads.
        let ignored = ["__opencl_c_int64", "__opencl_c_named_address_space_builtins"];
        expected.retain(|name| !ignored.contains(name));
        let is_feature =
            |name: &&str| name.starts_with("cl_") || name.starts_with("cles_") || name.starts_with("__opencl_c_");
        let found: BTreeSet<_> =
            defined.iter().copied().filter(is_feature).filter(|name| !ignored.contains(name)).collect();
        assert_eq!(found, expected, "OpenCL C {version}");
        assert_eq!(defined.contains("__IMAGE_SUPPORT__"), features::has("__opencl_c_images"));
        assert!(defined.contains("__OPENCL_VERSION__") && !defined.iter().any(|name| name.starts_with("__SPIR")));
    }
}

#[test]
fn the_version_macros_follow_the_option_and_the_device() {
    assert_eq!(value("", "-DVALUE=__OPENCL_C_VERSION__", &[]).0, 120);
    assert_eq!(value("", "-cl-std=CL3.1 -Werror -DVALUE=__OPENCL_C_VERSION__+CL_VERSION_3_1", &[]).0, 620);
    assert_eq!(value("", "-DVALUE=__OPENCL_VERSION__", &[]).0 as u32, features::device_version().macro_value());
}

#[test]
fn a_file_as_people_save_it_gives_the_same_code() {
    let clean = unit(b"#define FIVE \\\n 5\n// note\nkernel void k(global int *o) { *o = FIVE; }\n", "", &[]).unwrap();
    let saved = b"\xef\xbb\xbf#define FIVE \\\r\n 5\r\n// gr\xf6\xdfer \xe6\xb8\xa9\r\nkernel void k(global int *o) { *o = FIVE; }\0";
    let saved = unit(saved, "", &[]).unwrap();
    assert_eq!((saved.ir, saved.log), (clean.ir, String::new()));
}

#[test]
fn errors_and_warnings_name_their_line() {
    let error = unit(b"\nint f(void) { return missing; }", "", &[]).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Compile);
    assert!(error.log.starts_with("<source>:2:22: error:") && error.log.contains("missing"), "{error}");

    let loose = b"void f(global float *p) { global int *q = p; }";
    assert!(unit(loose, "", &[]).unwrap().log.contains("warning: incompatible pointer"));
    assert_eq!(unit(loose, "-w", &[]).unwrap().log, "");
    assert_eq!(unit(loose, "-Werror", &[]).err().unwrap().kind, ErrorKind::Compile);
}

#[test]
fn macros_of_any_length_and_spelling_reach_the_source() {
    let long = format!("-DEND=\\ -DVALUE={}M_PI -DM_PI=3 -Werror", "0+".repeat(1000) + &"/**/".repeat(50_000));
    assert_eq!(value("", &long.replace("\\ ", "\\\t"), &[]).0, 3);
    assert_eq!(value("", r"-DVALUE=F('\n') -DF(x)=x*2", &[]).0, 20);
}

#[test]
fn embedded_headers_are_found_first_and_under_any_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.h"), "#define A 900").unwrap();
    let headers = [
        ("a.h", "\u{feff}#define A 1\r\n"),
        ("./a.h", "#define A 800"),
        ("../up.h", "#define UP 10"),
        ("größe: {x}, #y/b.h", "#include \"c.h\""),
        ("größe: {x}, #y/c.h", "#define C 100"),
        ("/absolute/d.h", "#define VALUE A + UP + C"),
    ];
    let head = "#include <a.h>\n#include \"../up.h\"\n#include \"größe: {x}, #y/b.h\"\n#include \"/absolute/d.h\"";
    assert_eq!(value(head, &format!("-I {}", folder.path().display()), &headers).0, 111);
}

#[test]
fn a_unit_goes_stale_when_a_header_changes_or_is_shadowed() {
    let root = tempfile::tempdir().unwrap();
    let [early, late] = ["early", "late \\ é"].map(|name| root.path().join(name));
    fs::create_dir_all(late.join("sub")).unwrap();
    fs::create_dir(&early).unwrap();
    fs::write(late.join("sub/outer.h"), "#include \"inner.h\"").unwrap();
    fs::write(late.join("inner.h"), "#define VALUE 1").unwrap();
    let options = format!("-I \"{}\" -I \"{}\"", early.display(), late.display());

    let changes = [late.join("inner.h"), early.join("inner.h"), late.join("sub/inner.h"), late.join("sub/outer.h")];
    for (expected, changed) in (1..).zip(changes) {
        settle();
        let (found, unit) = value("#include <sub/outer.h>", &options, &[]);
        assert_eq!(found, expected);
        fs::write(early.join("unrelated.h"), "").unwrap();
        assert!(unit.is_current());
        fs::write(changed, format!("#define VALUE {}", expected + 1)).unwrap();
        assert!(!unit.is_current());
    }
}

#[test]
fn text_that_asks_the_time_or_probes_for_files_is_not_cached() {
    assert!(value("", "-DVALUE=1", &[]).1.is_repeatable());
    assert!(!value("", "-DVALUE=sizeof(__TIME__)", &[]).1.is_repeatable());
    assert!(!value("#if !__has_include(<x.h>)\n#define VALUE 1\n#endif", "", &[]).1.is_repeatable());
}

#[test]
fn a_source_past_the_limit_is_refused() {
    let source = vec![b' '; limits::SOURCE_BYTES + 1];
    assert_eq!(check_source_size(Source::Text(&source), &[]).err().unwrap().kind, ErrorKind::Limit);
}

#[test]
fn atomic_floats_need_no_option_unless_one_names_an_older_language() {
    let source = b"kernel void k(global float *sum) {
        atomic_fetch_add_explicit((volatile global atomic_float *)sum, 1.0f, memory_order_relaxed, memory_scope_device);
    }";
    let built = unit(source, "", &[]).unwrap();
    assert!(built.log.starts_with(float_atomics::NOTE) && built.ir.contains(r#""uniform-work-group-size"="true""#));
    assert!(unit(source, "-cl-std=CL1.2", &[]).err().unwrap().log.contains("unknown type name 'atomic_float'"));
    assert_eq!(value("typedef float atomic_float;\n#define VALUE __OPENCL_C_VERSION__", "", &[]).0, 120);
}
