//! The checks behind each [`Guard`]. They look at the two ends of each row, between which values move evenly.

use clforge_ir::{Binary, Block, Compare, Op, Unary, Value};

use super::values::{Parts, TileValues};
use crate::analysis::{Guard, Shape, unwrapped};

pub fn check_guard(t: &mut TileValues, value: Value, guard: Guard, retry: Block) -> Parts {
    let inst = &t.code.f[value];
    if let Guard::Never(truth) = guard {
        return never(t, value, truth, retry);
    }
    if let Some(result) = agreed_at_corners(t, value, guard, retry) {
        return smallvec::smallvec![result];
    }
    let rows: Vec<usize> =
        t.distinct(Shape { step: Some(0), ..Shape::mix(inst.args.iter().map(|&arg| t.shape(arg))) }).collect();
    let mut checks = Vec::new();
    let mut results = Parts::new();
    for row in rows {
        results.push(match (guard, &inst.op, &inst.args[..]) {
            (Guard::Agreed, &Op::Compare(comparison), &[x, y]) => agreed(t, comparison, x, y, row, &mut checks),
            (Guard::Picks(n), &Op::Binary(operation), args) => {
                let signed = matches!(operation, Binary::SMin | Binary::SMax);
                let [picked, other] = [n, 1 - n].map(|n| ends(t, args[n], row, signed, &mut checks));
                let is_least = matches!(operation, Binary::SMin | Binary::UMin);
                // The end at which the picked one is nearest to losing.
                let end = usize::from((t.shape(args[n]).stride > t.shape(args[1 - n]).stride) == is_least);
                let (low, high) = if is_least { (picked[end], other[end]) } else { (other[end], picked[end]) };
                checks.push(t.b.compare(if signed { Compare::SLe } else { Compare::ULe }, low, high));
                picked[0]
            }
            (Guard::Natural, _, &[x]) => {
                let [first, _] = ends(t, x, row, true, &mut checks);
                let is_negative = t.b.compare_with(Compare::SLt, first, 0);
                checks.push(t.b.not(is_negative));
                first
            }
            (Guard::Selects(n), _, args) => {
                let condition = t.first(args[0], row);
                checks.push(if n == 1 { condition } else { t.b.not(condition) });
                t.first(args[n], row)
            }
            (Guard::OneQuotient, &Op::Binary(operation), &[x, y]) => one_quotient(t, operation, x, y, row, &mut checks),
            _ => t.lanewise(value, &[row]),
        });
    }
    if guard == Guard::Agreed {
        checks.extend(results[1..].iter().map(|&result| t.b.compare(Compare::Eq, result, results[0])));
    }
    checks.into_iter().for_each(|check| require(t, check, retry));
    // The rows that the arguments tell apart include those that the result does.
    results.truncate(t.distinct(t.shape(value)).count());
    results
}

fn require(t: &mut TileValues, check: Value, retry: Block) {
    let (failed, onward) = (t.b.not(check), t.b.f.add_block());
    let failed = t.b.unary(Unary::Unlikely, failed);
    t.b.branch(failed, retry, onward);
    t.b.switch_to(onward);
}

fn never(t: &mut TileValues, value: Value, truth: bool, retry: Block) -> Parts {
    let (inst, parts) = (&t.code.f[value], 0..t.tile.parts());
    let offending = |part: usize| {
        let args: Parts = inst.args.iter().map(|&arg| t.vector(arg, part)).collect();
        let holds = t.b.push(inst.op.clone(), t.wide(inst.ty), &args);
        let (rare, active) = (if truth { holds } else { t.b.not(holds) }, t.active(part));
        t.b.binary(Binary::And, rare, active)
    };
    let offending: Parts = parts.map(offending).collect();
    let any = t.b.any(&offending);
    let none = t.b.not(any);
    require(t, none, retry);
    smallvec::smallvec![t.b.boolean(!truth)]
}

/// A row's first and last lanes, and the check that it does not wrap between them.
fn ends(t: &mut TileValues, value: Value, row: usize, signed: bool, checks: &mut Vec<Value>) -> [Value; 2] {
    let shape = t.shape(value);
    let (first, span) = (t.first(value, row), shape.span(t.tile).expect("a guarded value moves evenly"));
    let last = t.advance(first, span);
    if unwrapped(&t.code.f, value, shape, t.tile, signed).span(t.tile).is_none() {
        let (low, high) = if span > 0 { (first, last) } else { (last, first) };
        checks.push(t.b.compare(if signed { Compare::SLe } else { Compare::ULe }, low, high));
    }
    [first, last]
}

