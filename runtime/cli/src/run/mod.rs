//! `clforge run`.

mod array;
mod binding;
mod compare;
mod conversion;
mod dtype;
mod execute;
mod image;
mod item;
mod literal;
mod npy;
mod png;
mod scalar;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};
use clforge::Device;
use serde_json::{Map, Value as Json, json};

use crate::input::{self, Input};
use crate::{compile, note};
use compare::Difference;
use execute::{Outcome, execute};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// OpenCL C, SPIR-V or a binary from `clforge build`; - for standard input. More files of OpenCL C may follow
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    pub compile: compile::Arguments,
    /// The kernel's arguments, in order or as NAME=VALUE: values such as 2.5, 1,2,3 or '{x=1,y=2}'; FILE.npy or FILE.png;
    /// zeros:SHAPE, range:SHAPE or random:SHAPE, where SHAPE is like 1024 or 64x32; like:NAME; or for local memory a
    /// number of items
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    values: Vec<String>,
    /// The kernel, if the file has several
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of work-items, such as 1024 or 64x32. The default is the size of the first writable buffer or image
    #[arg(short, long, value_name = "SIZE", value_parser = Size::parse)]
    global: Option<Size>,
    /// The size of a work-group
    #[arg(short, long, value_name = "SIZE", value_parser = Size::parse)]
    local: Option<Size>,
    /// The first global id
    #[arg(long, value_name = "SIZE", value_parser = Size::parse)]
    offset: Option<Size>,
    /// Save a buffer or an image as a .npy or .png file, and do not print it
    #[arg(short, long = "output", value_name = "NAME=FILE")]
    outputs: Vec<String>,
    /// Print long buffers in full
    #[arg(long)]
    all: bool,
    /// Run this many times, each from the same inputs
    #[arg(short, long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Find stray accesses, races and other faults. Needs the clforge device, and makes it the default
    #[arg(long)]
    check: bool,
    /// Run on this device too, and show where the results differ and how the times do
    #[arg(long, value_name = "DEVICE")]
    compare: Option<String>,
}

#[derive(Clone)]
struct Size(Vec<usize>);

impl Size {
    fn parse(text: &str) -> Result<Self> {
        let size = array::parse_shape(text)?;
        ensure!(size.len() <= 3, "a range has at most three dimensions");
        Ok(Self(size))
    }
}

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let (files, values) =
        arguments.values.split_at(arguments.values.iter().take_while(|it| input::names_source(it)).count());
    let input = Input::read([arguments.file.clone()].into_iter().chain(files.iter().map(PathBuf::from)).collect())?;
    let (device, other) = (
        arguments.compile.device(&input, arguments.check)?,
        arguments.compare.as_deref().map(Device::find).transpose()?,
    );
    let outcome = execute(arguments, &input, values, device, arguments.check)?;
    // The other device runs before any file is written, since an output may replace an input.
    let other = other.map(|device| {
        execute(arguments, &input, values, device.clone(), false).with_context(|| format!("on {device}"))
    });

    // Files come before all printing, so that a closed pipe or the other device's failure cannot lose them.
    for result in &outcome.results {
        result.destination.iter().try_for_each(|path| input::write(path, &result.array.encode(path)?))?;
    }
    let (other, mut differences) = (other.transpose()?, Vec::new());
    for (ours, theirs) in outcome.results.iter().zip(other.iter().flat_map(|other| &other.results)) {
        let difference = Difference::new([&ours.array, &theirs.array]).with_context(|| format!("`{}`", ours.name))?;
        differences.push((&ours.name, difference));
    }

    let unsaved = outcome.results.iter().filter(|result| result.destination.is_none());
    if arguments.compile.json {
        let mut report = summary(&outcome);
        report["buffers"] =
            unsaved.map(|result| (result.name.clone(), result.array.to_json())).collect::<Map<_, _>>().into();
        if let Some(other) = &other {
            report["compare"] = summary(other);
            report["compare"]["differences"] =
                differences.iter().map(|(name, it)| (name.as_str(), it.to_json())).collect();
        }
        return Ok(writeln!(output, "{report}")?);
    }
    for result in unsaved.filter(|_| other.is_none()) {
        writeln!(output, "{} = {}", result.name, result.array.show(arguments.all))?;
    }
    differences.iter().try_for_each(|(name, difference)| output.write_all(difference.show(name).as_bytes()))?;
    note(timing(&outcome));
    if let Some(other) = &other {
        note(format_args!("{}: {:.2} times as long", timing(other), other.times[0].div_duration_f64(outcome.times[0])));
    }
    Ok(())
}

fn summary(Outcome { device, kernel, logs, build_time, times, .. }: &Outcome) -> Json {
    json!({
        "device": device.to_string(), "kernel": kernel, "diagnostics": compile::diagnostics(logs),
        "build_seconds": build_time.as_secs_f64(), "kernel_seconds": times.iter().map(Duration::as_secs_f64).collect::<Json>(),
    })
}

fn timing(Outcome { device, kernel, build_time, times, .. }: &Outcome) -> String {
    let runs = match times[..] {
        [only] => format!("{only:.2?}"),
        _ => format!("{:.2?} at best, {:.2?} in the median of {} runs", times[0], times[times.len() / 2], times.len()),
    };
    format!("{kernel} on {device}: build {build_time:.2?}, kernel {runs}")
}
