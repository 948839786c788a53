//! Records launches for `clforge profile`.

use std::time::Duration;

use clforge_profile::{Kind, Label, Recorder, Row, Timer};

use super::Launch;
use crate::Code;

impl Launch {
    /// A launch that `is_brief` is expected to take a few microseconds at most.
    #[inline]
    pub(super) fn start_timer(&self, code: &Code, is_brief: bool) -> Option<Timer<'static>> {
        if is_brief {
            clforge_profile::start_brief(|recorder| self.row(recorder, code))
        } else {
            clforge_profile::start()
        }
    }

    /// The launch counts for the version with which it ended. It has `waited` so many seconds for code.
    #[inline]
    pub(super) fn record(&self, timer: Timer, code: &Code, waited: f64) {
        let timer = if waited > 0.0 { timer.excluding(Duration::from_secs_f64(waited)) } else { timer };
        timer.stop(self.workload.items as u64, |recorder| self.row(recorder, code));
    }

    #[inline]
    fn row(&self, recorder: &Recorder, code: &Code) -> Row {
        let label = || Label {
            name: self.kernel.name().to_owned(),
            version: code.compiled.version.clone(),
            report: code.compiled.report.clone(),
        };
        *clforge_guest::get_or_make(&code.row, || recorder.row(Kind::Kernel, &label()))
    }
}
