//! Times versions of a kernel against one another, on the work-groups of real launches.
//!
//! Each round gives every version one turn, on groups that are likely to be alike. The versions are ranked by their
//! median time relative to the first one's, which an interruption does not move. Rounds with more work count for more.

use std::sync::{Arc, Mutex, OnceLock};

use super::tuning::{Version, trace};
use crate::{Code, Kernel};

const ROUNDS: usize = 32;
/// After this many seconds four rounds will do, and after four times as many, one.
const PATIENCE: f64 = 10e-3;
/// A rival must be this much faster than the cost model's favourite.
const MARGIN: f64 = 0.97;

pub(super) struct Contest {
    /// The favourite comes first.
    pub entrants: Vec<Arc<Version>>,
    pub winner: OnceLock<Arc<Version>>,
    progress: Mutex<Progress>,
}

pub(super) struct Turn {
    pub seconds: f64,
    pub items: f64,
}

#[derive(Default)]
struct Progress {
    turns: usize,
    seconds: f64,
    /// For each round, each entrant's seconds for one work-item.
    rounds: Vec<Vec<f64>>,
}

impl Contest {
    pub fn new(entrants: Vec<Arc<Version>>) -> Self {
        Self { entrants, winner: OnceLock::new(), progress: Mutex::default() }
    }

    /// Holds turns for as long as `run`, given the code and the round, has work for one. Returns the winner, or the
    /// favourite until there is one.
    pub fn go_on(&self, kernel: &Kernel, mut run: impl FnMut(&Code, usize) -> Option<Turn>) -> Arc<Version> {
        let count = self.entrants.len();
        // Another thread's launch may be holding turns.
        if let Ok(mut progress) = self.progress.try_lock() {
            while self.winner.get().is_none() {
                let (round, seconds) = (progress.turns / count, progress.seconds);
                let enough = round >= ROUNDS || (round >= 4 && seconds > PATIENCE) || seconds > 4.0 * PATIENCE;
                if enough && progress.turns.is_multiple_of(count) {
                    self.decide(kernel, &scores(&progress.rounds));
                    break;
                }
                // Whoever goes first warms the cache for the others, so that takes turns too.
                let entrant = (progress.turns + round) % count;
                let Some(turn) = run(&self.entrants[entrant].code, round) else { break };
                progress.rounds.resize(round + 1, vec![0.0; count]);
                progress.rounds[round][entrant] = turn.seconds / turn.items;
                progress.seconds += turn.seconds;
                progress.turns += 1;
            }
        }
        self.winner.get().unwrap_or(&self.entrants[0]).clone()
    }

    fn decide(&self, kernel: &Kernel, scores: &[f64]) {
        for (entrant, score) in self.entrants.iter().zip(scores) {
            trace(kernel, format_args!("{score:.2} of the favourite's time: {}", entrant.code.layout.tile));
        }
        let handicapped = |n: usize| if n == 0 { MARGIN } else { scores[n] };
        let leader = (0..scores.len()).min_by(|&a, &b| handicapped(a).total_cmp(&handicapped(b)));
        self.winner.get_or_init(|| self.entrants[leader.unwrap_or(0)].clone());
    }
}

/// Each entrant's time as a share of the first one's.
fn scores(rounds: &[Vec<f64>]) -> Vec<f64> {
    // The first round pays for page faults in the new code.
    let counted = &rounds[usize::from(rounds.len() > 2)..];
    let weight = |round: &[f64]| round.iter().copied().fold(f64::INFINITY, f64::min);
    let score = |entrant: usize| {
        let mut ratios: Vec<(f64, f64)> =
            counted.iter().map(|round| (round[entrant] / round[0], weight(round))).collect();
        ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = ratios.iter().map(|(_, weight)| weight / 2.0).sum::<f64>();
        let median = ratios.iter().find(|(_, weight)| {
            below -= weight;
            below <= 0.0
        });
        median.map_or(1.0, |&(ratio, _)| ratio)
    };
    (0..rounds[0].len()).map(score).collect()
}

#[cfg(test)]
mod tests {
    use super::scores;

    #[test]
    fn heavy_rounds_outweigh_light_ones_and_an_interruption_counts_for_nothing() {
        let light = vec![1.0, 2.0];
        let rounds = [
            vec![900.0, 1.0],
            light.clone(),
            light.clone(),
            light,
            vec![80.0, 40.0],
            vec![80.0, 40.0],
            vec![30.0, 9000.0],
        ];
        assert_eq!(scores(&rounds), [1.0, 0.5]);
    }
}
