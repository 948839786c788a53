//! Learns when a kernel's launches are so brief that running one costs the host less than queueing it.
//!
//! An enqueue must not keep the host waiting. So this is asked only of launches whose loops do not depend on memory, and
//! the evidence is a run of brief ones with the same range and the same values as arguments.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clforge_compiler::launch::NdRange;

const BRIEF: Duration = Duration::from_micros(10);
/// A brief launch scores 1, up to twice this; any other loses this much. So one interruption changes nothing.
const TRUSTED: u64 = 16;
/// Once launches are trusted to be brief, one in so many is timed: two readings of the clock are a tenth of their cost.
const SAMPLED: u64 = 8;
/// The bits of [`History::record`] below this hold the score. Those above count the times that it was forgotten.
const ERA: u64 = 256;

#[derive(Default)]
pub struct History {
    range: Option<NdRange>,
    /// Plain loads and stores will do, since a lost update only delays a decision.
    record: Arc<AtomicU64>,
    era: u64,
    launches: u64,
}

/// Adds one launch to the history.
pub struct Timer {
    record: Arc<AtomicU64>,
    era: u64,
}

impl History {
    /// Disregards all launches so far, even those that have yet to run.
    pub fn forget(&mut self) {
        self.era += ERA;
    }

    /// Whether a launch over this range is expected to be brief, and a timer if it is to be timed.
    pub fn next(&mut self, range: &NdRange) -> (bool, Option<Timer>) {
        if self.range.as_ref() != Some(range) {
            self.range = Some(*range);
            self.forget();
        }
        let is_brief = self.record.load(Ordering::Relaxed) >= self.era + TRUSTED;
        self.launches += 1;
        let is_timed = !is_brief || self.launches.is_multiple_of(SAMPLED);
        (is_brief, is_timed.then(|| Timer { record: Arc::clone(&self.record), era: self.era }))
    }
}

impl Timer {
    pub fn time<T>(self, launch: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = launch();
        self.note(start.elapsed());
        result
    }

    fn note(self, time: Duration) {
        let score = self.record.load(Ordering::Relaxed).saturating_sub(self.era);
        if score < ERA {
            let score = if time <= BRIEF { (score + 1).min(2 * TRUSTED) } else { score.saturating_sub(TRUSTED) };
            self.record.store(self.era + score, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: NdRange = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };

    fn launch(history: &mut History, count: u64, time: Duration) -> bool {
        let timers = std::iter::repeat_with(|| history.next(&ONE).1).flatten();
        timers.take(count as usize).for_each(|timer| timer.note(time));
        history.next(&ONE).0
    }

    #[test]
    fn trust_is_won_slowly_and_lost_quickly() {
        let history = &mut History::default();
        assert!(!launch(history, TRUSTED - 1, BRIEF));
        assert!(launch(history, 1000, BRIEF));
        assert!(launch(history, 1, 2 * BRIEF));
        assert!(!launch(history, 1, 2 * BRIEF));
        assert!(launch(history, TRUSTED, BRIEF));
        assert!(!history.next(&NdRange { offset: [2, 0, 0], ..ONE }).0);
    }

    #[test]
    fn launches_from_before_a_change_do_not_count() {
        let history = &mut History::default();
        let queued: Vec<Timer> = (0..100).filter_map(|_| history.next(&ONE).1).collect();
        history.forget();
        queued.into_iter().for_each(|timer| timer.note(BRIEF));
        assert!(!history.next(&ONE).0);
    }
}
