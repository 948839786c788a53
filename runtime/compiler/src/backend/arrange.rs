//! Readies a kernel for one walk and one vector width: its regions, and the places of its memory.

use super::access::transfers;
use super::barriers::{Slots, cut_at_barriers};
use super::divergence::{Among, Divergence};
use super::place::{Scratch, place_ids, place_memory};
use super::row_loops::row_loops;
use super::structure::Structured;
use super::variant::{Facts, Tile};
use super::widen::Analysed;
use crate::ir::{Function, Map};
use crate::passes;

pub struct Arrangement {
    pub regions: Vec<Structured>,
    /// The regions that have had loops along rows unrolled, by number, as they were before. These are easier to price.
    rolled: Map<usize, Structured>,
    pub slots: Slots,
    pub scratch: Scratch,
    pub ungrouped: bool,
}

impl Arrangement {
    /// Of the tile, only the walk and the lanes count. Unless it is to be `thorough`, it does only what it must.
    pub fn new(kernel: &Function, tile: Tile, facts: &Facts, ungrouped: bool, thorough: bool) -> Self {
        let mut f = place_ids(kernel, tile.walk, facts, ungrouped);
        passes::simplify(&mut f);
        let mut cut = cut_at_barriers(f);
        let scratch = place_memory(&mut cut.f, &cut.slots, tile.lanes);
        let mut this =
            Self { regions: Vec::new(), rolled: Map::default(), slots: cut.slots.clone(), scratch, ungrouped };
        for number in 0..cut.regions {
            let f = cut.region(number);
            let region = if thorough { this.optimize(f, tile.single(), facts) } else { Structured::new(f) };
            this.regions.push(region);
        }
        this
    }

    fn optimize(&mut self, mut f: Function, vector: Tile, facts: &Facts) -> Structured {
        passes::tidy_memory(&mut f, facts.small, facts.disjoint);
        passes::hoist(&mut f, facts.disjoint);
        passes::simplify(&mut f);
        let code = Structured::new(f);
        let turns = row_loops(&self.analyse(&code, vector, facts.disjoint));
        if turns.is_empty() {
            return code;
        }
        let mut f = code.f.clone();
        self.rolled.insert(self.regions.len(), code);
        passes::unroll_partly(&mut f, &turns);
        passes::simplify(&mut f);
        passes::tidy_memory(&mut f, facts.small, facts.disjoint);
        Structured::new(f)
    }

    pub fn priced_regions(&self) -> impl Iterator<Item = &Structured> {
        self.regions.iter().enumerate().map(|(number, region)| self.rolled.get(&number).unwrap_or(region))
    }

    pub fn analyse<'r>(&self, code: &'r Structured, tile: Tile, disjoint: bool) -> Analysed<'r> {
        let divergence = Divergence::new(code, Among::Tile(tile, self.scratch.slot_bytes), &self.slots);
        Analysed { code, transfers: transfers(code, &divergence, disjoint), divergence }
    }
}
