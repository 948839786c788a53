//! The time from source to first results. Each sample is a new process, so that only a cache on disk can help.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::job::{Driver, Job};
use crate::turns::{Task, timed};
use crate::workloads::RECIPES;

/// The variables by which drivers find their caches.
const CACHE_VARIABLES: [&str; 5] = ["HOME", "XDG_CACHE_HOME", "CLFORGE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"];

#[derive(Clone, Copy)]
pub struct Case {
    kernels: usize,
    warm: bool,
}

pub const CASES: &[(&str, Case)] = &[
    ("one_kernel_cold", Case { kernels: 1, warm: false }),
    ("all_kernels_cold", Case { kernels: RECIPES.len(), warm: false }),
    ("one_kernel_warm", Case { kernels: 1, warm: true }),
    ("all_kernels_warm", Case { kernels: RECIPES.len(), warm: true }),
];

/// Builds the first `kernels` workloads as one program and runs each once, on little data. Start-up is not counted.
pub fn first_results(driver: &Driver, kernels: usize) -> Result<Duration> {
    let recipes = || RECIPES.iter().take(kernels);
    let source: String = recipes().map(|recipe| recipe.source).collect();
    let workloads: Vec<_> = recipes().map(|recipe| recipe.workload(1)).collect();
    let mut jobs = workloads.iter().map(|workload| Job::new(driver, workload)).collect::<Result<Vec<_>>>()?;
    let mut built = Vec::new();
    let time = timed(|| {
        let program = driver.build(&source)?;
        built = recipes().map(|recipe| program.kernel(recipe.name)).collect::<Result<_, _>>()?;
        jobs.iter_mut().zip(&mut built).try_for_each(|(job, kernel)| job.run(kernel))
    })?;
    for (job, recipe) in jobs.iter().zip(recipes()) {
        job.check().map_err(|error| error.context(recipe.name))?;
    }
    Ok(time)
}

/// Runs [`first_results`] in child processes. The warm-up turn fills the kept cache.
pub struct Build<'a> {
    selector: &'a str,
    case: Case,
    kept_cache: TempDir,
}

impl<'a> Build<'a> {
    pub fn new(selector: &'a str, case: Case) -> Result<Self> {
        Ok(Self { selector, case, kept_cache: TempDir::new()? })
    }

    fn sample(&self, cache: &Path) -> Result<Duration> {
        let output = Command::new(std::env::current_exe()?)
            .args(["--bench", "--device", self.selector, "--first-results", &self.case.kernels.to_string()])
            .envs(CACHE_VARIABLES.map(|name| (name, cache)))
            .output()?;
        ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
        // A driver may have printed lines of its own first.
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(Duration::from_nanos(printed.lines().last().unwrap_or_default().parse()?))
    }
}

impl Task for Build<'_> {
    fn time(&mut self) -> Result<Duration> {
        if self.case.warm { self.sample(self.kept_cache.path()) } else { self.sample(TempDir::new()?.path()) }
    }
}
