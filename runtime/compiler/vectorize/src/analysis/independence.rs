//! Finds the loops of one work-item whose iterations can run side by side, as work-items do.
//!
//! ```c
//! for (uint i = start; i < end; i++) { out[i] = 2 * in[i]; count += in[i] < 10; }
//! ```
//!
//! All that one iteration hands to the next must be a [`Recurrence`] of a known kind, such as the induction `i` and the
//! reduction `count`. And no iteration may touch what another stores.

use clforge_abi::Facts;
use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Address, Binary, Block, Function, Linear, Loop, Op, Set, Type, Unary, Value};
use clforge_opt::Counted;

/// The most accesses in a loop that are compared with one another.
const ACCESSES: usize = 256;
/// The most instructions that advance a loop's sequences, and that update one of its ordered floats.
const SERIAL_STEPS: usize = 24;

/// What one of a loop's parameters is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    /// It grows by this much in each iteration.
    Induction(i64),
    /// An integer that is only ever combined with others, by this operation with this identity.
    Reduction(Binary, i64),
    /// The same, but the loop also uses each result, as in a prefix sum. With the instruction that it is combined with.
    Scan(Binary, i64, Value),
    /// An iteration may leave it as it is, like the greatest element so far. A tile of iterations runs as if none changed
    /// it, and again one at a time if one did.
    Record,
    /// A float that is only ever added to or multiplied. The order shows, so a tile finds the operands of its iterations,
    /// and those are then applied one by one.
    Ordered,
    /// It follows from its own value and from others like it, as a random number generator's state does. The values for a
    /// tile's iterations are worked out one by one beforehand.
    Sequence,
}

pub struct Independent {
    pub counted: Counted,
    /// One for each parameter of the header.
    pub recurrences: Vec<Recurrence>,
    /// What the loop passes to each of them.
    pub next: Vec<Value>,
    /// The instructions that advance the sequences, and the inductions if there are any sequences, in order.
    pub sequence_steps: Vec<Value>,
}

impl Independent {
    pub fn of(f: &Function, body: &Loop, facts: &Facts) -> Option<Self> {
        let counted = Counted::of(f, body)?;
        let inside: Set<Value> =
            body.blocks.iter().flat_map(|&block| f[block].params.iter().chain(&f[block].insts)).copied().collect();
        let back = f[*body.blocks.last()?].terminator.edges().iter().find(|edge| edge.target == body.header)?;
        let recurrence = |(&param, &next): (&Value, &Value)| {
            induction(f, param, next)
                .or_else(|| reduction(f, body, param, next))
                .or_else(|| ordered_steps(f, body, param, next).map(|_| Recurrence::Ordered))
                .or_else(|| record(f, body, param, next))
                .or_else(|| scan(f, body, param, next))
                .unwrap_or(Recurrence::Sequence)
        };
        let recurrences: Vec<Recurrence> = f[body.header].params.iter().zip(&back.args).map(recurrence).collect();
        let takes_turns =
            |own: &Recurrence| matches!(own, Recurrence::Scan(..) | Recurrence::Ordered | Recurrence::Sequence);
        if recurrences.contains(&Recurrence::Record) && recurrences.iter().any(takes_turns) {
            return None;
        }
        let sequence_steps = sequence_steps(f, body, &inside, &recurrences, &back.args)?;
        let step_of =
            |term: Value| match f[body.header].params.iter().position(|&param| param == term).map(|n| recurrences[n]) {
                Some(Recurrence::Induction(step)) => Some(step),
                _ => (!inside.contains(&term)).then_some(0),
            };
        keeps_apart(f, body, facts, step_of).then_some(Self {
            counted,
            recurrences,
            next: back.args.clone(),
            sequence_steps,
        })
    }
}

fn induction(f: &Function, param: Value, next: Value) -> Option<Recurrence> {
    let ty = Some(f[param].ty).filter(|&ty| ty == Type::PTR || (ty.is_integer() && ty != Type::BOOL))?.as_integer();
    let mut step = Linear::of(f, next, ty);
    let constant = ty.signed(step.constant as u64);
    (step.remove(param)? == 1 && step.terms.is_empty() && constant.unsigned_abs() < 1 << 16)
        .then_some(Recurrence::Induction(constant))
}

