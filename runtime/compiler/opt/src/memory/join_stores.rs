//! Makes one store of those that end the arms of a branch at the same address.
//!
//! Where lanes diverge, two stores under masks become a selection and one store, which often needs no mask.

use clforge_ir::{Block, Builder, Function, Op, Terminator, Value};

/// How many instructions deep two addresses are compared, and the most arms that are looked at.
const DEPTH: u32 = 8;
const ARMS: usize = 16;

pub fn join_stores(f: &mut Function) {
    let (cfg, defining) = (f.cfg(), f.defining_blocks());
    for &block in cfg.order.iter().filter(|&&block| cfg.predecessors(block).len() <= ARMS) {
        let mut arms: Vec<Block> =
            cfg.predecessors(block).iter().copied().filter(|&from| !cfg.retreats(from, block)).collect();
        while let Some(alike) = ending_alike(f, &arms) {
            let fork = alike.iter().map(|&(arm, _)| arm).reduce(|a, b| cfg.common_dominator(a, b)).unwrap_or(block);
            join(f, &alike, &|value| cfg.dominates(defining[value], fork));
            arms = alike.into_iter().map(|(arm, _)| arm).collect();
        }
    }
}

/// Two or more of the arms, each with its last store.
fn ending_alike(f: &Function, arms: &[Block]) -> Option<Vec<(Block, Value)>> {
    let last_store = |&arm: &Block| {
        let last = f[arm].insts.iter().copied().rfind(|&inst| !f[inst].op.is_pure())?;
        let plain = matches!(f[last].op, Op::Store(access) if !access.volatile);
        (plain && matches!(f[arm].terminator, Terminator::Jump(_))).then_some((arm, last))
    };
    let stores: Vec<(Block, Value)> = arms.iter().filter_map(last_store).collect();
    let alike = |a: Value, b: Value| {
        f[a].op == f[b].op && f[f[a].args[1]].ty == f[f[b].args[1]].ty && equal(f, f[a].args[0], f[b].args[0], DEPTH)
    };
    let group = |&(_, store): &(Block, Value)| {
        stores.iter().copied().filter(|&(_, other)| alike(store, other)).collect::<Vec<_>>()
    };
    stores.iter().map(group).find(|group| group.len() > 1)
}

fn equal(f: &Function, a: Value, b: Value, depth: u32) -> bool {
    let (x, y) = (&f[a], &f[b]);
    let same_step = depth > 0 && x.op.can_speculate() && (&x.op, x.ty) == (&y.op, y.ty);
    a == b || (same_step && x.args.iter().zip(&y.args).all(|(&a, &b)| equal(f, a, b, depth - 1)))
}

/// Leads the arms through a new block that has the store. `before_fork` tells the values that all of them can see.
fn join(f: &mut Function, arms: &[(Block, Value)], before_fork: &dyn Fn(Value) -> bool) {
    let (joined, store) = (f.add_block(), f[arms[0].1].clone());
    let onward = f[arms[0].0].terminator.edges()[0].clone();
    for &(arm, own) in arms {
        let stored = f[own].args[1];
        f[arm].insts.retain(|&inst| inst != own);
        let edge = &mut f[arm].terminator.edges_mut()[0];
        edge.target = joined;
        edge.args.push(stored);
    }
    let mut b = Builder::new(f, joined);
    b.location = store.location;
    let (passed, stored) = (b.params_like(joined, &onward.args), b.params_like(joined, &store.args[1..]));
    let address = compute_again(&mut b, store.args[0], before_fork);
    b.push(store.op, store.ty, &[address, stored[0]]);
    b.jump(onward.target, &passed);
}

fn compute_again(b: &mut Builder<'_>, value: Value, before_fork: &dyn Fn(Value) -> bool) -> Value {
    let inst = b.f[value].clone();
    if inst.op.is_unplaced() || before_fork(value) {
        return value;
    }
    let args: Vec<Value> = inst.args.iter().map(|&arg| compute_again(b, arg, before_fork)).collect();
    b.push(inst.op, inst.ty, &args)
}
