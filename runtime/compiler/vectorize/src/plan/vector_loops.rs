//! Chooses the loops that a lone work-item runs in vectors of iterations, and a tile for each.
//!
//! Libraries write their kernels for a CPU that way: a work-item for each core, with a long loop.

use std::borrow::Cow;

use clforge_abi::{Facts, Tile};
use clforge_ir::{Block, Builder, Costs, Function, Loop, Map, Op, SubGroup, Target, Type, Value};

use super::cost::cycles;
use crate::analysis::{Among, Analysed, ContextSlots, Independent, Recurrence, Shape, Structured};
use crate::regions::{outline, structure};

/// The most instructions that the vectors of a tile may add up to.
const TILE_CODE: usize = 1_000;
/// The share of the scalar loop's cycles that the vector loop must come under, and that a wider tile must.
const GAIN: f64 = 0.8;

pub struct VectorLoop {
    pub header: Block,
    pub independent: Independent,
    /// One iteration, as [`outline`] makes it, and the values that it takes from outside the loop.
    pub iteration: Structured,
    pub inputs: Vec<Value>,
    /// The tile whose lanes are consecutive iterations.
    pub tile: Tile,
}

impl VectorLoop {
    /// The iteration, analysed for this tile or a narrower one.
    pub fn analyse(&self, tile: Tile) -> Analysed<'_> {
        // What is stored is reached through one pointer only, or the iterations would not be independent.
        let facts = Facts { disjoint: true, ..Facts::default() };
        Analysed::new(&self.iteration, Among::Tile(tile, 0), &ContextSlots::default(), &facts)
    }
}

/// The innermost loops that gain. One around a loop that cannot, such as a float sum's, is among them.
pub fn vector_loops(region: &Structured, facts: &Facts, target: &Target, costs: &Costs) -> Vec<VectorLoop> {
    let mut chosen: Vec<VectorLoop> = Vec::new();
    for (id, body) in region.loops.all.iter().enumerate() {
        if !chosen.iter().any(|inner| region.loops.contains(id, inner.header)) {
            chosen.extend(plan(region, body, facts, target, costs));
        }
    }
    chosen
}

fn plan(region: &Structured, body: &Loop, facts: &Facts, target: &Target, costs: &Costs) -> Option<VectorLoop> {
    let (f, lanes) = (&region.f, target.lanes());
    let size =
        Some(body.blocks.iter().map(|&block| f[block].insts.len()).sum::<usize>()).filter(|&size| size <= TILE_CODE)?;
    let independent = Independent::of(f, body, facts)?;
    let has_scan = independent.recurrences.iter().any(|recurrence| matches!(recurrence, Recurrence::Scan(..)));
    let (iteration, inputs) = outline(&with_scans(f, body, &independent.recurrences), body);
    let mut iteration = structure(iteration);
    for (shape, recurrence) in iteration.arguments.iter_mut().zip(&independent.recurrences) {
        *shape = match *recurrence {
            Recurrence::Induction(step) => {
                Shape { stride: Some(step), step: Some(step * i64::from(lanes)), ..Shape::UNIFORM }
            }
            Recurrence::Reduction(..) => Shape::VARYING,
            Recurrence::Scan(..) | Recurrence::Record => Shape::UNIFORM,
        };
    }
    let mut planned = VectorLoop { header: body.header, independent, iteration, inputs, tile: Tile::SCALAR };
    let price = |tile: Tile| cycles(&planned.analyse(tile), target, costs).total() / tile.width() as f64;
    let mut best = (Tile::SCALAR, price(Tile::SCALAR));
    // A scan ends with its vector.
    let fits = |&columns: &u16| size * usize::from(columns) <= TILE_CODE && (columns == 1 || !has_scan);
    for columns in [1, 2, 4].into_iter().filter(fits) {
        let tile = Tile { lanes, columns, ..Tile::SCALAR };
        best = Some((tile, price(tile))).filter(|own| own.1 < GAIN * best.1).unwrap_or(best);
    }
    planned.tile = best.0;
    (planned.tile.lanes > 1).then_some(planned)
}

/// Has the loop's code see each scan's parameter combined with what the lanes before its own add.
///
/// The next vector gets it combined with what all lanes add, which takes only one scalar operation after the last.
fn with_scans<'f>(f: &'f Function, body: &Loop, recurrences: &[Recurrence]) -> Cow<'f, Function> {
    let mut new = Cow::Borrowed(f);
    for (n, &param) in f[body.header].params.iter().enumerate() {
        let Recurrence::Scan(operation, identity, other) = recurrences[n] else { continue };
        let (new, ty) = (new.to_mut(), f[param].ty);
        let mut b = Builder::new(new, body.header);
        let (identity, last_lane) = (b.int(ty, identity), b.int(Type::I32, -1));
        let before = new.create(Op::SubGroup(SubGroup::ExclusiveScan(operation)), ty, &[other, identity]);
        let so_far = new.create(Op::SubGroup(SubGroup::InclusiveScan(operation)), ty, &[other, identity]);
        let all = new.create(Op::SubGroup(SubGroup::Shuffle), ty, &[so_far, last_lane]);
        let [own, next] = [before, all].map(|added| new.create(Op::Binary(operation), ty, &[param, added]));
        new.replace_uses(&Map::from_iter([(param, own)]));
        let place = new[body.header].insts.iter().position(|&inst| inst == other).expect("it is in the header") + 1;
        new[body.header].insts.splice(place..place, [before, so_far, all, own, next]);
        let edges = new[*body.blocks.last().expect("a loop has a header")].terminator.edges_mut();
        edges.iter_mut().filter(|edge| edge.target == body.header).for_each(|back| back.args[n] = next);
    }
    new
}
