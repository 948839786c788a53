//! Prices the tiles that can be made of one kind of vector, for one work-item of a whole work-group.

use clforge_abi::{Plan, Tile};
use clforge_ir::pass::timed;
use clforge_ir::{Costs, Map, Target, Type};

use super::cost::cycles;
use super::cycles::{Cause, Cycles};
use crate::analysis::Method;
use crate::components::pack_components;
use crate::regions::{Arrangement, structure};

/// The most private memory for a tile of several vectors, and the most instructions that they may add up to.
const TILE_MEMORY: u64 = 32 << 10;
const TILE_CODE: usize = 16_000;
/// The most bits in a row of registers, in code without a loop. The CPU overlaps such tiles by itself, and longer rows were
/// measured to stream memory a tenth more slowly.
const STRAIGHT_ROW: u32 = 2048;
/// The length that is assumed of a range whose size is not known.
pub const USUAL_RANGE: u64 = 1024;
/// The same for a range that has a single row.
const USUAL_LINE: u64 = 16 * USUAL_RANGE;
/// The tiles of each row of the range that fail a guard: the last, and in a kernel with borders the first.
const FAILURES: f64 = 1.5;
/// The share of its work that such a tile has done by then.
const WASTED: f64 = 0.5;
/// What each doubling of a tile must gain to pay for the time that it takes to build: a share, and a further one for
/// each instruction of the kernel.
const DOUBLING: f64 = 0.02;
const DOUBLING_PER_INSTRUCTION: f64 = 1.0 / 8_000.0;
/// How many times as much that is in code that is soon replaced.
const INTERIM: f64 = 3.0;

/// The instructions that an irregular access is worth in that.
const IRREGULAR_CODE: usize = 40;
/// How often a region is taken to run for each loop around it, and the most such loops that count.
const REPEATS: f64 = 8.0;
const DEEPEST: usize = 2;

/// One region's estimate for one tile.
#[derive(Clone, Copy)]
struct Price {
    cycles: Cycles,
    has_guards: bool,
    /// The access groups that go lane by lane, or through tests of their addresses.
    irregular: usize,
}

pub struct Prices<'p> {
    pub arrangement: Arrangement<'p>,
    target: &'p Target,
    costs: &'p Costs,
    pub plan: Plan,
    known: Map<(usize, Tile), Price>,
}

impl<'p> Prices<'p> {
    pub fn new(arrangement: Arrangement<'p>, target: &'p Target, costs: &'p Costs, plan: Plan) -> Self {
        Self { arrangement, target, costs, plan, known: Map::default() }
    }

    fn of_region(&mut self, number: usize, tile: Tile) -> Price {
        *self.known.entry((number, tile)).or_insert_with(|| {
            let code = self.arrangement.rolled(number);
            let packed = (tile.lanes == 1).then(|| timed("pack_components", || pack_components(&code.f, self.target)));
            let packed = packed.flatten().map(structure);
            let region = self.arrangement.analyse(packed.as_ref().unwrap_or(code), tile);
            let cycles = timed("price", || cycles(&region, self.target, self.costs));
            let groups = region.groups.values().flatten();
            let irregular = groups.filter(|group| matches!(group.method, Method::Scattered | Method::InWord)).count();
            Price { cycles, has_guards: !region.divergence.guards.is_empty(), irregular }
        })
    }

    /// The tile for one region: the cheapest that divides the kernel's.
    ///
    /// Each region has a loop over the work-group to itself, and what suits one may be far from what suits the next.
    pub fn region_tile(&mut self, number: usize, whole: Tile) -> Tile {
        if !self.arrangement.slots.has_barriers() || whole.parts() == 1 {
            return whole;
        }
        let halvings = |count: u16| (0..=count.ilog2()).map(move |n| count >> n);
        let smaller = halvings(whole.columns)
            .flat_map(|columns| halvings(whole.rows).map(move |rows| Tile { columns, rows, ..whole }));
        let priced = smaller.map(|tile| (tile, self.of_region(number, tile).cycles.total() / tile.parts() as f64));
        priced.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a tile divides itself").0
    }

