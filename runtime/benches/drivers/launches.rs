//! Tasks that time launches: of a workload, and of a kernel so small that only the driver's own work counts.

use std::time::Duration;

use anyhow::{Result, ensure};
use clforge::{Buffer, Kernel, Queue};

use crate::job::{Driver, Job, Workload};
use crate::turns::{Task, timed};
use crate::workloads::Recipe;

/// One run of a workload whose kernel is built.
pub struct Steady<'a> {
    job: Job<'a>,
    kernel: Kernel,
}

impl<'a> Steady<'a> {
    pub fn new(driver: &'a Driver, recipe: &Recipe, workload: &'a Workload) -> Result<Self> {
        Ok(Self { job: Job::new(driver, workload)?, kernel: driver.build(recipe.source)?.kernel(recipe.name)? })
    }
}

impl Task for Steady<'_> {
    fn time(&mut self) -> Result<Duration> {
        timed(|| self.job.run(&mut self.kernel))
    }

    fn check(&mut self) -> Result<()> {
        self.job.spoil()?;
        self.job.run(&mut self.kernel)?;
        self.job.check()
    }
}

/// What the host does between one wait and the next.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// This many launches. The time is for one of them.
    Launches(u32),
    /// A write, a launch and a read.
    RoundTrip,
}

pub const PATTERNS: &[(&str, Pattern)] = &[
    ("launch_and_wait", Pattern::Launches(1)),
    ("launch_in_batch", Pattern::Launches(1000)),
    ("write_launch_read", Pattern::RoundTrip),
];

const ITEMS: usize = 256;

/// Launches of a kernel that adds 1 to a few counters.
pub struct Latency<'a> {
    pattern: Pattern,
    queue: &'a Queue,
    kernel: Kernel,
    counters: Buffer<u32>,
    /// What every counter should hold.
    count: u32,
}

impl<'a> Latency<'a> {
    pub fn new(driver: &'a Driver, pattern: Pattern) -> Result<Self> {
        let kernel = driver.build("kernel void add(global uint *n) { n[get_global_id(0)]++; }")?.kernel("add")?;
        Ok(Self { pattern, queue: &driver.queue, kernel, counters: Buffer::zeroed(&driver.context, ITEMS)?, count: 0 })
    }

    fn submit(&mut self) -> Result<()> {
        self.count += 1;
        Ok(self.kernel.with((&mut self.counters,)).submit(self.queue, ITEMS)?)
    }
}

impl Task for Latency<'_> {
    fn time(&mut self) -> Result<Duration> {
        match self.pattern {
            Pattern::Launches(count) => {
                let batch = || (0..count).try_for_each(|_| self.submit()).and_then(|()| Ok(self.queue.finish()?));
                Ok(timed(batch)? / count)
            }
            Pattern::RoundTrip => timed(|| {
                self.count += 1;
                let mut host = [self.count; ITEMS];
                self.queue.write(&mut self.counters, &host)?;
                self.submit()?;
                Ok(self.queue.read(&self.counters, &mut host)?)
            }),
        }
    }

    fn check(&mut self) -> Result<()> {
        self.time()?;
        ensure!(self.queue.to_vec(&self.counters)? == [self.count; ITEMS], "a counter is not {}", self.count);
        Ok(())
    }
}
