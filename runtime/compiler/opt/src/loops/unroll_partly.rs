//! Gives a counted loop a twin that does several iterations at once, and leaves the loop itself the last few.

use clforge_ir::{Binary, Block, Builder, Compare, Edge, Function, Map, Op, Rewriter, Terminator, Value};

use super::form::preheader;
use super::unroll::copy_iteration;
use crate::ssa::{demote_uses, mem2reg};

/// A loop of one block that goes on while `counter + step` is below `bound`.
pub struct Counted {
    pub counter: Value,
    pub step: i64,
    bound: Value,
    comparison: Compare,
    /// The value of the branch's condition that continues the loop.
    again: bool,
}

impl Counted {
    pub fn of(f: &Function, block: Block) -> Option<Self> {
        let Terminator::Branch(condition, edges) = &f[block].terminator else { return None };
        let (back, again) = edges.iter().zip([true, false]).find(|(edge, _)| edge.target == block)?;
        let (&Op::Compare(comparison), &[x, y]) = (&f[*condition].op, &f[*condition].args[..]) else { return None };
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
        let invariant = !f[block].params.contains(&bound) && !f[block].insts.contains(&bound);
        (invariant && edges[0].target != edges[1].target).then_some(Self { counter, step, bound, comparison, again })
    }
}

/// `iterations` has the number for each loop that is wanted, by its block. The loops must be [`Counted`] and have preheaders.
pub fn unroll_partly(f: &mut Function, iterations: &Map<Block, i64>) {
    let cfg = f.cfg();
    let loops = f.loops();
    demote_uses(f, |_, home, _| iterations.contains_key(&home));
    let old = f.clone();
    let mut copier = Rewriter::in_place(&old);
    for (id, body) in loops.all.iter().enumerate() {
        let (Some(&iterations), Some(counted)) = (iterations.get(&body.header), Counted::of(&old, body.header)) else {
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
        let (below, left) =
            (b.compare(counted.comparison, counter, counted.bound), b.binary(Binary::Sub, counted.bound, counter));
        let too_few = b.compare_with(Compare::ULe, left, (iterations - 1) * counted.step);
        let enough = b.not(too_few);
        let enough = b.binary(Binary::And, below, enough);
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
