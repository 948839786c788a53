//! How fast code that was built ahead of time runs, beside the code that launches have tuned.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use clforge::{Device, Program, ProgramConfig};
use tempfile::NamedTempFile;

use crate::job::{Driver, Job};
use crate::turns::{Task, timed};
use crate::workloads::{FULL_SCALE, RECIPES, Recipe};

pub const LABELS: [&str; 2] = ["without LLVM", "with LLVM"];

/// A child process that has loaded a binary, and runs its kernel once for each line that it is sent.
pub struct Shipped {
    child: Child,
    _binary: NamedTempFile,
}

impl Shipped {
    pub fn new(driver: &Driver, recipe: &Recipe, has_llvm: bool) -> Result<Self> {
        let mut binary = NamedTempFile::new()?;
        binary
            .write_all(&Program::configure(&driver.context, recipe.source).targets(["host"]).build()?.binaries()?[0])?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--bench", "--serve"]).arg(binary.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        if !has_llvm {
            command.envs([("CLFORGE_CLANG", "absent"), ("CLFORGE_CACHE_MIB", "0")]);
        }
        Ok(Self { child: command.spawn()?, _binary: binary })
    }
}

impl Task for Shipped {
    fn time(&mut self) -> Result<Duration> {
        writeln!(self.child.stdin.as_mut().context("the child has no input")?)?;
        let line = BufReader::new(self.child.stdout.as_mut().context("the child has no output")?).lines().next();
        Ok(Duration::from_nanos(line.context("the child has failed")??.parse()?))
    }
}

impl Drop for Shipped {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// The child's side. It first runs for long enough to be tuned, if it can be.
pub fn serve(binary: &Path) -> Result<()> {
    let device = Device::built_in()?;
    let driver = Driver::open(&device)?;
    let program = ProgramConfig::from_binaries(&driver.context, [(&device, std::fs::read(binary)?)])?.build()?;
    let name = program.kernel_names()?;
    let workload = RECIPES.iter().find(|recipe| recipe.name == name).context("no such workload")?.workload(FULL_SCALE);
    // SAFETY: the kernel is launched with buffers that were made to fit its range.
    let (mut kernel, mut job) = (unsafe { program.trust() }.kernel(&name)?, Job::new(&driver, &workload)?);
    let mut warmth = Duration::ZERO;
    for line in std::io::stdin().lines() {
        line?;
        while warmth < Duration::from_secs(1) {
            warmth += timed(|| job.run(&mut kernel))?;
            if warmth >= Duration::from_secs(1) {
                job.check()?;
            }
        }
        println!("{}", timed(|| job.run(&mut kernel))?.as_nanos());
    }
    Ok(())
}
