//! `cargo xtask bench`: our device beside every installed driver.

use crate::packages::{self, Needs};
use crate::workspace::{cargo, run as run_command};
use anyhow::Result;
use std::ffi::OsString;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// Options for the benchmark, which lists them under --help
    #[arg(allow_hyphen_values = true)]
    options: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    packages::ensure(Needs::Demo)?;
    // A benchmark of the `clforge` crate does the work, since this crate must build while the runtime crates do not.
    let mut command = cargo();
    command.args(["bench", "--package", "clforge", "--bench", "drivers", "--", "--directory"]);
    run_command(command.arg(std::env::current_dir()?).args(&arguments.options))
}
