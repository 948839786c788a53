//! Tests the compiler on random kernels, against an interpreter that shares none of its code.
//!
//! Each seed gives one kernel with its launch. It is run at width 1 and in further versions that the seed chooses, and a
//! kernel that fails is reduced and printed. `CLFORGE_ISA` and `CLFORGE_CLANG` choose the instruction set and the LLVM.

mod generate;
mod oracle;
mod print;
mod reduce;
mod run;
mod syntax;

use std::ops::Range;
use std::process::ExitCode;

use clap::Parser;

use crate::oracle::Outcome;
use crate::syntax::Case;

/// The kernels in one program, which share one run of clang.
const BATCH: usize = 25;

/// Tests the compiler on random kernels.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    first: u64,
    /// How many kernels to test.
    #[arg(default_value_t = 1)]
    count: u64,
    /// How many versions of each to run beside width 1.
    #[arg(long, default_value_t = 1)]
    versions: u64,
    /// Run in checked mode, which must report exactly the barriers that some work-items never reach.
    #[arg(long)]
    check: bool,
    /// List the seeds that fail, and do not reduce them.
    #[arg(long)]
    list: bool,
    /// Print the kernels, and do not run them.
    #[arg(long)]
    print: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("CLFORGE_CACHE_MIB", "0") };
    let seeds = arguments.first..arguments.first + arguments.count;
    if arguments.print {
        print!("{}", print::program(&seeds.map(|seed| generate::generate(seed).0).collect::<Vec<_>>()));
        return ExitCode::SUCCESS;
    }
    let failed = count_failures(seeds, &arguments);
    let (target, llvm) = (clforge_compiler::Isa::host(), clforge_compiler::toolchain().unwrap().release);
    println!(
        "{} of {} kernels agree, on {} with LLVM {llvm}",
        arguments.count - failed,
        arguments.count,
        target.name()
    );
    ExitCode::from(u8::from(failed > 0))
}

fn count_failures(seeds: Range<u64>, arguments: &Arguments) -> u64 {
    let mut failed = 0;
    for first in seeds.clone().step_by(BATCH) {
        let (cases, outcomes): (Vec<Case>, Vec<Outcome>) =
            (first..seeds.end).take(BATCH).map(generate::generate).unzip();
        let program = run::build(&cases, arguments.check).unwrap_or_else(|log| panic!("seeds from {first}: {log}"));
        for (case, outcome) in cases.iter().zip(&outcomes) {
            let failure = |trial| Some((trial, run::try_case(&program, case, outcome, trial).err()?));
            if let Some((trial, why)) = (0..=arguments.versions).find_map(failure) {
                failed += 1;
                println!("seed {} fails in version {trial}: {}", case.seed, headline(&why));
                if !arguments.list {
                    explain(case, trial, &why, arguments.check);
                }
            }
        }
    }
    failed
}

fn headline(why: &str) -> &str {
    why.lines().next().unwrap_or_default()
}

/// Prints the smallest kernel that it finds to fail in the same way.
fn explain(case: &Case, trial: u64, why: &str, checked: bool) {
    let failure = |case: &Case, outcome: &Outcome| {
        let program = run::build(std::slice::from_ref(case), checked).ok()?;
        run::try_case(&program, case, outcome, trial).err()
    };
    let is_alike = |other: String| other.split(':').next() == why.split(':').next();
    let reduced = reduce::reduce(case.clone(), |case, outcome| failure(case, outcome).is_some_and(is_alike));
    let why = oracle::interpret(&reduced).ok().and_then(|outcome| failure(&reduced, &outcome));
    println!("{}{}\n", print::program(&[reduced]), why.unwrap_or_default());
}

#[cfg(test)]
mod tests;
