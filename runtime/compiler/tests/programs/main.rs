//! Programs from source, binaries and SPIR-V, run on this machine.

mod binaries;
mod hosts;
mod idioms;
mod linking;
mod spirv;
mod spirv_lowering;
mod tiers;

use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Options, Program, Result, Source, Stage};

fn build(source: &str, options: &str) -> Result<Program> {
    Program::build(Source::Text(source.as_bytes()), &Options::parse(options, Stage::Build)?)
}

fn compile(source: &str) -> Program {
    Program::compile(Source::Text(source.as_bytes()), &Options::default(), &[]).unwrap()
}

fn link(parts: &[Program], options: &str) -> Result<Program> {
    Program::link(parts, &Options::parse(options, Stage::Link)?)
}

/// The source of a kernel `k` that answers with `expression`.
fn answering(expression: impl std::fmt::Display) -> String {
    format!("kernel void k(global int *out) {{ *out = {expression}; }}")
}

/// Runs one work-item of `kernel void NAME(global int *)` and returns what it wrote.
fn answer(program: &Program, name: &str) -> i32 {
    let mut answer = -1i32;
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
    let argument = Argument::buffer((&raw mut answer).cast(), size_of::<i32>());
    // SAFETY: the kernel touches only the one `int`, which outlives the launch.
    unsafe { Launch::new(&program.kernel(name).unwrap(), &range, [argument]).run(&ThisThread) }.unwrap();
    answer
}
