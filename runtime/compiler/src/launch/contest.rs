//! Times versions of a kernel against one another, on the work-groups of real launches.
//!
//! Each round gives every version a short run of neighbouring groups, which are likely to be alike. The versions are
//! ranked by their median time relative to the first one's, which neither uneven work nor an interruption moves much.

use std::sync::{Arc, Mutex, OnceLock};

use super::tuning::Version;
use crate::Code;

/// The seconds for one version's turn in a round.
const TURN: f64 = 30e-6;
const ROUNDS: usize = 24;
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
    /// `time` runs some units and gives the seconds for one work-item. `unit` is a guess at the seconds for one unit.
    pub fn go_on(
        &self,
        unit: f64,
        mut time: impl FnMut(&Code, u64) -> Option<f64>,
        items_per_unit: f64,
    ) -> Arc<Version> {
        let (count, mut units) = (self.entrants.len(), ((TURN / unit) as u64).max(1));
        // Another thread's launch may be holding turns.
        if let Ok(mut progress) = self.progress.try_lock() {
            let mut held = false;
            while self.winner.get().is_none() {
                let round = progress.turns / count;
                if round > ROUNDS || (round > 3 && progress.seconds > PATIENCE) {
                    self.winner.get_or_init(|| self.entrants[progress.leader()].clone());
                    break;
                }
                // Whoever goes first warms the cache for the others, so that takes turns too.
                let entrant = (progress.turns + round) % count;
                match time(&self.entrants[entrant].code, units) {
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
    fn leader(&self) -> usize {
        // The first round pays for page faults in the new code.
        let rounds = &self.rounds[1..];
        let score = |entrant: usize| {
            let mut ratios: Vec<f64> = rounds.iter().map(|round| round[entrant] / round[0]).collect();
            ratios.sort_by(f64::total_cmp);
            if entrant == 0 { MARGIN } else { ratios[ratios.len() / 2] }
        };
        (0..rounds[0].len()).min_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
    }
}
