//! `clforge check`: turns checked mode on for a program, and sums up what it found.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clforge_profile::{Kind, Session, VARIABLE};
use serde_json::Value;

use super::program::{Program, exit_code};
use crate::note;

#[derive(clap::Args)]
pub struct Arguments {
    /// Which checks to make, with commas between them [default: all but nan]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = ["basic", "races", "uninitialised", "arrays", "images", "nan", "all"])]
    checks: Vec<String>,
    /// End the program at its first fault
    #[arg(long)]
    stop: bool,
    /// Also write each finding to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    // A program may swallow the reports that go to its callback, so the findings are always collected here too.
    let collected =
        tempfile::Builder::new().prefix("clforge-check-").tempfile().context("cannot make a temporary file")?;
    let mut copy = arguments.json.as_deref().map(super::Output::open).transpose()?;
    let checks = if arguments.checks.is_empty() { "1".into() } else { arguments.checks.join(",") };
    let path = std::path::absolute(collected.path())?;
    let mut variables = vec![("CLFORGE_CHECK", checks.into()), ("CLFORGE_CHECK_JSON", path.into())];
    // Most programs end at their first failed launch, and would hide the later faults.
    variables.push((if arguments.stop { "CLFORGE_CHECK_EXIT" } else { "CLFORGE_CHECK_CONTINUE" }, "1".into()));
    // A profile tells a program without faults from one that never reached the device.
    let session = Session::new().context("cannot make the memory for counting launches")?;
    variables.push((VARIABLE, session.path().into()));
    let status = arguments.program.run(&variables)?;
    let has_launched = session.read().totals.iter().any(|total| total.kind == Kind::Kernel);

    let faults = faults(collected.reopen()?).context("cannot read the findings")?;
    match faults.len() {
        0 if !has_launched => note("clforge check: the program ran no kernel. If it asks for a GPU, add --as-gpu."),
        0 => note("clforge check: no faults found"),
        1 => note("clforge check: 1 fault found"),
        count => note(format_args!("clforge check: {count} faults found")),
    }
    for (message, launches) in &faults {
        note(format_args!(
            "  {message}{}",
            if *launches > 1 { format!(" (in {launches} launches)") } else { String::new() }
        ));
    }
    if let Some(copy) = &mut copy {
        copy.replace(|file| std::io::copy(&mut collected.reopen()?, file).map(drop))?;
    }
    Ok(exit_code(status).max(u8::from(!faults.is_empty())).into())
}

/// The first message about each kind of fault on each line, and how many launches had that fault.
fn faults(findings: File) -> Result<Vec<(String, u64)>> {
    let (mut faults, mut numbers) = (Vec::new(), HashMap::new());
    for line in BufReader::new(findings).split(b'\n') {
        let line = line?;
        // A program that is killed may leave half a line, which is a finding all the same.
        let finding: Value = serde_json::from_slice(&line).unwrap_or_default();
        let place = ["kind", "kernel", "file", "line"].map(|key| finding[key].to_string());
        let number = *numbers.entry(place).or_insert_with(|| {
            faults.push((describe(&finding).unwrap_or_else(|| String::from_utf8_lossy(&line).into_owned()), 0));
            faults.len() - 1
        });
        faults[number].1 += 1;
    }
    Ok(faults)
}

fn describe(finding: &Value) -> Option<String> {
    let place = finding["file"].as_str().map(|file| format!("{file}:{}: ", finding["line"])).unwrap_or_default();
    Some(format!("{place}`{}` {}", finding["kernel"].as_str()?, finding["message"].as_str()?))
}
