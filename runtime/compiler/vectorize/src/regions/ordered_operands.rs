//! Takes the updates of an ordered float out of a loop's iteration, and leaves their operands as its outputs.
//!
//! ```c
//! if (near) energy += e;      operand = near ? e : -0.0f;
//! ```
//!
//! An update that an iteration skips gets an operand that changes nothing.

use clforge_ir::{Binary, Block, Builder, Function, Loop, Map, Op, Set, Unary, Value};

use crate::analysis::{ordered_steps, states};

/// What is left to do for one of a loop's ordered floats.
pub struct Replay {
    /// The number of its parameter.
    pub number: usize,
    /// Each takes its operands first, and the float last.
    pub updates: Vec<Op>,
    /// The places of all those operands among the outputs.
    pub operands: std::ops::Range<usize>,
}

/// Adds the operands for one parameter to `outputs`. Each is defined by the end of the loop's last block.
pub fn ordered_operands(f: &mut Function, body: &Loop, number: usize, next: Value, outputs: &mut Vec<Value>) -> Replay {
    let param = f[body.header].params[number];
    let (states, steps) = states(f, body, param, next).zip(ordered_steps(f, body, param, next)).expect("it is ordered");
    let (first, mut updates) = (outputs.len(), Vec::new());
    for (step, state) in steps {
        let (update, identities): (Op, &[f64]) = match &f[step].op {
            Op::Binary(Binary::FAdd | Binary::FSub) => (Op::Binary(Binary::FAdd), &[-0.0]),
            op @ Op::Binary(_) => (op.clone(), &[1.0]),
            op => (op.clone(), &[-0.0, 0.0]),
        };
        let operands = (0..f[step].args.len()).filter(|&n| n != state);
        for (n, &identity) in operands.zip(identities) {
            let ty = f[param].ty;
            let identity = Builder::new(f, body.header).float(ty, identity);
            outputs.push(follow(f, body, &states, (param, identity), (step, n))[&next]);
        }
        updates.push(update);
    }
    Replay { number, updates, operands: first..outputs.len() }
}

/// Makes, beside each state, what an operand of `step` is to be if that state is the iteration's last.
fn follow(
    f: &mut Function,
    body: &Loop,
    states: &Set<Value>,
    (param, identity): (Value, Value),
    (step, operand): (Value, usize),
) -> Map<Value, Value> {
    let mut beside = Map::from_iter([(param, identity)]);
    let mut joins: Vec<(Block, usize)> = Vec::new();
    for &block in &body.blocks {
        for (n, own) in f[block].params.clone().into_iter().enumerate() {
            if block != body.header && states.contains(&own) {
                beside.insert(own, f.add_param(block, f[own].ty));
                joins.push((block, n));
            }
        }
        for inst in f[block].insts.clone().into_iter().filter(|inst| states.contains(inst)) {
            let (op, args, mut b) = (f[inst].op.clone(), f[inst].args.clone(), Builder::new(f, block));
            let value = match op {
                Op::Binary(Binary::FSub) if inst == step => b.unary(Unary::FNeg, args[operand]),
                _ if inst == step => args[operand],
                Op::Select => b.select(args[0], beside[&args[1]], beside[&args[2]]),
                _ => *args.iter().find_map(|arg| beside.get(arg)).expect("a state comes from a state"),
            };
            beside.insert(inst, value);
        }
    }
    for &block in &body.blocks {
        for edge in f[block].terminator.edges_mut() {
            let passed = joins.iter().filter(|join| join.0 == edge.target).map(|&(_, n)| beside[&edge.args[n]]);
            let passed: Vec<Value> = passed.collect();
            edge.args.extend(passed);
        }
    }
    beside
}
