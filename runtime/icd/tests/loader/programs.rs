//! Builds, links and binaries.

use std::ffi::{CStr, c_void};
use std::fs;
use std::sync::atomic::{AtomicI32, Ordering};

use crate::host::*;
use crate::process::{self, alone};

/// Status, binary type and options.
fn state(host: Host, program: cl_program) -> (cl_build_status, cl_program_binary_type, String) {
    (
        value!(cl_build_status, clGetProgramBuildInfo(program, host.device, CL_PROGRAM_BUILD_STATUS)),
        value!(cl_program_binary_type, clGetProgramBuildInfo(program, host.device, CL_PROGRAM_BINARY_TYPE)),
        text!(clGetProgramBuildInfo(program, host.device, CL_PROGRAM_BUILD_OPTIONS)),
    )
}

fn save(program: cl_program) -> Vec<u8> {
    let mut binary = vec![0; value!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))];
    let mut list = [binary.as_mut_ptr()];
    cl!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, size_of_val(&list), list.as_mut_ptr().cast(), null_mut()))
        .unwrap();
    binary
}

fn load(host: Host, binary: &[u8]) -> Result<cl_program, Error> {
    let mut status = 1;
    let program = create!(clCreateProgramWithBinary(
        host.context,
        1,
        &host.device,
        &binary.len(),
        &mut binary.as_ptr(),
        &mut status
    ));
    assert_eq!(Error::check(status), program.map(drop));
    program
}

fn compile(host: Host, source: &str) -> cl_program {
    let (program, header) = (host.source(source), host.source("#define SEVEN 7"));
    cl!(clCompileProgram(program, 0, null(), null(), 1, &header, &mut c"deep/seven.h".as_ptr(), None, null_mut()))
        .unwrap();
    program
}

fn link(host: Host, options: &CStr, parts: &[cl_program]) -> (cl_program, Result<(), Error>) {
    let (mut code, count) = (1, parts.len() as u32);
    let program = raw!(clLinkProgram(
        host.context,
        0,
        null(),
        options.as_ptr(),
        count,
        parts.as_ptr(),
        None,
        null_mut(),
        &mut code
    ));
    (program, Error::check(code))
}

