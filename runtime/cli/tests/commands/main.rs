//! The commands as a user runs them, on the built-in device.
#![cfg(all(feature = "cpu", target_os = "linux"))]

mod data;

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::json;
use tempfile::TempDir;

const CLFORGE: &str = env!("CARGO_BIN_EXE_clforge");

/// A folder with these files, in which shell commands run.
struct Folder(TempDir);

impl Folder {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::Builder::new().prefix("größe ").tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn shell(&self, line: &str) -> Output {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            [Path::new(CLFORGE).parent().unwrap().into()].into_iter().chain(env::split_paths(&inherited)),
        );
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .current_dir(&self.0)
            .env("PATH", path.unwrap())
            .env("CLFORGE_DEVICE", "built-in")
            .output()
            .unwrap()
    }

    #[track_caller]
    fn prints(&self, line: &str) -> String {
        let output = self.shell(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, line: &str, words: &str) {
        let output = self.shell(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(words), "{line}: {}: {message}", output.status);
    }

    #[track_caller]
    fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_slice(&self.shell(line).stdout).unwrap()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

const COPY: &[u8] =
    b"kernel void copy(global const T *from, global T *to) { to[get_global_id(0)] = from[get_global_id(0)]; }";

#[test]
fn the_guides_examples_print_what_it_shows() {
    let guide = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/command-line.md")).unwrap();
    let blocks = |language: &'static str| guide.split("```").filter_map(move |block| block.strip_prefix(language));
    let folder = Folder::new(&[("saxpy.cl", blocks("c\n").next().unwrap().as_bytes())]);
    let examples: Vec<_> = blocks("console\n").flat_map(|block| block.split("$ ").skip(1)).collect();
    assert!(examples.len() >= 6);
    for (line, shown) in examples.iter().map(|example| example.split_once('\n').unwrap()) {
        assert_eq!(folder.prints(line), shown, "{line}");
    }
}

#[test]
fn info_gives_typed_json_and_the_tools() {
    let folder = Folder::new(&[]);
    let info: serde_json::Value = serde_json::from_str(&folder.prints("clforge info --json -d built-in")).unwrap();
    let queries = &info["platforms"][0]["devices"][0]["queries"];
    assert_eq!(queries["CL_DEVICE_TYPE"], json!(["CL_DEVICE_TYPE_CPU"]));
    assert_eq!(
        (&queries["CL_DEVICE_AVAILABLE"], &queries["CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS"]),
        (&true.into(), &3.into())
    );
    assert!(queries["CL_DEVICE_EXTENSIONS_WITH_VERSION"][0]["name"].as_str().unwrap().starts_with("cl_"));
    assert!(Path::new(info["tools"]["clang"].as_str().unwrap()).is_file());
    assert!(Path::new(info["tools"]["llvm-spirv"].as_str().unwrap()).is_file());
    let without = folder.prints("CLFORGE_LLVM_SPIRV=/absent clforge info");
    assert!(without.contains("llc") && without.contains("apt install llvm-spirv-"), "{without}");
    let without = folder.prints("CLFORGE_CLANG=/absent/clang clforge info");
    assert!(without.contains("missing") && without.contains("/absent/clang"), "{without}");
    folder.refuses("clforge info --device nonesuch", "no device matches `nonesuch`");
}

#[test]
fn build_writes_each_form_and_loses_nothing_on_failure() {
    let folder = Folder::new(&[("k.cl", COPY), ("kept", b"earlier")]);
    assert!(folder.prints("clforge build k.cl -DT=float --emit ir").contains(" x float>"));
    assert!(folder.prints("clforge build k.cl -DT=float --emit asm -k copy").contains("ret"));
    assert!(folder.prints("clforge build k.cl -DT=float --emit report -w -Werror").contains("copy"));
    folder.prints("clforge build k.cl '-DT=unsigned int' -o k.bin");
    assert!(clforge_compiler::Program::from_binary(&folder.read("k.bin")).unwrap().kernel("copy").is_some());

    folder.refuses("clforge build k.cl -o kept", "k.cl:1:31: error: unknown type name 'T'");
    folder.refuses("clforge build k.cl -DT=int -o ./k.cl", "is the source");
    folder.refuses("clforge build k.cl -DT=int -cl-nonesuch", "-cl-nonesuch");
    folder.refuses("clforge build k.cl -DT=int --emit ir -k other", "it has copy");
    folder.refuses("clforge build absent.cl", "cannot read absent.cl");
    assert_eq!((folder.read("kept"), folder.read("k.cl")), (b"earlier".into(), COPY.into()));
}

#[test]
fn run_names_what_is_wrong_with_its_arguments() {
    let folder = Folder::new(&[("k.cl", COPY)]);
    for (arguments, words) in [
        ("1,2", "needs a value for `to`"),
        ("1 2 3", "no parameter left for `3`"),
        ("1 too=2", "has no parameter `too`"),
        ("1,256 zeros:2", "`256` is no value of type uchar"),
        ("1 zeros:99999999999x99999999999", "more than the limit"),
        ("1 2 -o result=r.npy", "no buffer `result`"),
        ("1 2 -o to=absent/r.npy", "cannot write absent/r.npy"),
        ("1 2 -g 1 -l 1x1", "same number of dimensions"),
        ("1,2 zeros:3 --check", "k.cl:1"),
    ] {
        folder.refuses(&format!("clforge run k.cl -DT=uchar {arguments}"), words);
    }
}

#[test]
fn results_are_written_though_diagnostics_cannot_be() {
    let folder = Folder::new(&[("k.cl", &[b"#warning look\n", COPY].concat())]);
    assert_eq!(folder.prints("clforge run k.cl -DT=int 7 0 2>/dev/full"), "to = [7]\n");
    folder.prints("clforge build k.cl -DT=int -o k.bin 2>/dev/full");
    assert!(!folder.read("k.bin").is_empty());
}

#[test]
fn devices_has_a_line_for_each_and_marks_the_default() {
    let folder = Folder::new(&[]);
    let (text, listed) = (folder.prints("clforge devices"), folder.json("clforge devices --json"));
    let default = listed.as_array().unwrap().iter().find(|device| device["default"] == true).unwrap();
    assert_eq!((text.lines().count(), &default["platform"]), (listed.as_array().unwrap().len(), &json!("clforge")));
    assert!(text.contains(&format!("*{} cpu {}", default["index"], default["name"].as_str().unwrap())), "{text}");
}

#[test]
fn several_files_and_standard_input_make_one_program() {
    let folder = Folder::new(&[
        ("main.cl", b"\xef\xbb\xbf#include \"n.h\"\r\nkernel void k(global int *x) { *x += one() + N; }"),
        ("n.h", b"#undef N\n#define N 20"),
    ]);
    folder.prints(
        "mkdir lib; echo '#define N 1' > lib/n.h; printf '#include \"n.h\"\\nint one() { return N; }' > lib/one.cl",
    );
    assert_eq!(folder.prints("clforge run lib/one.cl main.cl 300"), "x = [321]\n");
    assert_eq!(
        folder.prints("printf '\\357\\273\\277int one() { return 2; }' | clforge run - main.cl 300"),
        "x = [322]\n"
    );
    assert_eq!(folder.json("clforge build --json lib/one.cl - < main.cl -I .")["kernels"], json!(["k"]));
    folder.refuses("echo oops | clforge build lib/one.cl -", "<stdin>:1:1");
    folder.refuses("clforge build - - < main.cl", "only once");
    folder.refuses("clforge build lib/one.cl main.cl -o main.cl", "is the source");
}

#[test]
fn json_has_the_results_the_times_and_the_diagnostics() {
    let folder = Folder::new(&[("k.cl", &[b"#warning look\n", COPY].concat())]);
    let report = folder.json("clforge run k.cl -DT=float2 0.1,nan like:from -r 2 --json");
    assert_eq!((&report["buffers"], &report["kernel"]), (&json!({ "to": [[0.1, "NaN"]] }), &json!("copy")));
    assert!(report["build_seconds"].as_f64().unwrap() > 0.0 && report["kernel_seconds"].as_array().unwrap().len() == 2);
    let warning = json!({ "file": "k.cl", "line": 1, "column": 2, "severity": "warning", "message": "look" });
    assert_eq!(report["diagnostics"][0].to_string().replace(" [-W#warnings]", ""), warning.to_string());
    let failure = folder.json("clforge build k.cl --json");
    assert!(
        failure["error"].as_str().unwrap().contains("clBuildProgram")
            && failure["diagnostics"][1]["severity"] == "error"
    );
}

#[test]
fn compare_shows_where_results_differ() {
    // An address is the one result that differs between two runs on one device. The input is large, so that it is not
    // at the same place again.
    let source = b"kernel void k(global int *same, global ulong *x) { x[2] = (ulong)x; }";
    let folder = Folder::new(&[("k.cl", source)]);
    let line = "clforge run k.cl 1,2 zeros:300000 -g 1 --compare built-in";
    let text = folder.prints(line);
    assert!(
        text.starts_with("same: all 2 items are the same\nx: 1 of 300000 items differ") && text.contains("x[2] = "),
        "{text}"
    );
    let report = folder.json(&format!("{line} --json -o x=x.npy"));
    assert_eq!(report["compare"]["differences"]["x"]["first"][0]["index"], 2);
    assert!(report["compare"]["kernel_seconds"][0].is_number());
}

#[test]
fn a_binary_for_several_instruction_sets_runs_on_each_without_llvm() {
    let source = b"typedef struct { short step; float scale; } Rule;
        kernel void k(Rule rule, global float *x) { x[get_global_id(0)] = (x[get_global_id(0)] + rule.step) * rule.scale; }";
    let folder = Folder::new(&[("k.cl", source)]);
    let (sets, least) =
        if cfg!(target_arch = "x86_64") { ("avx512,avx2,sse2,neon", "sse2") } else { ("neon,sse2", "neon") };
    folder.prints(&format!(
        "clforge build k.cl --target {sets} -o all.bin && clforge build k.cl --target {least} -o least"
    ));
    folder.prints("clforge build k.cl -o host.bin");
    let bare = "CLFORGE_CLANG=/absent CLFORGE_CACHE_MIB=0";
    for (limit, file) in [("", "all.bin"), ("avx2", "all.bin"), ("sse2", "all.bin"), ("", "least"), ("", "host.bin")] {
        let line = format!("{bare} CLFORGE_ISA={limit} clforge run {file} '{{scale=2, step=1}}' 1,2");
        assert_eq!(folder.prints(&line), "x = [4.0, 6.0]\n");
    }
    folder.refuses("clforge run all.bin '{1,2}' 1 -g 2 --check", "out of bounds");
    folder.refuses("clforge run all.bin '{1,2}' 1 -DA", "compiled already");
    if cfg!(target_arch = "x86_64") {
        folder.refuses(
            &format!("clforge build k.cl --target neon -o arm.bin && {bare} clforge run arm.bin 1,2 1"),
            "/absent",
        );
        assert_eq!(folder.prints("clforge run arm.bin 1,2 1"), "x = [4.0]\n");
    }
}

#[test]
fn a_binary_has_code_for_the_usual_sizes_of_a_kernel_that_uses_its_groups() {
    let source = b"kernel void line(global int *x) { x[get_global_id(0)] = get_local_id(0); }
        kernel void plane(global int *x) { x[get_global_id(1)] = get_local_id(1); }
        kernel void free(global int *x) { x[get_global_id(0)] = 1; }";
    let folder = Folder::new(&[("k.cl", source)]);
    folder.prints("clforge build k.cl -o k.bin");
    let program = clforge_compiler::Program::from_binary(&folder.read("k.bin")).unwrap();
    let sizes = |name| {
        let kernel = program.kernel(name).unwrap();
        [[64, 1, 1], [16, 16, 1]].map(|size| {
            let mut variant = clforge_compiler::abi::Variant::typical(kernel.signature());
            variant.facts.local_size = Some(size);
            kernel.cached_code(&variant).is_some()
        })
    };
    assert_eq!(["line", "plane", "free"].map(sizes), [[true, false], [false, true], [false, false]]);
}

#[test]
fn parameters_that_spirv_leaves_unnamed_go_by_their_places() {
    let (magic, version, ids) = (0x0723_0203, 0x1_0000, 8);
    let instructions: [(u32, &[u32]); 13] = [
        (17, &[4]),          // OpCapability Addresses
        (17, &[6]),          // OpCapability Kernel
        (14, &[2, 2]),       // OpMemoryModel Physical64 OpenCL
        (15, &[6, 5, 0x6b]), // OpEntryPoint Kernel %5 "k"
        (21, &[1, 32, 0]),   // %1 = OpTypeInt 32 0
        (19, &[2]),          // %2 = OpTypeVoid
        (32, &[3, 5, 1]),    // %3 = OpTypePointer CrossWorkgroup %1
        (33, &[4, 2, 3]),    // %4 = OpTypeFunction %2 %3
        (54, &[2, 5, 0, 4]), // %5 = OpFunction %2 None %4
        (55, &[3, 6]),       // %6 = OpFunctionParameter %3
        (248, &[7]),         // %7 = OpLabel
        (253, &[]),          // OpReturn
        (56, &[]),           // OpFunctionEnd
    ];
    let mut words = vec![magic, version, 0, ids, 0];
    for (opcode, operands) in instructions {
        words.extend([(operands.len() as u32 + 1) << 16 | opcode].iter().chain(operands));
    }
    let folder = Folder::new(&[("k.spv", bytemuck::cast_slice(&words))]);
    assert!(folder.prints("clforge run k.spv arg0=3,5").contains("arg0 = [3, 5]"));
}
