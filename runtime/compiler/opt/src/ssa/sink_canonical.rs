//! Moves each [`Unary::Canonical`] to where the bits of a NaN can be seen, and drops the others.
//!
//! ```text
//! loop: sum = Canonical(sum + x)          loop: sum = sum + x
//! Store p, sum                            Store p, Canonical(sum)
//! ```
//!
//! A value is *deferred* if it is a `Canonical`, or a choice among such and values that need none. It may then hold any
//! NaN, as long as each use that sees its bits makes it canonical. A store or a cast to an integer sees them, and a
//! comparison does not. Any other float operation sees its arguments' bits if its own are seen.

use clforge_ir::{Binary, Block, Cast, Edge, Function, Map, Op, Table, Terminator, Unary, Value};

const CANONICAL: Op = Op::Unary(Unary::Canonical);

pub fn sink_canonical(f: &mut Function) {
    let stripped: Map<Value, Value> =
        f.insts().filter(|&inst| f[inst].op == CANONICAL).map(|inst| (inst, f[inst].args[0])).collect();
    if stripped.is_empty() {
        return;
    }
    let incoming = f.incoming();
    let deferred = deferred_values(f, &incoming);
    let seen = seen_values(f, &incoming, &deferred);
    for &block in &f.cfg().order {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut f[block].insts).into_iter().filter(|inst| !stripped.contains_key(inst)) {
            for n in 0..f[inst].args.len() {
                let arg = f[inst].args[n];
                if deferred[arg] && sees(f, inst, n, seen[inst]) {
                    f[inst].args[n] = canonical(f, arg, &mut insts);
                }
            }
            insts.push(inst);
        }
        let mut terminator = std::mem::take(&mut f[block].terminator);
        if let Terminator::Return(values) = &mut terminator {
            values
                .iter_mut()
                .filter(|value| deferred[**value])
                .for_each(|value| *value = canonical(f, *value, &mut insts));
        }
        terminator.edges_mut().iter_mut().for_each(|edge| settle_on_edge(f, edge, &deferred, &seen));
        (f[block].insts, f[block].terminator) = (insts, terminator);
    }
    f.replace_uses(&stripped);
}

fn canonical(f: &mut Function, value: Value, insts: &mut Vec<Value>) -> Value {
    let inst = f.create(CANONICAL, f[value].ty, &[value]);
    f[inst].location = f[value].location;
    *insts.push_mut(inst)
}

/// The work goes into a block of its own, so that an edge out of a loop does not leave it inside.
fn settle_on_edge(f: &mut Function, edge: &mut Edge, deferred: &Table<Value, bool>, seen: &Table<Value, bool>) {
    let mut insts = Vec::new();
    for (n, arg) in edge.args.iter_mut().enumerate() {
        if deferred[*arg] && seen[f[edge.target].params[n]] {
            *arg = canonical(f, *arg, &mut insts);
        }
    }
    if !insts.is_empty() {
        let between: Block = f.add_block();
        f[between].insts = insts;
        f[between].terminator = Terminator::Jump(std::mem::replace(edge, between.into()));
    }
}

/// Whether an instruction lets the bits of a NaN in its `n`th argument show.
fn sees(f: &Function, inst: Value, n: usize, is_seen: bool) -> bool {
    match f[inst].op {
        Op::Compare(_) | Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) => false,
        Op::Binary(Binary::CopySign) if n == 1 => true,
        _ if f.is_canonical(inst) => false,
        ref op if op.is_pure() && f[inst].ty.is_float() => is_seen,
        _ => true,
    }
}

fn deferred_values(f: &Function, incoming: &Table<Value, Vec<Value>>) -> Table<Value, bool> {
    let (mut choosers, mut is_choice) = (f.per_value(Vec::new()), f.per_value(false));
    for value in f.value_ids().filter(|&value| f[value].ty.is_float()) {
        let choices = if f[value].op == Op::Select { &f[value].args[1..] } else { &incoming[value][..] };
        choices.iter().for_each(|&choice| choosers[choice].push(value));
        is_choice[value] = !choices.is_empty();
    }
    let spread = |starts: &dyn Fn(Value) -> bool| {
        let mut pending: Vec<Value> = f.value_ids().filter(|&value| f[value].ty.is_float() && starts(value)).collect();
        let mut reached = f.per_value(false);
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut reached[value], true) {
                pending.extend(&choosers[value]);
            }
        }
        reached
    };
    let (may_be_computed, may_be_moved) =
        (spread(&|value| f[value].op == CANONICAL), spread(&|value| !is_choice[value] && !f.is_canonical(value)));
    f.value_ids().map(|value| may_be_computed[value] && !may_be_moved[value]).collect()
}

/// The floats whose bits must be right as they stand. No deferred value is among them.
fn seen_values(f: &Function, incoming: &Table<Value, Vec<Value>>, deferred: &Table<Value, bool>) -> Table<Value, bool> {
    let seen_by = |inst: Value, is_seen: bool| {
        f[inst].args.iter().enumerate().filter(move |&(n, _)| sees(f, inst, n, is_seen)).map(|(_, &arg)| arg)
    };
    let mut pending: Vec<Value> = f.insts().flat_map(|inst| seen_by(inst, false)).collect();
    pending.extend(f.blocks().flat_map(|block| block.terminator.operands()));
    let mut seen = f.per_value(false);
    while let Some(value) = pending.pop() {
        if f[value].ty.is_float() && !deferred[value] && !std::mem::replace(&mut seen[value], true) {
            pending.extend(seen_by(value, true).chain(incoming[value].iter().copied()));
        }
    }
    seen
}
