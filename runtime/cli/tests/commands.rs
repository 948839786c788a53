//! The commands as a user runs them, on the built-in device.
#![cfg(all(feature = "cpu", target_os = "linux"))]

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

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

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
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
    assert_eq!(queries["CL_DEVICE_TYPE"], serde_json::json!(["CL_DEVICE_TYPE_CPU"]));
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
fn run_reads_every_layout_of_npy_alike() {
    let (rows, columns) = ([1_i16, 2, 3, 4, 5, 6], [1_i16, 4, 2, 5, 3, 6]);
    let plain = npy("'<i2'", "False", "(2, 3)", rows.map(i16::to_le_bytes).as_flattened());
    let transposed = npy("'>i2'", "True", "(2, 3)", columns.map(i16::to_be_bytes).as_flattened());
    let folder = Folder::new(&[
        ("k.cl", COPY),
        ("a.npy", &plain),
        ("b=1.npy", &transposed),
        ("short.npy", &plain[..plain.len() - 1]),
    ]);
    for file in ["a.npy", "b=1.npy"] {
        assert_eq!(
            folder.prints(&format!("clforge run k.cl -DT=short3 {file} zeros:2")),
            "to = [(1, 2, 3), (4, 5, 6)]\n"
        );
    }
    assert_eq!(folder.prints("clforge run k.cl -DT=short3 a.npy zeros:2 -o to=out.npy"), "");
    let written = folder.read("out.npy");
    let written = npyz::NpyFile::new(written.as_slice()).unwrap();
    assert_eq!((written.shape().to_vec(), written.into_vec::<i16>().unwrap()), (vec![2, 3], rows.into()));

    folder.refuses("clforge run k.cl -DT=float a.npy zeros:6", "holds int16, and the kernel takes float32");
    folder.refuses("clforge run k.cl -DT=short2 a.npy zeros:3", "last dimension, 3");
    folder.refuses("clforge run k.cl -DT=short short.npy zeros:6", "short.npy: it is shorter");
}

#[test]
fn run_passes_vectors_typedefs_structs_and_local_memory() {
    let source = "typedef uint word; typedef struct { uchar a; ushort b; } Pair;
        kernel void other() {}
        kernel void k(word2 add, local word *tile, global const Pair *pairs, global word *sums) {
            size_t i = get_local_id(0);
            tile[i] = pairs[i].a + pairs[i].b;
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[get_global_id(1) * 2 + i] += tile[1 - i] + add.y;
        }";
    let pairs = npy("[('a', '|u1'), ('', '|V1'), ('b', '<u2')]", "False", "(2,)", &[1, 0, 2, 0, 3, 0, 0, 1]);
    let folder = Folder::new(&[("k.cl", source.as_bytes()), ("pairs.npy", &pairs)]);
    let line = "clforge run k.cl -Dword2=uint2 sums=range:2x2 0,1000 2 pairs.npy -g 2x2 -l 2x1 -r 3";
    assert_eq!(folder.prints(&format!("{line} -k k")), "sums = [1259, 1004, 1261, 1006]\n");
    folder.refuses(line, "choose a kernel with --kernel: other, k");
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
