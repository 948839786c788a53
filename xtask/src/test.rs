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
    eprintln!("== Layers");
    crate::compiler::check_layers()?;
    // The generated crate stands apart, so that its `link` feature does not tie every binary to the system's library.
    let (most, generated) =
        ("--locked --workspace --exclude clforge-generated --all-features", "--locked --package clforge-generated");
    for (title, arguments) in [
        ("Formatting", "fmt --all --check".to_owned()),
        ("Lints", format!("clippy {most} --all-targets --keep-going -- -D warnings")),
        ("Lints of the generated crate", format!("clippy {generated} --all-features -- -D warnings")),
        ("The build without default features", "check --locked --package clforge --no-default-features".to_owned()),
        ("Documentation", "doc --locked --workspace --no-deps".to_owned()),
        ("Documentation of all features", "doc --locked --workspace --no-deps --all-features".to_owned()),
        ("Tests of the generated crate", format!("test {generated} --doc")),
        ("Tests", format!("test {most} --no-fail-fast")),
    ] {
        eprintln!("== {title}");
        run_command(cargo().args(arguments.split(' ')).env("RUSTDOCFLAGS", "-Dwarnings"))?;
    }
    eprintln!("== All passed");
    Ok(())
}
