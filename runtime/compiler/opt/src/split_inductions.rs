//! Rewrites a value that a loop keeps adding to as its first value plus a running total.
//!
//! In `p += n` around a barrier, `p` differs between work-items but the total does not. The group then carries one
//! number across the barrier, and `p` is worked out again with its stride still known.

use clforge_ir::{Binary, Block, Builder, Cfg, Function, Loops, Map, Op, Type, Value};

use super::loop_form::{add_preheaders, preheader};

/// The longest chain of additions that is followed.
const STEPS: usize = 64;

pub fn split_inductions(f: &mut Function) {
    add_preheaders(f);
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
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
        let Some(steps) = steps_from(f, param, next, &mut { STEPS }).filter(|_| f.constant(first).is_none()) else {
            continue;
        };
        let ty = if f[param].ty == Type::PTR { Type::I64 } else { f[param].ty };
        let total = f.add_param(header, ty);
        let own = std::mem::take(&mut f[header].insts);
        let mut b = Builder::new(f, header);
        let current = if ty == b.ty(param) { b.binary(Binary::Add, first, total) } else { b.index(first, total, 1) };
        replacements.insert(param, current);
        b.f[header].insts.extend(own);
        b.switch_to(latch);
        let sum = steps.into_iter().fold(total, |sum, (step, scale)| {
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

/// What is added to `start` to get `value`, each with its factor.
fn steps_from(f: &Function, start: Value, value: Value, budget: &mut usize) -> Option<Vec<(Value, i64)>> {
    if value == start {
        return Some(Vec::new());
    }
    *budget = budget.checked_sub(1)?;
    let ways: &[_] = match (&f[value].op, &f[value].args[..]) {
        (&Op::Index(scale), &[pointer, index]) => &[(pointer, index, scale)],
        (Op::Binary(Binary::Add), &[x, y]) => &[(x, y, 1), (y, x, 1)],
        (Op::Binary(Binary::Sub), &[x, y]) => &[(x, y, -1)],
        _ => &[],
    };
    ways.iter().find_map(|&(earlier, step, factor)| {
        let mut steps = steps_from(f, start, earlier, budget)?;
        // Sums of data gain nothing, and would need their first value carried too.
        (!matches!(f[step].op, Op::Load(_)) && f[step].ty != Type::BOOL).then(|| steps.push((step, factor)))?;
        Some(steps)
    })
}
