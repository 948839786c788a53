//! `cargo xtask test`: everything that CI runs.

use crate::packages::{self, Needs};
use crate::regen;
use crate::workspace::{cargo, run as run_command};
use anyhow::Result;
use clforge_headers::Pin;
use std::process::Command;

pub fn run() -> Result<()> {
    eprintln!("== Tools and headers");
    packages::ensure(Needs::Test)?;
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if !cargo().args([subcommand, "--version"]).output()?.status.success() {
            run_command(Command::new("rustup").args(["component", "add", component]))?;
        }
    }
    eprintln!("The pinned headers are in {}", Pin::built_in().obtain()?.display());

    // First, since stale output would make each later step fail less clearly.
    eprintln!("== Generated output");
    regen::run(&regen::Arguments { check: true, ..Default::default() })?;
    for (title, arguments) in [
        ("Formatting", "fmt --all --check"),
        ("Lints", "clippy --locked --workspace --all-targets --all-features -- -D warnings"),
        (
            "The build without default features",
            "check --locked --package clforge --package clforge-generated --no-default-features",
        ),
        ("Tests", "test --locked --workspace --all-features --no-fail-fast"),
    ] {
        eprintln!("== {title}");
        run_command(cargo().args(arguments.split(' ')))?;
    }
    eprintln!("== All passed");
    Ok(())
}
