//! `clforge exec`, `check` and `profile`: each runs another program on the CPU device.

mod check;
mod output;
mod profile;
mod program;

use std::process::ExitCode;

use anyhow::Result;
use output::Output;
use program::Program;

#[derive(clap::Subcommand)]
pub enum Tool {
    /// Run an OpenCL program on the CPU device, whatever else is installed
    Exec(Program),
    /// Run an OpenCL program in checked mode, and fail if a kernel has a fault
    Check(check::Arguments),
    /// Run an OpenCL program, and show where its kernels, transfers and builds spend the time
    Profile(profile::Arguments),
}

impl Tool {
    /// Gives the status to exit with, which is the program's own unless the tool has a complaint.
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Exec(program) => Err(program.replace_this_process()),
            Self::Check(arguments) => check::run(&arguments),
            Self::Profile(arguments) => profile::run(&arguments),
        }
    }
}
