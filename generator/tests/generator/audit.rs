//! `audit` on bindings in several languages.

use crate::setting::{clforge_gen, outcome};
use clforge_generator::Document;
use clforge_generator::audit::{Audit, Finding, Verdict};
use std::fs;
use std::sync::LazyLock;

static DOCUMENT: LazyLock<Document> = LazyLock::new(Document::built_in);

fn try_audit(file: &str, text: &str) -> anyhow::Result<Audit> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(file), text).unwrap();
    Audit::of(dir.path(), &DOCUMENT)
}

fn audit(file: &str, text: &str) -> Audit {
    try_audit(file, text).unwrap_or_else(|error| panic!("{error:#}\n{text}"))
}

fn names(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.name.as_str()).collect()
}

/// Checks how many definitions are right, which are wrong, and that none goes unchecked.
#[track_caller]
fn check(file: &str, text: &str, right: usize, wrong: &[&str]) {
    let audit = audit(file, text);
    assert_eq!((audit.right, &names(&audit.wrong)[..], audit.unchecked.len()), (right, wrong, 0), "{text}\n{audit}");
}

#[test]
fn each_language_has_its_own_precedence_and_integer_widths() {
    for (extensions, expression, value) in [
        ("h cs java js py rb zig kt scala lua", "1 << 3 - 1", 4),
        ("go jl swift", "1 << 3 - 1", 7),
        ("pas nim", "1 shl 3 - 1", 7),
        ("kt", "1 shl 3 - 1", 4),
        ("kt", "1 or 2 shl 1", 6),
        ("nim", "1 or 2 shl 1", 5),
        ("ml", "2 * 1 lsl 2 + 1", 9),
        ("hs", "1 `shiftL` 3 - 1 .|. 8", 15),
        ("h py go", "4 | 1 & 1", 5),
        ("zig", "4 | 1 & 1", 1),
        ("h py", "1 | 2 ^ 1", 3),
        ("rb", "1 | 2 ^ 1", 2),
        ("jl lua nim vb", "2 ^ 3", 8),
        ("py f90 ads", "2 ** 3", 8),
        ("h java go rb", "010", 8),
        ("cs jl pas", "010", 10),
        ("java cs js", "1 << 36", 16),
        ("jl", "0x1 << 8", 0),
        ("go", "^-8", 7),
        ("h", "(unsigned int)-1 >> 28", 15),
    ] {
        for extension in extensions.split(' ') {
            let expression = if extension == "kt" { expression.replace("<<", "shl") } else { expression.to_owned() };
            let audit = audit(&format!("cl.{extension}"), &format!("CL_R = {expression}\n"));
            let found = audit.wrong.first().and_then(|finding| finding.found.clone());
            assert_eq!(found, Some(value.to_string()), "{extension}: {expression}");
        }
    }
}

#[test]
fn in_an_unknown_language_only_what_all_languages_agree_on_is_checked() {
    let text = "CL_VERSION_MAJOR_MASK = 1 << 10 - 1\nCL_FLT_RADIX = 2 ^ 1\nCL_CHAR_BIT = 010\n\
                CL_VERSION_MINOR_MASK = (1 << 10) - 1\nCL_R <- 0x10B1\n";
    let audit = audit("cl.xyz", text);
    assert_eq!(names(&audit.unchecked), ["CL_VERSION_MAJOR_MASK", "CL_FLT_RADIX", "CL_CHAR_BIT"]);
    assert_eq!((audit.right, names(&audit.wrong)), (1, vec!["CL_R"]));
}

