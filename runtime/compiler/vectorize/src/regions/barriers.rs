//! Cuts a kernel at its barriers into regions, each of which runs for a whole work-group before the next starts.
//!
//! A region ends by saying which comes next. What is live across a barrier is computed again if that is cheap, and
//! otherwise saved in a context slot: one for the work-group if it is uniform, else one for each work-item.
//!
//! If work-items may be in different places at a barrier, or the regions would repeat too much code, each work-item
//! keeps its own place to resume at, and one region dispatches on it. That is right for any control flow.

use clforge_abi::Facts;
use clforge_ir::{
    Block, Builder, Function, Map, Op, Rewriter, Set, Table, Terminator, Type, Value, Variable, live_in, run,
};
use clforge_opt::{demote_uses, make_reducible, mem2reg, remove_dead, simplify};

use super::{Grouping, bound_ids, place_ids, structure};
use crate::analysis::{Among, ContextSlots, Divergence, NEXT, Owner, Shape};

/// The most instructions that are run again to spare one slot.
const RECOMPUTED: u32 = 16;

/// A function that starts by branching on [`NEXT`] to each of its regions.
#[derive(Clone)]
pub struct Cut {
    pub f: Function,
    /// For each region, the number of loops around the barrier that it follows.
    pub depths: Vec<usize>,
    pub slots: ContextSlots,
}

impl Cut {
    /// One region as a function of its own.
    pub fn region(&self, number: u32) -> Function {
        let mut region = self.f.empty_copy();
        let params = region.params().to_vec();
        Rewriter::new(&self.f).copy_body(
            &mut Builder::new(&mut region, Block::ENTRY),
            &params,
            None,
            &mut |_, b, value| (self.f[value].op == Op::Restore(NEXT)).then(|| b.int(Type::I32, number.into())),
        );
        make_reducible(&mut region);
        run!(simplify(&mut region));
        // What passes through untouched is in its slot already.
        for block in region.block_ids() {
            let mut insts = std::mem::take(&mut region[block].insts);
            insts.retain(|&inst| !matches!(region[inst].op, Op::Save(slot) if region[region[inst].args[0]].op == Op::Restore(slot)));
            region[block].insts = insts;
        }
        remove_dead(&mut region);
        region
    }
}

/// Whether each barrier is sure to be reached by all of a work-group or by none of it.
pub fn always_agree(f: &Function, facts: &Facts) -> bool {
    let mut f = place_ids(&bound_ids(f, facts), facts, Grouping::AsEnqueued);
    simplify(&mut f);
    let divergence = Divergence::new(&structure(f), Among::WorkGroup, &ContextSlots::default());
    !divergence.apart_at_barrier && !divergence.ended_before_barrier
}

pub fn cut_at_barriers(f: Function) -> Cut {
    if !f.contains(|op| *op == Op::Barrier) {
        return Cut { f, depths: vec![0], slots: ContextSlots::default() };
    }
    let code = structure(f);
    let divergence = Divergence::new(&code, Among::WorkGroup, &ContextSlots::default());
    let mut f = code.f;
    let barriers = split_blocks(&mut f);
    let loops = f.loops();
    let mut depths: Vec<usize> =
        [0].into_iter().chain(barriers.iter().map(|&(_, after)| loops.depth(after) as usize)).collect();
    let together = !divergence.apart_at_barrier && !repeats_too_much(&f, &barriers);
    let uniform: Table<Value, bool> = f
        .value_ids()
        .map(|value| together && divergence.shape_if_reached(value).is_some_and(Shape::is_uniform))
        .collect();

    let recomputed = cheap_values(&f, &uniform);
    let live = live_in(&f, &barriers.iter().map(|&(_, after)| after).collect::<Vec<_>>());
    let kept: Vec<Vec<Value>> = live.iter().map(|live| sources(&f, live, &recomputed)).collect();
    let mut slots = ContextSlots { all: vec![(Type::I32, Owner::WorkGroup)] };
    let place = (!together || divergence.ended_before_barrier).then(|| slots.add(Type::I32, Owner::WorkItem));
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
    let save = |b: &mut Builder<'_>, slot: u32, number: usize| {
        let number = b.int(Type::I32, number as i64);
        b.push(Op::Save(slot), Type::VOID, &[number]);
    };
    if let Some(place) = place {
        b.switch_to(code.end);
        save(&mut b, place, 0);
    }
    for (n, (&(before, _), kept)) in barriers.iter().zip(&kept).enumerate() {
        b.switch_to(before);
        kept.iter().for_each(|value| _ = b.push(Op::Save(slot_of[value]), Type::VOID, &[*value]));
        save(&mut b, NEXT, if together { n + 1 } else { 1 });
        place.into_iter().for_each(|place| save(&mut b, place, n + 1));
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
    run!(mem2reg(&mut f));
    depths.truncate(entries.len());
    Cut { f, depths, slots }
}

