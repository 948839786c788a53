//! Holds the outputs to what the host's own C compiler says of the headers.

use crate::setting::{HEADERS, MODEL, c_compiler, stdout_of, written};
use clforge_generator::ctype::Definition;
use clforge_generator::model::Value;
use clforge_generator::{Document, Output};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

const C_START: &str = r#"
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define _WIN32 1
#define __stdcall
#define CL_ENABLE_BETA_EXTENSIONS
#define INTEGER(x) printf("%s %s%llu\n", #x, (x) < 0 ? "-" : "", (x) < 0 ? -(unsigned long long)(x) : (unsigned long long)(x));
#define FLOAT(x) { double d = (x); unsigned long long b; memcpy(&b, &d, 8); printf("%s %zu %llu\n", #x, sizeof(x), isnan(d) ? 0 : b); }
#define TEXT(x) printf("%s %s\n", #x, x);
#define TYPE(t) printf("%s %zu %zu\n", #t, sizeof(t), _Alignof(t));
#define FIELD(t, f) printf("%s.%s %zu\n", #t, #f, offsetof(t, f));
"#;

const RUST_START: &str = r#"
use clforge_generated::sys::*;
fn integer(name: &str, value: i128) { println!("{name} {value}") }
fn float(name: &str, size: usize, value: f64) { println!("{name} {size} {}", if value.is_nan() { 0 } else { value.to_bits() }) }
fn text(name: &str, value: &str) { println!("{name} {value}") }
macro_rules! INTEGER { ($x:ident) => { integer(stringify!($x), $x as i128) } }
macro_rules! FLOAT { ($x:ident) => { float(stringify!($x), size_of_val(&$x), $x as f64) } }
macro_rules! TEXT { ($x:ident) => { text(stringify!($x), $x) } }
macro_rules! TYPE { ($t:ident) => { println!("{} {} {}", stringify!($t), size_of::<$t>(), align_of::<$t>()) } }
macro_rules! FIELD { ($t:ident, $f:ident) => { integer(concat!(stringify!($t), ".", stringify!($f)).trim_end_matches('_'), core::mem::offset_of!($t, $f) as i128) } }
"#;

/// A call, in C and in Rust alike, for every constant, type and field.
fn calls(bang: &str) -> String {
    let mut out = String::new();
    for constant in &MODEL.constants {
        let kind = match constant.value {
            Value::Integer(_) => "INTEGER",
            Value::Float(_) => "FLOAT",
            Value::Text(_) => "TEXT",
        };
        writeln!(out, "{kind}{bang}({});", constant.name).unwrap();
    }
    for name in MODEL.type_origins.keys().filter(|name| name.starts_with("cl_")) {
        writeln!(out, "TYPE{bang}({name});").unwrap();
        if let Some(Definition::Record(record)) = MODEL.types.resolve(name) {
            for field in &record.fields {
                let escape = if field.name == "type" && bang == "!" { "_" } else { "" };
                writeln!(out, "FIELD{bang}({name}, {}{escape});", field.name).unwrap();
            }
        }
    }
    out
}

static WHAT_C_SAYS: LazyLock<String> = LazyLock::new(|| {
    let dir = tempfile::tempdir().unwrap();
    for folder in ["va", "EGL"] {
        fs::create_dir(dir.path().join(folder)).unwrap();
    }
    for foreign in
        ["d3d9.h", "d3d10.h", "d3d11.h", "d3d9types.h", "dxvahd.h", "wtypes.h", "va/va.h", "EGL/egl.h", "EGL/eglext.h"]
    {
        fs::write(dir.path().join(foreign), "").unwrap();
    }
    let (_, foreign_types) = include_str!("../../data/foreign.h").split_once("/* Foreign types. */").unwrap();
    let version = MODEL.version();
    let mut source = format!(
        "{C_START}{foreign_types}#define CL_TARGET_OPENCL_VERSION {}{}0\n#include <CL/cl.h>\n",
        version.0, version.1
    );
    let headers = HeaderSet::read(&HEADERS).unwrap();
    source
        .extend(headers.files.keys().filter(|name| name.ends_with(".h")).map(|name| format!("#include <CL/{name}>\n")));
    fs::write(dir.path().join("main.c"), format!("{source}int main(void) {{\n{}return 0; }}\n", calls(""))).unwrap();
    stdout_of(
        c_compiler(false).current_dir(&dir).args(["-w", "-I.", "-I"]).arg(&*HEADERS).args(["main.c", "-o", "main"]),
    );
    stdout_of(&mut Command::new(dir.path().join("main")))
});

