//! The checks behind each [`Bet`]. They look at the two ends of each row, between which values move evenly.

use clforge_ir::{Binary, Compare, Op, Unary, Value};

use super::{Parts, Widener};
use crate::shape::{Shape, unwrapped};
use crate::speculate::Bet;

impl Widener<'_, '_, '_> {
    pub(super) fn check_bet(&mut self, value: Value, bet: Bet) -> Parts {
        let inst = &self.code.f[value];
        if let Bet::Never(truth) = bet {
            return self.never(value, truth);
        }
        if let Some(result) = self.agreed_at_corners(value, bet) {
            return smallvec::smallvec![result];
        }
        let rows: Vec<usize> = self
            .distinct(Shape { step: Some(0), ..Shape::mix(inst.args.iter().map(|&arg| self.shape(arg))) })
            .collect();
        let mut checks = Vec::new();
        let mut results = Parts::new();
        for row in rows {
            results.push(match (bet, &inst.op, &inst.args[..]) {
                (Bet::Agreed, &Op::Compare(comparison), &[x, y]) => self.agreed(comparison, x, y, row, &mut checks),
                (Bet::Picks(n), &Op::Binary(operation), args) => {
                    let signed = matches!(operation, Binary::SMin | Binary::SMax);
                    let (picked, other) = (self.ends(args[n], row, signed, &mut checks), self.first(args[1 - n], row));
                    let rises = self.shape(args[n]).stride > Some(0);
                    let (low, high) = if matches!(operation, Binary::SMin | Binary::UMin) {
                        (picked[usize::from(rises)], other)
                    } else {
                        (other, picked[usize::from(!rises)])
                    };
                    checks.push(self.b.compare(if signed { Compare::SLe } else { Compare::ULe }, low, high));
                    picked[0]
                }
                (Bet::Selects(n), _, args) => {
                    let condition = self.first(args[0], row);
                    checks.push(if n == 1 { condition } else { self.b.not(condition) });
                    self.first(args[n], row)
                }
                (Bet::OneQuotient, &Op::Binary(operation), &[x, y]) => {
                    self.one_quotient(operation, x, y, row, &mut checks)
                }
                _ => self.lanewise(value, row),
            });
        }
        if bet == Bet::Agreed {
            checks.extend(results[1..].iter().map(|&result| self.b.compare(Compare::Eq, result, results[0])));
        }
        checks.into_iter().for_each(|check| self.require(check));
        // The rows that the arguments tell apart include those that the result does.
        results.truncate(self.distinct(self.shape(value)).count());
        results
    }

    fn require(&mut self, check: Value) {
        let (lost, onward) = (self.b.not(check), self.b.f.add_block());
        let lost = self.b.unary(Unary::Unlikely, lost);
        self.b.branch(lost, self.retry, onward);
        self.b.switch_to(onward);
    }

    fn never(&mut self, value: Value, truth: bool) -> Parts {
        let (inst, parts) = (&self.code.f[value], 0..self.tile.parts());
        let offending = |part: usize| {
            let args: Parts = inst.args.iter().map(|&arg| self.vector(arg, part)).collect();
            let holds = self.b.push(inst.op.clone(), self.wide(inst.ty), &args);
            let (rare, active) = (if truth { holds } else { self.b.not(holds) }, self.mask_or_all(self.mask_of(part)));
            self.b.binary(Binary::And, rare, active)
        };
        let offending: Parts = parts.map(offending).collect();
        let any = self.any(&offending);
        let none = self.b.not(any);
        self.require(none);
        smallvec::smallvec![self.b.boolean(!truth)]
    }

    /// A row's first and last lanes, and the check that it does not wrap between them.
    fn ends(&mut self, value: Value, row: usize, signed: bool, checks: &mut Vec<Value>) -> [Value; 2] {
        let shape = self.shape(value);
        let (first, span) = (self.first(value, row), shape.span(self.tile).unwrap_or(0));
        let last = self.advance(first, span);
        if unwrapped(&self.code.f, value, shape, self.tile, signed).span(self.tile).is_none() {
            let (low, high) = if span > 0 { (first, last) } else { (last, first) };
            checks.push(self.b.compare(if signed { Compare::SLe } else { Compare::ULe }, low, high));
        }
        [first, last]
    }

    /// Against a uniform bound, the least and the greatest value of the whole tile settle an order.
    fn agreed_at_corners(&mut self, value: Value, bet: Bet) -> Option<Value> {
        let f = &self.code.f;
        let (Bet::Agreed, &Op::Compare(comparison), &[x, y]) = (bet, &f[value].op, &f[value].args[..]) else {
            return None;
        };
        let moving = usize::from(self.shape(x).is_uniform());
        let (shape, range) = (self.shape([x, y][moving]), f[[x, y][moving]].range);
        let spans = [
            shape.span(self.tile)?,
            shape.pitch.filter(|pitch| pitch.unsigned_abs() < 1 << 20)? * (i64::from(self.tile.rows) - 1),
        ];
        let cannot_wrap = range.high < i32::MAX.into()
            && range.low > if matches!(comparison, Compare::ULt | Compare::ULe) { -1 } else { i32::MIN.into() };
        let ordered = !matches!(comparison, Compare::Eq | Compare::Ne);
        if !(ordered && cannot_wrap && range.high - range.low < 1 << 30 && self.shape([x, y][1 - moving]).is_uniform())
        {
            return None;
        }
        let firsts = [x, y].map(|operand| self.first(operand, 0));
        let [at_least, at_greatest] = [i64::min, i64::max].map(|extreme| {
            let mut operands = firsts;
            operands[moving] = self.advance(firsts[moving], spans.iter().map(|&span| extreme(span, 0)).sum());
            self.b.compare(comparison, operands[0], operands[1])
        });
        let same = self.b.compare(Compare::Eq, at_least, at_greatest);
        self.require(same);
        Some(at_greatest)
    }

    fn agreed(&mut self, comparison: Compare, x: Value, y: Value, row: usize, checks: &mut Vec<Value>) -> Value {
        let signed = !matches!(comparison, Compare::ULt | Compare::ULe);
        let (xs, ys) = (self.ends(x, row, signed, checks), self.ends(y, row, signed, checks));
        // Equality is settled if both orders are.
        let orders: &[Compare] =
            if matches!(comparison, Compare::Eq | Compare::Ne) { &[Compare::SLt, Compare::SLe] } else { &[comparison] };
        for &order in orders {
            let [at_first, at_last] = [0, 1].map(|end| self.b.compare(order, xs[end], ys[end]));
            checks.push(self.b.compare(Compare::Eq, at_first, at_last));
        }
        self.b.compare(comparison, xs[0], ys[0])
    }

    fn one_quotient(&mut self, operation: Binary, x: Value, y: Value, row: usize, checks: &mut Vec<Value>) -> Value {
        let ([first, _], by) =
            (self.ends(x, row, matches!(operation, Binary::AShr | Binary::And), checks), self.first(y, row));
        let span = self.shape(x).span(self.tile).unwrap_or(0);
        let (remainder, period) = match operation {
            Binary::And => (self.b.binary(Binary::And, first, by), self.b.with(Binary::Add, by, 1)),
            Binary::LShr | Binary::AShr => {
                let one = self.b.int(self.b.ty(by), 1);
                let period = self.b.binary(Binary::Shl, one, by);
                (self.b.binary(Binary::URem, first, period), period)
            }
            _ => {
                // With no sign bit anywhere, signed division is unsigned division, and the sum below cannot wrap.
                let last = self.advance(first, span);
                let signs = self.b.binary(Binary::Or, last, by);
                let signs = self.b.binary(Binary::Or, signs, first);
                let negative = self.b.compare_with(Compare::SLt, signs, 0);
                checks.push(self.b.not(negative));
                (self.b.binary(Binary::URem, first, by), by)
            }
        };
        let furthest = self.advance(remainder, span);
        checks.push(self.b.compare(Compare::ULt, furthest, period));
        match operation {
            Binary::SDiv | Binary::UDiv => self.b.binary(Binary::UDiv, first, by),
            Binary::LShr | Binary::AShr => self.b.binary(operation, first, by),
            _ => remainder,
        }
    }
}
