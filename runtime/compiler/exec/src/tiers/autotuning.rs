//! Times a candidate against the version in use, on the work-groups of real launches.
//!
//! Each round gives both one trial, on groups that are likely to be alike. The verdict is the median ratio of their
//! times, which an interruption does not move. Rounds with more work count for more.

use clforge_ir::Sorting;

/// The most rounds.
const ROUNDS: usize = 32;
/// After this many seconds of trials, [`FEW_ROUNDS`] will do.
const PATIENCE: f64 = 5e-3;
const FEW_ROUNDS: usize = 4;
/// The same where launches vary in size. Each then holds one round, as the better tile may differ among them.
const FEW_VARIED_ROUNDS: usize = 12;
/// After twice the patience, a candidate that takes this many times as long gets no further trial.
const HOPELESS: f64 = 1.5;
/// The two trials of a round are alike if neither has more than this many times the work-items of the other.
const ALIKE: f64 = 1.25;
/// The launches for which a round waits for one that is like its first. After those, any will do.
const SEARCH: u32 = 64;
/// If one then has more than this many times the other's, the round counts for nothing: a small launch is mostly overhead.
const COMPARABLE: f64 = 4.0;
/// A candidate must take less than this share of the time to replace the version in use.
const MARGIN: f64 = 0.97;

/// Whose trial it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Incumbent,
    Candidate,
}

/// One timed run of some work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    pub round: usize,
    pub side: Side,
    /// Whether its launch is to hold no further trial.
    pub is_last: bool,
}

/// The candidate's time, as a share of the incumbent's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict(pub f64);

impl Verdict {
    pub fn winner(self) -> Side {
        if self.0 < MARGIN { Side::Candidate } else { Side::Incumbent }
    }
}

#[derive(Default)]
pub(super) struct Trials {
    launches_vary: bool,
    count: usize,
    seconds: f64,
    /// For each round, each side's seconds for as many work-items as its first trial had.
    rounds: Vec<[f64; 2]>,
    /// That number, for the round under way.
    items: f64,
    /// The launches that this round has passed over.
    passed: u32,
}

impl Trials {
    pub fn new(launches_vary: bool) -> Self {
        Self { launches_vary, ..Self::default() }
    }

    /// The trial to hold on so many work-items, if any. With fewer work-items, each may have more to do.
    pub fn offer(&mut self, items: f64) -> Option<Trial> {
        let is_alike = self.count.is_multiple_of(2) || (1.0 / ALIKE..=ALIKE).contains(&(items / self.items));
        self.passed += u32::from(!is_alike);
        (is_alike || self.passed > SEARCH).then(|| self.next())
    }

    fn next(&self) -> Trial {
        let round = self.count / 2;
        // Whoever goes first warms the cache for the other, so that alternates.
        let side = [Side::Incumbent, Side::Candidate][(self.count + round) % 2];
        Trial { round, side, is_last: self.launches_vary && self.count % 2 == 1 }
    }

    /// Gives the verdict once there is one. A trial that another thread's launch has already held is ignored.
    pub fn record(&mut self, trial: Trial, seconds: f64, items: f64) -> Option<Verdict> {
        if trial != self.next() {
            return None;
        }
        if trial.round == self.rounds.len() {
            self.rounds.push([0.0; 2]);
            (self.items, self.passed) = (items, 0);
        }
        self.rounds[trial.round][trial.side as usize] = seconds.max(f64::MIN_POSITIVE) * (self.items / items);
        if !(1.0 / COMPARABLE..=COMPARABLE).contains(&(items / self.items)) {
            self.rounds[trial.round] = [f64::MIN_POSITIVE; 2];
        }
        self.seconds += seconds;
        self.count += 1;
        let (rounds, ratio) = self.count.is_multiple_of(2).then(|| (self.rounds.len(), median_ratio(&self.rounds)))?;
        let few_rounds = if self.launches_vary { FEW_VARIED_ROUNDS } else { FEW_ROUNDS };
        let is_clear = rounds >= ROUNDS
            || (rounds >= few_rounds && self.seconds > PATIENCE)
            || (ratio > HOPELESS && self.seconds > 2.0 * PATIENCE);
        is_clear.then_some(Verdict(ratio))
    }
}

fn median_ratio(rounds: &[[f64; 2]]) -> f64 {
    // The first round pays for page faults in the new code.
    let counted = &rounds[usize::from(rounds.len() > 2)..];
    let mut weighted: Vec<(f64, f64)> = counted.iter().map(|&[old, new]| (new / old, old.min(new))).collect();
    // Among launches that vary, one round may outweigh all the others, and it may be the one that was interrupted.
    weighted.order_by(|a, b| b.1.total_cmp(&a.1));
    if let [heaviest, second, _, ..] = &mut weighted[..] {
        heaviest.1 = second.1;
    }
    weighted.order_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = weighted.iter().map(|(_, weight)| weight / 2.0).sum::<f64>();
    let median = weighted.iter().find(|(_, weight)| {
        below -= weight;
        below <= 0.0
    });
    median.map_or(1.0, |&(ratio, _)| ratio)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_that_wins_one_launch_in_a_cycle_is_dropped() {
        let (mut trials, mut launch) = (Trials::new(true), 0);
        let verdict = loop {
            let trial = trials.offer(32.0).unwrap();
            let share = if launch % 7 == 0 { 0.7 } else { 1.3 };
            let seconds = if trial.side == Side::Candidate { share * 1e-4 } else { 1e-4 };
            launch += usize::from(trial.is_last);
            if let Some(verdict) = trials.record(trial, seconds, 32.0) {
                break verdict;
            }
        };
        assert_eq!(verdict.winner(), Side::Incumbent);
    }

    #[test]
    fn a_tiny_launch_is_no_measure_of_a_large_one() {
        let mut trials = Trials::new(true);
        let verdict = loop {
            // The candidate is twice as slow. Only it ever meets the large launch.
            let is_large = trials.count % 4 == 2;
            let items = if is_large { 1e6 } else { 1.0 };
            let Some(trial) = trials.offer(items) else { continue };
            let seconds = (1e-7 + 1e-9 * items) * if trial.side == Side::Candidate { 2.0 } else { 1.0 };
            if let Some(verdict) = trials.record(trial, seconds, items) {
                break verdict;
            }
        };
        assert_eq!(verdict, Verdict(2.0));
    }

    #[test]
    fn heavy_rounds_outweigh_light_ones_and_an_interruption_counts_for_nothing() {
        let light = [1.0, 2.0];
        assert_eq!(median_ratio(&[[900.0, 1.0], light, light, light, [80.0, 40.0], [80.0, 40.0], [30.0, 9000.0]]), 0.5);
        assert_eq!(median_ratio(&[light, light, light, light, [900.0, 45.0]]), 2.0);
    }
}
