//! Makes a function of one iteration of a loop.

use clforge_ir::{Block, Builder, Function, Loop, Op, Rewriter, Set, Terminator, Type, Value};
use clforge_opt::{copy_iteration, simplify};

/// The function, and the values from outside the loop that it uses. It takes the header's parameters and then those
/// values, and returns the next iteration's parameters and then `outputs`. The loop's only exit must be at its end.
pub fn outline(f: &Function, body: &Loop, outputs: &[Value]) -> (Function, Vec<Value>) {
    let blocks = || body.blocks.iter().map(|&block| &f[block]);
    let mut known: Set<Value> = blocks().flat_map(|data| data.params.iter().chain(&data.insts)).copied().collect();
    let used = blocks().flat_map(|data| {
        data.insts.iter().flat_map(|&inst| f[inst].args.iter().copied()).chain(data.terminator.uses())
    });
    let is_literal = |value: Value| matches!(f[value].op, Op::Const(_) | Op::Undefined | Op::Data(_));
    let inputs: Vec<Value> = used.filter(|&value| !is_literal(value) && known.insert(value)).collect();

    let state = &f[body.header].params;
    let types: Vec<Type> = state.iter().chain(&inputs).map(|&value| f[value].ty).collect();
    let returns: Vec<Type> = state.iter().chain(outputs).map(|&value| f[value].ty).collect();
    let mut iteration = Function::new(f.name.clone(), &types, &returns);
    let (params, mut copier) = (iteration.params().to_vec(), Rewriter::new(f));
    for (&old, &new) in state.iter().chain(&inputs).zip(&params) {
        copier.define(old, new);
        iteration[new].range = f[old].range;
    }
    let latch = &f[*body.blocks.last().expect("a loop has a header")].terminator;
    let (stays, mut b) = (latch.edges()[0].target == body.header, Builder::new(&mut iteration, Block::ENTRY));
    let next = copy_iteration(&mut copier, &mut b, &f.cfg(), body, &params[..state.len()], |_, _| Some(stays));
    let mut results = next.expect("the loop was made to go on");
    results.extend(outputs.iter().map(|&output| copier.value(&mut b, output)));
    b.end(Terminator::Return(results));
    simplify(&mut iteration);
    (iteration, inputs)
}