    /// Some regions, for the work-items of one tile.
    fn of_regions(&mut self, numbers: &[usize], tile: Tile) -> Price {
        let mut all = Price { cycles: Cycles::default(), has_guards: false, irregular: 0 };
        for &number in numbers {
            let repeats = REPEATS.powi(self.arrangement.depths[number].min(DEEPEST) as i32);
            let own = self.region_tile(number, tile);
            let Price { cycles, has_guards, irregular } = self.of_region(number, own);
            all.irregular += irregular;
            all.cycles = all.cycles + cycles * (repeats * (tile.parts() / own.parts()) as f64);
            all.has_guards |= has_guards;
        }
        all
    }

    /// Each tile that can be made of a vector, with its cycles for one work-item in these regions of a group of this size.
    pub fn of_tiles(&mut self, numbers: &[usize], vector: Tile, size: [u64; 3]) -> Vec<(Cycles, Tile)> {
        let Arrangement { regions, slots, scratch, facts, .. } = &self.arrangement;
        let [length, height, _] = vector.walk.extents(size);
        let (lanes, code) = (u64::from(vector.lanes), numbers.iter().map(|&n| regions[n].f.size()).sum::<usize>());
        let private_bytes = if slots.has_barriers() { 0 } else { scratch.private_bytes };
        let has_loop = numbers.iter().any(|&n| !regions[n].loops.all.is_empty());
        let most_columns = if has_loop { u16::MAX } else { (STRAIGHT_ROW / self.target.vector_bits) as u16 };
        let usual_row = if size[1] * size[2] == 1 { USUAL_LINE } else { USUAL_RANGE };
        let row_of_range = facts.global_size.map_or(usual_row, |size| vector.walk.extents(size)[0]);
        let (single, mut priced) = (self.of_regions(numbers, vector).cycles, Vec::new());
        for plain in Tile::SHAPES.map(|(columns, rows)| Tile { columns, rows, ..vector }) {
            let (parts, whole) = (plain.parts(), (length / plain.width()) * (height / u64::from(plain.rows)));
            let is_affordable = lanes > 1 && code * parts <= TILE_CODE && plain.columns <= most_columns;
            if parts > 1 && !(is_affordable && private_bytes * parts as u64 <= TILE_MEMORY && whole > 0) {
                continue;
            }
            for tile in [plain].into_iter().chain(is_affordable.then_some(Tile { speculate: true, ..plain })) {
                let Price { cycles, has_guards, irregular } = self.of_regions(numbers, tile);
                if tile.speculate && !has_guards {
                    continue;
                }
                let failing =
                    if tile.speculate { (FAILURES * tile.width() as f64 / row_of_range as f64).min(1.0) } else { 0.0 };
                let left_over = length.div_ceil(lanes) * height - whole * parts as u64;
                let each_whole =
                    cycles.total() * (1.0 - (1.0 - WASTED) * failing) + failing * single.total() * parts as f64;
                let mean = (whole as f64 * each_whole + left_over as f64 * single.total()) / (length * height) as f64;
                let inside = cycles * (1.0 / (lanes * parts as u64) as f64);
                let doublings =
                    f64::from((parts as u32 * self.target.registers_for(Type::I32.with_lanes(vector.lanes))).ilog2());
                let handicap = (DOUBLING + (code + irregular * IRREGULAR_CODE) as f64 * DOUBLING_PER_INSTRUCTION)
                    * doublings
                    * if self.plan == Plan::Interim { INTERIM } else { 1.0 };
                priced.push((
                    inside + Cause::Edges.takes(mean - inside.total()) + Cause::CodeSize.takes(mean * handicap),
                    tile,
                ));
            }
        }
        priced
    }
}
