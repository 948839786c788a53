//! Leads every way out of a function to one block, where work-items that end at different times can meet.

use clforge_ir::{Block, Edge, Function, Op, Terminator, Value};

/// Returns the new block, whose parameters are the results.
pub fn unify_exits(f: &mut Function) -> Block {
    let (blocks, end, returns) = (f.block_ids(), f.add_block(), f.returns.clone());
    let results = returns.iter().map(|&ty| f.add_param(end, ty)).collect();
    let undefined: Vec<Value> = returns.iter().map(|&ty| f.create(Op::Undefined, ty, &[])).collect();
    for block in blocks {
        let args = match &f[block].terminator {
            Terminator::Return(values) => values.clone(),
            Terminator::Unreachable => undefined.clone(),
            Terminator::Jump(_) | Terminator::Branch(..) => continue,
        };
        f[block].terminator = Terminator::Jump(Edge { target: end, args });
    }
    f[end].terminator = Terminator::Return(results);
    end
}