/// The parameter and all in the loop that is computed from it, if nothing else is ever passed along with those.
pub fn states(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Set<Value>> {
    let edges = || {
        body.blocks
            .iter()
            .flat_map(|&block| f[block].terminator.edges())
            .filter(|edge| body.blocks.contains(&edge.target))
    };
    let passed = || edges().flat_map(|edge| f[edge.target].params.iter().copied().zip(edge.args.iter().copied()));
    let args = || instructions(f, body).flat_map(|inst| f[inst].args.iter().map(move |&arg| (inst, arg)));
    let mut states = Set::from_iter([param]);
    loop {
        let before = states.len();
        for (user, arg) in args().chain(passed()) {
            if states.contains(&arg) {
                states.insert(user);
            }
        }
        if states.len() == before {
            break;
        }
    }
    let stays_whole = passed().all(|(to, arg)| states.contains(&to) == states.contains(&arg));
    let is_alone = f[body.header].params.iter().all(|other| *other == param || !states.contains(other));
    (stays_whole && is_alone && states.contains(&next)).then_some(states)
}

fn instructions(f: &Function, body: &Loop) -> impl Iterator<Item = Value> {
    body.blocks.iter().flat_map(|&block| &f[block].insts).copied()
}

/// The instructions that make a new state, each with the number of its argument that is the old one. Any other use of a
/// state must only choose between two.
fn updates(f: &Function, body: &Loop, states: &Set<Value>) -> Option<Vec<(Value, usize)>> {
    let mut updates = Vec::new();
    for inst in instructions(f, body).filter(|inst| states.contains(inst)) {
        let among: Vec<usize> = (0..f[inst].args.len()).filter(|&n| states.contains(&f[inst].args[n])).collect();
        match (&f[inst].op, &among[..]) {
            (Op::Select, [1, 2]) | (Op::Unary(Unary::Canonical), _) => {}
            (_, &[n]) => updates.push((inst, n)),
            _ => return None,
        }
    }
    Some(updates)
}

fn reduction(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Recurrence> {
    let ty = Some(f[param].ty).filter(|&ty| ty.is_integer() && ty != Type::BOOL)?;
    let combination = |&(inst, n): &(Value, usize)| match f[inst].op {
        Op::Binary(operation) if n == 0 || operation.commutes() => operation.combination(ty),
        _ => None,
    };
    let updates = updates(f, body, &states(f, body, param, next)?)?;
    let first = combination(updates.first()?)?;
    updates.iter().all(|update| combination(update) == Some(first)).then_some(Recurrence::Reduction(first.0, first.1))
}

/// The updates of an [ordered](Recurrence::Ordered) float, in the order in which they can happen.
pub fn ordered_steps(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Vec<(Value, usize)>> {
    [Type::F32, Type::F64].contains(&f[param].ty).then_some(())?;
    let (updates, loops) = (updates(f, body, &states(f, body, param, next)?)?, f.loops());
    let is_step = |&(inst, n): &(Value, usize)| {
        let is_known = matches!(
            (&f[inst].op, n),
            (Op::Binary(Binary::FAdd | Binary::FMul), _) | (Op::Binary(Binary::FSub), 0) | (Op::MulAdd | Op::Fma, 2)
        );
        let happens_once = |&block: &Block| loops.of(block) == loops.of(body.header) && f[block].insts.contains(&inst);
        is_known && body.blocks.iter().any(happens_once)
    };
    ((1..=SERIAL_STEPS).contains(&updates.len()) && updates.iter().all(is_step)).then_some(updates)
}

/// `None` if what was taken for a sequence needs a load, a branch or another kind of recurrence.
fn sequence_steps(
    f: &Function,
    body: &Loop,
    inside: &Set<Value>,
    recurrences: &[Recurrence],
    next: &[Value],
) -> Option<Vec<Value>> {
    if !recurrences.contains(&Recurrence::Sequence) {
        return Some(Vec::new());
    }
    let numbers =
        (0..next.len()).filter(|&n| matches!(recurrences[n], Recurrence::Sequence | Recurrence::Induction(_)));
    let (params, mut pending): (Set<Value>, Vec<Value>) = numbers.map(|n| (f[body.header].params[n], next[n])).unzip();
    let mut steps = Set::default();
    while let Some(value) = pending.pop() {
        if inside.contains(&value) && !params.contains(&value) && steps.insert(value) {
            (f[value].op.can_speculate() && steps.len() <= SERIAL_STEPS).then_some(())?;
            pending.extend(&f[value].args);
        }
    }
    let has_lanes = params.iter().all(|&param| f[param].ty != Type::BOOL);
    has_lanes.then(|| instructions(f, body).filter(|inst| steps.contains(inst)).collect())
}

/// Iterations run with a stale value must do no harm: the loop may not store, nor branch or load by that value.
fn record(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Recurrence> {
    let (mut stale, mut kept) = (Set::from_iter([param]), Set::from_iter([param]));
    for &inst in &f[body.header].insts {
        let (op, args) = (&f[inst].op, &f[inst].args);
        let is_stale = args.iter().any(|arg| stale.contains(arg));
        if op.has_effect() || (is_stale && !op.can_speculate()) {
            return None;
        }
        let picks = matches!(op, Op::Select | Op::Unary(Unary::Canonical) | Op::Binary(Binary::FMin | Binary::FMax))
            || matches!(op, Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax));
        stale.extend(is_stale.then_some(inst));
        kept.extend((picks && args.iter().any(|arg| kept.contains(arg))).then_some(inst));
    }
    (body.blocks.len() == 1 && kept.contains(&next) && f[param].ty != Type::PTR).then_some(Recurrence::Record)
}

/// Every iteration must compute the other operand, and before it first uses the parameter.
fn scan(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Recurrence> {
    let (&Op::Binary(operation), &[x, y]) = (&f[next].op, &f[next].args[..]) else { return None };
    let other = [(x, y), (y, x)].into_iter().find(|&(own, _)| own == param)?.1;
    let (_, identity) =
        operation.combination(f[param].ty).filter(|own| own.0 == operation && f[param].ty != Type::BOOL)?;
    let mut before_use = f[body.header].insts.iter().take_while(|&&inst| !f[inst].args.contains(&param));
    before_use.any(|&inst| inst == other).then_some(Recurrence::Scan(operation, identity, other))
}

/// Whether each iteration has to itself the bytes that it stores. `step_of` gives what an iteration adds to a value.
fn keeps_apart(f: &Function, body: &Loop, facts: &Facts, step_of: impl Fn(Value) -> Option<i64>) -> bool {
    let (mut accesses, mut stores): (Vec<Place>, Vec<Place>) = Default::default();
    for inst in instructions(f, body) {
        match Touch::of(f, inst) {
            Touch::Nothing if !f[inst].op.has_effect() && !matches!(f[inst].op, Op::SubGroup(_)) => {}
            Touch::Read(place) => accesses.push(place),
            Touch::Write(place) => stores.push(*accesses.push_mut(place)),
            Touch::Nothing | Touch::Everything => return false,
        }
    }
    let slope = |base: Value| {
        let narrowest = Address::of(f, base).indices.iter().map(|&(index, _)| f[index].ty).min().unwrap_or(Type::I64);
        let terms = Linear::of(f, base, narrowest).terms;
        terms
            .iter()
            .try_fold(0i64, |sum, &(term, factor)| step_of(term)?.checked_mul(factor)?.checked_add(sum))
            .filter(|slope| slope.unsigned_abs() < 1 << 20)
    };
    let aliases = Aliases::new(f, facts);
    let is_own = |store: &Place| {
        let base = f.split_offset(store.address).0;
        let (beside, others): (Vec<Place>, Vec<Place>) =
            accesses.iter().partition(|access| f.split_offset(access.address).0 == base);
        let starts =
            beside.iter().map(|access| (i128::from(f.split_offset(access.address).1), i128::from(access.size)));
        let extent = starts.clone().map(|(start, size)| start + size).max().zip(starts.map(|(start, _)| start).min());
        slope(base).zip(extent).is_some_and(|(slope, (end, start))| i128::from(slope).abs() >= end - start)
            && others.iter().all(|&other| !aliases.may_overlap(f, *store, other))
    };
    accesses.len() <= ACCESSES && stores.iter().all(is_own)
}
