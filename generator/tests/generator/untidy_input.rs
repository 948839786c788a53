//! Headers as people save them give the same output as clean ones, and their text stays text.

use crate::setting::{DECLARATIONS, c_compiler, check_rust, here, small_headers, stdout_of, written};
use clforge_generator::{Document, Facts, Model, Output};
use clforge_headers::HeaderSet;
use std::fs;
use std::process::Command;

/// Saves `text` with a random choice of harmless oddities.
fn untidy(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let end: &[u8] = if random.bool() { b"\r\n" } else { b"\n" };
    let mut bytes = if random.bool() { b"\xEF\xBB\xBF".to_vec() } else { Vec::new() };
    for line in text.lines() {
        for (index, word) in line.split(' ').enumerate() {
            let continued = [b" \\", end, b"  "].concat();
            let gaps: [&[u8]; 4] = [b" ", b"\t", b"   ", &continued];
            bytes.extend(if index > 0 { gaps[random.usize(..4)] } else { b"" });
            bytes.extend(word.bytes());
        }
        if line.starts_with("#define CL_") {
            bytes.extend([&b""[..], b" \t", b" /* M\xFCller \xA9 */", b" // caf\xE9"][random.usize(..4)]);
            if random.u8(..4) == 0 {
                bytes.extend([end, b"/* d\xE9j\xE0 vu */"].concat());
            }
        }
        bytes.extend(end);
    }
    bytes
}

#[test]
fn line_ends_marks_spacing_continuations_and_comments_change_nothing() {
    let outputs = |model: Model| Output::ALL.map(|output| output.emit(&model));
    let clean = outputs(Model::read(&here("fixtures")).unwrap());
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("my h\u{e9}aders (2)");
        fs::create_dir(&dir).unwrap();
        for (name, text) in HeaderSet::read(&here("fixtures")).unwrap().files {
            fs::write(dir.join(name), untidy(&text, &mut random)).unwrap();
        }
        assert!(outputs(Model::read(&dir).unwrap()) == clean, "seed {seed}");
    }
}

#[test]
fn random_integers_keep_their_value_in_any_spelling() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut spell = || {
        let (bits, shift) = (random.u64(..) >> random.u32(..64), random.u32(..64));
        match random.u8(..5) {
            0 => (format!("0x{bits:X}"), i128::from(bits)),
            1 => (format!("0{bits:o}ULL"), bits.into()),
            2 => (format!("((cl_int){bits}u)"), (bits as i32).into()),
            3 => (format!("((cl_bitfield){bits}u << {shift})"), (bits << shift).into()),
            _ => (format!("(~(cl_long){bits}u)"), (!(bits as i64)).into()),
        }
    };
    let cases: Vec<_> = (0..500).map(|_| spell()).collect();
    let text: String =
        cases.iter().enumerate().map(|(index, (text, _))| format!("#define CL_N{index} {text}\n")).collect();
    let dir = written(&Model::read(small_headers(&text).path()).unwrap(), Output::Json);
    let document = Document::read(&dir.path().join("opencl.json")).unwrap();
    let found = document.constants.iter().filter(|constant| constant.source.header == "cl_ext.h");
    let found: Vec<_> = found.map(|constant| constant.exact_value().integer().unwrap()).collect();
    assert_eq!(found, Vec::from_iter(cases.iter().map(|(_, value)| *value)));
}

#[test]
#[cfg(unix)]
fn strings_and_file_names_are_escaped_for_each_format() {
    let headers = small_headers("");
    let text = "#include <CL/cl.h>\n#define CL_TEXT \"a\\\"b\\\\c\\n*/ /* <x> \u{e9}\"\n\n/* cl_device_info */\n#define CL_DEVICE_ODD 0x7777\n";
    fs::write(headers.path().join("CL/[a|*b*] \u{e9}'.h"), text).unwrap();
    let model = Model::read(headers.path()).unwrap();

    let json = written(&model, Output::Json);
    let document = Document::read(&json.path().join("opencl.json")).unwrap();
    assert_eq!(document.constants.iter().find(|c| c.name == "CL_TEXT").unwrap().value, "a\"b\\c\n*/ /* <x> \u{e9}");
    let docs = Output::Docs.emit(&model);
    assert!(docs["queries.md"].contains("[&#91;a&#124;&#42;b&#42;&#93; &#233;'.h]("));
    assert!(docs["man/clGetDeviceInfo.3"].contains("from [a|*b*] \\[u00E9]'.h\n"));
    check_rust(&written(&model, Output::Rust));
}

#[test]
fn the_prose_of_a_data_file_stays_text_in_every_output() {
    let prose = ".so \"\"\" \\N \\ */ /* ??/ | [x](y) <b> ``` @rows \u{e9}\u{202e} \\";
    let dir = tempfile::tempdir().unwrap();
    let rows = format!(
        "meaning\tclFinish\t{prose}\nmeaning\tCL_INVALID_VALUE\t{prose}\t{prose}\nmeaning\tCL_MAP_READ\t{prose}\n\
         note\t*\tcommand_queue\t{prose}\n"
    );
    fs::write(dir.path().join("data.tsv"), rows).unwrap();
    let model = Model::new(DECLARATIONS.clone(), &Facts::read(&dir.path().join("data.tsv")).unwrap());

    check_rust(&written(&model, Output::Rust));
    let c = written(&model, Output::C);
    stdout_of(
        c_compiler(false).current_dir(&c).args("-std=c99 -Wall -Werror -fsyntax-only -xc opencl_loader.h".split(' ')),
    );
    let script = "import sys, clforge_opencl as cl; assert cl.InvalidValueError.__doc__ == ' '.join([sys.argv[1]] * 2)";
    stdout_of(
        Command::new("python3")
            .args(["-Werror", "-c", script, prose])
            .current_dir(written(&model, Output::Python).path()),
    );
    let docs = Output::Docs.emit(&model);
    assert!(!docs["man/clFinish.3"].contains("\n.so") && !docs["man/clFinish.3"].contains("\\N"));
    assert!(!["<b>", "[x]", "``` @", "| [x"].iter().any(|markup| docs["functions/clFinish.md"].contains(markup)));
}
