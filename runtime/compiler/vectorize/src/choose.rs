//! Chooses the tile for a kernel.

use clforge_abi::{Facts, Plan, Tile, Walk};
use clforge_ir::{Atomic, Cfg, Function, Id, Loops, Op, Set, Space, Target, Value};

use super::arrange::Arrangement;

/// The most private memory for one vector, and for a tile of several.
const VECTOR_MEMORY: u64 = 1 << 20;
const TILE_MEMORY: u64 = 32 << 10;
/// The most instructions that a tile's vectors may add up to.
const TILE_CODE: usize = 6_000;
/// The most tiles that are offered as rivals, and how much worse than the best they may look.
const RIVALS: usize = 4;
const RIVAL_COST: f64 = 1.6;
/// The same where one of the two is scalar, which the model knows least about.
const SCALAR_COST: f64 = 3.0;

pub struct Choice {
    pub tile: Tile,
    pub arrangement: Arrangement,
    pub reason: &'static str,
    pub candidates: Vec<Tile>,
}

pub struct Chooser<'c> {
    pub kernel: &'c Function,
    pub facts: &'c Facts,
    pub ungrouped: bool,
    pub target: &'c Target,
}

impl Chooser<'_> {
    pub fn choose(&self, plan: Plan) -> Choice {
        let one_vector = Tile { lanes: self.target.lanes(), ..Tile::SCALAR };
        let (tile, reason) = match (plan, self.forced()) {
            (Plan::Best, forced) => return self.best(forced),
            (Plan::Tile(tile), Some((forced, reason))) if forced.lanes > 1 => {
                (Tile { columns: tile.columns, ..forced }, reason)
            }
            (_, Some(forced)) => forced,
            (Plan::Quick, None) => (Tile::SCALAR, "it is the quickest to build"),
            (Plan::Plain, None) => (one_vector, "it suits any launch"),
            (Plan::Tile(tile), None) if !self.allows(tile) => {
                (Tile { walk: Walk::Along(0), ..tile.single() }, "its work-items must run in order")
            }
            (Plan::Tile(tile), None) if tile.lanes == 1 => {
                (Tile { walk: tile.walk, ..Tile::SCALAR }, "it was asked for")
            }
            (Plan::Tile(tile), None) => (tile, "it was asked for"),
        };
        Choice { tile, arrangement: self.arrange(tile, plan != Plan::Quick), reason, candidates: Vec::new() }
    }

    fn arrange(&self, tile: Tile, thorough: bool) -> Arrangement {
        Arrangement::new(self.kernel, tile, self.facts, self.ungrouped, thorough)
    }

    /// The only walk and width that the kernel allows, and why.
    fn forced(&self) -> Option<(Tile, &'static str)> {
        let f = self.kernel;
        let private =
            |value: Value| if let Op::Alloca { size, space: Space::Private, .. } = f[value].op { size } else { 0 };
        if f.contains(|op| matches!(op, Op::SubGroup(_))) {
            Some((
                Tile { walk: Walk::Linear, lanes: self.target.sub_group_size, ..Tile::SCALAR },
                "a vector is a sub-group",
            ))
        } else if in_loops(f).any(|inst| may_lock(f, inst)) {
            Some((Tile::SCALAR, "it exchanges atomically in a loop, where one lane might wait for another for ever"))
        } else if f.value_ids().map(private).sum::<u64>() > VECTOR_MEMORY / u64::from(self.target.lanes()) {
            Some((Tile::SCALAR, "its private arrays are too large to interleave"))
        } else {
            None
        }
    }

    /// A work-group's scans and float sums pass through one slot of local memory, in the order of the local ids.
    fn allows(&self, tile: Tile) -> bool {
        let f = self.kernel;
        let updates_slot = |inst: Value| {
            matches!(f[inst].op, Op::Atomic(Atomic::Update(_), Space::Local))
                && matches!(f[f[inst].args[0]].op, Op::Alloca { size: ..=8, .. })
        };
        let is_in_order = matches!(tile.walk, Walk::Along(0) | Walk::Linear) && tile.rows == 1;
        is_in_order || !f.insts().any(updates_slot)
    }

    /// The size of what is walked: a work-group, or the range if the launch chooses the groups. A guess, if unknown.
    fn size(&self) -> [u64; 3] {
        let uses = |d: u8| {
            self.kernel
                .uses()
                .any(|(_, value)| matches!(self.kernel[value].op, Op::Id(Id::Global(e) | Id::Local(e)) if e == d))
        };
        let (known, guess) = if self.ungrouped { (self.facts.global_size, 1024) } else { (self.facts.local_size, 64) };
        known.unwrap_or_else(|| [0, 1, 2].map(|d| if d == 0 || (self.ungrouped && uses(d)) { guess } else { 1 }))
    }

    /// A vector for each way of walking that is worth a look.
    fn vectors(&self, size: [u64; 3]) -> Vec<Tile> {
        let native = self.target.lanes();
        let mut vectors = vec![Tile::SCALAR];
        for dimension in (0..3).filter(|&d| size[usize::from(d)] >= 4) {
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
        let others = [(sizes.contains(&8) || sizes.contains(&16), 2 * native), (sizes.contains(&64), native / 2)];
        let others = others.into_iter().filter(|&(suits, lanes)| suits && 2 * size[0] > lanes.into());
        vectors.extend(others.map(|(_, lanes)| Tile { lanes, ..Tile::SCALAR }));
        if !self.ungrouped && !size[0].is_multiple_of(native.into()) && size[1] * size[2] > 1 {
            vectors.push(Tile { walk: Walk::Linear, lanes: native, ..Tile::SCALAR });
        }
        vectors
    }

    fn best(&self, forced: Option<(Tile, &'static str)>) -> Choice {
        let size = self.size();
        let vectors = forced.map_or_else(|| self.vectors(size), |(tile, _)| vec![tile]);
        let mut arrangements: Vec<Arrangement> = vectors.iter().map(|&vector| self.arrange(vector, true)).collect();
        let mut ranked: Vec<(f64, Tile, usize)> = Vec::new();
        for (n, (&vector, arranged)) in vectors.iter().zip(&arrangements).enumerate() {
            ranked.extend(
                self.price(vector, arranged, vector.walk.extents(size)).into_iter().map(|(cost, tile)| (cost, tile, n)),
            );
        }
        ranked.retain(|&(_, tile, _)| self.allows(tile));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (least, tile, n) = ranked[0];

        // The model is least sure of the walk and of the bets, so tiles that differ in those come first.
        let is_near = |&&(cost, other, _): &&(f64, Tile, usize)| {
            cost < least * if other.lanes.min(tile.lanes) == 1 { SCALAR_COST } else { RIVAL_COST }
        };
        let near: Vec<Tile> = ranked.iter().filter(is_near).map(|&(_, tile, _)| tile).collect();
        let alike = |other: &Tile| (other.walk, other.lanes) == (tile.walk, tile.lanes);
        let differences: [&dyn Fn(&&Tile) -> bool; 7] = [
            &|other| (other.lanes == 1) != (tile.lanes == 1),
            &|other| alike(other) && tile.speculate && !other.speculate,
            &|other| alike(other) && other.parts() < tile.parts(),
            &|other| other.lanes > 1 && other.parts() > tile.parts(),
            &|other| other.lanes > 1 && !alike(other),
            &|other| alike(other) && (other.rows > 1) != (tile.rows > 1),
            &|other| alike(other) && other.rows != tile.rows,
        ];
        let mut rivals: Vec<Tile> = Vec::new();
        for differs in differences {
            let rival = near.iter().filter(differs).find(|other| !rivals.contains(other)).copied();
            rivals.extend(rival.filter(|_| rivals.len() < RIVALS));
        }
        let reason = forced.map_or("the cost model favours it", |(_, reason)| reason);
        Choice { tile, arrangement: arrangements.swap_remove(n), reason, candidates: rivals }
    }

    /// Each tile that can be made of a vector, with its cycles for one work-item.
    fn price(&self, vector: Tile, arranged: &Arrangement, [length, height, _]: [u64; 3]) -> Vec<(f64, Tile)> {
        let of = |tile: Tile| {
            let price = |number: usize| {
                let (own, each) = arranged.region_tile(number, tile, self.facts.disjoint, self.target);
                (each * tile.parts() as f64, arranged.price(number, own, self.facts.disjoint, self.target).1)
            };
            (0..arranged.regions.len())
                .map(price)
                .fold((0.0, false), |(sum, bets), (cycles, own)| (sum + cycles, bets || own))
        };
        let (lanes, code) =
            (u64::from(vector.lanes), arranged.regions.iter().map(|region| region.f.size()).sum::<usize>());
        let (single, mut priced) = (of(vector).0, Vec::new());
        for (columns, rows) in
            [(1, 1), (2, 1), (1, 2), (4, 1), (2, 2), (1, 4), (8, 1), (4, 2), (2, 4), (1, 8), (4, 4), (2, 8)]
        {
            let plain = Tile { columns, rows, ..vector };
            let parts = plain.parts();
            let affordable = lanes > 1
                && code * parts <= TILE_CODE
                && (arranged.slots.has_barriers() || arranged.scratch.private_bytes * parts as u64 <= TILE_MEMORY);
            let whole = (length / plain.width()) * (height / u64::from(rows));
            if parts > 1 && !(affordable && whole > 0) {
                continue;
            }
            for speculate in [false, true].into_iter().take(if lanes > 1 && code <= TILE_CODE { 2 } else { 1 }) {
                let tile = Tile { speculate, ..plain };
                let (cycles, bets) = of(tile);
                if speculate && !bets {
                    continue;
                }
                // A tile at the end of a row is likely to lose its bet. So is one at the start, in a kernel with borders.
                let span = if self.ungrouped {
                    length
                } else {
                    self.facts.global_size.map_or(1024, |size| vector.walk.extents(size)[0])
                };
                let lost = if speculate { (1.5 * tile.width() as f64 / span as f64).min(1.0) } else { 0.0 };
                let left_over = length.div_ceil(lanes) * height - whole * parts as u64;
                let total = whole as f64 * (cycles * (1.0 - 0.5 * lost) + lost * single * parts as f64)
                    + left_over as f64 * single;
                // More code must pay for the time that it takes to build.
                priced.push((
                    total / (length * height) as f64 * (1.0 + (0.02 + code as f64 / 8_000.0) * (parts as f64).log2()),
                    tile,
                ));
            }
        }
        priced
    }
}

/// A compare-exchange that expects what was last read is no lock: in each turn, some lane gets through.
fn may_lock(f: &Function, inst: Value) -> bool {
    let is_read = |mut value: Value| {
        while let Op::Cast(_) = f[value].op {
            value = f[value].args[0];
        }
        matches!(f[value].op, Op::Load(_)) && f[value].args[0] == f[inst].args[0]
    };
    match f[inst].op {
        Op::Atomic(Atomic::CompareExchange, _) => !is_read(f[inst].args[1]),
        Op::Atomic(Atomic::Exchange, _) => true,
        _ => false,
    }
}

/// The instructions that stand in a loop.
pub fn in_loops(f: &Function) -> impl Iterator<Item = Value> {
    let outermost = Loops::new(&Cfg::new(f)).all.into_iter().filter(|body| body.parent.is_none());
    outermost.flat_map(|body| body.blocks).flat_map(|block| f[block].insts.iter().copied())
}
