//! Bad input is refused with its file and line, and the old output stays whole.

use crate::setting::{clforge_gen, contents, outcome, small_headers};
use std::fs;
use std::path::Path;

fn generate(headers: &Path, out: &Path) -> (i32, String) {
    outcome(clforge_gen().arg("generate").arg("--headers").arg(headers).arg("--out").arg(out))
}

#[test]
fn a_faulty_header_is_named_with_its_line() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(generate(small_headers("").path(), out.path()).0, 0);
    let before = contents(out.path());
    for (text, expected) in [
        ("\n#ifndef GUARD\n#define CL_CUT 0x10", "cl_ext.h:2: this #if has no #endif"),
        ("#define CL_A 1\n\n/* a comment that", "cl_ext.h:3: this comment never ends"),
        ("/* only the licence */\n", "cl_ext.h:1: no code"),
        ("#include <CL/cl.h>\n#endif\n", "cl_ext.h:2: #endif without #if"),
        ("#include <CL/cl.h>\nextern cl_int clCut(cl_uint a,", "cl_ext.h:2: "),
        ("\n\n#include <CL/cl_ext.h>\n", "cl_ext.h:3: include cycle: cl_ext.h -> cl_ext.h"),
        ("#include <CL/cl_gone.h>\n", "cl_ext.h:1: CL/cl_gone.h is not among the headers"),
        ("#include <CL/cl.h>\ntypedef cl_mystery cl_thing;\n", "cl_ext.h:2: unknown type name 'cl_mystery'"),
        ("#include <CL/cl.h>\n\n#define CL_CAST ((cl_mystery)1)\n", "cl_ext.h:3: unknown type name 'cl_mystery'"),
        (
            "#include <CL/cl.h>\ntypedef struct _cl_bits { cl_uint a : 3; } cl_bits;\n",
            "cl_ext.h:2: _cl_bits has a bit-field",
        ),
        (
            "#include <CL/cl.h>\n\ntypedef long double cl_wide;\n",
            "cl_ext.h:3: the type `long double` cannot be generated",
        ),
    ] {
        let (code, message) = generate(small_headers(text).path(), out.path());
        assert!(code == 2 && message.contains(expected), "{text:?} gave {code}: {message}");
    }
    assert!(contents(out.path()) == before);
}

#[test]
fn a_missing_folder_a_cut_cxx_header_and_a_bad_data_file_are_named() {
    let (headers, out) = (small_headers(""), tempfile::tempdir().unwrap());
    let expect =
        |(code, message): (i32, String), expected| assert!(code == 2 && message.contains(expected), "{message}");
    expect(generate(&headers.path().join("nowhere"), out.path()), "nowhere: no such folder");
    expect(generate(out.path(), out.path()), "neither cl.h nor CL/cl.h");
    fs::write(headers.path().join("data.tsv"), "# Fine.\nquery\tCL_X\n").unwrap();
    expect(
        outcome(clforge_gen().current_dir(&headers).args("generate --headers . --out out --data data.tsv".split(' '))),
        "data.tsv:2: expected",
    );
    fs::write(headers.path().join("CL/opencl.hpp"), "#ifndef GUARD\n#define GUARD\n").unwrap();
    expect(generate(headers.path(), out.path()), "opencl.hpp:1: this #if has no #endif");
    assert_eq!(contents(out.path()), []);
}

#[test]
fn an_output_that_cannot_be_written_changes_nothing() {
    let out = tempfile::tempdir().unwrap();
    generate(small_headers("").path(), out.path());
    fs::remove_dir_all(out.path().join("docs")).unwrap();
    fs::write(out.path().join("docs"), "a file in the way").unwrap();
    let before = contents(out.path());
    let (code, message) = generate(small_headers("#define CL_OTHER 1\n").path(), out.path());
    assert!(code == 2 && message.contains("docs"), "{message}");
    assert!(contents(out.path()) == before);
}

#[test]
fn a_missing_libclang_says_what_to_install() {
    let headers = small_headers("");
    let mut command = clforge_gen();
    let (code, message) = outcome(
        command
            .current_dir(&headers)
            .env("LIBCLANG_PATH", headers.path())
            .args("generate --headers . --out out".split(' ')),
    );
    assert!(code == 2 && message.contains("needs libclang"), "{message}");
}
