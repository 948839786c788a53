//! The making of one variant's code, by whichever thread gets to it first.
//!
//! A job takes none of its kernel's locks, so a `fork` while it runs leaves nothing locked in the child.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use clforge_abi::Variant;
use clforge_guest::{Clock, generation};
use clforge_ir::{Error, Result};
use clforge_profile::Kind;

use super::Compiler;
use crate::Code;
use crate::runtime::{Runtime, Urgency};

pub(super) struct Job {
    compiler: Arc<dyn Compiler>,
    kernel: String,
    variant: Variant,
    generation: u32,
    taken: AtomicBool,
    outcome: OnceLock<Outcome>,
}

pub(super) struct Outcome {
    pub code: Result<Arc<Code>>,
    pub seconds: f64,
    /// Those of the seconds that this process was busy for. While it is idle or suspended, compiling takes nothing from it.
    pub cost: f64,
}

impl Job {
    pub fn new(compiler: &Arc<dyn Compiler>, kernel: &str, variant: Variant) -> Arc<Self> {
        let (compiler, kernel, generation) = (compiler.clone(), kernel.to_owned(), generation());
        Arc::new(Self { compiler, kernel, variant, generation, taken: false.into(), outcome: OnceLock::new() })
    }

    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// Offers the job to the background, which skips it once nobody holds it.
    pub fn start(self: &Arc<Self>, urgency: Urgency, runtime: &dyn Runtime) {
        let offer = Offer(Arc::downgrade(self));
        runtime.submit(urgency, Box::new(move || offer.accept()));
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    /// Whether it will never have an outcome, because this process is a fork of the one that had it under way.
    pub fn is_lost(&self) -> bool {
        self.generation != generation() && self.outcome().is_none()
    }

    /// Waits for the thread that has taken the job, which must not be lost.
    pub fn wait(&self) -> &Outcome {
        self.outcome.wait()
    }

    /// Does the job on this thread, unless another has taken it. Tells whether it did.
    pub fn run(&self) -> bool {
        self.settle(|| {
            let make = || {
                let name = format!("code for kernel {}", self.kernel);
                let compiled = clforge_profile::timed(Kind::Build, &name, 0, || self.compiler.compile(&self.variant))?;
                Code::load(compiled, &self.kernel, self.compiler.exposure(&self.variant)).map(Arc::new)
            };
            panic::catch_unwind(AssertUnwindSafe(make))
                .unwrap_or_else(|_| Err(Error::internal("a fault in the compiler")))
        })
    }

    /// The same, with another way to the outcome.
    pub fn settle(&self, make: impl FnOnce() -> Result<Arc<Code>>) -> bool {
        let is_first = !self.taken.swap(true, Ordering::Relaxed);
        if is_first {
            let (start, busy_before, code) = (Instant::now(), Clock::Process.seconds(), make());
            let seconds = start.elapsed().as_secs_f64();
            let cost = seconds.min(Clock::Process.seconds() - busy_before);
            self.outcome.get_or_init(|| Outcome { code, seconds, cost });
        }
        is_first
    }
}

/// A job in the background's queue. If it is dropped from there, the job fails.
struct Offer(Weak<Job>);

impl Offer {
    fn accept(self) {
        self.0.upgrade().map(|job| job.run());
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        self.0.upgrade().map(|job| job.settle(|| Err(Error::internal("no thread could be started to compile"))));
    }
}
