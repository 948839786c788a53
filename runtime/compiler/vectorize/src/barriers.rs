//! Cuts a kernel at its barriers into regions, each of which runs for a whole work-group before the next starts.
//!
//! A region ends by saying which comes next. What is live across a barrier is computed again if that is cheap, and
//! otherwise carried in a slot: one for the work-group if it is uniform, else one for each work-item.
//!
//! If work-items may be in different places at a barrier, or the regions would repeat too much code, each work-item
//! keeps its own place to resume at, and one region dispatches on it. That is right for any control flow.

use clforge_abi::{Facts, Walk};
use clforge_ir::{Block, Builder, Cfg, Function, Map, Op, Rewriter, Set, Terminator, Type, Value, Variable};
use clforge_opt::mem2reg::demote_uses;
use clforge_opt::{self as passes};

use super::divergence::{Among, Divergence};
use super::place::place_ids;
use super::specialize::bound_ids;
use super::structure::Structured;

/// The shared slot that holds the number of the next region. It holds 0, the first region's, once all have ended.
pub const NEXT: u32 = 0;
/// The most instructions that are run again to spare one slot.
const RECOMPUTED: u32 = 16;

#[derive(Clone, Debug, Default)]
pub struct Slots {
    /// Each slot's type, and whether the work-group shares it.
    pub all: Vec<(Type, bool)>,
}

impl Slots {
    pub fn has_barriers(&self) -> bool {
        !self.all.is_empty()
    }

    pub fn is_shared(&self, slot: u32) -> bool {
        self.all[slot as usize].1
    }

    fn add(&mut self, ty: Type, shared: bool) -> u32 {
        self.all.push((ty, shared));
        self.all.len() as u32 - 1
    }
}

/// A function that starts by branching on [`NEXT`] to each of its regions.
pub struct Cut {
    pub f: Function,
    pub regions: u32,
    pub slots: Slots,
}

impl Cut {
    /// One region as a function of its own. `cfg` is the whole function's.
    pub fn region(&self, cfg: &Cfg, number: u32) -> Function {
        let mut region = self.f.empty_copy();
        let params = region.params().to_vec();
        Rewriter::new(&self.f).copy_reached(
            &mut Builder::new(&mut region, Block::ENTRY),
            cfg,
            &params,
            None,
            &mut |_, b, value| (self.f[value].op == Op::Restore(NEXT)).then(|| b.int(Type::I32, number.into())),
        );
        passes::make_reducible(&mut region);
        passes::simplify(&mut region);
        // What passes through untouched is in its slot already.
        for block in region.block_ids() {
            let mut insts = std::mem::take(&mut region[block].insts);
            insts.retain(|&inst| !matches!(region[inst].op, Op::Save(slot) if region[region[inst].args[0]].op == Op::Restore(slot)));
            region[block].insts = insts;
        }
        passes::remove_dead(&mut region);
        region
    }
}

/// Whether each barrier is sure to be reached by all of a work-group or by none of it.
pub fn always_agree(f: &Function, facts: &Facts) -> bool {
    let mut f = place_ids(&bound_ids(f, facts), Walk::Along(0), facts, false);
    passes::simplify(&mut f);
    let divergence = Divergence::new(&Structured::new(f), Among::WorkGroup, &Slots::default());
    !divergence.apart_at_barrier && !divergence.ended_before_barrier
}

