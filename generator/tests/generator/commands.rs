//! `generate`, `diff` and `lookup` from the command line.

use crate::setting::{clforge_gen, contents, here, outcome, small_headers, stdout_of};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

fn generate(headers: &Path, out: &Path, more: &[&str]) -> (i32, String) {
    outcome(clforge_gen().arg("generate").arg("--headers").arg(headers).arg("--out").arg(out).args(more))
}

#[test]
fn generate_removes_its_own_stale_files_and_no_others() {
    let out = tempfile::tempdir().unwrap();
    let exists = |path: &str| out.path().join(path).exists();
    generate(&here("fixtures"), out.path(), &[]);
    let first = contents(out.path());
    assert_eq!(generate(&here("fixtures/CL"), out.path(), &["--check"]).0, 0);
    fs::write(out.path().join("rust/src/groups/mine.rs"), "mine").unwrap();

    let smaller = small_headers("#define CL_LONELY 1\n");
    let (code, message) = generate(smaller.path(), out.path(), &["--check"]);
    assert!(code == 1 && message.contains("cl_anvil_flags_acme.rs"), "{message}");
    assert_eq!(generate(smaller.path(), out.path(), &["--only", "rust,json"]).0, 0);
    assert!(!exists("rust/src/groups/cl_anvil_flags_acme.rs"));
    assert!(exists("rust/src/groups/mine.rs") && exists("docs/man/clGetAnvilInfoACME.3"));

    fs::remove_file(out.path().join("rust/src/groups/mine.rs")).unwrap();
    generate(&here("fixtures"), out.path(), &[]);
    assert!(contents(out.path()) == first);
}

#[test]
fn diff_lists_what_was_added_removed_and_changed() {
    let text = fs::read_to_string(here("fixtures/CL/cl_ext.h")).unwrap();
    let new = small_headers(
        &text.replace("<< 40", "<< 41").replace("OWNER", "MAKER").replace("size_t width", "cl_uint width"),
    );
    let diff = |old: &Path, new: &Path, more: &[&str]| outcome(clforge_gen().arg("diff").args([old, new]).args(more));
    assert_eq!(
        diff(&here("fixtures"), new.path(), &[]),
        (
            1,
            "+ constant CL_ANVIL_MAKER_ACME: cl_anvil_info_acme = 0x7003\n\
             - constant CL_ANVIL_OWNER_ACME: cl_anvil_info_acme = 0x7003\n\
             ~ constant CL_ANVIL_HOT_ACME: cl_anvil_flags_acme = 0x10000000000 -> cl_anvil_flags_acme = 0x20000000000\n\
             ~ type _cl_anvil_shape_acme: struct { cl_uint type; size_t width; char[5] label; } -> \
             struct { cl_uint type; cl_uint width; char[5] label; }\n\
             ? query CL_ANVIL_MAKER_ACME has no type yet\n1 added, 1 removed, 2 changed\n"
                .into()
        )
    );
    let report: Value = serde_json::from_str(&diff(&here("fixtures"), new.path(), &["--json"]).1).unwrap();
    assert_eq!(report["changed"][0]["new"], json!({ "value": 1u64 << 41, "type": "cl_anvil_flags_acme" }));
    generate(new.path(), new.path(), &["--only", "json"]);
    assert_eq!(diff(&new.path().join("opencl.json"), new.path(), &[]), (0, "0 added, 0 removed, 0 changed\n".into()));
    fs::write(new.path().join("later.json"), "{\"format_version\": 99}").unwrap();
    let (code, message) = diff(&new.path().join("later.json"), new.path(), &[]);
    assert!(code == 2 && message.contains("format 99"), "{message}");
}

