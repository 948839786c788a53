//! Finds out whether a kernel may wait for another work-item, or for the host.
//!
//! ```c
//! int mine = atomic_inc(next);
//! while (atomic_add(serving, 0) != mine) {}    // in one vector, lane 1 would spin while lane 0 waits for it to leave
//! ```
//!
//! A loop waits if whether it ends depends on memory that it watches, by an atomic or a volatile load. The search goes
//! backwards from each exit's condition, through data and through the branches that decide what a value is. Two kinds of
//! loop end whatever others do, and do not count: one that retries an update (`retries.rs`), and one that takes numbers
//! from a counter (`counters.rs`). A search that others may cut short (`searches.rs`) depends on no other lane.

use clforge_ir::alias::Origin;
use clforge_ir::{Atomic, Binary, Block, Compare, Function, Id, LoopId, Op, Set, Space, Table, Terminator, Value};

use super::candidate::Candidate;

/// Whom a kernel may wait for. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiting {
    Never,
    /// Or the host. Only a group's first work-item waits, or all do with a barrier in the loop, or the loop
    /// is a search that others may cut short.
    OnOtherGroups,
    /// Any work-item if two arguments are one buffer, and otherwise only other groups.
    IfArgumentsOverlap,
    OnAnyWorkItem,
}

/// Whether an instruction may write to the object that a load or an atomic reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Apart,
    IfArgumentsOverlap,
    /// A call may, though only by a plain store.
    InCall,
    Same,
}

/// A number that a function only ever steps in one direction, through one pointer.
struct Counter {
    upwards: bool,
    /// What else may set it back.
    reset: Reach,
}

/// The loops of a reducible function that may wait, by their headers. `calls_watch` is as [`watches_memory`] says of any
/// function that it calls. `is_called` is false for a kernel.
pub fn waiting_loops(f: &Function, calls_watch: bool, is_called: bool) -> Vec<(Block, Waiting)> {
    let loops = f.loops();
    if loops.all.is_empty() {
        return Vec::new();
    }
    let search = Search { f, defining: f.defining_blocks(), incoming: f.incoming(), calls_watch, is_called };
    let all = loops.all.iter().enumerate().map(|(id, body)| (body.header, search.in_loop(id)));
    all.filter(|&(_, waiting)| waiting != Waiting::Never).collect()
}

/// Whether a function reads memory in a way that sees what others write meanwhile.
pub fn watches_memory(f: &Function) -> bool {
    f.contains(is_watching)
}

fn is_watching(op: &Op) -> bool {
    match *op {
        Op::Load(access) => access.volatile && access.space != Space::Private,
        _ => matches!(op, Op::Atomic(..)),
    }
}

struct Search<'f> {
    f: &'f Function,
    defining: Table<Value, Block>,
    incoming: Table<Value, Vec<Value>>,
    calls_watch: bool,
    is_called: bool,
}

