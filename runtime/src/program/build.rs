//! Carries out a configuration: creates the driver's program, and builds or compiles it.

use std::ffi::CString;
use std::ptr;

use clforge_text::without_mark;

use super::config::{CHECK_OPTION, Target, include_option};
use super::define::directive;
use super::source::{Code, Source};
use super::{DefineValue, Quoted, Recipe, twin};
use crate::dispatch::{call, create};
use crate::handle::{Owned, RawHandle};
use crate::{Context, Device, Error, ErrorCode, Program, ProgramConfig, Result, sys};

/// Makes the driver describe each kernel's parameters, for the checks at launch.
pub(super) const DESCRIBE_PARAMETERS: &str = "-cl-kernel-arg-info";

/// One build of a configuration.
pub(super) struct Job<'a> {
    config: &'a ProgramConfig,
    context: &'a Context,
    devices: Vec<Device>,
}

impl<'a> Job<'a> {
    pub fn new(config: &'a ProgramConfig) -> Result<Self> {
        let context = &config.program.context;
        let mut devices = if config.devices.is_empty() { context.members().to_vec() } else { Vec::new() };
        for target in &config.devices {
            for device in resolve(context, target)? {
                if !devices.contains(&device) {
                    devices.push(device);
                }
            }
        }
        if config.settings.options.iter().any(|option| option.starts_with(CHECK_OPTION)) {
            context.expect_reports();
        }
        Ok(Self { config, context, devices })
    }

    pub fn build(&self) -> Result<Program> {
        let recipe = self.recipe()?;
        match (self.build_binaries(&recipe), &self.config.program.source) {
            (Ok(program), _) => Ok(program),
            (Err(error), None) => Err(error.noting("there is no source to fall back on")),
            (Err(_), Some(Source(Code::Il(module)))) => self.build_il(module),
            (Err(_), Some(_)) => build_text(self.context, &self.devices, recipe.expect("text has a recipe")),
        }
    }

    // Few programs link, and only one that calls an `#[inline]` function compiles it.
    #[inline]
    pub fn compile(&self, headers: &[(&str, &str)]) -> Result<Program> {
        const CALL: &str = "clCompileProgram";
        let needs_text =
            || Error::new(CALL, ErrorCode::INVALID_OPERATION, "only OpenCL C can be compiled to an object");
        let recipe = self.recipe()?.ok_or_else(needs_text)?;
        let (program, options) = (
            Program::wrap(from_text(self.context, &recipe.text)?, self.context, Some(recipe.clone())),
            c_string(CALL, &recipe.options)?,
        );
        let texts = headers.iter().map(|(_, text)| from_text(self.context, &format!("{}\n", without_mark(text))));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let names = headers.iter().map(|(name, _)| c_string(CALL, name)).collect::<Result<Vec<_>>>()?;
        let (mut raw_names, devices): (Vec<_>, _) =
            (names.iter().map(|name| name.as_ptr()).collect(), handles(&self.devices));
        let (raw_texts, raw_names) = match headers {
            [] => (ptr::null(), ptr::null_mut()),
            _ => (texts.as_ptr().cast(), raw_names.as_mut_ptr()),
        };
        // SAFETY: each list has its count of items, all of this context, and `Owned` is a transparent handle.
        let compiled = unsafe {
            let (device_count, header_count) = (devices.len() as u32, headers.len() as u32);
            call!(clCompileProgram(
                program.as_raw(),
                device_count,
                devices.as_ptr(),
                options.as_ptr(),
                header_count,
                raw_texts,
                raw_names,
                None,
                ptr::null_mut()
            ))
        };
        outcome(program, compiled, &recipe.options)
    }

