//! Finds the loops of one work-item whose iterations can run side by side, as work-items do.
//!
//! ```c
//! for (uint i = start; i < end; i++) { out[i] = 2 * in[i]; count += in[i] < 10; }
//! ```
//!
//! All that one iteration hands to the next must be an *induction* such as `i`, which grows by a constant, or a
//! *reduction* such as `count`: an integer that is only ever combined with others by one operation whose order does not
//! matter. A float sum is none, since its order shows. And no iteration may touch what another stores.

use clforge_abi::Facts;
use clforge_ir::alias::{Aliases, Place, Touch};
use clforge_ir::{Address, Binary, Function, Linear, Loop, Op, Set, Type, Value};
use clforge_opt::Counted;

/// The most accesses in a loop that are compared with one another.
const ACCESSES: usize = 256;

/// What one of a loop's parameters is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    /// With what each iteration adds.
    Induction(i64),
    /// With its operation and that operation's identity.
    Reduction(Binary, i64),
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
        let recurrence =
            |(&param, &next): (&Value, &Value)| induction(f, param, next).or_else(|| reduction(f, body, param, next));
        let recurrences: Vec<Recurrence> =
            f[body.header].params.iter().zip(&back.args).map(recurrence).collect::<Option<_>>()?;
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
