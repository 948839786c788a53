//! Times versions of a kernel against one another, on the work-groups of real launches.
//!
//! Each round gives every version a short run of neighbouring groups, which are likely to be alike. The versions are
//! ranked by their median time relative to the first one's, which an interruption does not move. Rounds with more work
//! count for more.

use std::sync::{Arc, Mutex, OnceLock};

use super::tuning::{Version, trace};
use crate::{Code, Kernel};

/// The seconds for one version's turn in a round.
const TURN: f64 = 30e-6;
const ROUNDS: usize = 32;
/// After this many seconds, three rounds will do.
const PATIENCE: f64 = 10e-3;
/// A rival must be this much faster than the cost model's favourite.
const MARGIN: f64 = 0.97;

pub(super) struct Contest {
    /// The favourite comes first.
    pub entrants: Vec<Arc<Version>>,
    pub winner: OnceLock<Arc<Version>>,
    progress: Mutex<Progress>,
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

    /// Holds turns for as long as the launch has groups to spare. Returns the winner, or the favourite until there is one.
    ///
    /// `time` runs some units for a round and gives the seconds for one work-item. `unit` is a guess at the seconds for one unit.
    pub fn go_on(
        &self,
        kernel: &Kernel,
        unit: f64,
        mut time: impl FnMut(&Code, u64, usize) -> Option<f64>,
        items_per_unit: f64,
    ) -> Arc<Version> {
        let (count, mut units) = (self.entrants.len(), ((TURN / unit) as u64).max(1));
        // Another thread's launch may be holding turns.
        if let Ok(mut progress) = self.progress.try_lock() {
            let mut held = false;
            while self.winner.get().is_none() {
                let round = progress.turns / count;
                if round > ROUNDS || (round > 3 && progress.seconds > PATIENCE) {
                    let scores = progress.scores();
                    for (entrant, score) in self.entrants.iter().zip(&scores) {
                        trace(kernel, format_args!("{score:.2} of the favourite's time: {}", entrant.code.layout.tile));
                    }
                    let handicapped = |n: usize| if n == 0 { MARGIN } else { scores[n] };
                    let leader = (0..count).min_by(|&a, &b| handicapped(a).total_cmp(&handicapped(b)));
                    self.winner.get_or_init(|| self.entrants[leader.unwrap_or(0)].clone());
                    break;
                }
                // Whoever goes first warms the cache for the others, so that takes turns too.
                let entrant = (progress.turns + round) % count;
                match time(&self.entrants[entrant].code, units, round) {
                    Some(rate) => {
                        progress.rounds.resize(round + 1, vec![0.0; count]);
                        progress.rounds[round][entrant] = rate;
                        progress.seconds += rate * items_per_unit * units as f64;
                        progress.turns += 1;
                        held = true;
                    }
                    None if !held && units > 1 => units /= 2,
                    None => break,
                }
            }
        }
        self.winner.get().unwrap_or(&self.entrants[0]).clone()
    }
}

impl Progress {
    fn scores(&self) -> Vec<f64> {
        // The first round pays for page faults in the new code.
        let rounds = &self.rounds[1..];
        let score = |entrant: usize| {
            let weight = |round: &[f64]| round.iter().copied().fold(f64::INFINITY, f64::min);
            let mut ratios: Vec<(f64, f64)> =
                rounds.iter().map(|round| (round[entrant] / round[0], weight(round))).collect();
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
}
