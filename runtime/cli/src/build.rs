//! `clforge build`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;

use crate::compile::{self, Built};
use crate::input::{self, Code, Input};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// Files of OpenCL C, which make one program, or one of SPIR-V; - for standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pub compile: compile::Arguments,
    /// The instruction sets to put machine code in the binary for, such as avx512,avx2,sse2. The default is this CPU's
    #[arg(long, value_name = "SETS", value_delimiter = ',', requires = "output", value_parser = ["avx512", "avx2", "sse2", "neon"])]
    target: Vec<String>,
    /// What to write. With -o alone, a binary
    #[arg(long)]
    emit: Option<Emit>,
    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Limit IR, assembly or the report to one kernel
    #[arg(short, long, value_name = "NAME", requires = "emit")]
    kernel: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// The driver's program binary
    Binary,
    /// Vectorised LLVM IR, from the clforge device
    Ir,
    /// Assembly, from the clforge device
    #[value(alias = "assembly")]
    Asm,
    /// How each kernel was vectorised on the clforge device, and why
    Report,
}

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let emit = arguments.emit.or(arguments.output.is_some().then_some(Emit::Binary));
    ensure!(emit != Some(Emit::Binary) || arguments.output.is_some(), "a binary needs a file: add -o FILE");
    ensure!(emit == Some(Emit::Binary) || arguments.target.is_empty(), "--target is for binaries");
    let input = Input::read(arguments.files.clone())?;
    ensure!(!matches!(input.code, Code::Binary(_)) || emit != Some(Emit::Binary), "that is a binary already");
    arguments.output.iter().try_for_each(|path| input.check_output(path))?;
    let needs_ours = emit.is_some_and(|emit| emit != Emit::Binary) || !arguments.target.is_empty();
    let device = arguments.compile.device(&input, needs_ours)?;
    ensure!(
        device.is_clforge() || !needs_ours,
        "only the clforge device has --target, IR, assembly and reports, and {device} is another"
    );
    let is_shipped = emit == Some(Emit::Binary) && device.is_clforge();
    let Built { program, time, logs } =
        arguments.compile.build(&input, &device, |config| match &arguments.target[..] {
            [] if is_shipped => _ = config.targets(["host"]),
            [] => {}
            targets => _ = config.targets(targets),
        })?;

    let binary = || program.binaries()?.pop().filter(|binary| !binary.is_empty()).context("the driver gave no binary");
    let product = match emit {
        None => Vec::new(),
        // A source that clang cannot describe gives a binary that runs, but whose structs `clforge run` cannot fill.
        #[cfg(all(feature = "cpu", target_os = "linux"))]
        Some(Emit::Binary) if is_shipped && let Ok(types) = arguments.compile.types(&input) => {
            clforge_compiler::with_binary_notes(&binary()?, &types)?
        }
        Some(Emit::Binary) => binary()?,
        Some(emit) => listing(&binary()?, emit, arguments.kernel.as_deref())?.into_bytes(),
    };
    arguments.output.iter().try_for_each(|path| input::write(path, &product))?;
    let printed = Some(product).filter(|product| arguments.output.is_none() && !product.is_empty());
    if !arguments.compile.json {
        return Ok(output.write_all(&printed.unwrap_or_default())?);
    }
    let report = json!({
        "device": device.to_string(), "kernels": program.kernel_names()?.split_terminator(';').collect::<Vec<_>>(),
        "diagnostics": compile::diagnostics(&logs), "build_seconds": time.as_secs_f64(),
        "text": printed.as_deref().map(String::from_utf8_lossy),
    });
    Ok(writeln!(output, "{report}")?)
}

/// The text for each kernel, in the version that most launches come to run.
#[cfg(all(feature = "cpu", target_os = "linux"))]
fn listing(binary: &[u8], emit: Emit, name: Option<&str>) -> Result<String> {
    use clforge_compiler::abi::Variant;

    let program = clforge_compiler::Program::from_binary(binary)?;
    let kernels: Vec<_> = program.kernels().filter(|kernel| name.is_none_or(|name| kernel.name() == name)).collect();
    if let (Some(name), []) = (name, kernels.as_slice()) {
        let names: Vec<_> = program.kernels().map(|kernel| kernel.name().to_owned()).collect();
        anyhow::bail!("the program has no kernel `{name}`; it has {}", names.join(", "));
    }
    let mut text = String::new();
    for kernel in kernels {
        let variant = Variant::typical(kernel.signature());
        text += &match emit {
            Emit::Ir => format!("; kernel {}\n{}", kernel.name(), kernel.widened_ir(&variant)?),
            Emit::Asm => format!("/* kernel {} */\n{}", kernel.name(), kernel.assembly(&variant)?),
            _ => kernel.report(&variant)?,
        };
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    Ok(text)
}

#[cfg(not(all(feature = "cpu", target_os = "linux")))]
fn listing(_: &[u8], _: Emit, _: Option<&str>) -> Result<String> {
    anyhow::bail!("IR, assembly and reports need the built-in device, and this program was built without it")
}
