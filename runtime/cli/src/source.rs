//! What `build` and `run` share: a file, its options and a device.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueHint};
use clforge::{Context, Device, Program, Source};

use crate::note;

pub const DEVICE_HELP: &str = "An index from `clforge info`, gpu, cpu, built-in, or a part of a name";

#[derive(Args)]
pub struct Arguments {
    /// OpenCL C, or SPIR-V if its name ends in .spv
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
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
}

impl Arguments {
    /// The chosen device. Work that only ours can do has the built-in one as its default.
    pub fn device(&self, needs_ours: bool) -> Result<Device> {
        Ok(self.device.as_deref().or(needs_ours.then_some("built-in")).map_or_else(Device::pick, Device::find)?)
    }

    /// Builds the file, and prints any warnings.
    pub fn build(&self, device: &Device, checked: bool) -> Result<Program> {
        let source = match self.file.extension() {
            Some(extension) if extension == "spv" => {
                Source::il(std::fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?)
            }
            _ => Source::file(&self.file).map_err(|error| anyhow::anyhow!("{}", error.cause()))?,
        };
        let context = Context::new(device)?;
        // Errors quote the driver's messages, which checked mode would otherwise print as well.
        context.on_message(|_| {});
        let mut config = Program::configure(&context, source);
        config.defines(self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1"))));
        self.folders.iter().fold(&mut config, |config, folder| config.include(folder)).options(&self.options);
        if checked {
            config.checked();
        }
        let program = config.build()?;
        for log in program.logs()?.iter().filter(|log| !log.text.trim().is_empty()) {
            note(log.text.trim_end());
        }
        Ok(program)
    }

    /// Refuses, before any work is done, a path that cannot be written or that is the source.
    pub fn check_output(&self, path: &Path) -> Result<()> {
        let is_source =
            path.canonicalize().is_ok_and(|path| self.file.canonicalize().is_ok_and(|source| source == path));
        ensure!(!is_source, "{} is the source, and would be overwritten", path.display());
        let has_folder = path.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir());
        ensure!(
            has_folder && !path.is_dir(),
            "cannot write {}: it is a folder, or its folder does not exist",
            path.display()
        );
        Ok(())
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
