//! Finds the loops of one work-item whose iterations can run side by side, as work-items do.
//!
//! ```c
//! for (uint i = start; i < end; i++) { out[i] = 2 * in[i]; count += in[i] < 10; }
//! ```
//!
//! All that one iteration hands to the next must be a [`Recurrence`] of a known kind, such as the induction `i` and the
//! reduction `count`. A float sum is none, since its order shows. And no iteration may touch what another stores.

use clforge_abi::Facts;
use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Address, Binary, Function, Linear, Loop, Op, Set, Type, Unary, Value};
use clforge_opt::Counted;

/// The most accesses in a loop that are compared with one another.
const ACCESSES: usize = 256;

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
}

pub struct Independent {
    pub counted: Counted,
    /// One for each parameter of the header.
    pub recurrences: Vec<Recurrence>,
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
                .or_else(|| record(f, body, param, next))
                .or_else(|| scan(f, body, param, next))
        };
        let recurrences: Vec<Recurrence> =
            f[body.header].params.iter().zip(&back.args).map(recurrence).collect::<Option<_>>()?;
        if recurrences.contains(&Recurrence::Record)
            && recurrences.iter().any(|own| matches!(own, Recurrence::Scan(..)))
        {
            return None;
        }
        let step_of =
            |term: Value| match f[body.header].params.iter().position(|&param| param == term).map(|n| recurrences[n]) {
                Some(Recurrence::Induction(step)) => Some(step),
                _ => (!inside.contains(&term)).then_some(0),
            };
        keeps_apart(f, body, facts, step_of).then_some(Self { counted, recurrences })
    }
}

fn induction(f: &Function, param: Value, next: Value) -> Option<Recurrence> {
    let ty = Some(f[param].ty).filter(|&ty| ty == Type::PTR || (ty.is_integer() && ty != Type::BOOL))?.as_integer();
    let mut step = Linear::of(f, next, ty);
    let constant = ty.signed(step.constant as u64);
    (step.remove(param)? == 1 && step.terms.is_empty() && constant.unsigned_abs() < 1 << 16)
        .then_some(Recurrence::Induction(constant))
}

fn reduction(f: &Function, body: &Loop, param: Value, next: Value) -> Option<Recurrence> {
    let ty = Some(f[param].ty).filter(|&ty| ty.is_integer() && ty != Type::BOOL)?;
    let edges = || {
        body.blocks
            .iter()
            .flat_map(|&block| f[block].terminator.edges())
            .filter(|edge| body.blocks.contains(&edge.target))
    };
    let passed = || edges().flat_map(|edge| f[edge.target].params.iter().copied().zip(edge.args.iter().copied()));
    let insts = || body.blocks.iter().flat_map(|&block| &f[block].insts).copied();
    // All that is computed from the parameter must be a later state of it.
    let mut states = Set::from_iter([param]);
    loop {
        let before = states.len();
        for (user, arg) in insts().flat_map(|inst| f[inst].args.iter().map(move |&arg| (inst, arg))).chain(passed()) {
            if states.contains(&arg) {
                states.insert(user);
            }
        }
        if states.len() == before {
            break;
        }
    }
    let mut combination = None;
    for inst in insts().filter(|inst| states.contains(inst)) {
        let are_states: Vec<bool> = f[inst].args.iter().map(|arg| states.contains(arg)).collect();
        match (&f[inst].op, &are_states[..]) {
            (Op::Select, [false, true, true]) => {}
            (&Op::Binary(operation), &[left, right]) if left != right && (left || operation.commutes()) => {
                let own = operation.combination(ty)?;
                (*combination.get_or_insert(own) == own).then_some(())?;
            }
            _ => return None,
        }
    }
    let stays_whole = passed().all(|(to, arg)| states.contains(&to) == states.contains(&arg));
    let is_alone = f[body.header].params.iter().all(|other| *other == param || !states.contains(other));
    combination
        .filter(|_| stays_whole && is_alone && states.contains(&next))
        .map(|(operation, identity)| Recurrence::Reduction(operation, identity))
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
    for &inst in body.blocks.iter().flat_map(|&block| &f[block].insts) {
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
