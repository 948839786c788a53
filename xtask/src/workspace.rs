//! Where the workspace is, and how tasks run commands in it.

use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The root of the workspace.
pub fn root() -> PathBuf {
    // Cargo sets this at run time too, which stays right when a checkout is moved along with its build folder.
    let mut dir = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()));
    dir.pop();
    dir
}

/// The `cargo` that started this task, set to run in the workspace.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// The packages that `cargo metadata` describes with these options.
#[cfg(target_os = "linux")]
pub fn metadata(options: &[&str]) -> Result<Vec<serde_json::Value>> {
    let text = answer(cargo().args(["metadata", "--locked", "--format-version=1"]).args(options))?;
    Ok(serde_json::from_value(serde_json::from_str::<serde_json::Value>(&text)?["packages"].take())?)
}

/// Shows `command`, runs it, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let line = shown(command);
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed");
    Ok(())
}

/// What `command` prints, in English. If it fails, the error has its messages.
pub fn answer(command: &mut Command) -> Result<String> {
    let line = shown(command);
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// What `program` prints, if it runs and succeeds.
pub fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    answer(Command::new(program).args(arguments)).ok()
}

fn shown(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}
