//! Tells a search that stops early, once another work-item has succeeded, from a loop that waits.
//!
//! ```c
//! for (int i = 0; i < n && !*found; i++)    // `found` is volatile
//!     if (hash(first + i) == wanted) *found = 1;
//! ```
//!
//! A search only reads the flag, and works on numbers of its work-item's own. A wait with a time-out has no such work.
//!
//! Nor does a loop wait that watches another place each time, as it probes a hash table or follows a chain of links, or
//! one that adds to a float by exchanges.
//!
//! A lane that leaves a loop runs nothing more until the others have left. So they must not need it to set the flag after
//! that: the loop ends by its own count, or all that sets the flag is in the loop or on every way to it, or all lanes
//! leave at once.

use clforge_ir::{Atomic, Binary, Block, Compare, Id, Op, Set, Space, Type, Value};

use super::candidate::Candidate;
use super::waiting::{Reach, Waiting};

impl Candidate<'_> {
    /// Whom the loop may need, if it is a search or a walk. `watched` are the loads, atomics and calls on which it depends
    /// when the loop ends. `is_called` says that the function is no kernel, so its caller may write anything afterwards.
    pub fn search_needs(
        &self,
        watched: &[Value],
        is_called: bool,
        reach: impl Fn(Value, Value) -> Reach,
    ) -> Option<Waiting> {
        let f = self.f;
        let is_search = watched.iter().all(|&value| self.reads_one_place(value)) && self.has_own_work(watched);
        if is_search && self.has_counted_exit() {
            return Some(Waiting::OnOtherGroups);
        }
        let gets_on = watched.iter().all(|&value| self.moves_on(value)) || self.adds_by_exchanges(watched);
        // Lanes may reach an inner loop at different times.
        ((is_search || gets_on) && f.loops().all[self.id].depth == 1).then_some(())?;
        // Run alone, a work-item whose share holds no answer would search for ever, so lanes are worth keeping.
        let leave_together = is_search && self.lanes_leave_together(watched);
        let held_back = |inst: Value| {
            let (block, cfg) = (self.defining[inst], f.cfg());
            let is_later = !self.is_inside(inst) && !cfg.dominates(block, self.header());
            let reach = watched.iter().map(|&read| reach(inst, read)).max().filter(|_| is_later)?;
            (reach == Reach::Same || !(leave_together && cfg.dominates(self.header(), block))).then_some(reach)
        };
        match f.insts().filter_map(held_back).max() {
            _ if is_called => None,
            Some(Reach::Same | Reach::InCall) => None,
            Some(Reach::IfArgumentsOverlap) => Some(Waiting::IfArgumentsOverlap),
            Some(Reach::Apart) | None => Some(Waiting::OnOtherGroups),
        }
    }

    /// Whether every work-item in a kernel's loop reaches each exit, and tests the same values there.
    fn lanes_leave_together(&self, watched: &[Value]) -> bool {
        let (f, cfg) = (self.f, self.f.cfg());
        let is_shared = |value: Value| match f[value].op {
            Op::Id(id) => !matches!(id, Id::Global(_) | Id::Local(_)),
            Op::Param => self.defining[value] == Block::ENTRY,
            Op::Load(access) => matches!(access.space, Space::Global | Space::Constant) || watched.contains(&value),
            ref op => op.is_pure() || op.is_unplaced() || watched.contains(&value),
        };
        self.exits().all(|block| {
            cfg.latches(self.header()).all(|latch| cfg.dominates(block, latch))
                && self.sources(f[block].terminator.operands().iter().copied(), |_| true).into_iter().all(is_shared)
        })
    }

    /// Whether the loop takes a sum out of memory and puts back more, by two exchanges. If all work-items have one sum,
    /// lanes would mostly undo each other's work.
    fn adds_by_exchanges(&self, watched: &[Value]) -> bool {
        let f = self.f;
        let is_exchange = |&value: &Value| matches!(f[value].op, Op::Atomic(Atomic::Exchange, _));
        let puts_back = |&value: &Value| {
            let [address, stored] = [0, 1].map(|n| self.sources([f[value].args[n]], |_| true));
            watched.iter().any(|taken| *taken != value && stored.contains(taken)) && self.has_own_id(&address)
        };
        watched.iter().all(is_exchange) && watched.iter().any(puts_back)
    }

    fn has_own_id(&self, values: &Set<Value>) -> bool {
        values.iter().any(|&value| matches!(self.f[value].op, Op::Id(Id::Global(_) | Id::Local(_))))
    }

    /// Whether the address of a load or an atomic is computed from a value that no iteration passes on unchanged.
    fn moves_on(&self, access: Value) -> bool {
        let f = self.f;
        // A selection by the test that ends the loop has only one arm that is passed on.
        let is_exit_test = |test: Value| self.exits().any(|block| f[block].terminator.operands() == [test]);
        let may_be_kept =
            |next: Value| f[next].op == Op::Param || (f[next].op == Op::Select && !is_exit_test(f[next].args[0]));
        let is_renewed = |&value: &Value| {
            let mut passed = self.incoming[value].iter().copied().filter(|&next| self.is_inside(next));
            f[self.header()].params.contains(&value) && passed.all(|next| !may_be_kept(next))
        };
        let is_computed =
            |source: Value| self.is_inside(source) && (f[source].op.is_pure() || f[source].op == Op::Param);
        matches!(f[access].op, Op::Load(_) | Op::Atomic(..))
            && self.sources([f[access].args[0]], is_computed).iter().any(is_renewed)
    }

    /// Nothing has been hoisted yet, so arithmetic in the loop may be invariant too.
    fn is_invariant(&self, value: Value) -> bool {
        let is_arithmetic = |op: &Op| !op.has_effect() && !matches!(op, Op::Param | Op::Load(_) | Op::Call(_));
        let sources = self.sources([value], |source| self.is_inside(source));
        sources.iter().all(|&source| is_arithmetic(&self.f[source].op))
    }

    fn reads_one_place(&self, value: Value) -> bool {
        let f = self.f;
        match (&f[value].op, &f[value].args[..]) {
            (Op::Load(_), &[address, ..]) => self.is_invariant(address),
            (Op::Atomic(Atomic::Update(Binary::Add | Binary::Or), _), &[address, operand]) => {
                self.is_invariant(address) && f.constant(operand) == Some(0)
            }
            _ => false,
        }
    }

    fn has_counted_exit(&self) -> bool {
        self.has_sure_exit(|comparison, _| {
            let (inst, f) = (&self.f[comparison], self.f);
            // A longer step might jump over the one number that ends the loop.
            let is_met = |step: Value| {
                !matches!(inst.op, Op::Compare(Compare::Eq | Compare::Ne))
                    || (f[step].range.low >= -1 && f[step].range.high <= 1)
            };
            (0..2).any(|n| self.step_of(inst.args[n]).is_some_and(is_met) && self.is_invariant(inst.args[1 - n]))
        })
    }

    /// What each iteration adds to a counter, which may be taken before or after that.
    fn step_of(&self, counter: Value) -> Option<Value> {
        let f = self.f;
        let counter = f.before_casts(counter, |_, ty| ty.is_integer());
        f[self.header()].params.iter().find_map(|&param| {
            let mut passed = self.incoming[param].iter().copied().filter(|&value| self.is_inside(value));
            let next = passed.next().filter(|&next| passed.all(|other| other == next))?;
            let (Op::Binary(Binary::Add | Binary::Sub), &[from, step]) = (&f[next].op, &f[next].args[..]) else {
                return None;
            };
            (from == param && [param, next].contains(&counter) && self.is_invariant(step)).then_some(step)
        })
    }

    /// Whether the loop computes something, other than a counter, that differs by iteration and by work-item.
    fn has_own_work(&self, watched: &[Value]) -> bool {
        let (f, cfg, loops) = (self.f, self.f.cfg(), self.f.loops());
        let mut changing = Set::from_iter(f[self.header()].params.iter().copied());
        for &block in cfg.order.iter().filter(|&&block| loops.contains(self.id, block)) {
            for &value in f[block].params.iter().chain(&f[block].insts) {
                if self.inputs(value).any(|input| changing.contains(&input)) {
                    changing.insert(value);
                }
            }
        }
        let is_work = |&value: &Value| {
            matches!(f[value].op, Op::Binary(_) | Op::MulAdd | Op::Fma | Op::Call(_))
                && f[value].ty != Type::BOOL
                && self.step_of(value).is_none()
        };
        let sources = self.sources(changing.into_iter().filter(is_work), |source| !watched.contains(&source));
        self.has_own_id(&sources)
    }
}
