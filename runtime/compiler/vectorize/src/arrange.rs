//! Readies a kernel for one walk and one vector width: its regions, and the places of its memory.

use std::cell::RefCell;

use clforge_abi::{Facts, Tile};
use clforge_ir::{Cfg, Function, Map, Target};
use clforge_opt as passes;

use super::access::transfers;
use super::barriers::{Slots, cut_at_barriers};
use super::cost::cycles;
use super::divergence::{Among, Divergence};
use super::place::{Scratch, place_ids, place_memory};
use super::row_loops::row_loops;
use super::structure::Structured;
use super::widen::Analysed;

pub struct Arrangement {
    pub regions: Vec<Structured>,
    /// The regions that have had loops along rows unrolled, by number, as they were before. These are easier to price.
    rolled: Map<usize, Structured>,
    prices: RefCell<Map<(usize, Tile), (f64, bool)>>,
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
        let mut this = Self {
            regions: Vec::new(),
            rolled: Map::default(),
            prices: RefCell::default(),
            slots: cut.slots.clone(),
            scratch,
            ungrouped,
        };
        let cfg = Cfg::new(&cut.f);
        for number in 0..cut.regions {
            let f = cut.region(&cfg, number);
            let region = if thorough { this.optimize(f, tile.single(), facts) } else { Structured::new(f) };
            this.regions.push(region);
        }
        this
    }

    fn optimize(&mut self, mut f: Function, vector: Tile, facts: &Facts) -> Structured {
        passes::tidy_memory(&mut f, facts.small, facts.disjoint);
        passes::licm(&mut f, facts.disjoint);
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

    /// The tile for one region, with its cycles for each vector: the cheapest that divides the kernel's.
    ///
    /// Each region has a loop over the work-group to itself, and what suits one may be far from what suits the next.
    pub fn region_tile(&self, number: usize, tile: Tile, disjoint: bool, target: &Target) -> (Tile, f64) {
        let halvings =
            |count: u16| (0..=if self.slots.has_barriers() { count.ilog2() } else { 0 }).map(move |n| count >> n);
        let smaller = halvings(tile.columns)
            .flat_map(|columns| halvings(tile.rows).map(move |rows| Tile { columns, rows, ..tile }));
        let priced = smaller.map(|tile| (tile, self.price(number, tile, disjoint, target).0 / tile.parts() as f64));
        priced.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((tile, 0.0))
    }

    /// A region's cycles for one tile, and whether it makes any bet.
    pub fn price(&self, number: usize, tile: Tile, disjoint: bool, target: &Target) -> (f64, bool) {
        *self.prices.borrow_mut().entry((number, tile)).or_insert_with(|| {
            let region = self.analyse(self.rolled.get(&number).unwrap_or(&self.regions[number]), tile, disjoint);
            (cycles(&region, target), !region.divergence.bets.is_empty())
        })
    }

    pub fn analyse<'r>(&self, code: &'r Structured, tile: Tile, disjoint: bool) -> Analysed<'r> {
        let divergence = Divergence::new(code, Among::Tile(tile, self.scratch.private_bytes), &self.slots);
        Analysed { code, transfers: transfers(code, &divergence, disjoint), divergence }
    }
}
