//! `clforge profile`: runs a program while the driver records its work, then shows that as tables and as a timeline.

mod tables;
mod timeline;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clforge_profile::{Session, VARIABLE};

use super::Output;
use super::program::{Program, exit_code};
use crate::note;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the timeline, which Perfetto opens
    #[arg(long, value_name = "FILE", default_value = "clforge-timeline.json")]
    timeline: PathBuf,
    /// How many of the hottest kernels to explain
    #[arg(long, value_name = "N", default_value_t = 3)]
    hottest: usize,
    #[command(flatten)]
    program: Program,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut output = Output::open(&arguments.timeline)?;
    let session = Session::new().context("cannot make the memory for a profile")?;
    let status = arguments.program.run(&[(VARIABLE, session.path().into())])?;
    let profile = session.read();
    if profile.totals.is_empty() {
        note("clforge profile: the program gave the device no work. If it asks for a GPU, add --as-gpu.");
        return Ok(exit_code(status).into());
    }
    note(tables::tables(&profile, arguments.hottest));
    output.replace(|file| timeline::write(&profile, file))?;
    let (shown, all) =
        (profile.spans.len() as u64, profile.totals.iter().fold(0, |all, total| total.count.saturating_add(all)));
    let part = if shown < all { format!(", with {shown} of the {all} events") } else { String::new() };
    note(format_args!("The timeline for Perfetto is in {}{part}.", arguments.timeline.display()));
    Ok(exit_code(status).into())
}
