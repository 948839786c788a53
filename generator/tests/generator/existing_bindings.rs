//! What Perl's OpenCL module and the users of opencl-sys need of the outputs that are made for them.

use crate::setting::{HEADERS, MODEL, c_compiler, here, outcome, stdout_of, written};
use clforge_generator::audit::Audit;
use clforge_generator::model::{Count, Value};
use clforge_generator::{Document, Output};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[test]
fn a_perl_module_built_from_the_xs_tables_knows_constants_and_names() {
    let dir = written(&MODEL, Output::Xs);
    fs::copy(here("programs/Tables.xs"), dir.path().join("Tables.xs")).unwrap();
    clforge_headers::HeaderSet::read(&HEADERS).unwrap().write(dir.path()).unwrap();
    fs::write(dir.path().join("Tables.pm"), "package Tables; require XSLoader; XSLoader::load(); 1;\n").unwrap();
    let makefile = "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Tables', INC => '-I.', OPTIMIZE => '-O0');\n";
    fs::write(dir.path().join("Makefile.PL"), makefile).unwrap();
    stdout_of(Command::new("perl").arg("Makefile.PL").current_dir(&dir));
    stdout_of(Command::new("make").current_dir(&dir));
    let script = "print join ' ', Tables::CL::DEVICE_NAME, Tables::CL::MEM_PROTECTED_ALLOC_ARM, Tables::CL::HALF_MAX, \
                  (map Tables::enum_name($_), 0x1183, 0x105B, 0x4000), map Tables::error_name($_), 0, -1, -11, 0x40D5";
    assert_eq!(
        stdout_of(Command::new("perl").args(["-Mblib", "-MTables", "-e", script]).current_dir(&dir)),
        "4139 68719476736 65504 PROGRAM_BUILD_LOG DEVICE_IL_VERSION DEVICE_COMPUTE_CAPABILITY_MAJOR_NV \
         SUCCESS DEVICE_NOT_FOUND BUILD_PROGRAM_FAILURE INVALID_GRALLOC_OBJECT_IMG"
    );
}

/// The size of a type in `getinfo.txt`, if the module's `gengetinfo` can convert it, alone or in a list.
fn size_to_perl(ty: &str, is_list: bool) -> Option<usize> {
    let sizes = [
        (1, "cl_char,cl_uchar"),
        (4, "cl_int,cl_uint,cl_bool,cl_GLenum,cl_GLint,cl_GLuint,cl_build_status,cl_command_type,cl_addressing_mode"),
        (4, "cl_filter_mode,cl_mem_object_type,cl_device_local_mem_type,cl_device_mem_cache_type"),
        (4, "cl_kernel_arg_access_qualifier,cl_kernel_arg_address_qualifier,cl_program_binary_type"),
        (8, "cl_long,cl_ulong,cl_bitfield,cl_mem_flags,cl_device_type,cl_device_fp_config,cl_device_exec_capabilities"),
        (8, "cl_command_queue_properties,cl_kernel_arg_type_qualifier,cl_context_properties"),
        (8, "::size_t,void*,cl_platform_id,cl_device_id,Device"),
        (8, if is_list { "" } else { "cl::Context,cl::CommandQueue,cl::Memory,cl::Program" }),
    ];
    sizes.into_iter().find(|(_, names)| names.split(',').any(|name| name == ty)).map(|(size, _)| size)
}

