//! Building, compiling and linking programs.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use clforge_compiler::{self as compiler, BinaryType, ErrorKind, Header, Options, Source, Spirv, Stage};
use clforge_generated::sys::cl_program;
use clforge_generated::{BuildStatus, Error};
use clforge_macros::entry_point;

use super::context::{distinct, require_same};
use super::ffi::{Array, Callback, Handled, Linked};
use super::{Result, require};
use crate::core::context::Context;
use crate::core::device::Device;
use crate::core::program::{Binary, Origin, Pending, Program};
use crate::object::Counted;
use crate::os::{self, Role};
use crate::sync::lock;

type Notify = Option<Callback<unsafe extern "C" fn(cl_program, *mut c_void)>>;

#[entry_point(clBuildProgram)]
fn build(program: &Program, devices: Vec<&Device>, options: Option<&CStr>, notify: Notify) -> Result<()> {
    let devices = indices(program, &devices)?;
    require(!matches!(program.origin, Origin::Link), Error::INVALID_OPERATION)?;
    let (pending, options) = begin(program, devices, options, Stage::Build)?;
    let module = specialized(program);
    run(pending, Stage::Build, notify, move |pending| match &pending.program.origin {
        Origin::Binaries(loaded) => {
            pending.finish(|device| vec![Arc::clone(&loaded[device])], |loaded| loaded[0].rebuild(&options))
        }
        _ => pending.finish(no_inputs, |_| compiler::Program::build(source(&pending.program, &module), &options)),
    })
}

#[entry_point(clCompileProgram)]
fn compile(
    program: &Program,
    devices: Vec<&Device>,
    options: Option<&CStr>,
    headers: Vec<&Program>,
    names: *mut *const c_char,
    notify: Notify,
) -> Result<()> {
    let devices = indices(program, &devices)?;
    // SAFETY: there is a name for every header.
    let names = unsafe { Array::new(names).exactly(headers.len()) }?;
    let embed = |(header, &name): (&Program, &*const c_char)| {
        require_same(&program.context, &header.context)?;
        require(!name.is_null(), Error::INVALID_VALUE)?;
        require(matches!(header.origin, Origin::Source(_)), Error::INVALID_OPERATION)?;
        // SAFETY: a name ends with a NUL.
        Ok((unsafe { CStr::from_ptr(name) }.to_owned(), header.share()))
    };
    let headers = headers.into_iter().zip(names).map(embed).collect::<Result<Vec<_>>>()?;
    require(matches!(program.origin, Origin::Source(_) | Origin::Il(_)), Error::INVALID_OPERATION)?;
    let (pending, options) = begin(program, devices, options, Stage::Compile)?;
    let module = specialized(program);
    run(pending, Stage::Compile, notify, move |pending| {
        let headers: Vec<_> =
            headers.iter().map(|(name, header)| Header { name: name.to_bytes(), text: text(header) }).collect();
        pending.finish(no_inputs, |_| compiler::Program::compile(source(&pending.program, &module), &options, &headers))
    })
}

#[entry_point(clLinkProgram)]
fn link(
    context: &Context,
    devices: Vec<&Device>,
    options: Option<&CStr>,
    parts: Vec<&Program>,
    notify: Notify,
) -> Result<Linked> {
    require(!parts.is_empty(), Error::INVALID_VALUE)?;
    parts.iter().try_for_each(|part| require_same(context, &part.context))?;
    require(devices.iter().all(|device| context.has(device)), Error::INVALID_DEVICE)?;
    let devices = if devices.is_empty() { context.devices.clone() } else { distinct(&devices) };
    let inputs = devices.iter().map(|device| link_inputs(&parts, device)).collect::<Result<Vec<_>>>()?;
    let linked: Vec<usize> = (0..devices.len()).filter(|&device| !inputs[device].is_empty()).collect();
    require(!linked.is_empty(), Error::INVALID_OPERATION)?;

    let program = Program::new(context, devices, Origin::Link);
    let (pending, options) = begin(&program, linked, options, Stage::Link)?;
    let program = Linked::hand_out(&program);
    let outcome = run(pending, Stage::Link, notify, move |pending| {
        let link = |parts: &[Binary]| {
            compiler::Program::link(&parts.iter().map(|part| (**part).clone()).collect::<Vec<_>>(), &options)
        };
        pending.finish(|device| inputs[device].clone(), link)
    });
    Ok(Linked { program, outcome })
}

