//! The stored form of a configuration: JSON with a format name and a version.
//!
//! Every later release must open what this one writes. `tests/data/saved-v1.json` holds it to that.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::binary::Binary;
use super::config::{Attached, Config, TARGET_OPTION, Target};
use super::source::{Code, Source};
use crate::{BuildConfig, Context, Device, Error, Kernel, KnownLayout, ProgramConfig, Result, lock};

const FORMAT: &str = "clforge build configuration";
const VERSION: u32 = 1;

/// What to save of a program, besides its devices, defines and options. For neither, save the
/// [detached](ProgramConfig::detach) configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// The source.
    Source,
    /// The binaries, which load only on the same driver and device.
    Binaries,
    /// Both. A binary that no longer fits falls back to the source.
    SourceAndBinaries,
}

/// What every version begins with.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: String,
    version: u32,
    devices: Vec<String>,
    defines: Vec<SavedDefine>,
    options: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<SavedSource>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    binaries: Vec<SavedBinary>,
}

#[derive(Serialize, Deserialize)]
struct SavedDefine {
    name: String,
    value: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedSource {
    OpenclC { name: Option<String>, folder: Option<String>, text: String },
    Il { base64: String },
}

#[derive(Serialize, Deserialize)]
struct SavedBinary {
    device: String,
    driver: String,
    /// Covers the bytes and what they were built from, so that a damaged or edited file gives no stale code.
    crc32: u32,
    base64: String,
    /// Lets a launch check its types where there is no source or no compiler.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    layouts: Vec<KnownLayout>,
}

impl Saved {
    fn new<P>(config: &Config<P>) -> Result<Self> {
        let name = |target: &Target| match target {
            Target::Device(device) => device.name(),
            Target::Named(name) => Ok(name.clone()),
        };
        Ok(Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            devices: config.devices.iter().map(name).collect::<Result<_>>()?,
            defines: config
                .get_defines()
                .map(|(name, value)| SavedDefine { name: name.into(), value: value.into() })
                .collect(),
            options: config.get_options().to_vec(),
            source: None,
            binaries: Vec::new(),
        })
    }

    fn read(mut reader: impl Read) -> Result<Self> {
        let mut text = String::new();
        reader.read_to_string(&mut text).map_err(unreadable)?;
        let text = clforge_text::without_mark(&text);
        let foreign = |error| unreadable(format_args!("this is not a saved {FORMAT}: {error}"));
        match serde_json::from_str(text).map_err(foreign)? {
            Header { format, .. } if format != FORMAT => Err(unreadable(format_args!("this is not a saved {FORMAT}"))),
            Header { version: VERSION, .. } => serde_json::from_str(text).map_err(unreadable),
            Header { version, .. } => {
                Err(unreadable(format_args!("it has format version {version}, and this release reads up to {VERSION}")))
            }
        }
    }

    fn write(&self, mut writer: impl Write) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| Error::new("Config::save", None, error);
        let text = serde_json::to_string_pretty(self).map_err(|error| failed(&error))? + "\n";
        writer.write_all(text.as_bytes()).and_then(|()| writer.flush()).map_err(|error| failed(&error))
    }

    fn config(&self) -> BuildConfig {
        let mut config = BuildConfig::new();
        config.defines(self.defines.iter().map(|define| (&define.name, &define.value))).options(&self.options);
        config.devices = self.devices.iter().cloned().map(Target::Named).collect();
        config
    }

    fn checksum(&self, binary: &[u8]) -> u32 {
        let source = self.source.as_ref().map(|source| match source {
            SavedSource::OpenclC { text, .. } | SavedSource::Il { base64: text } => text,
        });
        let defines = self.defines.iter().flat_map(|define| [&define.name, &define.value]);
        let mut hasher = crc32fast::Hasher::new();
        for text in defines.chain(&self.options).chain(source) {
            hasher.update(text.as_bytes());
            hasher.update(&[0]);
        }
        hasher.update(binary);
        hasher.finalize()
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new("Config::load", None, cause)
}

