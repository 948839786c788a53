//! Creating programs, and asking about them.

use std::ffi::{CStr, c_char, c_uchar, c_void};
use std::slice;
use std::sync::{Arc, Mutex};

use clforge_compiler::{self as compiler, BinaryType, SpecializeError, Spirv};
use clforge_generated::sys::{CL_SUCCESS, cl_int};
use clforge_generated::{Error, ProgramBinaryType, ProgramBuildInfo, ProgramInfo};
use clforge_macros::{answer, entry_point};

use super::context::distinct;
use super::extensions::intermediate_languages;
use super::ffi::{Answer, Array, Handled, Out, Query, Released, handles, release, retain};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::device::Device;
use crate::core::program::{Binary, Origin, Program, call_compiler};
use crate::object::Object;
use crate::sync::lock;

/// A copy of the host's bytes, which may be more than there is room for.
fn concatenate(parts: &[&[u8]]) -> Result<Vec<u8>> {
    let mut whole = Vec::new();
    let size = parts.iter().map(|part| part.len()).fold(0, usize::saturating_add);
    whole.try_reserve_exact(size).or(Err(Error::OUT_OF_HOST_MEMORY))?;
    parts.iter().for_each(|part| whole.extend_from_slice(part));
    Ok(whole)
}

#[entry_point(clCreateProgramWithSource)]
fn from_source(
    context: &Context,
    count: u32,
    strings: *mut *const c_char,
    lengths: Array<usize>,
) -> Result<Arc<Program>> {
    require(count > 0, Error::INVALID_VALUE)?;
    // SAFETY: the host has given the count of both.
    let (strings, lengths) = unsafe { (Array::new(strings).exactly(count as usize)?, lengths.get(count as usize)) };
    require(strings.iter().all(|string| !string.is_null()), Error::INVALID_VALUE)?;
    let part = |(index, &string): (usize, &*const c_char)| match lengths.map_or(0, |lengths| lengths[index]) {
        // SAFETY: a string with no length ends with a NUL.
        0 => unsafe { CStr::from_ptr(string) }.to_bytes(),
        length => {
            // SAFETY: the host has given the length.
            let bytes = unsafe { slice::from_raw_parts(string.cast::<u8>(), length) };
            // Hosts that take a length from `sizeof` count the NUL too.
            &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
        }
    };
    let source = concatenate(&strings.iter().enumerate().map(part).collect::<Vec<_>>())?;
    Ok(Program::new(context, context.devices.clone(), Origin::Source(source)))
}

#[entry_point(clCreateProgramWithIL)]
fn from_il(context: &Context, il: Array<c_void>, length: usize) -> Result<Arc<Program>> {
    require(intermediate_languages().next().is_some(), Error::INVALID_OPERATION)?;
    // SAFETY: the host has given the length.
    let il = unsafe { il.bytes().get(length) }.filter(|il| !il.is_empty()).ok_or(Error::INVALID_VALUE)?;
    let module = call_compiler(|| Spirv::parse(il)).or(Err(Error::INVALID_VALUE))?;
    Ok(Program::new(context, context.devices.clone(), Origin::Il(Mutex::new(module))))
}

#[entry_point(clSetProgramSpecializationConstant)]
fn specialize(program: &Program, id: u32, size: usize, value: Array<c_void>) -> Result<()> {
    require(intermediate_languages().next().is_some(), Error::INVALID_OPERATION)?;
    let Origin::Il(module) = &program.origin else { return Err(Error::INVALID_PROGRAM) };
    // SAFETY: the host has given the size.
    let value = unsafe { value.bytes().get(size) }.ok_or(Error::INVALID_VALUE)?;
    lock(module).specialize(id, value).map_err(|error| match error {
        SpecializeError::UnknownId => Error::INVALID_SPEC_ID,
        SpecializeError::WrongSize => Error::INVALID_VALUE,
    })
}

fn check_devices(context: &Context, devices: &[&Device]) -> Result<()> {
    require(!devices.is_empty(), Error::INVALID_VALUE)?;
    require(devices.iter().all(|device| context.has(device)), Error::INVALID_DEVICE)
}

