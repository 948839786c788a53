//! Chooses the tile for a kernel, and the candidates that autotuning may time beside it.

use clforge_abi::{Facts, Plan, Tile, Walk};
use clforge_ir::pass::timed;
use clforge_ir::{Atomic, Costs, Function, Id, Op, Set, Sorting, Space, Target, Value, run};
use clforge_opt::simplify;

use super::cycles::{Cause, Cycles};
use super::lean::is_lean;
use super::loose::{Borrowed, borrowed_regions};
use super::prices::{Prices, USUAL_RANGE};
use super::vector_loops::{VectorLoop, uniform_loops, vector_loops};
use crate::analysis::Waiting;
use crate::regions::{
    Arrangement, Cut, Effort, Grouping, arrange_whole_group, cut_at_barriers, place_ids, whole_group_tile,
};

/// The most private memory for one vector.
const VECTOR_MEMORY: u64 = 1 << 20;
/// The most candidates, and how much worse than the best they may look.
const CANDIDATES: usize = 4;
const CANDIDATE_COST: f64 = 1.6;
/// The same where one of the two is scalar, which the model knows least about.
const SCALAR_COST: f64 = 3.0;
/// The most work-items in a launch whose loops are likely to be very long.
const FEW: u64 = 1024;
/// The size that is assumed of a work-group whose size is not known.
const USUAL_GROUP: u64 = 64;
/// The shortest dimension that is worth a vector.
const SHORTEST: u64 = 4;

pub struct Choice<'c> {
    pub plan: Plan,
    pub tile: Tile,
    /// For each region, a tile that divides that one, or any other if the region is [loose](Arrangement::is_loose).
    pub region_tiles: Vec<Tile>,
    /// For each region, the loops that run in vectors of iterations.
    pub vector_loops: Vec<Vec<VectorLoop>>,
    pub arrangement: Arrangement<'c>,
    /// The kernel as one region, if the tile is the whole work-group. The other regions then serve for groups that fail a guard.
    pub whole_group: Option<Arrangement<'c>>,
    /// Why there was no choice, or only one among tiles of a single kind of vector.
    pub constraint: Option<&'static str>,
    /// The tiles that were priced, the cheapest first, with their cycles for one work-item.
    pub(super) ranked: Vec<(Cycles, Tile)>,
    /// Whether there would be such loops on the scalar tile, if that was priced.
    pub scalar_has_vector_loops: bool,
    /// Whether the work-items are few. What such loops gain then depends on their length, which the model cannot tell.
    is_few: bool,
}

#[derive(Clone, Copy)]
pub struct Chooser<'c> {
    pub kernel: &'c Function,
    pub facts: &'c Facts,
    pub grouping: Grouping,
    pub waiting: Waiting,
    pub target: &'c Target,
    pub costs: &'c Costs,
}

fn effort(plan: Plan) -> Effort {
    if matches!(plan, Plan::Quick | Plan::Stepped) { Effort::Least } else { Effort::Full }
}

