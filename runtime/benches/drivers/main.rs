//! Times kernels, launches and builds on the built-in device and on every installed driver: `cargo xtask bench`.
//!
//! Under `cargo test`, this only checks each kernel's result on the built-in device.

mod builds;
mod chart;
mod job;
mod launches;
mod report;
mod shipped;
mod turns;
mod workloads;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clforge::Device;

use builds::{Build, CASES, first_results};
use job::Driver;
use launches::{Latency, PATTERNS, Steady};
use report::{Row, Section};
use shipped::Shipped;
use turns::medians;
use workloads::{FULL_SCALE, RECIPES};

const OURS: &str = "built-in";

/// Time kernels, launches and builds on the built-in device and on every installed driver.
///
/// The drivers take turns, and each figure is a median of wall-clock times. Every result is checked.
/// `best/ours` is the fastest other driver's time over ours. Use a quiet machine.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Compare with this device alone: an index, `gpu`, `cpu` or part of a name. May be repeated
    #[arg(long, value_name = "SELECTOR")]
    device: Vec<String>,
    /// Time only these rows, or these sections: kernels, launches, builds
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Also draw the results in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Where relative paths start, since Cargo runs a benchmark in its package's folder
    #[arg(long, hide = true, default_value = ".")]
    directory: PathBuf,
    /// Be the child process of a build row, with this many kernels
    #[arg(long, hide = true, requires = "device")]
    first_results: Option<usize>,
    /// Instead, time the built-in device's binaries on a machine without LLVM, and with it
    #[arg(long)]
    shipped: bool,
    /// Be the child process of that, with this binary
    #[arg(long, hide = true)]
    serve: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    if !std::env::args_os().any(|argument| argument == "--bench") {
        return first_results(&Driver::open(&Device::built_in()?)?, RECIPES.len()).map(drop);
    }
    let options = Options::parse();
    if let Some(kernels) = options.first_results {
        println!("{}", first_results(&Driver::open(&Device::find(&options.device[0])?)?, kernels)?.as_nanos());
        return Ok(());
    }
    if let Some(binary) = &options.serve {
        return shipped::serve(binary);
    }
    check_names(&options.only)?;
    if options.shipped {
        let driver = Driver::open(&Device::built_in()?)?;
        let wanted =
            RECIPES.iter().filter(|recipe| options.only.is_empty() || options.only.iter().any(|it| it == recipe.name));
        let rows = wanted.map(|recipe| Row {
            name: recipe.name,
            times: medians([false, true].into_iter().map(|has_llvm| Shipped::new(&driver, recipe, has_llvm))),
        });
        let section =
            Section::print("shipped", &shipped::LABELS.map(String::from), rows).context("no kernel was named")?;
        ensure!(section.rows.iter().flat_map(|row| &row.times).all(Result::is_ok), "a kernel failed");
        return Ok(());
    }
    let selectors = selectors(&options.device)?;
    let (mut drivers, mut labels, mut legend) = (Vec::new(), Vec::new(), Vec::new());
    for selector in &selectors {
        let device = Device::find(selector)?;
        let platform = device.platform()?.name()?;
        let details = format!("{device}, {} compute units", device.max_compute_units()?);
        legend.push(format!("{platform} {}: {details}", device.driver_version()?));
        labels.push(platform);
        drivers.push(Driver::open(&device).context(details)?);
    }
    println!("{}", legend.join("\n"));

    let sections = measure(&options.only, &selectors, &drivers, &labels);
    if let Some(path) = options.chart {
        let saved = svg::save(options.directory.join(&path), &chart::draw(&legend, &sections));
        saved.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut rows = sections.iter().flat_map(|section| &section.rows);
    ensure!(rows.all(|row| row.times[0].is_ok()), "the built-in device failed");
    Ok(())
}

/// The built-in device, then the chosen ones. By default those are all others but an installed copy of our own.
fn selectors(chosen: &[String]) -> Result<Vec<String>> {
    let mut selectors = [&[OURS.to_owned()], chosen].concat();
    if chosen.is_empty() {
        let ours = Device::built_in()?.platform()?.name()?;
        for (index, device) in Device::all()?.iter().enumerate() {
            if device.platform()?.name()? != ours {
                selectors.push(index.to_string());
            }
        }
    }
    Ok(selectors)
}

fn check_names(only: &[String]) -> Result<()> {
    let known: Vec<_> = (["kernels", "launches", "builds"].into_iter())
        .chain(RECIPES.iter().map(|recipe| recipe.name))
        .chain(PATTERNS.iter().map(|pattern| pattern.0))
        .chain(CASES.iter().map(|case| case.0))
        .collect();
    for name in only {
        ensure!(known.contains(&name.as_str()), "nothing is called `{name}`; the names are {}", known.join(", "));
    }
    Ok(())
}

fn measure(only: &[String], selectors: &[String], drivers: &[Driver], labels: &[String]) -> Vec<Section> {
    let wanted = |section, row| only.is_empty() || only.iter().any(|name| name == section || name == row);
    let kernels = RECIPES.iter().filter(|recipe| wanted("kernels", recipe.name)).map(|recipe| {
        let workload = recipe.workload(FULL_SCALE);
        Row { name: recipe.name, times: medians(drivers.iter().map(|driver| Steady::new(driver, recipe, &workload))) }
    });
    let launches = PATTERNS.iter().filter(|(name, _)| wanted("launches", name)).map(|&(name, pattern)| Row {
        name,
        times: medians(drivers.iter().map(|driver| Latency::new(driver, pattern))),
    });
    let builds = CASES
        .iter()
        .filter(|(name, _)| wanted("builds", name))
        .map(|&(name, case)| Row { name, times: medians(selectors.iter().map(|selector| Build::new(selector, case))) });
    let sections = [
        Section::print("kernels", labels, kernels),
        Section::print("launches", labels, launches),
        Section::print("builds", labels, builds),
    ];
    sections.into_iter().flatten().collect()
}
