//! Build configurations: devices, defines and options, with or without a program.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::binary::Binary;
use super::build::Job;
use super::define::{DefineValue, identifier};
use crate::{Context, Device, Error, ErrorCode, KnownLayout, Program, Result, Source, lock};

/// Devices, defines and options. Use it as [`BuildConfig`] or [`ProgramConfig`].
///
/// Setters change it in place and return it, as those of `std::process::Command` do. Mistakes show when it builds.
#[derive(Clone, Debug, Default)]
pub struct Config<P> {
    pub(super) settings: Settings,
    pub(super) devices: Vec<Target>,
    pub(super) program: P,
}

/// A configuration apart from any program, for building several alike.
pub type BuildConfig = Config<Detached>;

/// A configuration with its program. [`Program::configure`] makes one.
pub type ProgramConfig = Config<Attached>;

/// Marks a [`BuildConfig`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Detached;

/// The program of a [`ProgramConfig`].
#[derive(Debug)]
pub struct Attached {
    pub(super) context: Context,
    pub(super) source: Option<Source>,
    /// Binaries, with the settings that they were built with.
    pub(super) binaries: Option<(Settings, Vec<Binary>)>,
    /// The last successful build, which a background build may set.
    pub(super) built: Arc<Mutex<Option<Built>>>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "save"), expect(dead_code))]
pub(super) struct Built {
    pub program: Program,
    pub settings: Settings,
    pub devices: Vec<Target>,
}

/// What decides the code that a build makes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Settings {
    /// By identifier: the name with any parameters, and the value.
    pub defines: BTreeMap<String, (String, String)>,
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    Device(Device),
    /// A device of a saved configuration, to be found in the context.
    #[cfg(feature = "save")]
    Named(String),
}

pub(super) const TARGET_OPTION: &str = "-clforge-target=";
pub(super) const CHECK_OPTION: &str = "-clforge-check";

impl<P> Config<P> {
    /// Adds a device to build for. With none, the build is for all the context's devices.
    pub fn for_device(&mut self, device: &Device) -> &mut Self {
        self.devices.push(Target::Device(device.clone()));
        self
    }

    /// Adds several devices.
    pub fn for_devices<'a>(&mut self, devices: impl IntoIterator<Item = &'a Device>) -> &mut Self {
        devices.into_iter().fold(self, Self::for_device)
    }

    /// Defines a macro, or replaces its value. The name may have parameters, as in `SQUARE(x)`.
    ///
    /// The value stays one value on every driver, whatever spaces, quotes or line breaks it holds.
    pub fn define(&mut self, name: impl Into<String>, value: impl DefineValue) -> &mut Self {
        let name = name.into();
        self.settings.defines.insert(identifier(&name).to_owned(), (name, value.to_source()));
        self
    }

    /// Defines several macros.
    pub fn defines(&mut self, defines: impl IntoIterator<Item = (impl Into<String>, impl DefineValue)>) -> &mut Self {
        defines.into_iter().fold(self, |config, (name, value)| config.define(name, value))
    }

    /// Defines a macro for `#ifdef`. Its value is 1, as with a bare `-D`.
    pub fn define_flag(&mut self, name: impl Into<String>) -> &mut Self {
        self.define(name, 1)
    }

    /// Defines several macros for `#ifdef`.
    pub fn define_flags(&mut self, names: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        names.into_iter().fold(self, Self::define_flag)
    }

    /// Adds an option, such as `-cl-fast-relaxed-math`, which the driver gets as it is.
    pub fn option(&mut self, option: impl Into<String>) -> &mut Self {
        self.settings.options.push(option.into());
        self
    }

    /// Adds several options.
    pub fn options(&mut self, options: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        options.into_iter().fold(self, Self::option)
    }

    /// Adds the option that makes `#include` search a folder.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.option(include_option(&folder.as_ref().display().to_string()))
    }

    /// Adds the option for checked mode, which only clforge's own device has. A launch that goes out of bounds,
    /// divides by zero or misuses a barrier or local memory then fails, and its error names the line.
    pub fn checked(&mut self) -> &mut Self {
        self.option(CHECK_OPTION)
    }

    /// Adds the option that makes the clforge device put machine code in its binaries for these instruction sets:
    /// `avx512`, `avx2`, `sse2`, `neon`, or `host` for this CPU's. Such a binary runs at full speed without LLVM.
    pub fn targets(&mut self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        let names: Vec<_> = targets.into_iter().map(|target| target.as_ref().to_owned()).collect();
        self.option(format!("{TARGET_OPTION}{}", names.join(",")))
    }

    /// Removes the devices, defines and options.
    pub fn reset(&mut self) -> &mut Self {
        self.reset_devices().reset_defines().reset_options()
    }

    /// Removes the devices.
    pub fn reset_devices(&mut self) -> &mut Self {
        self.devices.clear();
        self
    }

    /// Removes the defines.
    pub fn reset_defines(&mut self) -> &mut Self {
        self.settings.defines.clear();
        self
    }

    /// Removes the options.
    pub fn reset_options(&mut self) -> &mut Self {
        self.settings.options.clear();
        self
    }

    /// The names and values of the defines, by name.
    pub fn get_defines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.defines.values().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The options, in order.
    pub fn get_options(&self) -> &[String] {
        &self.settings.options
    }

    fn with_program<Q>(&self, program: Q) -> Config<Q> {
        Config { settings: self.settings.clone(), devices: self.devices.clone(), program }
    }
}

