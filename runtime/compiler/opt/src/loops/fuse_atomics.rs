//! Turns a loop that retries a compare-exchange until a sum or an extreme goes through into that one atomic.
//!
//! It is how kernels add floats atomically. Lanes that retried together would keep defeating one another.

use clforge_ir::{Atomic, Binary, Block, Cast, Compare, Function, Map, Op, Space, Terminator, Value, rewrite};

struct Update {
    operation: Binary,
    space: Space,
    address: Value,
    operand: Value,
    /// The load or parameter that holds the value last seen.
    seen: Value,
    exchange: Value,
}

pub fn fuse_atomics(f: &mut Function) {
    let updates: Map<Block, Update> = f.block_ids().filter_map(|block| Some((block, recognise(f, block)?))).collect();
    if updates.is_empty() {
        return;
    }
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        let (block, update) = (copier.block, updates.get(&copier.block)?);
        if old[block].insts.first() == Some(&value) {
            let (address, operand) = (copier.value(b, update.address), copier.value(b, update.operand));
            let before =
                b.push(Op::Atomic(Atomic::Update(update.operation), update.space), b.ty(operand), &[address, operand]);
            let before = b.cast(Cast::Bits, before, old[update.seen].ty);
            copier.define(update.seen, before);
        }
        // The exchange succeeds at once, which folds the loop away.
        let same_as = if value == update.exchange {
            old[value].args[1]
        } else {
            Some(update.seen).filter(|&seen| seen == value)?
        };
        Some(copier.value(b, same_as))
    });
}

fn recognise(f: &Function, block: Block) -> Option<Update> {
    use Binary::*;
    let bare = |value: Value| f.before_casts(value, |kind, _| kind == Cast::Bits);
    let Terminator::Branch(condition, edges) = &f[block].terminator else { return None };
    let retries = edges.iter().position(|edge| edge.target == block)?;
    let exchange =
        f[block].insts.iter().copied().find(|&inst| matches!(f[inst].op, Op::Atomic(Atomic::CompareExchange, _)))?;
    let (&Op::Atomic(_, space), &[address, expected, new]) = (&f[exchange].op, &f[exchange].args[..]) else {
        return None;
    };
    let (seen, new) = (bare(expected), f.before_canonical(bare(new)));
    let inside = |value: Value| f[block].insts.contains(&value) || f[block].params.contains(&value);
    let (&Op::Binary(operation @ (FAdd | FSub | FMin | FMax | Add | SMin | SMax | UMin | UMax)), &[x, y]) =
        (&f[new].op, &f[new].args[..])
    else {
        return None;
    };
    let operand = if bare(x) == seen { y } else { Some(x).filter(|_| bare(y) == seen && operation != FSub)? };

    let failure = Op::Compare(if retries == 0 { Compare::Ne } else { Compare::Eq });
    let tests = f[*condition].op == failure
        && [[exchange, expected], [expected, exchange]].iter().any(|pair| f[*condition].args[..] == *pair);
    let reloads = matches!(f[seen].op, Op::Load(_)) && f[seen].args[0] == address;
    let carries =
        f[block].params.iter().zip(&edges[retries].args).any(|(&param, &arg)| param == seen && bare(arg) == exchange);
    let nothing_else = f[block].insts.iter().all(|&inst| f[inst].op.is_pure() || inst == exchange || inst == seen);
    let fits = tests
        && inside(seen)
        && (reloads || carries)
        && nothing_else
        && !inside(address)
        && !inside(operand)
        && edges[1 - retries].target != block;
    fits.then_some(Update { operation, space, address, operand, seen, exchange })
}
