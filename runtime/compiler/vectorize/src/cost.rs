//! Estimates the cycles that a tile takes, so that tiles can be ranked.
//!
//! The model is coarse: issue slots, the longest chain of latencies in each block, and registers. A hot kernel's
//! likeliest tiles are timed against one another, so it only has to put the best among those.

use clforge_abi::Tile;
use clforge_ir::{Binary, Block, Function, Id, Map, Op, Set, Space, Target, Terminator, Type, Unary, Value};

use super::access::{Method, Transfer};
use super::row_loops::row_transfers;
use super::shape::Shape;
use super::widen::{Analysed, combination};

/// The turns that a loop is taken to make.
const TURNS: f64 = 16.0;

/// The chance of a branch that is marked as seldom taken.
const UNLIKELY: f64 = 0.05;

/// The vectors whose masks stay in registers.
const MASKS: usize = 4;

pub fn cycles(region: &Analysed<'_>, target: &Target) -> f64 {
    let model = Model {
        along_rows: row_transfers(region).map(|(_, transfer)| transfer.members[0].1).collect(),
        region,
        f: &region.code.f,
        tile: region.divergence.tile,
        target,
    };
    let pressures = model.pressures();
    let chances = model.chances();
    let weighted = |&block: &Block| {
        let excess = (1.0 - f64::from(target.vector_registers) / pressures[block.index()].max(1.0)).max(0.0);
        model.block(block, excess) * model.frequency(block) * chances[block.index()]
    };
    4.0 + region.code.cfg.order.iter().map(weighted).sum::<f64>()
}

struct Model<'m> {
    region: &'m Analysed<'m>,
    /// The accesses that will be transposed once their loops are unrolled.
    along_rows: Set<Value>,
    f: &'m Function,
    tile: Tile,
    target: &'m Target,
}

