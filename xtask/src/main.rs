//! Development tasks. This crate depends on none of the runtime crates, so it builds while `generated/` is broken.

mod regen;
mod workspace;

use clap::Parser;
use std::process::ExitCode;

/// Development tasks for the clforge workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Regenerate generated/ and docs/reference/ from the pinned headers
    Regen(regen::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Regen(arguments) => regen::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