#[test]
fn lookup_takes_names_parts_and_numbers_without_headers_or_clang() {
    let nowhere = tempfile::tempdir().unwrap();
    let lookup = |arguments: &[&str]| {
        let mut command = clforge_gen();
        command.arg("lookup").args(arguments).envs(
            ["LIBCLANG_PATH", "CLFORGE_HEADERS", "CLFORGE_HEADER_CACHE", "PATH"].map(|name| (name, nowhere.path())),
        );
        command
    };
    let names = |term: &str| {
        let found: Vec<Value> = serde_json::from_str(&stdout_of(&mut lookup(&[term, "--json"]))).unwrap();
        found.iter().map(|found| found["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for term in ["-11", "0xFFFFFFF5", "cl_build_program_failure", "BUILD_PROGRAM_FAIL"] {
        assert_eq!(names(term), ["CL_BUILD_PROGRAM_FAILURE"]);
    }
    assert_eq!(names("-1")[..2], ["CL_DEVICE_NOT_FOUND", "CL_BUILD_NONE"]);
    assert_eq!(names("clBuildProgram"), ["clBuildProgram"]);
    assert_eq!(
        stdout_of(&mut lookup(&["0x1183"])),
        "CL_PROGRAM_BUILD_LOG = 0x1183\n    cl_program_build_info, OpenCL 1.0, cl.h\n    clGetProgramBuildInfo returns char[]\n    \
         The errors and warnings of the last build, compilation or link. It is empty if there was none.\n"
    );
    assert_eq!(outcome(&mut lookup(&["no such thing"])), (1, "nothing matches `no such thing`\n".into()));
}

#[test]
fn lookup_explains_errors_functions_and_masks_and_takes_other_headers() {
    let lookup =
        |arguments: &str| outcome(clforge_gen().arg("lookup").args(arguments.split(' ')).current_dir(here("")));
    for (arguments, expected) in [
        ("-46", "The program has no kernel of that name.\n    Usual causes: The name is misspelled"),
        ("-46", "Given by clCreateKernel.\n"),
        ("-5", " functions, which --json lists.\n"),
        ("-5 --json", "\"clCreateKernel\""),
        ("clCreateKernel", "errcode_ret: Receives CL_SUCCESS or an error code. It may be null."),
        ("clCreateKernel", "Pass it to clReleaseKernel in the end.\n    CL_OUT_OF_RESOURCES: "),
        ("cl_queue_properties", "CL_QUEUE_PROPERTIES takes a cl_command_queue_properties"),
        ("cl_khr_il_program", "It became a part of OpenCL 2.1."),
        ("0x24", "cl_mem_flags: CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR\n"),
        ("0x41 --type cl_map_flags", "cl_map_flags: CL_MAP_READ | 0x40\n"),
        ("-1 --type cl_build_status", "CL_BUILD_NONE = -1\n"),
        ("0x10000000001 --headers fixtures", "cl_anvil_flags_acme: CL_ANVIL_HEAVY_ACME | CL_ANVIL_HOT_ACME\n"),
        ("clGetAnvilInfoACME --headers fixtures/opencl-v1.json", "cl_acme_anvil (beta), cl_ext.h"),
    ] {
        let (code, text) = lookup(arguments);
        assert!(code == 0 && text.contains(expected), "{arguments}: {text}");
    }
    assert!(!lookup("-1 --type cl_build_status").1.contains("CL_DEVICE_NOT_FOUND"));
    assert_eq!(
        lookup("3 --type cl_nothing"),
        (2, "error: `cl_nothing` is no enum or set of flags, as `cl_mem_flags` is\n".into())
    );
}

#[test]
fn diff_lists_each_new_error_that_rests_on_its_heading_alone() {
    let none = small_headers("#define CL_LONELY 1\n");
    let (_, text) = outcome(clforge_gen().arg("diff").args([none.path(), &here("fixtures")]));
    let doubts: Vec<_> = text.lines().filter(|line| line.starts_with("? constant")).collect();
    assert_eq!(doubts, ["? constant CL_ANVIL_MISSED_ACME is an error by its heading alone"]);
}

/// A stand-in for `curl` hands over archives laid out as GitHub's are, so nothing is downloaded.
#[test]
#[cfg(unix)]
fn without_a_conda_client_the_headers_come_from_the_release_archives_and_are_verified() {
    use clforge_headers::{HeaderSet, Pin};
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (pin, dir) = (Pin::built_in(), tempfile::tempdir().unwrap());
    let path = |name: &str| dir.path().join(name);
    let run = || {
        let mut command = clforge_gen();
        command.args("generate --only c --out out".split(' ')).current_dir(&dir).env_remove("CLFORGE_HEADERS");
        outcome(
            command.env("PATH", path("bin")).env("CLFORGE_HEADER_CACHE", path("cache")).env("MIRROR", path("mirror")),
        )
    };
    let (Some(c), Some(cxx)) = (&pin.c_release, &pin.cxx_release) else {
        assert!(run().1.contains("pinned from a folder"));
        return;
    };
    let headers = HeaderSet::read(&pin.obtain().unwrap()).unwrap();
    headers.write(&path(&format!("mirror/OpenCL-Headers-{c}"))).unwrap();
    headers.write(&path(&format!("mirror/OpenCL-CLHPP-{cxx}/include"))).unwrap();
    fs::create_dir(path("bin")).unwrap();
    for tool in ["tar", "gzip"] {
        let found = stdout_of(std::process::Command::new("sh").args(["-c", &format!("command -v {tool}")]));
        symlink(found.trim(), path("bin").join(tool)).unwrap();
    }
    fs::write(path("bin/curl"), "#!/bin/sh\nexec tar -czf archive.tar.gz -C \"$MIRROR\" .\n").unwrap();
    fs::set_permissions(path("bin/curl"), fs::Permissions::from_mode(0o755)).unwrap();

    let core = path(&format!("mirror/OpenCL-Headers-{c}/CL/cl.h"));
    fs::write(&core, headers.files["cl.h"].replace("0x102B", "0x102C")).unwrap();
    let (code, message) = run();
    assert!(code == 2 && message.contains("cl.h is not the pinned file"), "{message}");
    fs::write(&core, headers.files["cl.h"].replace('\n', "\r\n")).unwrap();
    let (code, message) = run();
    assert!(code == 0 && message.contains("from GitHub"), "{message}");
}