    /// The text and options for the driver, if the source is text.
    fn recipe(&self) -> Result<Option<Recipe>> {
        let Some(Source(Code::Text { text, name, folder })) = &self.config.program.source else { return Ok(None) };
        let settings = &self.config.settings;
        let defines =
            settings.defines.values().map(|(name, value)| directive(name, value)).collect::<Result<String>>()?;
        let name = Quoted(name.as_deref().unwrap_or("<source>")).to_source();
        let options = folder.as_deref().map(include_option).into_iter().chain(settings.options.iter().cloned());
        let options = [DESCRIBE_PARAMETERS.to_owned()].into_iter().chain(options).collect::<Vec<_>>().join(" ");
        Ok(Some(Recipe { text: format!("{defines}#line 1 {name}\n{}\n", without_mark(text)), options }))
    }

    fn build_binaries(&self, recipe: &Option<Recipe>) -> Result<Program> {
        let unfit = |cause: &dyn std::fmt::Display| Error::new("Config::build", ErrorCode::INVALID_BINARY, cause);
        let (settings, binaries) = self.config.program.binaries.as_ref().ok_or_else(|| unfit(&"there is no binary"))?;
        // Our own options apply to a binary as well, though checked mode sees more with the source.
        let mut wanted = self.config.settings.clone();
        if self.config.program.source.is_none() {
            wanted.options.retain(|option| !option.starts_with("-clforge-") || settings.options.contains(option));
        }
        if *settings != wanted {
            return Err(unfit(&"the binaries were built with other defines or options"));
        }
        let mut chosen = Vec::new();
        for device in &self.devices {
            let binary = binaries.iter().find(|binary| binary.fits(device) && !binary.bytes.is_empty());
            chosen.push(
                binary.ok_or_else(|| unfit(&format_args!("no intact binary was made by this driver for {device}")))?,
            );
        }
        let (sizes, mut starts): (Vec<_>, Vec<_>) =
            chosen.iter().map(|binary| (binary.bytes.len(), binary.bytes.as_ptr())).unzip();
        let devices = handles(&self.devices);
        // SAFETY: each list has one item for each device, and the new program comes with one reference.
        let handle = unsafe {
            let (context, count) = (self.context.as_raw(), devices.len() as u32);
            Owned::adopt(create!(clCreateProgramWithBinary(
                context,
                count,
                devices.as_ptr(),
                sizes.as_ptr(),
                starts.as_mut_ptr(),
                ptr::null_mut()
            ))?)
        };
        let options =
            recipe.as_ref().map_or_else(|| self.config.settings.options.join(" "), |recipe| recipe.options.clone());
        let program = Program::wrap(handle, self.context, recipe.clone());
        program.layouts().add(chosen.iter().flat_map(|binary| binary.layouts.iter().cloned()));
        build(program, &self.devices, &options)
    }

    fn build_il(&self, module: &[u8]) -> Result<Program> {
        let refuse =
            |cause: &dyn std::fmt::Display| Err(Error::new("Config::build", ErrorCode::INVALID_OPERATION, cause));
        if !self.config.settings.defines.is_empty() {
            return refuse(&"an intermediate language has no macros to define");
        }
        // This also keeps us from calling an entry point that a driver of OpenCL 1.2 lacks.
        let reads_il =
            |device: &Device| device.il_version().is_ok_and(|il| !il.is_empty()) && device.max_num_sub_groups().is_ok();
        if let Some(device) = self.devices.iter().find(|device| !reads_il(device)) {
            return refuse(&format_args!("{device} reads no intermediate language"));
        }
        // SAFETY: the driver copies the module, and the new program comes with one reference.
        let handle = unsafe {
            Owned::adopt(create!(clCreateProgramWithIL(self.context.as_raw(), module.as_ptr().cast(), module.len()))?)
        };
        build(Program::wrap(handle, self.context, None), &self.devices, &self.config.settings.options.join(" "))
    }
}

