//! What `build` and `run` share: the options of a build, a device, and the build itself.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueHint};
use clforge::{BuildLog, Context, Device, Program, ProgramConfig, Source};
use clforge_declarations::Request;
use serde_json::{Value as Json, json};

use crate::input::{Code, Input};
use crate::note;

pub const DEVICE_HELP: &str = "An index from `clforge devices`, gpu, cpu, built-in, or a part of a name";

#[derive(Args)]
pub struct Arguments {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search a folder for included files
    #[arg(short = 'I', value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    folders: Vec<PathBuf>,
    /// Pass an option to the compiler. -cl-*, -W* and -w can be given as they are
    #[arg(long = "option", value_name = "OPTION", allow_hyphen_values = true)]
    options: Vec<String>,
    #[arg(short, long, help = DEVICE_HELP)]
    device: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub struct Built {
    pub program: Program,
    pub time: Duration,
    pub logs: Vec<BuildLog>,
}

impl Arguments {
    /// The chosen device. Work that only ours can do has the built-in one as its default.
    pub fn device(&self, input: &Input, needs_ours: bool) -> Result<Device> {
        let default = (needs_ours || input.is_own_binary()).then_some("built-in");
        Ok(self.device.as_deref().or(default).map_or_else(Device::pick, Device::find)?)
    }

    /// Builds the input with any changes that `adjust` makes, and prints the warnings.
    pub fn build(&self, input: &Input, device: &Device, adjust: impl FnOnce(&mut ProgramConfig)) -> Result<Built> {
        let context = Context::new(device)?;
        // Errors quote the driver's messages, which checked mode would otherwise print as well.
        context.on_message(|_| {});
        let mut config = match &input.code {
            Code::OpenclC { source, .. } => Program::configure(&context, source.clone()),
            Code::Spirv(module) => Program::configure(&context, Source::il(module.clone())),
            Code::Binary(bytes) => {
                let has_settings = !(self.defines.is_empty() && self.folders.is_empty() && self.options.is_empty());
                ensure!(!has_settings, "a binary is compiled already: give -D, -I and options to `clforge build`");
                ensure!(
                    device.is_clforge() || !input.is_own_binary(),
                    "the binary is for the clforge device, not {device}"
                );
                ProgramConfig::from_binaries(&context, [(device, bytes.clone())])?
            }
        };
        config.defines(self.definitions());
        self.folders.iter().fold(&mut config, |config, folder| config.include(folder)).options(&self.options);
        adjust(&mut config);
        let start = Instant::now();
        let program = config.build()?;
        let (time, logs) = (start.elapsed(), program.logs()?);
        logs.iter().filter(|log| !log.text.trim().is_empty()).for_each(|log| note(log.text.trim_end()));
        Ok(Built { program, time, logs })
    }

    /// The kernels' types, in the form that `clforge_declarations::kernels` reads.
    pub fn types(&self, input: &Input) -> Result<String> {
        match &input.code {
            Code::OpenclC { text, .. } => {
                let (defines, folders, options) = (&self.definitions(), &self.folders, &self.options);
                let described = clforge_declarations::describe(Request { text, defines, folders, options });
                described.map(|description| description.types).map_err(|message| anyhow!(message))
            }
            #[cfg(all(feature = "cpu", target_os = "linux"))]
            Code::Binary(bytes) if let Some(types) = clforge_compiler::binary_notes(bytes) => Ok(types),
            _ => Err(anyhow!("the program came without its source")),
        }
    }

    fn definitions(&self) -> Vec<(String, String)> {
        let pairs = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

/// The lines of the logs that have the form `FILE:LINE:COLUMN: SEVERITY: MESSAGE`.
pub fn diagnostics(logs: &[BuildLog]) -> Json {
    let diagnostic = |line: &str| {
        let split = |severity| Some((severity, line.split_once(&format!(": {severity}: "))?));
        let found = ["fatal error", "error", "warning", "note"].into_iter().filter_map(split);
        let (severity, (place, message)) = found.min_by_key(|(_, (place, _))| place.len())?;
        let mut parts = place.rsplitn(3, ':');
        let (column, line): (u32, u32) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let (file, severity) = (parts.next()?, severity.trim_start_matches("fatal "));
        Some(json!({ "file": file, "line": line, "column": column, "severity": severity, "message": message }))
    };
    logs.iter().flat_map(|log| log.text.lines()).filter_map(diagnostic).collect()
}
