//! Estimates the cycles that a tile takes, so that tiles can be ranked.
//!
//! The model is coarse: issue slots, the longest chain of latencies in each block, and registers. A hot kernel's
//! likeliest tiles are timed against one another, so it only has to put the best among those. What depends on the CPU
//! comes from its [`Costs`]. The constants here are guesses about kernels.

use clforge_abi::Tile;
use clforge_ir::{
    Binary, Block, Compare, Costs, Function, Id, Op, Set, Space, Table, Target, Terminator, Timing, Type, Unary, Value,
};

use super::cycles::{Cause, Cycles};
use super::pressure::pressures;
use crate::analysis::{AccessGroup, Analysed, Guard, Method, Shape, SharedRegisters, row_accesses};

/// The iterations that a loop is taken to make, and the most loops around a block that count.
const ITERATIONS: f64 = 16.0;
const DEEPEST: usize = 4;
/// A divergent loop runs for as long as its slowest work-item. That grows with this power of the tile's reach.
const STRAGGLING: f64 = 0.17;
/// The same where each work-item reads its count from memory, as for a sparse row. Neighbours are then not alike.
const STRAGGLING_ON_DATA: f64 = 0.4;
/// How much further apart the work-items of two rows are taken to be than two neighbours in a row.
const ROW_DISTANCE: u64 = 2;
/// The chance of a branch that is marked as unlikely.
const UNLIKELY: f64 = 0.05;
/// The chance that a tile enters an arm that all its work-items agree on, and the least to which nested ones bring it.
const ENTERED: f64 = 0.7;
const LEAST_ENTERED: f64 = 0.4;
/// The share of the registers that a loop can fill with what it carries.
const CARRIED: f64 = 0.8;
/// Packed code is short, so the CPU overlaps one work-item's with the next. This share of its latency still counts.
const PACKED_EXPOSURE: f64 = 0.3;
/// How many instructions back a condition is searched for a work-item's position.
const SEARCHED: u32 = 6;

pub fn cycles(region: &Analysed<'_>, target: &Target, costs: &Costs) -> Cycles {
    let along_rows = row_accesses(region).map(|(_, group)| group.members[0].1).collect();
    let sharing = SharedRegisters::new(region, target);
    let pressures = pressures(region, &sharing, target);
    let model = Model { along_rows, sharing, region, f: &region.code.f, tile: region.divergence.tile, target, costs };
    let (chances, mut ready) = (model.chances(), model.f.per_value(None));
    let weighted = |&block: &Block| {
        let spilled = (1.0 - f64::from(target.vector_registers) / pressures[block].max(1.0)).max(0.0);
        model.block(block, spilled, &mut ready) * (model.frequency(block) * chances[block])
    };
    Cause::Branches.takes(costs.tile) + region.code.cfg.order.iter().map(weighted).sum()
}

struct Model<'m> {
    region: &'m Analysed<'m>,
    /// The accesses that will be transposed once their loops are unrolled.
    along_rows: Set<Value>,
    sharing: SharedRegisters,
    f: &'m Function,
    tile: Tile,
    target: &'m Target,
    costs: &'m Costs,
}