/// Against a uniform bound, the least and the greatest value of the whole tile settle an order.
fn agreed_at_corners(t: &mut TileValues, value: Value, guard: Guard, retry: Block) -> Option<Value> {
    let f = &t.code.f;
    let (Guard::Agreed, &Op::Compare(comparison), &[x, y]) = (guard, &f[value].op, &f[value].args[..]) else {
        return None;
    };
    let moving = usize::from(t.shape(x).is_uniform());
    let (shape, range) = (t.shape([x, y][moving]), f[[x, y][moving]].range);
    let spans = [
        shape.span(t.tile)?,
        shape.pitch.filter(|pitch| pitch.unsigned_abs() < 1 << 20)? * (i64::from(t.tile.rows) - 1),
    ];
    let cannot_wrap = range.high < i32::MAX.into()
        && range.low > if matches!(comparison, Compare::ULt | Compare::ULe) { -1 } else { i32::MIN.into() };
    let ordered = !matches!(comparison, Compare::Eq | Compare::Ne);
    if !(ordered && cannot_wrap && range.high - range.low < 1 << 30 && t.shape([x, y][1 - moving]).is_uniform()) {
        return None;
    }
    let firsts = [x, y].map(|operand| t.first(operand, 0));
    let [at_least, at_greatest] = [i64::min, i64::max].map(|extreme| {
        let mut operands = firsts;
        operands[moving] = t.advance(firsts[moving], spans.iter().map(|&span| extreme(span, 0)).sum());
        t.b.compare(comparison, operands[0], operands[1])
    });
    let same = t.b.compare(Compare::Eq, at_least, at_greatest);
    require(t, same, retry);
    Some(at_greatest)
}

fn agreed(t: &mut TileValues, comparison: Compare, x: Value, y: Value, row: usize, checks: &mut Vec<Value>) -> Value {
    let signed = !matches!(comparison, Compare::ULt | Compare::ULe);
    let (xs, ys) = (ends(t, x, row, signed, checks), ends(t, y, row, signed, checks));
    // Equality is settled if both orders are.
    let orders: &[Compare] =
        if matches!(comparison, Compare::Eq | Compare::Ne) { &[Compare::SLt, Compare::SLe] } else { &[comparison] };
    for &order in orders {
        let [at_first, at_last] = [0, 1].map(|end| t.b.compare(order, xs[end], ys[end]));
        checks.push(t.b.compare(Compare::Eq, at_first, at_last));
    }
    t.b.compare(comparison, xs[0], ys[0])
}

fn one_quotient(
    t: &mut TileValues,
    operation: Binary,
    x: Value,
    y: Value,
    row: usize,
    checks: &mut Vec<Value>,
) -> Value {
    let ([first, _], by) = (ends(t, x, row, matches!(operation, Binary::AShr | Binary::And), checks), t.first(y, row));
    let span = t.shape(x).span(t.tile).expect("a guarded value moves evenly");
    let (remainder, period) = match operation {
        Binary::And => (t.b.binary(Binary::And, first, by), t.b.with(Binary::Add, by, 1)),
        Binary::LShr | Binary::AShr => {
            let one = t.b.int(t.b.ty(by), 1);
            let period = t.b.binary(Binary::Shl, one, by);
            (t.b.binary(Binary::URem, first, period), period)
        }
        _ => {
            // With no sign bit anywhere, signed division is unsigned division, and the sum below cannot wrap.
            let last = t.advance(first, span);
            let signs = t.b.binary(Binary::Or, last, by);
            let signs = t.b.binary(Binary::Or, signs, first);
            let negative = t.b.compare_with(Compare::SLt, signs, 0);
            checks.push(t.b.not(negative));
            (t.b.binary(Binary::URem, first, by), by)
        }
    };
    let furthest = t.advance(remainder, span);
    checks.push(t.b.compare(Compare::ULt, furthest, period));
    match operation {
        Binary::SDiv | Binary::UDiv => t.b.binary(Binary::UDiv, first, by),
        Binary::LShr | Binary::AShr => t.b.binary(operation, first, by),
        _ => remainder,
    }
}
