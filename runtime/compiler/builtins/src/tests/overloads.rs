//! Which functions exist, and their names.

use std::process::Command;

use clforge_frontend::features;
use clforge_ir::mangling::demangled;

use super::interpreter::TARGETS;
use crate::{instantiate, is_builtin, synchronises};

/// The mangled name of each function that clang's header declares for our features.
pub fn declared(standard: &str, without: &str) -> Vec<String> {
    let names = || {
        features::extensions()
            .chain(features::language_features())
            .map(|feature| feature.name)
            .filter(|&name| name != without)
    };
    let toolchain = clforge_frontend::toolchain().unwrap();
    let output = Command::new(&toolchain.clang)
        .args(["-cc1", "-triple=spir64", "-xcl", "-ast-dump=json", "-U__SPIR__", standard])
        .arg(format!("-cl-ext=-all{}", names().map(|name| format!(",+{name}")).collect::<String>()))
        .args(names().map(|name| format!("-D{name}=1")))
        .arg(toolchain.resources.join("include/opencl-c.h"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let key = b"\"mangledName\": \"_Z";
    let name = |start: usize| {
        output.stdout[start + key.len() - 2..]
            .iter()
            .take_while(|&&byte| byte != b'"')
            .map(|&byte| byte as char)
            .collect()
    };
    memchr::memmem::find_iter(&output.stdout, key).map(name).collect()
}

#[test]
fn every_function_that_clang_declares_for_our_features_is_built_in() {
    let mut names =
        [declared("-cl-std=CL3.0", ""), declared("-cl-std=CL3.0", "__opencl_c_generic_address_space")].concat();
    names.sort();
    names.dedup();
    assert!(names.len() > 10_000, "only {} are declared", names.len());
    let built = |name: &str| instantiate(name, TARGETS[0]).is_some_and(|function| function.verify().is_ok());
    let missing: Vec<_> = names.iter().filter(|name| !built(name)).map(|name| demangled(name)).collect();
    assert!(missing.is_empty(), "{} are missing or ill-formed: {missing:#?}", missing.len());
}

#[test]
fn other_overloads_are_not_built_in() {
    let others = [
        "_Z3sini",
        "_Z3sinff",
        "_Z3powfd",
        "_Z3maxDv2_iDv4_i",
        "_Z6vload4mPv",
        "_Z13convert_int_xf",
        "_Z4mainv",
        "getpid",
    ];
    let broken = ["", "_Z", "_Z3sin", "_Z9sinf", "_Z3sinS_", "_Z3sinDv5_f", "_Z1éf", "_Z99999999999999999999999a"];
    for name in others.into_iter().chain(broken).chain([&*format!("_Z3sin{}f", "P".repeat(100_000))]) {
        assert!(!is_builtin(name), "{name}");
    }
}

#[test]
fn names_read_as_in_the_source() {
    assert_eq!(demangled("_Z6remquoDv4_fS_PU3AS1Dv4_i"), "remquo(float4, float4, global int4*)");
    assert_eq!(demangled("_Z4area5ShapePU3AS3KS_"), "area(Shape, local Shape*)");
    assert_eq!(demangled("plain"), "plain");
}

#[test]
fn only_functions_that_involve_other_work_items_synchronise() {
    let names =
        ["_Z7barrierj", "_Z21work_group_reduce_addi", "_Z13sub_group_anyi", "_Z17wait_group_eventsiP9ocl_event"];
    assert!(names.into_iter().all(synchronises));
    assert!(!["_Z12get_group_idj", "_Z16get_sub_group_idv", "_Z3sinf"].into_iter().any(synchronises));
}