/// A definition of `NAME` in each language, with `HEX` or `DECIMAL` for its digits.
const SPELLINGS: &[(&str, &str)] = &[
    ("h", "# define NAME ((cl_uint) \\\n 0xHEXuL) /* NAME = 1 */"),
    ("hpp", "constexpr cl_uint NAME = static_cast<cl_uint>(0x0'HEX);"),
    ("cs", "public const int NAME = unchecked((int)0x_HEX);"),
    ("java", "enum Code { NAME(0xHEX), }"),
    ("d", "enum : cl_uint { NAME = cast(cl_uint) 0xHEX }"),
    ("ts", "export const NAME: bigint = DECIMALn;"),
    ("json", "{ \"NAME\": DECIMAL }"),
    ("kt", "const val NAME: Int = 0xHEXL.toInt()"),
    ("swift", "static let NAME = Info(rawValue: 0xHEX)"),
    ("zig", "pub const NAME = @as(c_int, 0xHEX);"),
    ("zig", "pub const NAME = @import(\"std\").zig.c_translation.promoteIntLiteral(c_int, 0xHEX, .hex);"),
    ("go", "const (\n\tfirst = 0xHEX + iota - 1\n\tNAME\n)"),
    ("go", "const NAME uint32 = uint32(0xHEX)"),
    ("rs", "pub const NAME: u32 = 0xHEX_u64 as u32;"),
    ("py", "NAME: Final[int] = ctypes.c_uint(0xHEX).value  # NAME = 1"),
    ("pm", "use constant NAME => 0xHEX;"),
    ("php", "define('NAME', 0xHEX);"),
    ("jl", "#= NAME = 1 =#\nconst NAME = UInt32(0xHEX)"),
    ("nim", "const NAME* = 0xHEX'u32"),
    ("hs", "pattern NAME :: Word32\npattern NAME = fromIntegral 0xHEX -- NAME = 1"),
    ("pas", "const NAME = $HEX; { NAME = 1 }"),
    ("vb", "Public Const NAME As Integer = &HHEX ' NAME = 1"),
    ("ads", "NAME : constant Unsigned := 16#HEX#;"),
    ("f90", "integer(c_int32_t), parameter :: NAME = &\n int(Z'HEX', c_int32_t) ! NAME = 1"),
    ("f90", "integer, parameter :: NAME = DECIMAL_c_int32_t"),
    ("hrl", "-define(NAME, 16#HEX)."),
    ("lisp", "(defconstant NAME #xHEX) ; (defconstant NAME 1)"),
    ("inc", "  ; NAME = 1\nNAME = 0HEXh % NAME = 1"),
    ("lua", "cl['NAME'] = 0xHEX"),
    ("c", "add(module, \"NAME\", 0xHEX);"),
    ("cpp", "constexpr cl_uint NAME{0xHEX};"),
];

#[test]
fn any_constant_is_read_in_each_spelling_and_a_changed_digit_is_found() {
    let mut random = fastrand::Rng::with_seed(14);
    let queries: Vec<_> = DOCUMENT.queries.iter().filter(|query| query.family == "cl_device_info").collect();
    for (extension, template) in SPELLINGS {
        let picked = random.choose_multiple(&queries, 5);
        let mut text = String::from("\u{feff}");
        for (index, query) in picked.iter().enumerate() {
            let value = query.value.as_u64().unwrap() ^ if index == 0 { 1 << random.u32(..8) } else { 0 };
            let digits = template.replace("HEX", &format!("{value:X}")).replace("DECIMAL", &value.to_string());
            text += &(digits.replace("NAME", &query.name) + "\n").replace('\n', ["\n", "\r\n"][random.usize(..2)]);
        }
        check(&format!("cl.{extension}"), &text, 4, &[&picked[0].name]);
    }
}

#[test]
fn floats_strings_and_other_signs_are_read() {
    let c = "#define CL_FLT_EPSILON 0x1.0p-23f\n#define CL_DBL_MAX 1.7976931348623158e+308\n#define CL_M_PI 3.15\n\
             #define CL_KHR_FP16_EXTENSION_NAME \"cl_khr_fp16\"\n\
             #define CL_KHR_FP16_EXTENSION_VERSION CL_MAKE_VERSION(1, 0, 0)\n#define CL_FLT_MAX 3.4028235e38f\n";
    check("cl.h", c, 5, &["CL_M_PI"]);
    check("CL.java", "int CL_DEVICE_TYPE_ALL = -1; long CL_ULONG_MAX = -1L, CL_MEM_READ_ONLY = 1L << 2;", 3, &[]);
    // The literal is a negative `int`, and all 64 bits end up set.
    check(
        "CL.java",
        "long CL_DEVICE_TYPE_ALL = 0xFFFFFFFF; long CL_UINT_MAX = 0xFFFFFFFFL;",
        1,
        &["CL_DEVICE_TYPE_ALL"],
    );
}

