//! Development tasks. Nothing that this crate depends on uses `generated/`, so it builds while that is broken.

mod bench;
mod compiler;
mod demo;
#[cfg(target_os = "linux")]
mod dist;
mod install;
mod layers;
mod packages;
mod regen;
mod stage;
mod test;
mod workspace;

use clap::Parser;
use std::process::ExitCode;

/// Development tasks for the clforge workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time kernels, launches and builds on our device and on every installed driver
    Bench(bench::Arguments),
    /// Check a change to the compiler: file tests, its other tests, and random kernels on each instruction set
    Compiler(compiler::Arguments),
    /// Obtain what is missing, regenerate the tables, and run a kernel on our own device
    Demo,
    /// Regenerate generated/ and docs/reference/ from the pinned headers
    Regen(regen::Arguments),
    /// Obtain what is missing, then run every check and test that CI runs
    Test,
    /// Put the driver, the tools, their manual pages and shell completions in place, or remove them
    Install(install::Arguments),
    /// Make a wheel and a tarball that carry LLVM, and a Debian package, in target/dist/
    #[cfg(target_os = "linux")]
    Dist(dist::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Compiler(arguments) => compiler::run(&arguments),
        Task::Demo => demo::run(),
        Task::Regen(arguments) => regen::run(&arguments),
        Task::Test => test::run(),
        Task::Install(arguments) => install::run(&arguments),
        #[cfg(target_os = "linux")]
        Task::Dist(arguments) => dist::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
