//! The `clforge` command: lists OpenCL devices, and builds and runs kernels.

mod build;
mod compile;
mod devices;
mod info;
mod input;
mod run;
#[cfg(all(feature = "cpu", target_os = "linux"))]
mod tools;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Lists OpenCL devices, and builds and runs kernels
#[derive(Parser)]
#[command(name = "clforge", version, disable_help_subcommand = true)]
enum Command {
    /// List the devices, one on each line. A star marks the default
    Devices(devices::Arguments),
    /// Show every query of every platform and device
    Info(info::Arguments),
    /// Compile a program, and print its diagnostics
    Build(build::Arguments),
    /// Run a kernel, show or save its results, and time it
    Run(run::Arguments),
    #[cfg(all(feature = "cpu", target_os = "linux"))]
    #[command(flatten)]
    Tool(tools::Tool),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

fn main() -> ExitCode {
    let mut output = io::stdout().lock();
    let command = Command::parse_from(with_compiler_options_named(std::env::args_os()));
    let wants_json = match &command {
        Command::Build(build::Arguments { compile, .. }) | Command::Run(run::Arguments { compile, .. }) => compile.json,
        _ => false,
    };
    let outcome = match command {
        Command::Devices(arguments) => devices::run(&arguments, &mut output),
        Command::Info(arguments) => info::run(&arguments, &mut output),
        Command::Build(arguments) => build::run(&arguments, &mut output),
        Command::Run(arguments) => run::run(&arguments, &mut output),
        #[cfg(all(feature = "cpu", target_os = "linux"))]
        Command::Tool(tool) => match tool.run() {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
        Command::Completions { shell } => completions(shell, &mut output),
        Command::Manual { folder } => clap_mangen::generate_to(Command::command(), folder).map_err(Into::into),
    };
    match outcome.and_then(|()| Ok(output.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            note(format_args!("error: {error:#}"));
            if wants_json {
                let diagnostics = compile::diagnostics(error.downcast_ref().map_or(&[], clforge::Error::logs));
                let _ = writeln!(
                    output,
                    "{}",
                    serde_json::json!({ "error": format!("{error:#}"), "diagnostics": diagnostics })
                );
            }
            ExitCode::FAILURE
        }
    }
}

/// Writes a line to standard error. Where that is full or closed, `eprintln!` would panic and lose the results.
fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn completions(shell: clap_complete::Shell, output: &mut impl Write) -> Result<()> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "clforge", &mut script);
    Ok(output.write_all(&script)?)
}

/// Spells `-cl-mad-enable` and its like as `--option=-cl-mad-enable`, since clap would read a run of short flags.
fn with_compiler_options_named(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut named: Vec<OsString> = Vec::new();
    for word in words {
        let is_value =
            named.last().is_some_and(|last| last == "--option") || named.iter().any(|earlier| earlier == "--");
        // The other commands pass such words on to a program.
        let compiles = named.get(1).is_some_and(|command| command == "build" || command == "run");
        match word.to_str().filter(|word| ["-cl-", "-W"].iter().any(|start| word.starts_with(start)) || *word == "-w") {
            Some(option) if compiles && !is_value => named.push(format!("--option={option}").into()),
            _ => named.push(word),
        }
    }
    named
}
