//! The `clforge-gen` command.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clforge_generator::audit::{Audit, Verdict};
use clforge_generator::diff::Diff;
use clforge_generator::{Changes, Declarations, Document, Facts, Model, Output, lookup};
use serde::Serialize;
use serde_json::json;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXIT_CODES: &str = "Exit codes: 0 when all is well; 1 for stale output, a difference, no match or a mistake; \
                          2 for bad input; 3 if an audit could not check everything.";

/// Generates constants, names, typed queries and reference pages from the OpenCL headers.
#[derive(Parser)]
#[command(name = "clforge-gen", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result, or the error, as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write binding tables from a set of headers
    Generate(Generate),
    /// List the names that were added, removed, or changed in value or type
    Diff {
        /// A folder of headers, or an opencl.json
        old: PathBuf,
        /// Likewise
        new: PathBuf,
    },
    /// Explain a constant, error, function, type or extension, or decode a mask
    Lookup {
        /// A name, part of one, or a number such as -11 or 0x1183
        #[arg(allow_hyphen_values = true)]
        term: String,
        /// Read the number as a value of this enum or set of flags, such as cl_mem_flags
        #[arg(long = "type", value_name = "TYPE")]
        group: Option<String>,
        /// Look in these headers, or this opencl.json [default: the pinned release, which needs no clang]
        #[arg(long, value_name = "DIR")]
        headers: Option<PathBuf>,
    },
    /// Check another binding's constants, and in Rust its widths and signatures
    Audit {
        /// A source file or a folder, in any language
        path: PathBuf,
        /// Compare with these headers, or this opencl.json [default: the pinned release]
        #[arg(long, value_name = "DIR")]
        headers: Option<PathBuf>,
        /// List the constants that the binding lacks, rather than only count them
        #[arg(long)]
        missing: bool,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

#[derive(clap::Args)]
struct Generate {
    /// The folder that holds CL/, or is it [default: the pinned release]
    #[arg(long, value_name = "DIR")]
    headers: Option<PathBuf>,
    /// The folder to write to. Files in it that are not ours stay
    #[arg(long)]
    out: PathBuf,
    /// The outputs to write, with commas between [default: all]
    #[arg(long, value_delimiter = ',', value_name = "OUTPUTS")]
    only: Vec<Output>,
    /// A data file to use in place of the built-in one
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Write nothing, and list the files that are stale
    #[arg(long)]
    check: bool,
}

/// What a command has to say, in the form that was asked for, and its exit code.
struct Outcome(String, u8);

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let (text, code) = match run(command, json) {
        Ok(Outcome(text, code)) => (text, code),
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error:#}");
            (if json { format!("{}\n", json!({ "error": format!("{error:#}") })) } else { String::new() }, 2)
        }
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            _ = writeln!(io::stderr(), "error: cannot write the result: {error}");
            ExitCode::from(2)
        }
        _ => ExitCode::from(code),
    }
}

fn run(command: Command, json: bool) -> Result<Outcome> {
    match command {
        Command::Generate(arguments) => generate(&arguments, json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "clforge-gen", &mut script);
            Ok(Outcome(String::from_utf8(script)?, 0))
        }
        Command::Manual { folder } => {
            clap_mangen::generate_to(Arguments::command(), folder)?;
            Ok(Outcome(String::new(), 0))
        }
        Command::Diff { old, new } => {
            let diff = Diff::between(&Document::read(&old)?, &Document::read(&new)?);
            outcome(json, &diff, diff.to_string(), diff.is_empty())
        }
        Command::Lookup { term, group, headers } => {
            let document = document(headers)?;
            let found = match group {
                Some(group) => lookup::decode(&document, &term, &group)?,
                None => lookup::find(&document, &term),
            };
            if found.is_empty() {
                _ = writeln!(io::stderr(), "nothing matches `{term}`");
            }
            outcome(json, &found, found.iter().map(|found| format!("{found}\n")).collect(), !found.is_empty())
        }
        Command::Audit { path, headers, missing } => {
            let audit = Audit::of(&path, &document(headers)?)?;
            let Outcome(text, code) = outcome(json, &audit, audit.to_text(missing), audit.wrong.is_empty())?;
            Ok(Outcome(text, if audit.verdict() == Verdict::Incomplete { 3 } else { code }))
        }
    }
}

/// What `--headers` names, or else the pinned release.
fn document(headers: Option<PathBuf>) -> Result<Document> {
    headers.as_deref().map_or_else(|| Ok(Document::built_in()), Document::read)
}

fn generate(arguments: &Generate, json: bool) -> Result<Outcome> {
    let facts = arguments.data.as_deref().map_or_else(|| Ok(Facts::built_in()), Facts::read)?;
    let model =
        Model::new(arguments.headers.as_deref().map_or_else(Declarations::pinned, Declarations::read_folder)?, &facts);
    let mut changes = Changes::default();
    for output in Output::ALL.into_iter().filter(|output| arguments.only.is_empty() || arguments.only.contains(output))
    {
        changes.plan_folder(&arguments.out.join(output.folder()), output.emit(&model))?;
    }
    let show = |path: &Path| path.display().to_string();
    let (written, removed): (Vec<_>, Vec<_>) =
        (changes.written().map(show).collect(), changes.removed().map(show).collect());
    let mut text = format!("{}\n", model.summary());
    if arguments.check {
        text.extend(written.iter().chain(&removed).map(|path| format!("stale: {path}\n")));
    } else {
        changes.apply()?;
        text += &format!("{}: {} files written, {} removed\n", arguments.out.display(), written.len(), removed.len());
    }
    let errors = model.errors().len();
    let report = json!({
        "opencl_version": model.version().to_string(),
        "constants": model.constants.len() - errors,
        "errors": errors,
        "queries": model.queries.len(),
        "functions": model.functions.len(),
        "extensions": model.extensions.len(),
        "skipped": model.skipped.len(),
        "untyped_queries": model.untyped,
        "unconfirmed_errors": model.unconfirmed_errors,
        "written": written,
        "removed": removed,
    });
    outcome(json, &report, text, !arguments.check || written.is_empty() && removed.is_empty())
}

fn outcome(json: bool, data: &impl Serialize, text: String, is_well: bool) -> Result<Outcome> {
    Ok(Outcome(if json { serde_json::to_string_pretty(data)? + "\n" } else { text }, u8::from(!is_well)))
}
