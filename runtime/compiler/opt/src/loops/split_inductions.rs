//! Rewrites a value that a loop keeps adding to as its first value plus a running total.
//!
//! In `p += n` around a barrier, `p` differs between work-items but the total does not. The group then saves one
//! number across the barrier, and `p` is worked out again with its stride still known.

use clforge_ir::{Binary, Block, Builder, Function, Linear, Map, Op, Type, Value};

use super::form::{add_preheaders, preheader};

pub fn split_inductions(f: &mut Function) {
    add_preheaders(f);
    let cfg = f.cfg();
    let loops = f.loops();
    for depth in (1..=loops.all.iter().map(|body| body.depth).max().unwrap_or(0)).rev() {
        let mut replacements = Map::default();
        for (id, body) in loops.all.iter().enumerate().filter(|(_, body)| body.depth == depth) {
            if let &[_, latch] = cfg.predecessors(body.header) {
                split(f, [preheader(&cfg, &loops, id), body.header, latch], &mut replacements);
            }
        }
        f.replace_uses(&replacements);
    }
}

fn split(f: &mut Function, [before, header, latch]: [Block; 3], replacements: &mut Map<Value, Value>) {
    let passed = |f: &Function, from: Block, n: usize| {
        f[from].terminator.edges().iter().find(|edge| edge.target == header).map(|edge| edge.args[n])
    };
    for (n, param) in f[header].params.clone().into_iter().enumerate() {
        let (Some(first), Some(next)) = (passed(f, before, n), passed(f, latch, n)) else { continue };
        let ty = if f[param].ty == Type::PTR { Type::I64 } else { f[param].ty };
        let Some(step) = step_of(f, param, next, ty).filter(|_| f.constant(first).is_none()) else { continue };
        let total = f.add_param(header, ty);
        let own = std::mem::take(&mut f[header].insts);
        let mut b = Builder::new(f, header);
        let current = if ty == b.ty(param) { b.binary(Binary::Add, first, total) } else { b.index(first, total, 1) };
        replacements.insert(param, current);
        b.f[header].insts.extend(own);
        b.switch_to(latch);
        let start = b.with(Binary::Add, total, step.constant);
        let sum = step.terms.into_iter().fold(start, |sum, (step, scale)| {
            let step = b.resize(step, ty, true);
            let step = b.with(Binary::Mul, step, scale);
            b.binary(Binary::Add, sum, step)
        });
        for (from, value) in [(before, b.int(ty, 0)), (latch, sum)] {
            f[from]
                .terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| edge.target == header)
                .for_each(|edge| edge.args.push(value));
        }
    }
}

/// What an iteration adds to a parameter to get its `next` value.
fn step_of(f: &Function, param: Value, next: Value, ty: Type) -> Option<Linear> {
    let mut step = (ty.is_integer() && ty != Type::BOOL).then(|| Linear::of(f, next, ty))?;
    // Sums of data gain nothing, and would need their first value saved too.
    let is_plain = |&(term, _): &(Value, i64)| !matches!(f[term].op, Op::Load(_)) && f[term].ty != Type::BOOL;
    (step.remove(param)? == 1 && step.terms.iter().all(is_plain)).then_some(step)
}