#[test]
fn short_names_are_read_by_their_scope() {
    let cs = "enum Result { Success = 0, DeviceNotFound = -1, DeviceNotAvailable = -3 }\n\
              enum ComputeMemoryFlags : long { None = 0, ReadWrite = 1, ReadOnly = 1 << 3 }\n\
              enum PlatformInfo { Profile = 0x900, Version, Vendor }\n\
              enum Where { Global = 0x119B, Local = 0x119C, Private = 0x119D }\n\
              enum GlContextInfo { Devices = 0x2007 }\n";
    check("Enums.cs", cs, 9, &["DeviceNotAvailable", "ReadOnly", "Vendor", "Private"]);
    let python = "DEVICE_NAME = 0x102B\nMEM_READ_ONLY = 2\nclass device_info(IntEnum):\n    VERSION = 0x102D\n";
    check("cl.py", python, 1, &["MEM_READ_ONLY", "VERSION"]);
    check("cl.go", "const (\nDeviceInfoName = 0x102B\nErrInvalidValue = -31\n)", 1, &["ErrInvalidValue"]);
    check("cl.zig", "const DeviceInfo = enum(u32) { name = 0x102B, vendor = 0x102B };", 1, &["vendor"]);
    check("cl.h", "typedef enum { kRGBA = 0x10B5, kBGRA = 0x10B7 } ChannelOrder;", 1, &["kBGRA"]);
    check("cl.ads", "for Device_Info use (Name => 16#102B#, Vendor => 16#102D#);", 1, &["Vendor"]);
}

#[test]
fn a_programs_own_names_are_no_mistakes() {
    for (file, own) in [
        ("a.cs", "enum DeviceType { Cpu = 0, Gpu = 1, Accelerator = 2 }\nclass Device { int MaxComputeUnits = 0; }"),
        ("a.jl", "@enum Scope begin\n Device = 1\n Workgroup = 2\n Subgroup = 3\nend"),
        ("a.py", "SIZES = {CL_DEVICE_NAME: 256}\nsuccess = 1\ndef f():\n    A = 3\n\"\"\"\nCL_A = 1\n\"\"\""),
        ("a.js", "switch (code) { case CL_SUCCESS: text = 1; }\nconst names = { CL_A: 'alpha' };"),
        ("a.pas", "case Code of CL_SUCCESS: Result := 'fine'; end; if CL_TRUE = 0 then Exit;"),
        ("a.go", "const A = 0x1000\nconst DEVICE_TYPE = 4\nconst CL_KHR_ICD_EXTENSION_VERSION = 1 << 22"),
        ("a.lua", "local names = { CL_SUCCESS = 'fine' }"),
        ("a.h", "#if 0\n#define CL_A 1\n#endif\n#define CL_VERSION_1_2 120"),
    ] {
        let audit = audit(file, &format!("CL_R = 0x10B0;\n{own}\n"));
        assert_eq!((audit.right, names(&audit.wrong)), (1, vec![]), "{own}");
    }
}

#[test]
fn a_fallback_is_unchecked_and_an_include_guard_excuses_nothing() {
    let text = "#ifndef CL_MINE_H\n#define CL_MINE_H\n#ifndef CL_R\n#define CL_R 0\n#endif\n\
                #if !defined(CL_VERSION_1_1)\n#define CL_Rx 0\n#else\n#define CL_RG 0\n#endif\n\
                #ifdef CL_RA\n#else\n#define CL_RA 0\n#endif\n#define CL_A 0\n#endif\n";
    let audit = audit("cl.h", text);
    assert_eq!((names(&audit.unchecked), names(&audit.wrong)), (vec!["CL_R", "CL_Rx", "CL_RA"], vec!["CL_RG", "CL_A"]));
}