#[test]
fn queries_describe_the_last_build() {
    let (host, none) = (Host::new(), CL_PROGRAM_BINARY_TYPE_NONE);
    let program = host.source(writing("N"));
    assert_eq!(state(host, program), (CL_BUILD_NONE, none, "".into()));
    assert_eq!((kernel_of(program, "k"), save(program)), (Err(Error::INVALID_PROGRAM_EXECUTABLE), vec![]));
    assert_eq!(build(program, "-no-such-option"), Err(Error::INVALID_BUILD_OPTIONS));
    assert!(host.log(program).contains("-no-such-option"));
    assert_eq!(build(program, "-DN=unheard_of"), Err(Error::BUILD_PROGRAM_FAILURE));
    assert_eq!(state(host, program), (CL_BUILD_ERROR, none, "-DN=unheard_of".into()));
    assert!(host.log(program).contains("unheard_of"));

    build(program, r#"-D "N=1 + 2""#).unwrap();
    assert_eq!(state(host, program), (CL_BUILD_SUCCESS, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, r#"-D "N=1 + 2""#.into()));
    assert_eq!((host.log(program), host.answer(program)), ("".into(), 3));
    assert_eq!(text!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)), "k");
    assert_eq!(kernel_of(program, "other"), Err(Error::INVALID_KERNEL_NAME));
    kernel_of(program, "k").unwrap();
    assert_eq!(build(program, "-DN=4"), Err(Error::INVALID_OPERATION));
}

#[test]
fn objects_and_libraries_keep_their_type_through_saving() {
    let host = Host::new();
    let object =
        load(host, &save(compile(host, "#include \"deep/seven.h\"\nint seven(void) { return SEVEN; }"))).unwrap();
    assert_eq!(state(host, object), (CL_BUILD_NONE, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, "".into()));
    let library = load(host, &save(link(host, c"-create-library", &[object]).0)).unwrap();
    assert_eq!(state(host, library).1, CL_PROGRAM_BINARY_TYPE_LIBRARY);
    let user = compile(host, &format!("int seven(void);{}", writing("seven()")));
    let (whole, linked) = link(host, c"", &[user, library]);
    assert_eq!((linked, host.answer(whole)), (Ok(()), 7));
    let reloaded = load(host, &save(whole)).unwrap();
    build(reloaded, "").unwrap();
    assert_eq!(host.answer(reloaded), 7);

    assert_eq!(build(whole, ""), Err(Error::INVALID_OPERATION));
    assert_eq!(link(host, c"", &[user, host.source(";")]), (null_mut(), Err(Error::INVALID_OPERATION)));
    assert_eq!(link(host, c"-DN", &[user]), (null_mut(), Err(Error::INVALID_LINKER_OPTIONS)));
}

#[test]
fn an_undefined_function_fails_the_build_or_the_link_even_if_the_host_has_one() {
    let (host, source) = (Host::new(), format!("int rand(void);{}", writing("rand()")));
    let program = host.source(&source);
    assert_eq!(build(program, ""), Err(Error::BUILD_PROGRAM_FAILURE));
    let (linked, outcome) = link(host, c"", &[compile(host, &source)]);
    assert_eq!(outcome, Err(Error::LINK_PROGRAM_FAILURE));
    for program in [program, linked] {
        assert!(host.log(program).contains("rand"));
        cl!(clReleaseProgram(program)).unwrap();
    }
    cl!(clUnloadPlatformCompiler(platform())).unwrap();
}

#[test]
fn a_damaged_binary_is_refused() {
    let host = Host::new();
    let binary = save(host.program(writing(5), ""));
    let mut altered = binary.clone();
    altered[binary.len() / 2] ^= 4;
    for damaged in [&binary[..1], &binary[..binary.len() - 1], &altered, b"\x7fELF"] {
        assert_eq!(load(host, damaged), Err(Error::INVALID_BINARY));
    }
    assert_eq!(load(host, &[]), Err(Error::INVALID_VALUE));
}

#[test]
fn a_build_with_a_callback_reports_its_end_and_may_be_released_there() {
    extern "C" fn note(program: cl_program, status: *mut c_void) {
        let ended = value!(i32, clGetProgramBuildInfo(program, device(), CL_PROGRAM_BUILD_STATUS));
        cl!(clReleaseProgram(program)).unwrap();
        // SAFETY: the test waits for this store.
        unsafe { AtomicI32::from_ptr(status.cast()) }.store(ended, Ordering::SeqCst);
    }
    let host = Host::new();
    for (source, expected) in [(writing(5), CL_BUILD_SUCCESS), (writing(")"), CL_BUILD_ERROR)] {
        let status = AtomicI32::new(1);
        cl!(clBuildProgram(host.source(source), 0, null(), null(), Some(note), status.as_ptr().cast())).unwrap();
        eventually(|| status.load(Ordering::SeqCst) != 1);
        assert_eq!(status.into_inner(), expected);
    }
}

#[test]
fn null_and_zero_arguments_get_their_codes() {
    let (host, invalid) = (Host::new(), Err(Error::INVALID_VALUE));
    let program = host.source(writing(5));
    assert_eq!(cl!(clBuildProgram(program, 0, &host.device, null(), None, null_mut())), invalid);
    assert_eq!(cl!(clBuildProgram(program, 0, null(), null(), None, untyped(&0))), invalid);
    assert_eq!(cl!(clBuildProgram(program, 1, &null_mut(), null(), None, null_mut())), Err(Error::INVALID_DEVICE));
    assert_eq!(cl!(clCompileProgram(program, 0, null(), null(), 1, &program, null_mut(), None, null_mut())), invalid);
    assert!(raw!(clLinkProgram(host.context, 0, null(), null(), 0, null(), None, null_mut(), null_mut())).is_null());
    assert_eq!(create!(clCreateProgramWithSource(host.context, 1, &mut null(), null())).map(drop), invalid);
    assert_eq!(cl!(clGetProgramInfo(program, 0, 0, null_mut(), null_mut())), invalid);
    assert_eq!(
        cl!(clGetProgramBuildInfo(program, null_mut(), 0, 0, null_mut(), null_mut())),
        Err(Error::INVALID_DEVICE)
    );
    let address = |name: &CStr| raw!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
    assert!(address(c"").is_null() && !address(c"clGetKernelSuggestedLocalWorkSizeKHR").is_null());
}

#[test]
fn source_builds_as_people_save_it() {
    let host = Host::new();
    let mut parts =
        [&b"\xef\xbb\xbf// \xe9t\xe9\r\nkernel void k(global int *out) {\0"[..], b" *out = \\\r\n 6; }\0\0"];
    let lengths = parts.map(<[u8]>::len);
    let mut strings = parts.each_mut().map(|part| part.as_ptr().cast());
    let program = create!(clCreateProgramWithSource(host.context, 2, strings.as_mut_ptr(), lengths.as_ptr())).unwrap();
    build(program, "").unwrap();
    assert_eq!(host.answer(program), 6);
    assert!(list!(u8, clGetProgramInfo(program, CL_PROGRAM_SOURCE)).unwrap().starts_with(&parts[0][..12]));
}

#[test]
fn spir_v_runs_with_its_specialisation_constants() {
    let instruction =
        |opcode: u32, operands: &[u32]| [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat();
    // kernel void k(global int *out) { *out = constant 9, whose default is 5; }
    let words = [
        vec![0x0723_0203, 0x1_0000, 0, 9, 0],
        instruction(17, &[4]),                // Capability Addresses
        instruction(17, &[6]),                // Capability Kernel
        instruction(14, &[2, 2]),             // MemoryModel Physical64 OpenCL
        instruction(15, &[6, 6, 'k'.into()]), // EntryPoint Kernel %6 "k"
        instruction(71, &[5, 1, 9]),          // Decorate %5 SpecId 9
        instruction(19, &[1]),                // %1 = TypeVoid
        instruction(21, &[2, 32, 0]),         // %2 = TypeInt 32
        instruction(32, &[3, 5, 2]),          // %3 = TypePointer CrossWorkgroup %2
        instruction(33, &[4, 1, 3]),          // %4 = TypeFunction %1 %3
        instruction(50, &[2, 5, 5]),          // %5 = SpecConstant %2 5
        instruction(54, &[1, 6, 0, 4]),       // %6 = Function %1 None %4
        instruction(55, &[3, 7]),             // %7 = FunctionParameter %3
        instruction(248, &[8]),               // %8 = Label
        instruction(62, &[7, 5]),             // Store %7 %5
        instruction(253, &[]),                // Return
        instruction(56, &[]),                 // FunctionEnd
    ]
    .concat();
    let host = Host::new();
    let from_il = |words: &[u32]| create!(clCreateProgramWithIL(host.context, untyped(words), size_of_val(words)));
    assert_eq!(from_il(&words[1..]), Err(Error::INVALID_VALUE));
    let program = from_il(&words).unwrap();
    assert_eq!(list!(u32, clGetProgramInfo(program, CL_PROGRAM_IL)).unwrap(), words);
    build(program, "").unwrap();
    assert_eq!(host.answer(program), 5);
    let specialize = |id, size| cl!(clSetProgramSpecializationConstant(program, id, size, untyped(&77u64)));
    assert_eq!([specialize(8, 4), specialize(9, 8)], [Err(Error::INVALID_SPEC_ID), Err(Error::INVALID_VALUE)]);
    specialize(9, 4).and(build(program, "")).unwrap();
    assert_eq!(host.answer(program), 77);
}

#[test]
fn a_missing_compiler_has_its_own_code_and_a_log() {
    alone(&[("CLFORGE_CLANG", "/no/such/clang"), ("CLFORGE_CACHE_MIB", "0")], || {
        let host = Host::new();
        let program = host.source(writing(5));
        assert_eq!(value!(cl_bool, clGetDeviceInfo(host.device, CL_DEVICE_COMPILER_AVAILABLE)), CL_FALSE);
        assert_eq!(build(program, ""), Err(Error::COMPILER_NOT_AVAILABLE));
        assert!(host.log(program).contains("clang"));
    });
}

#[test]
fn the_cache_may_be_shared_stale_damaged_or_unwritable() {
    if let Some(expected) = process::role() {
        let host = Host::new();
        let program = host.program(format!("#include \"n.h\"\n{}", writing("N")), "-I .");
        return assert_eq!(host.answer(program).to_string(), expected);
    }
    let folder = tempfile::tempdir().unwrap();
    let (header, cache) = (folder.path().join("n.h"), folder.path().join("cache"));
    let start =
        |expected, cache| process::again(expected).current_dir(&folder).env("XDG_CACHE_HOME", cache).spawn().unwrap();
    fs::write(&header, "#define N 1").unwrap();
    for child in [(); 3].map(|()| start("1", &cache)) {
        process::output(child);
    }
    fs::write(&header, "#define N 2").unwrap();
    process::output(start("2", &cache));

    let (mut paths, mut damaged) = (vec![cache.clone()], 0);
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => damaged += fs::write(&path, "damaged").map(|()| 1).unwrap(),
        }
    }
    assert!(damaged > 0);
    process::output(start("2", &cache));
    process::output(start("2", &header));
}
