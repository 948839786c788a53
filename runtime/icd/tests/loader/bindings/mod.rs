//! The generated bindings run a kernel on the driver: the Rust loader, the C loader and the Python package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use clforge_generated::CommandQueueProperties;
use clforge_generated::loader::{CallError, FUNCTIONS, Functions};
use clforge_generated::properties::{ContextPropertiesBuilder, QueuePropertiesBuilder};

use crate::host::*;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A path within this package.
fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that must succeed, with our driver as the only one, and returns what it prints.
fn run(command: &mut Command) -> String {
    command.current_dir(here("tests/loader/bindings")).env("OCL_ICD_VENDORS", library()).env("XDG_CACHE_HOME", SCRATCH);
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

/// A library whose platform is older than the functions that it exports.
static OLD_PLATFORM: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = Path::new(SCRATCH).join("old_platform.so");
    run(Command::new("cc").args(["-shared", "-fPIC", "old_platform.c", "-o"]).arg(&path));
    path
});

#[test]
fn the_rust_loader_runs_a_kernel() -> Result<(), Box<dyn std::error::Error>> {
    let source = c"kernel void square(global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
    let mut numbers = [1.0_f32, 2.0, 3.0, 4.0];
    let (device, place, size) = (device(), numbers.as_mut_ptr().cast(), size_of_val(&numbers));
    let of_context = ContextPropertiesBuilder::new().platform(platform()).build()?;
    let of_queue = QueuePropertiesBuilder::new().queue_properties(CommandQueueProperties::PROFILING_ENABLE).build()?;
    // SAFETY: each call gets what OpenCL asks for.
    unsafe {
        let cl = LOADER.for_platform(platform())?;
        let context = cl.clCreateContext(of_context.as_ptr(), 1, &device, None, null_mut())?;
        let queue = cl.clCreateCommandQueueWithPropertiesKHR(context, device, of_queue.as_ptr())?;
        let program = cl.clCreateProgramWithSource(context, 1, &mut source.as_ptr(), null())?;
        cl.clBuildProgram(program, 0, null(), null(), None, null_mut())?;
        let kernel = cl.clCreateKernel(program, c"square".as_ptr())?;
        let buffer = cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, place)?;
        cl.clSetKernelArg(kernel, 0, size_of_val(&buffer), untyped(&buffer))?;
        cl.clEnqueueNDRangeKernel(queue, kernel, 1, null(), &4, null(), 0, null(), null_mut())?;
        cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, place, 0, null(), null_mut())?;

        let mut flags = 0;
        cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, size_of_val(&flags), (&raw mut flags).cast(), null_mut())?;
        assert_eq!(CommandQueueProperties(flags), CommandQueueProperties::PROFILING_ENABLE);
        let unknown = cl.clCreateKernel(program, c"cube".as_ptr());
        assert_eq!(unknown, Err(CallError::Failed("clCreateKernel", Error::INVALID_KERNEL_NAME)));
        assert!(LOADER.clCreateFromGLBuffer.is_some() && LOADER.clCreateCommandQueueWithPropertiesKHR.is_none());
        assert_eq!(cl.clCreateFromGLBuffer(context, 0, 1), Err(CallError::Missing("clCreateFromGLBuffer")));
    }
    assert_eq!(numbers, [1.0, 4.0, 9.0, 16.0]);
    Ok(())
}

#[test]
fn the_rust_loader_keeps_newer_functions_from_an_old_platform() {
    // SAFETY: the library's functions take OpenCL's arguments, and it outlives the tables.
    unsafe {
        let old = libloading::Library::new(&*OLD_PLATFORM).unwrap();
        let library = Functions::load(|name| old.get(name.to_bytes_with_nul()).map_or(null(), |address| *address));
        let mut platform = null_mut();
        library.clGetPlatformIDs(1, &mut platform, null_mut()).unwrap();
        let outcome = library.for_platform(platform).unwrap().clUnloadPlatformCompiler(platform);
        assert!(library.clUnloadPlatformCompiler.is_some());
        assert_eq!(outcome, Err(CallError::Missing("clUnloadPlatformCompiler")));
    }
}

#[test]
fn the_systems_loader_exports_what_the_model_says() {
    LazyLock::force(&LOADER);
    // SAFETY: the library is open already, and its symbols are not used.
    let is_there = |name| unsafe { libloading::Library::new("libOpenCL.so.1").unwrap().get::<*const ()>(name).is_ok() };
    // Khronos' loader leaves out the extensions' functions that ocl-icd exports, and either may be older than the headers.
    let is_certain = |function: &&clforge_generated::loader::FunctionInfo| {
        !function.is_exported || function.is_core && function.since <= (3, 0)
    };
    let wrong =
        FUNCTIONS.iter().filter(is_certain).filter(|it| it.is_exported != is_there(it.name.to_bytes_with_nul()));
    assert_eq!(Vec::from_iter(wrong.map(|function| function.name)), [c""; 0]);
}

#[test]
fn the_c_loader_runs_a_kernel_in_c_and_in_cxx() {
    for (compiler, language) in [("cc", ["-xc", "-std=c99"]), ("c++", ["-xc++", "-std=c++11"])] {
        let program = Path::new(SCRATCH).join(format!("square-{compiler}"));
        let mut command = Command::new(compiler);
        command
            .args(language)
            .args(["-Wall", "-Wextra", "-pedantic", "-Werror", "square.c", "-ldl", "-o"])
            .arg(&program);
        command.arg("-isystem").arg(clforge_headers::Pin::built_in().obtain().unwrap());
        run(command.arg("-I").arg(here("../../generated/tables/c")));
        assert_eq!(
            run(Command::new(program).arg(&*OLD_PLATFORM)),
            "1 4 9 16\nan extension: library 0, platform 1\nnot listed: library 1, platform 0, gives 0 -59\n\
             too new: library 1, gives -59\nno library: -59 -59\n"
        );
    }
}

#[test]
fn the_python_package_runs_a_kernel_in_twenty_lines_and_keeps_its_promises() {
    let python = |script| {
        let mut command = Command::new("python3");
        command.env("PYTHONPATH", here("../../generated/python")).env("PYTHONDONTWRITEBYTECODE", "1");
        run(command.env("OLD_PLATFORM", &*OLD_PLATFORM).arg(script))
    };
    assert_eq!(python("square.py"), "[1.0, 4.0, 9.0, 16.0]\n");
    let example = include_str!("square.py");
    assert!(
        example.lines().count() <= 20
            && std::fs::read_to_string(here("../../docs/python.md")).unwrap().contains(example)
    );
    python("behaviour.py");
}

#[test]
fn the_python_package_and_its_users_pass_mypy_strict() {
    let mut mypy = Command::new("mypy");
    mypy.args(["--strict", "--cache-dir"]).arg(Path::new(SCRATCH).join("mypy")).args(["square.py", "behaviour.py"]);
    assert!(run(mypy.arg(here("../../generated/python/clforge_opencl"))).starts_with("Success"));
}
