//! Each output, used by the tool that it is meant for.

use crate::setting::{MODEL, c_compiler, contents, here, outcome, stdout_of, written};
use clforge_generator::Output;
use clforge_generator::ctype::Definition;
use regex::Regex;
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

#[test]
fn the_c_header_names_values_in_c_and_in_cxx() {
    let dir = written(&MODEL, Output::C);
    for (cpp, language) in [(false, ["-xc", "-std=c99"]), (true, ["-xc++", "-std=c++11"])] {
        let mut compiler = c_compiler(cpp);
        compiler.current_dir(&dir).args(language).args("-Wall -Wextra -pedantic -Werror -I. -o names".split(' '));
        stdout_of(compiler.arg(here("programs/names.c")));
        assert_eq!(
            stdout_of(&mut Command::new(dir.path().join("names"))),
            "CL_DEVICE_NOT_FOUND CL_INVALID_GRALLOC_OBJECT_IMG unknown\nCL_BUILD_NONE CL_DEVICE_IL_VERSION\n\
             CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | 0x1000000000000000\nCL_DEVICE_TYPE_ALL\n0\nCL_MAP_ 26 26\n"
        );
    }
}

#[test]
fn the_man_pages_pass_mandoc_and_list_each_query_with_its_values() {
    let dir = written(&MODEL, Output::Docs);
    let man = dir.path().join("man");
    let pages: Vec<_> = contents(&man).into_iter().map(|(path, _)| path).collect();
    assert_eq!(pages.len(), MODEL.functions.len());
    assert_eq!(
        outcome(Command::new("mandoc").args(["-Tlint", "-Wstyle"]).args(&pages).current_dir(&man)),
        (0, String::new())
    );
    let page = stdout_of(Command::new("mandoc").args(["-Thtml", "clGetProgramBuildInfo.3"]).current_dir(&man));
    for expected in [
        "<table class=\"tbl\"",
        "CL_PROGRAM_BUILD_LOG",
        "cl_build_status",
        "CL_BUILD_IN_PROGRESS = -3",
        "CL_PROGRAM_BINARY_TYPE_LIBRARY",
        "The errors and warnings of the last build",
        "param_value_size_ret",
        "CL_INVALID_PROGRAM",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
}

#[test]
fn a_crate_outside_the_workspace_uses_the_rust_output_without_std_and_chooses_features() {
    let (generated, user) = (written(&MODEL, Output::Rust), tempfile::tempdir().unwrap());
    let cargo = |features: &str, command: &str, target: &str, source: &str| {
        let manifest = format!(
            "[package]\nname = 'user'\nedition = '2024'\n{target}\npath = 'user.rs'\n[profile.dev]\npanic = 'abort'\n[workspace]\n\
             [dependencies]\nclforge-generated = {{ path = '{}', default-features = false, features = [{features}] }}\n",
            generated.path().display()
        );
        fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(user.path().join("user.rs"), source).unwrap();
        outcome(
            Command::new(env!("CARGO"))
                .args([command, "--quiet", "--offline", "--target-dir=target"])
                .current_dir(&user),
        )
    };
    // A second panic handler would be an error if anything brought in `std`.
    let no_std = "#![no_std]\nuse clforge_generated::*;\n#[panic_handler] fn halt(_: &core::panic::PanicInfo) -> ! { loop {} }\n\
                  pub fn error() -> &'static dyn core::error::Error { &Error::INVALID_IMAGE_DESCRIPTOR }\n";
    let library = "[lib]\ncrate-type = ['staticlib']";
    assert_eq!(cargo("'CL_VERSION_1_2'", "check", library, no_std), (0, String::new()));
    let names =
        ["sys::CL_MEM_SVM_ATOMICS", "query::CL_QUEUE_SIZE", "sys::CL_COMMAND_BUFFER_FLAGS_KHR", "sys::clFinish"];
    let (_, message) = cargo(
        "'CL_VERSION_1_2'",
        "check",
        library,
        &format!("{no_std}pub use clforge_generated::{{{}}};", names.join(",")),
    );
    assert!(names.iter().all(|name| message.contains(&format!("`clforge_generated::{name}`"))), "{message}");

    let linked = format!(
        "pub use clforge_generated::{{{}}};\nuse clforge_generated::*;\n\
         fn main() {{ let finish: sys::clFinish_t = clFinish; print!(\"{{}}\", Error(unsafe {{ finish(std::ptr::null_mut()) }})) }}",
        names.join(",")
    );
    let ran = cargo("'CL_VERSION_2_0', 'beta', 'link'", "run", "[[bin]]\nname = 'user'", &linked);
    assert_eq!(ran, (0, "CL_INVALID_COMMAND_QUEUE".into()));

    let old = "pub use clforge_generated::sys::{clCreateCommandQueue, clEnqueueBarrier, clTerminateContextKHR};";
    let (_, message) = cargo("'CL_VERSION_1_2', 'link'", "check", library, old);
    assert!(message.contains("no `clTerminateContextKHR`"), "no loader exports it: {message}");
    let (_, message) = cargo("'CL_VERSION_1_2', 'link'", "check", "[lib]", &old.replace(", clTerminateContextKHR", ""));
    assert!(message.contains("since OpenCL 1.2; use `clEnqueueBarrierWithWaitList`"), "{message}");
    assert!(!message.contains("since OpenCL 2.0"), "{message}");
}

#[test]
fn every_link_within_the_reference_leads_to_a_page_and_a_heading() {
    let pages = Output::Docs.emit(&MODEL);
    let anchor = |heading: &str| heading.to_lowercase().replace(['`', ','], "").replace(' ', "-");
    let (link, mut count) = (Regex::new(r"\]\((?:\.\./)?([\w/]+\.md)#?([\w-]*)\)").unwrap(), 0);
    let targets: BTreeSet<_> =
        pages.values().flat_map(|text| link.captures_iter(text)).map(|found| found.extract().1).collect();
    for [page, heading] in targets {
        let mut headings = pages[page].lines().filter_map(|line| line.strip_prefix("## "));
        assert!(heading.is_empty() || headings.any(|found| anchor(found) == heading), "{page}#{heading}");
        count += 1;
    }
    assert!(count > MODEL.functions.len());
}

#[test]
fn python_structs_have_the_c_compilers_layouts() {
    let dir = written(&MODEL, Output::Python);
    let mut script = String::from("import ctypes, clforge_opencl as cl\n");
    for (name, class) in [
        ("cl_image_desc", "ImageDesc"),
        ("cl_name_version", "NameVersion"),
        ("cl_mem_ion_host_ptr", "MemIonHostPtr"),
        ("cl_float3", "Float3"),
    ] {
        let Some(Definition::Record(record)) = MODEL.types.resolve(name) else { panic!("{name}") };
        script += &format!("assert ctypes.sizeof(cl.{class}) == {}\n", record.size);
        script
            .extend(record.fields.iter().map(|it| format!("assert cl.{class}.{}.offset == {}\n", it.name, it.offset)));
    }
    stdout_of(Command::new("python3").args(["-c", &script]).current_dir(&dir));
}