impl Model<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.region.divergence.shape(value)
    }

    fn copies(&self, shape: Shape) -> f64 {
        shape.copies(self.tile).into()
    }

    /// The vectors of a value, of which those that share a register count as one.
    fn vectors(&self, value: Value) -> f64 {
        self.copies(self.shape(value)) / f64::from(self.sharing.of(value))
    }

    fn registers(&self, element: Type) -> f64 {
        self.target.registers_for(element.with_lanes(self.tile.lanes.max(element.lanes))).into()
    }

    /// How often a block runs, if every branch leads there.
    fn frequency(&self, block: Block) -> f64 {
        let loops = &self.region.code.loops;
        let reach = (self.tile.width() + ROW_DISTANCE * u64::from(self.tile.rows - 1)) as f64;
        let diverges = |id: usize| self.region.divergence.labels[loops.all[id].header].divergent_exit;
        let straggling = |id: usize| if self.counts_to_data(id) { STRAGGLING_ON_DATA } else { STRAGGLING };
        let iterations = |id: usize| if diverges(id) { ITERATIONS * reach.powf(straggling(id)) } else { ITERATIONS };
        loops.around(block).take(DEEPEST).map(iterations).product()
    }

    /// Whether a loop's last test compares an integer with one that each work-item has loaded for itself.
    fn counts_to_data(&self, id: usize) -> bool {
        let last = *self.region.code.loops.all[id].blocks.last().expect("a loop has a header");
        let Terminator::Branch(condition, _) = self.f[last].terminator else { return false };
        let is_own_count = |&bound: &Value| {
            matches!(self.f[bound].op, Op::Load(_)) && self.f[bound].ty.is_integer() && !self.shape(bound).is_uniform()
        };
        matches!(self.f[condition].op, Op::Compare(Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe))
            && self.f[condition].args.iter().any(is_own_count)
    }

    /// For each block, the chance that the branches before it lead there. Only a uniform one is likely to skip an arm.
    fn chances(&self) -> Table<Block, f64> {
        let (cfg, loops) = (&self.region.code.cfg, &self.region.code.loops);
        let mut chances = self.f.per_block(1.0f64);
        for &block in &cfg.order[1..] {
            let above = cfg.dominator(block);
            let before = chances[above];
            chances[block] = match &self.f[above].terminator {
                Terminator::Branch(condition, edges) if cfg.predecessors(block) == [above] => {
                    let stays = edges.iter().all(|edge| loops.depth(edge.target) >= loops.depth(above));
                    if edges[0].target == block && self.f.is_unlikely(*condition) {
                        UNLIKELY
                    } else if stays
                        && self.shape(*condition).is_uniform()
                        && self.depends_on_work_item(*condition, SEARCHED)
                    {
                        f64::max(ENTERED * before, before.min(LEAST_ENTERED))
                    } else {
                        before
                    }
                }
                _ => before,
            };
        }
        chances
    }

    /// Whether a larger tile might disagree on a value. A guarded one is taken to go the expensive way.
    fn depends_on_work_item(&self, value: Value, depth: u32) -> bool {
        let from_args = || depth > 0 && self.f[value].args.iter().any(|&arg| self.depends_on_work_item(arg, depth - 1));
        !self.region.divergence.guards.contains_key(&value)
            && (matches!(self.f[value].op, Op::Id(Id::Position(_))) || from_args())
    }

    /// `spilled` is the share of live vectors for which there is no register. `ready` gets the time at which each
    /// instruction's result is there, counted from the start of its block.
    fn block(&self, block: Block, spilled: f64, ready: &mut Table<Value, Option<(Block, f64)>>) -> Cycles {
        let (mut arithmetic, mut memory, mut longest) = (0.0, 0.0, 0.0f64);
        for &inst in &self.f[block].insts {
            let Timing { issue, latency } = self.instruction(inst);
            let inputs = self.f[inst].args.iter().filter_map(|&arg| ready[arg].filter(|&(own, _)| own == block));
            let done = inputs.map(|(_, time)| time).fold(0.0, f64::max) + latency;
            (ready[inst], longest) = (Some((block, done)), longest.max(done));
            let moves =
                matches!(self.f[inst].op, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Save(_) | Op::Restore(_));
            *(if moves { &mut memory } else { &mut arithmetic }) += issue;
        }
        if self.f[block].insts.iter().any(|&inst| self.f[inst].ty.is_vector()) {
            longest *= PACKED_EXPOSURE;
        }
        let issue = Cause::Arithmetic.takes(arithmetic)
            + Cause::Memory.takes(memory)
            + Cause::Branches.takes(self.branch(block));
        issue
            + Cause::Spills.takes(issue.total() * self.costs.spill_factor * spilled)
            + Cause::Spills.takes(self.spilled_across_iterations(block))
            + Cause::Latency.takes(self.costs.exposed_latency * longest)
    }

    /// Each vector that a loop carries and has no register for is loaded and stored in every iteration.
    fn spilled_across_iterations(&self, block: Block) -> f64 {
        let params = self.f[block].params.iter().filter(|_| self.region.code.loops.headed_by(block).is_some());
        let vectors = params.filter(|&&param| self.shape(param).stride.is_none() && self.f[param].ty != Type::BOOL);
        let carried: f64 = vectors.map(|&param| self.vectors(param) * self.registers(self.f[param].ty)).sum();
        let excess = (carried - CARRIED * f64::from(self.target.vector_registers)).max(0.0);
        excess * self.costs.contiguous * (1.0 + self.costs.store_factor)
    }

    fn branch(&self, block: Block) -> f64 {
        let (costs, parts) = (self.costs, self.tile.parts());
        match self.f[block].terminator {
            Terminator::Branch(condition, _) if !self.shape(condition).is_uniform() => {
                let factor = if parts > costs.masks_in_registers { costs.spilled_mask_factor } else { 1.0 };
                costs.divergent_branch + costs.mask * parts as f64 * factor
            }
            Terminator::Branch(..) if self.tile.lanes == 1 => costs.scalar_branch,
            Terminator::Branch(..) => costs.uniform_branch,
            _ => 0.0,
        }
    }

    /// One instruction for the whole tile.
    fn instruction(&self, value: Value) -> Timing {
        let (inst, shape, costs) = (&self.f[value], self.shape(value), self.costs);
        let (lanes, parts) = (f64::from(self.tile.lanes), self.tile.parts() as f64);
        let types = inst.args.iter().map(|&arg| self.f[arg].ty).chain([inst.ty]);
        let widest = types.max_by_key(|ty| (ty.lanes, ty.bits())).expect("the result has a type");
        let is_one_value = shape.stride.is_some() && !widest.is_vector();
        let without_latency = |issue: f64| Timing { issue, latency: 0.0 };
        let each = match inst.op {
            Op::Load(_) | Op::Store(_) if self.along_rows.contains(&value) => {
                Timing { issue: costs.row_element.issue * lanes / self.registers(widest), ..costs.row_element }
            }
            Op::Load(_) | Op::Store(_) => {
                let groups = self.region.groups.get(&value).into_iter().flatten();
                let latency = match inst.op {
                    Op::Store(_) => 0.0,
                    _ if groups.clone().any(|group| matches!(group.method, Method::Scattered | Method::InWord)) => {
                        costs.gather_latency
                    }
                    _ => costs.load_latency,
                };
                return Timing { issue: groups.map(|group| self.access(group)).sum(), latency };
            }
            Op::Atomic(_, space) => {
                let shared = self.tile.lanes > 1 && self.shape(inst.args[0]).stride == Some(0);
                let once = if matches!(space, Space::Local | Space::Private) {
                    costs.local_atomic
                } else {
                    costs.global_atomic
                };
                let vector = if shared && inst.op.combination(inst.ty).is_some() {
                    once + costs.atomic_reduction
                } else {
                    once * lanes
                };
                return Timing { issue: vector * parts, latency: costs.load_latency };
            }
            // Built-ins keep these for rare cases, which a guard can leave out altogether.
            Op::Support { .. } if self.tile.speculate => return without_latency(0.0),
            Op::Support { .. } => return without_latency(costs.rare_call * self.copies(shape)),
            Op::Call(_) => return without_latency(costs.call * parts * self.registers(Type::I32)),
            // It becomes part of a gather or a scatter.
            Op::Index(_) if shape.stride.is_none() => return without_latency(0.0),
            Op::Binary(operation) if operation.divides() && self.f.constant(inst.args[1]).is_none() => costs.division,
            Op::Binary(operation) if operation.divides() => costs.division_by_constant,
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => costs.float_division,
            Op::Unary(Unary::Canonical) => Timing { issue: 2.0 * costs.float.issue, ..costs.float },
            Op::Restore(_) | Op::Save(_) | Op::SubGroup(_) => costs.context,
            // It is done in `float`, which takes twice the registers, between two conversions.
            ref op if op.is_float_arithmetic() && widest == Type::F16 => {
                let registers = self.registers(Type::F32) / self.registers(Type::F16);
                Timing { issue: 3.0 * registers * costs.float.issue, latency: 3.0 * costs.float.latency }
            }
            _ if widest.is_float() => costs.float,
            _ if is_one_value => costs.scalar_integer,
            _ => costs.vector_integer,
        };
        let is_scalar = is_one_value && !matches!(inst.op, Op::Save(_));
        Timing {
            issue: self.guard(value)
                + each.issue * self.vectors(value) * if is_scalar { 1.0 } else { self.registers(widest) },
            // Scalar work that does not feed a vector's chain runs ahead of it.
            latency: if is_scalar && self.tile.lanes > 1 { 0.0 } else { each.latency },
        }
    }

    /// The check of an instruction's guard: once for each row that can differ, or at the tile's two corners.
    fn guard(&self, value: Value) -> f64 {
        let Some(&guard) = self.region.divergence.guards.get(&value) else { return 0.0 };
        let rows_differ = self.f[value].args.iter().any(|&arg| self.shape(arg).pitch != Some(0));
        let rows = if rows_differ { self.tile.rows } else { 1 };
        f64::from(if guard == Guard::Agreed { rows.min(2) } else { rows })
    }

    fn access(&self, group: &AccessGroup) -> f64 {
        let (lanes, rows, members) =
            (f64::from(self.tile.lanes), f64::from(self.tile.rows), group.members.len() as f64);
        let (base, costs) = (self.shape(group.base), self.costs);
        let registers = self.registers(Type::integer(8 * group.size as u32).expect("an element has an integer's size"));
        let each = match group.method {
            Method::Shared => costs.broadcast,
            Method::Contiguous => costs.contiguous * registers * members,
            Method::Reversed => costs.reversed * registers,
            // Both its elements and its mask are reordered.
            Method::Scattered if group.permuted_by(self.tile.lanes, self.target).is_some() => 2.0 * costs.reversed,
            Method::Interleaved(fields) if fields as u64 * group.size <= 4 && self.target.can_mask(1) => {
                self.registers(Type::I32) * (costs.contiguous + costs.deinterleaving_round * members)
            }
            Method::Interleaved(fields) => {
                let rounds = members.min((fields as f64).log2());
                registers * fields as f64 * (costs.contiguous + costs.deinterleaving_round * rounds)
            }
            Method::Transposed => {
                costs.lane_run * lanes + costs.transposing_round * registers * members * members.log2()
            }
            Method::AcrossRows => costs.lane_run * lanes / rows + costs.transposing_round * registers * rows.log2(),
            Method::Scattered | Method::InWord if group.may_be_close(self.f, &self.region.divergence) => {
                costs.gather_setup + costs.nearby_lane * lanes
            }
            Method::Scattered | Method::InWord => costs.gather_setup + costs.gathered_lane * lanes,
        };
        let stored = group.members.iter().flat_map(|&(_, member)| self.f[member].args.get(1));
        let shape = Shape::mix(stored.map(|&value| self.shape(value)).chain([base]));
        each * self.copies(shape) * if group.stores { costs.store_factor } else { 1.0 }
    }
}