/// Each part's object or library for `device`. Either all of them have one, or none does.
fn link_inputs(parts: &[&Program], device: &Device) -> Result<Vec<Binary>> {
    let builds: Vec<_> = parts.iter().filter_map(|part| part.build_for(device)).collect();
    require(builds.iter().all(|build| build.status != BuildStatus::IN_PROGRESS), Error::INVALID_OPERATION)?;
    let binaries = builds.into_iter().filter_map(|build| build.binary);
    let inputs: Vec<_> = binaries.filter(|binary| binary.binary_type() != BinaryType::Executable).collect();
    require(inputs.is_empty() || inputs.len() == parts.len(), Error::INVALID_OPERATION)?;
    Ok(inputs)
}

/// The places of `devices` among the program's; none means all.
fn indices(program: &Program, devices: &[&Device]) -> Result<Vec<usize>> {
    if devices.is_empty() {
        return Ok((0..program.devices.len()).collect());
    }
    devices.iter().map(|device| program.index_of(device).ok_or(Error::INVALID_DEVICE)).collect()
}

fn no_inputs(_device: usize) -> Vec<Binary> {
    Vec::new()
}

/// The program's SPIR-V with its constants as they are now: the host may set others while a build runs.
fn specialized(program: &Program) -> Option<Spirv> {
    if let Origin::Il(module) = &program.origin { Some(lock(module).clone()) } else { None }
}

fn text(program: &Program) -> &[u8] {
    if let Origin::Source(text) = &program.origin { text } else { b"" }
}

fn source<'a>(program: &'a Program, module: &'a Option<Spirv>) -> Source<'a> {
    module.as_ref().map_or(Source::Text(text(program)), Source::Spirv)
}

/// Bad options end the builds at once, with a log that says what is wrong with them.
fn begin(program: &Program, devices: Vec<usize>, options: Option<&CStr>, stage: Stage) -> Result<(Pending, Options)> {
    let options = options.unwrap_or_default().to_bytes();
    let parsed = Options::parse(options, stage);
    let pending = program.begin(devices, options)?;
    match parsed {
        Ok(options) => Ok((pending, options)),
        Err(error) => {
            _ = pending.finish(no_inputs, |_| Err(error.clone()));
            Err(code(stage, ErrorKind::InvalidOptions))
        }
    }
}

/// Does `work` now, or with a callback on a thread of its own.
fn run(
    pending: Pending,
    stage: Stage,
    notify: Notify,
    work: impl Fn(&Pending) -> Result<(), ErrorKind> + Send + Sync + 'static,
) -> Result<()> {
    let name = match stage {
        Stage::Build => "build program",
        Stage::Compile => "compile program",
        Stage::Link => "link program",
    };
    let work = move |pending: &Pending| clforge_profile::timed(clforge_profile::Kind::Build, name, 0, || work(pending));
    let Some(notify) = notify else { return work(&pending).map_err(|kind| code(stage, kind)) };
    let job = Arc::new(move || {
        // The host learns the outcome from the build's status.
        _ = work(&pending);
        notify.with_handle(pending.program.handle())();
    });
    let on_thread = Arc::clone(&job);
    if os::spawn(Role::Build, move || on_thread()).is_err() {
        job();
    }
    Ok(())
}

fn code(stage: Stage, kind: ErrorKind) -> Error {
    match (stage, kind) {
        (Stage::Build, ErrorKind::InvalidOptions) => Error::INVALID_BUILD_OPTIONS,
        (Stage::Compile, ErrorKind::InvalidOptions) => Error::INVALID_COMPILER_OPTIONS,
        (Stage::Link, ErrorKind::InvalidOptions) => Error::INVALID_LINKER_OPTIONS,
        (Stage::Link, ErrorKind::CompilerNotAvailable) => Error::LINKER_NOT_AVAILABLE,
        (_, ErrorKind::CompilerNotAvailable) => Error::COMPILER_NOT_AVAILABLE,
        (Stage::Build, ErrorKind::InvalidBinary) => Error::INVALID_BINARY,
        (Stage::Build, _) => Error::BUILD_PROGRAM_FAILURE,
        (Stage::Compile, _) => Error::COMPILE_PROGRAM_FAILURE,
        (Stage::Link, _) => Error::LINK_PROGRAM_FAILURE,
    }
}