/// Replaces each barrier by a jump, and returns the blocks before and after it.
fn split_blocks(f: &mut Function) -> Vec<(Block, Block)> {
    let mut barriers = Vec::new();
    for mut block in f.cfg().order.iter().copied() {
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
fn cheap_values(f: &Function, uniform: &Table<Value, bool>) -> Table<Value, bool> {
    let mut costs: Table<Value, Option<u32>> =
        f.value_ids().map(|value| f[value].op.is_unplaced().then_some(0)).collect();
    f.params().iter().for_each(|&param| costs[param] = Some(0));
    for &inst in f.cfg().order.iter().flat_map(|&block| &f[block].insts) {
        let own = match f[inst].op {
            Op::Binary(operation) if operation.divides() && f.constant(f[inst].args[1]).is_none() => continue,
            _ if !f[inst].op.can_speculate() || f[inst].ty.is_float() => continue,
            Op::Cast(_) => 0,
            _ => 1,
        };
        let args = f[inst].args.iter().map(|&arg| {
            if uniform[arg] && !uniform[inst] { Some(0) } else { costs[arg].or(uniform[arg].then_some(0)) }
        });
        costs[inst] = args.sum::<Option<u32>>().map(|cost| cost + own).filter(|&cost| cost <= RECOMPUTED);
    }
    costs.values().map(Option::is_some).collect()
}

/// The values that must be saved for all the live ones to be restored.
fn sources(f: &Function, live: &[Value], recomputed: &Table<Value, bool>) -> Vec<Value> {
    let (mut pending, mut seen, mut kept) = (live.to_vec(), Set::default(), Vec::new());
    while let Some(value) = pending.pop() {
        match seen.insert(value) {
            true if recomputed[value] => pending.extend(&f[value].args),
            true => kept.push(value),
            false => {}
        }
    }
    kept
}

/// A block parameter shares a slot with what is passed to it, where no barrier needs both. That spares a copy.
fn assign_slots(
    f: &Function,
    kept: &[Vec<Value>],
    uniform: &Table<Value, bool>,
    slots: &mut ContextSlots,
) -> Map<Value, u32> {
    let mut webs = petgraph::unionfind::UnionFind::<u32>::new(f.value_count());
    for edge in f.blocks().flat_map(|block| block.terminator.edges()) {
        for (param, arg) in f[edge.target].params.iter().zip(&edge.args).filter(|&(_, &arg)| !f[arg].op.is_unplaced()) {
            webs.union(param.as_u32(), arg.as_u32());
        }
    }
    let mut needed_at: Table<Value, Vec<usize>> = f.per_value(Vec::new());
    for (n, kept) in kept.iter().enumerate() {
        kept.iter().for_each(|&value| needed_at[value].push(n));
    }
    let mut offered: Map<(u32, Owner), Vec<u32>> = Map::default();
    let mut taken: Set<(u32, usize)> = Set::default();
    let assign = |(value, barriers): (Value, Vec<usize>)| {
        let owner = if uniform[value] { Owner::WorkGroup } else { Owner::WorkItem };
        let offered = offered.entry((webs.find_mut(value.as_u32()), owner)).or_default();
        let free = offered.iter().copied().find(|&slot| barriers.iter().all(|&n| !taken.contains(&(slot, n))));
        let slot = free.unwrap_or_else(|| *offered.push_mut(slots.add(f[value].ty, owner)));
        taken.extend(barriers.into_iter().map(|n| (slot, n)));
        (value, slot)
    };
    needed_at.into_iter().filter(|(_, barriers)| !barriers.is_empty()).map(assign).collect()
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