impl<'c> Chooser<'c> {
    pub fn choose(self, plan: Plan) -> Choice<'c> {
        let (tile, why) = match (plan, self.forced()) {
            // Whether such a kernel ends may depend on which work-items run together, so no plan changes that.
            (_, Some(forced)) if self.waiting != Waiting::Never => forced,
            (Plan::Best, None) if let Some(choice) = self.whole_group(plan) => {
                return Choice { ranked: self.best(plan, None).ranked, ..choice };
            }
            (Plan::Interim, None) if let Some(choice) = self.whole_group(plan) => return choice,
            (Plan::Best | Plan::Interim, forced) => return self.best(plan, forced),
            (Plan::Tile(tile), forced) if tile.walk == Walk::WholeGroup => {
                let choice = forced.is_none().then(|| self.whole_group(plan)).flatten();
                return choice
                    .unwrap_or_else(|| self.choose(Plan::Tile(Tile { walk: Walk::Along(0), ..tile.single() })));
            }
            (Plan::Tile(tile), Some((forced, why))) if forced.lanes > 1 => {
                (Tile { columns: tile.columns, ..forced }, why)
            }
            (_, Some(forced)) => forced,
            (Plan::Quick, None) => (Tile::SCALAR, "it is the quickest to build"),
            (Plan::Stepped, None) => (Tile::SCALAR, "a debugger follows one work-item at a time"),
            (Plan::Plain, None) => (self.one_vector(), "it suits any launch"),
            (Plan::Tile(tile), None) if !self.allows(tile) => {
                (Tile { walk: Walk::Along(0), ..tile.single() }, "its work-items must run in order")
            }
            (Plan::Tile(tile), None) if tile.lanes == 1 => {
                (Tile { walk: tile.walk, ..Tile::SCALAR }, "it was asked for")
            }
            (Plan::Tile(tile), None) => (tile, "it was asked for"),
        };
        let cut = self.cut();
        let mut prices = vec![self.arrange(&cut, tile, plan)];
        let loops =
            (tile.lanes == 1 && effort(plan) == Effort::Full).then(|| self.vector_loops(&prices[0].arrangement));
        let (arrangement, mut vectors) = (&prices[0].arrangement, vec![tile.single()]);
        let has_loose = (0..arrangement.regions.len()).any(|number| arrangement.is_loose(number));
        if matches!(plan, Plan::Tile(_)) && tile.lanes > 1 && has_loose && self.forced().is_none() {
            vectors.extend(
                self.vectors(self.size()).into_iter().filter(|&other| other.lanes > 1 && other != tile.single()),
            );
            prices.extend(vectors[1..].iter().map(|&vector| self.arrange(&cut, vector, plan)));
        }
        let borrowed = borrowed_regions(&vectors, &mut prices, self.size(), |tile| self.allows(tile));
        self.with_uniform_loops(Choice::new(prices, 0, &borrowed[0], tile, loops, Some(why)))
    }

    fn with_uniform_loops(self, mut choice: Choice<'c>) -> Choice<'c> {
        let Choice { plan, arrangement, region_tiles, vector_loops, .. } = &mut choice;
        for ((region, &tile), loops) in arrangement.regions.iter().zip(&*region_tiles).zip(vector_loops) {
            let may_gain = effort(*plan) == Effort::Full && arrangement.slots.has_barriers() && tile.lanes > 1;
            if may_gain && !region.loops.all.is_empty() {
                let analysed = arrangement.analyse(region, Tile { speculate: false, ..tile });
                *loops = uniform_loops(&analysed, self.facts, self.target, self.costs);
            }
        }
        choice
    }

    fn whole_group(self, plan: Plan) -> Option<Choice<'c>> {
        let tile = whole_group_tile(self.kernel, self.facts, self.target).filter(|&tile| self.allows(tile))?;
        let whole = timed("whole_group", || arrange_whole_group(self.kernel, tile, self.facts))?;
        (matches!(plan, Plan::Tile(_)) || is_lean(&whole.analyse(&whole.regions[0], tile), self.target))
            .then_some(())?;
        let vector = Tile { walk: Walk::Along(0), ..tile.single() };
        let by_regions = Choice::new(
            vec![self.arrange(&self.cut(), vector, plan)],
            0,
            &[],
            vector,
            None,
            Some("its barriers then need no code"),
        );
        let [own, other] = [&whole, &by_regions.arrangement].map(|arrangement| &arrangement.scratch);
        assert!(own.local_bytes <= other.local_bytes && own.private_bytes <= other.private_bytes, "it fits the layout");
        Some(Choice { tile, whole_group: Some(whole), ..by_regions })
    }

    fn cut(self) -> Cut {
        let mut f = timed("place_ids", || place_ids(self.kernel, self.facts, self.grouping));
        run!(simplify(&mut f));
        timed("cut_at_barriers", || cut_at_barriers(f))
    }

    fn arrange(self, cut: &Cut, tile: Tile, plan: Plan) -> Prices<'c> {
        let arrangement = Arrangement::new(cut.clone(), tile, self.facts, self.grouping, effort(plan));
        Prices::new(arrangement, self.target, self.costs, plan)
    }

    fn vector_loops(self, scalar: &Arrangement) -> Vec<Vec<VectorLoop>> {
        scalar.regions.iter().map(|region| vector_loops(region, self.facts, self.target, self.costs)).collect()
    }

    fn one_vector(self) -> Tile {
        Tile { lanes: self.target.lanes(), ..Tile::SCALAR }
    }

    /// The only walk and width that the kernel allows, and why.
    fn forced(self) -> Option<(Tile, &'static str)> {
        let f = self.kernel;
        let private =
            |value: Value| if let Op::Alloca { size, space: Space::Private, .. } = f[value].op { size } else { 0 };
        if f.contains(|op| matches!(op, Op::SubGroup(_))) {
            Some((
                Tile { walk: Walk::Linear, lanes: self.target.sub_group_size, ..Tile::SCALAR },
                "a vector is a sub-group",
            ))
        } else if self.waiting == Waiting::OnAnyWorkItem
            || (self.waiting == Waiting::IfArgumentsOverlap && !self.facts.disjoint)
        {
            Some((Tile::SCALAR, "a loop watches memory, where one lane might wait for another for ever"))
        } else if f.value_ids().map(private).sum::<u64>() > VECTOR_MEMORY / u64::from(self.target.lanes()) {
            Some((Tile::SCALAR, "its private arrays are too large to interleave"))
        } else if self.waiting != Waiting::Never {
            Some((self.one_vector(), "a loop watches memory that another work-group may write"))
        } else {
            None
        }
    }

    /// A work-group's scans and float sums pass through one slot of local memory, in the order of the local ids.
    fn allows(self, tile: Tile) -> bool {
        let f = self.kernel;
        let updates_slot = |inst: Value| {
            matches!(f[inst].op, Op::Atomic(Atomic::Update(_), Space::Local))
                && matches!(f[f[inst].args[0]].op, Op::Alloca { size: ..=8, .. })
        };
        let is_in_order = matches!(tile.walk, Walk::Along(0) | Walk::Linear | Walk::WholeGroup) && tile.rows == 1;
        is_in_order || !f.insts().any(updates_slot)
    }

    /// The size of what is walked: a work-group, or the range if the launch chooses the groups. A guess, if unknown.
    fn size(self) -> [u64; 3] {
        let uses = |d: u8| {
            self.kernel
                .uses()
                .any(|(_, value)| matches!(self.kernel[value].op, Op::Id(Id::Global(e) | Id::Local(e)) if e == d))
        };
        let is_free = self.grouping == Grouping::Free;
        let (known, guess) =
            if is_free { (self.facts.global_size, USUAL_RANGE) } else { (self.facts.local_size, USUAL_GROUP) };
        known.unwrap_or_else(|| [0, 1, 2].map(|d| if d == 0 || (is_free && uses(d)) { guess } else { 1 }))
    }

    /// A vector for each way of walking that is worth a look.
    fn vectors(self, size: [u64; 3]) -> Vec<Tile> {
        let native = self.target.lanes();
        let mut vectors = vec![Tile::SCALAR];
        for dimension in (0..3).filter(|&d| size[usize::from(d)] >= SHORTEST) {
            let lanes = size[usize::from(dimension)].next_power_of_two().min(native.into()) as u16;
            vectors.push(Tile { walk: Walk::Along(dimension), lanes, ..Tile::SCALAR });
        }
        // Narrow elements need more lanes to fill a register, and wide ones fill it with fewer.
        let moved = |inst: Value| match self.kernel[inst].op {
            Op::Load(_) => Some(self.kernel[inst].ty.bits()),
            Op::Store(_) => Some(self.kernel[self.kernel[inst].args[1]].ty.bits()),
            _ => None,
        };
        let sizes: Set<u32> = self.kernel.insts().filter_map(moved).collect();
        // Atomics go one lane at a time, however many there are.
        let is_narrow =
            (sizes.contains(&8) || sizes.contains(&16)) && !self.kernel.contains(|op| matches!(op, Op::Atomic(..)));
        let others = [(is_narrow, 2 * native), (sizes.contains(&64), native / 2)];
        let others = others.into_iter().filter(|&(suits, lanes)| suits && 2 * size[0] > lanes.into());
        vectors.extend(others.map(|(_, lanes)| Tile { lanes, ..Tile::SCALAR }));
        if self.grouping == Grouping::AsEnqueued && !size[0].is_multiple_of(native.into()) && size[1] * size[2] > 1 {
            vectors.push(Tile { walk: Walk::Linear, lanes: native, ..Tile::SCALAR });
        }
        vectors
    }

    fn best(self, plan: Plan, forced: Option<(Tile, &'static str)>) -> Choice<'c> {
        let size = self.size();
        let vectors = forced.map_or_else(|| self.vectors(size), |(tile, _)| vec![tile]);
        let cut = self.cut();
        let mut prices: Vec<Prices> = vectors.iter().map(|&vector| self.arrange(&cut, vector, plan)).collect();
        let borrowed = borrowed_regions(&vectors, &mut prices, size, |tile| self.allows(tile));
        let mut ranked: Vec<(Cycles, Tile)> = Vec::new();
        for ((&vector, prices), borrowed) in vectors.iter().zip(&mut prices).zip(&borrowed) {
            let own: Vec<usize> =
                (0..cut.depths.len()).filter(|&n| borrowed.iter().all(|other| other.region != n)).collect();
            let others: Cycles = borrowed.iter().map(|region| region.cycles).sum();
            let tiles = prices.of_tiles(&own, vector, size).into_iter().filter(|&(_, tile)| self.allows(tile));
            ranked.extend(tiles.map(|(cycles, tile)| (cycles + others, tile)));
        }
        ranked.order_by(|a, b| a.0.total().total_cmp(&b.0.total()));
        let tile = ranked[0].1;
        let winner = vectors.iter().position(|&vector| vector == tile.single()).expect("a tile is made of a vector");
        let loops = (vectors[0] == Tile::SCALAR).then(|| self.vector_loops(&prices[0].arrangement));
        let is_few = self
            .facts
            .global_size
            .is_some_and(|size| size.iter().all(|&length| length <= FEW) && size.iter().product::<u64>() <= FEW);
        let scalar_has_vector_loops = loops.iter().flatten().any(|loops| !loops.is_empty());
        let choice = Choice::new(
            prices,
            winner,
            &borrowed[winner],
            tile,
            loops.filter(|_| tile.lanes == 1),
            forced.map(|(_, why)| why),
        );
        Choice { ranked, scalar_has_vector_loops, is_few, ..self.with_uniform_loops(choice) }
    }
}

impl<'c> Choice<'c> {
    /// `winner` is the number of the tile's vector among those that were priced.
    fn new(
        mut all: Vec<Prices<'c>>,
        winner: usize,
        borrowed: &[Borrowed],
        tile: Tile,
        loops: Option<Vec<Vec<VectorLoop>>>,
        constraint: Option<&'static str>,
    ) -> Self {
        let numbers = 0..all[winner].arrangement.regions.len();
        let mut region_tiles: Vec<Tile> = numbers.map(|number| all[winner].region_tile(number, tile)).collect();
        for &Borrowed { region, lender, tile, .. } in borrowed {
            let [own, other] = all.get_disjoint_mut([winner, lender]).expect("no vector borrows from itself");
            region_tiles[region] = other.region_tile(region, tile);
            std::mem::swap(&mut own.arrangement.regions[region], &mut other.arrangement.regions[region]);
        }
        let prices = all.swap_remove(winner);
        let vector_loops = loops.unwrap_or_else(|| prices.arrangement.regions.iter().map(|_| Vec::new()).collect());
        Self {
            plan: prices.plan,
            tile,
            region_tiles,
            vector_loops,
            arrangement: prices.arrangement,
            whole_group: None,
            constraint,
            ranked: Vec::new(),
            scalar_has_vector_loops: false,
            is_few: false,
        }
    }

    /// Other tiles that might be faster. The model is least sure of the walk and of the guards, so tiles that differ in
    /// those come first.
    pub fn candidates(&self) -> Vec<Tile> {
        let Some(&(best, tile)) = self.ranked.first() else { return Vec::new() };
        // A kernel that is hot enough for these can wait for them to be built.
        let running = |cycles: Cycles| cycles.total() - cycles.of(Cause::CodeSize);
        let is_near = |&&(cycles, other): &&(Cycles, Tile)| {
            let margin = if other.lanes.min(tile.lanes) == 1 { SCALAR_COST } else { CANDIDATE_COST };
            running(cycles) < margin * running(best)
                || (other.lanes == 1 && self.is_few && self.scalar_has_vector_loops)
        };
        let near: Vec<Tile> = self.ranked.iter().filter(is_near).map(|&(_, tile)| tile).collect();
        let alike = |other: &Tile| (other.walk, other.lanes) == (tile.walk, tile.lanes);
        let differences: [&dyn Fn(&&Tile) -> bool; 8] = [
            &|other| (other.lanes == 1) != (tile.lanes == 1),
            &|other| alike(other) && tile.speculate && !other.speculate,
            &|other| alike(other) && other.parts() < tile.parts(),
            &|other| other.lanes > 1 && other.parts() > tile.parts(),
            &|other| other.lanes > 1 && !alike(other),
            &|other| alike(other) && other.rows == 1 && other.columns > 2 * tile.columns,
            &|other| alike(other) && (other.rows > 1) != (tile.rows > 1),
            &|other| alike(other) && other.rows != tile.rows,
        ];
        // The model does not price a whole work-group, so its own favourite is the first to be tried against one.
        let mut candidates: Vec<Tile> = self.whole_group.iter().map(|_| tile).collect();
        for differs in differences {
            let candidate = near.iter().filter(differs).find(|other| !candidates.contains(other)).copied();
            candidates.extend(candidate.filter(|_| candidates.len() < CANDIDATES));
        }
        candidates
    }
}
