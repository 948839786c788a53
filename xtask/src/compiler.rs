//! `cargo xtask compiler`: the checks that give confidence in a change to the compiler, the quickest first.

use crate::layers;
use crate::packages::{self, Needs};
use crate::workspace::{cargo, root, run as run_command};
use anyhow::Result;

const STAGES: [&str; 8] = ["abi", "ir", "frontend", "builtins", "opt", "vectorize", "codegen", "exec"];
/// The values of `CLFORGE_ISA`. A CPU that lacks one runs its best instead.
const INSTRUCTION_SETS: [&str; 3] = ["avx512", "avx2", "sse2"];

#[derive(clap::Args)]
pub struct Arguments {
    /// How many random kernels to run on each instruction set
    #[arg(long, default_value_t = 200)]
    kernels: u64,
    /// The first kernel's seed
    #[arg(long, default_value_t = 1000)]
    seed: u64,
}

pub fn check_layers() -> Result<()> {
    let compiler = root().join("runtime/compiler");
    let crates =
        STAGES.iter().map(|stage| compiler.join(stage)).chain([compiler.clone(), root().join("runtime/driver")]);
    crates.into_iter().try_for_each(|folder| layers::check(&folder.join("src/lib.rs")))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    check_layers()?;
    // Optimised, the tests gain more time than their build loses. They still verify the IR after each pass.
    let test = || {
        let mut command = cargo();
        command.args(["test", "--quiet", "--profile=checked", "--package=clforge-compiler"]);
        command.args(STAGES.map(|stage| format!("--package=clforge-{stage}")));
        command
    };
    run_command(test().arg("--test=filetests"))?;
    packages::ensure(Needs::Test)?;
    run_command(&mut test())?;
    for (n, isa) in (0..).zip(INSTRUCTION_SETS) {
        let numbers = [arguments.seed + n * arguments.kernels, arguments.kernels].map(|number| number.to_string());
        let example =
            ["run", "--quiet", "--profile=checked", "--package=clforge-compiler", "--example=random_kernels", "--"];
        run_command(cargo().args(example).args(numbers).env("CLFORGE_ISA", isa))?;
    }
    Ok(())
}
