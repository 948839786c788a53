//! Gives a counted loop a twin that does several iterations at once, and leaves the loop itself the last few.

use clforge_ir::Loop;
use clforge_ir::{Binary, Block, Builder, Compare, Edge, Function, Map, Op, Rewriter, Terminator, Value};

use super::form::preheader;
use super::unroll::copy_iteration;
use crate::ssa::{demote_uses, mem2reg};

/// A loop whose only exit is at its end, and that goes on while `counter + step` is below `bound`.
pub struct Counted {
    pub counter: Value,
    pub step: i64,
    pub bound: Value,
    comparison: Compare,
    /// The branch's condition, and whether the counter is on its left.
    test: (Compare, bool),
    /// The value of that condition that continues the loop.
    again: bool,
}

impl Counted {
    pub fn of(f: &Function, body: &Loop) -> Option<Self> {
        let (block, &latch) = (body.header, body.blocks.last()?);
        let leads_on = |&from: &Block| {
            f[from].terminator.edges().iter().all(|edge| edge.target != block && body.blocks.contains(&edge.target))
        };
        let has_one_exit = body.blocks.split_last()?.1.iter().all(leads_on);
        let Terminator::Branch(condition, edges) = &f[latch].terminator else { return None };
        let (back, again) = edges.iter().zip([true, false]).find(|(edge, _)| edge.target == block)?;
        let (&Op::Compare(comparison), &[x, y]) = (&f[*condition].op, &f[*condition].args[..]) else { return None };
        let written = comparison;
        let counting = |next: Value| {
            let counter = f[block].params[back.args.iter().position(|&arg| arg == next)?];
            let adds = f[next].op == Op::Binary(Binary::Add) && f[next].args[0] == counter;
            Some((
                counter,
                f.signed_constant(*f[next].args.last()?).filter(|step| adds && (1..1 << 16).contains(step))?,
            ))
        };
        let (next, bound, comparison) = match (comparison, again) {
            (Compare::SLt | Compare::SLe, _) => {
                if again {
                    (x, y, Compare::SLt)
                } else {
                    (y, x, Compare::SLt)
                }
            }
            (Compare::ULt | Compare::ULe, _) => {
                if again {
                    (x, y, Compare::ULt)
                } else {
                    (y, x, Compare::ULt)
                }
            }
            (Compare::Ne, true) | (Compare::Eq, false) => {
                if counting(x).is_some() {
                    (x, y, Compare::Ne)
                } else {
                    (y, x, Compare::Ne)
                }
            }
            _ => return None,
        };
        let (counter, step) = counting(next).filter(|_| f[next].ty.bits() >= 32)?;
        let invariant =
            body.blocks.iter().all(|&own| !f[own].params.contains(&bound) && !f[own].insts.contains(&bound));
        let leaves = edges.iter().any(|edge| !body.blocks.contains(&edge.target));
        (has_one_exit && invariant && leaves).then_some(Self {
            counter,
            step,
            bound,
            comparison,
            test: (written, next == x),
            again,
        })
    }

    /// Whether the loop ends where its counter would have this value in the next iteration.
    pub fn ends_at(&self, b: &mut Builder<'_>, counter: Value, bound: Value) -> Value {
        let (comparison, counter_is_left) = self.test;
        let [x, y] = if counter_is_left { [counter, bound] } else { [bound, counter] };
        let condition = b.compare(comparison, x, y);
        if self.again { b.not(condition) } else { condition }
    }

    /// Whether so many more iterations are sure to be followed by another, given the counter's value and the bound's.
    pub fn outlasts(&self, b: &mut Builder<'_>, iterations: i64, counter: Value, bound: Value) -> Value {
        let (below, left) = (b.compare(self.comparison, counter, bound), b.binary(Binary::Sub, bound, counter));
        let too_few = b.compare_with(Compare::ULe, left, iterations * self.step);
        let enough = b.not(too_few);
        b.binary(Binary::And, below, enough)
    }
}

/// `iterations` has the number for each loop that is wanted, by its block. The loops must be [`Counted`], be of one block, and have preheaders.
pub fn unroll_partly(f: &mut Function, iterations: &Map<Block, i64>) {
    let cfg = f.cfg();
    let loops = f.loops();
    demote_uses(f, |_, home, _| iterations.contains_key(&home));
    let old = f.clone();
    let mut copier = Rewriter::in_place(&old);
    for (id, body) in loops.all.iter().enumerate() {
        let (Some(&iterations), Some(counted)) = (iterations.get(&body.header), Counted::of(&old, body)) else {
            continue;
        };
        let [test, twin] = [(); 2].map(|()| f.add_block());
        super::form::retarget(f, preheader(&cfg, &loops, id), body.header, test);
        let mut b = Builder::new(f, test);
        let params = &old[body.header].params;
        let mut args = b.params_like(test, params);
        let Some(counter) = params.iter().position(|&param| param == counted.counter).map(|n| args[n]) else {
            continue;
        };
        let enough = counted.outlasts(&mut b, iterations - 1, counter, counted.bound);
        b.branch(enough, twin, Edge { target: body.header, args: args.clone() });
        b.switch_to(twin);
        let last = (1..=iterations).try_for_each(|iteration| {
            args = copy_iteration(&mut copier, &mut b, &cfg, body, &args, |_, _| {
                (iteration < iterations).then_some(counted.again)
            })?;
            Some(())
        });
        if last.is_some() {
            b.jump(test, &args);
        }
    }
    mem2reg(f);
}