#[test]
fn each_row_of_getinfo_txt_has_a_type_that_perl_converts_and_that_fills_the_result() {
    let text = &Output::Xs.emit(&MODEL)["getinfo.txt"];
    assert_eq!(text.lines().count(), MODEL.queries.len());
    for (row, query) in text.lines().zip(&MODEL.queries) {
        let [_, name, ty] = row.split(", ").collect::<Vec<_>>()[..] else { panic!("{row}") };
        let size = MODEL.types.size_of(&query.result.element);
        let fits = match ty.strip_prefix("VECTOR_CLASS<").and_then(|rest| rest.strip_suffix('>')) {
            _ if ["CL_IMAGE_FORMAT", "CL_PROGRAM_BINARIES"].contains(&name) => continue,
            Some(element) => size_to_perl(element.trim(), true).is_some_and(|element| size.is_multiple_of(element)),
            None if ty == "STRING_CLASS" => query.result.is_string(),
            None if ty == "cl::size_t<3>" => (size, query.result.count) == (8, Count::Exactly(3)),
            None => size_to_perl(ty, false) == Some(size) && query.result.count == Count::One,
        };
        assert!(fits, "{row}");
    }
    for expected in [
        "cl_platform_info, CL_PLATFORM_NAME, STRING_CLASS",
        "cl_device_info, CL_DEVICE_MAX_WORK_ITEM_SIZES, VECTOR_CLASS< ::size_t>",
        "cl_device_info, CL_DEVICE_SVM_CAPABILITIES, cl_bitfield",
        "cl_device_info, CL_DEVICE_PARTITION_PROPERTIES, VECTOR_CLASS<cl_context_properties>",
        "cl_device_info, CL_DEVICE_PCI_BUS_INFO_KHR, VECTOR_CLASS<cl_uint>",
        "cl_device_info, CL_DEVICE_EXTENSIONS_WITH_VERSION, VECTOR_CLASS<cl_uchar>",
        "cl_kernel_work_group_info, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, cl::size_t<3>",
        "cl_program_build_info, CL_PROGRAM_BINARY_TYPE, cl_program_binary_type",
        "cl_gl_texture_info, CL_GL_TEXTURE_TARGET, cl_GLenum",
    ] {
        assert!(text.lines().any(|line| line == expected), "{expected}");
    }
}

#[test]
fn default_h_gives_older_headers_each_constant_with_its_value_but_no_newer_version() {
    let dir = written(&MODEL, Output::Xs);
    let mut program = "#define CL_TARGET_OPENCL_VERSION 110\n#include <CL/opencl.h>\n#include \"default.h\"\n\
                       #ifdef CL_VERSION_1_2\n#error the module would call functions that are not declared\n#endif\n"
        .to_owned();
    for constant in MODEL.constants.iter().filter(|constant| !constant.name.starts_with("CL_VERSION_")) {
        if let (name, Value::Integer(value)) = (&constant.name, &constant.value) {
            program += &format!("_Static_assert((cl_ulong)({name}) == {}ULL, \"{name}\");\n", *value as u64);
        }
    }
    fs::write(dir.path().join("old.c"), program).unwrap();
    stdout_of(c_compiler(false).current_dir(&dir).args(["-fsyntax-only", "old.c", "-I"]).arg(&*HEADERS));
}

/// The checked-in replacement for opencl-sys, which has what newer headers add to the pinned ones.
fn replacement() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../generated/tables/opencl-sys")
}

#[test]
fn a_user_of_opencl_sys_builds_and_runs_with_a_patch_in_its_manifest() {
    let user = tempfile::tempdir().unwrap();
    let features = "'static', 'CL_VERSION_1_2', 'CL_ENABLE_BETA_EXTENSIONS', 'cl_apple_contextloggingfunctions'";
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[[bin]]\nname = 'user'\npath = '{}'\n[workspace]\n\
         [features]\nunions = ['opencl-sys/CL_HAS_ANON_UNION']\n\
         [dependencies]\nopencl-sys = {{ version = '0.6', features = [{features}] }}\n\
         [patch.crates-io]\nopencl-sys = {{ path = '{}' }}\n",
        here("programs/opencl_sys_user.rs").display(),
        replacement().display(),
    );
    fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
    for features in ["", "unions"] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--offline", "--target-dir=target", "--features", features]).current_dir(&user);
        // A warning would be part of the outcome. The first two codes are the ICD loader's, for null objects.
        assert_eq!(outcome(&mut cargo), (0, "[-34, -44, -1127] -1002 0xff000000 1 8 21".into()));
    }
}

#[test]
fn the_replacement_for_opencl_sys_has_each_constant_and_function_as_the_headers_do() {
    let document = Document::built_in();
    let audit = Audit::of(&replacement(), &document).unwrap();
    assert!(audit.wrong.is_empty() && audit.right > document.constants.len() + document.functions.len(), "{audit}");
    let is_limit =
        |name: &String| document.constants.iter().any(|c| c.name == *name && c.source.header == "cl_platform.h");
    assert_eq!(audit.missing.iter().find(|name| !is_limit(name)), None);
}
