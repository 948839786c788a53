//! Records launches for `clforge profile`.

use std::time::Duration;

use clforge_profile::{Kind, Label, Timer};

use super::Launch;
use crate::Code;

impl Launch {
    /// The launch counts for the version with which it ended. It has `waited` so many seconds for code.
    pub(super) fn record(&self, timer: Timer, code: &Code, waited: f64) {
        let label = || Label {
            name: self.kernel.name().to_owned(),
            version: code.compiled.version.clone(),
            report: code.compiled.report.clone(),
        };
        let timer = if waited > 0.0 { timer.excluding(Duration::from_secs_f64(waited)) } else { timer };
        let items = self.workload.items as u64;
        timer.stop(items, |recorder| *code.row.get_or_init(|| recorder.row(Kind::Kernel, &label())));
    }
}