pub fn cut_at_barriers(f: Function) -> Cut {
    if !f.contains(|op| *op == Op::Barrier) {
        return Cut { f, regions: 1, slots: Slots::default() };
    }
    let code = Structured::new(f);
    let divergence = Divergence::new(&code, Among::WorkGroup, &Slots::default());
    let mut f = code.f;
    let barriers = split_blocks(&mut f);
    let together = !divergence.apart_at_barrier && !repeats_too_much(&f, &barriers);
    let uniform: Vec<bool> = f.value_ids().map(|value| together && divergence.shape(value).is_uniform()).collect();

    let recomputed = cheap_values(&f, &uniform);
    let live = live_values(&f, &barriers);
    let kept: Vec<Vec<Value>> = live.iter().map(|live| sources(&f, live, &recomputed)).collect();
    let mut slots = Slots { all: vec![(Type::I32, true)] };
    let place = (!together || divergence.ended_before_barrier).then(|| slots.add(Type::I32, false));
    let slot_of = assign_slots(&f, &kept, &uniform, &mut slots);

    // An empty block takes over as the entry, so that the parameters are defined before every region.
    let start = f.add_block();
    f[start].insts = std::mem::take(&mut f[Block::ENTRY].insts);
    f[start].terminator = std::mem::take(&mut f[Block::ENTRY].terminator);
    let barriers: Vec<_> = barriers
        .into_iter()
        .map(|(before, after)| (if before == Block::ENTRY { start } else { before }, after))
        .collect();
    let mut b = Builder::new(&mut f, start);
    let carry = |b: &mut Builder<'_>, slot: u32, number: usize| {
        let number = b.int(Type::I32, number as i64);
        b.push(Op::Save(slot), Type::VOID, &[number]);
    };
    if let Some(place) = place {
        b.switch_to(code.end);
        carry(&mut b, place, 0);
    }
    for (n, (&(before, _), kept)) in barriers.iter().zip(&kept).enumerate() {
        b.switch_to(before);
        kept.iter().for_each(|value| _ = b.push(Op::Save(slot_of[value]), Type::VOID, &[*value]));
        carry(&mut b, NEXT, if together { n + 1 } else { 1 });
        place.into_iter().for_each(|place| carry(&mut b, place, n + 1));
        b.end(Terminator::Return(Vec::new()));
    }

    let crossing: Set<Value> = live.iter().chain(&kept).flatten().copied().collect();
    let variables = demote_uses(&mut f, |value, _, _| crossing.contains(&value));
    let originals: Map<Variable, Value> = variables.iter().map(|(&value, &variable)| (variable, value)).collect();
    let mut b = Builder::new(&mut f, start);
    let mut entries = vec![start];
    for (n, &(_, after)) in barriers.iter().enumerate() {
        entries.push(b.f.add_block());
        b.switch_to(entries[n + 1]);
        let mut restorer =
            Restorer { slot_of: &slot_of, variables: &variables, originals: &originals, done: Map::default() };
        live[n].iter().chain(&kept[n]).for_each(|&value| _ = restorer.restore(&mut b, value));
        b.jump(after, &[]);
    }

    if let Some(place) = place {
        let ended = b.f.add_block();
        b.f[ended].terminator = Terminator::Return(Vec::new());
        let resumed = entries.split_off(1);
        for targets in resumed.chunks(if together { 1 } else { resumed.len() }) {
            entries.push(b.f.add_block());
            b.switch_to(entries[entries.len() - 1]);
            let own = b.push(Op::Restore(place), Type::I32, &[]);
            b.dispatch(own, 0, &[&[ended], targets].concat());
        }
    }
    b.switch_to(Block::ENTRY);
    let next = b.push(Op::Restore(NEXT), Type::I32, &[]);
    b.dispatch(next, 0, &entries);
    passes::mem2reg(&mut f);
    Cut { f, regions: entries.len() as u32, slots }
}

/// Replaces each barrier by a jump, and returns the blocks before and after it.
fn split_blocks(f: &mut Function) -> Vec<(Block, Block)> {
    let mut barriers = Vec::new();
    for mut block in Cfg::new(f).order {
        let terminator = std::mem::take(&mut f[block].terminator);
        for inst in std::mem::take(&mut f[block].insts) {
            if f[inst].op != Op::Barrier {
                f[block].insts.push(inst);
                continue;
            }
            let after = f.add_block();
            f[block].terminator = Terminator::Jump(after.into());
            barriers.push((block, after));
            block = after;
        }
        f[block].terminator = terminator;
    }
    barriers
}

fn repeats_too_much(f: &Function, barriers: &[(Block, Block)]) -> bool {
    let stops: Set<Block> = barriers.iter().map(|&(before, _)| before).collect();
    let mut allowance = 3 * f.size() + 1000;
    barriers.iter().any(|&(_, after)| {
        let (mut pending, mut seen) = (vec![after], Set::default());
        while let Some(block) = pending.pop() {
            allowance = allowance.saturating_sub(f[block].insts.len() + 1);
            let onward = f[block].terminator.edges().iter().map(|edge| edge.target);
            pending.extend(onward.filter(|&next| !stops.contains(&block) && seen.insert(next)));
        }
        allowance == 0
    })
}

/// For each value, whether it is cheap to compute from ids, arguments and uniform values.
fn cheap_values(f: &Function, uniform: &[bool]) -> Vec<bool> {
    let mut costs: Vec<Option<u32>> = f.value_ids().map(|value| f[value].op.is_unplaced().then_some(0)).collect();
    f.params().iter().for_each(|param| costs[param.index()] = Some(0));
    for &inst in Cfg::new(f).order.iter().flat_map(|&block| &f[block].insts) {
        let own = match f[inst].op {
            Op::Binary(operation) if operation.divides() && f.constant(f[inst].args[1]).is_none() => continue,
            _ if !f[inst].op.can_speculate() || f[inst].ty.is_float() => continue,
            Op::Cast(_) => 0,
            _ => 1,
        };
        let args = f[inst].args.iter().map(|arg| {
            if uniform[arg.index()] && !uniform[inst.index()] {
                Some(0)
            } else {
                costs[arg.index()].or(uniform[arg.index()].then_some(0))
            }
        });
        costs[inst.index()] = args.sum::<Option<u32>>().map(|cost| cost + own).filter(|&cost| cost <= RECOMPUTED);
    }
    costs.into_iter().map(|cost| cost.is_some()).collect()
}