impl Program {
    /// Builds this program's source with `addition` after it, if the source is known.
    pub(crate) fn extended(&self, device: &Device, addition: &str) -> Option<Result<Self>> {
        let asked = || Some(Recipe { text: self.source().ok()?, options: self.on(device).ok()?.options().ok()? });
        let Recipe { text, options } =
            self.recipe().cloned().or_else(asked).filter(|recipe| !recipe.text.is_empty())?;
        // The blank line ends any line of the source's that a backslash continues.
        let recipe = Recipe { text: format!("{text}\n\n{addition}"), options: format!("{options} -w") };
        Some(build_text(self.home(), std::slice::from_ref(device), recipe))
    }
}

fn resolve(context: &Context, target: &Target) -> Result<Vec<Device>> {
    match target {
        Target::Device(device) => context.check_device("Config::for_device", device).map(|()| vec![device.clone()]),
        #[cfg(feature = "save")]
        Target::Named(name) => {
            let named = |device: &&Device| device.name().is_ok_and(|found| found == *name);
            let devices: Vec<_> = context.members().iter().filter(named).cloned().collect();
            if devices.is_empty() {
                let cause = format_args!(
                    "it was saved for {name}, which this context lacks; call `reset_devices` to build for others"
                );
                return Err(Error::new("Config::build", ErrorCode::INVALID_DEVICE, cause));
            }
            Ok(devices)
        }
    }
}

fn build_text(context: &Context, devices: &[Device], recipe: Recipe) -> Result<Program> {
    build_as_given(context, devices, recipe.clone()).or_else(|error| {
        let assembler_failed = error.logs().iter().any(|log| log.text.contains("ptxas"));
        if assembler_failed { twin::build(context, devices, recipe).map_err(|_| error) } else { Err(error) }
    })
}

pub(super) fn build_as_given(context: &Context, devices: &[Device], recipe: Recipe) -> Result<Program> {
    let options = recipe.options.clone();
    build(Program::wrap(from_text(context, &recipe.text)?, context, Some(recipe)), devices, &options)
}

fn from_text(context: &Context, text: &str) -> Result<Owned<sys::cl_program>> {
    let (mut start, size) = (text.as_ptr().cast(), text.len());
    // SAFETY: no caller passes empty text, whose size would mean "ends with NUL". The program has one reference.
    unsafe {
        Ok(Owned::adopt(create!(clCreateProgramWithSource(context.as_raw(), 1, &raw mut start, &raw const size))?))
    }
}

fn build(program: Program, devices: &[Device], options: &str) -> Result<Program> {
    let (devices, c_options) = (handles(devices), c_string("clBuildProgram", options)?);
    // SAFETY: the devices are of the program's context, and nobody else has the program yet.
    let built = unsafe {
        call!(clBuildProgram(
            program.as_raw(),
            devices.len() as u32,
            devices.as_ptr(),
            c_options.as_ptr(),
            None,
            ptr::null_mut()
        ))
    };
    outcome(program, built, options)
}

pub(super) fn outcome(program: Program, result: Result<()>, options: &str) -> Result<Program> {
    let Err(error) = result else { return Ok(program) };
    let error = match error.code() {
        Some(
            ErrorCode::INVALID_BUILD_OPTIONS | ErrorCode::INVALID_COMPILER_OPTIONS | ErrorCode::INVALID_LINKER_OPTIONS,
        ) => error.noting(format_args!("the options were `{options}`")),
        _ => error,
    };
    let (explained, logs) = (program.home().explain(error.clone()), program.logs().unwrap_or_default());
    // A driver's messages about a build repeat its log.
    Err(if logs.iter().all(|log| log.text.trim().is_empty()) { explained } else { error }.with_logs(logs))
}

pub(super) fn handles<'a, T: RawHandle + 'a>(objects: impl IntoIterator<Item = &'a T>) -> Vec<T::Raw> {
    objects.into_iter().map(T::as_raw).collect()
}

pub(crate) fn c_string(call: &'static str, text: &str) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Error::new(call, ErrorCode::INVALID_VALUE, format_args!("{text:?} holds a NUL character")))
}
