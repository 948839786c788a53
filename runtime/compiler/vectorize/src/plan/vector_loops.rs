//! Chooses the loops that a lone work-item runs in vectors of iterations, and a tile for each.
//!
//! Libraries write their kernels for a CPU that way: a work-item for each core, with a long loop. Kernels for a GPU have such
//! loops too, where one work-item clears, fills or sums local memory for its group.

use clforge_abi::{Facts, Tile};
use clforge_ir::{Binary, Block, Builder, Costs, Edge, Function, Loop, Map, Op, SubGroup, Target, Timing, Type, Value};

use super::cost::cycles;
use super::cycles::Cause;
use crate::analysis::{Among, Analysed, ContextSlots, Independent, Recurrence, Shape, Structured};
use crate::components::pack_components;
use crate::regions::{Replay, ordered_operands, outline, structure};

/// The most instructions that the vectors of a tile may add up to.
const TILE_CODE: usize = 1_000;
/// The share of the scalar loop's cycles that the vector loop must come under, and that a wider tile must.
const GAIN: f64 = 0.8;

/// How many times as long as its ordered updates an iteration's arithmetic must take.
const BESIDE_A_CHAIN: f64 = 2.0;

pub struct VectorLoop {
    pub header: Block,
    pub independent: Independent,
    /// One iteration, as [`outline`] makes it, and the values that it takes from outside the loop.
    pub iteration: Structured,
    pub inputs: Vec<Value>,
    /// The updates of ordered floats. The iteration gives their operands after the next parameters.
    pub replays: Vec<Replay>,
    /// The way out of the loop, if it passes on nothing but the next parameters and values from outside. Vectors can then
    /// run the last iteration too.
    pub exit: Option<Edge>,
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

/// The innermost loops that gain. One whose floats are ordered gives way to the loop around it.
pub fn vector_loops(region: &Structured, facts: &Facts, target: &Target, costs: &Costs) -> Vec<VectorLoop> {
    let mut chosen: Vec<VectorLoop> = Vec::new();
    let packed = (!region.loops.all.is_empty()).then(|| pack_components(&region.f, target)).flatten();
    for (id, body) in region.loops.all.iter().enumerate() {
        let is_inner = |planned: &VectorLoop| region.loops.contains(id, planned.header);
        if chosen.iter().all(|planned| !is_inner(planned) || !planned.replays.is_empty())
            && let Some(outer) = plan(&region.f, packed.as_ref(), body, facts, target, costs)
        {
            chosen.retain(|planned| !is_inner(planned));
            chosen.push(outer);
        }
    }
    chosen
}

/// The same for a vector tile, whose lanes are free only in a loop that they all run alike.
pub fn uniform_loops(region: &Analysed<'_>, facts: &Facts, target: &Target, costs: &Costs) -> Vec<VectorLoop> {
    let Structured { f, loops, .. } = region.code;
    let uniform = loops.all.iter().filter(|body| body.is_innermost && region.divergence.runs_alike(f, body));
    // The way out of the vectors knows nothing of masks.
    uniform.filter_map(|body| Some(VectorLoop { exit: None, ..plan(f, None, body, facts, target, costs)? })).collect()
}

fn size_of(f: &Function, body: &Loop) -> usize {
    body.blocks.iter().map(|&block| f[block].insts.len()).sum()
}

/// `packed` is `f` with its components packed, which has the same blocks.
fn plan(
    f: &Function,
    packed: Option<&Function>,
    body: &Loop,
    facts: &Facts,
    target: &Target,
    costs: &Costs,
) -> Option<VectorLoop> {
    let (size, lanes) = (Some(size_of(f, body)).filter(|&size| size <= TILE_CODE)?, target.lanes());
    let independent = Independent::of(f, body, facts)?;
    let has_scan = independent.recurrences.iter().any(|recurrence| matches!(recurrence, Recurrence::Scan(..)));
    let (mut prepared, mut outputs) = (f.clone(), Vec::new());
    let ordered = (0..independent.next.len()).filter(|&n| independent.recurrences[n] == Recurrence::Ordered);
    let replays =
        ordered.map(|n| ordered_operands(&mut prepared, body, n, independent.next[n], &mut outputs)).collect();
    take_turns(&mut prepared, body, &independent);
    let (iteration, inputs) = outline(&prepared, body, &outputs);
    let mut iteration = structure(iteration);
    for (shape, recurrence) in iteration.arguments.iter_mut().zip(&independent.recurrences) {
        *shape = match *recurrence {
            Recurrence::Induction(step) => {
                Shape { stride: Some(step), step: Some(step * i64::from(lanes)), ..Shape::UNIFORM }
            }
            Recurrence::Reduction(..) | Recurrence::Sequence => Shape::VARYING,
            Recurrence::Scan(..) | Recurrence::Record | Recurrence::Ordered => Shape::UNIFORM,
        };
    }
    let exits = f[*body.blocks.last()?].terminator.edges().iter().find(|edge| edge.target != body.header);
    let is_known = |arg: &Value| independent.next.contains(arg) || inputs.contains(arg) || f[*arg].op.is_unplaced();
    let exit = exits.filter(|edge| edge.args.iter().all(is_known)).cloned();
    let mut planned =
        VectorLoop { header: body.header, independent, iteration, inputs, replays, exit, tile: Tile::SCALAR };
    let serial = serial_timing(&planned, costs);
    // On the scalar tile, the loop's vector types may have the lanes instead.
    let packed_share = packed.map_or(1.0, |packed| size_of(packed, body) as f64 / size as f64).min(1.0);
    let price = |tile: Tile| {
        let own =
            cycles(&planned.analyse(tile), target, costs).total() * if tile.lanes == 1 { packed_share } else { 1.0 };
        f64::max(own / tile.width() as f64 + serial.issue, serial.latency)
    };
    // A CPU does as much beside a chain of additions as it has room for, with no help from vectors.
    let scalar = cycles(&planned.analyse(Tile::SCALAR), target, costs);
    (scalar.of(Cause::Arithmetic) >= BESIDE_A_CHAIN * serial.latency).then_some(())?;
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

/// What is done one by one for each iteration, whatever the tile.
fn serial_timing(planned: &VectorLoop, costs: &Costs) -> Timing {
    let (updates, steps) =
        (planned.replays.iter().map(|replay| replay.updates.len()), &planned.independent.sequence_steps);
    let sequences = planned.independent.recurrences.iter().filter(|&&own| own == Recurrence::Sequence).count();
    Timing {
        issue: updates.clone().sum::<usize>() as f64 * costs.float.issue
            + steps.len() as f64 * costs.scalar_integer.issue
            + sequences as f64 * costs.context.issue,
        latency: updates.max().unwrap_or(0) as f64 * costs.float.latency,
    }
}

/// Leaves ordered floats and sequences as they are, since the code around the iteration advances those.
///
/// The loop's code sees each scan's parameter combined with what the lanes before its own add. The next vector gets it
/// combined with what all lanes add, which takes only one scalar operation after the last.
fn take_turns(f: &mut Function, body: &Loop, independent: &Independent) {
    for (n, param) in f[body.header].params.clone().into_iter().enumerate() {
        let next = match independent.recurrences[n] {
            Recurrence::Scan(operation, identity, other) => scan_lanes(f, body, param, (operation, identity), other),
            Recurrence::Ordered => param,
            Recurrence::Sequence if independent.sequence_steps.contains(&independent.next[n]) => param,
            _ => continue,
        };
        let edges = f[*body.blocks.last().expect("a loop has a header")].terminator.edges_mut();
        edges.iter_mut().filter(|edge| edge.target == body.header).for_each(|back| back.args[n] = next);
    }
}

/// Gives the parameter for the next vector.
fn scan_lanes(
    new: &mut Function,
    body: &Loop,
    param: Value,
    (operation, identity): (Binary, i64),
    other: Value,
) -> Value {
    let ty = new[param].ty;
    let mut b = Builder::new(new, body.header);
    let (identity, last_lane) = (b.int(ty, identity), b.int(Type::I32, -1));
    let before = new.create(Op::SubGroup(SubGroup::ExclusiveScan(operation)), ty, &[other, identity]);
    let so_far = new.create(Op::SubGroup(SubGroup::InclusiveScan(operation)), ty, &[other, identity]);
    let all = new.create(Op::SubGroup(SubGroup::Shuffle), ty, &[so_far, last_lane]);
    let [own, next] = [before, all].map(|added| new.create(Op::Binary(operation), ty, &[param, added]));
    new.replace_uses(&Map::from_iter([(param, own)]));
    let place = new[body.header].insts.iter().position(|&inst| inst == other).expect("it is in the header") + 1;
    new[body.header].insts.splice(place..place, [before, so_far, all, own, next]);
    next
}