#[test]
fn rust_constants_are_evaluated_wherever_they_stand() {
    let text = "pub const CL_TRUE: u32 = 1;\n\
        mod inner { pub const CL_BLOCKING: u32 = super::CL_TRUE; pub const CL_DEVICE_NAME: u32 = 0x10_2C; }\n\
        enum Status { CL_BUILD_NONE = -1, CL_BUILD_ERROR = -3 }\n\
        bitflags! { struct MemFlags: u64 { const READ_ONLY = 1 << 2; const WRITE_ONLY = 1 << 3; } }\n\
        const CL_PARTITION_BY_NAMES_LIST_END_EXT: u64 = 0xFFFF_FFFF;\n\
        const CL_ULONG_MAX: u64 = u64::MAX; const CL_R: u32 = compute(); const CL_MADE_UP: u32 = 1;\n\
        enum DeviceInfo { Profile = ffi::CL_DEVICE_VENDOR as isize }\n// const CL_A: u32 = 0;\n";
    let audit = audit("lib.rs", text);
    let wrong = ["CL_DEVICE_NAME", "CL_BUILD_ERROR", "WRITE_ONLY", "CL_PARTITION_BY_NAMES_LIST_END_EXT", "Profile"];
    assert_eq!((audit.right, names(&audit.wrong)), (5, wrong.into()));
    assert_eq!((names(&audit.unchecked), names(&audit.unknown)), (vec!["CL_R"], vec!["CL_MADE_UP"]));
    assert!(audit.missing.contains(&"CL_A".into()) && !audit.missing.contains(&"CL_MEM_READ_ONLY".into()));
}

#[test]
fn rust_widths_and_signatures_are_checked() {
    let right = "type cl_bitfield = u64; type cl_mem_flags = cl_bitfield; pub struct Queue(*mut c_void);\n\
        const CL_MEM_READ_ONLY: cl_mem_flags = 4; const CL_CONTEXT_PLATFORM: u32 = 0x1084;\n\
        #[repr(C)] struct cl_buffer_region { origin: usize, size: libc::size_t }\n\
        extern \"C\" { fn clFinish(queue: Queue) -> i32; fn clWaitForEvents(n: u32, events: *const cl_event) -> cl_int; }\n\
        type clFlush_fn = Option<unsafe extern \"system\" fn(cl_command_queue) -> c_int>;\n";
    check("lib.rs", right, 8, &[]);
    for (wrong, message) in [
        ("type cl_map_flags = u32;", "cl_map_flags is an integer of 32 bits, and should be an integer of 64 bits"),
        ("const CL_INVALID_VALUE: i64 = -30;", "CL_INVALID_VALUE is an integer of 64 bits"),
        ("bitflags! { struct MapFlags: u32 { const READ = 1; } }", "READ (CL_MAP_READ) is an integer of 32 bits"),
        ("#[repr(C)] struct cl_buffer_region { size: usize, origin: usize }", "the offset of size is 0"),
        ("#[repr(C)] struct cl_image_format { image_channel_order: u32 }", "the size is 4, and should be 8"),
        ("extern { fn clFinish(queue: u32) -> i32; }", "the parameter command_queue is an integer of 32 bits"),
        ("extern { #[link_name = \"clFinish\"] fn finish(queue: usize); }", "finish: the result is nothing"),
        ("struct Api { clFinish: fn() -> i32 }", "the number of parameters is 0, and should be 1"),
        ("wrap! { fn clGetPlatformIDs(n: u32, p: *mut usize, m: *mut usize) -> i32; }", "num_platforms is a pointer"),
    ] {
        let audit = audit("lib.rs", wrong);
        assert!(audit.verdict() == Verdict::Wrong && audit.to_string().contains(message), "{audit}");
    }
    assert_eq!(names(&audit("lib.rs", "extern { fn clFinish(queue: other::Queue) -> i32; }").unchecked), ["clFinish"]);
}