/// Quotes only where it must, since some drivers take the quotes for a part of the name.
pub(super) fn include_option(folder: &str) -> String {
    if folder.is_empty() {
        return "-I .".to_owned();
    }
    if !folder.contains(|character: char| character.is_whitespace() || character == '"') {
        return format!("-I {folder}");
    }
    // A backslash before the closing quote would escape it.
    format!("-I \"{}{}\"", folder.replace('"', "\\\""), if folder.ends_with('\\') { "/" } else { "" })
}

impl BuildConfig {
    /// An empty configuration.
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of this configuration with a program.
    pub fn attach(&self, context: &Context, source: impl Into<Source>) -> ProgramConfig {
        self.with_program(Attached::new(context, Some(source.into()), None))
    }

    /// Builds `source` with this configuration.
    pub fn build(&self, context: &Context, source: impl Into<Source>) -> Result<Program> {
        self.attach(context, source).build()
    }
}

impl ProgramConfig {
    /// A configuration for a driver's own binaries, as [`Program::binaries`] gives them, on their devices.
    pub fn from_binaries<'a>(
        context: &Context,
        binaries: impl IntoIterator<Item = (&'a Device, Vec<u8>)>,
    ) -> Result<Self> {
        let (mut config, mut kept) = (BuildConfig::new(), Vec::new());
        for (device, bytes) in binaries {
            kept.push(Binary::new(device, bytes)?);
            config.for_device(device);
        }
        Ok(config.with_program(Attached::new(context, None, Some((Settings::default(), kept)))))
    }

    /// For `kernels!`: a binary that the clforge device takes in place of the source, while the settings stay as they are.
    #[doc(hidden)]
    pub fn embed(&mut self, binary: &[u8], layouts: Vec<KnownLayout>) {
        self.program.binaries = Some((self.settings.clone(), vec![Binary::portable(binary, layouts)]));
    }

    /// Builds the program, or builds it again with the present settings.
    pub fn build(&self) -> Result<Program> {
        let program = Job::new(self)?.build()?;
        let (settings, devices) = (self.settings.clone(), self.devices.clone());
        *lock(&self.program.built) = Some(Built { program: program.clone(), settings, devices });
        Ok(program)
    }

    /// Builds on another thread, which then calls `listener`. Join the handle for what that returns.
    pub fn build_with_listener<R: Send + 'static>(
        &self,
        listener: impl FnOnce(Result<Program>) -> R + Send + 'static,
    ) -> Result<JoinHandle<R>> {
        let mut config = self.clone();
        config.program.built = Arc::clone(&self.program.built);
        // Some drivers run their compiler on the caller's stack.
        let builder = thread::Builder::new().name("clforge build".to_owned()).stack_size(16 << 20);
        builder.spawn(move || listener(config.build())).map_err(|error| {
            Error::new(
                "Config::build_with_listener",
                ErrorCode::OUT_OF_HOST_MEMORY,
                format_args!("no thread starts: {error}"),
            )
        })
    }

    /// Compiles the source to an object for [`Program::link`]. `headers` are the names and texts of files that it
    /// can include.
    #[inline]
    pub fn compile(&self, headers: &[(&str, &str)]) -> Result<Program> {
        Job::new(self)?.compile(headers)
    }

    /// The program of the last build that succeeded.
    pub fn program(&self) -> Option<Program> {
        lock(&self.program.built).as_ref().map(|built| built.program.clone())
    }

    /// The devices, defines and options alone: no program, source or binaries.
    pub fn detach(&self) -> BuildConfig {
        self.with_program(Detached)
    }
}

impl Attached {
    pub(super) fn new(context: &Context, source: Option<Source>, binaries: Option<(Settings, Vec<Binary>)>) -> Self {
        Self { context: context.clone(), source, binaries, built: Arc::default() }
    }
}

impl Clone for Attached {
    #[inline]
    fn clone(&self) -> Self {
        let built = Arc::new(Mutex::new(lock(&self.built).clone()));
        Self { built, ..Self::new(&self.context, self.source.clone(), self.binaries.clone()) }
    }
}