#[test]
fn the_rust_crate_has_the_c_compilers_values_and_layouts() {
    let dir = written(&MODEL, Output::Rust);
    fs::write(dir.path().join("main.rs"), format!("{RUST_START}fn main() {{\n{}}}\n", calls("!"))).unwrap();
    let features = MODEL.versions.iter().map(|version| version.macro_name()).chain(["beta".into()]);
    let rustc = |arguments: &str| {
        let mut command = Command::new("rustc");
        command.current_dir(&dir).args(["--edition=2024"]).args(arguments.split(' '));
        command
    };
    let mut library = rustc("src/lib.rs --crate-type=lib --crate-name=clforge_generated -Dwarnings");
    stdout_of(library.args(features.map(|feature| format!("--cfg=feature=\"{feature}\""))));
    stdout_of(&mut rustc("main.rs --extern clforge_generated=libclforge_generated.rlib"));
    let rust_says = stdout_of(&mut Command::new(dir.path().join("main")));
    let wrong: Vec<_> = WHAT_C_SAYS.lines().zip(rust_says.lines()).filter(|(c, rust)| c != rust).collect();
    assert_eq!(wrong, []);
    assert_eq!(rust_says.lines().count(), calls("").lines().count());
    assert!(rust_says.contains("cl_image_desc.buffer ") && rust_says.contains("cl_float4 16 16"));
}

#[test]
fn the_json_has_the_c_compilers_values_in_a_form_that_javascript_keeps() {
    let dir = written(&MODEL, Output::Json);
    let document = Document::read(&dir.path().join("opencl.json")).unwrap();
    let c_says: BTreeSet<_> = WHAT_C_SAYS.lines().collect();
    for constant in document.all_constants() {
        let size = if constant.c_type == "cl_float" { 4 } else { 8 };
        let value = match constant.exact_value() {
            Value::Integer(value) => {
                assert_eq!(constant.value.is_number(), value.abs() < 1 << 53, "{}", constant.name);
                value.to_string()
            }
            Value::Float(bits) => format!("{size} {}", if f64::from_bits(bits).is_nan() { 0 } else { bits }),
            Value::Text(text) => text,
        };
        assert!(c_says.contains(&*format!("{} {value}", constant.name)), "{} is not {value}", constant.name);
    }
    assert_eq!(document.all_constants().count(), MODEL.constants.len());
}

#[test]
fn every_define_is_emitted_or_skipped_with_a_reason() {
    let define = Regex::new(r"(?m)^\s*#\s*define\s+(\w+)").unwrap();
    let headers = HeaderSet::read(&HEADERS).unwrap();
    let c_headers = headers.files.iter().filter(|(name, _)| name.ends_with(".h"));
    let defined: BTreeSet<_> =
        c_headers.flat_map(|(_, text)| define.captures_iter(text)).map(|found| found[1].to_owned()).collect();
    let mut accounted: Vec<_> = MODEL.constants.iter().map(|constant| constant.name.clone()).collect();
    accounted
        .extend(MODEL.skipped.iter().filter(|skipped| !skipped.reason.is_empty()).map(|skipped| skipped.name.clone()));
    accounted.sort();
    assert_eq!(accounted, Vec::from_iter(defined));
    let lost: Vec<_> = MODEL.skipped.iter().filter(|skipped| skipped.reason.contains("not a constant")).collect();
    assert!(lost.is_empty(), "{lost:?}");
}