#[test]
fn the_exit_code_is_0_only_if_the_binding_was_read_and_all_of_it_is_right() {
    let dir = tempfile::tempdir().unwrap();
    let run = |text: &str, flags: &[&str]| {
        fs::write(dir.path().join("cl.py"), text).unwrap();
        outcome(clforge_gen().arg("audit").arg(dir.path()).args(flags))
    };
    let unread = "CL_R = 0x10B0\nadd(0x10B1, 'CL_A')\nadd(0x10B2, 'CL_RG')\n";
    for (text, code) in [("CL_R = 0x10B0", 0), ("CL_R = red()", 3), ("CL_SUCCESS = 0", 3), (unread, 3), ("x = 1", 2)] {
        assert_eq!(run(text, &[]).0, code, "{text}");
    }
    let (code, printed) = run("CL_A = alpha()\nCL_R = 1\n", &[]);
    let labels: Vec<_> = printed.lines().map(|line| line.split([':', ',']).next().unwrap()).collect();
    assert_eq!((code, labels), (1, vec!["wrong", "unchecked", "0 right"]));
    assert!(run("CL_R = 0x10B0", &["--missing"]).1.contains("missing: CL_A\n"));
    let report: serde_json::Value = serde_json::from_str(&run("\nCL_R = 1", &["--json"]).1).unwrap();
    assert!(
        report["wrong"][0]["line"] == 2 && report["wrong"][0]["expected"] == "0x10B0" && report["missing"].is_array()
    );
}

#[test]
fn broken_deep_or_circular_input_is_refused_or_left_unchecked() {
    let refusal = |text: &str| format!("{:#}", try_audit("cut.rs", text).unwrap_err());
    assert!(refusal("const CL_TRUE: u32 = 1;\nconst CL_FALSE u32 = 0;\n").contains("cut.rs:2: "));
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("cl.h"), "#define CL_R 0x10B0\n\0").unwrap();
    fs::write(dir.path().join("cut.rs"), "enum DeviceInfo { Name = 1").unwrap();
    let partial = Audit::of(dir.path(), &DOCUMENT).unwrap();
    assert_eq!((partial.right, partial.verdict()), (1, Verdict::Incomplete));
    let deep = format!("CL_R = {}1{};", "(".repeat(5000), ")".repeat(5000));
    for text in [&deep, &format!("CL_R = {}1;", "- ".repeat(5000))] {
        assert!(refusal(&format!("const {}", text.replace("CL_R", "CL_R: u32"))).contains("limit"));
        assert_eq!(names(&audit("cl.h", text).unchecked), ["CL_R"]);
    }
    assert_eq!(
        names(&audit("cl.py", "CL_R = CL_A\nCL_A = CL_R\nCL_RG = 9 ** 999").unchecked),
        ["CL_R", "CL_A", "CL_RG"]
    );
    assert_eq!(
        names(&audit("cl.h", "#define FOUR 1 << 2\n#define CL_MEM_USE_HOST_PTR (FOUR * 2)").unchecked),
        ["CL_MEM_USE_HOST_PTR"]
    );
    assert_eq!(audit("cl.h", "#define CL_R 0x10B0\n/* #define CL_A 1").verdict(), Verdict::Incomplete);
}

#[test]
fn no_mix_of_fragments_makes_the_reader_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces: Vec<_> =
        SPELLINGS.iter().flat_map(|(_, text)| text.split_inclusive(|c: char| !c.is_alphanumeric())).collect();
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("first.h"), "#define CL_A 0x10B1\n").unwrap();
    for (index, (extension, _)) in SPELLINGS.iter().cycle().take(400).enumerate().filter(|(_, (own, _))| *own != "rs") {
        let text: String = (0..60)
            .map(|_| {
                random.choice(pieces.iter().chain(&["\n", "é", "<<", "-"]).collect::<Vec<_>>()).unwrap().to_owned()
            })
            .collect();
        fs::write(dir.path().join(format!("{index}.{extension}")), text.replace("NAME", "CL_R").replace("HEX", "FF"))
            .unwrap();
    }
    assert!(!Audit::of(dir.path(), &DOCUMENT).unwrap().missing.contains(&"CL_A".into()));
}
