use clforge_compiler::abi::Variant;
use clforge_compiler::{BinaryType, ErrorKind, Options, Program, Source, Stage};

use crate::{answer, answering, build, compile, link};

#[test]
fn objects_and_libraries_link_and_keep_their_static_names_apart() {
    let scaled = compile(
        "static int own(void) { return 6; } int offset(void); int scaled(int x) { return x * own() + offset(); }",
    );
    let library = link(&[scaled], "-create-library").unwrap();
    assert_eq!((library.binary_type(), library.kernels().len()), (BinaryType::Library, 0));
    let user =
        compile(&format!("static int own(void) {{ return 9; }} int scaled(int); {}", answering("scaled(own())")));
    let whole = link(&[user, library, compile("int offset(void) { return 100; }")], "").unwrap();
    assert_eq!(answer(&whole, "k"), 154);
    assert_eq!(link(&[whole], "").unwrap_err().kind, ErrorKind::Link);
}

#[test]
fn a_weak_definition_serves_every_module_until_a_strong_one_comes() {
    let weak = compile("__attribute__((weak)) constant int v = 1; __attribute__((weak)) int f(void) { return 10; }");
    let strong = compile("constant int v = 2; int f(void) { return 20; }");
    let user = compile(&format!("extern constant int v; int f(void); {}", answering("v + f()")));
    let linked = |parts: [&Program; 3]| answer(&link(&parts.map(Program::clone), "").unwrap(), "k");
    assert_eq!(linked([&weak, &user, &weak]), 11);
    assert_eq!([linked([&weak, &strong, &user]), linked([&strong, &weak, &user])], [22, 22]);
}

#[test]
fn a_link_error_names_the_function() {
    let missing = build(&format!("int getpid(void); {}", answering("getpid()")), "").unwrap_err();
    assert!(missing.kind == ErrorKind::Link && missing.log.contains("getpid"), "{missing}");
    let part = compile("int twice(void) { return 2; }");
    let doubled = link(&[part.clone(), part], "-create-library").unwrap_err();
    assert!(doubled.kind == ErrorKind::Link && doubled.log.contains("twice"), "{doubled}");
}

#[test]
fn a_users_function_may_have_a_c_librarys_name() {
    let source = format!(
        "int memset(int x) {{ return x + 1; }} float sinf(float x) {{ return 40; }} {}",
        answering("memset(sinf(0) + 1)")
    );
    assert_eq!(answer(&build(&source, "").unwrap(), "k"), 42);
}

#[test]
fn kernels_come_in_source_order_and_outlive_their_program() {
    let program = build("kernel void z(void) {} void helper(void) {} kernel void a(int count) {}", "").unwrap();
    let kernels: Vec<_> = program.kernels().collect();
    assert!(program.kernel("helper").is_none());
    drop(program);
    assert_eq!(kernels.iter().map(|kernel| kernel.name()).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(kernels[1].signature().parameters[0].name, "count");
    let code = kernels[1].code(&Variant::general()).unwrap();
    assert_eq!(kernels[1].cached_code(&Variant::general()).unwrap().entry(), code.entry());
}

#[test]
fn each_executable_has_its_own_variables() {
    let source =
        format!("global int cells[2] = {{5, 70}}; global int *global cell = cells + 1; {}", answering("++*cell"));
    let first = build(&source, "-cl-std=CL2.0").unwrap();
    let second = first.rebuild(&Options::default()).unwrap();
    assert_eq!([answer(&first, "k"), answer(&first, "k"), answer(&second, "k")], [71, 72, 71]);
    assert_eq!(first.global_variable_size(), 16);
    assert_eq!(
        build("global char a[200 << 20], b[200 << 20]; kernel void k(void) { a[7] = b[7]; }", "-cl-std=CL2.0")
            .unwrap_err()
            .kind,
        ErrorKind::Limit
    );
}

#[test]
fn the_report_is_in_the_log_only_on_request() {
    let source = "kernel void doubled(global float *v) { v[get_global_id(0)] *= 2; }";
    assert_eq!(build(source, "").unwrap().log(), "");
    assert!(build(source, "-clforge-report").unwrap().log().contains("doubled"));
}

#[test]
fn a_file_finds_its_neighbours_and_is_named_in_messages() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("near.h"), "#define NEAR 12").unwrap();
    let (path, text) =
        (folder.path().join("my kernel é.cl"), format!("#include \"near.h\"\n#warning look\n{}", answering("NEAR")));
    let options = Options::parse("", Stage::Build).unwrap();
    let program = Program::build(Source::File { path: &path, text: text.as_bytes() }, &options).unwrap();
    assert_eq!(answer(&program, "k"), 12);
    assert!(program.log().starts_with(&format!("{}:2:", path.display())), "{}", program.log());
}

#[test]
fn intels_shuffles_in_a_work_group_that_is_eight_wide_stay_within_a_row() {
    let size = |attributes: &str, shuffle: &str| {
        let source =
            format!("int f(int x) {{ return {shuffle}(x, 0); }} __attribute__(({attributes})) {}", answering("f(1)"));
        build(&source, "").unwrap().kernel("k").unwrap().signature().sub_group_size()
    };
    assert_eq!(size("reqd_work_group_size(8, 4, 1)", "intel_sub_group_shuffle"), 8);
    assert_eq!(size("reqd_work_group_size(8, 4, 1)", "sub_group_shuffle"), 16);
    assert_eq!(size("reqd_work_group_size(8, 4, 1), intel_reqd_sub_group_size(32)", "intel_sub_group_shuffle"), 32);
}