#[entry_point(clCreateProgramWithBinary)]
fn from_binaries(
    context: &Context,
    devices: Vec<&Device>,
    lengths: Array<usize>,
    binaries: *mut *const c_uchar,
    statuses: Out<cl_int>,
) -> Result<Arc<Program>> {
    check_devices(context, &devices)?;
    // SAFETY: there is one of each for every device.
    let (lengths, binaries) =
        unsafe { (lengths.exactly(devices.len())?, Array::new(binaries).exactly(devices.len())?) };
    let load = |(index, (&binary, &length)): (usize, (&*const c_uchar, &usize))| {
        // SAFETY: the host has given the length.
        let bytes = unsafe { Array::new(binary.cast_mut()).get(length) }.filter(|bytes| !bytes.is_empty());
        let loaded = bytes.ok_or(Error::INVALID_VALUE).and_then(|bytes| {
            call_compiler(|| compiler::Program::from_binary(bytes)).map(Arc::new).or(Err(Error::INVALID_BINARY))
        });
        // SAFETY: there is a status for every device.
        unsafe { statuses.set_at(index, loaded.as_ref().map_or_else(|error| error.0, |_| CL_SUCCESS)) };
        loaded
    };
    // Every status is set, even after a failure.
    let loaded: Vec<Result<Binary>> = binaries.iter().zip(lengths).enumerate().map(load).collect();
    let loaded = loaded.into_iter().collect::<Result<Vec<_>>>()?;
    let members = distinct(&devices);
    let binary_of =
        |member: &Arc<Device>| Some(Arc::clone(&loaded[devices.iter().position(|device| device.is(member))?]));
    let origin = Origin::Binaries(members.iter().filter_map(binary_of).collect());
    Ok(Program::new(context, members, origin))
}

/// The device has no built-in kernel, so every name is unknown.
#[entry_point(clCreateProgramWithBuiltInKernels)]
fn from_built_in_kernels(context: &Context, devices: Vec<&Device>, _names: Option<&CStr>) -> Result<Arc<Program>> {
    check_devices(context, &devices).and(Err(Error::INVALID_VALUE))
}

#[entry_point(clRetainProgram)]
fn retain_program(program: &Program) -> Result<()> {
    retain(program)
}

#[entry_point(clReleaseProgram)]
fn release_program(program: &Program) -> Result<Released<Program>> {
    release(program)
}

/// The saved form of what `device` has; empty if it has nothing.
fn saved_binary(program: &Program, device: &Device) -> Result<Arc<[u8]>> {
    let Some(binary) = program.build_for(device).and_then(|build| build.binary) else { return Ok(Arc::default()) };
    call_compiler(|| binary.to_binary()).map_err(|error| {
        program.context.report(&error.log);
        Error::OUT_OF_RESOURCES
    })
}

#[entry_point(clGetProgramInfo)]
fn info(program: &Program, query: Query<ProgramInfo>) -> Result<Answer> {
    let (devices, executable) = (&program.devices, || program.executable().ok_or(Error::INVALID_PROGRAM_EXECUTABLE));
    answer!(query {
        CL_PROGRAM_REFERENCE_COUNT => program.header().references(),
        CL_PROGRAM_CONTEXT => program.context.handle(),
        CL_PROGRAM_NUM_DEVICES => devices.len() as u32,
        CL_PROGRAM_DEVICES => handles(devices),
        CL_PROGRAM_SOURCE => |reply| reply.with_bytes(if let Origin::Source(text) = &program.origin { text } else { b"" }),
        CL_PROGRAM_IL => |reply| match &program.origin {
            Origin::Il(module) => reply.with(lock(module).bytes()),
            _ => reply.with(&[]),
        },
        CL_PROGRAM_BINARY_SIZES =>
            devices.iter().map(|device| Ok(saved_binary(program, device)?.len())).collect::<Result<Vec<_>>>()?,
        CL_PROGRAM_BINARIES => |reply| reply.in_buffers(devices.len(), |index| saved_binary(program, &devices[index])),
        CL_PROGRAM_NUM_KERNELS => executable()?.kernels().len(),
        CL_PROGRAM_KERNEL_NAMES => executable()?.kernels().map(|kernel| kernel.name().to_owned()).collect::<Vec<_>>().join(";"),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => executable().map(|_| false)?,
    })
}

#[entry_point(clGetProgramBuildInfo)]
fn build_info(program: &Program, device: &Device, query: Query<ProgramBuildInfo>) -> Result<Answer> {
    let build = program.index_of(device).and(program.build_for(device)).ok_or(Error::INVALID_DEVICE)?;
    answer!(query {
        CL_PROGRAM_BUILD_STATUS => build.status,
        CL_PROGRAM_BUILD_OPTIONS => |reply| reply.with_bytes(&build.options),
        CL_PROGRAM_BUILD_LOG => build.log,
        CL_PROGRAM_BINARY_TYPE => match build.binary.map(|binary| binary.binary_type()) {
            None => ProgramBinaryType::NONE,
            Some(BinaryType::Object) => ProgramBinaryType::COMPILED_OBJECT,
            Some(BinaryType::Library) => ProgramBinaryType::LIBRARY,
            Some(BinaryType::Executable) => ProgramBinaryType::EXECUTABLE,
        },
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => build.executable().map_or(0, |binary| binary.global_variable_size()),
    })
}
