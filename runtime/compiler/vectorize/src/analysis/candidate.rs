//! A loop that may be waiting, as `counters.rs`, `retries.rs` and `searches.rs` see it.

use clforge_ir::{Binary, Block, Function, LoopId, Op, Set, Table, Terminator, Value};

/// A loop of a reducible function.
pub(super) struct Candidate<'f> {
    pub f: &'f Function,
    pub id: LoopId,
    pub defining: &'f Table<Value, Block>,
    pub incoming: &'f Table<Value, Vec<Value>>,
}

impl Candidate<'_> {
    pub fn header(&self) -> Block {
        self.f.loops().all[self.id].header
    }

    /// The loop's blocks from which an edge leaves it.
    pub fn exits(&self) -> impl Iterator<Item = Block> {
        let (f, id, loops) = (self.f, self.id, self.f.loops());
        let blocks = loops.all[id].blocks.clone().into_iter();
        blocks.filter(move |&block| f[block].terminator.edges().iter().any(|edge| !loops.contains(id, edge.target)))
    }

    /// Whether every iteration reaches a branch that leaves the loop when a comparison has some value. `settles` is asked
    /// about each such comparison, with that value.
    pub fn has_sure_exit(&self, settles: impl Fn(Value, bool) -> bool) -> bool {
        let (f, cfg, loops, header) = (self.f, self.f.cfg(), self.f.loops(), self.header());
        loops.all[self.id].blocks.iter().any(|&block| {
            let Terminator::Branch(condition, edges) = &f[block].terminator else { return false };
            let Some(exit) = edges.iter().position(|edge| !loops.contains(self.id, edge.target)) else { return false };
            let (truth, mut parts) = (exit == 0, vec![*condition]);
            while let Some(part) = parts.pop() {
                match f[part].op {
                    Op::Binary(joined) if joined == if truth { Binary::Or } else { Binary::And } => {
                        parts.extend(&f[part].args[..])
                    }
                    Op::Compare(_) if settles(part, truth) => {
                        return cfg.latches(header).all(|latch| cfg.dominates(block, latch));
                    }
                    _ => {}
                }
            }
            false
        })
    }

    pub fn is_inside(&self, value: Value) -> bool {
        !self.f[value].op.is_unplaced() && self.f.loops().contains(self.id, self.defining[value])
    }

    pub fn inputs(&self, value: Value) -> impl Iterator<Item = Value> {
        self.f[value].args.iter().chain(&self.incoming[value]).copied()
    }

    /// The values, and all that they are computed from, as far back as `includes` allows.
    pub fn sources(&self, values: impl IntoIterator<Item = Value>, includes: impl Fn(Value) -> bool) -> Set<Value> {
        let (mut pending, mut found) = (Vec::from_iter(values), Set::default());
        while let Some(value) = pending.pop() {
            if includes(value) && found.insert(value) {
                pending.extend(self.inputs(value));
            }
        }
        found
    }
}
