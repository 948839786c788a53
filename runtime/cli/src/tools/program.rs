//! Starts a program so that its ICD loader finds our driver and no other.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Error, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

const DRIVER: &str = "libclforge_icd.so";
/// Beside the driver. See the crate `clforge-relay`.
const RELAY: &str = "libclforge_relay.so";
/// Where the driver is, from this command's folder: in a build folder, and once installed.
const DRIVER_FOLDERS: [&str; 2] = [".", "../lib/clforge"];

#[derive(clap::Args)]
pub struct Program {
    /// Have the device act as a GPU, for a program that asks for one
    #[arg(long)]
    as_gpu: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

impl Program {
    /// Returns only if that fails.
    pub fn replace_this_process(&self) -> Error {
        self.command().map_or_else(|error| error, |mut command| Error::new(command.exec()).context(self.failure()))
    }

    /// Runs it to its end, with further variables. This process outlives an interrupt, to tell what happened until then.
    pub fn run(&self, variables: &[(&str, OsString)]) -> Result<ExitStatus> {
        let mut signals = Signals::new([SIGCHLD])?;
        let mut child = self.command()?.envs(variables.iter().cloned()).spawn().with_context(|| self.failure())?;
        // No sooner, so that the program ignores the signals that this process was told to, as by `nohup`.
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().try_for_each(|signal| signals.add_signal(signal))?;
        loop {
            if let Some(status) = child.try_wait()? {
                status.signal().into_iter().for_each(|signal| self.tell_of(signal));
                return Ok(status);
            }
            // A terminal sends its own signals to the program too.
            let passed = signals.wait().filter(|signal| [SIGHUP, SIGTERM].contains(signal));
            for signal in passed.filter_map(Signal::from_named_raw) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }

    fn tell_of(&self, signal: i32) {
        let name =
            signal_hook::low_level::signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned);
        crate::note(format_args!("clforge: {} was ended by {name}", self.words[0].display()));
    }

    fn failure(&self) -> String {
        format!("cannot run `{}`", self.words[0].display())
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        // The first variable is for ocl-icd, and the second for Khronos' loader. Without the relay, an ocl-icd that reads
        // both lists the platform twice.
        let driver = driver()?;
        let relay = driver.as_ref().map(|driver| driver.with_file_name(RELAY)).filter(|relay| relay.is_file());
        command.env("OCL_ICD_VENDORS", driver.as_deref().unwrap_or("/dev/null".as_ref()));
        command.env("OCL_ICD_FILENAMES", relay.or(driver).unwrap_or_default());
        // These could name a device that is now hidden.
        for choice in ["OCL_ICD_DEFAULT_PLATFORM", "PYOPENCL_CTX", "CLFORGE_DEVICE"] {
            command.env_remove(choice);
        }
        command.envs(self.as_gpu.then_some(("CLFORGE_DEVICE_TYPE", "gpu")));
        Ok(command)
    }
}

/// The status that a shell would give for it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(1, |code| code as u8)
}

/// `None` where only the command is installed. A Rust program with the built-in device needs no more.
fn driver() -> Result<Option<PathBuf>> {
    let path = match env::var_os("CLFORGE_DRIVER").filter(|path| !path.is_empty()).map(PathBuf::from) {
        Some(path) => Some(path.canonicalize().with_context(|| format!("CLFORGE_DRIVER names {}", path.display()))?),
        None => {
            let command = env::current_exe().context("cannot tell where this command is installed")?;
            DRIVER_FOLDERS.iter().find_map(|folder| command.with_file_name(folder).join(DRIVER).canonicalize().ok())
        }
    };
    let Some(path) = path else {
        crate::note(format_args!(
            "clforge: {DRIVER} is not installed with this command, so only a Rust program with the built-in device will \
             find a device. `cargo xtask install` installs it, and CLFORGE_DRIVER can name it."
        ));
        return Ok(None);
    };
    let has_colon = path.as_os_str().as_encoded_bytes().contains(&b':');
    ensure!(!has_colon, "an ICD loader cannot be given {}, which has a colon in it", path.display());
    Ok(Some(path))
}