impl Model<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.region.divergence.shape(value)
    }

    fn copies(&self, shape: Shape) -> f64 {
        f64::from(
            if shape.step.is_none() { self.tile.columns } else { 1 }
                * if shape.pitch.is_none() { self.tile.rows } else { 1 },
        )
    }

    fn registers(&self, ty: Type) -> f64 {
        f64::from(self.target.registers_for(ty.with_lanes(self.tile.lanes)))
    }

    /// A divergent loop runs for as long as its slowest work-item, and those far apart differ most.
    fn frequency(&self, block: Block) -> f64 {
        let (loops, reach) = (&self.region.code.loops, (self.tile.width() + 2 * u64::from(self.tile.rows - 1)) as f64);
        let diverges = |id: usize| self.region.divergence.labels[loops.all[id].header.index()].leaks;
        loops.around(block).take(4).map(|id| if diverges(id) { TURNS * reach.powf(0.17) } else { TURNS }).product()
    }

    /// For each block, the chance that the branches before it lead there. Only a uniform one is likely to skip an arm.
    fn chances(&self) -> Vec<f64> {
        let (cfg, loops) = (&self.region.code.cfg, &self.region.code.loops);
        let mut chances = vec![1.0; self.f.blocks.len()];
        for &block in &cfg.order[1..] {
            let above = cfg.dominator(block);
            if let Terminator::Branch(condition, [taken, _]) = &self.f[above].terminator
                && taken.target == block
                && cfg.predecessors(block) == [above]
                && self.f.is_unlikely(*condition)
            {
                chances[block.index()] = UNLIKELY;
                continue;
            }
            let skips = match &self.f[above].terminator {
                Terminator::Branch(condition, edges) => {
                    let stays = edges.iter().all(|edge| loops.depth(edge.target) >= loops.depth(above));
                    stays
                        && cfg.predecessors(block) == [above]
                        && self.shape(*condition).is_uniform()
                        && self.depends_on_work_item(*condition, 6)
                }
                _ => false,
            };
            let before = chances[above.index()];
            chances[block.index()] = if skips { f64::max(0.7 * before, before.min(0.4)) } else { before };
        }
        chances
    }

    /// Whether a larger tile might disagree on a value. A bet is taken to go the expensive way.
    fn depends_on_work_item(&self, value: Value, depth: u32) -> bool {
        let from_args = || depth > 0 && self.f[value].args.iter().any(|&arg| self.depends_on_work_item(arg, depth - 1));
        !self.region.divergence.bets.contains_key(&value)
            && (matches!(self.f[value].op, Op::Id(Id::Position(_))) || from_args())
    }

    /// `excess` is the share of live vectors for which there is no register.
    fn block(&self, block: Block, excess: f64) -> f64 {
        let mut ready: Map<Value, f64> = Map::default();
        let (mut issue, mut longest) = (0.0, 0.0f64);
        for &inst in &self.f[block].insts {
            let (slots, latency) = self.instruction(inst);
            let start = self.f[inst].args.iter().filter_map(|arg| ready.get(arg)).fold(0.0f64, |a, &b| a.max(b));
            ready.insert(inst, start + latency);
            issue += slots;
            longest = longest.max(start + latency);
        }
        issue += match self.f[block].terminator {
            Terminator::Branch(condition, _) if !self.shape(condition).is_uniform() => {
                2.0 + 0.8 * self.tile.parts() as f64 * if self.tile.parts() > MASKS { 3.0 } else { 1.0 }
            }
            // One work-item at a time, a branch on data is often mispredicted.
            Terminator::Branch(..) if self.tile.lanes == 1 => 1.5,
            Terminator::Branch(..) => 0.5,
            _ => 0.0,
        };
        issue * (1.0 + 1.2 * excess) + 0.4 * longest
    }

    /// Cycles of issue, and of latency.
    fn instruction(&self, value: Value) -> (f64, f64) {
        let (inst, shape, lanes) = (&self.f[value], self.shape(value), f64::from(self.tile.lanes));
        let items = lanes * self.tile.parts() as f64;
        let widest =
            inst.args.iter().map(|&arg| self.f[arg].ty).chain([inst.ty]).max_by_key(|ty| ty.bits()).unwrap_or(inst.ty);
        let (each, latency) = match inst.op {
            Op::Load(_) | Op::Store(_) if self.along_rows.contains(&value) => {
                (0.3 * lanes / self.registers(widest), 2.0)
            }
            Op::Load(_) | Op::Store(_) => {
                let transfers = self.region.transfers.get(&value).into_iter().flatten();
                let latency =
                    if transfers.clone().any(|transfer| transfer.method == Method::Scattered) { 20.0 } else { 4.0 };
                return (
                    transfers.map(|transfer| self.transfer(transfer)).sum(),
                    if inst.args.len() == 1 { latency } else { 0.0 },
                );
            }
            Op::Atomic(_, space) => {
                let shared = self.tile.lanes > 1 && self.shape(inst.args[0]).stride == Some(0);
                let combined = shared && combination(&inst.op, inst.ty).is_some();
                let once = if space == Space::Local { 1.5 } else { 12.0 };
                return (if combined { (once + 3.0) * self.tile.parts() as f64 } else { once * items }, 4.0);
            }
            // Built-ins keep these for rare cases, where they cost only the registers saved around them.
            Op::Support { .. } => return (if self.tile.speculate { 0.0 } else { 2.0 * self.copies(shape) }, 0.0),
            Op::Call(_) => return (100.0 * items, 0.0),
            Op::Index(_) if shape.stride.is_none() => return (0.0, 0.0),
            Op::Binary(operation) if operation.divides() && self.f.constant(inst.args[1]).is_none() => (8.0, 18.0),
            Op::Binary(operation) if operation.divides() => (2.0, 8.0),
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => (4.0, 13.0),
            Op::Restore(_) | Op::Save(_) | Op::SubGroup(_) => (0.8, 1.0),
            _ if widest.is_float() => (0.4, 4.0),
            _ if shape.stride.is_some() => (0.2, 1.0),
            _ => (0.3, 2.0),
        };
        let bet = if self.region.divergence.bets.contains_key(&value) { f64::from(self.tile.rows) } else { 0.0 };
        let scalar = shape.stride.is_some() && !matches!(inst.op, Op::Save(_));
        // Scalar work that does not feed a vector's chain runs ahead of it.
        let latency = if scalar && self.tile.lanes > 1 { 0.0 } else { latency };
        (bet + each * self.copies(shape) * if scalar { 1.0 } else { self.registers(widest) }, latency)
    }

    fn transfer(&self, transfer: &Transfer) -> f64 {
        let (lanes, members, base) =
            (f64::from(self.tile.lanes), transfer.members.len() as f64, self.shape(transfer.base));
        let stored =
            transfer.members.iter().flat_map(|&(_, member)| self.f[member].args.get(1)).map(|&value| self.shape(value));
        let registers = self.registers(Type::integer(8 * transfer.size as u32).unwrap_or(Type::I32));
        let each = match transfer.method {
            Method::Shared => 0.5,
            Method::Contiguous => 0.7 * registers * members,
            Method::Reversed => 1.2 * registers,
            Method::Interleaved(fields) => {
                registers * fields as f64 * (0.7 + 0.5 * members.min((fields as f64).log2()))
            }
            Method::Transposed => lanes + 0.6 * registers * members * members.log2(),
            Method::AcrossRows => {
                lanes / f64::from(self.tile.rows) + 0.6 * registers * f64::from(self.tile.rows).log2()
            }
            Method::Scattered if base.stride.is_none() && !base.loaded => 2.0 + 0.7 * lanes,
            Method::Scattered => 2.0 + 0.85 * lanes,
            Method::Serial => 1.6 * lanes,
        };
        each * self.copies(Shape::mix(stored.chain([base]))) * if transfer.stores { 1.5 } else { 1.0 }
    }

    /// For each block, the most vector registers that are live at once.
    fn pressures(&self) -> Vec<f64> {
        let (code, f) = (self.region.code, self.f);
        let (mut spans, mut next) = (vec![0..0; f.blocks.len()], 0);
        let mut lives = vec![0..0; f.values.len()];
        for &block in &code.cfg.order {
            f[block].params.iter().for_each(|param| lives[param.index()] = next..next);
            f[block].insts.iter().zip(next + 1..).for_each(|(inst, at)| lives[inst.index()] = at..at);
            spans[block.index()] = next..next + f[block].insts.len() + 2;
            next = spans[block.index()].end;
        }
        let homes = f.defining_blocks();
        let ends: Vec<usize> =
            code.loops.all.iter().map(|body| body.blocks.last().map_or(0, |last| spans[last.index()].end)).collect();
        let mut in_vector = vec![false; f.values.len()];
        for &block in &code.cfg.order {
            let by_insts =
                f[block].insts.iter().flat_map(|&inst| f[inst].args.iter().map(move |&arg| (arg, Some(inst))));
            for (value, user) in by_insts
                .chain(f[block].terminator.uses().map(|value| (value, None)))
                .filter(|&(value, _)| !f[value].op.is_unplaced())
            {
                let outermost =
                    code.loops.around(block).take_while(|&id| !code.loops.contains(id, homes[value.index()])).last();
                let at = outermost
                    .map_or(user.map_or(spans[block.index()].end - 1, |user| lives[user.index()].start), |id| ends[id]);
                lives[value.index()].end = lives[value.index()].end.max(at);
                let computes = |user: Value| self.shape(user).stride.is_none() && f[user].op.is_pure();
                in_vector[value.index()] |= self.shape(value).stride.is_none() || user.is_some_and(computes);
            }
        }
        let mut changes = vec![0.0; next + 1];
        for value in
            f.value_ids().filter(|&value| in_vector[value.index()] && !matches!(f[value].ty, Type::BOOL | Type::PTR))
        {
            let shape = self.shape(value);
            let registers = if shape.stride == Some(0) { 1.0 } else { self.registers(f[value].ty) }
                * self.copies(Shape::mix([shape]));
            changes[lives[value.index()].start] += registers;
            changes[lives[value.index()].end] -= registers;
        }
        let live: Vec<f64> =
            changes.iter().scan(2.0, |sum, change| Some(std::mem::replace(sum, *sum + change))).collect();
        spans.into_iter().map(|span| live[span].iter().fold(0.0f64, |a, &b| a.max(b))).collect()
    }
}
