//! `audit` on bindings in several languages.

use crate::setting::{clforge_gen, outcome};
use serde_json::Value;
use std::fs;

/// The exit code, the count of right values, each wrong one as `line name`, and the whole report.
fn audit(name: &str, text: &str) -> (i32, u64, Vec<String>, Value) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(name), text).unwrap();
    let (code, printed) = outcome(clforge_gen().args(["audit", "--json"]).arg(dir.path()));
    let report: Value = serde_json::from_str(&printed).unwrap();
    let wrong = report["wrong"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| format!("{} {}", found["line"], found["name"].as_str().unwrap()));
    (code, report["right"].as_u64().unwrap(), wrong.collect(), report)
}

#[test]
fn rust_constants_are_evaluated_wherever_they_stand() {
    let (code, right, wrong, report) = audit(
        "lib.rs",
        "pub const CL_TRUE: u32 = 1;\n\
         mod inner { pub const CL_BLOCKING: u32 = super::CL_TRUE; pub const CL_DEVICE_NAME: u32 = 0x10_2C; }\n\
         enum Status { CL_BUILD_NONE = -1, CL_BUILD_ERROR = -3 }\n\
         bitflags! { struct Flags: u64 { const CL_MEM_READ_ONLY = 1 << 2; const CL_MEM_WRITE_ONLY = 1 << 3; } }\n\
         const CL_PARTITION_BY_NAMES_LIST_END_EXT: u64 = 0xFFFF_FFFF;\n\
         const CL_ULONG_MAX: u64 = u64::MAX; const CL_R: u32 = compute(); const CL_MADE_UP: u32 = 1;\n\
         // const CL_A: u32 = 0;\n",
    );
    assert_eq!((code, right), (1, 5));
    assert_eq!(
        wrong,
        ["2 CL_DEVICE_NAME", "3 CL_BUILD_ERROR", "4 CL_MEM_WRITE_ONLY", "5 CL_PARTITION_BY_NAMES_LIST_END_EXT"]
    );
    assert!(report["unchecked"][0]["name"] == "CL_R" && report["unknown"][0]["name"] == "CL_MADE_UP");
    let is_missing = |name: &str| report["missing"].as_array().unwrap().contains(&name.into());
    assert!(is_missing("CL_A") && !is_missing("CL_TRUE"));
}

#[test]
fn c_style_lines_are_read_in_any_language() {
    let java = "\u{feff}static final int CL_DEVICE_TYPE_ALL = -1; // the same bits\r\n/* int CL_R = 1; */\r\n\
                static final long CL_MEM_READ_ONLY = (1L << 2), CL_MEM_WRITE_ONLY = 0x4L;\r\nif (CL_A == 3) {}\r\n";
    let c = "#define CL_MEM_PROTECTED_ALLOC_ARM ((cl_bitfield)1 \\\n << 36)\n#define CL_FLT_EPSILON 1.1920928955078125e-7f\n# define CL_FLT_RADIX 010\n";
    let python = "CL_R = 0x10B0  # red\n# CL_A = 0\nCL_RG: int = CL_R + 3\nCL_SUCCESS = cl_int(0)\n";
    for (name, text, expected) in
        [("CL.java", java, "3 CL_MEM_WRITE_ONLY"), ("cl.h", c, "4 CL_FLT_RADIX"), ("cl.py", python, "3 CL_RG")]
    {
        let (code, right, wrong, _) = audit(name, text);
        assert_eq!((code, right, wrong), (1, 2, vec![expected.to_owned()]), "{name}");
    }
    assert_eq!(audit("cl.pas", "const CL_TRUE = 1;\n").0, 0);
}

#[test]
fn a_binding_that_cannot_be_read_is_no_success() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = || outcome(clforge_gen().arg("audit").arg(dir.path()));
    assert!(matches!(refusal(), (2, message) if message.contains("no OpenCL constants")));
    fs::write(dir.path().join("cut.rs"), "const CL_TRUE: u32 = 1;\nconst CL_FALSE u32 = 0;\n").unwrap();
    assert!(matches!(refusal(), (2, message) if message.contains("cut.rs:2: ")));
}