impl Search<'_> {
    fn candidate(&self, id: LoopId) -> Candidate<'_> {
        Candidate { f: self.f, id, defining: &self.defining, incoming: &self.incoming }
    }

    fn in_loop(&self, id: LoopId) -> Waiting {
        let (f, loops) = (self.f, self.f.loops());
        let body = &loops.all[id];
        let has = |test: fn(&Op) -> bool| {
            body.blocks.iter().flat_map(|&block| &f[block].insts).any(|&inst| test(&f[inst].op))
        };
        let (has_fence, has_effects) = (has(|op| matches!(op, Op::Fence(_))), has(Op::has_effect));
        if has_effects && !has_fence && !self.calls_watch && !has(is_watching) {
            return Waiting::Never;
        }
        let (deciding, candidate, has_barrier) =
            (self.deciding_values(id), self.candidate(id), has(|op| *op == Op::Barrier));
        // A group's queue hands its number round through local memory, which hides how the loop tests it.
        let takes_numbers = |atomic: Value| {
            self.as_counter(atomic).is_some_and(|Counter { upwards, reset }| {
                reset == Reach::Apart || candidate.runs_out(atomic, upwards) || (has_barrier && self.is_used(atomic))
            })
        };
        let needs_overlap =
            |&value: &Value| self.as_counter(value).is_some_and(|it| it.reset == Reach::IfArgumentsOverlap);
        // A loop that counts nothing, and changes nothing or has a fence, can only be waiting for a plain load to change.
        let spins = (has_fence || !has_effects) && !f[body.header].params.iter().any(|param| deciding.contains(param));
        let watched_space = |&value: &Value| match f[value].op {
            Op::Load(access) => ((access.volatile || spins)
                && !matches!(access.space, Space::Private | Space::Constant))
            .then_some(access.space),
            Op::Atomic(_, space) => (!takes_numbers(value)).then_some(space),
            Op::Call(_) => self.calls_watch.then_some(Space::Generic),
            _ => None,
        };
        let (watched, spaces): (Vec<Value>, Vec<Space>) =
            deciding.iter().filter_map(|value| Some((*value, watched_space(value)?))).unzip();
        let is_first_work_item =
            self.controlling(body.header, Block::ENTRY).any(|(condition, truth)| self.picks_first(condition, truth));
        match () {
            () if spaces.is_empty() => Waiting::Never,
            () if candidate.ends_on_success() => Waiting::Never,
            () if has_barrier && spaces.iter().all(|&space| space == Space::Local) => Waiting::Never,
            () if has_barrier || is_first_work_item => Waiting::OnOtherGroups,
            () if watched.iter().all(needs_overlap) => Waiting::IfArgumentsOverlap,
            () => candidate
                .search_needs(&watched, self.is_called, |inst, read| self.reach(inst, read))
                .unwrap_or(Waiting::OnAnyWorkItem),
        }
    }

    /// The values of a loop on which it depends when the loop ends.
    fn deciding_values(&self, id: LoopId) -> Set<Value> {
        let (f, cfg, loops) = (self.f, self.f.cfg(), self.f.loops());
        let body = &loops.all[id];
        let ways_through = |block: Block, from: Block| {
            let own = f[block].terminator.operands().iter().copied();
            own.chain(self.controlling(block, from).map(|(condition, _)| condition))
        };
        let mut pending: Vec<Value> =
            self.candidate(id).exits().flat_map(|block| ways_through(block, body.header)).collect();
        let (mut deciding, mut has_seen_stores) = (Set::default(), false);
        while let Some(value) = pending.pop() {
            let block = self.defining[value];
            if !loops.contains(id, block) || self.candidate(id).tests_retry(value) || !deciding.insert(value) {
                continue;
            }
            pending.extend(f[value].args.iter().chain(&self.incoming[value]));
            match f[value].op {
                Op::Param => {
                    let fork = if block == body.header { block } else { cfg.dominator(block) };
                    let sources = cfg.predecessors(block).iter().filter(|&&from| loops.contains(id, from));
                    pending.extend(sources.flat_map(|&from| ways_through(from, fork)));
                }
                Op::Load(access) if access.space != Space::Global && !std::mem::replace(&mut has_seen_stores, true) => {
                    for &block in &body.blocks {
                        let stores =
                            |&&inst: &&Value| matches!(f[inst].op, Op::Store(access) if access.space != Space::Global);
                        for &store in f[block].insts.iter().filter(stores) {
                            pending.extend(ways_through(block, body.header).chain([store]));
                        }
                    }
                }
                _ => {}
            }
        }
        deciding
    }

    /// The conditions of the branches that lead from a dominator to a block, each with the value that it has on the way.
    fn controlling(&self, block: Block, dominator: Block) -> impl Iterator<Item = (Value, bool)> {
        let cfg = self.f.cfg();
        let way: Vec<Block> =
            std::iter::successors(Some(block), |&below| (below != dominator).then(|| cfg.dominator(below))).collect();
        (1..way.len()).filter_map(move |n| {
            let Terminator::Branch(condition, edges) = &self.f[way[n]].terminator else { return None };
            // Where the arms have met again, the branch no longer matters.
            let mut entries = cfg.predecessors(way[n - 1]).iter().filter(|&&from| !cfg.retreats(from, way[n - 1]));
            entries.all(|&from| from == way[n]).then(|| (*condition, edges[0].target == way[n - 1]))
        })
    }

    fn as_counter(&self, atomic: Value) -> Option<Counter> {
        let f = self.f;
        let direction = |inst: Value| {
            let range = f[*f[inst].args.get(1)?].range;
            matches!(f[inst].op, Op::Atomic(Atomic::Update(Binary::Add), _)).then_some(())?;
            (range.low > 0 || range.high < 0).then_some(range.low > 0)
        };
        let upwards = direction(atomic).filter(|_| matches!(f.origins()[f[atomic].args[0]], Origin::Object(_)))?;
        let by_caller = if self.is_called { Reach::InCall } else { Reach::Apart };
        let others = f.insts().filter(|&inst| direction(inst) != Some(upwards));
        let reset = others.map(|inst| self.reach(inst, atomic)).fold(by_caller, Reach::max);
        (reset < Reach::Same).then_some(Counter { upwards, reset })
    }

    fn reach(&self, inst: Value, access: Value) -> Reach {
        let f = self.f;
        let target = match f[inst].op {
            Op::Store(store) if store.space == Space::Private => return Reach::Apart,
            Op::Store(_) | Op::Atomic(..) | Op::Copy { .. } | Op::Fill(_) => f.origins()[f[inst].args[0]],
            Op::Call(_) => return if self.calls_watch { Reach::Same } else { Reach::InCall },
            _ => return Reach::Apart,
        };
        match (target, f.origins()[f[access].args[0]]) {
            (Origin::Object(a), Origin::Object(b)) if a != b => {
                if f[a].op == Op::Param && f[b].op == Op::Param {
                    Reach::IfArgumentsOverlap
                } else {
                    Reach::Apart
                }
            }
            _ => Reach::Same,
        }
    }

    /// Whether a number is more than compared.
    fn is_used(&self, number: Value) -> bool {
        let f = self.f;
        f.insts().any(|inst| f[inst].args.contains(&number) && !matches!(f[inst].op, Op::Compare(_)))
            || f.value_ids().any(|value| self.incoming[value].contains(&number))
    }

    /// Whether a condition has this value only for local id 0.
    fn picks_first(&self, condition: Value, truth: bool) -> bool {
        let f = self.f;
        match (&f[condition].op, &f[condition].args[..]) {
            (&Op::Compare(comparison), &[id, zero]) => {
                comparison == if truth { Compare::Eq } else { Compare::Ne }
                    && f.as_id(id) == Some(Id::Local(0))
                    && f.constant(zero) == Some(0)
            }
            (&Op::Binary(Binary::And), parts) if truth => parts.iter().any(|&part| self.picks_first(part, truth)),
            _ => false,
        }
    }
}
