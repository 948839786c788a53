//! Tells which accesses are atomic, and which ones atomics may order.
//!
//! For atomics to order one work-item's access before another's, the first must go on to an atomic write, and the second
//! must come after an atomic read whose result is used. A barrier on the way passes the order on within a group. So where
//! the control-flow graph has no such path, two accesses are unordered for certain. Where it has both, they are taken to
//! be ordered: a lock, a flag or a ticket never gives a false report.
//!
//! ```c
//! while (atomic_xchg(lock, 1)) {}
//! *sum += x;                        // after an acquire and before a release: no race with itself
//! atomic_xchg(lock, 0);
//! *count += 1;                      // before no release: a race
//! ```

use clforge_abi::check::Role;
use clforge_ir::{Atomic, Block, Function, Op, Set, Space, Value};

use crate::check::objects::Objects;
use crate::check::touch::{Touch, touches};

pub struct Ordering {
    /// The loads and stores that count as atomic.
    atomic: Set<Value>,
    before_release: Set<Value>,
    after_acquire: Set<Value>,
}

impl Ordering {
    pub fn new(f: &Function, objects: &Objects) -> Self {
        let (cfg, origins) = (f.cfg(), f.origins());
        let is_tested = |&inst: &Value| touches(f, inst).iter().any(|touch| !objects.trusts(&origins, touch.address));
        let mut atomic: Set<Value> = atomics(f).into_iter().filter(is_tested).collect();
        let used: Set<Value> = f.uses().map(|(_, value)| value).collect();
        let acquires = |inst: Value| atomic.contains(&inst) && used.contains(&inst);
        let releases = |inst: Value| atomic.contains(&inst) && !matches!(f[inst].op, Op::Load(_));
        let successors = |block: Block| f[block].terminator.edges().iter().map(|edge| edge.target).collect();
        let (entered, left) =
            (reached(f, acquires, successors), reached(f, releases, |block| cfg.predecessors(block).to_vec()));
        let (mut before_release, mut after_acquire) = (Set::default(), Set::default());
        for &block in &cfg.order {
            let insts = &f[block].insts;
            let after = insts.iter().position(|&inst| acquires(inst)).map_or(insts.len(), |first| first + 1);
            let before = insts.iter().rposition(|&inst| releases(inst)).map_or(0, |last| last + 1);
            after_acquire.extend(&insts[if entered.contains(&block) { 0 } else { after }..]);
            before_release.extend(&insts[..if left.contains(&block) { insts.len() } else { before }]);
        }
        atomic.extend(guesses(f));
        Self { atomic, before_release, after_acquire }
    }

    pub fn role(&self, inst: Value, touch: Touch) -> Role {
        match (self.atomic.contains(&inst), touch.writes) {
            (false, false) => Role::Read,
            (false, true) => Role::Write,
            (true, false) => Role::AtomicRead,
            (true, true) => Role::AtomicWrite,
        }
    }

    /// Whether the instruction is an atomic write, or may be followed by one.
    pub fn may_release(&self, inst: Value) -> bool {
        self.before_release.contains(&inst)
    }

    /// Whether an atomic read may come before the instruction.
    pub fn may_have_acquired(&self, inst: Value) -> bool {
        self.after_acquire.contains(&inst)
    }
}

/// The blocks that one or more steps lead to from a block with an instruction that passes the test.
fn reached(f: &Function, test: impl Fn(Value) -> bool, step: impl Fn(Block) -> Vec<Block>) -> Set<Block> {
    let starts = f.block_ids().filter(|&block| f[block].insts.iter().any(|&inst| test(inst)));
    let (mut pending, mut reached): (Vec<Block>, _) = (starts.flat_map(&step).collect(), Set::default());
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(step(block));
        }
    }
    reached
}

/// The built-ins make an atomic load or store a volatile one that promises no alignment. OpenCL C 1.x has neither, so
/// beside fences or atomics any volatile access to global memory stands for one.
fn atomics(f: &Function) -> Vec<Value> {
    let synchronises = f.contains(|op| matches!(op, Op::Fence(_) | Op::Atomic(..)));
    let is_atomic = |&inst: &Value| match f[inst].op {
        Op::Load(access) | Op::Store(access) if access.volatile => {
            access.align == 0 || (synchronises && matches!(access.space, Space::Global | Space::Generic))
        }
        ref op => matches!(op, Op::Atomic(..)),
    };
    f.insts().filter(is_atomic).collect()
}

/// The loads that give a compare-and-exchange the value to expect. If one is out of date, the exchange only fails.
fn guesses(f: &Function) -> Vec<Value> {
    let exchanges = f.insts().filter(|&inst| matches!(f[inst].op, Op::Atomic(Atomic::CompareExchange, _)));
    let (mut pending, mut seen): (Vec<Value>, _) = (exchanges.map(|inst| f[inst].args[1]).collect(), Set::default());
    let incoming = f.incoming();
    while let Some(value) = pending.pop() {
        match f[value].op {
            _ if !seen.insert(value) => {}
            Op::Param => pending.extend(&incoming[value]),
            Op::Cast(_) => pending.push(f[value].args[0]),
            _ => {}
        }
    }
    seen.into_iter().filter(|&value| matches!(f[value].op, Op::Load(_))).collect()
}
