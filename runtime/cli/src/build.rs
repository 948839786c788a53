//! `clforge build`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, ValueHint};

use crate::source;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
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
    arguments.output.iter().try_for_each(|path| arguments.source.check_output(path))?;
    let device = arguments.source.device(matches!(emit, Some(Emit::Ir | Emit::Asm | Emit::Report)))?;
    let program = arguments.source.build(&device, false)?;
    let Some(emit) = emit else { return Ok(()) };
    let binary = program.binaries()?.pop().filter(|binary| !binary.is_empty()).context("the driver gave no binary")?;
    let bytes = match emit {
        Emit::Binary => binary,
        _ => listing(&device, &binary, emit, arguments.kernel.as_deref())?.into_bytes(),
    };
    match &arguments.output {
        Some(path) => source::write(path, &bytes),
        None => Ok(output.write_all(&bytes)?),
    }
}

/// The text for each kernel, in the version that most launches come to run.
#[cfg(all(feature = "cpu", target_os = "linux"))]
fn listing(device: &clforge::Device, binary: &[u8], emit: Emit, name: Option<&str>) -> Result<String> {
    use clforge_compiler::abi::Variant;

    let is_ours = device.platform()?.name()? == clforge::Platform::built_in().name()?;
    ensure!(is_ours, "only the clforge device shows IR, assembly and reports, and {device} is another");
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
fn listing(_: &clforge::Device, _: &[u8], _: Emit, _: Option<&str>) -> Result<String> {
    anyhow::bail!("IR, assembly and reports need the built-in device, and this program was built without it")
}
