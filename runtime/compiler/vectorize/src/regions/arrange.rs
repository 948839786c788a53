//! Readies a kernel for one walk and one vector width: its regions, and the places of its memory.

use clforge_abi::{Facts, Tile, Walk};
use clforge_ir::pass::timed;
use clforge_ir::{Function, Id, Map, Op, Value, run};
use clforge_opt::{licm, simplify, sink_canonical, tidy_memory, unroll_partly};

use super::{Cut, Grouping, Scratch, change_walk, fuse_updates, pack_narrow, place_memory, private_updates, structure};
use crate::analysis::{Among, Analysed, ContextSlots, Divergence, Structured, row_loops};

/// How much work goes into each region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only what widening needs.
    Least,
    Full,
}

pub struct Arrangement<'a> {
    pub regions: Vec<Structured>,
    /// The regions that have had loops along rows unrolled, by number, as they were before.
    rolled: Map<usize, Structured>,
    /// For each region, the number of loops that it is in.
    pub depths: Vec<usize>,
    pub slots: ContextSlots,
    pub scratch: Scratch,
    pub grouping: Grouping,
    pub facts: &'a Facts,
}

impl<'a> Arrangement<'a> {
    /// `cut` is of a kernel whose ids have been [placed](super::place_ids). Of the tile, only the walk and the lanes count.
    pub fn new(mut cut: Cut, tile: Tile, facts: &'a Facts, grouping: Grouping, effort: Effort) -> Self {
        let scratch = run!(place_memory(&mut cut.f, &cut.slots, tile.lanes));
        let (slots, depths) = (cut.slots.clone(), cut.depths.clone());
        let mut this = Self { regions: Vec::new(), rolled: Map::default(), depths, slots, scratch, grouping, facts };
        for number in 0..cut.depths.len() as u32 {
            let mut f = cut.region(number);
            if !matches!(tile.walk, Walk::Along(0) | Walk::WholeGroup) {
                f = timed("change_walk", || change_walk(&f, tile.walk, facts, grouping));
                run!(simplify(&mut f));
            }
            let region = if effort == Effort::Full { this.optimize(f, tile.single()) } else { structure(f) };
            this.regions.push(region);
        }
        this
    }

    /// Whether a region could have any other walk and width. It then has no use for what its work-items keep in memory,
    /// which is laid out for the kernel's tile, and calls no function, which is widened for that.
    pub fn is_loose(&self, number: usize) -> bool {
        let f = &self.regions[number].f;
        let binds = |op: &Op| match *op {
            Op::Save(slot) | Op::Restore(slot) => !self.slots.is_shared(slot),
            _ => matches!(op, Op::Id(Id::PrivateOffset | Id::Lane) | Op::Call(_) | Op::SubGroup(_)),
        };
        self.slots.has_barriers() && !f.contains(binds) && !f.uses().any(|(_, value)| binds(&f[value].op))
    }

    fn optimize(&mut self, mut f: Function, vector: Tile) -> Structured {
        tidy_memory(&mut f, self.facts);
        run!(licm(&mut f, self.facts));
        run!(sink_canonical(&mut f));
        run!(simplify(&mut f));
        let code = self.pack(self.fuse(structure(f), vector), vector);
        if code.loops.all.is_empty() {
            return code;
        }
        let iterations = row_loops(&self.analyse(&code, vector));
        if iterations.is_empty() {
            return code;
        }
        let mut f = code.f.clone();
        self.rolled.insert(self.regions.len(), code);
        run!(unroll_partly(&mut f, &iterations));
        run!(simplify(&mut f));
        tidy_memory(&mut f, self.facts);
        self.pack(structure(f), vector)
    }

    fn fuse(&self, code: Structured, vector: Tile) -> Structured {
        let updates = if vector.lanes > 1 { private_updates(&code.f) } else { Map::default() };
        if updates.is_empty() {
            return code;
        }
        let divergence = Divergence::new(&code, self.among(vector), &self.slots);
        let Some(mut f) = timed("fuse_updates", || fuse_updates(&code, updates, &divergence)) else { return code };
        run!(simplify(&mut f));
        structure(f)
    }

    fn pack(&self, code: Structured, vector: Tile) -> Structured {
        let f = &code.f;
        let is_narrow = |inst: Value| match f[inst].op {
            Op::Load(_) => f[inst].ty.bits() < 32,
            Op::Store(_) => f[f[inst].args[1]].ty.bits() < 32,
            _ => false,
        };
        let packed = || pack_narrow(&code, &Divergence::new(&code, self.among(vector), &self.slots), self.facts);
        let Some(mut f) = f.insts().any(is_narrow).then(|| timed("pack_narrow", packed)).flatten() else { return code };
        run!(simplify(&mut f));
        structure(f)
    }

    /// A region in the form that is easiest to price: before any of its loops was unrolled along rows.
    pub fn rolled(&self, number: usize) -> &Structured {
        self.rolled.get(&number).unwrap_or(&self.regions[number])
    }

    pub fn analyse<'r>(&self, code: &'r Structured, tile: Tile) -> Analysed<'r> {
        timed("analyse", || Analysed::new(code, self.among(tile), &self.slots, self.facts))
    }

    fn among(&self, tile: Tile) -> Among {
        Among::Tile(tile, self.scratch.private_bytes)
    }
}