impl BuildConfig {
    /// Writes the devices' names, the defines and the options.
    pub fn save(&self, writer: impl Write) -> Result<()> {
        Saved::new(self)?.write(writer)
    }

    /// Reads any saved configuration, and leaves out its program if it has one.
    pub fn load(reader: impl Read) -> Result<Self> {
        Ok(Saved::read(reader)?.config())
    }
}

impl ProgramConfig {
    /// Writes the configuration with its program. Binaries are built first unless the last build has them.
    ///
    /// Nothing is written if that fails. Included files are not saved, and a binary is not checked against them.
    pub fn save(&self, writer: impl Write, contents: Contents) -> Result<()> {
        let mut saved = Saved::new(self)?;
        if contents != Contents::Binaries {
            let missing = || Error::new("Config::save", None, "the program has no source; save `Contents::Binaries`");
            saved.source = Some(match self.program.source.clone().ok_or_else(missing)?.0 {
                Code::Text { text, name, folder } => SavedSource::OpenclC { name, folder, text },
                Code::Il(module) => SavedSource::Il { base64: BASE64_STANDARD.encode(module) },
            });
        }
        if contents != Contents::Source {
            let current =
                |built: &super::config::Built| built.settings == self.settings && built.devices == self.devices;
            let built = lock(&self.program.built).clone().filter(current);
            let program = built.map_or_else(|| self.build(), |built| Ok(built.program))?;
            for (device, bytes) in
                program.devices()?.iter().zip(program.binaries()?).filter(|(_, bytes)| !bytes.is_empty())
            {
                for name in program.kernel_names()?.split_terminator(';') {
                    // A pointer to a struct that is only declared has no layout, and needs none.
                    let _ = Kernel::new(&program, name)?.measure_parameters(device);
                }
                let Binary { device, driver, bytes, .. } = Binary::new(device, self.for_shipping(device, bytes)?)?;
                let (crc32, base64) = (saved.checksum(&bytes), BASE64_STANDARD.encode(bytes));
                saved.binaries.push(SavedBinary { device, driver, crc32, base64, layouts: program.layouts().all() });
            }
        }
        saved.write(writer)
    }

    /// The clforge device's binaries have only its slowest code, unless targets are named.
    #[inline]
    fn for_shipping(&self, device: &Device, binary: Vec<u8>) -> Result<Vec<u8>> {
        if !device.is_clforge() || self.get_options().iter().any(|option| option.starts_with(TARGET_OPTION)) {
            return Ok(binary);
        }
        let mut config = Self::from_binaries(&self.program.context, [(device, binary)])?;
        Ok(config.targets(["host"]).build()?.binaries()?.concat())
    }

    /// Reads a configuration that was saved with its program, to be built in `context`.
    pub fn load(context: &Context, reader: impl Read) -> Result<Self> {
        let saved = Saved::read(reader)?;
        if saved.source.is_none() && saved.binaries.is_empty() {
            return Err(unreadable("it was saved without a program; use `BuildConfig::load`"));
        }
        let intact = |binary: &SavedBinary| {
            let bytes =
                BASE64_STANDARD.decode(&binary.base64).ok().filter(|bytes| saved.checksum(bytes) == binary.crc32)?;
            Some(Binary {
                device: binary.device.clone(),
                driver: binary.driver.clone(),
                bytes,
                layouts: binary.layouts.clone(),
            })
        };
        let (Config { settings, devices, .. }, binaries) =
            (saved.config(), saved.binaries.iter().filter_map(intact).collect());
        let source = match saved.source {
            Some(SavedSource::OpenclC { name, folder, text }) => Some(Source(Code::Text { text, name, folder })),
            Some(SavedSource::Il { base64 }) => Some(Source::il(BASE64_STANDARD.decode(base64).map_err(unreadable)?)),
            None => None,
        };
        let program = Attached::new(context, source, Some((settings.clone(), binaries)));
        Ok(Self { settings, devices, program })
    }
}