/// For each barrier, the values defined before it and used after it, apart from the function's parameters.
fn live_values(f: &Function, barriers: &[(Block, Block)]) -> Vec<Vec<Value>> {
    let (cfg, homes) = (Cfg::new(f), f.defining_blocks());
    let numbers: Map<Block, usize> = barriers.iter().enumerate().map(|(n, &(_, after))| (after, n)).collect();
    let travels = |&(block, value): &(Block, Value)| {
        block != homes[value.index()] && !f[value].op.is_unplaced() && !f.params().contains(&value)
    };
    let mut uses: Vec<(Block, Value)> = f.uses().filter(travels).collect();
    uses.sort_unstable_by_key(|&(_, value)| value);
    let (mut live, mut visited) = (vec![Vec::new(); barriers.len()], vec![None; f.blocks.len()]);
    for (block, value) in uses {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if block != homes[value.index()] && visited[block.index()].replace(value) != Some(value) {
                numbers.get(&block).into_iter().for_each(|&n| live[n].push(value));
                pending.extend(cfg.predecessors(block));
            }
        }
    }
    live
}

/// The values that must be carried for all the live ones to be restored.
fn sources(f: &Function, live: &[Value], recomputed: &[bool]) -> Vec<Value> {
    let (mut pending, mut seen, mut kept) = (live.to_vec(), Set::default(), Vec::new());
    while let Some(value) = pending.pop() {
        match seen.insert(value) {
            true if recomputed[value.index()] => pending.extend(&f[value].args),
            true => kept.push(value),
            false => {}
        }
    }
    kept
}

/// A block parameter shares a slot with what is passed to it, where no barrier needs both. That spares a copy.
fn assign_slots(f: &Function, kept: &[Vec<Value>], uniform: &[bool], slots: &mut Slots) -> Map<Value, u32> {
    let mut webs = petgraph::unionfind::UnionFind::<u32>::new(f.values.len());
    for edge in f.blocks.iter().flat_map(|block| block.terminator.edges()) {
        for (param, arg) in f[edge.target].params.iter().zip(&edge.args).filter(|&(_, &arg)| !f[arg].op.is_unplaced()) {
            webs.union(param.0, arg.0);
        }
    }
    let mut needed_at: std::collections::BTreeMap<Value, Vec<usize>> = Default::default();
    kept.iter()
        .enumerate()
        .for_each(|(n, kept)| kept.iter().for_each(|&value| needed_at.entry(value).or_default().push(n)));
    let mut offered: Map<(u32, bool), Vec<u32>> = Map::default();
    let mut taken: Set<(u32, usize)> = Set::default();
    let assign = |(value, barriers): (Value, Vec<usize>)| {
        let shared = uniform[value.index()];
        let offered = offered.entry((webs.find_mut(value.0), shared)).or_default();
        let free = offered.iter().copied().find(|&slot| barriers.iter().all(|&n| !taken.contains(&(slot, n))));
        let slot = free.unwrap_or_else(|| *offered.push_mut(slots.add(f[value].ty, shared)));
        taken.extend(barriers.into_iter().map(|n| (slot, n)));
        (value, slot)
    };
    needed_at.into_iter().map(assign).collect()
}

/// Brings values back at the start of a region.
struct Restorer<'r> {
    slot_of: &'r Map<Value, u32>,
    variables: &'r Map<Value, Variable>,
    originals: &'r Map<Variable, Value>,
    done: Map<Value, Value>,
}

impl Restorer<'_> {
    fn restore(&mut self, b: &mut Builder<'_>, value: Value) -> Value {
        let inst = b.f[value].clone();
        if let Some(&restored) = self.done.get(&value) {
            return restored;
        }
        let restored = match (self.slot_of.get(&value), inst.op) {
            (Some(&slot), _) => b.push(Op::Restore(slot), inst.ty, &[]),
            (_, Op::Get(variable)) => return self.restore(b, self.originals[&variable]),
            (_, op) if op.is_unplaced() || op == Op::Param => return value,
            (_, op) => {
                let args: Vec<Value> = inst.args.iter().map(|&arg| self.restore(b, arg)).collect();
                b.location = inst.location;
                b.push(op, inst.ty, &args)
            }
        };
        if let Some(&variable) = self.variables.get(&value) {
            b.set(variable, restored);
        }
        self.done.insert(value, restored);
        restored
    }
}
