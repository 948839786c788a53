//! Tests the compiler on random kernels, against an interpreter that shares none of its code.
//!
//! Each seed gives one kernel with its launch. It is taken through the tiers, and run in further versions that the seed
//! chooses. A kernel that fails is reduced and printed. `CLFORGE_ISA` and `CLFORGE_CLANG` choose the instruction set
//! and the LLVM.

mod child;
mod generate;
mod oracle;
mod print;
mod reduce;
mod run;
mod syntax;
mod tiers;

use std::process::ExitCode;
use std::sync::Mutex;

use clap::Parser;

use crate::child::Coverage;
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
    /// How many versions of each to run beside those of the tiers.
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
    let (failed, Coverage { shapes, switches }) = count_failures(&seeds.collect::<Vec<_>>(), &arguments);
    let (target, llvm) = (clforge_compiler::Isa::host(), clforge_compiler::toolchain().unwrap().release);
    println!(
        "{} of {} kernels agree, on {} with LLVM {llvm}, in {} tile shapes and with {switches} switches in mid-launch",
        arguments.count - failed,
        arguments.count,
        target.name(),
        shapes.len()
    );
    ExitCode::from(u8::from(failed > 0))
}

fn count_failures(seeds: &[u64], arguments: &Arguments) -> (u64, Coverage) {
    clforge_ir::pass::always_verify();
    let (mut failed, all) = (0, Mutex::new(Coverage::default()));
    for seeds in seeds.chunks(BATCH) {
        let (cases, outcomes): (Vec<Case>, Vec<Outcome>) = seeds.iter().copied().map(generate::generate).unzip();
        let program = run::build(&cases, arguments.check).unwrap_or_else(|log| panic!("seeds {seeds:?}: {log}"));
        let (batch, failures): (Vec<_>, _) = (cases.iter().zip(&outcomes).collect(), Mutex::new(Vec::new()));
        // These threads only wait for their children, so no child inherits a lock that one of them holds.
        clforge_exec::threads::side_by_side(&batch, |&(case, outcome)| {
            let mut own = Coverage::default();
            let failure = |trial| Some((case, trial, run::try_case(&program, case, outcome, trial, &mut own).err()?));
            let failure = (0..=arguments.versions).rev().find_map(failure);
            failures.lock().unwrap().extend(failure);
            let mut all = all.lock().unwrap();
            all.shapes.extend(own.shapes);
            all.switches += own.switches;
            true
        });
        for (case, trial, why) in failures.into_inner().unwrap() {
            failed += 1;
            println!("seed {} fails in trial {trial}: {}", case.seed, headline(&why));
            if !arguments.list {
                explain(case, trial, &why, arguments.check);
            }
        }
    }
    (failed, all.into_inner().unwrap())
}

fn headline(why: &str) -> &str {
    why.lines().next().unwrap_or_default()
}

/// Prints the smallest kernel that it finds to fail in the same way.
fn explain(case: &Case, trial: u64, why: &str, checked: bool) {
    let failure = |case: &Case, outcome: &Outcome| {
        let program = run::build(std::slice::from_ref(case), checked).ok()?;
        run::try_case(&program, case, outcome, trial, &mut Coverage::default()).err()
    };
    if oracle::interpret(case).is_ok_and(|outcome| failure(case, &outcome).is_none()) {
        return println!("{why}\nIt passes when it is run again.\n");
    }
    let is_alike = |other: String| other.split(':').next() == why.split(':').next();
    let reduced = reduce::reduce(case.clone(), |case, outcome| failure(case, outcome).is_some_and(is_alike));
    let why = oracle::interpret(&reduced).ok().and_then(|outcome| failure(&reduced, &outcome));
    println!("{}{}\n", print::program(&[reduced]), why.unwrap_or_default());
}

#[cfg(test)]
mod tests;
